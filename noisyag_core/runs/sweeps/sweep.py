"""Checking a grid, running what is missing from it, and summing it up."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.results import plain
from noisyag_core.runs.launch import Draft, check_device, draft
from noisyag_core.runs.listing import Known
from noisyag_core.runs.run import Run
from noisyag_core.runs.sweeps.grid import expand, read_grid
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog
from noisyag_core.wording import counted, file_size
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Slot:
    """One run of a sweep. It holds no plan, so that thousands fit in memory."""

    config: TrainConfig
    dataset: Dataset
    fingerprint: str
    run: Run | None
    disk: int
    checkpoint: int


@dataclass(frozen=True)
class Sweep:
    slots: list[Slot]
    allow_code: bool

    @property
    def missing(self) -> list[Slot]:
        return [slot for slot in self.slots if not (slot.run and slot.run.status == "done")]

    @property
    def disk(self) -> int:
        """An estimate of the bytes that the missing runs keep, and of one checkpoint on the way."""
        missing = self.missing
        return sum(s.disk for s in missing) + max((s.checkpoint for s in missing), default=0)

    @property
    def description(self) -> str:
        missing = len(self.missing)
        return (
            f"{counted(len(self.slots), 'run')}: {len(self.slots) - missing:,} finished already "
            f"and {missing:,} to do, which need about {file_size(self.disk)} of disk."
        )

    def create(self) -> list[Run]:
        """A run for each slot. One that another sweep has made meanwhile is shared."""
        with storage.lock(storage.workspace() / "locks" / "sweep"):
            known = Known()
            return [
                known.same_as(slot.dataset, slot.fingerprint, slot.config.keep_weights)
                or draft(slot.config, allow_code=self.allow_code).create()
                for slot in self.slots
            ]

    def start(self) -> list[Run]:
        """Queue the missing runs on this machine, behind any that are started by hand."""
        for device in {slot.config.device for slot in self.slots}:
            check_device(device)
        runs = self.create()
        for run in runs:
            queue.enqueue(run.job, urgent=False)
        return runs

    def finish(self, scheduler: str | None = None, progress: Progress | None = None) -> list[Run]:
        report = progress or (lambda done, total: None)
        if scheduler:
            from noisyag_core.runs.sweeps.cluster import run_on_cluster

            return run_on_cluster(scheduler, self.create, report)
        runs = self.start()
        for done, run in enumerate(runs):
            report(done, len(runs))
            run.wait()
        return runs


def prepare(grid: Mapping[str, Any], *, allow_code: bool = False) -> Sweep:
    """Check every run of a grid, before any starts."""
    known, slots = Known(), {}
    for config in expand(grid):
        drafted = draft(config, allow_code=allow_code)
        key, dataset = drafted.fingerprint, drafted.dataset
        run = known.same_as(dataset, key, config.keep_weights)
        slots[key] = Slot(config.replace(data=dataset.address), dataset, key, run, *_sizes(drafted))
    return Sweep(list(slots.values()), allow_code)


def _sizes(drafted: Draft) -> tuple[int, int]:
    weights = 4 * catalog.model_of(drafted.config.model).family.parameters
    kept = 200_000 + 20 * len(drafted.plan.labels) + weights * drafted.config.keep_weights
    return kept, weights * (1 + 3 * drafted.entry.networks)


def cells_of(runs: list[Run]) -> list[dict[str, Any]]:
    """One entry for each combination of everything but the seed."""
    groups = defaultdict(list)
    for run in runs:
        groups[run.record.cell, run.config.label_seed].append(run)
    settings = [g[0].config.model_dump(exclude={"seed", "keep_weights"}) for g in groups.values()]
    if len({run.record.address for run in runs}) > len({run.record.data for run in runs}):
        for group, stated in zip(groups.values(), settings, strict=True):
            stated["data"] = group[0].record.address
    swept = [key for key in settings[0] if any(s[key] != settings[0][key] for s in settings)]
    named = {name for each in settings for name in each["options"]}
    cells = []
    for group, stated in zip(groups.values(), settings, strict=True):
        scores = pd.Series([run.result().get("test") for run in group], dtype=float)
        record = group[0].record
        cell = {
            **{name: record.options.get(name) for name in sorted(named)},
            **{key: stated[key] for key in ("model", "method", "labels", *swept)},
            "runs": [run.id for run in group],
            "seeds": scores.count(),
            "mean": scores.mean(),
            "std": scores.std(),
            "gold_used": record.gold_used,
        }
        cells.append(plain(cell))
    return cells


def summary_of(runs: list[Run]) -> dict[str, Any]:
    """The figures, as `noisyag sweep --json` prints them."""
    states = {run.id: run.job.state() for run in runs}
    stopped = {key: state for key, state in states.items() if state.status != "done"}
    notes = [
        f"{key} is {state.status}. {state.error or ''}".strip() for key, state in stopped.items()
    ]
    cells = cells_of(runs)
    if any(cell["std"] is None for cell in cells):
        notes.append("A mean needs a finished run with a test accuracy, and a deviation needs two.")
    return {"cells": cells, "failed": list(stopped), "notes": notes}


def run_sweep(
    grid: str | PathLike[str] | Mapping[str, Any], *, scheduler: str | None = None
) -> pd.DataFrame:
    """Run a grid and wait for it. Finished runs are not repeated.

    Args:
        grid: A sweep file, or a mapping with the same keys.
        scheduler: The address of a Dask scheduler whose workers do the runs.

    Returns:
        A row for each combination of everything but the seed, with the `runs` and the `mean` and
        `std` of their test accuracy.

    Example:
        >>> grid = {"data": "demo", "labels": ["gold", "med"], "steps": 20}
        >>> noisyag.run_sweep(grid)["labels"].tolist()
        ['gold', 'med']
    """
    values = grid if isinstance(grid, Mapping) else read_grid(Path(grid))
    return pd.DataFrame(cells_of(prepare(values, allow_code=True).finish(scheduler)))
