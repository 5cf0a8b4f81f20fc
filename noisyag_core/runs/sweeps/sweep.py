"""Checking a grid, running what is missing from it, and summing it up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.results import plain
from noisyag_core.runs.launch import Draft, check_device, draft
from noisyag_core.runs.listing import Known
from noisyag_core.runs.run import Run
from noisyag_core.runs.sweeps import started
from noisyag_core.runs.sweeps.grid import display_names, expand, read_grid
from noisyag_core.runs.sweeps.tuning import Contest, Trial, contests
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog
from noisyag_core.wording import counted, file_size, listed, quoted
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Slot:
    """One run of a sweep. It holds no plan, so that thousands fit in memory."""

    config: TrainConfig
    dataset: Dataset
    fingerprint: str
    cell: str
    values: Mapping[str, Any]
    run: Run | None
    disk: int
    checkpoint: int


@dataclass(frozen=True)
class Sweep:
    slots: list[Slot]
    allow_code: bool
    name: str
    names: Mapping[str, str]

    @property
    def id(self) -> str:
        """Equal for sweeps of the same runs, tuned in the same way."""
        slots = [(s.dataset.version_id, s.fingerprint, s.values) for s in self.slots]
        return storage.fingerprint(slots)

    def trials(self, runs: list[Run]) -> list[Trial]:
        return [Trial(run, s.cell, s.values) for run, s in zip(runs, self.slots, strict=True)]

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
            runs = [
                known.same_as(slot.dataset, slot.fingerprint, slot.config.keep_weights)
                or draft(slot.config, allow_code=self.allow_code).create()
                for slot in self.slots
            ]
            started.record(self.id, self.name, self.trials(runs))
        return runs

    def start(self) -> list[Run]:
        """Queue the missing runs on this machine, behind any that are started by hand."""
        for device in {slot.config.device for slot in self.slots}:
            check_device(device)
        runs = self.create()
        for run in runs:
            queue.enqueue(run.job, urgent=False)
        return runs

    def cancel(self) -> int:
        """Stop the runs that are this sweep's alone, and count them."""
        found = started.find(self.id)
        return found.cancel() if found else 0

    def finish(
        self, scheduler: str | None = None, progress: Progress | None = None
    ) -> list[Contest]:
        report = progress or (lambda done, total: None)
        if scheduler:
            from noisyag_core.runs.sweeps.cluster import run_on_cluster

            return contests(self.trials(run_on_cluster(scheduler, self.create, report)))
        runs = self.start()
        for done, run in enumerate(runs):
            report(done, len(runs))
            run.wait()
        return contests(self.trials(runs))


def prepare(grid: Mapping[str, Any], *, allow_code: bool = False, name: str = "Sweep") -> Sweep:
    """Check every run of a grid, before any starts."""
    known, names = Known(), display_names(grid)
    slots: dict[tuple[str, str], Slot] = {}
    for config, cell, values in expand(grid):
        drafted = draft(config, allow_code=allow_code)
        if values and not (len(drafted.plan.selection) or len(drafted.plan.validation)):
            raise InputError(
                f"{quoted(config.labels)} has too few items for validation rows, so nothing can be "
                "tuned. Remove tune, or add data."
            )
        key, dataset = drafted.fingerprint, drafted.dataset
        run = known.same_as(dataset, key, config.keep_weights)
        config = config.replace(data=dataset.address)
        slot = Slot(config, dataset, key, cell, values, run, *_sizes(drafted))
        slots.setdefault((dataset.address, key), slot)
    return Sweep(list(slots.values()), allow_code, name, names)


def _sizes(drafted: Draft) -> tuple[int, int]:
    weights = 4 * catalog.model_of(drafted.config.model).family.parameters
    kept = 200_000 + 20 * len(drafted.plan.labels) + weights * drafted.config.keep_weights
    return kept, weights * (1 + 3 * drafted.entry.networks)


def cells_of(found: list[Contest]) -> list[dict[str, Any]]:
    """One entry for each combination of everything but the seed and the tuned settings."""
    firsts = [contest.kept.runs[0] for contest in found]
    tuned = {name for contest in found for name in contest.kept.values}
    settings = [run.config.model_dump(exclude={"seed", "keep_weights", *tuned}) for run in firsts]
    if len({run.record.address for run in firsts}) > len({run.record.data for run in firsts}):
        for run, stated in zip(firsts, settings, strict=True):
            stated["data"] = run.record.address
    swept = [key for key in settings[0] if any(s[key] != settings[0][key] for s in settings)]
    named = {name for each in settings for name in each["options"]} - tuned
    cells = []
    for contest, first, stated in zip(found, firsts, settings, strict=True):
        kept, results = contest.kept, [run.result() for run in contest.kept.runs]
        scores = pd.DataFrame(results, columns=["test", "macro_f1", "calibration_error"])
        scores = scores.astype(float)
        measured = scores.dropna(subset="test")
        recall = pd.DataFrame([each.get("recall") or {} for each in results], dtype=float)
        cell = {
            **{name: first.record.options.get(name) for name in sorted(named)},
            **{key: stated[key] for key in ("model", "method", "labels", *swept)},
            "runs": [run.id for run in kept.runs],
            "seeds": len(measured),
            "mean": scores["test"].mean(),
            "std": scores["test"].std(),
            **measured.drop(columns="test").mean(skipna=False).to_dict(),
            "recall": None if measured.isna().any(axis=None) else recall.mean().to_dict() or None,
            "validation": kept.validation,
            "tuned": dict(kept.values) if kept.values and kept.scores else None,
            "tried": [
                {**each.values, "validation": each.validation}
                for each in contest.candidates
                if each.values
            ],
            "gold_used": first.record.gold_used,
        }
        cells.append(plain(cell))
    return cells


def summary_of(found: list[Contest]) -> dict[str, Any]:
    """The figures, as `noisyag sweep --json` prints them."""
    runs = [run for contest in found for each in contest.candidates for run in each.runs]
    states = {run.id: run.job.state() for run in runs}
    stopped = {key: state for key, state in states.items() if state.status != "done"}
    notes = [
        f"{key} is {state.status}. {state.error or ''}".strip() for key, state in stopped.items()
    ]
    cells = cells_of(found)
    if any(cell["std"] is None for cell in cells):
        notes.append("A mean needs a finished run with a test accuracy, and a deviation needs two.")
    if any(cell["seeds"] and cell["macro_f1"] is None for cell in cells):
        notes.append("Some runs stored no probabilities. Remove them and sweep again for macro-F1.")
    if not all(cell["tuned"] for cell in cells):
        notes.append("A cell that is not tuned has its stated or default settings.")
    if ends := [contest.at_an_end for contest in found if contest.at_an_end]:
        names = listed(sorted({name for each in ends for name in each}))
        notes.append(
            f"{counted(len(ends), 'cell')} kept the least or the greatest {names} that was tried, "
            "so a better value may lie outside the list."
        )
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
        `std` of their test accuracy. `tuned` has what validation chose among the values of `tune`.

    Example:
        >>> grid = {"data": "demo", "labels": ["gold", "med"], "steps": 20}
        >>> noisyag.run_sweep(grid)["labels"].tolist()
        ['gold', 'med']
    """
    values, name = (
        (grid, "Sweep") if isinstance(grid, Mapping) else (read_grid(Path(grid)), Path(grid).name)
    )
    return pd.DataFrame(cells_of(prepare(values, allow_code=True, name=name).finish(scheduler)))
