"""`analyse_annotators`, and its result."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.advice import Advice, named_totals
from noisyag_core.analysis.judges.ranking import AnswerKey, Ranking
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.hints import scale_notes
from noisyag_core.data.store import load_dataset, questions_of
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.context import Context, context_of, per_context
from noisyag_core.labels.label_sets import CONSENSUS, annotators_columns, label_set
from noisyag_core.labels.sampling import gold_covers_nearly_all
from noisyag_core.labels.voting import by_people, in_words, main_labels, others_consensus, voters
from noisyag_core.results import Result, plain
from noisyag_core.stats.accuracy import Scores, StepsOff, steps_off
from noisyag_core.stats.counts import NONE, count_pairs, share
from noisyag_core.stats.estimator import accuracy_of
from noisyag_core.stats.inference import PRECISE, Superpopulation, ends
from noisyag_core.stats.measurement import Measurement
from noisyag_core.stats.reliability import FIGURES, ORDINAL_FIGURES, Agreement, measure_agreement
from noisyag_core.wording import counted
from noisyag_core.workspace.storage import DamagedError

_ABSENT: dict[str, Any] = dict.fromkeys(FIGURES | ORDINAL_FIGURES)


@dataclass(frozen=True, repr=False)
class AnnotatorsResult(Result):
    """How far annotators agree with each other, and how accurate each is.

    Attributes:
        dataset: The context's, or the same with each group as one annotator.
        seed: Draws the bootstrap of the agreement figures.
    """

    context: Context
    dataset: Dataset
    seed: int = 0

    @property
    def agreement(self) -> Agreement:
        return _agreement(self.dataset, self.seed)[0]

    @property
    def within(self) -> Mapping[str, Agreement]:
        """Where there are both, the agreement among the `people` and among the `models`."""
        return _agreement(self.dataset, self.seed)[1]

    @property
    def basis(self) -> str:
        return self.context.basis

    @property
    def checks(self) -> int:
        return int((self.context.checks.known != NONE).sum())

    @cached_property
    def measured(self) -> Scores:
        """Each label beside its item's gold."""
        votes = self.dataset.votes()
        return Scores(votes, "gold", self.dataset.gold[votes.rows])

    @cached_property
    def _by_checks(self) -> list[Measurement | None]:
        """What measures each annotator's labels."""
        return [*map(self.context.measure, annotators_columns(self.context.dataset, self.dataset))]

    @cached_property
    def estimated(self) -> Scores | None:
        """The one estimate's accuracies, where they rest on checks."""
        votes = self.dataset.votes()
        if not (self.basis == "checks" and any(self._by_checks)):
            return None
        true = np.full(len(votes.rows), NONE)
        for number, own in votes.of_each().items():
            if work := self._by_checks[number]:
                true[own] = work.assigned()[np.searchsorted(work.rows, votes.rows[own])]
        accuracy = [ends(accuracy_of(work, "checks")) for work in self._by_checks]
        return Scores(votes, "checks", true, np.transpose(accuracy))

    @cached_property
    def matched(self) -> Scores:
        """Each label beside the consensus of its item's other labels. No truth is involved."""
        votes = self.dataset.votes()
        others = others_consensus(self.dataset) if votes.overlap else np.full(len(votes.rows), NONE)
        return Scores(votes, "others", others)

    @cached_property
    def scores(self) -> Scores:
        """The scores to show: by gold, by enough checks, or else by the others."""
        if self.estimated:
            widths = self.estimated.table["high"] - self.estimated.table["low"]
            if widths.median() <= 2 * PRECISE:
                return self.estimated
        return self.matched if self.basis != "gold" and self.agreement.items else self.measured

    @property
    def coverage(self) -> str:
        """Who is scored, and on which items."""
        scored = len(np.unique(self.dataset.votes().rows[self.scores.true != NONE]))
        basis, items = self.scores.basis, len(self.dataset)
        return messages.annotators.coverage(self.who, basis, scored, items)

    @property
    def who(self) -> str:
        by_group = self.dataset.annotators != self.context.dataset.annotators
        return counted(len(self.dataset.annotators), "group" if by_group else "annotator")

    @cached_property
    def evidence(self) -> tuple[Scores, ...]:
        """The scores on which advice may rest.

        Disagreement alone takes three people, and adds nothing where gold scores the same labels.
        It cannot judge labelling rules, since a rule agrees with others only as far as its class
        has other rules.
        """
        votes, found = self.dataset.votes(), [self.estimated, self.measured]
        adds_nothing = votes.are_rules or gold_covers_nearly_all(self.dataset)
        people = 0 if adds_nothing else np.count_nonzero(~self.is_model)
        if votes.enough_overlap and people > 2:
            found.append(self.matched)
        elif not (votes.enough_overlap or self.basis == "gold") and people > 1:
            found.append(Scores(votes, "model", self.context.predicted_by_text()[votes.rows]))
        return tuple(each for each in found if each and (each.true != NONE).any())

    @property
    def totals(self) -> dict[str, pd.DataFrame]:
        """What the `evidence` shows of each annotator, by basis. Unnamed votes show nothing."""
        evidence = () if self.dataset.anonymous else self.evidence
        return {each.basis: named_totals(self.dataset, each) for each in evidence}

    @cached_property
    def advice(self) -> Advice:
        """Keep, retrain or drop, for each annotator, over all the questions of the file."""
        totals, groups = [self.totals], self.dataset is not self.context.dataset
        for name in questions_of(self.dataset.parent) if self.dataset.parent else ():
            with suppress(DamagedError):
                if name != self.dataset.name:
                    checks = read_checks(other := load_dataset(name))
                    totals.append(_totals(other, groups, checks if checks.log else None))
        return Advice(self.dataset, self.evidence, totals)

    @cached_property
    def combining(self) -> Ranking | None:
        """The ways of combining the votes, ranked by gold or by the checks.

        `consensus` takes part where there are checks, which it learns from. Each check scores the
        label that its item would have had without it.
        """
        dataset = self.context.dataset
        if not (voters(dataset).enough_overlap and (key := AnswerKey.of_checks(dataset))):
            return None
        names = ["med", "dawid-skene", *([CONSENSUS] if self.basis == "checks" else [])]
        ranking = Ranking(
            dataset, {n: label_set(dataset, n).without_own_checks for n in names}, key
        )
        return ranking if ranking.accuracy else None

    @cached_property
    def consistency(self) -> np.ndarray:
        """Each item's (largest agreeing group - 1) / (labels - 1). NaN below two labels."""
        votes = self.dataset.votes()
        return share(votes.largest_group - 1, votes.per_item - 1)

    @cached_property
    def item_classes(self) -> np.ndarray:
        """The class under which each item's consistency is drawn."""
        return self.dataset.gold if self.basis == "gold" else main_labels(self.dataset)

    def consistency_by_class(self) -> pd.DataFrame:
        """Return how many `items` of each `class` have each consistency `score`."""
        scores = self.shown_consistency
        kept = np.isfinite(scores) & (self.item_classes != NONE)
        frame = pd.DataFrame({"class": self.item_classes[kept], "score": scores[kept]})
        counts = frame.groupby(["class", "score"]).size().reset_index(name="items")
        return counts.assign(**{"class": self.dataset.class_names(counts["class"].to_numpy())})

    @cached_property
    def shown_consistency(self) -> np.ndarray:
        """The consistency as it is drawn. More than six distinct scores are rounded to quarters."""
        few = len(np.unique(self.consistency)) <= 6
        return self.consistency.round(2) if few else (self.consistency * 4).round() / 4

    def items(self, code: int, score: float) -> pd.DataFrame:
        """Return the items of one class that have one consistency score, with their labels."""
        rows = np.flatnonzero((self.item_classes == code) & (self.shown_consistency == score))
        return self.dataset.shown(rows).assign(labels=in_words(self.dataset, rows))

    def mistakes(self, annotator: int, true: int, given: int) -> pd.DataFrame:
        """Return the items behind one cell of an annotator's confusion matrix."""
        return self.dataset.shown(self.scores.items_in(annotator, true, given))

    def table(self) -> pd.DataFrame:
        """Return a row for each annotator: the accuracy with its interval, `matched` and any flag.

        `matched` is the share of their labels that match the others' consensus. An estimated
        accuracy has no value until its interval is narrow.
        Where models are marked it has their `kind`, and on a scale the mean error and the lean.
        """
        table = (self.estimated or self.measured).table.rename(columns={"share": "accuracy"})
        if self.estimated:
            table["accuracy"] = table["accuracy"].where(table["high"] - table["low"] <= 2 * PRECISE)
        table.insert(0, "annotator", self.dataset.annotators)
        table.insert(6, "matched", self.matched.table["share"])
        table = table.assign(scored=self.scores.table["scored"], flag=self.advice.flags)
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
        for number, own in votes.of_each().items() if self.dataset.ordered else ():
            key = Superpopulation(self.scores.true)
            work = Measurement(key, own, votes.labels[own], votes.n_classes)
            if measured := self._by_checks[number] if self.scores is self.estimated else work:
                found[number] = steps_off(measured, len(found))
        return found

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The lowest and the highest of the shown scores: of all, or of people and models apart."""
        groups = {self.who: ~self.is_model}
        if self.is_model.any():
            groups = {"the people": ~self.is_model, "the models": self.is_model}
        shares = {who: self.scores.table["share"][own].dropna() for who, own in groups.items()}
        return {who: (each.min(), each.max()) for who, each in shares.items() if len(each)}

    @cached_property
    def named(self) -> pd.DataFrame:
        """The shown scores, by name."""
        table = self.scores.table.assign(flag=self.advice.flags)
        return table.set_axis(pd.Index(self.dataset.annotators, name="annotator")).reset_index()

    def pairs(self) -> pd.DataFrame:
        """Return each pair of annotators by name, with their shared items and their kappa."""
        names, pairs = np.array(self.dataset.annotators, object), self.agreement.pairs
        return pairs.assign(first=names[pairs["first"]], second=names[pairs["second"]])

    def pooled_confusion(self) -> np.ndarray:
        labels = self.dataset.votes().labels
        return count_pairs(self.scores.true, labels, len(self.dataset.classes))

    def by_class(self) -> pd.DataFrame:
        """Return the precision and the recall of each annotator on each class."""
        names = [self.dataset.annotators, self.dataset.classes]
        index = pd.MultiIndex.from_product(names, names=["annotator", "class"])
        values = {"precision": self.scores.precision.ravel(), "recall": self.scores.recall.ravel()}
        return pd.DataFrame(values, index).reset_index()

    @property
    def finding(self) -> str:
        return messages.annotators.finding(self)

    @property
    def notes(self) -> list[str]:
        notes, scored = (
            [*scale_notes(self.dataset), *self.agreement.notes],
            self.measured.table["scored"],
        )
        if not self.dataset.annotators:
            return [*notes, messages.annotators.no_annotators(self.dataset.name)]
        if self.basis != "gold":
            notes.append(
                messages.estimate.by_checks()
                if self.estimated
                else messages.annotators.unmeasured()
            )
        elif unscored := np.array(self.dataset.annotators)[scored == 0].tolist():
            notes.append(messages.annotators.without_gold(unscored))
        if self.scores is self.matched:
            notes.append(messages.annotators.matched())
            if self.within:
                notes.append(messages.annotators.models_beside_people())
        if scored.all() and np.isnan([self.measured.precision, self.measured.recall]).any():
            notes.append(messages.annotators.undefined_by_class())
        return notes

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
            "basis": self.basis,
            "matched": dict(zip(self.dataset.annotators, self.matched.table["share"], strict=True)),
            **self._summary(self.measured),
            "estimated": self.estimated
            and {"reference": self.estimated.basis, **self._summary(self.estimated)},
            **{
                key: dict(zip(table["annotator"], values, strict=True))
                for key, values in pd.DataFrame(self.steps, dtype=object).items()
            },
            "flags": dict(table.loc[table["flag"] != "", ["annotator", "flag"]].to_numpy()),
            **self.advice.summary(),
            "combining": self.combining
            and {"accuracy": self.combining.accuracy, "winner": self.combining.winner},
            "notes": self.notes,
        }
        return plain(content)

    def _summary(self, scores: Scores) -> dict[str, Any]:
        table = scores.table
        columns = {
            "accuracy": table["share"],
            "accuracy_interval": table[["low", "high"]].to_numpy(),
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
    result = _analyse(context_of(load_dataset(dataset)), groups, seed)
    # A copy has no advice yet. That of a question also follows the file's other questions.
    return replace(result) if result.dataset.parent else result


@per_context
def _analyse(context: Context, groups: bool, seed: int) -> AnnotatorsResult:
    return AnnotatorsResult(context, context.dataset.by_group if groups else context.dataset, seed)


@lru_cache(maxsize=256)  # A file may have more questions than there are versions in memory.
def _totals(dataset: Dataset, groups: bool, checks: object) -> dict[str, pd.DataFrame]:
    """Return one question's totals. Its `checks` are here to be part of the cache's key."""
    return _analyse(context_of(dataset), groups, 0).totals


@per_version
def _agreement(dataset: Dataset, seed: int) -> tuple[Agreement, dict[str, Agreement]]:
    votes, people = dataset.votes(), by_people(dataset)
    kinds = {"people": people, "models": ~people} if people.any() and not people.all() else {}
    measure = partial(measure_agreement, seed=seed, ordered=dataset.ordered)
    return measure(votes), {kind: measure(votes.subset(kept)) for kind, kept in kinds.items()}
