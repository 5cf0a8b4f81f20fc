"""`analyse_annotators`, and its result."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.analysis import annotator_findings as findings
from noisyag_core.analysis.advice import Advice
from noisyag_core.analysis.estimate import accuracies
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import scale_notes
from noisyag_core.data.store import load_dataset
from noisyag_core.labels import truth
from noisyag_core.labels.beside_people import about
from noisyag_core.labels.truth import knowledge
from noisyag_core.labels.voting import by_people, main_labels, others_consensus
from noisyag_core.results import Result, plain
from noisyag_core.stats.accuracy import Scores, StepsOff, steps_off
from noisyag_core.stats.counts import NONE, count_pairs, share
from noisyag_core.stats.inference import KnownItems, assign
from noisyag_core.stats.knowledge import CAVEATS, Knowledge
from noisyag_core.stats.reliability import FIGURES, ORDINAL_FIGURES, Agreement, measure_agreement
from noisyag_core.wording import counted, listed, quoted

_ABSENT: dict[str, Any] = dict.fromkeys(FIGURES | ORDINAL_FIGURES)


@dataclass(frozen=True, repr=False)
class AnnotatorsResult(Result):
    """How far annotators agree with each other, and how accurate each is.

    Attributes:
        within: Where there are both, the agreement among the `people` and among the `models`.
    """

    dataset: Dataset
    agreement: Agreement
    within: Mapping[str, Agreement]
    knowledge: Knowledge
    measured: Scores
    estimated: Scores | None
    notes: tuple[str, ...]
    by_group: bool = False

    @property
    def scores(self) -> Scores:
        """The scores to show: against gold where there is enough, or else the estimate."""
        return self.estimated or self.measured

    @property
    def coverage(self) -> str:
        """Who is scored, and on which items."""
        rows, items = self.dataset.votes().rows[self.scores.true != NONE], len(self.dataset)
        scored, who = len(np.unique(rows)), self.who
        on = f"all {items:,}" if scored == items else f"{scored:,} of the {items:,}"
        against = f"an estimate ({self.scores.basis})" if self.estimated else "gold"
        return f"{who.capitalize()}, scored against {against} on {on} items."

    @property
    def who(self) -> str:
        return counted(len(self.dataset.annotators), "group" if self.by_group else "annotator")

    @cached_property
    def advice(self) -> Advice:
        """Keep, retrain or drop, for each annotator."""
        return Advice(self.dataset, self.scores, self.knowledge.basis)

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
        """A row for each annotator: the labels scored, the accuracy, its interval and any flag.

        Where models are marked it has their `kind`, and on a scale the mean error and the lean.
        """
        table = self.named.drop(columns=["labels", "matched"] if self.estimated else "matched")
        if self.dataset.models:
            table.insert(1, "kind", np.where(self.is_model, "model", "person"))
        return table.join(pd.DataFrame(self.steps)) if self.dataset.ordered else table

    @cached_property
    def is_model(self) -> np.ndarray:
        return np.isin(self.dataset.annotators, self.dataset.models)

    @cached_property
    def steps(self) -> list[StepsOff]:
        """How far each annotator is off on a scale, on the same basis as their accuracy."""
        votes = self.dataset.votes()
        found = [StepsOff()] * votes.n_annotators
        if self.dataset.ordered:
            for number, own in pd.Series(votes.rows).groupby(votes.annotators).indices.items():
                found[number] = self._steps_of(self.dataset.annotators[number], own)
        return found

    def _steps_of(self, name: str, own: np.ndarray) -> StepsOff:
        votes, sample = self.dataset.votes(), about(name, self.dataset, self.knowledge).sample
        compared = steps_off(KnownItems(self.scores.true), own, votes.labels[own], votes.n_classes)
        if not (sample and self.estimated):
            return compared
        estimated = steps_off(sample, votes.rows[own], votes.labels[own], votes.n_classes)
        if sample.design:
            return estimated
        # The errors of what a label is compared with cancel in a lean, but add to a mean error.
        error = max(estimated.mean_error or 0, abs(compared.lean or 0))
        return compared if compared.lean is None else replace(compared, mean_error=error)

    @cached_property
    def named(self) -> pd.DataFrame:
        table = self.scores.table.assign(flag=self.advice.flags)
        return table.set_axis(pd.Index(self.dataset.annotators, name="annotator")).reset_index()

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
        said = [
            *findings.of_agreement(self.agreement, self.within),
            *findings.of_accuracy(
                self.scores.table["accuracy"], self.is_model, self.knowledge, self.who
            ),
            *findings.of_leans(self.steps),
        ]
        if flagged := int((self.named["flag"] != "").sum()):
            said.append(f"{counted(flagged, 'annotator needs', 'annotators need')} a closer look.")
        return " ".join(said) or f"Accuracy is not known. {self.knowledge.reason}"

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag annotators --json` prints them."""
        scores, items = np.unique(
            self.consistency[np.isfinite(self.consistency)], return_counts=True
        )
        table = self.named
        content = {
            **_ABSENT | self.agreement.figures,
            "intervals": _ABSENT | self.agreement.intervals,
            "within": {kind: _ABSENT | each.figures for kind, each in self.within.items()} or None,
            "consistency": pd.DataFrame({"score": scores, "items": items})[::-1],
            "classes": self.dataset.classes,
            "basis": self.knowledge.basis,
            **self._summary(self.measured),
            "estimated": self.estimated
            and {"reference": self.estimated.basis, **self._summary(self.estimated)},
            **{
                key: dict(zip(table["annotator"], values, strict=True))
                for key, values in pd.DataFrame(self.steps, dtype=object).items()
            },
            "flags": dict(table.loc[table["flag"] != "", ["annotator", "flag"]].to_numpy()),
            **self.advice.summary(),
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
    if groups and dataset.groups:
        return _analyse(dataset.by_group, known, seed, by_group=True)
    return _analyse(dataset, known, seed)


@lru_cache(maxsize=8)
def _agreement(dataset: Dataset, seed: int) -> tuple[Agreement, dict[str, Agreement]]:
    votes, people = dataset.votes(), by_people(dataset)
    kinds = {"people": people, "models": ~people} if people.any() and not people.all() else {}
    measure = partial(measure_agreement, seed=seed, ordered=dataset.ordered)
    return measure(votes), {kind: measure(votes.subset(kept)) for kind, kept in kinds.items()}


@lru_cache(maxsize=8)
def _analyse(
    dataset: Dataset, known: Knowledge, seed: int, by_group: bool = False
) -> AnnotatorsResult:
    agreed, within = _agreement(dataset, seed)
    measured = Scores(dataset.votes(), truth.GOLD, dataset.gold[dataset.votes().rows])
    estimated = _estimated(dataset, known) if dataset.annotators else None
    notes, scored = [*scale_notes(dataset), *agreed.notes], measured.table["scored"]
    if not dataset.annotators:
        notes.append(
            f"{quoted(dataset.name)} has no annotators: it holds only gold or ready-made labels."
        )
    elif known.basis != "gold":
        notes.append(CAVEATS.get(known.basis) or f"Accuracy is not known. {known.reason}")
        if known.basis in ("disagreement", "model"):
            notes.append("Each accuracy's interval allows only for the number of labels.")
        if within and known.basis == "disagreement":
            notes.append(
                "Each model is scored beside the people alone, so models cannot outvote them."
            )
    elif unscored := np.array(dataset.annotators)[scored == 0].tolist():
        notes.append(f"Accuracy is undefined for {listed(unscored)}: none of their items has gold.")
    if scored.all() and np.isnan([measured.precision, measured.recall]).any():
        notes.append(
            "Precision is undefined for a class that an annotator never chose, "
            "and recall for one that none of their items has."
        )
    scores = measured, estimated
    return AnnotatorsResult(dataset, agreed, within, known, *scores, tuple(notes), by_group)


def _estimated(dataset: Dataset, known: Knowledge) -> Scores | None:
    """The one estimate's accuracies. No label is set against a consensus that it is part of."""
    votes, sample = dataset.votes(), known.sample
    if sample is None or known.basis == "gold":
        return None
    found = [astuple(each) if each else (None,) * 3 for each in accuracies(dataset, known).values()]
    accuracy = np.array(found, float).T
    if known.basis == "disagreement":
        name, true = truth.OTHERS, others_consensus(dataset)
        if (people := by_people(dataset)).any():  # Models would otherwise score each other.
            true = np.where(np.isin(votes.rows, votes.rows[people]), true, NONE)
    else:
        groups = votes.annotators * votes.n_classes + votes.labels
        name, true = truth.NAMES[known.basis], assign(sample, votes.rows, votes.labels, groups)
    if not sample.design:
        accuracy[1:] = Scores(votes, name, true).interval_around(accuracy[0])
    return Scores(votes, name, true, accuracy)
