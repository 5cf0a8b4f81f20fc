"""What an estimate rests on, and how to say so. With no check, labels can only suggest a figure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from noisyag_core.stats.confident_learning import confident_chances
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.dawid_skene import DawidSkene
from noisyag_core.stats.evidence import FEWEST_TEXTS, Evidence
from noisyag_core.stats.inference import Interval, Sample, checks_needed
from noisyag_core.stats.votes import FEWEST_SHARED, Votes
from noisyag_core.wording import counted, percent, spanned

Basis = Literal["gold", "checks", "disagreement", "model", "none"]
Pooling = Literal["no", "votes", "everything"]
"""What a label set was pooled from. Those sources cannot also grade it."""
CAVEATS = {
    "checks": (
        "Estimated from the checks, with a model's help. The model narrows the intervals, and "
        "cannot bias them. The checks themselves are taken to be right."
    ),
    "disagreement": (
        "This is what the annotators' disagreement suggests, not a measurement. A mistake that "
        "they share is invisible to it, so the true error rate can be several times as high."
    ),
    "model": (
        "This is what a model's predictions suggest, not a measurement. A mistake that annotators "
        "share is invisible to it, as it learns that mistake, and its own errors count as noise."
    ),
}
MARGIN = 0.05
_TOO_WIDE = 0.25
"""Past this half-width, a finding gives only the interval."""


@dataclass(frozen=True, eq=False)
class Knowledge:
    """`sample` gives any figure. If the basis is `none`, `reason` says why there is no sample."""

    basis: Basis
    sample: Sample | None = None
    reason: str = ""

    def class_shares(self, rows: np.ndarray, classes: int) -> list[Interval | None]:
        if not (sample := self.sample):
            return [None] * classes
        found = [sample.agreement(rows, np.full(len(rows), code)) for code in range(classes)]
        total = sum(each.value for each in found if each)  # A share below zero was cut off.
        return [
            each and replace(each, value=max(each.value / total, each.low or 0)) for each in found
        ]

    def checks_wanted(self, rate: Interval | None, items: int, checks: int) -> int:
        """About how many more random checks would measure the rate to within `MARGIN`."""
        if rate and rate.half_width is not None and rate.half_width <= MARGIN:
            return 0
        # What the labels suggest runs low, so plan for twice that, and for a fifth at least.
        guess = rate.value * (2 if rate.half_width is None else 1) if rate else 0.5
        design = self.sample.design if self.sample else None
        draws = int(design.drawn.sum()) if design else checks * (self.basis == "gold")
        wanted = checks_needed(float(np.clip(guess, 0.2, 0.5)), items, MARGIN) - draws
        if draws >= 30 and rate and rate.half_width:
            wanted = min(wanted, round(draws * ((rate.half_width / MARGIN) ** 2 - 1)))
        return min(max(10, -(-wanted // 10) * 10), items - checks)

    def resting_on(self, checks: int) -> str:
        """The basis and its count, in a few words."""
        return {
            "gold": f"gold on {counted(checks, 'item')}",
            "checks": counted(checks, "check"),
            "disagreement": "disagreement alone",
            "model": "a model alone",
            "none": "no checks",
        }[self.basis]

    def finding(self, name: str, rate: Interval | None, checks: int, wanted: int) -> str:
        measure = f" About {counted(wanted, 'random check')} would measure it to ±5 points."
        if rate is None:
            reason = self.reason or "None of its items has gold."
            return f"The error rate of {name} is not known. {reason}{measure * bool(wanted)}"
        if rate.half_width is None:
            source = "A model" if self.basis == "model" else "The annotators' disagreement"
            return (
                f"The error rate of {name} is not measured. {source} suggests "
                f"{percent(rate.value, 0)}, but cannot see mistakes that annotators share.{measure}"
            )
        if rate.half_width > _TOO_WIDE:
            return (
                f"By {self.resting_on(checks)}, anything from {spanned(rate, 0)} of the labels in "
                f"{name} may be wrong (95% interval)."
            )
        within = f"95% interval {spanned(rate)}, " * (rate.half_width > 0)
        about = "About " * (self.basis == "checks" and rate.half_width > 0)
        return (
            f"{about}{percent(rate.value)} of the labels in {name} are wrong "
            f"({within}from {self.resting_on(checks)})."
        )


def for_every_item(rows: np.ndarray, chances: np.ndarray) -> np.ndarray:
    whole = np.tile(chances.mean(0), (len(rows), 1))
    whole[rows] = chances
    return whole


def suggested(
    votes: Votes,
    rows: np.ndarray,
    pooled: Pooling,
    consensus: Callable[[], DawidSkene],
    gather: Callable[[], Evidence],
) -> Knowledge:
    """What the labelled `rows` suggest by themselves: by their disagreement, or else by a model."""
    nothing = np.full(len(rows), NONE)
    mostly_pooled = 2 * (votes.per_item > 1).sum() > rows.sum()
    if pooled == "everything":
        return Knowledge("none", reason="A consensus cannot grade itself.")
    if votes.enough_overlap and not (pooled == "votes" and mostly_pooled):
        found = consensus().posterior(np.flatnonzero(rows))
        return Knowledge("disagreement", Sample(nothing, for_every_item(rows, found)))
    shared = int((votes.per_item > 1).sum())
    if votes.enough_overlap:
        reason = "A consensus cannot be graded by its own votes"
    elif shared:
        reason = f"Too few items have two labels ({shared}, where it takes {FEWEST_SHARED})"
    else:
        reason = "No item has two labels"
    if rows.sum() >= FEWEST_TEXTS:
        evidence = gather()
        if evidence.can_estimate:
            found = confident_chances(evidence.labels, evidence.sources["model"])
            rare = np.isin(evidence.labels, evidence.rare)
            found[rare] = np.eye(evidence.classes)[evidence.labels[rare]]
            return Knowledge("model", Sample(nothing, for_every_item(rows, found)))
        if evidence.skill is not None:
            weak = (
                "is near chance" if evidence.near_chance else "errs too often to judge the labels"
            )
            return Knowledge("none", reason=f"{reason}, and a model of these texts {weak}.")
    return Knowledge("none", reason=f"{reason}, and a model needs {FEWEST_TEXTS} labelled texts.")


def figures_table(*figures: Mapping[Any, Interval | None]) -> pd.DataFrame:
    """Error rates, class shares and accuracies, each with its 95% interval from `low` to `high`."""
    rows = [
        {"figure": title, "of": name, **vars(found)}
        for title, named in zip(("Error rate", "Class share", "Accuracy"), figures, strict=True)
        for name, found in named.items()
        if found
    ]
    table = pd.DataFrame(rows, columns=["figure", "of", "value", "low", "high"])
    return table.astype(dict.fromkeys(table.columns[2:], float))
