"""Tables of a few runs, for a page: their status, scores, settings and texts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import title
from noisyag_core.runs.run import NAMED, Run, changed
from noisyag_core.training.config import schedule_for
from noisyag_core.training.sets import SETS


def measure_of(runs: Sequence[Run]) -> str:
    """Name the runs' test scores: "accuracy" only if every run was tested against gold."""
    return max((run.measure for run in runs), default="accuracy")


def status_table(runs: Sequence[Run]) -> pd.DataFrame:
    rows = [
        (run.title, run.status.capitalize(), run.headline_score, started, run.id)
        for run in runs
        for started in [datetime.fromtimestamp(run.record.created).isoformat(" ", "minutes")]
    ]
    score = f"Test {measure_of(runs)}"
    return pd.DataFrame(rows, columns=["Run", "Status", score, "Started", "Id"]).astype(
        {score: float}
    )


def scores_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Tabulate each run's scores on the test rows. They are empty until it is done."""
    names = {"test": f"Test {measure_of(runs)}", "macro_f1": "Macro-F1"}
    names["calibration_error"] = "Calibration error"
    table = pd.DataFrame([run.scores for run in runs])[["kept_step", *names]].astype(float)
    table.insert(0, "Run", legend_names(runs))
    return table.astype({"kept_step": "Int64"}).rename(columns={"kept_step": "Kept step", **names})


def sets_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Make a row for each set of each run that has them, with its interval and its count."""
    rows = [
        (name, f"{key.capitalize()}: {SETS[key]}", *share)
        for name, run in zip(legend_names(runs), runs, strict=True)
        if (sets := run.sets())
        for key, share in sets.shares.items()
        if share.items
    ]
    table = pd.DataFrame(rows, columns=["Run", "Set", "Share", "From", "To", "Known items"])
    return table.astype(dict.fromkeys(["Share", "From", "To"], float))


def recall_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Make a row for each class, and a column for each run that has a recall on test rows."""
    recalls = {
        n: run.result().get("recall") for n, run in zip(legend_names(runs), runs, strict=True)
    }
    found = pd.DataFrame({name: each for name, each in recalls.items() if each}, dtype=float)
    return found.rename_axis("Class").reset_index()


def texts_behind(run: Run, dataset: Dataset, name: str) -> pd.DataFrame:
    """Return the items that one of the six sets counts: for Set6, the mistakes it repeats."""
    rows = sets.rows[name] if (sets := run.sets()) else run.plan.train[:0]
    codes = {
        "gold": read_checks(dataset).known,
        "label": run.plan.labels,
        "predicted": run.predicted_classes(dataset),
    }
    return dataset.shown(rows).assign(**{k: dataset.class_names(v[rows]) for k, v in codes.items()})


def effective(run: Run) -> dict[str, Any]:
    """Return every setting that a run trains with, with the defaults filled in."""
    config = run.config
    schedule = schedule_for(config, len(run.plan.train))
    found = config.model_dump(exclude={"data", "kind", "keep_weights", "options"})
    found |= {"lr": schedule.lr, "label_seed": config.seed_of_labels}
    found |= {"select_on": run.record.selected_on, "early_stopping": bool(schedule.patience)}
    return {name: found[name] for name in (*NAMED, *found)} | run.record.options


def settings_table(runs: Sequence[Run]) -> pd.DataFrame:
    """Make a row for each setting that any of the runs has, and a column for each run."""
    columns = {
        name: {"run": run.id} | {k: _shown(v) for k, v in effective(run).items() if v is not None}
        for name, run in zip(legend_names(runs), runs, strict=True)
    }
    return pd.DataFrame(columns).rename_axis("Setting").reset_index()


def legend_names(runs: Sequence[Run]) -> list[str]:
    """Name each run by what sets it apart from the others, and by its id where nothing does."""
    if len(runs) == 1:
        return [runs[0].title]
    settings = [effective(run) | {"labels": title(run.config.labels)} for run in runs]
    stated = [*dict.fromkeys(name for run in runs for name in changed(run.config))]
    if any(run.config.label_seed is not None for run in runs):
        stated.append("label_seed")
    differing = [n for n in (*NAMED, *stated) if len({each.get(n) for each in settings}) > 1]
    names = [
        " · ".join(
            each[name] if name in NAMED else f"{name}={_shown(each[name])}"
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


def predictions_for(runs: Sequence[Run], item: str, most: int = 8) -> pd.DataFrame:
    """Tabulate what the newest finished runs predicted for one item of their data."""
    rows = []
    for run in [run for run in runs if run.status == "done"][:most]:
        found, plan = run.predictions(), run.plan
        is_item = np.concatenate([*plan.parts.values()]) < len(run.record.dataset())
        for own in found[is_item & (found["item"] == item)].itertuples():
            rows.append((run.title, own.predicted, own.split))
    return pd.DataFrame(rows, columns=["run", "predicted", "rows"])
