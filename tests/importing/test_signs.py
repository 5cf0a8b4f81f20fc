"""A misread is asked about or named, and a clean file is left in peace."""

import numpy as np
import pandas as pd
import pytest
from helpers import content
from reading import CLASSES, answered, asked, long, notes, read, saved, tickets

from noisyag_core import InputError
from noisyag_core.importing.doubts import times_outvoted
from noisyag_core.stats.votes import Votes

WIDE, TRUTH = tickets()
LONG = long(WIDE)
CODES = {name: code for code, name in enumerate(CLASSES)}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_clean_tables_get_no_note(seed):
    people = ["ana", "ben", "cy", "di"][: 2 + seed % 3]
    wide, _ = tickets([8, 30, 100, 300][seed % 4], people, seed=seed)
    binary = wide.replace({"billing": 0, "login": 1, "shipping": 1})
    for frame in (wide, long(wide), wide.replace(CODES), binary):
        dataset = read(frame)
        assert dataset.annotators == tuple(people)
        assert not dataset.notes


def test_agreement_below_chance_is_a_question():
    shifted = WIDE[["id", "text", "ana"]].assign(ben=CLASSES[(WIDE["ana"].map(CODES) + 1) % 3])
    cause, outcomes = asked(shifted)
    assert "no better than chance" in cause
    assert ("ana", "ben") in [datasets[0].annotators for datasets in outcomes]


def test_gold_with_other_names():
    frame = WIDE.assign(gold=[CODES[name] for name in TRUTH]).pipe(
        lambda f: long(f.drop(columns="gold")).merge(f[["id", "gold"]])
    )
    [offered], [without], [kept] = asked(frame)[1]
    assert offered.class_names(offered.gold).tolist() == TRUTH.tolist()
    assert (without.summary()["gold"], len(kept.classes)) == (0, 6)
    matched = read(frame, rename={code: name for name, code in CODES.items()})
    assert matched.class_names(matched.gold).tolist() == TRUTH.tolist()


def test_labels_in_json_and_labels_that_are_no_classes():
    objects = [f'{{"topic": "{name}"}}' for name in LONG["label"]]
    assert content(read(LONG.assign(label=objects))) == content(read(WIDE))
    assert "all labels differ" in notes(read(LONG.assign(label=[f"remark{n}" for n in LONG.index])))


@pytest.mark.parametrize("joiner", ["|", ";", ", ", "+"])
def test_joined_labels(joiner):
    frame = WIDE.assign(
        label=[joiner.join(sorted({a, b})) for a, b in zip(WIDE["ana"], WIDE["ben"], strict=True)]
    )
    questions, *_ = asked(frame[["id", "text", "label"]])[1]
    assert [each.name for each in questions] == [f"read.{name}" for name in CLASSES]
    has_login = (WIDE["ana"] == "login") | (WIDE["ben"] == "login")
    assert questions[1].votes().labels.tolist() == has_login.astype(int).tolist()


def test_classes_with_a_slash_or_two_words_are_no_lists():
    names = {"billing": "Sci/Tech", "login": "very good", "shipping": "good"}
    assert read(WIDE.replace(names)).notes == ()


def test_the_majority_of_the_others():
    majority = WIDE[["ana", "ben", "cy"]].mode(axis=1)[0]
    for name in ("final_label", "Consensus", "label"):
        assert content(read(WIDE.assign(**{name: majority}))) == content(read(WIDE))
    [without], [with_it], *_ = asked(WIDE.assign(di=majority))[1]
    assert (content(without), len(with_it.annotators)) == (content(read(WIDE)), 4)
    assert "always sides with" in notes(read(long(WIDE.assign(vote=majority))))
    assert len(read(WIDE.assign(final=tickets(seed=1)[1])).annotators) == 4


def test_who_is_outvoted_by_hand():
    labels = [[0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 2, 2]]
    votes = Votes(np.repeat([0, 1, 2], 4), np.tile(range(4), 3), np.ravel(labels), 3, 4, 3)
    against, decided = times_outvoted(votes)
    assert (against.tolist(), decided.tolist()) == ([2, 2, 1, 2], [3, 3, 3, 3])


def test_an_annotator_can_be_left_out():
    frame = WIDE.assign(di=WIDE["ben"])
    assert content(read(frame, rename_annotators={"di": ""})) == content(read(WIDE))


@pytest.mark.parametrize("numbers", [np.arange(60) // 20, np.arange(60) % 3])
def test_a_batch_number_of_any_name(numbers):
    dataset = read(WIDE.replace(CODES).assign(lot=numbers))
    assert (dataset.annotators, dataset.columns["lot"]) == (("ana", "ben", "cy"), "unused")


def test_a_file_sorted_by_one_annotator_keeps_them():
    assert len(read(WIDE.replace(CODES).sort_values("ana")).annotators) == 3


def test_a_label_that_is_the_task_s_data():
    frame = LONG.assign(answer=LONG["label"], label=np.tile(TRUTH, 3))
    [answers] = answered(frame, {})
    assert content(answers) == content(read(WIDE))


def test_repeated_rows_that_a_column_tells_apart():
    frame = pd.concat([LONG.assign(about="price"), long(tickets(seed=1)[0]).assign(about="speed")])
    cause, (questions, *_) = asked(frame)
    assert "which would lose" in cause
    assert [each.name for each in questions] == ["read.price", "read.speed"]
    assert content(questions[0]) == content(read(WIDE))


@pytest.mark.parametrize("ids", ["Ticket", "id", None])
def test_a_long_table_with_its_own_names(ids):
    frame = LONG.set_axis([ids or "", "Message", "Reviewer", "label"], axis=1)
    dataset = read(frame if ids else frame.iloc[:, 1:])
    assert (len(dataset), dataset.annotators, dataset.has_ids) == (
        60,
        ("ana", "ben", "cy"),
        bool(ids),
    )


@pytest.mark.parametrize("frame", [WIDE, LONG, WIDE.replace(CODES).assign(id=range(60))])
@pytest.mark.parametrize("stray", ["header", "marked header", "totals", "units"])
def test_rows_that_are_no_data(tmp_path, frame, stray):
    header, *rows = frame.to_csv(index=False).splitlines()
    rest = len(frame.columns) - 2
    position, row, words = {
        "header": (30, header, "repeat of the header"),
        "marked header": (30, "\ufeff" + header, "repeat of the header"),
        "totals": (len(rows), "Total," + ",60" * rest, "totals"),
        "units": (0, "(number),(free text)" + ",(class)" * rest, "units"),
    }[stray]
    rows.insert(position, row)
    dataset = read(saved(tmp_path / "a.csv", "\n".join([header, *rows, ""])))
    assert content(dataset) == content(read(frame))
    assert f"row {position + 2}: " in notes(dataset) and words in notes(dataset)


def test_joined_exports_with_other_columns_are_refused(tmp_path):
    text = WIDE[:30].to_csv(index=False) + WIDE[30:][["id", "text", "ben", "ana", "cy"]].to_csv(
        index=False
    )
    with pytest.raises(InputError, match="Row 32 is a second header"):
        read(saved(tmp_path / "a.csv", text))


def test_a_text_that_says_total_is_an_item():
    frame = pd.DataFrame({"text": [*WIDE["text"], "total"], "label": [*WIDE["ana"].map(CODES), 1]})
    assert len(read(frame)) == 61


def test_a_typo_can_be_merged_and_n_a_marked_missing():
    frame = WIDE.copy()
    frame.loc[0, "ana"], frame.loc[1, "ben"] = "biling", "n/a"
    no_label, strays = read(frame).notes
    assert "If that means no label" in no_label and "occur once" in strays
    fixed = read(frame, rename={"biling": "billing"}, missing=["N/A"])
    assert (fixed.classes, len(fixed.annotations)) == (tuple(CLASSES), 179)


def test_minus_one_on_a_scale_is_a_class():
    assert read(WIDE.replace({"billing": -1, "login": 0, "shipping": 1})).notes == ()


def test_a_model_s_free_text():
    refusal = "I cannot tell, sorry"
    frame = WIDE.assign(gpt=[refusal] * 7 + list(TRUTH[7:]))
    assert f"'{refusal}' (7)" in notes(read(frame, models=["GPT"]))
    for given in ({"missing": [refusal]}, {"classes": CLASSES}):
        dataset = read(frame, models=["gpt"], **given)
        assert (dataset.classes, len(dataset.annotations)) == (tuple(CLASSES), 233)
        assert dataset.models == ("gpt",) and "7" in notes(dataset)
    with pytest.raises(InputError, match=rf"'{refusal}' \(7\)"):
        read(frame, classes=CLASSES)
    with pytest.raises(InputError, match="No annotator is named 'claude'"):
        read(frame, models=["claude"])


def test_an_order_is_never_assumed():
    assert not read(WIDE.replace(CODES)).ordered
    with pytest.raises(InputError, match="in their order"):
        read(WIDE, ordered=True)
    order = ("shipping", "none", "billing", "login")
    dataset = read(WIDE, ordered=True, classes=order, gold_is="targeted")
    assert (dataset.classes, dataset.ordered, dataset.gold_is) == (order, True, "targeted")
    assert content(dataset) == content(read(WIDE))


def test_a_wide_table_whose_gold_has_other_names():
    _, [without], _ = asked(WIDE.assign(gold=[CODES[name] for name in TRUTH]))[1]
    assert content(without) == content(read(WIDE))


@pytest.mark.parametrize("blank", ["NA", "-1"])
def test_an_annotator_who_mostly_abstains_is_found(blank):
    frame = WIDE.assign(gold=TRUTH, cy=WIDE["cy"].where(WIDE.index < 10, blank), site="web")
    assert "--missing" in notes(read(frame))
    assert len(read(frame, missing=[blank]).annotations) == 130


def test_rules_that_each_give_one_class_are_annotators():
    rules = {f"rule_{name}": WIDE["ana"].where(WIDE["ana"] == name) for name in CLASSES}
    assert read(WIDE[["id", "text"]].assign(**rules)).annotators == tuple(rules)
