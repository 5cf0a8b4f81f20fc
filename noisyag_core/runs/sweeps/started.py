"""The record of a sweep that was started: its runs, its progress and its own Cancel."""

import time
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from noisyag_core.runs.run import Run
from noisyag_core.runs.sweeps.tuning import Trial
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE, Job
from noisyag_core.workspace.storage import DamagedError


class Started(BaseModel):
    """One file under `sweeps/`. Starting the same sweep again writes the same file.

    Attributes:
        entries: Each run's id, its cell and its values of the tuned settings.
        own: The runs that it queued itself. It found the others done or under way.
    """

    id: str
    name: str
    entries: list[tuple[str, str, dict[str, Any]]]
    own: list[str]
    cancelled: bool = False
    created: float = Field(default_factory=time.time)

    @property
    def run_ids(self) -> list[str]:
        return [run for run, _, _ in self.entries]

    def trials(self, among: Iterable[Run]) -> list[Trial]:
        """The trials of the cells whose runs are all among these."""
        runs = {run.id: run for run in among}
        broken = {cell for run, cell, _ in self.entries if run not in runs}
        return [
            Trial(runs[run], cell, values)
            for run, cell, values in self.entries
            if cell not in broken
        ]

    def undecided(self, known: Container[str], ended: Container[str]) -> int:
        """How many tuned cells have one of the `known` runs, and a run that has not `ended`."""
        cells = {cell for run, cell, values in self.entries if values and run in known}
        return len(cells & {cell for run, cell, _ in self.entries if run not in ended})

    def save(self) -> None:
        storage.write_json(_folder() / f"{self.id}.json", self.model_dump())

    def cancel(self) -> int:
        """Stop its runs, but none started by hand or needed by another sweep. Returns how many."""
        self.model_copy(update={"cancelled": True}).save()
        sweeps = started_sweeps()
        needed = {run for other in sweeps if not other.cancelled for run in other.run_ids}
        swept = {run for other in sweeps for run in other.own}
        jobs = [Job(run) for run in self.run_ids if run in swept and run not in needed]
        going = [job for job in jobs if job.exists and job.state().status in ACTIVE]
        for job in reversed(going):  # The last first, so that none starts in a stopped one's place.
            queue.cancel(job)
        return len(going)


def _folder() -> Path:
    return storage.workspace() / "sweeps"


def started_sweeps() -> list[Started]:
    """The newest first. A damaged record is left out, and its runs then stand by themselves."""
    found = []
    for path in storage.children(_folder()):
        with suppress(DamagedError), storage.reading(path):
            found.append(Started(**storage.read_json(path)))
    return sorted(found, key=lambda sweep: -sweep.created)


def find(key: str) -> Started | None:
    return next((sweep for sweep in started_sweeps() if sweep.id == key), None)


def record(key: str, name: str, trials: list[Trial]) -> None:
    """Note a sweep whose runs are about to be queued."""
    before = find(key)
    own = [run.id for run, _, _ in trials if run.status not in ("done", *ACTIVE)]
    entries = [(run.id, cell, dict(values)) for run, cell, values in trials]
    own = sorted({*own, *(before.own if before else ())})
    Started(id=key, name=name, entries=entries, own=own).save()
