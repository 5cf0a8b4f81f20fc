"""Did the review help? A run that used its checks, against the same model without them."""

import numpy as np

from noisyag_core.labels.label_sets import reviewed_name, unreviewed_name
from noisyag_core.runs.run import Run
from noisyag_core.stats.inference import Interval, paired_gain
from noisyag_core.training.plan import FEWEST_TO_SCORE, Plan
from noisyag_core.wording import counted, percent


def did_it_help(runs: list[Run], labels: str | None = None) -> str:
    """One sentence on the newest such pair among the runs, or nothing if there is none.

    Of the runs of one retraining, `guided` is the one that is judged. The test set picks nothing.
    """
    done = [run for run in runs if run.record.kind == "train" and run.status == "done"]
    helped = [
        run
        for run in done
        if run.record.review
        and (run.config.method == "guided" or run.config.labels == reviewed_name(run.config.labels))
        and unreviewed_name(run.config.labels) == unreviewed_name(labels or run.config.labels)
    ]
    newest = max(helped, key=lambda run: run.record.created, default=None)
    same = [run for run in helped if newest and run.record.review == newest.record.review]
    for after in sorted(same, key=lambda run: (run.config.method != "guided", -run.record.created)):
        plain = after.config.replace(labels=unreviewed_name(after.config.labels), method="wn")
        plan = after.plan
        for before in done:
            if before.config == plain and np.array_equal(before.plan.test, plan.test):
                return _sentence(before, after, plan)
    return ""


def gain_on_test(before: Run, after: Run) -> Interval:
    """For two finished runs that have the same test items."""
    tested = (run.predictions().query("split == 'test'") for run in (before, after))
    old, new = ((rows["predicted"] == rows["gold"]).to_numpy() for rows in tested)
    return paired_gain(old, new, after.plan.test_weights)


def _sentence(before: Run, after: Run, plan: Plan) -> str:
    if len(plan.test) < FEWEST_TO_SCORE:
        return (
            "There are too few test items to tell whether the review helped. Every second check to "
            f"measure becomes one, and {FEWEST_TO_SCORE} are needed."
        )
    gain = gain_on_test(before, after)
    verdict = (
        "The review helped"
        if gain.low > 0
        else "The review did harm"
        if gain.high < 0
        else "It is too early to tell whether the review helped"
    )
    how, caveat = "on the corrected labels", ""
    if after.config.method == "guided":
        how, caveat = "guided by the checks", " That includes what the method gains with no checks."
    return (
        f"{verdict}: {how}, {after.config.model} goes from {percent(before.result()['test'])} to "
        f"{percent(after.result()['test'])} on {counted(len(plan.test), 'test item')}, a change of "
        f"{100 * gain.value:+.1f} points (95% interval {100 * gain.low:+.1f} to "
        f"{100 * gain.high:+.1f}).{caveat}"
    )
