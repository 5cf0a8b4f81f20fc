"""A small file that would expand past a limit is refused before it is read."""

import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import read, saved, tickets

from noisyag_core import InputError
from noisyag_core.data import limits


def workbook(file, rows, text="x"):
    """Only the parts that are measured."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{text}</t></si></sst>")
        cells = "".join(f'<row><c r="{place}" t="s"><v>0</v></c></row>' for place in rows)
        archive.writestr("xl/worksheets/sheet1.xml", f"<worksheet>{cells}</worksheet>")
    return file


def test_one_long_text_in_many_cells(tmp_path):
    file = workbook(tmp_path / "a.xlsx", (f"A{n}" for n in range(1, 70_000)), "x" * 32_000)
    with pytest.raises(InputError, match="bytes when expanded"):
        read(file)


def test_a_cell_in_the_far_corner(tmp_path):
    with pytest.raises(InputError, match="cells in one sheet"):
        read(workbook(tmp_path / "a.xlsx", ["A1", "XFD1048576"]))


def test_a_repeated_row_of_an_open_document(tmp_path):
    cell = f'<table:table-cell office:value-type="string">{"x" * 32_000}</table:table-cell>'
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        row = f'<table:table-row table:number-rows-repeated="300000">{cell}</table:table-row>'
        archive.writestr("content.xml", f"<table:table>{row}</table:table>")
    with pytest.raises(InputError, match="bytes when expanded"):
        read(tmp_path / "a.ods")


@pytest.mark.parametrize("nested", [False, True])
def test_a_parquet_file_of_one_repeated_text(tmp_path, nested):
    texts = pa.DictionaryArray.from_arrays(np.zeros(200_000, np.int32), ["x" * 100_000])
    column = pa.ListArray.from_arrays(np.arange(0, 200_001, 100), texts) if nested else texts
    file = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": column}), file, compression="zstd", store_schema=False)
    assert file.stat().st_size < 10_000
    with pytest.raises(InputError, match="bytes when expanded"):
        read(file)


def test_a_zip_is_measured_by_its_content(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "bytes when expanded", 10_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", "text,label\n" + "a b,x\n" * 2000)
    with pytest.raises(InputError, match="bytes when expanded"):
        read(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.jsonl", "\n".join(f'{{"k{n}": "x"}}' for n in range(50_001)), "5,001 columns"),
        ("a.jsonl", '{"text": "a", "label": ' + "[" * 900 + "]" * 900 + "}", "nest"),
        ("a.jsonl", '{"text": "a", "label": ' + '{"a":' * 900 + "1" + "}" * 901, "nest"),
        ("a.jsonl", '{"text": "a", "label": ' + "[1," * 30 + "1" + "]" * 30 + "}", "one cell"),
        ("a.json", "[" * 100_000, "nest"),
        ("a.json", json.dumps([{"text": "x" * 1_000_001, "label": "y"}]), "one cell"),
        ("a.csv", "text,label\n" + "x" * 1_000_001 + ",y\n", "one cell"),
        ("a.csv", "," * 500_000 + "x\n", "columns"),
        ("a.zip", "PK\3\4 cut", "damaged"),
    ],
    ids=lambda value: value[:12],
)
def test_a_refusal_names_its_cause(tmp_path, name, text, said):
    with pytest.raises(InputError, match=said):
        read(saved(tmp_path / name, text))


def test_too_many_votes_are_refused_before_they_are_made():
    frame = tickets()[0][["id"]].assign(good=900_000, bad=0)
    with pytest.raises(InputError, match="labels, past the limit"):
        read(frame, layout="counts")


def test_a_sparse_wide_table_holds_only_its_labels(tmp_path):
    rng = np.random.default_rng(0)
    cells = np.full((300, 400), "", object)
    cells[np.arange(1200) % 300, np.arange(1200) // 3] = rng.choice(["yes", "no"], 1200)
    pd.DataFrame(cells).add_prefix("w").to_csv(tmp_path / "a.csv", index=False)
    dataset = read(tmp_path / "a.csv")
    assert (len(dataset.annotations), len(dataset.annotators)) == (1200, 400)
