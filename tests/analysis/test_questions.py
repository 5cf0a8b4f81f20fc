import pandas as pd
import pytest
from helpers import INPUTS
from reading import tickets

from noisyag_core import InputError, add_dataset, corrected_labels
from noisyag_core.analysis.questions import compare_questions


def test_the_least_agreed_question_comes_first():
    first = add_dataset(INPUTS / "tables/three-questions.csv", "tickets")
    result = compare_questions("tickets")
    assert result.table()["question"].tolist() == ["spam", "urgent", "angry"]
    assert result.table()["alpha"].tolist() == pytest.approx([0.60156, 0.73438, 0.83431], abs=1e-5)
    assert "from 'spam'" in result.finding and "could be chance" in result.finding
    assert compare_questions(first).table().equals(result.table())
    with pytest.raises(InputError, match="only one question"):
        compare_questions("demo")


def test_a_question_with_gold_has_its_error_rate():
    wide, truth = tickets(annotators=["ana"])
    columns = {"ana_topic": wide["ana"], "gold_topic": truth, "ana_mood": "calm"}
    add_dataset(wide[["id", "text"]].assign(**columns), "golden", layout="annotator-question")
    rates = compare_questions("golden").table().set_index("question")["wrong labels"]
    assert rates["topic"] == pytest.approx((wide["ana"] != truth).mean()) and rates.isna()["mood"]


def test_the_questions_are_exported_as_one_table():
    answers = {"item": [1, 2, 2, 3], "ask": [*"aabb"], "label": ["yes", "no", "hot", "cold"]}
    frame = pd.DataFrame(answers).assign(
        annotator="ana", text=lambda t: "Text " + t["item"].astype(str)
    )
    add_dataset(frame, "sparse", question="ask")
    table = corrected_labels("sparse", "med").set_index("item")
    assert table[["text", "a", "b"]].fillna("").to_numpy().tolist() == [
        ["Text 1", "yes", ""],
        ["Text 2", "no", "hot"],
        ["Text 3", "", "cold"],
    ]
    assert table["b (original)"].equals(table["b"]) and "a (checked)" in table


def test_the_command_exports_a_file_of_questions(cli, tmp_path):
    add_dataset(INPUTS / "tables/three-questions.csv", "whole")
    found = cli("review", "export", "whole", "--labels", "med", "--out", tmp_path / "all.csv")
    table = pd.read_csv(tmp_path / "all.csv")
    assert len(table) == found["items"] == 60 and {"spam", "urgent", "angry"} <= {*table}
