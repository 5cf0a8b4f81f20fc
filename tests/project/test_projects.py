"""The bin and the export: no ordinary step loses a check."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import answer, content, demo_frame

import noisyag_core as noisyag
from noisyag_core import (
    InputError,
    add_dataset,
    load_dataset,
    messages,
    remove_dataset,
    update_dataset,
)
from noisyag_core.data import store
from noisyag_core.labels import saved
from noisyag_core.labels.checks import read_checks
from noisyag_core.project.archive import export_dataset, is_archive, read_archive
from noisyag_core.project.bin import MANIFEST, delete, empty_bin, in_bin, restore_dataset
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.storage import DamagedError


@pytest.fixture(scope="module")
def made(workspace):
    """`mine` has two versions, a label set saved for each, and five checks."""
    first = add_dataset(demo_frame(40), "mine")
    noisyag.save_label_set(first, "uniform:0.3", "early")
    for row in range(5):
        answer(first, row, row % 4)
    noisyag.save_label_set(update_dataset(first, demo_frame(50)).dataset, "label", "late")
    return workspace


@pytest.fixture(autouse=True)
def home(made, tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", str(shutil.copytree(made, tmp_path / "home")))
    return tmp_path / "home"


def project(name):
    """All that a user would miss."""
    newest = load_dataset(name)
    versions = [content(load_dataset(f"{name}@{n}")) for n in range(1, newest.version + 1)]
    sets = {each: saved.find(newest, each).labels.tolist() for each in saved.saved_names(name)}
    return versions, sets, read_checks(newest).decided.tolist(), newest.lineage


def questions(name):
    frame = pd.concat([demo_frame(12).drop(columns="gold").assign(asked=q) for q in "xy"])
    answer(add_dataset(frame, name, question="asked"), 0, 0)


def test_a_removal_counts_its_checks_and_is_restored_whole(cli):
    before = project("mine")
    assert (cli("data", "remove", "mine", "--dry-run")["checks"], in_bin()) == (5, [])
    assert "5 checks" in cli("data", "remove", "mine")["goes"]
    assert "mine" not in noisyag.list_datasets()
    (held,) = cli("data", "bin")["bin"]
    assert [held[key] for key in ("name", "versions", "label_sets", "checks")] == ["mine", 2, 2, 5]
    assert cli("data", "restore", "mine")["checks"] == 5
    assert project("mine") == before
    assert "holds nothing" in cli("data", "restore", "mine", exits=2)


def test_a_namesake_inherits_nothing_and_is_never_replaced(cli):
    before = project("mine")
    remove_dataset("mine")
    namesake = add_dataset(demo_frame(40), "mine")
    assert read_checks(namesake).applying == 0
    assert "--name" in cli("data", "restore", "mine", exits=2)
    cli("data", "restore", "mine", "--name", "older")
    assert (project("older"), load_dataset("mine")) == (before, namesake)


def test_a_version_that_was_taken_back_returns_only_to_its_place():
    before = project("mine")
    remove_dataset("mine@2")
    assert (saved.saved_names("mine"), read_checks(load_dataset("mine")).applying) == (["early"], 5)
    update_dataset("mine", demo_frame(45))
    with pytest.raises(InputError, match="can only follow"):
        restore_dataset("mine")
    remove_dataset("mine@2")
    assert len(restore_dataset("mine@2")) == 45
    remove_dataset("mine@2")
    delete(in_bin()[:1])
    restore_dataset("mine")
    assert project("mine") == before


def test_the_bin_is_emptied_only_when_confirmed(cli, home):
    remove_dataset("mine")
    remove_dataset(add_dataset(demo_frame(9), "other"))
    assert "5 checks" in cli("data", "bin", "--empty", exits=2)
    cli("data", "bin", "mine", "--empty", "--yes")
    assert [each.manifest.name for each in in_bin()] == ["other"]
    empty_bin()
    assert [*(home / "bin").iterdir()] == []


@pytest.mark.parametrize("moves", range(1, 7))
def test_a_removal_or_a_restoring_that_is_cut_short_loses_nothing(monkeypatch, moves):
    def move(source, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return source.replace(target)

    before, left = project("mine"), iter(range(moves))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(storage, "move", move)
        remove_dataset("mine")
        restore_dataset("mine")
    if in_bin():
        restore_dataset("mine")
    assert project("mine") == before


def test_adding_the_data_of_a_moved_folder_again_keeps_its_checks(cli, home, tmp_path):
    decided = read_checks(load_dataset("mine@1")).decided
    shutil.move(home / "datasets/mine", tmp_path / "moved")
    assert [each["kind"] for each in cli("data", "list")["damaged"]] == ["missing dataset"]
    again = add_dataset(demo_frame(40), "mine")
    assert "of the same items from an earlier 'mine'" in again.notes[-2]
    assert (read_checks(again).decided == decided).all()


@pytest.mark.parametrize("other", [demo_frame(90)[50:], demo_frame(40).drop(columns="text")])
def test_other_data_under_that_name_sends_the_checks_to_the_bin(home, tmp_path, other):
    before = project("mine")
    shutil.move(home / "datasets/mine", tmp_path / "moved")
    added = add_dataset(other, "mine")
    assert added.notes[-1] == messages.storage.leftovers_binned("mine", checks=5, label_sets=2)
    assert (read_checks(added).applying, saved.saved_names(added)) == (0, [])
    remove_dataset("mine")
    shutil.move(tmp_path / "moved", home / "datasets/mine")
    restore_dataset("mine")
    assert project("mine") == before


def test_another_workspace_reads_an_export_whole(cli, tmp_path, monkeypatch):
    before, file = project("mine"), tmp_path / "mine.zip"
    said = cli("data", "export", "mine", "--out", file)
    assert (said["versions"], said["label_sets"], said["checks"]) == (2, 2, 5)
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "theirs"))
    assert is_archive(file)
    assert len(read_archive(file, "copy", dry_run=True)[0]) == 50
    assert "copy" not in noisyag.list_datasets()
    read_archive(file, "copy")
    assert project("copy") == before
    with pytest.raises(InputError, match="exists already"):
        read_archive(file, "copy")
    assert update_dataset("copy", demo_frame(60)).checks_kept == 5


def test_questions_and_the_demo_travel_under_another_name(tmp_path):
    questions("asked")
    export_dataset("asked", tmp_path / "asked.zip")
    read_archive(tmp_path / "asked.zip", "copy")
    remove_dataset("asked")
    restore_dataset("asked", new_name="back")
    for name in ("copy", "back"):
        assert store.questions_of(name) == [f"{name}.x", f"{name}.y"]
        assert read_checks(load_dataset(f"{name}.x")).applying == 1
    answer(load_dataset("demo"), 3, 0)
    export_dataset("demo", tmp_path / "demo.zip")
    assert read_checks(read_archive(tmp_path / "demo.zip", "own")[0]).applying == 1


@pytest.mark.parametrize(
    ("file", "versions"), [("versions/2/order.parquet", 1), ("dataset.json", 0)]
)
def test_damage_never_keeps_checks_from_an_export(home, tmp_path, file, versions):
    (home / "datasets/mine" / file).write_bytes(b"")
    if not versions:
        (home / "datasets/mine/items.parquet").unlink()
    said = export_dataset("mine", out := tmp_path / "mine.zip")
    assert (said["versions"], said["checks"]) == (versions, 5)
    assert said["notes"][0].startswith("Left out the versions")
    if versions:
        assert read_checks(read_archive(out, "copy")[0]).applying == 5
        assert saved.saved_names("copy") == ["early"]
        return
    with pytest.raises(InputError, match="No version"):
        read_archive(out, "copy")
    table = pd.read_csv(io.BytesIO(zipfile.ZipFile(out).read("mine checks.csv")))
    assert noisyag.add_checks(add_dataset(demo_frame(40), "copy"), table)["added"] == 5


def test_an_export_replaces_only_its_own_earlier_file(tmp_path):
    for _ in range(2):
        export_dataset("mine", out := tmp_path / "backup.zip")
    written = out.read_bytes()
    with pytest.raises(InputError, match="holds something else"):
        export_dataset(add_dataset(demo_frame(9), "other"), out)
    assert out.read_bytes() == written


def rezipped(path, change):
    export_dataset("mine", path)
    with zipfile.ZipFile(path) as old:
        members = change({name: old.read(name) for name in old.namelist()})
    with zipfile.ZipFile(path, "w") as new:
        for name, data in members.items():
            new.writestr(name, data)
    return path


def test_an_export_that_was_zipped_again_reads_the_same_and_writes_nothing_else(home, tmp_path):
    def change(members):
        others = ("../../out.txt", "datasets/../../../out.txt", "jobs/run-1/x", "reviews/demo/x")
        return {
            f"mine/{name}": data for name, data in (members | dict.fromkeys(others, "")).items()
        }

    read_archive(rezipped(tmp_path / "mine.zip", change), "copy")
    assert project("copy") == project("mine")
    assert [*tmp_path.rglob("out.txt"), *home.rglob("x")] == []


def another_digest(members):
    header = json.loads(members["datasets/mine/dataset.json"]) | {"digest": "0" * 32}
    return members | {"datasets/mine/dataset.json": json.dumps(header)}


@pytest.mark.parametrize(
    "change",
    [
        another_digest,
        lambda members: members | {MANIFEST: "{"},
        lambda members: members | {"datasets/mine/items.parquet": ""},
        lambda members: members | {"datasets/theirs/dataset.json": "{}"},
    ],
)
def test_a_damaged_export_adds_nothing(home, tmp_path, change):
    file, before = rezipped(tmp_path / "mine.zip", change), [*home.glob("[dlr]*/*")]
    with pytest.raises(DamagedError) as refused:
        read_archive(file, "copy")
    assert (refused.value.path, [*home.glob("[dlr]*/*")]) == (file, before)


def test_a_classroom_neither_exports_nor_opens_the_bin(monkeypatch, tmp_path):
    remove_dataset("mine@2")
    monkeypatch.setenv(access.VARIABLE, access.environment(["mine"])[access.VARIABLE])
    assert in_bin() == []
    for action in (empty_bin, lambda: export_dataset("mine", tmp_path / "mine.zip")):
        with pytest.raises(InputError, match="visitors cannot"):
            action()


@pytest.mark.parametrize("name", ["aux", "CON", "nul.v2", "com1"])
def test_a_name_that_windows_cannot_store_is_refused(name):
    with pytest.raises(InputError, match="Windows"):
        add_dataset(demo_frame(9), name)
    with pytest.raises(InputError, match="Windows"):
        noisyag.save_label_set("mine", "label", name)


def test_windows_gets_a_second_try_at_a_file_that_is_open(monkeypatch, tmp_path):
    def replace(source, target):
        if refusals:
            raise refusals.pop()
        return source.rename(target)

    refusals = [PermissionError()] * 3
    monkeypatch.setattr(storage, "_WINDOWS", True)
    monkeypatch.setattr(Path, "replace", replace)
    storage.write_json(tmp_path / "state.json", {"step": 1})
    assert (refusals, storage.read_json(tmp_path / "state.json")) == ([], {"step": 1})
