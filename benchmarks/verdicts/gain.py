"""Did the review help?

With a test file, a simulated reviewer gives the true classes, or always the same wrong ones.
Without one, the runs stay fixed and each trial draws anew which of them is right where they differ,
so that the true gain is known exactly, and can be zero.
"""

import os
import uuid
from functools import cache

import numpy as np
import pandas as pd

import noisyag_core as noisyag
from benchmarks.verdicts import case
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.demo import demo_dataset
from noisyag_core.data.store import review_folder
from noisyag_core.labels.label_sets import label_set
from noisyag_core.messages.gain import helped, hurt
from noisyag_core.runs.gain import did_it_help, gain_of
from noisyag_core.runs.launch import draft
from noisyag_core.runs.run import Run
from noisyag_core.training.config import TrainConfig
from noisyag_core.workspace.jobs.job import RunningJob, State
from noisyag_core.workspace.jobs.worker import attempt


def _retrained(seed: int, items: int, tested: int, shift: int) -> tuple[Dataset, list[Run]]:
    """Check two thirds of some demo items, `shift` classes off the truth, and train."""
    demo = demo_dataset()
    labels = demo.class_names(label_set(demo, "med").labels)
    rows = demo.items.assign(label=labels).sample(items + tested, random_state=seed)
    test = rows[items:].assign(gold=demo.class_names(rows["gold"][items:]))[["text", "gold"]]
    table = rows[:items].drop(columns="gold")
    dataset = noisyag.add_dataset(table, uuid.uuid4().hex, test=test if tested else None)
    checked = demo.class_names((rows["gold"][:items] + shift) % len(demo.classes))
    noisyag.add_checks(dataset, table.assign(checked=checked)[: items * 2 // 3])
    runs = []
    for name in ("label", "reviewed:label"):
        runs.append(draft(TrainConfig(data=dataset.name, labels=name, steps=100)).create())
        attempt(RunningJob(runs[-1].job, State("running", device="cpu")))
    return dataset, runs


@cache
def _on_a_test_file(seed: int, shift: int) -> str:
    return did_it_help(_retrained(seed, 600, 1000, shift)[1])


@cache
def _fixed_runs(workspace: str) -> tuple[Dataset, list[Run]]:
    return _retrained(0, 3000, 0, 0)


def _on_checks(seed: int, chance: float) -> str:
    """`chance` is that of the later run's being the right one, on an item where the two differ."""
    dataset, runs = _fixed_runs(os.environ["NOISYAG_HOME"])
    gain = gain_of(runs)
    assert gain
    rows = np.flatnonzero(gain.contested)
    before, after = (run.predicted_classes(dataset)[rows] for run in runs)
    true = np.where(np.random.default_rng(seed).random(len(rows)) < chance, after, before)
    answers = {"item": dataset.items["item"].iloc[rows], "checked": dataset.class_names(true)}
    earlier = {path: path.read_bytes() for path in review_folder(dataset).glob("*.json*")}
    noisyag.add_checks(dataset, pd.DataFrame(answers), reviewer="second")
    finding = did_it_help(runs)
    for path, content in earlier.items():  # An undo would make the ledger longer with each trial.
        path.write_bytes(content)
    return finding


_RIGHT = "Simulated: 400 of 600 labels checked rightly, and 1,000 test items"
_WRONG = "Simulated: 400 of 600 labels checked wrongly, and 1,000 test items"
_AHEAD = "Simulated, no test file: the later run wins 3 in 4 of the items where they differ"
_EVEN = "Simulated, no test file: two runs that are equally good"


@case(helped, "The review helped", _RIGHT, holds=True, trials=20, quick=1)
def right_checks_help(seed: int) -> bool:
    return "helped:" in _on_a_test_file(seed, 0)


@case(helped, "The review helped", _WRONG, holds=False, trials=20, quick=1)
def wrong_checks_help(seed: int) -> bool:
    return "helped:" in _on_a_test_file(seed, 1)


@case(hurt, "The review hurt", _WRONG, holds=True, trials=20, quick=1)
def wrong_checks_hurt(seed: int) -> bool:
    return "hurt:" in _on_a_test_file(seed, 1)


@case(hurt, "The review hurt", _RIGHT, holds=False, trials=20, quick=1)
def right_checks_hurt(seed: int) -> bool:
    return "hurt:" in _on_a_test_file(seed, 0)


@case((helped, hurt), "The review helped or hurt", _EVEN, holds=False, trials=300, quick=10)
def equal_runs_differ(seed: int) -> bool:
    return "cannot tell" not in _on_checks(seed, 0.5)


@case(helped, "The review helped", _AHEAD, holds=True, quick=0)
def the_better_run_is_found(seed: int) -> bool:
    return "helped:" in _on_checks(seed, 0.75)
