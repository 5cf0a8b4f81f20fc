import openpyxl
import pandas as pd
import pytest

from noisyag_core import InputError
from noisyag_core.data.identity import find_ids
from noisyag_core.importing.add import read_table
from noisyag_core.workspace.exports import write_table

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
    assert "apostrophe before 3 ids" in write_table(TABLE, tmp_path / "a.csv")[0]
    assert find_ids(read_table(tmp_path / "a.csv")["item"], TABLE["item"]).tolist() == [*range(5)]
    assert find_ids(pd.Series(["3", "7", "8"]), TABLE["item"]).tolist() == [2, 3, -1]
    assert find_ids(pd.Series(["3"]), pd.Series(["3.0", "03"])).tolist() == [-1]
