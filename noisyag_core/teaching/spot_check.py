"""A few random labels for a student to check, and the error rate that they suggest."""

from dataclasses import dataclass

import numpy as np

from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.data.vectors import need_texts
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, checks_needed
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import percent, spanned

CHECKS = 15
_LARGER = (CHECKS, 50, 250, 1000)


@dataclass(frozen=True)
class SpotCheck:
    """Each student has another `order` of the items, so a class sees how samples vary."""

    noise: NoiseResult
    order: np.ndarray
    options = ("The label is right", "The label is wrong")
    request = "Now judge each label."

    @property
    def texts(self) -> list[str]:
        return self.noise.label_set.dataset.items["text"].iloc[self.order[:CHECKS]].tolist()

    @property
    def hints(self) -> list[str]:
        given = self.noise.label_set
        return [f"Label: {given.dataset.classes[c]}" for c in given.labels[self.order[:CHECKS]]]

    def score(self, answers: np.ndarray) -> float:
        return float(answers.mean())

    def estimates(self, answers: np.ndarray) -> dict[str, Interval]:
        """The student's own, and those of gold on the same sample and on larger ones."""
        given, found = self.noise.label_set, {f"You, {len(answers)} checks": _share(answers)}
        if gold_suffices(given.dataset):
            rows = self.order[given.dataset.gold[self.order] != NONE]
            wrong = (given.labels != given.dataset.gold)[rows]
            found |= {f"Gold, {n:,} checks": _share(wrong[:n]) for n in _LARGER if n <= len(rows)}
        return found

    def finding(self, answers: np.ndarray) -> str:
        own, rate = _share(answers), self.noise.rate or 0.0
        holds = own.low <= rate <= own.high
        cause = " Your sample was unlucky, or you judge some texts differently." * (not holds)
        return (
            f"You found {answers.sum()} of {len(answers)} wrong, so you estimate "
            f"{percent(own.value, 0)}, with a 95% interval of {spanned(own, 0)}. The measured rate "
            f"of {percent(rate)} lies {'inside' if holds else 'outside'} it.{cause} About "
            f"{checks_needed(rate, len(self.order)):,} checks would narrow it to ±5 points."
        )


def _share(hits: np.ndarray) -> Interval:
    return Interval.wilson(hits.sum(), len(hits))


def spot_check(noise: NoiseResult, seed: int) -> SpotCheck:
    given = noise.label_set
    need_texts(given.dataset, "Checking")
    rows = np.flatnonzero((given.labels != NONE) & (given.dataset.items["text"] != "").to_numpy())
    return SpotCheck(noise, stream(seed, "spot check").permutation(rows))
