"""From the values to cross to one config for each combination."""

import math
import tomllib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

from noisyag_core.errors import InputError
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods import own
from noisyag_core.training.methods.registry import entry_of
from noisyag_core.wording import quoted
from noisyag_core.workspace import access

MOST_RUNS = 10_000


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


def expand(grid: Mapping[str, Any]) -> list[TrainConfig]:
    """Every combination. An entry of `options` goes to the methods that have that option."""
    axes = {"keep_weights": False} | {name.replace("-", "_"): value for name, value in grid.items()}
    options = axes.pop("options", {})
    if not isinstance(options, Mapping):
        raise InputError("The options must be a table. Write, for example, options = { q = 0.7 }.")
    settings = {name: _values(name, value) for name, value in axes.items()}
    options = {name: _values(name, value) for name, value in options.items()}
    if (count := math.prod(map(len, [*settings.values(), *options.values()]))) > MOST_RUNS:
        raise InputError(
            f"The sweep has {count:,} runs, past the limit of {MOST_RUNS:,}. Split it."
        )
    configs, unused = [], set(options)
    for combination in _cross(settings):
        config = TrainConfig(**combination)
        method = config.method
        entry = (
            own.read_own(method)[0]
            if own.is_own(method)
            else entry_of(method.casefold(), config.kind)
        )
        taken = {name: values for name, values in options.items() if name in entry.options}
        unused -= set(taken)
        configs += [config.replace(options=chosen) for chosen in _cross(taken)]
    if unused:
        raise InputError(f"No method of the sweep has the option {quoted(min(unused))}. Remove it.")
    return configs


def _values(name: str, value: Any) -> list[Any]:
    if isinstance(value, list | tuple | range) and not value:
        raise InputError(f"The sweep lists no {name}. Give at least one value.")
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _cross(axes: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
