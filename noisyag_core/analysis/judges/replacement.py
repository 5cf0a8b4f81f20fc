"""Can a model replace one of the people? The alternative annotator test, in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.results import Result
from noisyag_core.stats.judges import FEWEST_ITEMS, Contests
from noisyag_core.wording import counted, figure, listed, percent, quoted

EPSILON = 0.1
EPSILONS = np.arange(31) / 100
"""Those on the slider, and among which the smallest that passes is sought."""
_LOW_ALPHA = 0.4


@dataclass(frozen=True, repr=False)
class Replacement(Result):
    """Each model's verdict at one ε, the lead that a person may have and still be replaced.

    Attributes:
        people_alpha: Krippendorff's α among the people, which is the ordinal one on a scale.
    """

    dataset: Dataset
    contests: Mapping[str, Contests]
    epsilon: float
    people_alpha: float | None

    @property
    def tested(self) -> list[str]:
        """The models that have a verdict, by falling advantage."""
        held = {name: each.advantage for name, each in self.contests.items()}
        advantages = {name: value for name, value in held.items() if value is not None}
        return sorted(advantages, key=lambda name: -advantages[name])

    def passes_from(self, model: str) -> float | None:
        """The smallest of `EPSILONS` at which the model passes."""
        return next((float(each) for each in EPSILONS if self.contests[model].passed(each)), None)

    def figures(self, model: str) -> dict[str, Any]:
        contests = self.contests[model]
        return {
            "passed": contests.passed(self.epsilon),
            "winning_rate": contests.winning_rate(self.epsilon),
            "advantage": contests.advantage,
            "people_tested": len(contests.people),
            "passes_from": self.passes_from(model),
        }

    def table(self) -> pd.DataFrame:
        """A row for each model, the tested ones first."""
        names = dict.fromkeys([*self.tested, *self.contests])
        return pd.DataFrame([{"model": name, **self.figures(name)} for name in names])

    def by_person(self, model: str) -> pd.DataFrame:
        """One model's contest with each tested person. `p` is corrected for their number."""
        contests = self.contests[model]
        columns = {
            "person": [self.dataset.annotators[number] for number in contests.people],
            "items": contests.items,
            "model_wins": contests.model_wins,
            "person_wins": contests.person_wins,
            "p": contests.p_values(self.epsilon),
            "replaced": contests.replaced(self.epsilon),
        }
        return pd.DataFrame(columns)

    @property
    def finding(self) -> str:
        if not (tested := self.tested):
            nearest = max(self.contests, key=self._most_shared)
            return self._missing(nearest, "a model" if len(self.contests) > 1 else "")
        passed = [name for name in tested if self.contests[name].passed(self.epsilon)]
        if len(tested) == 1:
            return self.verdict(tested[0])
        at = f"At ε = {self.epsilon:g},"
        if not passed:
            return f"{at} none of the {len(tested)} models is shown able to replace a person."
        if len(passed) == len(tested):
            return f"{at} each of the {len(tested)} models can replace one of the people."
        return (
            f"{at} {len(passed)} of the {len(tested)} models can replace one of the people: "
            f"{listed(passed)}."
        )

    def verdict(self, model: str) -> str:
        """Whether the model passes, why, and what would change that."""
        contests, least = self.contests[model], self.passes_from(model)
        if not len(contests.people):
            return self._missing(model)
        won = int(contests.replaced(self.epsilon).sum())
        record = (
            f"With ε = {self.epsilon:g} in its favour, it is shown to agree with the other people "
            f"as well as {won} of the {counted(len(contests.people), 'person', 'people')} tested, "
            "and a pass takes half."
        )
        if contests.passed(self.epsilon):
            margin = "It passes with no allowance at all." if least == 0 else ""
            if least and least <= self.epsilon:
                margin = f"It passes down to ε = {least:g}."
            return f"{quoted(model)} can replace one of the people. {record} {margin}".strip()
        within = (contests.person_wins - contests.model_wins < self.epsilon).mean() >= 0.5
        why = (
            "It looks close enough, so more items labelled by the people may settle it."
            if within
            else f"The people are ahead by more than ε: it is at least as close as they are on "
            f"only {percent(contests.advantage, 0)} of the items."
        )
        hope = f" It would pass at ε = {least:g}." if least else ""
        return f"{quoted(model)} is not shown able to replace a person. {record} {why}{hope}"

    def _most_shared(self, model: str) -> int:
        return int(self.contests[model].shared.max())

    def _missing(self, model: str, subject: str = "") -> str:
        people = len(self.dataset.annotators) - len(self.dataset.models)
        needs = (
            f"It is too early to say whether {subject or quoted(model)} can replace a person. The "
            f"test needs {FEWEST_ITEMS} of its items labelled by the same two people, or better "
            "three"
        )
        if self.dataset.anonymous:
            return f"{needs}. These votes do not say who gave them."
        if people < 2:
            return f"{needs}. This dataset has {'one person' if people else 'no people'}."
        if not (most := self._most_shared(model)):
            return f"{needs}. None has labels from two people."
        return f"{needs}. The busiest person has {most}, and so needs {FEWEST_ITEMS - most} more."

    @property
    def notes(self) -> tuple[str, ...]:
        if not (tested := self.tested):
            return (self.finding,)
        notes = [self._missing(name) for name in self.contests if name not in tested]
        contests = self.contests[tested[0]]
        if left_out := int(np.count_nonzero(contests.shared)) - len(contests.people):
            notes.append(
                f"{counted(left_out, 'person has', 'people have')} fewer than {FEWEST_ITEMS} "
                f"items with {quoted(tested[0])} and another person, and so no test."
            )
        if np.count_nonzero(contests.shared) == 2:
            notes.append(
                "With two people, each is judged by the other alone, so one person's habits can "
                "decide the verdict. A third makes it firmer."
            )
        alpha = f"{'ordinal ' * self.dataset.ordered}α {figure(self.people_alpha, 2)}"
        if self.people_alpha is not None and self.people_alpha < _LOW_ALPHA:
            notes.append(
                f"The people agree little with each other ({alpha}), which makes them easy to "
                "match. Use a smaller ε."
            )
        elif self.people_alpha is not None:
            notes.append(
                f"A pass means as good as these people ({alpha} among them), which need not be "
                "right."
            )
        return tuple(notes)
