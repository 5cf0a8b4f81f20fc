import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from noisyag_core import InputError
from noisyag_core.data.identity import find_ids
from noisyag_core.importing.add import read_table
from noisyag_core.workspace.exports import to_csv, unguarded, write_table

TABLE = pd.DataFrame(
    {
        "item": ["-Xy0", "+1", "3.0", "007", "=1+1"],
        "text": ["a\r\nb\x01", "_x0041_", "#N/A", "{=A1}", "@x"],
    }
)


@pytest.mark.parametrize("suffix", ["xlsx", "jsonl", "parquet"])
def test_exact_formats(tmp_path, suffix):
    assert write_table(TABLE, tmp_path / f"a.{suffix}") == []
    assert read_table(tmp_path / f"a.{suffix}").to_dict("list") == TABLE.to_dict("list")


def test_a_workbook_has_no_formula(tmp_path):
    write_table(TABLE.assign(score=0.5), tmp_path / "a.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows)[1:]
    assert {tuple(cell.data_type for cell in row) for row in rows} == {("s", "s", "n")}
    with pytest.raises(InputError, match="32,767 characters"):
        write_table(TABLE.assign(text="x" * 40_000), tmp_path / "b.xlsx")


def test_a_csv_says_what_it_changed_and_its_ids_are_found_again(tmp_path):
    (note,) = write_table(TABLE, tmp_path / "a.csv")
    assert "apostrophe before 3 cells" in note
    assert find_ids(read_table(tmp_path / "a.csv")["item"], TABLE["item"]).tolist() == [*range(5)]
    assert find_ids(pd.Series(["3", "7", "8"]), TABLE["item"]).tolist() == [2, 3, -1]
    assert find_ids(pd.Series(["3"]), pd.Series(["3.0", "03"])).tolist() == [-1]


def cells_of(content):
    return [row[0] for row in csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))][1:]


def test_a_csv_is_marked_as_utf_8_and_leaves_plain_numbers_alone():
    numbers = ["+1", "-1", "-0.5", "+2,5", "-1e-3"]
    content = to_csv(pd.DataFrame({"label": [*numbers, "+1+1", "-1\n=A1"]}))
    assert content.startswith(b"\xef\xbb\xbf")
    assert cells_of(content) == [*numbers, "'+1+1", "'-1\n=A1"]


@given(st.lists(st.text("'=+-@ 1a\t", min_size=1, max_size=4), min_size=1))
@example(["'=A1", "=A1", "'+1", "''@"])
def test_the_guard_is_undone_exactly(texts):
    written = cells_of(to_csv(pd.DataFrame({"text": texts})))
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in written)
    assert unguarded(pd.Series(written)).tolist() == texts


def test_another_program_s_apostrophes_stay():
    assert unguarded(pd.Series(["'@ana', he said", "@bo"])).tolist() == ["'@ana', he said", "@bo"]
