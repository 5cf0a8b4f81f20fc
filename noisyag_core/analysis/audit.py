"""`audit`, on a dataset of the workspace."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data import vectors
from noisyag_core.data.copies import every_group
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder, load_dataset
from noisyag_core.labels.context import review_features
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats import auditing
from noisyag_core.stats.counts import NONE
from noisyag_core.workspace import storage


@dataclass(frozen=True, eq=False, repr=False)
class Audit(auditing.Audit):
    label_set: LabelSet
    features: str

    def items(self, most: int | None = None) -> pd.DataFrame:
        """The first items of each finding. Near-copies share a `group`."""
        dataset, tables = self.label_set.dataset, []
        for said, rows in self.findings():
            own = {"label": dataset.class_names(self.labels), "group": self.groups}
            table = dataset.shown(rows[:most]).assign(**{n: c[rows[:most]] for n, c in own.items()})
            tables.append(table.assign(finding=said))
        return pd.concat(tables, ignore_index=True) if tables else dataset.shown(slice(0))

    @property
    def notes(self) -> list[str]:
        by_words = [messages.audit.by_words()] if self.features == vectors.TFIDF else []
        return [*by_words, *vectors.features_note(self.label_set.dataset, self.features)]

    def summary(self) -> dict[str, Any]:
        """The findings, as `noisyag audit --json` prints them."""
        return {"labels": self.label_set.name, **super().summary(), "notes": self.notes}


def audit(
    dataset: Dataset | str, labels: str, *, features: vectors.Features | None = None, seed: int = 0
) -> Audit:
    """Find near-copies, leaks, texts that belong to no class, and classes that overlap.

    Args:
        dataset: A dataset, or its name.
        labels: The label set, drawn with `seed`.
        features: `tfidf`, an encoder such as `minilm`, or your own vectors. By default, the
            review's. Near-copies go by their spelling, where there are texts.

    Returns:
        A result whose `duplicates`, `conflicts`, `leaks` and `outliers` are lists of ids, and whose
        `overlaps` are pairs of classes, the strongest first.

    Example:
        >>> noisyag.audit("demo", "gold").overlaps
        []
    """
    dataset = load_dataset(dataset)
    given, features = label_set(dataset, labels, seed), review_features(dataset, features)
    vectors.need_features(dataset, features, "An audit")

    def compute() -> dict[str, np.ndarray]:
        points = vectors.features(dataset, features)
        return auditing.neighbourhoods(points, given.labels, len(dataset.classes))

    key = storage.fingerprint(given.labels, vectors.feature_key(features))
    found = {**storage.cached(cache_folder(dataset) / f"neighbourhoods-{key}.safetensors", compute)}
    if dataset.has_texts:
        found["groups"] = every_group(dataset)
    else:
        found["groups"] = np.where(vectors.covered(dataset, features), found["groups"], NONE)
    classes, ids = np.array(dataset.classes, object), dataset.items["item"].to_numpy()
    return Audit(classes, ids, given.labels, **found, label_set=given, features=features)
