"""A workspace that release 82b6b02 stored opens whole, even if its migration is killed.

`format-2.zip` is all simulated. It holds `tickets` in three versions, with checks, an undo, a skip,
an unanswered hand-out and saved label sets; `survey`, split into questions; `stories`, which began
in format 1 and was updated and checked again; a tuned sweep and a cancelled run. `format-2.json` is
what the release read from it. Neither file is ever written again.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import work_on

import noisyag_core as noisyag
from noisyag_core import migration
from noisyag_core.labels import saved
from noisyag_core.labels.checks import read_checks
from noisyag_core.workspace import storage

STORED = Path(__file__).with_name("format-2.zip")
READ = json.loads(STORED.with_suffix(".json").read_text())


@pytest.fixture(scope="module", autouse=True)
def stored(workspace):
    shutil.unpack_archive(STORED, workspace)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Another copy, which nothing has opened yet."""
    shutil.unpack_archive(STORED, tmp_path / "home")
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def named(dataset, codes):
    names = zip(dataset.items["item"], dataset.class_names(codes), strict=True)
    return {item: name for item, name in names if name}


def files(folder):
    """All but the locks, and the temporary files of a killed writer."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    kept = (p for p in paths if p.parts[0] != "locks" and not any(s[0] == "." for s in p.parts))
    return {path.as_posix(): (folder / path).read_bytes() for path in kept}


@pytest.mark.parametrize("address", READ["datasets"])
def test_a_version(address):
    dataset, then = noisyag.load_dataset(address), READ["datasets"][address]
    assert dataset.digest == replace(dataset).digest == then["digest"]
    assert dataset.summary().items() >= then["summary"].items()
    assert np.bincount(dataset.added_in).tolist() == then["added_in"]
    assert dataset.lineage == noisyag.load_dataset(f"{dataset.name}@1").lineage


@pytest.mark.parametrize(
    ("data", "name", "provenance"),
    [
        ("tickets", "agreed", ("consensus", 0, "everything", False)),
        ("tickets", "agreed-again", ("agreed", 0, "everything", False)),
        ("tickets", "flipped", ("uniform:0.3", 7, "no", True)),
        ("tickets", "flipped-again", ("flipped", 0, "no", True)),
        ("tickets", "voted", ("med", 3, "votes", False)),
        ("tickets", "mended", ("reviewed:ana", 0, "no", False)),
        ("tickets", "second", ("ben", 0, "no", False)),
        ("stories", "flipped", ("uniform:0.3", 4, "no", True)),
        ("stories", "later", ("ann_a", 0, "no", False)),
    ],
)
def test_a_saved_label_set(data, name, provenance):
    dataset = noisyag.load_dataset(data)
    found = saved.find(dataset, name)
    assert named(dataset, found.labels) == READ["saved"][data][name]["labels"]
    assert (found.origin, found.seed, found.pooled, found.simulated) == provenance


@pytest.mark.parametrize("name", READ["checks"])
def test_the_checks(name):
    dataset, then = noisyag.load_dataset(name), READ["checks"][name]
    checks = read_checks(dataset)
    assert named(dataset, checks.decided) == then["checked"]
    assert dataset.items["item"][checks.skipped].tolist() == then["skipped"]
    assert checks.stale - checks.unapplied["removed"] == then["stale"]


def test_the_hand_out_is_answered_as_random_draws(home):
    def measuring():
        return noisyag.estimate("tickets", "med").summary()["checks"]

    before, sheet = measuring(), pd.DataFrame(READ["handed out"])
    assert noisyag.add_checks("tickets", sheet)["added"] == len(sheet)
    assert measuring() == before + len(sheet)


def test_an_update_is_read_with_the_stored_options(home):
    done = noisyag.update_dataset("tickets", pd.DataFrame(READ["next week"]), append=True)
    assert (done.dataset.version, done.summary()["added"]) == (4, 3)
    assert done.dataset.classes == noisyag.load_dataset("tickets@3").classes


def test_each_run_stays_with_its_version():
    for run_id, then in READ["runs"].items():
        run = noisyag.load_run(run_id)
        assert run in noisyag.list_runs(noisyag.load_dataset(then["data"]))
        assert (run.status, run.summary()["test_accuracy"]) == (
            then["status"],
            then["test_accuracy"],
        )


@pytest.mark.slow
def test_the_cancelled_run_resumes(home):
    run = work_on(noisyag.load_run(READ["cancelled"]["run"]))
    assert run.status == "done"
    losses = [point["loss"] for point in run.curves()]
    assert losses[1:] == pytest.approx(READ["cancelled"]["losses"][1:], rel=1e-3)


def test_every_rewritten_file_has_a_copy_and_a_second_opening_changes_nothing(home):
    storage.workspace()
    after = files(home)
    with zipfile.ZipFile(STORED) as old:
        for name in old.namelist():
            assert after.get(f"{migration.COPIES}/{name}", after.get(name)) == old.read(name), name
    migration.migrate(home)
    assert files(home) == after


def test_a_damaged_file_waits_for_its_backup_and_the_rest_is_migrated(cli, home):
    sound = (path := home / "datasets/stories/items.parquet").read_bytes()
    path.write_bytes(b"")
    assert {each["name"] for each in cli("data", "list")["damaged"]} == {"stories"}
    assert noisyag.load_dataset("tickets").version == 3
    path.write_bytes(sound)
    migration.migrate(home)
    assert cli("data", "list")["damaged"] == []
    test_the_checks("stories")


KILLED = """
import os, pkgutil, sys
from noisyag_core import migration
from noisyag_core.workspace import storage

def dying(source, target):
    global renames
    if (renames := renames + 1) == 2:
        os._exit(9)
    return os.rename(source, target)

for step in migration.STEPS:
    pkgutil.resolve_name(f"noisyag_core.migration.{step.function}")
renames, storage.move = 0, dying
for kills in range(500):
    if os.fork() == 0:
        storage.workspace()
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != 9:
        break
print(kills)
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks a process for each kill")
def test_a_migration_that_is_killed_after_each_rename_ends_as_an_unbroken_one(home, tmp_path):
    shutil.unpack_archive(STORED, killed := tmp_path / "killed")
    environment = os.environ | {"NOISYAG_HOME": str(killed)}
    kills = int(subprocess.check_output([sys.executable, "-c", KILLED], env=environment))
    assert 40 < kills < 499
    storage.workspace()
    assert files(killed) == files(home)
