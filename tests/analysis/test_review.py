"""Handing out checks, taking them in, and training on them."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import add, answer, demo_frame, review, without_gold
from visiting import press, visit

import noisyag_core as noisyag
from noisyag_core import messages
from noisyag_core.analysis.review import handouts
from noisyag_core.analysis.review.cards import answer_card, next_card
from noisyag_core.analysis.review.sheets import to_workbook
from noisyag_core.data.store import review_log, version_folder
from noisyag_core.importing.add import read_table
from noisyag_core.labels import checks, ledger
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set

LABELS = demo_frame(1200).set_index("item")["label"]


def refusal(action, *arguments, **options):
    with pytest.raises(noisyag.InputError) as error:
        action(*arguments, **options)
    return error.value.args[0]


def filled(dataset, truth, count, goal="measure", **options):
    table = noisyag.next_checks(dataset, "label", count, goal=goal, **options)
    return table.assign(checked=table["item"].map(truth))


def answers(dataset):
    found = read_checks(noisyag.load_dataset(dataset.name))
    return {found.dataset.items["item"][row]: found.written(row) for row in found.verdicts}


def rate_of(dataset, labels="label"):
    return noisyag.estimate(dataset.name, labels).noise_rate


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_round_trip_through_a_spreadsheet(cli, tmp_path, suffix):
    frame = demo_frame(200).assign(item=lambda rows: "-X" + rows["item"])
    truth, name = frame.set_index("item")["gold"], add(frame.drop(columns="gold")).name
    path = tmp_path / f"next.{suffix}"
    read = pd.read_csv if suffix == "csv" else partial(pd.read_excel, engine="calamine")
    hand_out = ("review", "next", name, "--labels", "label", "--count", 20, "--out", path)
    cli(*hand_out, "--reviewer", "Ann")
    table = read(path).iloc[:, :6]
    assert table.columns.tolist() == ["item", "text", "label", "suggested", "checked", "handout"]
    assert table[["label", "suggested"]].isna().sum(axis=1).tolist() == [2, 0] * 10

    table["checked"] = table["item"].str.lstrip("'").map(truth).str.upper()[:15]
    table = table.rename(columns=str.title)[::-1]
    table.to_csv(path, sep=";", index=False) if suffix == "csv" else table.to_excel(
        path, index=False
    )
    saved = path.read_bytes()
    for command in (hand_out, ("review", "export", name, "--labels", "label", "--out", path)):
        assert "holds 15 answers" in cli(*command, exits=2)
    assert path.read_bytes() == saved

    added = cli("review", "import", name, path)
    assert (added["added"], added["skipped"], added["notes"]) == (15, 5, [])
    assert cli("review", "import", name, path)["added"] == 0
    history = cli("review", "history", name)
    assert history["batches"][0].items() >= {"batch": added["batch"], "reviewer": "Ann"}.items()
    assert [each["waiting"] for each in history["handouts"]] == [5]
    stored = read_checks(noisyag.load_dataset(name))
    assert (stored.draws, len(stored.selections), len(stored.skipped)) == (8, 15, 0)

    for _ in range(2):
        cli("review", "export", name, "--labels", "label", "--out", out := tmp_path / "out.jsonl")
    exported = pd.read_json(out, lines=True).set_index("item")
    assert (exported["label"] == truth)[exported["checked"] == 1].tolist() == [True] * 15
    assert "corrected labels" in cli("review", "import", name, out, exits=2)
    assert [cli("review", "undo", name, added["batch"])["undone"] for _ in range(2)] == [15, 0]
    assert cli("review", "import", name, path)["added"] == 15


def test_the_workbook_has_a_dropdown_and_instructions_and_keeps_text_as_text(tmp_path):
    texts, classes = ["=1+1", "a_x000A_b\x07", "long " * 60], ["=A1", "b"]
    sheet = pd.DataFrame({"item": ["007", "+1", "x"], "text": texts})
    sheet = sheet.assign(label=None, suggested=None, checked=None, handout="sheet-1")
    (path := tmp_path / "sheet.xlsx").write_bytes(to_workbook(sheet, classes))
    assert (
        read_table(path)[["item", "text"]].to_numpy().tolist()
        == sheet.iloc[:, :2].to_numpy().tolist()
    )
    book = openpyxl.load_workbook(path)
    (dropdown,) = book["Checks"].data_validations.dataValidation
    name, cells = dropdown.formula1.split("!")
    assert [row[0].value for row in book[name][cells]] == [*classes, "(none)"]
    assert "E4" in dropdown.sqref
    assert book["Checks"]["B4"].alignment.wrap_text
    assert len(book["Checks"]["G1"].value.splitlines()) == 2
    assert "f" not in {cell.data_type for page in book for row in page for cell in row}


def test_every_bad_cell_is_listed_and_nothing_is_added():
    dataset, _ = without_gold(20)
    table = pd.DataFrame(
        {
            "item": [*"123", "nobody", *"44"],
            "checked": ["World", "Wrold", "World|x", *["World"] * 2, "Sports"],
        }
    )
    listed = re.findall(
        r"Row (\d): .*?(no class|no item|two different)",
        refusal(noisyag.add_checks, dataset, table),
    )
    assert listed == [
        ("2", "no class"),
        ("3", "no class"),
        ("4", "no item"),
        ("6", "two different"),
    ]
    assert "needs the columns" in refusal(noisyag.add_checks, dataset, table[["item"]])
    assert not read_checks(dataset).log


def test_an_answer_applies_only_to_the_text_that_was_shown():
    dataset, truth = without_gold(60)
    frame, sheet = demo_frame(60).drop(columns="gold"), filled(dataset, truth, 10)
    other = add(frame.assign(text=np.roll(frame["text"], 1)))
    bare = sheet.drop(columns="handout")
    assert "did not hand out" in refusal(noisyag.add_checks, other, sheet)
    assert "texts are not those" in refusal(noisyag.add_checks, other, bare)
    out_of_step = sheet.assign(text=np.roll(sheet["text"], 1))
    assert "Sort whole rows" in refusal(noisyag.add_checks, dataset, out_of_step)

    rewritten = frame["text"].mask(frame["item"].isin(sheet["item"][:3]), frame["text"] + " Not.")
    noisyag.update_dataset(dataset, frame.assign(text=rewritten))
    for table, count in ((sheet[["item", "checked"]], 7), (bare, 0), (sheet, 0)):
        assert noisyag.add_checks(dataset.name, table)["added"] == count
    assert answers(dataset).keys() == {*sheet["item"][3:]}
    assert read_checks(dataset).applying == 10


def test_an_older_sheet_does_not_revert_a_correction():
    dataset, truth = without_gold(60)
    sheet = filled(dataset, truth, 5).assign(checked="World")
    noisyag.add_checks(dataset, sheet)
    later = noisyag.add_checks(dataset, sheet[:2].assign(checked="Sports"))
    again = noisyag.add_checks(dataset, sheet)
    assert (again["added"], again["notes"]) == (0, [messages.review.corrected_since(2)])
    assert [*answers(dataset).values()].count("Sports") == 2
    assert noisyag.undo_checks(dataset, later["batch"], item=sheet["item"][0]) == 1
    assert [answers(dataset)[item] for item in sheet["item"][:2]] == ["World", "Sports"]


def test_the_rate_does_not_depend_on_which_rows_came_back_first():
    found = []
    for in_parts in (False, True):
        dataset, truth = without_gold(400)
        sheet, true = filled(dataset, truth, 120), (truth != LABELS[truth.index]).mean()
        if in_parts:
            noisyag.add_checks(dataset, sheet[sheet["checked"] != sheet["item"].map(LABELS)])
            assert rate_of(dataset).low < true < rate_of(dataset).high
        noisyag.add_checks(dataset, sheet)
        found.append(rate_of(dataset))
    assert found[0] == found[1]


def test_draws_that_are_still_out_do_not_narrow_the_interval():
    dataset, truth = without_gold(200)
    given = label_set(dataset, "label")
    for reviewer in ("ann", "bob"):
        made = handouts.hand_out(given, None, "measure", 100, place="sheet", reviewer=reviewer)
    sheet = handouts.sheet_of(dataset, made)
    noisyag.add_checks(dataset, sheet.assign(checked=sheet["item"].map(truth)))
    probs = noisyag.review_draws(dataset)["chance"].to_numpy()
    assert probs == pytest.approx(1 / np.arange(200, 100, -1))


def test_corrected_labels_that_are_fed_back_keep_their_rate(tmp_path):
    dataset, truth = without_gold(600)
    review(dataset, truth, 150, goal="measure")
    left, shares = (
        rate_of(dataset, "reviewed:label"),
        noisyag.estimate(dataset, "label").class_shares,
    )
    table = noisyag.corrected_labels(dataset, "label")
    noisyag.update_dataset(dataset, table)
    noisyag.save_label_set(dataset.name, "label", "kept")
    found = noisyag.estimate(dataset.name, "label")
    for rate in (found.noise_rate, rate_of(dataset, "kept")):
        assert vars(rate) == pytest.approx(vars(left), abs=1e-4)
    assert found.accuracy["label"].value == pytest.approx(1 - left.value, abs=1e-4)
    assert found.class_shares["World"].value == pytest.approx(shares["World"].value, abs=1e-4)
    assert label_set(found.label_set.dataset, "label").truth.counts.trace() < 0.95 * 600
    assert not noisyag.gate(dataset.name, "label", max_error=0.08)

    spoiled = table["label"].mask((table["checked"] == 0) & (table.index % 3 == 0), "Sports")
    noisyag.update_dataset(dataset.name, table.assign(label=spoiled), force=True)
    true, found = (
        (spoiled != table["item"].map(truth)).mean(),
        noisyag.estimate(dataset.name, "label"),
    )
    assert left.high < true < found.noise_rate.high
    assert "unchecked labels are not yet sampled" in " ".join(found.notes)
    review(dataset.name, truth, 150, goal="measure")
    assert rate_of(dataset).low < true < rate_of(dataset).high
    assert rate_of(dataset).half_width < found.noise_rate.half_width / 2


def test_corrected_labels_are_the_user_s_own_table():
    frame = demo_frame(60).rename(columns={"item": "id"}).assign(source=["mail", "chat"] * 30)
    dataset = add(frame.assign(gold=frame["gold"][:20]))
    given = {"item": frame["id"][[30, 31]], "checked": ["(none)", "Sports|World"]}
    noisyag.add_checks(dataset, pd.DataFrame(given))
    table = noisyag.corrected_labels(dataset, "label")
    assert (
        table[["id", "text", "source"]].to_numpy().tolist()
        == frame[["id", "text", "source"]].to_numpy().tolist()
    )
    assert (
        table["label"][:20].tolist() == frame["gold"][:20].tolist() != frame["label"][:20].tolist()
    )
    assert table["answer"].dropna().tolist() == given["checked"]
    assert noisyag.update_dataset(dataset, table).dataset.annotators == ("label",)


def test_ambiguous_and_out_of_scope_items_are_no_errors():
    frame = pd.DataFrame({"item": range(6), "ann": [*"aabbcc"], "bob": [*"baabcb"]})
    dataset = add(frame)
    sheet = noisyag.next_checks(dataset, "ann", 6, goal="measure")
    given = dict(zip("012345", ["a|b", "b|c", "(None)", "b", "c", "a"], strict=True))
    noisyag.add_checks(dataset, sheet.assign(checked=sheet["item"].map(given)))
    for name in ("ann", "bob"):
        found = noisyag.estimate(dataset, name)
        assert vars(found.noise_rate) == pytest.approx(
            dict.fromkeys(("value", "low", "high"), 2 / 6)
        )
    assert (found.summary()["ambiguous"], found.summary()["out_of_scope"]) == (2, 1)
    assert noisyag.corrected_labels(dataset, "bob")["label"].tolist() == [*"bbabca"]


def test_a_team_gets_distinct_items_and_settles_its_conflicts(cli):
    dataset, truth = without_gold(200)
    first, second, third = (filled(dataset, truth, 60, reviewer=who) for who in ("ann", None, None))
    assert pd.concat([first, second, third])["item"].is_unique
    noisyag.add_checks(dataset, first)
    disputed = {*first["item"][first["checked"] != first["item"].map(LABELS)]}
    assert filled(dataset, truth, 60, "confirm", reviewer="ANN").empty
    looks = filled(dataset, truth, 60, "confirm", reviewer="bob")
    assert disputed < {*looks["item"]} and len(looks) < len(disputed) + 15
    assert looks[["label", "suggested"]].isna().all(axis=None)

    item = min(disputed)
    looks["checked"] = looks["checked"].mask(looks["item"] == item, LABELS[item])
    assert noisyag.add_checks(dataset, looks)["conflicts"] == 1
    assert answers(dataset)[item] == LABELS[item]
    history = cli("review", "history", dataset.name)
    assert history["agreement"]["disputed"] == {"pairs": len(disputed), "agree": len(disputed) - 1}
    assert history["reviewers"] == {"ann": 60, "bob": len(looks)}
    assert "are the answers of" in " ".join(noisyag.estimate(dataset, "label").notes)
    assert [each["item"] for each in cli("review", "conflicts", dataset.name)["conflicts"]] == [
        item
    ]

    deciding = noisyag.add_checks(dataset, filled(dataset, truth, 60, "confirm", reviewer="cy"))
    assert (deciding["added"], answers(dataset)[item]) == (1, truth[item])
    cli("review", "undo", dataset.name, deciding["batch"])
    cli("review", "settle", dataset.name, item, "(none)", "--reviewer", "dee")
    assert (answers(dataset)[item], read_checks(dataset).conflicts) == ("(none)", [])


def test_a_bulk_edit_changes_labels_and_is_no_check():
    dataset, _ = without_gold(20)
    batch = checks.record(dataset, range(10), ["Sports"], "edit")
    assert (noisyag.corrected_labels(dataset, "label")["label"][:10] == "Sports").all()
    assert (read_checks(dataset).applying, read_checks(dataset).selections) == (0, [])
    assert noisyag.undo_checks(dataset, batch) == 10
    assert noisyag.corrected_labels(dataset, "label").eval("label == original").all()


def test_a_damaged_version_does_not_stop_the_export(cli, tmp_path):
    dataset, _ = without_gold(20)
    answer(dataset, 3, 1)
    noisyag.update_dataset(dataset, demo_frame(25).drop(columns="gold"))
    export = ("review", "export", dataset.name, "--labels", "label", "--out", tmp_path / "a.jsonl")
    for version, items in ((2, 20), (1, 1)):
        (version_folder(dataset.name, version) / "dataset.json").write_text("")
        assert (cli(*export)["items"], cli(*export)["checked"]) == (items, 1)
    assert pd.read_json(export[-1], lines=True)["text"][0] == dataset.items["text"][3]


@pytest.mark.slow
def test_each_goal_does_its_job_best():
    errors, rates = {}, {}
    for goal in ("measure", "mixed", "fix"):
        dataset, truth = without_gold(1000)
        done = pd.concat([review(dataset, truth, 40, goal=goal) for _ in range(3)])
        errors[goal], rates[goal] = (
            (done["checked"] != done["item"].map(LABELS)).sum(),
            rate_of(dataset),
        )
    assert errors["fix"] > errors["mixed"] > errors["measure"]
    assert rates["measure"].half_width < rates["mixed"].half_width
    assert rates["fix"] is None


def test_the_ledger_survives_a_torn_write_a_bad_line_and_many_writers():
    dataset, _ = without_gold(100)
    answer(dataset, 0, 1)
    line = review_log(dataset).read_text()
    with review_log(dataset).open("a") as file:
        file.write(line + 'not JSON\n{"format": 3, "id": "x"}\n{"format": 3, "id": "to')
    assert (len(read_checks(dataset).log), read_checks(dataset).ledger.bad_lines) == (1, 2)
    assert read_checks(dataset) is read_checks(dataset)
    with ThreadPoolExecutor(8) as pool:
        later = list(pool.map(lambda row: answer(dataset, row, 2), range(40)))
    assert (read_checks(dataset).decided[:40] == 2).all()
    ledger.undo(dataset, later[0])
    assert read_checks(dataset).decided[0] == 1
    noisyag.remove_dataset(dataset.name)
    assert "removed or replaced" in refusal(answer, dataset, 0, 1)


def test_a_card_waits_for_one_answer_and_comes_back_after_undo():
    dataset = add(demo_frame(100))
    given, ranking = label_set(dataset, "label"), noisyag.find_suspects(dataset, "label")
    card = next_card(given, None, "mixed")
    assert next_card(given, ranking, "mixed") == card
    assert (card.request.how, card.label, card.suggested) == ("measure", None, None)
    assert next_card(given, ranking, "mixed", "bob").request != card.request
    for classes in (None, None, ["World"]):
        answer_card(dataset, card, classes)
    assert [each.answer.classes for each in read_checks(dataset).log] == [None]
    assert next_card(given, ranking, "mixed").suggested is not None
    assert next_card(given, ranking, "mixed", skipped=True).request == card.request
    ledger.undo(dataset, card.batch)
    again = next_card(given, ranking, "mixed")
    assert (again.request, again.batch != card.batch) == (card.request, True)


@pytest.mark.slow
def test_undo_takes_only_this_browser_s_answers_and_the_history_takes_any():
    dataset, _ = without_gold(100)
    app = visit("review", data=dataset.name)
    for _ in range(2):
        press(app, "World")
    answer(dataset, 99, 0)
    *own, other = read_checks(dataset).log
    for left in (own[:1], ()):
        press(app, "Undo")
        assert read_checks(dataset).log == (*left, other)
    app.session_state["panel"] = "History"
    app.run().session_state["panel"] = "History"
    press(app, "Take back 1 answer")
    assert not read_checks(dataset).log
