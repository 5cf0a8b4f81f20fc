"""Checking a grid, running what is missing from it, and summing it up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.results import plain
from noisyag_core.runs.cells import Cell, cells_of, runs_table
from noisyag_core.runs.compare import caveats
from noisyag_core.runs.grid import Started, display_names, expand, find_sweep, read_grid
from noisyag_core.runs.launch import Draft, draft
from noisyag_core.runs.listing import Known
from noisyag_core.runs.run import Run
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import check_device
from noisyag_core.workspace.jobs.job import ACTIVE

Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class Slot:
    """One run of a sweep. It holds no plan, so that thousands fit in memory.

    Attributes:
        cell, values: The key of the cell that it belongs to, and its values of the tuned settings.
        run: An equal run, if one existed when the sweep was checked.
        disk, checkpoint: The bytes that it keeps when done, and that its checkpoint takes.
    """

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
    """A checked grid of runs. `names` are the display names for its table and figure."""

    slots: list[Slot]
    allow_code: bool
    name: str
    names: Mapping[str, str]

    @property
    def id(self) -> str:
        """A hash that is equal for sweeps of the same runs, tuned in the same way."""
        slots = [(s.dataset.version_id, s.fingerprint, s.values) for s in self.slots]
        return storage.fingerprint(slots)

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
        return messages.compare.sweep(runs=len(self.slots), to_do=len(self.missing), disk=self.disk)

    def create(self) -> list[Run]:
        """Return a run for each slot, creating those that do not exist, and record the sweep."""
        with storage.lock(storage.workspace() / "locks" / "sweep"):
            known = Known()
            runs = [
                known.same_as(slot.dataset, slot.fingerprint, slot.config.keep_weights)
                or draft(slot.config, allow_code=self.allow_code).create()
                for slot in self.slots
            ]
            own = {run.id for run in runs if run.status not in ("done", *ACTIVE)}
            own.update(before.own if (before := find_sweep(self.id)) else ())
            entries = [
                (r.id, s.cell, dict(s.values)) for r, s in zip(runs, self.slots, strict=True)
            ]
            Started(id=self.id, name=self.name, entries=entries, own=sorted(own)).save()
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
        found = find_sweep(self.id)
        return found.cancel() if found else 0

    def finish(self, scheduler: str | None = None, progress: Progress | None = None) -> list[Cell]:
        """Do the missing runs, here or on a Dask cluster, and return the cells once all ended."""
        report = progress or (lambda done, total: None)
        if scheduler:
            from noisyag_core.runs.cluster import run_on_cluster

            runs = run_on_cluster(scheduler, self.create, report)
        else:
            runs = self.start()
            for done, run in enumerate(runs):
                report(done, len(runs))
                run.wait()
        trials = zip(runs, self.slots, strict=True)
        return cells_of(runs_table((run, slot.cell, slot.values) for run, slot in trials))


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
        run = drafted.equal_run(known)
        config = config.replace(data=dataset.address)
        slot = Slot(config, dataset, key, cell, values, run, *_sizes(drafted))
        slots.setdefault((dataset.address, key), slot)
    return Sweep(list(slots.values()), allow_code, name, names)


def _sizes(drafted: Draft) -> tuple[int, int]:
    weights = 4 * catalog.model_of(drafted.config.model).family.parameters
    kept = 200_000 + 20 * len(drafted.plan.labels) + weights * drafted.config.keep_weights
    return kept, weights * (1 + 3 * drafted.entry.networks)


def learning_curves(cells: list[Cell]) -> pd.DataFrame:
    """Make a row for each point of each kept run's curves, with the run and its settings."""
    curves = {
        (run.record.address, cell.model, cell.variant, cell.task, run.config.seed, run.id): points
        for cell in cells
        for run in cell.runs
        for points in [run.points.astype({"step": int, "round": int}).set_index("step")]
    }
    names = ["data", "model", "method", "labels", "seed", "run"]
    return pd.concat(curves, names=names).dropna(axis=1, how="all").reset_index()


def _summaries(cells: list[Cell]) -> list[dict[str, Any]]:
    """Make one entry for each combination of everything but the seed and the tuned settings."""
    firsts, tuned = [cell.first for cell in cells], {name for cell in cells for name in cell.tuned}
    settings = [run.config.model_dump(exclude={"seed", "keep_weights", *tuned}) for run in firsts]
    if len({run.record.address for run in firsts}) > len({run.record.data for run in firsts}):
        for run, stated in zip(firsts, settings, strict=True):
            stated["data"] = run.record.address
    swept = [key for key in settings[0] if any(s[key] != settings[0][key] for s in settings)]
    named = {name for each in settings for name in each["options"]} - tuned
    return [
        {name: cell.first.record.options.get(name) for name in sorted(named)}
        | {key: stated[key] for key in ("model", "method", "labels", *swept)}
        | plain(_figures(cell))
        for cell, stated in zip(cells, settings, strict=True)
    ]


def _figures(cell: Cell) -> dict[str, Any]:
    scored = cell.kept.dropna(subset="test")
    means = scored[["macro_f1", "calibration_error"]].mean(skipna=False)
    recall = pd.DataFrame([run.result().get("recall") or {} for run in cell.runs], dtype=float)
    tried = [dict(each.tuned, validation=each.validation) for each in cell.candidates.itertuples()]
    validation = next(each["validation"] for each in tried if cell.tuned.items() <= each.items())
    return {
        "runs": [run.id for run in cell.kept["run"]],
        "seeds": len(scored),
        "mean": cell.scores.mean(),
        "std": cell.scores.std(),
        **means.to_dict(),
        "recall": None if means.isna().any() else recall.mean().to_dict(),
        "validation": validation,
        "tuned": cell.tuned if cell.tuned and cell.runs else None,
        "tried": tried if cell.tuned else [],
        "gold_used": cell.first.record.gold_used,
    }


def summary_of(cells: list[Cell]) -> dict[str, Any]:
    """Return the figures, as `noisyag sweep --json` prints them."""
    states = {run.id: run.job.state() for cell in cells for run in cell.trials["run"]}
    stopped = {key: state for key, state in states.items() if state.status != "done"}
    notes = [
        messages.compare.stopped(run=key, status=state.status, error=state.error or "")
        for key, state in stopped.items()
    ]
    summaries = _summaries(cells)
    holds = {
        messages.compare.few_seeds(): any(each["std"] is None for each in summaries),
        messages.runs.no_probabilities(): any(
            e["seeds"] and e["macro_f1"] is None for e in summaries
        ),
        messages.compare.untuned(): not all(each["tuned"] for each in summaries),
    }
    notes += [note for note in holds if holds[note]] + caveats(cells)
    if ends := [cell.tuned_to_an_end for cell in cells if cell.tuned_to_an_end]:
        names = sorted({name for each in ends for name in each})
        notes.append(messages.compare.at_an_end(cells=len(ends), names=names))
    return {"cells": summaries, "failed": list(stopped), "notes": notes}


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
    return pd.DataFrame(_summaries(prepare(values, allow_code=True, name=name).finish(scheduler)))
