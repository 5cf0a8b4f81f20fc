"""`find_suspects`, and its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels import chances, sampling
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set, phrase
from noisyag_core.labels.splits import draw_trusted, missing_classes, only
from noisyag_core.labels.types import LabelSet
from noisyag_core.labels.voting import voters
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.evidence import weigh
from noisyag_core.stats.inputs import probabilities
from noisyag_core.stats.ranking import Ranking
from noisyag_core.wording import counted, percent, quoted

_SOURCES = {
    "model": "A model that never saw this label gives",
    "neighbours": "The labels of similar texts give",
    "votes": "The votes, weighed by reliability, give",
}


@dataclass(frozen=True, eq=False, repr=False)
class Suspects(Result):
    """Each labelled item's chance of belonging to each class.

    Attributes:
        rows: The labelled items. `ranked` has an entry for each.
    """

    label_set: LabelSet
    features: str
    rows: np.ndarray
    ranked: Ranking

    @property
    def known(self) -> np.ndarray:
        return self.ranked.known

    @property
    def labels(self) -> np.ndarray:
        return self.ranked.labels

    @property
    def scores(self) -> np.ndarray:
        return self.ranked.scores

    @property
    def score_is(self) -> str:
        return self.ranked.score_is

    @property
    def calibrated(self) -> bool:
        return self.ranked.calibrated

    @property
    def suggested(self) -> np.ndarray:
        return self.ranked.suggested

    @property
    def pred_probs(self) -> np.ndarray:
        """Each of `rows` by classes. A checked item's row is certain."""
        return self.ranked.chances

    @property
    def sampling_probs(self) -> np.ndarray:
        """The out-of-sample probabilities that the estimate uses, by which checks are drawn."""
        blind = self.ranked.blind
        return blind if (self.known != NONE).any() else blind**0.45 / (blind**0.45).sum(1)[:, None]

    @property
    def model_notes(self) -> list[str]:
        return self.ranked.notes(self.label_set.dataset.classes)

    def table(self) -> pd.DataFrame:
        """`item`, `text`, `label`, `suggested`, `score` and `trusted`, the most suspect first."""
        return self.rows_at(self.ranked.order)

    def unchecked(self, most: int | None = None) -> pd.DataFrame:
        """The same for the labels that nobody has checked, if anything tells them apart."""
        waiting = self.ranked.order[
            (self.known[self.ranked.order] == NONE) & (self.ranked.score_is != "none")
        ]
        return self.rows_at(waiting[:most]).drop(columns="trusted")

    def rows_at(self, places: np.ndarray) -> pd.DataFrame:
        dataset = self.label_set.dataset
        table = dataset.items.iloc[self.rows[places]][["item", "text"]].reset_index(drop=True)
        return table.assign(
            label=dataset.class_names(self.labels[places]),
            suggested=dataset.class_names(self.ranked.suggested[places]),
            score=self.scores[places],
            trusted=(self.known[places] != NONE).astype(int),
        )

    def reason(self, place: int) -> str:
        """What each kind of evidence says of the entry at this place in `rows`."""
        classes, label = self.label_set.dataset.classes, self.labels[place]
        rival = np.where(np.arange(len(classes)) == label, -1, self.ranked.chances[place]).argmax()
        said = [
            f"{_SOURCES[name]} {percent(shares[place, rival], 0)} to {quoted(classes[rival])} "
            f"and {percent(shares[place, label], 0)} to the label."
            for name, shares in self.ranked.evidence.sources.items()
            if name in _SOURCES
        ]
        if trusted := int((self.known != NONE).sum()):
            said.append(f"The suggestion also draws on {counted(trusted, 'check')}.")
        return " ".join(said)

    @property
    def finding(self) -> str:
        return self.ranked.finding(phrase(self.label_set.name))

    @property
    def notes(self) -> list[str]:
        dataset = self.label_set.dataset
        notes = [*self.label_set.notes, *vectors.features_note(dataset, self.features)]
        notes += [self.finding] * (not self.ranked.calibrated) + self.ranked.notes(dataset.classes)
        if (self.known != NONE).any():
            notes += missing_classes(dataset, self.labels, self.known)
        return notes

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag suspects --json` prints them. Gold scores the untrusted rows."""
        from sklearn.metrics import average_precision_score, roc_auc_score

        dataset, trusted = self.label_set.dataset, self.known != NONE
        gold = dataset.gold[self.rows]
        scored = (gold != NONE) & ~trusted
        wrong, scores = (gold != self.labels)[scored], self.scores[scored]
        defined = 0 < wrong.sum() < len(wrong)
        notes = self.notes
        if not defined:
            notes.append(
                "Scoring the ranking needs gold for both right and wrong untrusted labels."
            )
        content = {
            "labels": self.label_set.name,
            "items": len(self.rows),
            "trusted": trusted.sum(),
            "gold_used": f"{trusted.sum()} rows" if trusted.any() else "none",
            "evidence": list(self.ranked.evidence.sources),
            "score_is": self.ranked.score_is,
            "auroc": roc_auc_score(wrong, scores) if defined else None,
            "average_precision": average_precision_score(wrong, scores) if defined else None,
            "notes": notes,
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
            each of the dataset's classes. They take the place of our model's.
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
    features = chances.review_features(dataset, features)
    if pred_probs is not None:
        pred_probs = probabilities(pred_probs, len(dataset), len(dataset.classes))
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
    """`known` has the classes of a random sample. By default, the dataset's checks are used."""
    dataset, rows = given.dataset, np.flatnonzero(given.labels != NONE)
    if known is None:
        review = read_checks(dataset)
        known, design = sampling.trusted(review), sampling.design_of(review)
        draws = np.isin(design.rows[design.drawn], np.flatnonzero(known != NONE)).sum()
        draws = max(draws, sum(bool(each.chance and each.label) for each in review.turns))
    else:
        draws = (known != NONE).sum()
    # The evidence is gathered without the corrections, which the checks already bring.
    before = (
        given.labels
        if given.blind is None
        else np.where((known == NONE) | (given.blind == NONE), given.labels, given.blind)
    )
    if pred_probs is None:
        evidence = chances.evidence_of(dataset, before, features)
    else:
        sources, points = chances.sources_of(dataset, before, features)
        sources = sources | {"model": pred_probs[rows]}
        evidence = weigh(before[rows], len(dataset.classes), sources, points, own_model=True)
    blind = chances.left_out(evidence, known[rows])
    if features != vectors.TFIDF and dataset.has_texts and (known != NONE).any():
        evidence = evidence.with_words(vectors.features(dataset)[rows])
    ranked = Ranking(evidence, given.labels[rows], known[rows], blind, int(draws), dataset.ordered)
    return Suspects(given, features, rows, ranked)
