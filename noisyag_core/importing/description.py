"""What an import understood, as the command and the Data page both show it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning, scale_hint
from noisyag_core.messages.importing import Outcome
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.reliability import krippendorff_alpha


def summary(datasets: Sequence[Dataset], whole: bool = True) -> dict[str, Any]:
    """Return a dataset's summary, or the totals of the questions that one file was split into."""
    first = datasets[0]
    content = {**first.summary(), "questions": [], "notes": notes(datasets)}
    if not (first.parent and whole):
        return content
    totals = outcome(datasets)
    return content | {
        "name": first.parent,
        "items": totals["items"],
        "labels": totals["labels"],
        "annotators": totals["annotators"],
        "classes": totals["classes"],
        "questions": [each.name for each in datasets],
        "gold": sum(int((each.gold != NONE).sum()) for each in datasets),
        "annotator_names": _joined(datasets, "annotators"),
        "models": _joined(datasets, "models"),
    }


def _joined(datasets: Sequence[Dataset], part: str) -> list[str]:
    return list(dict.fromkeys(name for each in datasets for name in getattr(each, part)))


def outcome(datasets: Sequence[Dataset], rows: int | None = None) -> Outcome:
    """Return what a reading gives, from all rows or so many. `alpha` is its questions' mean."""
    alphas = [krippendorff_alpha(each.votes()) for each in datasets]
    defined = [alpha for alpha in alphas if alpha is not None]
    return Outcome(
        items=pd.concat(each.items["item"] for each in datasets).nunique(),
        labels=sum(len(each.annotations) for each in datasets),
        annotators=len(_joined(datasets, "annotators")),
        classes=_joined(datasets, "classes"),
        alpha=float(np.mean(defined)) if defined else None,
        questions=[each.name.partition(".")[2] for each in datasets if each.parent],
        first_items=first_items(datasets[0], 3).to_dict("records"),
        rows=rows,
    )


def notes(datasets: Sequence[Dataset]) -> list[str]:
    """Return the datasets' notes. One that is not about all of them names its question."""
    each = {dataset.name: [*dataset.notes, *_hints(dataset)] for dataset in datasets}
    shared = set.intersection(*map(set, each.values()))
    return list(
        dict.fromkeys(
            note if note in shared else messages.importing.within(place=name, note=note)
            for name, own in each.items()
            for note in own
        )
    )


def _hints(dataset: Dataset) -> list[str]:
    """Return the notes that are not stored, because they depend on marks that can be changed."""
    return [*gold_warning(dataset), *filter(None, [scale_hint(dataset)])]


def columns_by_role(dataset: Dataset) -> dict[str, list[str]]:
    roles: dict[str, list[str]] = {}
    for name, role in dataset.columns.items():
        roles.setdefault(role, []).append(name)
    return dict(sorted(roles.items(), key=lambda entry: entry[0] in ("unused", "left out")))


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
    """Return some items as they were assembled, all as text. Those with labels come first."""
    votes = dataset.votes()
    rows = np.argsort(votes.per_item == 0, kind="stable")[:count]

    def labels(row: int) -> str:
        own = np.flatnonzero(votes.rows == row)
        names = dataset.class_names(votes.labels[own[:6]])
        who = (dataset.annotators[annotator] for annotator in votes.annotators[own])
        pairs = ", ".join(f"{person}: {name}" for person, name in zip(who, names, strict=False))
        return f"{pairs} and {len(own) - 6} more" if len(own) > 6 else pairs

    shown = dataset.shown(rows).assign(
        gold=[name or "" for name in dataset.class_names(dataset.gold[rows])],
        labels=[labels(row) for row in rows],
    )
    return shown.loc[:, (shown != "").any()]
