"""What an update asks about, where it would otherwise overwrite a person's work."""

import errno
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from helpers import add, answer, content, demo_frame, review, without_gold
from visiting import press, said, visit

import noisyag_core as noisyag
from noisyag_core import InputError, load_dataset, update_dataset
from noisyag_core.data import store
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import default_label_set, label_set
from noisyag_core.project.bin import empty_bin, in_bin
from noisyag_core.project.update import Unconfirmed
from noisyag_core.workspace import storage

FRAME = demo_frame(200).drop(columns="gold")
WIDE = FRAME.assign(ann=FRAME["label"], bob=FRAME["label"], cy="World").drop(columns="label")


def choices(dataset, source, **options):
    with pytest.raises(Unconfirmed) as asked:
        update_dataset(dataset.name, source, **options)
    return [each.options for each in asked.value.choices]


def with_a_check_of_sports():
    """One item that is labelled World was checked as Sports."""
    dataset, row = add(FRAME), FRAME["label"].tolist().index("World")
    answer(dataset, row, dataset.classes.index("Sports"))
    return dataset, row


@pytest.mark.parametrize("now", ["World", "Games"])
def test_a_class_that_a_check_names_is_renamed_only_if_the_user_says_so(now):
    (dataset, row), week = with_a_check_of_sports(), FRAME.replace("Sports", now)
    assert choices(dataset, week) == [{"rename": {"Sports": now}}, {"force": True}]
    done = update_dataset(dataset, week, force=True)
    assert (done.summary()["renamed"], read_checks(done.dataset).written(row)) == ({}, "Sports")
    assert not update_dataset(dataset.name, week).is_new
    assert "Sports" in update_dataset(dataset.name, week[:-1]).dataset.classes

    last = update_dataset(dataset.name, week, rename={"Sports": now}).dataset
    assert ("Sports" in last.classes, read_checks(last).written(row)) == (False, now)


def test_a_class_that_no_check_names_follows_the_file_unless_test_gold_would_be_merged():
    test = pd.DataFrame({"text": ["A goal"], "gold": ["Sports"]})
    renamed = update_dataset(add(FRAME, test=test), FRAME.replace("Sports", "Games"))
    assert renamed.summary()["renamed"] == {"Sports": "Games"}
    assert update_dataset(add(FRAME), FRAME.replace("Sports", "World")).summary()["renamed"]
    assert len(choices(add(FRAME, test=test), FRAME.replace("Sports", "World"))) == 2


def test_the_command_offers_the_rename_with_the_earlier_ones(cli, tmp_path):
    dataset = add(FRAME, rename={"Business": "Money"})
    answer(dataset, 0, dataset.classes.index("Sports"))
    FRAME.replace("Sports", "Games").to_csv(file := tmp_path / "week.csv", index=False)
    asked = cli("data", "update", dataset.name, file, exits=2)
    assert "Was it renamed?" in asked["question"] and asked["choices"][1]["flags"] == ["--yes"]
    done = cli("data", "update", dataset.name, file, *asked["choices"][0]["flags"])
    assert (
        done["classes"] == asked["choices"][0]["classes"] == ["Games", "Money", "Sci/Tech", "World"]
    )


def upload(app, label, frame):
    file = ("file.csv", frame.to_csv(index=False).encode(), "text/csv")
    next(each for each in app.file_uploader if each.label == label).set_value([file])
    return app.run()


@pytest.mark.slow
def test_the_page_asks_about_a_rename_and_takes_a_test_file():
    dataset, row = with_a_check_of_sports()
    app = upload(
        visit("data", data=dataset.name), "The next export", FRAME.replace("Sports", "Games")
    )
    assert "Was it renamed?" in said(press(app, "Update"), "problem")
    press(app, "'Sports' is now 'Games'")
    assert read_checks(load_dataset(dataset.name)).written(row) == "Games"

    upload(app, "Labelled test texts", demo_frame(230)[200:][["text", "gold"]])
    assert "The test file now has 30 items" in said(press(app, "Update"), "note")


def test_a_test_file_alone_changes_nothing_else(cli, tmp_path):
    first, test = add(FRAME, rename={"Business": "Money"}), demo_frame(260)[200:]
    test[["text", "gold"]].to_csv(file := tmp_path / "test.csv", index=False)
    for _ in range(2):
        assert cli("data", "update", first.name, "--test", file)["version"] == 2
    second = load_dataset(first.name)
    assert content(second) == content(first) and second.held_out_is_gold
    names = second.class_names(second.test["gold"]).tolist()
    assert names == test["gold"].replace("Business", "Money").tolist()

    noisy = test[["text", "label"]].replace("World", "Arts")
    third = update_dataset(first.name, test=noisy).dataset
    assert content(third) == content(first) and not third.held_out_is_gold
    assert (third.class_names(third.test["gold"]) == "Arts").sum() == (
        noisy["label"] == "Arts"
    ).sum()
    assert update_dataset(first.name, test=noisy, held_out_is_gold=True).dataset.held_out_is_gold
    assert "nothing to read" in cli("data", "update", first.name, exits=2)
    with pytest.raises(InputError, match="shares no class"):
        update_dataset(first.name, test=noisy.assign(label="0"))


@pytest.mark.parametrize(
    "later",
    [
        FRAME[["item"]][:5].assign(annotator="dee", label="Sports"),
        FRAME[["item"]][:5].assign(gold="Sports"),
    ],
    ids=["another annotator", "gold"],
)
def test_a_whole_export_asks_before_it_drops_what_was_appended(later):
    dataset = add(WIDE[:190])
    update_dataset(dataset, later, append=True)
    kept = content(load_dataset(dataset.name))
    for size in (195, 200):
        assert choices(dataset, WIDE[:size]) == [{"append": True}, {"force": True}]
        now = content(update_dataset(dataset.name, WIDE[:size], append=True).dataset)
        assert kept[0] <= now[0] and kept[1] <= now[1]
    assert content(update_dataset(dataset.name, WIDE, force=True).dataset) == content(add(WIDE))


def test_a_whole_export_asks_only_while_it_has_the_labels_from_before():
    dataset = add(WIDE)
    update_dataset(dataset, FRAME[["item"]][:5].assign(annotator="cy", label="Sports"), append=True)
    assert choices(dataset, WIDE) == choices(dataset, WIDE, append=True) == [{"force": True}]
    week = WIDE.assign(cy=WIDE["cy"].mask(WIDE.index < 5, "Sports"))[:-1]
    assert update_dataset(dataset.name, week).counts["removed"] == 1


def test_corrected_labels_never_come_back_as_one_more_annotator():
    dataset = add(WIDE)
    answer(dataset, 0, 1)
    table = noisyag.corrected_labels(dataset, "med")
    assert choices(dataset, table)[0] == {"append": True}
    for part, options in ((table[:20], {}), (table, {"append": True})):
        after = update_dataset(dataset.name, part, **options).dataset
        assert (after.annotators, default_label_set(after)) == (dataset.annotators, "med")
    assert after.class_names(label_set(after, "corrected").labels).tolist() == [*table["label"]]


def test_corrected_labels_are_the_one_person_s_beside_a_model():
    dataset, truth = without_gold(60)
    review(dataset, truth, 30)
    noisyag.add_predictions(dataset, FRAME[["item"]][:3].assign(bot="World"))
    table = noisyag.corrected_labels(dataset.name, "label")
    assert choices(dataset, table)[0] == {"append": True}
    after = update_dataset(dataset.name, table, append=True).dataset
    assert sorted(after.annotators) == ["bot", "label"]
    assert after.class_names(label_set(after, "label").labels).tolist() == [*table["label"]]


def test_a_full_disk_is_not_reported_as_a_damaged_export(cli, tmp_path, monkeypatch):
    noisyag.export_dataset(add(FRAME), file := tmp_path / "project.zip")

    def full(path, mode="r", *others, **options):
        if mode != "rb" and "scratch" in path.parts:
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *others, **options)

    opened = Path.open
    monkeypatch.setattr(Path, "open", full)
    message = cli("data", "add", file, "--name", "unpacked", exits=2)
    assert "No space left" in message and "damaged" not in message


@pytest.mark.parametrize("moves", range(2, 5))
@pytest.mark.parametrize("questions", ["", "xy"])
def test_a_removal_that_was_killed_and_repeated_is_restored_whole(monkeypatch, questions, moves):
    def move(source, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return source.replace(target)

    empty_bin()
    name, left = f"killed-{questions}-{moves}", iter(range(moves))
    frame = pd.concat([FRAME[:9].assign(asked=each) for each in questions or "x"])
    first = noisyag.add_dataset(frame, name, **({"question": "asked"} if questions else {}))
    answer(first, 0, 0)
    noisyag.save_label_set(first, "label", "kept")
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(storage, "move", move)
        noisyag.remove_dataset(name)
    with suppress(InputError):  # The first removal may have come to its end.
        noisyag.remove_dataset(name)
    assert len(in_bin()) == 1 and not store.orphans()
    restored = noisyag.restore_dataset(name)
    assert (read_checks(restored).applying, label_set(restored, "kept").name) == (1, "kept")
