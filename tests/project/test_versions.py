"""A dataset that grows."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import add, answer, content, demo_frame
from hypothesis import given, settings
from hypothesis import strategies as st

from noisyag_core import (
    Columns,
    InputError,
    add_dataset,
    load_dataset,
    messages,
    remove_dataset,
    save_label_set,
    update_dataset,
)
from noisyag_core.data import store
from noisyag_core.data.roles import set_roles
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.saved import remove_label_set
from noisyag_core.project.update import Unconfirmed, add_versions, save_datasets
from noisyag_core.views.cli import main


def export(ids, labels="ab", texts=None):
    """A long file in which two annotators label each item."""
    rows = [
        (f"i{n}", (texts or {}).get(n, f"story number {n}"), who, labels[(n + k) % len(labels)])
        for n in ids
        for k, who in enumerate(("ann", "bob"))
    ]
    return pd.DataFrame(rows, columns=["id", "text", "annotator", "label"])


def by_id(dataset, codes):
    return dict(zip(dataset.items["item"], dataset.class_names(codes), strict=True))


def reasons(dataset, source, **options):
    """The reasons for which an update asks first."""
    with pytest.raises(Unconfirmed) as asked:
        update_dataset(dataset, source, **options)
    assert load_dataset(dataset.name) == dataset
    return asked.value.reasons


def checked(dataset):
    return {k: v for k, v in by_id(dataset, read_checks(dataset).decided).items() if v}


def counts(update, *keys):
    return tuple(update.summary()[key] for key in keys or ("added", "removed", "changed"))


def test_an_update_says_what_changed_and_keeps_the_earlier_version(cli, tmp_path):
    first = add(export(range(20)))
    week = export(range(2, 25), texts={5: "another story"})
    week.loc[(week["id"] == "i7") & (week["annotator"] == "bob"), "label"] = "c"
    week.sample(frac=1, random_state=0).to_csv(tmp_path / "week.csv", index=False)
    said = cli("data", "update", first.name, tmp_path / "week.csv")
    assert [said[key] for key in ("version", "added", "removed", "changed")] == [2, 5, 2, 2]
    assert (said["items"], said["labels"], said["classes"]) == (23, 46, ["a", "b", "c"])
    assert said["labels_dropped"] == 4
    assert content(load_dataset(first.name)) == content(add(week))
    assert load_dataset(f"{first.name}@1") == first
    history = cli("data", "history", first.name)["versions"]
    assert [(v["version"], v["items"], v["labels"]) for v in history] == [(1, 20, 40), (2, 23, 46)]
    assert cli("data", "show", f"{first.name}@1")["items"] == 20
    assert "no version 3" in cli("data", "show", f"{first.name}@3", exits=2)
    assert cli("data", "update", first.name, tmp_path / "week.csv")["version"] == 2
    second = load_dataset(first.name)
    fresh = {*second.items["item"][second.added_in == 2]}
    assert fresh == {"i5", *(f"i{n}" for n in range(20, 25))}


VOTES = st.dictionaries(
    st.tuples(st.integers(0, 7), st.sampled_from(["ann", "bob", "cy"])),
    st.sampled_from("abc"),
    min_size=1,
)


@pytest.mark.slow
@settings(max_examples=6)
@given(st.lists(st.tuples(VOTES, st.booleans(), st.booleans()), min_size=3, max_size=4))
def test_every_version_reads_back_as_it_was_given(weeks):
    name, expected, votes = add(export(range(3))).name, [], {}
    for given_votes, append, other_text in weeks:
        rows = [(f"i{n}", f"story {n} {other_text}", who, c) for (n, who), c in given_votes.items()]
        frame = pd.DataFrame(rows, columns=["id", "text", "annotator", "label"])
        roles = Columns(item="id", text="text", annotator="annotator", label="label")
        append = append and bool(expected)
        made = update_dataset(name, frame, append=append, force=True, columns=roles).dataset
        votes = (votes if append else {}) | given_votes
        assert content(made)[1] == {(f"i{n}", who, c) for (n, who), c in votes.items()}
        expected.append(made)
    for made in expected:
        assert replace(load_dataset(made.address)).digest == made.digest  # Hashed anew.


def test_slices_and_vectors_survive_patches_and_appending():
    def week(ids, number):
        dataset = add(export(ids))
        rows = np.array([*ids], np.float32)
        return replace(
            dataset,
            name="sliced",
            slices=pd.DataFrame({"week": f"w{number}", "source": [f"s{n % 2}" for n in ids]}),
            annotation_slices=pd.DataFrame({"seconds": np.repeat(rows, 2).astype(float)}),
            vectors={"own": np.column_stack([rows, -rows])},
        )

    add_versions([week(range(4), 1)])
    gap = week(range(3, -1, -1), 1)
    gap.slices.loc[0, "source"] = None
    add_versions([gap])
    pd.testing.assert_frame_equal(load_dataset("sliced").slices, gap.slices)
    add_versions([replace(week([1, 9], 2), annotators=("cy", "di"))], append=True)
    last = load_dataset("sliced")
    assert last.items["item"].tolist() == ["i3", "i2", "i1", "i0", "i9"]
    assert last.slices["source"].fillna("").tolist() == ["", "s0", "s1", "s0", "s1"]
    assert last.vectors["own"][:, 1].tolist() == [-3, -2, -1, 0, -9]
    of_i1 = last.annotation_slices[last.annotations["row"] == 2]
    assert of_i1.to_dict("list") == {"week": ["w1", "w1", "w2", "w2"], "seconds": [1.0] * 4}


def test_appending_keeps_what_the_file_omits_in_any_layout():
    frame = export(range(6)).rename(columns={"label": "mood", "annotator": "rater"})
    first = add(frame.assign(gold="a"), columns=Columns(label="mood", annotator="rater"))
    answers = pd.DataFrame({"item": ["i1", "i2"], "annotator": ["cy", "ann"], "label": ["A", "b"]})
    done = update_dataset(first, answers, append=True)
    assert (done.dataset.classes, counts(done)) == (("a", "b"), (0, 0, 2))
    assert content(done.dataset)[0] == content(first)[0]
    assert content(done.dataset)[1] - content(first)[1] == {("i1", "cy", "a"), ("i2", "ann", "b")}
    assert "replaced the same annotator's earlier one" in " ".join(done.notes)


def test_without_ids_an_item_is_known_by_its_text():
    frame = pd.DataFrame({"text": ["one", "two", "two", "three"], "label": [*"abaa"]})
    first = add(frame)
    more = pd.concat([pd.DataFrame({"text": ["four"], "label": ["b"]}), frame[:0:-1]])
    done = update_dataset(first, more, force=True)
    assert done.dataset.items["item"].tolist() == ["5", "4", "3", "2"]
    assert counts(done) == (1, 1, 0)
    back = update_dataset(first.name, pd.concat([more, frame[:1]])).dataset
    assert back.items["item"].tolist() == ["5", "4", "3", "2", "1"]
    answer = pd.DataFrame({"item": ["4"], "annotator": ["cy"], "label": ["b"]})
    assert counts(update_dataset(back, answer, append=True)) == (0, 0, 1)


@pytest.mark.parametrize("dropped", [[], ["id"]], ids=["by id", "by text"])
def test_checks_follow_their_items_unless_the_text_has_changed(dropped):
    first = add(export(range(12), "bc").drop(columns=dropped))
    for row in range(4):
        answer(first, row, row % 2)
    week = export(range(14, 0, -1), "abc", texts={2: "rewritten"}).drop(columns=dropped)
    done = update_dataset(first, week, force=True)
    assert counts(done, "checks_kept", "checks_stale") == (2, 0 if dropped else 1)
    second = done.dataset
    names = second.class_names(read_checks(second).decided)
    decided = {text: name for text, name in zip(second.items["text"], names, strict=True) if name}
    assert decided == {"story number 1": "c", "story number 3": "c"}


def test_a_saved_label_set_follows_ids_and_class_names(cli):
    first = add(export(range(12), "bc"))
    save_label_set(first, "ann", "mine")
    was = by_id(first, label_set(first, "ann").labels)
    second = update_dataset(first, export(range(14, 0, -1), "abc")).dataset
    followed = label_set(second, "Mine")
    assert by_id(second, followed.labels) == {f"i{n}": was.get(f"i{n}") for n in range(1, 15)}
    assert followed.notes[-1] == "It is from version 1, and lacks 3 items."
    cli("data", "remove-labels", first.name, "mine")
    with pytest.raises(InputError, match="no saved label set"):
        remove_label_set(second, "mine")


def test_every_question_of_a_file_is_updated_and_removed_together(cli, tmp_path):
    def week(ids, questions):
        path = tmp_path / "week.csv"
        pd.concat([export(ids).assign(topic=name) for name in questions]).to_csv(path, index=False)
        return path

    cli("data", "add", week(range(9), "xy"), "--name", "asked", "--question", "topic")
    said = cli("data", "update", "asked", week(range(12), "xyz"))
    assert (said["version"], said["added"], said["items"]) == (2, 3, 12)
    assert [load_dataset(name).version for name in said["questions"]] == [2, 2, 1]
    answers = pd.DataFrame({"item": ["i1"], "annotator": ["cy"], "label": ["a"]})
    assert update_dataset("asked.y", answers, append=True).dataset.address == "asked.y@3"
    with pytest.raises(InputError, match="split into questions"):
        update_dataset("asked", answers, append=True)
    cli("data", "remove", "asked")
    assert store.questions_of("asked") == []


def test_a_label_that_a_file_of_several_labels_lacks_is_answered_with_no():
    add_dataset(export(range(6), ["a;b", "b"]), "tags", multi_label=";")
    update_dataset("tags", export([6], ["b;c"]), append=True)
    yes = {n: int(load_dataset(f"tags.{n}").votes().labels.sum()) for n in "abc"}
    assert yes == {"a": 6, "b": 14, "c": 2}
    assert {len(load_dataset(f"tags.{name}").annotations) for name in "abc"} == {14}
    answers = pd.DataFrame({"item": ["i1"], "annotator": ["cy"], "label": ["yes"]})
    assert counts(update_dataset("tags.a", answers, append=True), "labels") == (15,)


def test_a_notebook_cell_can_run_twice_and_append_bare_texts():
    first = add_dataset(export(range(6)), "cell", update=True, gold_is="targeted")
    assert add_dataset(export(range(6)), "cell", update=True, gold_is="targeted") == first
    texts = pd.DataFrame({"id": ["i9"], "text": ["Not labelled yet"]})
    last = update_dataset("cell", texts, append=True).dataset
    assert (len(last), last.classes, last.gold_is) == (7, ("a", "b"), "targeted")
    with pytest.raises(InputError, match="no label"):
        update_dataset("cell", texts, force=True)


def test_the_test_file_and_the_roles_are_carried_over():
    first = add(export(range(8), "bc"), test=pd.DataFrame({"text": ["x y"], "gold": ["c"]}))
    set_roles(first, models=["BOB"], ordered=True, class_shares="equal")
    assert load_dataset(first.name) != first
    second = update_dataset(first.name, export(range(9), "abc")).dataset
    assert (second.models, second.ordered, second.class_shares) == (("bob",), True, "equal")
    assert second.class_names(second.test["gold"]).tolist() == ["c"]


LISTED = {"classes": ["a", "b"]}
TALES = {n: f"tale {n}" for n in range(30)}


@pytest.mark.parametrize(
    ("other", "append", "cause"),
    [
        (export(range(50, 90)), False, "would drop"),
        (export(range(30), texts=TALES), False, "other texts"),
        (export(range(30), texts=TALES), True, "other texts"),
        (export(range(50, 60), "xy"), True, "are all new"),
    ],
)
def test_a_file_of_other_data_asks_first(other, append, cause):
    first = add(export(range(30)))
    [reason] = reasons(first, other, append=append)
    assert cause in reason
    assert update_dataset(first, other, append=append, force=True).dataset.version == 2


def test_an_update_asks_before_it_drops_more_than_a_tenth():
    first = add(export(range(30)))
    assert "would drop 4 of the 30 items" in reasons(first, export(range(26)))[0]
    lost = reasons(first, export(range(30)).query("annotator == 'ann'"))[0]
    assert "would drop 30 of the 60 labels" in lost
    assert counts(update_dataset(first, export(range(27))), "removed", "labels_dropped") == (3, 6)


def test_an_update_says_which_checks_stop_applying_and_why():
    frame = export(range(40))
    frame.loc[frame["id"] == "i9", "label"] = "rare"
    first = add(frame)
    for row, code in [(0, 0), (1, 0), (2, 0), (3, 2), (4, 1)]:
        answer(first, row, code)
    week = export(sorted({*range(40)} - {0, 9}), texts={1: "other", 2: "another"})
    causes = "1 whose item is gone, 2 whose text has changed, 1 whose class is gone"
    assert f"4 of the 5 checks would stop applying: {causes}" in reasons(first, week, **LISTED)[0]
    done = update_dataset(first, week, force=True, **LISTED)
    assert counts(done, "checks_kept", "checks_stale", "checks_removed") == (1, 3, 1)
    assert f"4 of the 5 checks stopped applying: {causes}" in done.notes[0]
    assert len(checked(first)) == 5


def test_new_ids_for_known_texts_ask_and_can_be_matched_by_text():
    first = add(export(range(12)))
    answer(first, 3, 1)
    renumbered = export(range(12)).assign(id=lambda frame: "new " + frame["id"])
    assert messages.updates.other_ids(12) in reasons(first, renumbered)
    assert checked(update_dataset(first, renumbered, item="").dataset) == {"i3": "b"}


def test_the_question_on_the_command_line_offers_each_way_on(capsys, tmp_path):
    first = add(export(range(30)))
    export(range(28, 34)).to_csv(tmp_path / "week.csv", index=False)
    command = ["data", "update", first.name, str(tmp_path / "week.csv"), "--json"]
    with pytest.raises(SystemExit, match="2"):
        main(command)
    choices = json.loads(capsys.readouterr().out)["choices"]
    assert [(each["flags"], each["items"]) for each in choices] == [
        (["--append"], 34),
        (["--yes"], 6),
    ]
    with pytest.raises(SystemExit, match="0"):
        main([*command, *choices[0]["flags"]])
    assert len(load_dataset(first.name)) == 34


def test_further_labels_for_some_items_are_appended():
    first = add(export(range(30)))
    answers = export(range(4)).query("annotator == 'ann'").assign(annotator="cy")
    done = update_dataset(first, answers)
    assert counts(done, "items", "labels", "removed") == (30, 64, 0)
    assert "so it was appended" in " ".join(done.notes)


@pytest.mark.parametrize(
    ("week", "options", "now"),
    [
        (export(range(12), "zb"), {"rename": {"a": "z"}}, "z"),
        (export(range(12), "bb"), {"rename": {"a": "b"}}, "b"),
        (export(range(12)).assign(annotator=["cy", "di"] * 12), {"rename": {"A": "z"}}, "z"),
        (export(range(12, 14)), {"rename": {"a": "z"}, "append": True}, "z"),
    ],
    ids=["in the file", "merged", "stated", "stated when appending"],
)
def test_checks_label_sets_and_shares_follow_a_renamed_class(week, options, now):
    first = add(export(range(12)), test=pd.DataFrame({"text": ["x y"], "gold": ["a"]}))
    first = set_roles(first, class_shares={"a": 0.75, "b": 0.25})
    answer(first, 0, 0)
    answer(first, 1, 1)
    save_label_set(first, "ann", "mine")
    done = update_dataset(first, week, force=True, **options)
    second = load_dataset(first.name)
    assert (done.summary()["renamed"], {*second.classes}) == ({"a": now}, {now, "b"})
    assert checked(second) == {"i0": now, "i1": "b"}
    assert by_id(second, label_set(second, "mine").labels)["i0"] == now
    assert second.class_names(second.test["gold"]).tolist() == [now]
    assert second.class_shares[now] == (1 if now == "b" else 0.75)
    assert checked(first) == {"i0": "a", "i1": "b"}


def test_a_class_can_be_renamed_twice_and_its_name_used_again():
    first = add(export(range(12)))
    answer(first, 0, 0)
    assert counts(update_dataset(first, export(range(12), "xb"), rename={"a": "x"})) == (0, 0, 0)
    update_dataset(first, export(range(12), "yb"), rename={"x": "y"})
    last = update_dataset(first, export([20], "ab"), append=True).dataset
    answer(last, 12, last.classes.index("a"))
    assert checked(last) == {"i0": "y", "i20": "a"}


def test_no_check_follows_a_class_that_was_split():
    first = add(export(range(12)))
    answer(first, 0, 0)
    split = export(range(12), "xb").replace("x", "y")
    split.loc[0, "label"] = "x"
    assert "1 whose class is gone" in reasons(first, split, classes=[*"bxy"])[0]


def ratings(size=40):
    return pd.DataFrame(
        np.random.default_rng(0).choice([*"abc"], (size, 2)), columns=["ann", "bob"]
    )


@pytest.mark.parametrize(
    "week",
    [
        ratings().sample(frac=1, random_state=0),
        ratings()[1:],
        pd.concat([ratings()[:38], ratings(45)[44:], ratings()[38:]]),
        ratings().assign(id=range(40)),
    ],
    ids=["sorted", "one row fewer", "a row put in", "numbered from 0"],
)
def test_with_neither_ids_nor_texts_no_check_moves_to_another_item(week):
    first = add(ratings(), columns=Columns(labels=["ann", "bob"]))
    for row in range(40):
        answer(first, row, row % 3)
    options = {"item": "id"} if "id" in week else {}
    second = update_dataset(first, week.assign(cy="a"), force=True, **options).dataset
    decided = read_checks(second).decided
    assert (decided == (week.index % 3 if "id" in week else -1)).all()


def test_with_neither_ids_nor_texts_rows_that_stay_keep_their_checks():
    first = add(ratings(), columns=Columns(labels=["ann", "bob"]))
    answer(first, 7, 0)
    assert "the rows have changed" in " ".join(reasons(first, ratings()[::-1]))
    renamed = update_dataset(first, ratings(50).replace("a", "z"), rename={"a": "z"})
    assert checked(renamed.dataset) == {"8": "z"}


def test_what_cannot_be_updated_says_why():
    first = add(export(range(5)))
    for name, cause in {"demo": "built in", first.address: "never changes", "x": "no data"}.items():
        with pytest.raises(InputError, match=cause):
            update_dataset(name, export(range(6)))
    remove_dataset(first)
    save_datasets([first])
    with pytest.raises(InputError, match="removed or replaced"):
        update_dataset(first, export(range(6)))


def test_only_the_newest_version_can_be_taken_back(cli):
    first = add(export(range(5)))
    second = update_dataset(first, export(range(6))).dataset
    third = update_dataset(first, export(range(7))).dataset
    save_label_set(second, "ann", "kept")
    save_label_set(third, "ann", "lost")
    assert "build on version 2" in cli("data", "remove", second.address, exits=2)
    assert "'lost'" in cli("data", "remove", third.address, "--dry-run")["goes"][1]
    assert load_dataset(first.name) == third
    cli("data", "remove", third.address)
    assert load_dataset(first.name) == second
    assert [each.name for each in store.saved_labels_folder(first).iterdir()] == ["kept"]


@pytest.mark.slow
def test_versions_share_their_texts_and_every_tenth_stands_alone():
    def size():
        return sum(f.stat().st_size for f in store.dataset_folder(name).rglob("*") if f.is_file())

    frame = demo_frame(6000)
    name, one = add(frame[:4000]).name, None
    for week in range(1, 12):
        one = one or size()
        made = update_dataset(name, frame[: 4000 + 150 * week].sample(frac=1, random_state=week))
        assert week != 9 or size() < 3 * one
    (store.version_folder(name, 10) / "order.parquet").unlink()
    assert content(load_dataset(name)) == content(made.dataset)
