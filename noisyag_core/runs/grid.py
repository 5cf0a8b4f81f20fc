"""A sweep's grid: from the values to cross to its runs, and its record once it is started."""

import math
import time
import tomllib
from collections.abc import Container, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from noisyag_core.errors import InputError
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods import own
from noisyag_core.training.methods.registry import Entry, entry_of
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE, Job
from noisyag_core.workspace.storage import DamagedError

Axes = dict[str, list[Any]]
MOST_RUNS = 10_000
TUNABLE = ("lr", "epochs", "steps", "batch_size", "max_length", "pooling", "eval_every")
"""The settings that can be tuned, besides options. None of them changes the validation rows."""


Trial = tuple[str, str, dict[str, Any]]
"""A run's id, the cell that it competes for, and its values of the tuned settings."""


def read_grid(path: Path) -> dict[str, Any]:
    """Read a sweep file's values. A method's file is looked for beside the sweep file."""
    access.check_read()
    try:
        grid = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read the sweep file {path}: {error}. Give a TOML file."
        ) from error
    if "method" in grid:
        names = [str(name) for name in _values("method", grid["method"])]
        grid["method"] = [str(path.parent / n) if own.is_own(n) else n for n in names]
    return grid


def expand(grid: Mapping[str, Any]) -> list[tuple[TrainConfig, str, dict[str, Any]]]:
    """Return every combination, with its cell's key and its values of the tuned settings.

    An option, crossed or tuned, goes to the methods that have it. A table of options under a
    method's name, as in `options.btls.t1`, goes to that method alone.
    """
    axes = {"keep_weights": False} | {name.replace("-", "_"): value for name, value in grid.items()}
    axes.pop("names", None)
    options = _axes(axes.pop("options", {}), "options = { q = 0.7 }")
    by_method = {
        name: _axes(options.pop(name)[0], "options")
        for name, values in [*options.items()]
        if isinstance(values[0], Mapping)
    }
    tuned_settings, tuned_options = _tuned(axes.pop("tune", {}))
    settings = {name: _values(name, value) for name, value in axes.items()}
    if twice := (tuned_settings.keys() & settings) | (tuned_options.keys() & options):
        raise InputError(f"The sweep both sets and tunes {listed(twice)}. Keep one of the two.")
    every = (settings, options, tuned_settings, tuned_options, *by_method.values())
    if (count := math.prod(len(values) for each in every for values in each.values())) > MOST_RUNS:
        raise InputError(
            f"The sweep has {count:,} runs, past the limit of {MOST_RUNS:,}. Split it."
        )
    points, unused = [], {*options, *tuned_options, *by_method}
    for combination in _cross(settings):
        config = TrainConfig(**combination)
        known = entry_for(config.method, config.kind).options.keys()
        unused -= {*known, method := Path(config.method).name}
        for shared, its_own in product(_cross(options, known), _cross(by_method.get(method, {}))):
            fixed = shared | its_own
            cell = storage.fingerprint(config.replace(options=fixed, seed=0).stated())
            for values, chosen in product(_cross(tuned_settings), _cross(tuned_options, known)):
                tried = config.replace(**values, options=fixed | chosen)
                points.append((tried, cell, values | chosen))
    if unused:
        remedy = f" Tune {listed(TUNABLE)} or an option." if unused & tuned_options.keys() else ""
        raise InputError(
            f"No method of the sweep has the option {quoted(min(unused))}. Remove it.{remedy}"
        )
    return points


def display_names(grid: Mapping[str, Any]) -> dict[str, str]:
    """Return what a sweep's table and figure call its datasets, models, methods and labels."""
    names = grid.get("names", {})
    if not (isinstance(names, Mapping) and all(isinstance(n, str) for n in names.values())):
        raise InputError(
            'The names must be a table of texts. Write, for example, names = { wn = "CE" }, '
            "with quotes around a key that has a dot or a colon."
        )
    return {Path(key).name if own.is_own(key) else key: name for key, name in names.items()}


def entry_for(method: str, kind: str = "train") -> Entry:
    """Return a method's entry: from the registry, or read from the user's own file."""
    return (
        own.read_own(method)[0] if own.is_own(method) else entry_of(method.strip().casefold(), kind)
    )


def _tuned(tune: object) -> tuple[Axes, Axes]:
    """Split `tune` into settings and options. An option may stand alone or under `options`."""
    example = "tune = { lr = [0.01, 0.03] }"
    options = _axes(tune.get("options", {}), example) if isinstance(tune, Mapping) else {}
    axes = {name.replace("-", "_"): values for name, values in _axes(tune, example).items()}
    axes.pop("options", None)
    if fixed := sorted(axes.keys() & TrainConfig.model_fields.keys() - {*TUNABLE}):
        raise InputError(
            f"{quoted(fixed[0])} cannot be tuned. List it outside tune, "
            f"and tune {listed(TUNABLE)} or a method's option."
        )
    settings = {name: axes.pop(name) for name in TUNABLE if name in axes}
    return settings, axes | options


def _axes(table: object, example: str) -> Axes:
    if not isinstance(table, Mapping):
        name = example.split()[0]
        raise InputError(f"The sweep's {name} must be a table. Write, for example, {example}.")
    return {name: _values(name, value) for name, value in table.items()}


def _values(name: str, value: Any) -> list[Any]:
    if isinstance(value, list | tuple | range) and not value:
        raise InputError(f"The sweep lists no {name}. Give at least one value.")
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _cross(axes: Axes, among: Container[str] | None = None) -> list[dict[str, Any]]:
    """Return every combination of the axes' values, or only of the axes named in `among`."""
    taken = {name: values for name, values in axes.items() if among is None or name in among}
    return [dict(zip(taken, values, strict=True)) for values in product(*taken.values())]


class Started(BaseModel):
    """A started sweep's record, under `sweeps/`. Starting it again writes the same file.

    Attributes:
        own: The runs that it queued itself. It found the others done or under way.
    """

    id: str
    name: str
    entries: list[Trial]
    own: list[str]
    cancelled: bool = False
    created: float = Field(default_factory=time.time)

    @property
    def run_ids(self) -> list[str]:
        return [run for run, _, _ in self.entries]

    def undecided(self, known: Container[str], ended: Container[str]) -> int:
        """Count the tuned cells with one of the `known` runs, and a run that has not `ended`."""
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
    """Return the started sweeps, the newest first, without those whose records are damaged."""
    found = []
    for path in storage.children(_folder()):
        with suppress(DamagedError), storage.reading(path):
            found.append(Started(**storage.read_json(path)))
    return sorted(found, key=lambda sweep: -sweep.created)


def find_sweep(key: str) -> Started | None:
    return next((sweep for sweep in started_sweeps() if sweep.id == key), None)
