"""`find_suspects`, and its result."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder, load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.decisions import read_review
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.splits import draw_trusted, missing_classes, only
from noisyag_core.labels.truth import dawid_skene_of
from noisyag_core.labels.types import LabelSet
from noisyag_core.results import Result, plain
from noisyag_core.stats import posterior
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.evidence import from_texts
from noisyag_core.wording import counted, percent, quoted
from noisyag_core.workspace import storage

MOST_CELLS = 100_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Suspects(Result):
    """Each labelled item's chance of belonging to each class.

    Attributes:
        rows: The labelled items. The other arrays have an entry for each.
        known: The class of each trusted row, and -1 elsewhere.
    """

    label_set: LabelSet
    rows: np.ndarray
    known: np.ndarray
    evidence: dict[str, np.ndarray]
    chances: np.ndarray

    @cached_property
    def labels(self) -> np.ndarray:
        return self.label_set.labels[self.rows]

    @cached_property
    def scores(self) -> np.ndarray:
        """The chance that each label is wrong."""
        return 1 - self.chances[np.arange(len(self.rows)), self.labels]

    @cached_property
    def ranking(self) -> np.ndarray:
        return np.argsort(-self.scores, kind="stable")

    def table(self) -> pd.DataFrame:
        """`item`, `text`, `label`, `suggested`, `score` and `trusted`, the most suspect first."""
        dataset = self.label_set.dataset
        table = dataset.items.iloc[self.rows][["item", "text"]].assign(
            label=dataset.class_names(self.labels),
            suggested=dataset.class_names(self.chances.argmax(1)),
            score=self.scores,
            trusted=(self.known != NONE).astype(int),
        )
        return table.iloc[self.ranking].reset_index(drop=True)

    def reason(self, place: int) -> str:
        """What each kind of evidence says of the entry at this place in `rows`."""
        classes, label = self.label_set.dataset.classes, self.labels[place]
        sources = {
            "model": "A model that never saw this label gives",
            "neighbours": "The labels of similar texts give",
            "votes": "The votes, weighed by reliability, give",
        }
        rivals = np.where(np.arange(len(classes)) == label, -1, self.chances[place])
        rival = rivals.argmax()
        said = [
            f"{sources[name]} {percent(shares[place, rival], 0)} to {quoted(classes[rival])} "
            f"and {percent(shares[place, label], 0)} to the label."
            for name, shares in self.evidence.items()
        ]
        if trusted := int((self.known != NONE).sum()):
            said.append(f"The score also draws on {counted(trusted, 'checked label')}.")
        return " ".join(said)

    @property
    def finding(self) -> str:
        likely = int((self.scores[self.known == NONE] > 0.5).sum())
        return (
            f"Of the {int((self.known == NONE).sum()):,} unchecked labels in "
            f"{quoted(self.label_set.name)}, {likely:,} look more likely wrong than right."
        )

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag suspects --json` prints them. Gold scores the untrusted rows."""
        from sklearn.metrics import average_precision_score, roc_auc_score

        dataset, trusted = self.label_set.dataset, self.known != NONE
        gold = dataset.gold[self.rows]
        scored = (gold != NONE) & ~trusted
        wrong, scores = (gold != self.labels)[scored], self.scores[scored]
        defined = 0 < wrong.sum() < len(wrong)
        notes = list(self.label_set.notes)
        if trusted.any():
            notes += missing_classes(dataset, self.labels, self.known)
        if not defined:
            notes.append(
                "Scoring the ranking needs gold for both right and wrong untrusted labels."
            )
        content = {
            "labels": self.label_set.name,
            "items": len(self.rows),
            "trusted": trusted.sum(),
            "gold_used": f"{trusted.sum()} rows" if trusted.any() else "none",
            "evidence": list(self.evidence),
            "auroc": roc_auc_score(wrong, scores) if defined else None,
            "average_precision": average_precision_score(wrong, scores) if defined else None,
            "notes": notes,
        }
        return plain(content)


def find_suspects(
    dataset: Dataset | str,
    labels: str,
    *,
    features: str = vectors.TFIDF,
    trusted: int | None = None,
    seed: int = 0,
    label_seed: int | None = None,
) -> Suspects:
    """Rank a label set's labels by the chance that they are wrong.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to rank.
        features: `tfidf`, or an encoder such as `minilm`.
        trusted: Learn from the gold of this many items, drawn by seed. By default it learns from
            the Review page's decisions, and from the gold of data in which few items have any.
        label_seed: Draws the label set. By default, `seed`.

    Returns:
        A result whose `table()` is the ranking, the most suspect label first.

    Example:
        >>> noisyag.find_suspects("demo", "uniform:0.2").summary()["auroc"] > 0.99
        True
    """
    dataset = load_dataset(dataset)
    given = label_set(dataset, labels, seed if label_seed is None else label_seed)
    labelled = given.labels != NONE
    has_gold = labelled & (dataset.gold != NONE)
    if trusted is not None:
        return rank(given, features, only(dataset.gold, draw_trusted(has_gold, trusted, seed)))
    review = read_review(dataset)
    scarce = 2 * has_gold.sum() <= labelled.sum()
    decided = only(review.checked, review.trusted)
    return rank(given, features, np.where((decided == NONE) & scarce, dataset.gold, decided))


def rank(given: LabelSet, features: str, known: np.ndarray) -> Suspects:
    """`known` is the class of each trusted item, and -1 for every other."""
    dataset, rows = given.dataset, np.flatnonzero(given.labels != NONE)
    if len(dataset.classes) < 2:
        raise InputError("With only one class, no label can be wrong. Check the label column.")
    if len(rows) * len(dataset.classes) > MOST_CELLS:
        raise InputError(
            f"Items times classes is past the limit of {MOST_CELLS:,}. Split the data."
        )
    if not dataset.votes().overlap:
        vectors.need_texts(dataset, "With one label an item, finding suspects")
    evidence, points = _evidence(dataset, given.labels.tobytes(), features)
    chances = posterior.posterior(evidence, points, given.labels[rows], known[rows])
    return Suspects(given, rows, known[rows], evidence, chances)


@lru_cache(maxsize=2)
def _evidence(
    dataset: Dataset, packed: bytes, features: str
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    labels = np.frombuffer(packed, np.int64)
    rows = np.flatnonzero(labels != NONE)
    evidence, points = {}, np.zeros((len(rows), 1), np.float32)
    if dataset.has_texts:
        points = vectors.features(dataset, features)[rows]
        key = storage.fingerprint(labels, vectors.feature_key(features))
        path = cache_folder(dataset) / f"evidence-{key}.safetensors"
        evidence = storage.cached(
            path, lambda: from_texts(points, labels[rows], len(dataset.classes))
        )
    if dataset.votes().overlap:
        evidence["votes"] = dawid_skene_of(dataset).posterior(rows)
    return evidence, points
