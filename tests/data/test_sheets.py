import pandas as pd


def test_the_sheet_flag_picks_one_of_several(cli, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for sheet, labels in {"First": "ab", "Second": "xyz"}.items():
            table = pd.DataFrame({"text": [f"a text on {n}" for n in labels], "label": [*labels]})
            table.to_excel(book, sheet_name=sheet, index=False)
    add = ("data", "add", path, "--name", "book")
    assert "'First', 'Second'" in cli(*add, exits=2)
    assert "'First', 'Second'" in cli(*add, "--sheet", "Third", exits=2)
    assert cli(*add, "--sheet", "second")["classes"] == ["x", "y", "z"]
