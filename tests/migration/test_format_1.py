"""A workspace that release 8ea9f4b stored opens whole. This test stays for good.

`format-1.zip` holds 160 simulated stories, a saved label set, review decisions with skips and an
undo, a finished run and a cancelled one. `format-1.json` is what the release read from it, and the
losses of the cancelled run's unbroken equal. Neither file is ever written again.
"""

import json
import shutil
from pathlib import Path

import pytest
from helpers import work_on

import noisyag_core as noisyag
from noisyag_core.labels import saved
from noisyag_core.labels.checks import read_checks

READ = json.loads(Path(__file__).with_name("format-1.json").read_text())


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format-1.zip"), tmp_path)
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path))


def test_the_dataset():
    dataset = noisyag.load_dataset("stories")
    assert dataset.digest == READ["digest"]
    assert dataset.summary().items() >= READ["dataset"].items()


def test_the_saved_label_set():
    dataset = noisyag.load_dataset("stories")
    found = saved.find(dataset, "flipped")
    labels = zip(dataset.items["item"], dataset.class_names(found.labels), strict=True)
    assert dict(labels) == READ["labels"]["flipped"]
    assert (found.origin, found.seed, found.simulated) == ("uniform:0.3", 4, True)


def test_the_review():
    dataset = noisyag.load_dataset("stories")
    review, ids = read_checks(dataset), dataset.items["item"]
    decided = dict(zip(ids, dataset.class_names(review.decided), strict=True))
    assert {item: name for item, name in decided.items() if name} == READ["checked"]
    draws = [each for each in review.selections if each.draw and each.key in review.ledger.voices]
    items = [review.ledger.voices[each.key][0].answer.item for each in draws]
    assert items == [item for item in READ["random picks"] if item in items]
    assert len(draws) >= len(READ["random picks"]) - 3  # Those had been decided as suspects.
    assert [each.draw.prob for each in draws[:2]] == [1 / 157, 1 / 153]
    assert noisyag.estimate(dataset, "med").basis == "checks"


@pytest.mark.slow
def test_the_finished_run():
    expected = READ["finished"]
    run = noisyag.load_run(expected["run"])
    assert run in noisyag.list_runs(noisyag.load_dataset("stories"))
    assert run.summary()["test_accuracy"] == expected["test_accuracy"]
    assert [point["loss"] for point in run.curves()] == expected["losses"]
    assert noisyag.predict(run, expected["texts"])["label"].tolist() == expected["predicted"]


@pytest.mark.slow
def test_the_cancelled_run_resumes():
    run = noisyag.load_run(READ["cancelled"]["run"])
    assert run.status == "cancelled"
    assert work_on(run).status == "done"
    losses = [point["loss"] for point in run.curves()]
    assert losses[1:] == pytest.approx(READ["cancelled"]["losses"][1:], rel=1e-3)
