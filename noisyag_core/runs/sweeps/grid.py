"""From the values to cross to one config for each combination."""

import math
import tomllib
from collections.abc import Container, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from noisyag_core.errors import InputError
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods import own
from noisyag_core.training.methods.registry import Entry, entry_of
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access, storage

Axes = dict[str, list[Any]]
MOST_RUNS = 10_000
TUNABLE = ("lr", "epochs", "steps", "batch_size", "max_length", "pooling", "eval_every")
"""These and a method's options leave the validation rows as they are, so scores can be compared."""


class Point(NamedTuple):
    """One run of a grid. Those of one `cell` differ only in their seeds and tuned `values`."""

    config: TrainConfig
    cell: str
    values: dict[str, Any]


def read_grid(path: Path) -> dict[str, Any]:
    """A sweep file's values. A method's file is looked for beside it."""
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


def expand(grid: Mapping[str, Any]) -> list[Point]:
    """Every combination. An option, crossed or tuned, goes to the methods that have it."""
    axes = {"keep_weights": False} | {name.replace("-", "_"): value for name, value in grid.items()}
    axes.pop("names", None)
    options = _axes(axes.pop("options", {}), "options = { q = 0.7 }")
    tuned_settings, tuned_options = _tuned(axes.pop("tune", {}))
    settings = {name: _values(name, value) for name, value in axes.items()}
    if twice := (tuned_settings.keys() & settings) | (tuned_options.keys() & options):
        raise InputError(f"The sweep both sets and tunes {listed(twice)}. Keep one of the two.")
    every = (settings, options, tuned_settings, tuned_options)
    if (count := math.prod(len(values) for each in every for values in each.values())) > MOST_RUNS:
        raise InputError(
            f"The sweep has {count:,} runs, past the limit of {MOST_RUNS:,}. Split it."
        )
    points, unused = [], {*options, *tuned_options}
    for combination in _cross(settings):
        config = TrainConfig(**combination)
        known = _entry(config).options.keys()
        unused -= known
        for fixed in _cross(options, known):
            cell = storage.fingerprint(config.replace(options=fixed, seed=0).stated())
            for values, chosen in product(_cross(tuned_settings), _cross(tuned_options, known)):
                tried = config.replace(**values, options=fixed | chosen)
                points.append(Point(tried, cell, values | chosen))
    if unused:
        remedy = f" Tune {listed(TUNABLE)} or an option." if unused & tuned_options.keys() else ""
        raise InputError(
            f"No method of the sweep has the option {quoted(min(unused))}. Remove it.{remedy}"
        )
    return points


def display_names(grid: Mapping[str, Any]) -> dict[str, str]:
    names = grid.get("names", {})
    if not (isinstance(names, Mapping) and all(isinstance(n, str) for n in names.values())):
        raise InputError(
            'The names must be a table of texts. Write, for example, names = { wn = "CE" }, '
            "with quotes around a key that has a dot or a colon."
        )
    return {Path(key).name if own.is_own(key) else key: name for key, name in names.items()}


def _entry(config: TrainConfig) -> Entry:
    if own.is_own(config.method):
        return own.read_own(config.method)[0]
    return entry_of(config.method.strip().casefold(), config.kind)


def _tuned(tune: object) -> tuple[Axes, Axes]:
    """The settings to tune, and the options. An option may stand by itself or under `options`."""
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
    taken = {name: values for name, values in axes.items() if among is None or name in among}
    return [dict(zip(taken, values, strict=True)) for values in product(*taken.values())]
