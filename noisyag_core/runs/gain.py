"""Did the review help? A run that used its checks, against the same model without them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from noisyag_core import messages
from noisyag_core.analysis.judges.ranking import AnswerKey, Ranking
from noisyag_core.labels.checks import read_checks, rows_of
from noisyag_core.labels.label_sets import reviewed_name, unreviewed_name
from noisyag_core.labels.splits import only
from noisyag_core.runs.run import PLAIN, Run
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Design, Interval, Sample, paired_gain
from noisyag_core.training.plan import FEWEST_TO_SCORE


@dataclass(frozen=True)
class Gain:
    """Two finished runs. Test rows decide between them, or else checks where they differ."""

    before: Run
    after: Run

    @property
    def is_tested(self) -> bool:
        return len(self.after.plan.test) >= FEWEST_TO_SCORE

    @cached_property
    def _predicted(self) -> dict[str, np.ndarray]:
        """Each run's classes for the items that neither was trained on."""
        dataset = self.after.record.dataset()
        unseen = np.intersect1d(self.before.plan.validation, self.after.plan.validation)
        runs = {"before": self.before, "after": self.after}
        return {
            n: only(r.predicted_classes(dataset)[: len(dataset)], unseen) for n, r in runs.items()
        }

    @property
    def contested(self) -> np.ndarray:
        return np.not_equal(*self._predicted.values())

    @cached_property
    def ranking(self) -> Ranking:
        """By the draws that were made to compare since both runs began. Neither can know those."""
        dataset, contested = self.after.record.dataset(), self.contested
        checks, began = (
            read_checks(dataset),
            max(r.record.created for r in (self.before, self.after)),
        )
        drawn = (
            turn.key
            for turn in checks.turns
            if turn.draw and turn.event.at > began and getattr(turn.event, "goal", "") == "compare"
        )
        rows = rows_of(dataset, drawn)
        rows = rows[(rows != NONE) & contested[rows]]
        either = np.eye(len(dataset.classes))[[*self._predicted.values()]].mean(0)
        sample = Sample(only(checks.decided, rows), either, Design.uniform(rows, contested))
        key = AnswerKey("checks", "", sample, is_growing=True) if len(rows) else None
        return Ranking(dataset, self._predicted, key)

    @property
    def finding(self) -> str:
        model, is_guided = self.after.config.model, self.after.config.method == "guided"
        if not self.is_tested:
            ranking = self.ranking
            sign = ranking.is_ahead("after", "before") - ranking.is_ahead("before", "after")
            gain, wanted = ranking.gap("after", "before"), ranking.checks_wanted
            return messages.runs.gain_by_checks(model, is_guided, sign, gain, wanted)
        scores = [run.result()["test"] for run in (self.before, self.after)]
        gain, tested = gain_on_test(self.before, self.after), len(self.after.plan.test)
        return messages.runs.gain(model, is_guided, scores, tested, gain)


def gain_of(runs: list[Run], labels: str | None = None) -> Gain | None:
    """The newest such pair among the runs.

    Of the runs of one retraining, `guided` is the one that is judged. No score picks it.
    """
    done = [run for run in runs if run.record.kind == "train" and run.status == "done"]
    helped = [
        run
        for run in done
        if run.record.review and run.dataset is not None
        if run.config.method == "guided" or run.config.labels == reviewed_name(run.config.labels)
        if unreviewed_name(run.config.labels) == unreviewed_name(labels or run.config.labels)
    ]
    newest = max(helped, key=lambda run: run.record.created, default=None)
    same = [run for run in helped if newest and run.record.review == newest.record.review]
    for after in sorted(same, key=lambda run: (run.config.method != "guided", -run.record.created)):
        plain = after.config.replace(labels=unreviewed_name(after.config.labels), method=PLAIN)
        for before in done:
            if before.config == plain and np.array_equal(before.plan.test, after.plan.test):
                return Gain(before, after)
    return None


def did_it_help(runs: list[Run], labels: str | None = None) -> str:
    return gain.finding if (gain := gain_of(runs, labels)) else ""


def gain_on_test(before: Run, after: Run) -> Interval:
    """For two finished runs that have the same test items."""
    tested = (run.predictions().query("split == 'test'") for run in (before, after))
    old, new = ((rows["predicted"] == rows["gold"]).to_numpy() for rows in tested)
    return paired_gain(old, new, after.plan.test_weights)
