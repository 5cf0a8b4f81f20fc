"""Did the review help? Runs that used its checks, against the same model without them.

Items with a known class that no run was trained on decide it, by one paired test. They are the test
items, if those have gold. Otherwise they are validation items, of which only those on which the
runs differ need a check. The test waits for the last of these checks, so looking early cannot raise
the chance of a wrong verdict, and the question always comes to an end.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import bdtr

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import reviewed_name, unreviewed_name
from noisyag_core.messages.gain import Change
from noisyag_core.runs.run import PLAIN, Run
from noisyag_core.stats.counts import NONE, Z
from noisyag_core.stats.inference import Interval, paired_gain
from noisyag_core.stats.selection import ONE_ELSEWHERE
from noisyag_core.training.plan import FEWEST_TO_SCORE

MOST_CONTESTED = 200
"""No more items than this have to be checked for a verdict."""
SMALLEST_GAIN = 0.01
"""Nobody is sent for more test items to find a smaller gain than this."""
_Z_OF_POWER = 0.84
"""The normal quantile with which a test finds a real gain four times in five."""
_GUIDED = "guided"


@dataclass(frozen=True)
class Gain:
    """A finished run, and those `after` a review: on the corrected labels, guided, or both."""

    before: Run
    after: tuple[Run, ...]

    @property
    def is_tested(self) -> bool:
        """Whether test items decide. Labels that are not gold would reward the shared mistakes."""
        return len(self.before.plan.test) >= FEWEST_TO_SCORE and self.before.record.test_is_gold

    @cached_property
    def _dataset(self) -> Dataset:
        return self.before.record.dataset()

    @cached_property
    def _predicted(self) -> np.ndarray:
        """Each run's class for each item, of shape (runs, items). `before` comes first."""
        runs, items = (self.before, *self.after), len(self._dataset)
        return np.array([run.predicted_classes(self._dataset)[:items] for run in runs])

    @cached_property
    def _differ(self) -> np.ndarray:
        return (self._predicted != self._predicted[0]).any(axis=0)

    @cached_property
    def _held_out(self) -> np.ndarray:
        """The rows that no run was trained on, or a random part if too many are contested."""
        rows = reduce(np.intersect1d, (run.plan.validation for run in (self.before, *self.after)))
        order = self._dataset.stream(0, "gain").random(len(self._dataset))
        rows = rows[np.argsort(order[rows])]
        return rows[self._differ[rows].cumsum() <= MOST_CONTESTED]

    @property
    def contested(self) -> np.ndarray:
        """Marks the held-out items on which the runs differ. The others cannot tell them apart."""
        return self._differ & np.isin(np.arange(len(self._dataset)), self._held_out)

    @property
    def awaited(self) -> int:
        """How many of the contested items must still be checked."""
        if self.is_tested:
            return 0
        checks = read_checks(self._dataset)
        return int((self.contested & (checks.known == NONE) & ~checks.seen).sum())

    def _on_checks(self, number: int) -> Interval:
        """Return the gain of the run `after[number]`. A skipped item counts for neither run."""
        checks = read_checks(self._dataset)
        before, after = (
            (checks.excusing(checks.known, predicted) == predicted)[self._held_out]
            for predicted in self._predicted[[0, number + 1]]
        )
        return _cautious_gain(before, after)

    @property
    def items(self) -> int:
        """How many items the verdict is about."""
        return len(self.before.plan.test if self.is_tested else self._held_out)

    @cached_property
    def changes(self) -> list[Change]:
        """What each run `after` gained. It is empty until every item that decides is known."""
        if self.awaited or not self.items:
            return []
        return [
            Change(
                is_guided=run.config.method == _GUIDED,
                gain=gain_on_test(self.before, run) if self.is_tested else self._on_checks(number),
            )
            for number, run in enumerate(self.after)
        ]

    @property
    def finding(self) -> str:
        if awaited := self.awaited:  # The goal `compare` also draws some items elsewhere.
            checks = int(np.ceil(awaited * ONE_ELSEWHERE / (ONE_ELSEWHERE - 1)))
            return messages.gain.awaits_checks(awaited, checks)
        unclear = [each for each in self.changes if not each.sign]
        wanted = max((items_needed(each.gain, self.items) for each in unclear), default=0)
        return messages.gain.finding(
            self.before.config.model, self.changes, self.items, self.is_tested, wanted
        )


def _cautious_gain(
    before: np.ndarray, after: np.ndarray, weights: np.ndarray | None = None
) -> Interval:
    """Return the paired gain, with an interval that reaches zero unless the sign test rules it out.

    On a few dozen differing items, the interval alone excludes zero too often.

    Args:
        before, after: Mark the items that each run has right.
    """
    gain = paired_gain(before, after, weights)
    counts = (after & ~before).sum(), (before & ~after).sum()
    if bdtr(min(counts), sum(counts), 0.5) <= 0.025:
        return gain
    return Interval(gain.value, min(gain.low, 0.0), max(gain.high, 0.0))


def items_needed(gain: Interval, items: int) -> int:
    """Return about how many test items would show a gain of this size, four times in five.

    Args:
        gain: As `items` items measure it.

    Returns:
        0 if these items show already that it is smaller than `SMALLEST_GAIN`.
    """
    if max(-gain.low, gain.high) < SMALLEST_GAIN:
        return 0
    ratio = gain.half_width * (Z + _Z_OF_POWER) / Z / max(abs(gain.value), SMALLEST_GAIN)
    return int(float(f"{items * max(ratio**2, 2):.2g}"))


def gain_of(runs: list[Run], labels: str | None = None) -> Gain | None:
    """Return the latest retraining among the runs, if its plain run is there too.

    Of the runs on the corrected labels, and of the guided ones, the newest is judged. No score
    picks it.
    """
    done = [run for run in runs if run.record.kind == "train" and run.status == "done"]
    retrainings: dict[Run, dict[bool, Run]] = {}
    for run in sorted(done, key=lambda run: -run.record.created):
        config, own = run.config, unreviewed_name(run.config.labels)
        is_guided = config.method == _GUIDED
        is_retrained = run.record.review and (is_guided or config.labels == reviewed_name(own))
        if not (is_retrained and own == unreviewed_name(labels or own) and run.dataset):
            continue
        plain = config.replace(labels=own, method=PLAIN if is_guided else config.method)
        same = (r for r in done if r.config == plain and r.record.address == run.record.address)
        if before := next((r for r in same if np.array_equal(r.plan.test, run.plan.test)), None):
            retrainings.setdefault(before, {}).setdefault(is_guided, run)
    for before, after in retrainings.items():
        return Gain(before, tuple(after[is_guided] for is_guided in sorted(after)))
    return None


def did_it_help(runs: list[Run], labels: str | None = None) -> str:
    """Return the finding of the latest retraining among the runs, or "" if there is none."""
    return gain.finding if (gain := gain_of(runs, labels)) else ""


def gain_on_test(before: Run, after: Run) -> Interval:
    """Return the gain in accuracy between two finished runs that have the same test items."""
    tested = (run.predictions().query("split == 'test'") for run in (before, after))
    old, new = ((rows["predicted"] == rows["gold"]).to_numpy() for rows in tested)
    return _cautious_gain(old, new, after.plan.test_weights)
