"""Handing out checks, taking them in, and training on them."""

import html
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest
from helpers import add, answer, demo_frame, review, run_here, without_gold
from visiting import said, visit

import noisyag_core as noisyag
from noisyag_core.analysis.review.cards import next_card
from noisyag_core.data.store import review_log
from noisyag_core.labels import checks, sampling
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.runs.gain import did_it_help
from noisyag_core.runs.launch import draft
from noisyag_core.training.config import TrainConfig


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_round_trip_through_a_spreadsheet(cli, tmp_path, suffix):
    frame = demo_frame(200).assign(item=lambda rows: "-X" + rows["item"])
    truth, name = frame.set_index("item")["gold"], add(frame.drop(columns="gold")).name
    path, read = (
        tmp_path / f"next.{suffix}",
        pd.read_csv if suffix == "csv" else partial(pd.read_excel, engine="calamine"),
    )
    hand_out = ("review", "next", name, "--labels", "label", "--count", 20, "--out", path)
    cli(*hand_out)
    table = read(path)
    cli(*hand_out)
    assert read(path).equals(table)
    assert table.columns.tolist() == ["item", "text", "label", "suggested", "checked"]
    assert table["suggested"].isna().tolist() == [True, False] * 10
    assert (table["item"].nunique(), table["checked"].count()) == (20, 0)

    table["checked"] = table["item"].str.lstrip("'").map(truth).str.upper()[:15]
    table.rename(columns=str.title)[::-1].to_csv(
        answers := tmp_path / "answers.csv", sep=";", index=False
    )
    assert cli("review", "import", name, answers) == {"added": 15, "skipped": 5, "notes": []}
    assert cli("review", "import", name, answers)["added"] == 0
    stored = read_checks(noisyag.load_dataset(name))
    assert [each.how for each in stored.turns] == (["measure", "fix"] * 8)[:15]
    assert not len(stored.skipped)

    cli("review", "export", name, "--labels", "label", "--out", out := tmp_path / "out.jsonl")
    exported = pd.read_json(out, lines=True).set_index("item")
    assert exported.columns.tolist() == ["text", "label", "original", "checked"]
    assert (exported["label"] == truth)[exported["checked"] == 1].tolist() == [True] * 15
    assert "corrected labels" in cli("review", "import", name, out, exits=2)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (
            {"item": ["1", "2"], "checked": ["World", "Wrold"]},
            "'Wrold' for the item '2' is no class",
        ),
        ({"item": ["1", "nobody"], "checked": ["World", "World"]}, "no item 'nobody'"),
        ({"item": ["1", "1"], "checked": ["World", "Sports"]}, "two different answers"),
        ({"item": ["1"], "answer": ["World"]}, "needs the columns item and checked"),
    ],
)
def test_a_table_with_a_mistake_adds_nothing(table, cause):
    dataset, _ = without_gold(20)
    with pytest.raises(noisyag.InputError, match=cause):
        noisyag.add_checks(dataset, pd.DataFrame(table))
    assert not read_checks(dataset).log


def test_returning_only_the_errors_or_skipping_them_cannot_bias_the_rate():
    for kept in ("only the errors", "all but the errors"):
        dataset, truth = without_gold(600)
        table = noisyag.next_checks(dataset, "label", 150, goal="measure")
        table["checked"] = table["item"].map(truth)
        wrong = table["checked"] != table["label"]
        noisyag.add_checks(
            dataset,
            table[wrong]
            if kept == "only the errors"
            else table.assign(checked=table["checked"].mask(wrong)),
        )
        found, frame = noisyag.estimate(dataset, "label"), demo_frame(600)
        if kept == "only the errors":
            assert found.noise_rate.low is None
        else:
            assert (
                found.noise_rate.low
                < (frame["gold"] != frame["label"]).mean()
                < found.noise_rate.high
            )
            assert any("both ways" in note for note in found.notes)


@pytest.mark.slow
def test_each_goal_does_its_job_best():
    errors, widths = {}, {}
    for goal in ("measure", "mixed", "fix"):
        dataset, truth = without_gold(1000)
        done = pd.concat([review(dataset, truth, 40, goal=goal) for _ in range(3)])
        errors[goal] = (done["checked"] != done["label"]).sum()
        widths[goal] = noisyag.estimate(dataset, "label").noise_rate.half_width
    assert errors["fix"] > errors["mixed"] > errors["measure"]
    assert widths["measure"] < widths["mixed"]
    assert widths["fix"] is None


def test_the_log_survives_a_torn_write_a_bad_line_and_many_writers():
    dataset, _ = without_gold(100)
    first = answer(dataset, 0, 1)
    with review_log(dataset).open("a") as file:
        file.write('not JSON\n{"format": 2, "id": "x"}\n{"format": 2, "id": "to')
    assert (read_checks(dataset).log, read_checks(dataset).bad_lines) == ((first,), 2)
    with ThreadPoolExecutor(8) as pool:
        later = list(pool.map(lambda row: answer(dataset, row, 2), range(40)))
    assert (read_checks(dataset).decided[:40] == 2).all()
    checks.undo(dataset, later[0].id)
    assert read_checks(dataset).decided[0] == 1
    noisyag.remove_dataset(dataset.name)
    assert not review_log(dataset).exists()
    with pytest.raises(noisyag.InputError, match="removed or replaced"):
        answer(dataset, 0, 1)


def test_a_skipped_card_goes_even_where_the_item_has_gold():
    given = label_set(add(demo_frame(100)), "label")
    card = next_card(given, None, "mixed")
    checks.record(given.dataset, card.request.answered(None))
    assert next_card(given, None, "mixed").request.item != card.request.item


def test_a_card_waits_for_its_answer_and_comes_back_after_undo():
    dataset, _ = without_gold(100)
    given, ranking = label_set(dataset, "label"), noisyag.find_suspects(dataset, "label")
    card = next_card(given, None, "mixed")
    assert next_card(given, ranking, "mixed") == card
    assert (card.request.how, card.suggested, card.reason) == ("measure", None, "")
    checks.record(dataset, skip := card.request.answered(None))
    assert next_card(given, ranking, "mixed").suggested is not None
    assert next_card(given, ranking, "mixed", skipped=True).request.item == card.request.item
    checks.undo(dataset, skip.id)
    assert next_card(given, ranking, "mixed") == card


@pytest.mark.slow
def test_undo_takes_only_this_tab_s_answers():
    dataset, _ = without_gold(100)
    app = visit("review", data=dataset.name)
    for _ in range(2):
        next(button for button in app.button if button.label == "Keep the label").click().run()
    other = answer(dataset, 99, 0)
    own = read_checks(dataset).log[:2]
    for left in (own[:1], (), ()):
        app.button(key="undo").click().run()
        assert read_checks(dataset).log == (*left, other)


@pytest.mark.slow
def test_retraining_says_whether_it_helped():
    dataset, truth = without_gold(1200)

    def retrain():
        settings = ({}, {"labels": "reviewed:label"}, {"method": "guided"})
        return [run_here(data=dataset.name, steps=100, **each) for each in settings]

    review(dataset, truth, 16)
    runs = retrain()
    assert [run.summary()["test_accuracy"] for run in runs] == [None] * 3
    assert "too few test items" in did_it_help(runs)

    review(dataset, truth, 280)
    runs, reserved = retrain(), sampling.reserved(read_checks(dataset))
    assert len(reserved) == 74
    for run in runs:
        tested = run.predictions().query("split == 'test'")
        assert tested["item"].tolist() == dataset.items["item"][reserved].tolist()
        assert tested["gold"].tolist() == tested["item"].map(truth).tolist()
        assert run.predictions()["item"].is_unique
    assert runs[2].summary()["gold_used"] == f"{296 - 74} rows"
    gain = did_it_help(runs)
    assert gain.startswith("The review helped")
    assert "on 74 test items" in gain
    assert gain in said(visit("train", data=dataset.name, runs=[run.id for run in runs]), "finding")

    report = noisyag.build_report(dataset)
    assert html.escape(gain) in report
    assert "Review has checked 296 labels" in report
    checked = noisyag.corrected_labels(dataset, "label").query("checked == 1")["text"]
    assert not any(
        html.escape(text) in report.partition("suspect unchecked")[2] for text in checked
    )


@pytest.mark.slow
def test_a_consensus_to_train_on_does_not_learn_from_the_test_rows():
    def labels(wrong_test_answers):
        dataset, truth = without_gold(300)
        table = noisyag.next_checks(dataset, "label", 60, goal="measure")
        table["checked"] = (
            table["item"].map(truth).mask(wrong_test_answers & (table.index % 2 == 0), "World")
        )
        noisyag.add_checks(dataset, table)
        return draft(TrainConfig(data=dataset.name, labels="consensus")).plan.labels

    assert (labels(True) == labels(False)).all()
