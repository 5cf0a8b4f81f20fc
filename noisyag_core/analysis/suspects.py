"""Ranking a stored label set by how suspect each label is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from noisyag_core import messages
from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels import sampling
from noisyag_core.labels.context import context_of
from noisyag_core.labels.fitting import fit_model
from noisyag_core.labels.label_sets import label_set, phrase
from noisyag_core.labels.splits import draw_trusted, missing_classes, only
from noisyag_core.labels.types import LabelSet
from noisyag_core.labels.voting import main_labels, voters
from noisyag_core.results import plain
from noisyag_core.stats import outcomes
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inputs import probabilities

_UNSCORED = "Scoring the ranking needs gold for both right and wrong untrusted labels."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Suspects(outcomes.Suspects):
    """The ranking of one of a dataset's label sets."""

    label_set: LabelSet
    features: str

    def table(self) -> pd.DataFrame:
        """Return `item`, `text`, `label`, `suggested`, `score` and `trusted`, the most suspect
        first.
        """
        return self.rows_at(self.order)

    def unchecked(self, most: int | None = None) -> pd.DataFrame:
        """Return the rows that nobody has checked, or none if nothing tells labels apart."""
        waiting = self.order[self.is_unchecked[self.order] & (self.score_is != "none")]
        return self.rows_at(waiting[:most]).drop(columns="trusted")

    def rows_at(self, rows: np.ndarray) -> pd.DataFrame:
        """Return the table's rows for the items at these positions."""
        table = self.label_set.dataset.shown(rows).reset_index(drop=True)
        return table.assign(**self.columns_at(rows), trusted=(self.known[rows] != NONE).astype(int))

    def reason(self, row: int) -> str:
        """Say what the text and the votes give to an item's label, and to its likeliest rival."""
        label = self.labels[row]
        rival = np.where(np.arange(len(self.classes)) == label, -1, self.pred_probs[row]).argmax()
        return messages.suspects.because(
            rival=self.classes[rival],
            shares={
                name: (probs[row, rival], probs[row, label])
                for name, probs in self._sources.items()
            },
            checks=int((self.known != NONE).sum()),
        )

    @property
    def _sources(self) -> dict[str, np.ndarray]:
        sources = {"text": self.model.text_probs, "votes": self.model.vote_probs}
        return {name: probs for name, probs in sources.items() if probs is not None}

    @property
    def notes(self) -> list[str]:
        dataset = self.label_set.dataset
        notes = [*self.label_set.notes, *vectors.features_note(dataset, self.features)]
        if not self.calibrated:
            notes.append(self.finding)
        if (self.known != NONE).any():
            notes += missing_classes(dataset, self.labels[self.order], self.known)
        return [*notes, *self.model_notes]

    def summary(self) -> dict[str, Any]:
        """Return what `noisyag suspects --json` prints. Gold scores the untrusted rows."""
        from sklearn.metrics import average_precision_score, roc_auc_score

        gold, labelled = self.label_set.dataset.gold, self.labels != NONE
        scored, trusted = (
            self.is_unchecked & (gold != NONE),
            (labelled & (self.known != NONE)).sum(),
        )
        wrong, scores = (gold != self.labels)[scored], self.scores[scored]
        defined = 0 < wrong.sum() < len(wrong)
        content = {
            "labels": self.label_set.name,
            "items": labelled.sum(),
            "trusted": trusted,
            "gold_used": f"{trusted} rows" if trusted else "none",
            "evidence": [*self._sources, *(["centroids"] if self.model.centroid_prior else [])],
            "score_is": self.score_is,
            "auroc": roc_auc_score(wrong, scores) if defined else None,
            "average_precision": average_precision_score(wrong, scores) if defined else None,
            "notes": self.notes if defined else [*self.notes, _UNSCORED],
        }
        return plain(content)


def find_suspects(
    dataset: Dataset | str,
    labels: str,
    *,
    features: vectors.Features | None = None,
    pred_probs: ArrayLike | None = None,
    trusted: int | None = None,
    seed: int = 0,
    label_seed: int | None = None,
) -> Suspects:
    """Rank a label set's labels by the chance that they are wrong.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to rank.
        features: `tfidf`, an encoder such as `minilm`, or your own vectors. By default, the
            review's.
        pred_probs: Your model's out-of-fold probabilities, a row for each item and a column for
            each of the dataset's classes. They are weighed beside our model's.
        trusted: Learn from the gold of this many items, drawn by seed. By default it learns from
            the Review page's decisions, and from the gold of data in which few items have any.
        label_seed: Draws the label set. By default, `seed`.

    Returns:
        A result whose `table()` is the ranking, the most suspect label first.

    Example:
        >>> noisyag.find_suspects("demo", "uniform:0.2").summary()["auroc"] > 0.95
        True
    """
    dataset = load_dataset(dataset)
    given = label_set(dataset, labels, seed if label_seed is None else label_seed)
    features = context_of(dataset).features(features)
    if pred_probs is not None:
        pred_probs = probabilities(pred_probs, len(dataset), dataset.classes)
    elif not voters(dataset).overlap:
        vectors.need_features(dataset, features, "With one label an item, finding suspects")
    if trusted is None:
        return rank(given, features, pred_probs=pred_probs)
    drawn = draw_trusted((given.labels != NONE) & (dataset.gold != NONE), trusted, seed, dataset)
    return rank(given, features, only(dataset.gold, drawn), pred_probs)


def rank(
    given: LabelSet,
    features: str,
    known: np.ndarray | None = None,
    pred_probs: np.ndarray | None = None,
) -> Suspects:
    """Rank a label set by the label model.

    `known` has the true classes of a random sample, and -1 elsewhere. By default, the dataset's
    checks are used.
    """
    dataset, context = given.dataset, context_of(given.dataset)
    trusted = sampling.trusted(context.checks) if known is None else known
    labels = given.labels
    if given.out_of_sample is not None:
        # The model is fitted without the corrections, which checks bring.
        labels = np.where(
            (trusted == NONE) | (given.out_of_sample == NONE), labels, given.out_of_sample
        )
    is_main = given.is_of_votes or np.array_equal(labels, main_labels(dataset))
    own = None if is_main else labels
    if pred_probs is None:
        model = context.model(features, own)
    else:
        model = fit_model(dataset, features, own, pred_probs).with_checks(trusted)
    if known is None:
        table = context.draws
        is_trusted = np.append(table.spread(trusted), NONE)[table.places] != NONE
        draws = (table.drawn & is_trusted).sum()
    else:
        model, draws = model.with_checks(known), (known != NONE).sum()
    return Suspects(
        name=phrase(given.name),
        classes=np.array(dataset.classes, object),
        index=dataset.items.index,
        labels=given.labels,
        model=model,
        draws=int(draws),
        ordered=dataset.ordered,
        label_set=given,
        features=features,
    )
