"""A workspace that release 86c8631 stored opens whole.

`format-3.zip` is all simulated. It holds `stories`, with three reviewers' checks, a conflict, a
settlement, an undo, a skip, a bulk edit, an update, a model's predictions and an open hand-out;
partial gold that is `unmarked`, `sampled` and `picked`; a dataset in the bin; checks, a label set
and a run on the demo; a sweep and a cancelled run. `format-3.json` is what the release read from
it. Neither file is ever written again.
"""

import json
import shutil
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from helpers import work_on

import noisyag_core as noisyag
from noisyag_core import migration
from noisyag_core.labels import saved
from noisyag_core.labels.checks import read_checks
from noisyag_core.workspace import storage

STORED = Path(__file__).with_name("format-3.zip")
READ = json.loads(STORED.with_suffix(".json").read_text().replace('"demo', '"old-demo'))


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    shutil.unpack_archive(STORED, tmp_path / "home")
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.mark.parametrize("address", READ["datasets"])
def test_a_version_with_its_notes(address):
    dataset, then = noisyag.load_dataset(address), READ["datasets"][address]
    assert dataset.digest == then["digest"]
    assert [*dataset.notes] == then["notes"] or address == "old-demo"
    assert dataset.summary().items() >= then["summary"].items()


@pytest.mark.parametrize("name", READ["checks"])
def test_the_checks(name):
    dataset, then = noisyag.load_dataset(name), READ["checks"][name]
    checks, ids = read_checks(dataset), dataset.items["item"]
    decided = zip(ids, dataset.class_names(checks.decided), strict=True)
    assert {item: name for item, name in decided if name} == then["checked"]
    assert ids[checks.skipped].tolist() == then["skipped"]
    assert ids[[*checks.conflicts]].tolist() == then["conflicts"]


def test_the_checks_and_the_bulk_edit_still_correct_the_labels():
    assert noisyag.corrected_labels("stories", "label")["label"].tolist() == READ["corrected"]


@pytest.mark.parametrize("address", ["stories@1", "stories", "sampled"])
def test_the_checks_still_measure_the_rate(address):
    found = noisyag.estimate(address, "med" if address == "sampled" else "label")
    assert found.basis == "checks"
    assert found.noise_rate.low < READ["rates"][address]["noise_rate"]["value"]
    assert found.noise_rate.high > READ["rates"][address]["noise_rate"]["value"]


def test_the_open_hand_out_can_be_answered():
    before, sheet = noisyag.estimate("stories", "label").checks, pd.DataFrame(READ["handed out"])
    assert noisyag.add_checks("stories", sheet)["added"] == len(sheet)
    assert noisyag.estimate("stories", "label").checks == before + len(sheet)


@pytest.mark.parametrize("data", READ["saved"])
def test_the_saved_label_sets_with_their_notes(data):
    for name, then in READ["saved"][data].items():
        found = saved.find(noisyag.load_dataset(data), name)
        assert "".join(str(code) if code >= 0 else "-" for code in found.labels) == then["labels"]
        assert [*found.notes] == then["notes"]


def test_what_was_removed_is_restored_with_its_checks():
    noisyag.restore_dataset("binned")
    assert read_checks(noisyag.load_dataset("binned")).decided[100:102].tolist() == [0, 1]


def test_each_run_with_its_notes():
    for run_id, then in READ["runs"].items():
        run = noisyag.load_run(run_id)
        assert run in noisyag.list_runs(noisyag.load_dataset(then["data"]))
        assert (run.status, [*run.record.notes]) == (then["status"], then["notes"])
        assert run.summary()["test_accuracy"] == then["test_accuracy"]


@pytest.mark.slow
def test_a_stored_model_predicts_as_it_did():
    run = noisyag.load_run("run-5cc49d5f")
    test = run.record.dataset().test
    predicted = noisyag.predict(run, test["text"].tolist())["label"]
    right = predicted == run.record.dataset().class_names(test["gold"])
    assert right.mean() == READ["runs"][run.id]["test_accuracy"]


@pytest.mark.slow
def test_the_cancelled_run_resumes():
    run = work_on(noisyag.load_run(READ["cancelled"]["run"]))
    assert run.status == "done"
    losses = [point["loss"] for point in run.curves()]
    assert losses[1:] == pytest.approx(READ["cancelled"]["losses"][1:], rel=1e-3)


def test_the_demo_starts_afresh():
    demo = noisyag.load_dataset("demo")
    assert demo.digest != READ["datasets"]["old-demo"]["digest"]
    assert (read_checks(demo).applying, saved.saved_names(demo)) == (0, [])


def test_every_rewritten_file_has_a_copy(home):
    storage.workspace()
    with zipfile.ZipFile(STORED) as old:
        for name in old.namelist():
            copy = home / migration.COPIES / name
            assert (copy if copy.exists() else home / name).read_bytes() == old.read(name), name
