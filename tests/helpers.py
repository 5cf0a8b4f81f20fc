import re
import time
import uuid
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from noisyag_core import add_checks, add_dataset, list_datasets, load_dataset, next_checks
from noisyag_core.labels import checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.migration import old_demo
from noisyag_core.runs.launch import draft
from noisyag_core.training.config import TrainConfig
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import Cancelled, RunningJob, State, list_jobs
from noisyag_core.workspace.jobs.worker import attempt

INPUTS = Path(__file__).parent / "inputs"
ROOT = Path(__file__).parents[1]


def long_except(cases, *short):
    """Parameters of which `make test` runs only the `short` ones."""
    return [pytest.param(case, marks=[pytest.mark.long] * (case not in short)) for case in cases]


def add(source, **options):
    return add_dataset(source, uuid.uuid4().hex, **options)


def content(dataset):
    """What a dataset says, free of codes and of order."""
    rows, annotators, labels = dataset.votes()
    ids, names = dataset.items["item"].tolist(), dataset.class_names(labels)
    return (
        set(zip(ids, dataset.items["text"], dataset.class_names(dataset.gold), strict=True)),
        {
            (ids[r], dataset.annotators[a], n)
            for r, a, n in zip(rows, annotators, names, strict=True)
        },
    )


simulated_news = cache(lambda: old_demo.read("demo"))
"""Stories whose classes lie so far apart that a few hundred of them teach a model."""


def demo_frame(size):
    """The first simulated stories, with their gold and their majority label."""
    demo = simulated_news()
    columns = {"gold": demo.gold, "label": label_set(demo, "med").labels}
    return demo.items.assign(**{k: demo.class_names(v) for k, v in columns.items()})[:size]


def small():
    """The name of 400 demo items with a test file, for quick runs."""
    if "small" not in list_datasets():
        frame = demo_frame(500)
        add_dataset(frame[:400], "small", test=frame[400:][["text", "gold"]])
    return load_dataset("small").name


def crowd(items, accuracies, classes, overlap, seed=0):
    """Simulated labels: one for each item, and a second for a share of them. Also the truth."""
    rng = np.random.default_rng(seed)
    truth, accuracies = rng.integers(classes, size=items), np.array(accuracies)
    first = rng.integers(len(accuracies), size=items)
    twice = np.flatnonzero(rng.random(items) < overlap)
    second = (first[twice] + rng.integers(1, len(accuracies), len(twice))) % len(accuracies)
    rows, who = np.r_[np.arange(items), twice], np.r_[first, second]
    slip = (rng.random(len(rows)) >= accuracies[who]) * rng.integers(1, classes, len(rows))
    frame = pd.DataFrame({"item": rows, "annotator": who, "label": (truth[rows] + slip) % classes})
    return frame, truth


class Stopping(RunningJob):
    """Cancels itself at one step."""

    stop_at = None

    def report(self, stage, step=None, steps=None):
        super().report(stage, step, steps)
        if stage.startswith("Training") and step is not None and step == self.stop_at:
            raise Cancelled


def work_on(run, device="cpu", stop_at=None):
    """Do a run in this process, as a worker would."""
    work = Stopping(run.job, State("running", device=device))
    work.stop_at = stop_at
    attempt(work)
    return run


def work_off_the_queue():
    """Stands in for `queue.wake`, where a test is not about the workers' processes."""
    for marker in queue.waiting():
        marker.unlink()
        attempt(RunningJob(queue.job_of(marker), State("running", device="cpu")))


def cancel_every_job():
    """The queued ones go first, so that none starts in a cancelled one's place."""
    for job in sorted(list_jobs(), key=lambda job: job.state().status != "queued"):
        queue.cancel(job)


def run_here(device="cpu", stop_at=None, expect=None, **settings):
    settings = {"labels": "label", **settings, "data": settings.get("data") or small()}
    run = work_on(draft(TrainConfig(**settings), allow_code=True).create(), device, stop_at)
    log = run.job.folder / "log.txt"
    assert run.status == (expect or ("cancelled" if stop_at else "done")), log.read_text()
    return run


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


def manual_s_method():
    return re.search(
        r"```python\n(# my_loss.py.*?)```", (ROOT / "docs/methods.md").read_text(), re.S
    )[1]


def answer(dataset, row, code):
    """Record one targeted check, or a skip for the code -1. Returns its batch."""
    return checks.record(dataset, [row], None if code < 0 else [dataset.classes[code]], "card")


def without_gold(size, **options):
    """The first demo items with their majority label, and each one's true class by its id."""
    frame = demo_frame(size)
    return add(frame.drop(columns="gold"), **options), frame.set_index("item")["gold"]


def review(dataset, truth, count, labels="label", **options):
    """A simulated reviewer answers the next checks with the truth."""
    table = next_checks(dataset, labels, count, **options)
    add_checks(dataset, table := table.assign(checked=table["item"].map(truth)))
    return table
