"""Answers to the lesson that release 86c8631 kept in its cache.

The digests, the folders' names and the items that were drawn are what that release computed, on
the workspace in `format-3.zip`.
"""

import json
import shutil
from pathlib import Path

import pytest

import noisyag_core as noisyag
from noisyag_core import migration
from noisyag_core.teaching.classroom import class_notebooks, current_class
from noisyag_core.teaching.steps import Material

STORIES_1 = "be6c7518f5fa4327c8b772c08411657a/lesson-class-d9ff09800e17936c2de8"
STORIES_3 = "8158e8eca6a8a66e302362a01e570ec3/lesson-class-d9ff09800e17936c2de8"
DEMO = "83d5eb2aecf73145f2458ee6943b1ae4/lesson-class-1fe1696d87d65cba4cda"
UNKNOWN_LABELS = "8158e8eca6a8a66e302362a01e570ec3/lesson-class-00000000000000000000"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """Store one student's notebook of format 3 in each of some folders."""
    shutil.unpack_archive(Path(__file__).with_name("format-3.zip"), tmp_path)
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path))

    def store(*folders):
        chosen = {"labelling": [0, 2, 1], "rate": [1, 0]}
        notebook = {"format": 3, "seed": 7, "part": 3, "chosen": chosen}
        notebook |= {"guesses": {"agreement": 0.4}, "answers": {"agreement": 0.75}}
        for folder in folders:
            (tmp_path / "cache" / folder).mkdir(parents=True)
            (tmp_path / "cache" / folder / "student.json").write_text(json.dumps(notebook))

    return store


@pytest.mark.parametrize(
    ("folder", "address", "labels", "labelled", "checked"),
    [
        (STORIES_1, "stories@1", "label", ["41", "73", "205"], ["308", "120"]),
        (DEMO, "old-demo@1", "med", ["5343", "3355", "1198"], ["2098", "4638"]),
    ],
)
def test_each_answer_keeps_its_text(stored, tmp_path, folder, address, labels, labelled, checked):
    stored(folder)
    dataset = noisyag.load_dataset(address)
    assert not [*(tmp_path / "cache").rglob("student.json")]
    assert (tmp_path / migration.COPIES / "cache" / folder / "student.json").exists()
    (notebook,) = class_notebooks(dataset)
    guess = notebook.latest["agreement"]
    assert (notebook.part, guess.guess, guess.answer) == (3, 0.4, 0.75)
    assert current_class(dataset) == (address, labels)
    material = Material(dataset, labels, notebook.seed, notebook.answers)
    assert [each.item for each in material.exercise.answered.values()] == labelled
    assert [each.item for each in material.spot_check.answered.values()] == checked
    assert [*material.exercise.chosen, *material.spot_check.chosen] == [0, 2, 1, 1, 0]


def test_one_student_s_notebooks_become_one(stored):
    stored(STORIES_1, STORIES_3, UNKNOWN_LABELS)
    (notebook,) = class_notebooks(noisyag.load_dataset("stories"))
    assert {each.asked_on for each in notebook.guesses} == {(1, "label"), (3, "label"), (3, "")}
