"""What an import understood, as the command and the Data page both show it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning, scale_hint
from noisyag_core.stats.counts import NONE


def summary(datasets: Sequence[Dataset], whole: bool = True) -> dict[str, Any]:
    """A dataset's summary, or the totals of the questions that one file was split into."""
    first = datasets[0]
    content = {**first.summary(), "questions": [], "notes": notes(datasets)}
    if not (first.parent and whole):
        return content

    def joined(part: str) -> list[str]:
        return list(dict.fromkeys(name for each in datasets for name in getattr(each, part)))

    return content | {
        "name": first.parent,
        "questions": [each.name for each in datasets],
        "items": max(len(first), pd.concat(each.items["item"] for each in datasets).nunique()),
        "labels": sum(len(each.annotations) for each in datasets),
        "gold": sum(int((each.gold != NONE).sum()) for each in datasets),
        "annotators": len(joined("annotators")),
        "annotator_names": joined("annotators"),
        "models": joined("models"),
        "classes": joined("classes"),
    }


def notes(datasets: Sequence[Dataset]) -> list[str]:
    """The datasets' notes. One that is not about all of them names its question."""
    each = {dataset.name: [*dataset.notes, *_hints(dataset)] for dataset in datasets}
    shared = set.intersection(*map(set, each.values()))
    said = (n if n in shared else f"{name}: {n}" for name, own in each.items() for n in own)
    return list(dict.fromkeys(said))


def _hints(dataset: Dataset) -> list[str]:
    """These are not stored, as the dataset's marks can be changed later."""
    hints = [f"{warning} Pass `--gold-is targeted`." for warning in gold_warning(dataset)]
    if scale := scale_hint(dataset):
        hints.append(f"{scale} If they are, mark them with --ordered.")
    return hints


def columns_by_role(dataset: Dataset) -> dict[str, list[str]]:
    roles: dict[str, list[str]] = {}
    for name, role in dataset.columns.items():
        roles.setdefault(role, []).append(name)
    return dict(sorted(roles.items(), key=lambda entry: entry[0] == "unused"))


def classes(dataset: Dataset) -> pd.DataFrame:
    codes = {"labels": dataset.votes().labels, "gold": dataset.gold, **dataset.ready_made}
    counts = {
        name: np.bincount(own[own != NONE], minlength=len(dataset.classes))
        for name, own in codes.items()
    }
    return pd.DataFrame({"class": dataset.classes, **{k: v for k, v in counts.items() if v.any()}})


def annotators(dataset: Dataset) -> pd.DataFrame:
    counts = np.bincount(dataset.votes().annotators, minlength=len(dataset.annotators))
    return pd.DataFrame({"annotator": dataset.annotators, "labels": counts})


def questions(datasets: Sequence[Dataset]) -> pd.DataFrame:
    def row(dataset: Dataset) -> dict[str, object]:
        content, counts = dataset.summary(), classes(dataset).head(8)
        spelled = ", ".join(f"{name} {count:,}" for name, count, *_ in counts.to_numpy())
        own = {key: content[key] for key in ("items", "labels", "annotators", "gold")}
        return {"question": dataset.name, **own, "classes": spelled}

    return pd.DataFrame([row(dataset) for dataset in datasets if dataset.classes])


def first_items(dataset: Dataset, count: int) -> pd.DataFrame:
    """Some items as they were assembled, all as text. Those with labels come first."""
    votes = dataset.votes()
    rows = np.argsort(votes.per_item == 0, kind="stable")[:count]

    def labels(row: int) -> str:
        own = np.flatnonzero(votes.rows == row)
        names = dataset.class_names(votes.labels[own[:6]])
        who = (dataset.annotators[annotator] for annotator in votes.annotators[own])
        pairs = ", ".join(f"{person}: {name}" for person, name in zip(who, names, strict=False))
        return pairs + f" and {len(own) - 6} more" * (len(own) > 6)

    shown = dataset.items.iloc[rows].assign(
        gold=[name or "" for name in dataset.class_names(dataset.gold[rows])],
        labels=[labels(row) for row in rows],
    )
    return shown.loc[:, (shown != "").any()]
