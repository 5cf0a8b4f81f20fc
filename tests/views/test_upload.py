"""The Data page's form: what it shows before Add, and that each part can be changed."""

import io

import pandas as pd
import pytest
from helpers import INPUTS
from reading import tickets
from streamlit.testing.v1 import AppTest
from visiting import said, visit

from noisyag_core import add_dataset, load_dataset
from noisyag_core.views.cli import main

pytestmark = pytest.mark.slow


def uploaded(**files):
    app = visit("data")
    contents = [(name.replace("_", "."), content, "text/plain") for name, content in files.items()]
    return app.file_uploader[0].set_value(contents).run()


def control(app, kind, label):
    assert not app.exception
    return next(widget for widget in getattr(app, kind) if widget.label == label)


def test_a_typo_is_merged_before_the_dataset_is_added():
    frame = tickets()[0].rename(columns={"id": "ticket_id"})
    frame.loc[0, "ana"], frame.loc[1, "ben"] = "biling", "n/a"
    app = uploaded(typos_csv=frame.to_csv(index=False).encode())
    assert "60 items, 3 annotators, 180 labels" in said(app, "finding")
    assert "use “No label” with 'n/a'" in said(app, "problem") and "--" not in said(app, "problem")
    assert control(app, "multiselect", "Item id").value == ["ticket_id"]
    control(app, "multiselect", "No label").select("n/a").run()
    control(app, "selectbox", "Rename or merge a class").select("biling").run()
    control(app, "selectbox", "Into").select("billing").run()
    control(app, "multiselect", "Models").select("cy").run()
    assert "179 labels" in said(app, "finding")
    control(app, "button", "Add the dataset").click().run()
    dataset = load_dataset("typos")
    assert (dataset.classes, dataset.models) == (("billing", "login", "shipping"), ("cy",))
    assert dataset.items["item"][0] == "t0"


def test_a_doubt_is_a_question_with_answers():
    app = uploaded(joined_csv=(INPUTS / "tables/joined-labels.csv").read_bytes())
    assert "Which is right?" in said(app, "finding") and "--" not in said(app, "")
    assert control(app, "button", "Add the dataset").disabled
    control(app, "button", "Choose").click().run()
    assert "3 questions" in said(app, "finding")


def test_sheets_are_listed():
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        for sheet, items in {"May": 30, "June": 40}.items():
            tickets(items)[0].to_excel(book, sheet_name=sheet, index=False)
    app = uploaded(book_xlsx=content.getvalue())
    assert "'May', 'June'" in said(app, "finding")
    june = [button for button in app.button if button.label == "Choose"][1]
    assert "40 items" in said(june.click().run(), "finding")


def test_files_keep_their_annotators_names():
    frame = tickets()[0]
    app = uploaded(
        **{f"{who}_csv": frame[["text", who]].to_csv().encode() for who in ("ana", "cy")}
    )
    assert control(app, "multiselect", "Models").options == ["ana", "cy"]


def test_the_terminal_shows_what_was_understood_and_no_control_character(tmp_path, capsys):
    frame, _ = tickets(annotators=["x" * 500, *(f"rater\x1b[31m{n}" for n in range(30))])
    frame.assign(text=frame["text"] + "\x07\u202e").to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SystemExit):
        main(["data", "add", str(tmp_path / "a.csv"), "--name", "हिंदी"])
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("हिंदी", "11 more", "billing", "ticket number 0", "role"))
    assert not set("\x1b\x07\u202e") & set(shown) and "x" * 100 not in shown.replace("\n", "")


def test_the_questions_of_a_file_are_compared():
    def page():
        from noisyag_core import load_dataset
        from noisyag_core.views.ui.questions import comparison

        comparison(load_dataset("three.spam"))

    add_dataset(INPUTS / "tables/three-questions.csv", "three")
    app = AppTest.from_function(page, default_timeout=120).run()
    assert app.dataframe[0].value["question"].tolist() == ["spam", "urgent", "angry"]


def test_each_column_can_be_given_its_role_beside_a_preview():
    app = uploaded(joined_csv=(INPUTS / "tables/majority-column.csv").read_bytes())
    control(app, "button", "Give each column its role").click().run()
    for column, role in {"majority": "Gold", "cy": "(none)"}.items():
        next(box for box in app.selectbox if f"{column}: " in box.label).select(role).run()
    assert "60 items, 2 annotators, 120 labels" in said(app, "finding")
    assert "gold" in app.dataframe[0].value
