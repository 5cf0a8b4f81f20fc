"""Can a model replace one of the people? The alternative annotator test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.results import Result
from noisyag_core.stats.judges import FEWEST_ITEMS, Contests

EPSILON = 0.1
EPSILONS = np.arange(31) / 100
"""Those on the slider, and among which the smallest that passes is sought."""
_LOW_ALPHA = 0.4


@dataclass(frozen=True, repr=False)
class Replacement(Result):
    """Each model's verdict at one ε, the lead that a person may have and still be replaced.

    Attributes:
        constant: The contests of a model that gives every item the people's commonest label.
        people_alpha: Krippendorff's α among the people, which is the ordinal one on a scale.
    """

    dataset: Dataset
    contests: Mapping[str, Contests]
    constant: Contests
    epsilon: float
    people_alpha: float | None

    @property
    def tested(self) -> list[str]:
        """The models that have a verdict, by falling advantage."""
        held = {name: each.advantage for name, each in self.contests.items()}
        advantages = {name: value for name, value in held.items() if value is not None}
        return sorted(advantages, key=lambda name: -advantages[name])

    def passes_from(self, model: str) -> float | None:
        """Return the smallest of `EPSILONS` at which the model passes."""
        return next((float(each) for each in EPSILONS if self.contests[model].passed(each)), None)

    def is_telling(self, model: str) -> bool:
        """Whether the model passes at an ε at which one label for everything would not.

        Where a class is rarer than ε, the test as published passes a model that never gives it.
        """
        least = self.passes_from(model)
        is_passed = bool(self.contests[model].passed(self.epsilon))
        return is_passed and not self.constant.passed(self.epsilon if least is None else least)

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
        """Return a row for each model, the tested ones first."""
        names = dict.fromkeys([*self.tested, *self.contests])
        return pd.DataFrame([{"model": name, **self.figures(name)} for name in names])

    def by_person(self, model: str) -> pd.DataFrame:
        """Return one model's contest with each tested person. `p` is corrected for their number."""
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
            nearest = max(self.contests, key=lambda name: self.contests[name].shared.max())
            return self._too_early(nearest, is_named=len(self.contests) == 1)
        if len(tested) == 1:
            return self.verdict(tested[0])
        passed = [*filter(self.is_telling, tested)]
        return messages.judges.verdicts(self.epsilon, passed, tested=len(tested))

    def verdict(self, model: str) -> str:
        """Say whether the model passes, why, and what would change that."""
        if not len((contests := self.contests[model]).people):
            return self._too_early(model)
        if contests.passed(self.epsilon) and not self.is_telling(model):
            return messages.judges.too_easy(model)
        least = self.passes_from(model)
        return messages.judges.replacement(model, contests, self.epsilon, least)

    def _too_early(self, model: str, is_named: bool = True) -> str:
        dataset = self.dataset
        return messages.judges.too_early(
            model=model if is_named else None,
            people=None if dataset.anonymous else len(dataset.annotators) - len(dataset.models),
            shared=int(self.contests[model].shared.max()),
            fewest=FEWEST_ITEMS,
        )

    @property
    def notes(self) -> tuple[str, ...]:
        if not (tested := self.tested):
            return (self.finding,)
        notes = [self._too_early(name) for name in self.contests if name not in tested]
        contests = self.contests[tested[0]]
        if left_out := int(np.count_nonzero(contests.shared)) - len(contests.people):
            notes.append(messages.judges.untested(left_out, tested[0], FEWEST_ITEMS))
        if np.count_nonzero(contests.shared) == 2:
            notes.append(messages.judges.two_people())
        if (alpha := self.people_alpha) is not None:
            say = (
                messages.judges.easy_to_match if alpha < _LOW_ALPHA else messages.judges.as_good_as
            )
            notes.append(say(alpha, self.dataset.ordered))
        return tuple(notes)
