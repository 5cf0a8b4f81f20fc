"""From class chances to a ranking of labels, and to targets for training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisyag_core.stats import posterior
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.evidence import FEWEST_IN_CLASS, Evidence
from noisyag_core.wording import counted, listed

FEWEST_TO_CALIBRATE = 20
"""With fewer checks that were drawn at random, a score is only a rank."""


@dataclass(frozen=True, eq=False)
class Ranking:
    """How suspect each label is.

    Attributes:
        known: Each checked item's class, and -1 for every other.
        blind: `posterior.left_out` of the evidence and those checks, by which checks are drawn.
        draws: How many of the checks were drawn at random.
    """

    evidence: Evidence
    labels: np.ndarray
    known: np.ndarray
    blind: np.ndarray
    draws: int
    ordered: bool = False

    @cached_property
    def chances(self) -> np.ndarray:
        return posterior.with_known(posterior.refined(self.evidence, self.known), self.known)

    @property
    def calibrated(self) -> bool:
        return self.draws >= FEWEST_TO_CALIBRATE

    @property
    def score_is(self) -> str:
        """`chance`, `distance` on a scale, `rank`, or `none` where nothing tells labels apart."""
        if self.calibrated:
            return "distance" if self.ordered else "chance"
        return "rank" if self.evidence.sources else "none"

    @cached_property
    def scores(self) -> np.ndarray:
        """From 0 to 1. A rank is the share of the unchecked labels that are less suspect."""
        scores = posterior.suspicion(self.chances, self.labels, self.ordered)
        if not self.calibrated:
            unchecked = scores[self.known == NONE] * bool(self.evidence.sources)
            scores[self.known == NONE] = np.sort(unchecked).searchsorted(unchecked) / len(unchecked)
        return scores

    @cached_property
    def order(self) -> np.ndarray:
        return np.argsort(-self.scores, kind="stable")

    @cached_property
    def suggested(self) -> np.ndarray:
        silent = (self.score_is == "none") & (self.known == NONE)
        return np.where(silent, self.labels, self.chances.argmax(1))

    def finding(self, name: str) -> str:
        unchecked = self.known == NONE
        if self.score_is == "none":
            cause = "Too few items have two labels"
            if self.evidence.near_chance:
                cause = "A model of these texts is near chance"
            return (
                f"No label in {name} can be singled out as suspect. {cause}, so only checks can "
                "tell."
            )
        if self.score_is == "rank":
            return (
                f"The labels in {name} are ranked, the most suspect first. Until "
                f"{FEWEST_TO_CALIBRATE} are checked at random, a score is a rank and not a chance."
            )
        likely = int((posterior.suspicion(self.chances, self.labels)[unchecked] > 0.5).sum())
        return (
            f"Of the {int(unchecked.sum()):,} unchecked labels in {name}, {likely:,} are more "
            "likely wrong than right, by chances fitted to "
            f"{counted(int((~unchecked).sum()), 'check')}."
        )

    def notes(self, classes: Sequence[object]) -> list[str]:
        notes, rare = [], [classes[code] for code in self.evidence.rare]
        if self.evidence.near_chance and self.score_is != "none":
            notes.append(
                "A model of these texts is near chance, so the ranking does not read them."
            )
        if rare and "model" in self.evidence.sources:
            notes.append(
                f"A class with fewer than {FEWEST_IN_CLASS} labels is too small to learn, and its "
                f"labels are not suspect for that alone: {listed(rare, 20)}."
            )
        return notes


def training_targets(evidence: Evidence, known: np.ndarray) -> np.ndarray:
    """The soft labels that `guided` and `NoiseRobustClassifier` train on."""
    return posterior.with_known(posterior.refined(evidence, known), known)
