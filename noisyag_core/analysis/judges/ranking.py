"""Which model is really better? `evaluate`, and the ranking that it shares with the judges."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import gold_warning
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import voting
from noisyag_core.labels.context import Context, context_of
from noisyag_core.labels.draws import Column
from noisyag_core.labels.label_sets import default_label_set, label_set, own_name
from noisyag_core.labels.types import LabelSet
from noisyag_core.results import Result, plain
from noisyag_core.stats.accuracy import StepsOff, macro_f1, steps_off
from noisyag_core.stats.counts import NONE, Z
from noisyag_core.stats.inference import Interval, Sample, Superpopulation, ends, paired_gain
from noisyag_core.stats.measurement import Measurement
from noisyag_core.stats.selection import ONE_ELSEWHERE

Against = Literal["checks", "people"]
LEVEL = 0.05
LOOKS = {25: 0.1, 50: 0.5, 100: 0.2, 200: 0.1, 400: 0.05, 800: 0.03, 1600: 0.02}
"""While a review goes on, a gap is tested only at these numbers of draws on which its two models
differ. Each look spends its share of the level, so watching cannot raise the chance of an error."""


@dataclass(frozen=True, eq=False)
class AnswerKey:
    """The classes that count as right.

    Attributes:
        title: What they are, to follow "against" in a sentence.
        sample: The items whose class is known. From a review, it has only the draws since which
            nothing has changed.
        context: Where the classes come from random checks, it says which of those measure what.
    """

    basis: Against
    title: str
    sample: Sample | Superpopulation
    notes: tuple[str, ...] = ()
    context: Context | None = None

    @property
    def known(self) -> np.ndarray:
        return self.sample.known

    def measure(self, column: Column, classes: int) -> Measurement | None:
        if self.context:
            return self.context.measure(column)
        return Measurement.of(self.sample, column.labels, classes)

    @classmethod
    def of_checks(cls, dataset: Dataset) -> "AnswerKey | None":
        """Make the key behind the one estimate, where that rests on gold or on random checks."""
        context = context_of(dataset)
        if (sample := context.sample()) is None:
            return None
        checks, notes = int((sample.known != NONE).sum()), gold_warning(dataset)
        title = messages.estimate.resting_on(context.basis, checks)
        if context.basis == "gold":
            return cls("checks", title, Superpopulation(dataset.gold), notes)
        notes = (messages.estimate.by_checks(), *context.checks.notes, *notes)
        return cls("checks", title, sample, notes, context)

    @classmethod
    def of_people(cls, dataset: Dataset, seed: int) -> "AnswerKey | None":
        people = dataset.votes().subset(voting.by_people(dataset))
        if not (count := int(np.count_nonzero(people.per_item))):
            return None
        known = np.where(people.per_item > 0, voting.majority(dataset, seed), NONE)
        kind = "labels" if not people.overlap else "median" if dataset.ordered else "majority"
        are_some = np.count_nonzero(dataset.votes().per_item) > count
        notes = (messages.judges.only_agreement(bool(are_some)),)
        title = messages.judges.people(kind, items=count)
        return cls("people", title, Superpopulation(known), notes)


@dataclass(frozen=True, repr=False)
class Ranking(Result):
    """Each model's accuracy, the gaps between them, and the winner if there is one.

    Attributes:
        labels: Each model's label for every item, or -1. Their names are those of label sets.
        key: Without one, there is only the agreement with the `given` labels.
    """

    dataset: Dataset
    labels: Mapping[str, np.ndarray]
    key: AnswerKey | None
    given: LabelSet | None = None

    def _own(self, model: str) -> tuple[np.ndarray, np.ndarray]:
        rows = np.flatnonzero(self.labels[model] != NONE)
        return rows, self.labels[model][rows]

    @cached_property
    def agreement(self) -> dict[str, float | None]:
        given = Superpopulation(
            self.given.labels if self.given else np.full(len(self.dataset), NONE)
        )
        found = {name: given.agreement(*self._own(name)) for name in self.labels}
        return {name: share.value if share else None for name, share in found.items()}

    @cached_property
    def _columns(self) -> dict[str, Column]:
        def with_its_past(name: str) -> Column:
            own = own_name(name) if name in self.dataset.models else name
            return Column(
                self.labels[name], lambda then: label_set(self.dataset, own).column.as_drawn(then)
            )

        return {name: with_its_past(name) for name in self.labels}

    @cached_property
    def _measured(self) -> dict[str, Measurement]:
        """By model, for those that some check measures."""
        classes, key = len(self.dataset.classes), self.key
        found = {n: key and key.measure(column, classes) for n, column in self._columns.items()}
        return {name: each for name, each in found.items() if each and self._count(each)}

    def _count(self, found: Measurement) -> int:
        if self.key and self.key.context:
            return int(self.key.context.draws.is_answered[found.draws].sum())
        return int((found.sample.known[found.rows] != NONE).sum())

    @property
    def checks(self) -> dict[str, int]:
        """How many checks measure each model. None from before it came does, unless it is blind."""
        return {
            n: self._count(self._measured[n]) if n in self._measured else 0 for n in self.labels
        }

    @property
    def unmeasured(self) -> list[str]:
        """The models that no check measures, although there are checks."""
        return [name for name in self.labels if self.key and name not in self._measured]

    @cached_property
    def accuracy(self) -> dict[str, Interval]:
        """Of the models that can be scored, the best first."""
        found = {name: each.agreement() for name, each in self._measured.items()}
        scored = [(name, interval) for name, interval in found.items() if interval]
        return dict(sorted(scored, key=lambda entry: -entry[1].value))

    @cached_property
    def macro_f1(self) -> dict[str, Interval | None]:
        return {name: macro_f1(self._measured[name]) for name in self.accuracy}

    def _contested(self, one: str, other: str) -> tuple[np.ndarray, int]:
        """Return the rows on which two models differ, and the number that both labelled."""
        first, second = self.labels[one], self.labels[other]
        both = (first != NONE) & (second != NONE)
        return np.flatnonzero(both & (first != second)), int(both.sum())

    def _lead(self, one: str, other: str, end: int | None = None) -> Measurement | None:
        """Return what the draws, or the first so many choices, say of one model's lead."""
        if not (self.key and self.key.context and {one, other} <= {*self._measured}):
            return None
        evidence = self.key.context.evidence()
        evidence = evidence if end is None else evidence.until(end)
        return evidence.measure(self._columns[one], self._columns[other])

    def gap(self, one: str, other: str) -> Interval | None:
        """Return the first model's lead in accuracy, on the items that both labelled."""
        if not self.key or self.key.context:
            lead = self._lead(one, other)
            return lead.agreement() if lead else None
        rows, both = self._contested(one, other)
        if not len(rows):
            return Interval(0.0, 0.0, 0.0) if both else None
        hits = np.eye(len(self.dataset.classes), dtype=np.int8)
        scores = hits[self.labels[one][rows]] - hits[self.labels[other][rows]]
        found = self.key.sample.mean(rows, scores)
        return found and Interval(*(end * len(rows) / both for end in ends(found)))

    @cached_property
    def gaps(self) -> dict[str, Interval | None]:
        """The best model's lead over each other."""
        names = list(self.accuracy)
        return {name: self.gap(names[0], name) for name in names[1:]}

    def _critical(self, spent: float) -> float:
        """Return how many 95% margins a lead must be, for a look that spends a share of the level.

        The level is divided among the models, since any of them could come out ahead by chance.
        """
        return float(ndtri(1 - LEVEL * spent / len(self.labels))) / Z

    def _is_right(self, model: str) -> np.ndarray:
        """Mark the labels that the key accepts. An answer may accept several classes."""
        assert self.key
        labels, known = self.labels[model], self.key.known
        return labels == (
            self.key.context.checks.excusing(known, labels) if self.key.context else known
        )

    def is_ahead(self, one: str, other: str) -> bool:
        """Tell whether the first model is shown to be better, on other items like these too."""
        gap, spent, luck_of_items = self.gap(one, other), 1.0, 0.0
        if not (self.key and gap and gap.value > 0):
            return False
        if self.key.context and (lead := self._lead(one, other)):
            draws, (rows, both) = self.key.context.draws, self._contested(one, other)
            is_known = self.key.context.checks.answered | (self.key.known != NONE)
            if is_known[rows].all():
                # The gap is now exact. Only checks that came after both models speak beyond it.
                rows = np.setdiff1d(rows, draws.places[: min(lead.draws, default=None)])
                rights = self._is_right(other)[rows], self._is_right(one)[rows]
                gap = paired_gain(*rights) if len(rows) else None
            else:
                # The interval is for these items. Even equal models differ on them by up to this.
                luck_of_items = Z * len(rows) ** 0.5 / both
                if draws.checks.draws:
                    if not (look := max((n for n in LOOKS if n <= len(lead.draws)), default=0)):
                        return False
                    then, spent = self._lead(one, other, lead.draws[look - 1] + 1), LOOKS[look]
                    gap = then.agreement() if then else None
        if gap is None:
            return False
        return gap.value > np.hypot(gap.value - gap.low, luck_of_items) * self._critical(spent)

    @cached_property
    def behind(self) -> list[str]:
        """The models that the best one is shown to beat."""
        return [name for name in self.gaps if self.is_ahead(next(iter(self.accuracy)), name)]

    def is_behind(self, model: str) -> bool:
        return model in self.behind

    @property
    def winner(self) -> str | None:
        return next(iter(self.accuracy)) if 0 < len(self.behind) == len(self.labels) - 1 else None

    @property
    def checks_wanted(self) -> int:
        """About how many more checks to compare would settle it, if the gap stayed as it seems."""
        rivals = [*dict.fromkeys([*self.accuracy, *self.labels])]
        open_rivals = [name for name in rivals[1:] if name not in self.behind]
        if not open_rivals or (self.key and not self.key.context):
            return 0
        (rows, _), gap = self._contested(rivals[0], open_rivals[0]), self.gaps.get(open_rivals[0])
        lead = self._lead(rivals[0], open_rivals[0])
        draws, wanted = len(lead.draws) if lead else 0, max(LOOKS, key=LOOKS.__getitem__)
        if gap and draws >= min(LOOKS):
            margin = 1.3 * gap.half_width * draws**0.5  # With a third to spare, for four in five.
            enough = (
                n for n in LOOKS if abs(gap.value) * n**0.5 > margin * self._critical(LOOKS[n])
            )
            wanted = next((n for n in enough if n > draws), max(LOOKS))
        unchecked = (self.key.known[rows] == NONE).sum() if self.key else len(rows)
        more = np.clip(wanted - draws, 0, unchecked) * ONE_ELSEWHERE / (ONE_ELSEWHERE - 1)
        return int(np.ceil(more))

    def steps(self, model: str) -> StepsOff:
        is_scored = self.dataset.ordered and model in self._measured
        return steps_off(self._measured[model], len(self.labels)) if is_scored else StepsOff()

    def figures(self, model: str) -> dict[str, Any]:
        scores = {"accuracy": self.accuracy.get(model), "gap": self.gaps.get(model)}
        return scores | vars(self.steps(model))

    def table(self) -> pd.DataFrame:
        """A row for each model, the best first. `behind` is its gap to the best."""
        models = [*dict.fromkeys([*self.accuracy, *self.labels])]
        rows = [
            (name, *ends(self.accuracy.get(name), vague=False), *ends(self.gaps.get(name)))
            for name in models
        ]
        score = "agreement" if self.key and self.key.basis == "people" else "accuracy"
        names = ["model", score, "low", "high", "behind", "at_least", "at_most"]
        table = pd.DataFrame(rows, columns=names)
        table["macro_f1"] = [ends(self.macro_f1.get(name), vague=False)[0] for name in models]
        if self.given:
            table["agreement"] = table["model"].map(self.agreement).astype(float)
        if len({*self.checks.values()}) > 1:
            table["checks"] = table["model"].map(self.checks)
        return table.join(pd.DataFrame(map(self.steps, models))) if self.dataset.ordered else table

    def mistakes(self, model: str) -> pd.DataFrame:
        """The known items that the model got wrong. On a scale, the furthest off come first."""
        assert self.key
        labels, known = self.labels[model], self.key.known
        rows = np.flatnonzero((labels != NONE) & (known != NONE) & ~self._is_right(model))
        if self.dataset.ordered:
            rows = rows[np.argsort(-abs(labels - known)[rows], kind="stable")]
        right = "people" if self.key.basis == "people" else "checked"
        columns = {"label": labels[rows], right: known[rows]}
        named = {name: self.dataset.class_names(codes) for name, codes in columns.items()}
        return self.dataset.shown(rows).assign(**named)

    @property
    def finding(self) -> str:
        return messages.ranking.ranking(self)

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag evaluate --json` prints them."""
        scores: dict[str, Mapping] = {
            "agreement": self.agreement,
            "accuracy": self.accuracy,
            "macro_f1": self.macro_f1,
            "checks": self.checks,
            "answered": {name: (each != NONE).sum() for name, each in self.labels.items()},
        }
        names = [*self.labels]
        notes = [*self.key.notes] if self.key else [messages.judges.unchecked()]
        if self.unmeasured:
            notes.append(messages.ranking.unmeasured(self.unmeasured))
        content = {
            "labels": self.given and self.given.name,
            "checks": (self.key.known != NONE).sum() if self.key else 0,
            "models": {n: {key: each.get(n) for key, each in scores.items()} for n in names},
            "gaps": {one: {n: self.gap(one, n) for n in names if n != one} for one in names},
            "winner": self.winner,
            "checks_wanted": self.checks_wanted,
            "notes": notes if self.given else [*notes, messages.judges.no_labels()],
        }
        return plain(content)


def evaluate(dataset: Dataset | str, labels: str | None = None, *, seed: int = 0) -> Ranking:
    """Score the annotators that are marked as models, on a test set whose labels may be wrong.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to give their agreement with. By default, the dashboard's first.
        seed: Draws the label set.

    Returns:
        A result with each model's `agreement`, and from the gold or `checks` that measure it, its
        `accuracy` and `macro_f1`. It has a `winner` only where those support one.

    Example:
        >>> noisyag.evaluate("demo-judges").winner
        'simulated_large'
    """
    dataset = load_dataset(dataset)
    if not dataset.models:
        raise InputError(messages.judges.no_models(dataset.name))
    given = label_set(dataset, labels or default_label_set(dataset), seed)
    if given.pooled != "no" and given.name not in dataset.ready_made:  # No prediction votes.
        rows = dataset.votes().rows[voting.by_people(dataset)]
        by_people = np.where(np.isin(np.arange(len(dataset)), rows), given.labels, NONE)
        given = LabelSet(dataset, given.name, by_people)
    has_labels = (given.labels != NONE).any()
    models = voting.labels_of_models(dataset)
    return Ranking(dataset, models, AnswerKey.of_checks(dataset), given if has_labels else None)
