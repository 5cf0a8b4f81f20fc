"""A run's settings in words, and what tells runs apart."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from noisyag_core.labels.label_sets import title
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.plan import Plan
from noisyag_core.training.schedule import schedule_for

if TYPE_CHECKING:
    from noisyag_core.runs.run import Run

PLAIN = "wn"
_NAMED = ("labels", "model", "method")
_UNSAID = {*_NAMED, "data", "kind", "keep_weights", "options", "label_seed"}


def changed(config: TrainConfig) -> dict[str, Any]:
    """The settings and options that are not at their default."""
    return {k: v for k, v in config.stated().items() if k not in _UNSAID} | config.options


def assignments(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def described(config: TrainConfig) -> str:
    """The model, the method and any unusual setting, as a finding names them."""
    method = "no noise handling" if config.method == PLAIN else f"the method {config.method}"
    settings = assignments(changed(config))
    return f"{config.model} with {method}" + f" ({settings})" * bool(settings)


def effective(run: Run) -> dict[str, Any]:
    """Every setting that the run trains with, and each default by its value."""
    config = run.config
    schedule = schedule_for(config, len(Plan.load(run.job).train))
    found = config.model_dump(exclude={"data", "kind", "keep_weights", "options"})
    found |= {"lr": schedule.lr, "label_seed": config.seed_of_labels}
    found |= {"select_on": run.record.selected_on, "early_stopping": bool(schedule.patience)}
    return {name: found[name] for name in (*_NAMED, *found)} | run.record.options


def settings_table(runs: Sequence[Run]) -> pd.DataFrame:
    """A row for each setting that any of the runs has, and a column for each run."""
    columns = {
        name: {"run": run.id} | {k: _shown(v) for k, v in effective(run).items() if v is not None}
        for name, run in zip(legend_names(runs), runs, strict=True)
    }
    return pd.DataFrame(columns).rename_axis("Setting").reset_index()


def legend_names(runs: Sequence[Run]) -> list[str]:
    """Each run by what sets it apart from the others, and by its id where nothing does."""
    if len(runs) == 1:
        return [runs[0].title]
    settings = [effective(run) | {"labels": title(run.config.labels)} for run in runs]
    stated = [*dict.fromkeys(name for run in runs for name in changed(run.config))]
    stated += ["label_seed"] * any(run.config.label_seed is not None for run in runs)
    differing = [n for n in (*_NAMED, *stated) if len({each.get(n) for each in settings}) > 1]
    names = [
        " · ".join(
            each[name] if name in _NAMED else f"{name}={_shown(each[name])}"
            for name in differing
            if each.get(name) is not None
        )
        or run.title
        for run, each in zip(runs, settings, strict=True)
    ]
    return [
        f"{name} · {run.id}" if names.count(name) > 1 else name
        for name, run in zip(names, runs, strict=True)
    ]


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
