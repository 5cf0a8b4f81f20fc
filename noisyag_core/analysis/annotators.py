"""`analyse_annotators`, and its result."""

from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.analysis.estimate import accuracies
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.labels import truth
from noisyag_core.labels.truth import Knowledge, knowledge
from noisyag_core.labels.voting import main_labels, others_consensus
from noisyag_core.results import Result, plain
from noisyag_core.stats.accuracy import Scores
from noisyag_core.stats.counts import NONE, count_pairs, share
from noisyag_core.stats.inference import assign
from noisyag_core.stats.reliability import Agreement, measure_agreement
from noisyag_core.wording import counted, figure, listed, percent, quoted


@dataclass(frozen=True, repr=False)
class AnnotatorsResult(Result):
    """How far annotators agree with each other, and how accurate each is."""

    dataset: Dataset
    agreement: Agreement
    knowledge: Knowledge
    measured: Scores
    estimated: Scores | None
    notes: tuple[str, ...]

    @property
    def scores(self) -> Scores:
        """The scores to show: against gold where there is enough, or else the estimate."""
        return self.estimated or self.measured

    @cached_property
    def consistency(self) -> np.ndarray:
        """Each item's (largest agreeing group - 1) / (labels - 1). NaN below two labels."""
        votes = self.dataset.votes()
        return share(votes.largest_group - 1, votes.per_item - 1)

    @cached_property
    def item_classes(self) -> np.ndarray:
        """The class under which each item's consistency is drawn."""
        return self.dataset.gold if self.knowledge.basis == "gold" else main_labels(self.dataset)

    def consistency_by_class(self) -> pd.DataFrame:
        """`class`, `score` and `items`. Many distinct scores are rounded to quarters."""
        scores = self.shown_consistency
        kept = np.isfinite(scores) & (self.item_classes != NONE)
        frame = pd.DataFrame({"class": self.item_classes[kept], "score": scores[kept]})
        counts = frame.groupby(["class", "score"]).size().reset_index(name="items")
        return counts.assign(**{"class": self.dataset.class_names(counts["class"].to_numpy())})

    @cached_property
    def shown_consistency(self) -> np.ndarray:
        few = len(np.unique(self.consistency)) <= 6
        return self.consistency.round(2) if few else (self.consistency * 4).round() / 4

    def items(self, code: int, score: float) -> pd.DataFrame:
        """The items of one class that have one consistency score, with their labels."""
        rows = np.flatnonzero((self.item_classes == code) & (self.shown_consistency == score))
        votes = self.dataset.annotations[self.dataset.annotations["row"].isin(rows)]
        counts = votes.groupby(["row", "label"]).size().reset_index(name="votes")
        counts["labels"] = self.dataset.class_names(counts["label"].to_numpy())
        counts["labels"] = counts["labels"].astype(str) + " ×" + counts["votes"].astype(str)
        labels = counts.groupby("row")["labels"].agg(", ".join).to_numpy()
        return self.dataset.items.iloc[rows][["item", "text"]].assign(labels=labels)

    def mistakes(self, annotator: int, true: int, given: int) -> pd.DataFrame:
        """The items behind one cell of an annotator's confusion matrix."""
        rows, annotators, labels = self.dataset.votes()
        cell = (annotators == annotator) & (self.scores.true == true) & (labels == given)
        return self.dataset.items.iloc[rows[cell]][["item", "text"]]

    def table(self) -> pd.DataFrame:
        """A row for each annotator: the labels scored, the accuracy, its interval and any flag."""
        return self.named.drop(columns=["labels", "matched"] if self.estimated else "matched")

    @cached_property
    def named(self) -> pd.DataFrame:
        return self.scores.table.set_axis(
            pd.Index(self.dataset.annotators, name="annotator")
        ).reset_index()

    def pairs(self) -> pd.DataFrame:
        """Each pair of annotators by name, with their shared items and their kappa."""
        names, pairs = np.array(self.dataset.annotators, object), self.agreement.pairs
        return pairs.assign(first=names[pairs["first"]], second=names[pairs["second"]])

    def pooled_confusion(self) -> np.ndarray:
        labels = self.dataset.votes().labels
        return count_pairs(self.scores.true, labels, len(self.dataset.classes))

    def by_class(self) -> pd.DataFrame:
        """The precision and the recall of each annotator on each class."""
        names = [self.dataset.annotators, self.dataset.classes]
        index = pd.MultiIndex.from_product(names, names=["annotator", "class"])
        values = {"precision": self.scores.precision.ravel(), "recall": self.scores.recall.ravel()}
        return pd.DataFrame(values, index).reset_index()

    @property
    def finding(self) -> str:
        if not self.dataset.annotators:
            return "This dataset holds no labels of single annotators."
        figures, said = self.agreement.figures, []
        if self.agreement.items:
            said.append(
                f"Two labels for the same item agree {percent(figures['observed_agreement'], 0)} "
                f"of the time (Krippendorff's α {figure(figures['krippendorff_alpha'], 2)})."
            )
        accuracy = self.scores.table["accuracy"].dropna()
        if len(accuracy) and (sample := self.knowledge.sample):
            span = " to ".join(dict.fromkeys(percent(a, 0) for a in accuracy.agg(["min", "max"])))
            kind = {
                "gold": "Accuracy against gold is",
                "checks": (
                    f"By {counted(int((sample.known != NONE).sum()), 'check')}, accuracy is about"
                ),
                "disagreement": "Accuracy is not measured, but the disagreement suggests",
                "model": "Accuracy is not measured, but a model suggests",
            }
            said.append(f"{kind[self.knowledge.basis]} {span}.")
        if flagged := int((self.scores.table["flag"] != "").sum()):
            said.append(f"{counted(flagged, 'annotator needs', 'annotators need')} a closer look.")
        return " ".join(said) or f"Accuracy is not known. {self.knowledge.reason}"

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag annotators --json` prints them."""
        scores, items = np.unique(
            self.consistency[np.isfinite(self.consistency)], return_counts=True
        )
        table = self.named
        content = {
            **self.agreement.figures,
            "intervals": self.agreement.intervals,
            "consistency": pd.DataFrame({"score": scores, "items": items})[::-1],
            "classes": self.dataset.classes,
            "basis": self.knowledge.basis,
            **self._summary(self.measured),
            "estimated": self.estimated
            and {"reference": self.estimated.basis, **self._summary(self.estimated)},
            "flags": dict(table.loc[table["flag"] != "", ["annotator", "flag"]].to_numpy()),
            "notes": self.notes,
        }
        return plain(content)

    def _summary(self, scores: Scores) -> dict[str, Any]:
        table = scores.table
        columns = {
            "accuracy": table["accuracy"],
            "accuracy_interval": table[["low", "high"]].to_numpy(),
            "matched": table["matched"],
            "scored": table["scored"],
            "precision": scores.precision,
            "recall": scores.recall,
        }
        names = self.dataset.annotators
        return {key: dict(zip(names, values, strict=True)) for key, values in columns.items()}


def analyse_annotators(
    dataset: Dataset | str, *, groups: bool = False, seed: int = 0
) -> AnnotatorsResult:
    """Measure agreement, and score each annotator.

    Args:
        dataset: A dataset, or its name.
        groups: Treat each group as one annotator, where the dataset has groups.
        seed: Draws the bootstrap.

    Returns:
        A result whose `table()` has a row for each annotator.

    Example:
        >>> noisyag.analyse_annotators("demo", groups=True).table()["annotator"].tolist()
        ['group_1', 'group_2', 'group_3']
    """
    dataset = load_dataset(dataset)
    known = knowledge(dataset)
    return _analyse(dataset.by_group if groups else dataset, known, seed)


@lru_cache(maxsize=8)
def _agreement(dataset: Dataset, seed: int) -> Agreement:
    return measure_agreement(dataset.votes(), seed)


@lru_cache(maxsize=8)
def _analyse(dataset: Dataset, known: Knowledge, seed: int) -> AnnotatorsResult:
    agreed = _agreement(dataset, seed)
    measured = Scores(dataset.votes(), truth.GOLD, dataset.gold[dataset.votes().rows])
    estimated = _estimated(dataset, known) if dataset.annotators else None
    notes, scored = list(agreed.notes), measured.table["scored"]
    if not dataset.annotators:
        notes.append(
            f"{quoted(dataset.name)} has no annotators: it holds only gold or ready-made labels."
        )
    elif known.basis != "gold":
        notes.append(truth.CAVEATS.get(known.basis) or f"Accuracy is not known. {known.reason}")
        if known.basis in ("disagreement", "model"):
            notes.append("Each accuracy's interval allows only for the number of labels.")
    elif unscored := np.array(dataset.annotators)[scored == 0].tolist():
        notes.append(f"Accuracy is undefined for {listed(unscored)}: none of their items has gold.")
    if scored.all() and np.isnan([measured.precision, measured.recall]).any():
        notes.append(
            "Precision is undefined for a class that an annotator never chose, "
            "and recall for one that none of their items has."
        )
    return AnnotatorsResult(dataset, agreed, known, measured, estimated, tuple(notes))


def _estimated(dataset: Dataset, known: Knowledge) -> Scores | None:
    """The one estimate's accuracies. No label is set against a consensus that it is part of."""
    votes, sample = dataset.votes(), known.sample
    if sample is None or known.basis == "gold":
        return None
    found = [astuple(each) if each else (None,) * 3 for each in accuracies(dataset, known).values()]
    accuracy = np.array(found, float).T
    if known.basis == "disagreement":
        name, true = truth.OTHERS, others_consensus(dataset)
    else:
        groups = votes.annotators * votes.n_classes + votes.labels
        name, true = truth.NAMES[known.basis], assign(sample, votes.rows, votes.labels, groups)
    if not sample.design:
        accuracy[1:] = Scores(votes, name, true).interval_around(accuracy[0])
    return Scores(votes, name, true, accuracy)
