"""What the differences between cells allow: gaps, winners and the marks of a table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import READY_MADE
from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import SYNTHETIC, parse
from noisyag_core.runs.cells import METRICS, Cell, task_position
from noisyag_core.runs.run import Run
from noisyag_core.stats import run_gaps
from noisyag_core.training.sets import BINS

_BASELINES = ("wn", "supervised")
_ROUNDING = 1e-12


@lru_cache(maxsize=1024)
def _influence(run: Run, metric: str) -> pd.Series:
    """Return each test item's influence on a finished run's score, indexed by the item's row."""
    rows = run.plan.test
    tested = run.predictions().tail(len(rows))
    gold, predicted = pd.factorize(pd.concat([tested["gold"], tested["predicted"]]))[0].reshape(
        2, -1
    )
    if metric == "test":
        found = run_gaps.accuracy_influence(gold == predicted)
    elif metric == "macro_f1":
        found = run_gaps.macro_f1_influence(gold, predicted)
    else:
        found = run_gaps.calibration_influence(gold == predicted, tested["confidence"].values, BINS)
    return pd.Series(found, rows)


@dataclass(frozen=True)
class Difference:
    """The first cell's score minus the second's, paired by seed.

    Attributes:
        interval: At 95%, over the luck of the seeds and of the test items. It needs two seeds.
    """

    first: Cell
    second: Cell
    metric: str
    seeds: int
    mean: float | None
    interval: tuple[float, float] | None

    @property
    def excludes_zero(self) -> bool:
        low, high = self.interval or (0, 0)
        return bool(low > _ROUNDING or high < -_ROUNDING)

    @property
    def lead(self) -> tuple[float, ...] | None:
        """The interval, turned so that above zero the first is better."""
        return self.interval and tuple(sorted(METRICS[self.metric] * end for end in self.interval))

    @property
    def first_is_better(self) -> bool:
        return METRICS[self.metric] * (self.mean or 0) >= 0

    @property
    def first_wins(self) -> bool:
        return self.excludes_zero and self.first_is_better

    @property
    def finding(self) -> str:
        if self.first is self.second:
            return messages.compare.same_cell()
        ours, theirs = (cell.scored(self.metric).index for cell in (self.first, self.second))
        if not (len(ours) and len(theirs)):
            return messages.compare.no_test_set()
        if not self.first.can_be_ranked:
            return messages.compare.not_gold()
        if self.mean is None:
            return messages.compare.unpaired(bool(ours.isin(theirs).any()))
        return messages.compare.gap(
            gap=self.mean,
            is_ahead=self.first_is_better,
            interval=self.lead,
            seeds=self.seeds,
            is_clear=self.excludes_zero,
            same_gold=self.first.gold_used == self.second.gold_used,
        )


def difference(first: Cell, second: Cell, metric: str = "test") -> Difference:
    """Compare two cells on their pairs of runs that have the same seeds and test items."""
    ours, theirs = first.scored(metric), second.scored(metric)
    seeds = [s for s in ours.index if first.test_items[s] == second.test_items.get(s)]
    if not (seeds := [each for each in seeds if each in theirs.index]):
        return Difference(first, second, metric, 0, None, None)
    gaps, interval = (ours[seeds] - theirs[seeds]).to_numpy(), None
    if len(seeds) > 1:
        influence = pd.concat(
            _influence(first.kept["run"][each], metric)
            - _influence(second.kept["run"][each], metric)
            for each in seeds
        )
        interval = run_gaps.gap_interval(gaps, influence.index, influence)
    return Difference(first, second, metric, len(seeds), float(gaps.mean()), interval)


def _ranked(cells: Sequence[Cell], task: str, metric: str) -> list[list[Cell]]:
    """Return two lists of a task's scored cells: those without gold, and those with it.

    Each list has the cells with several seeds first, and the best of them at its head.
    """
    scored = [cell for cell in cells if cell.is_on(task) and len(cell.scored(metric))]
    scored = [cell for cell in scored if not cell.is_plain_in_effect] or scored
    scored.sort(
        key=lambda c: (len(c.scored(metric)) < 2, -METRICS[metric] * c.scored(metric).mean())
    )
    return [[cell for cell in scored if cell.used_gold == used] for used in (False, True)]


def verdicts(cells: Sequence[Cell], labels: str, metric: str = "test") -> list[str]:
    """Judge the methods without gold, then those with it, and then each self-training task."""
    scored = [cell for cell in cells if len(cell.scored(metric))]
    if not scored:
        return [messages.compare.no_test_set() if cells else messages.compare.no_runs()]
    if not all(cell.can_be_ranked for cell in scored):
        return [messages.compare.not_gold()]
    tasks = [labels, *dict.fromkeys(cell.task for cell in scored if cell.is_self_training)]
    found = [
        _verdict(rivals, metric)
        for task in tasks
        for rivals in _ranked(scored, task, metric)
        if rivals
    ]
    others = sorted({cell.task for cell in scored}, key=task_position)
    return found or [messages.compare.other_labels(labels=label_sets.phrase(labels), others=others)]


def _verdict(ranked: list[Cell], metric: str) -> str:
    """Say whether the leader beats the runner-up, which is the best rival that gives an interval.

    A rival further down cannot undo that, however few or unsteady its seeds are. If the leader is
    not shown to beat it, the sentence counts it among those that cannot be ranked.
    """
    best, *rivals = ranked

    def named(cell: Cell) -> tuple[str, str, float]:
        return cell.variant, cell.model, float(cell.scored(metric).mean())

    task = best.task if best.is_self_training else label_sets.phrase(best.labels)
    with_gold = None if best.is_self_training else best.used_gold
    measure = best.first.measure if metric == "test" else metric
    gaps = [difference(best, rival, metric) for rival in rivals]
    if not (paired := [gap for gap in gaps if gap.interval]):
        seeds, rival = len(best.scored(metric)), named(rivals[0]) if rivals else None
        return messages.compare.unranked(task, with_gold, measure, named(best), seeds, rival)
    runner_up = paired[0]
    assert runner_up.lead
    say = messages.compare.winner if runner_up.first_wins else messages.compare.level
    return say(
        task,
        with_gold,
        measure,
        named(best),
        rival=named(runner_up.second),
        interval=runner_up.lead,
        seeds=runner_up.seeds,
        unranked=sum(not gap.first_wins for gap in gaps if gap is not runner_up),
    )


def caveats(cells: Sequence[Cell]) -> list[str]:
    """Return what any table of these cells must say: which scores are not what they seem."""
    said = [] if all(cell.can_be_ranked for cell in cells) else [messages.runs.test_is_not_gold()]
    if plain := {cell.labels: cell.method for cell in cells if cell.is_plain_in_effect}:
        said.append(messages.compare.plain_in_effect([*{*plain.values()}], [*plain]))
    return said


def opening_pair(cells: Sequence[Cell], labels: str, metric: str = "test") -> list[Cell]:
    """Return the leader on these labels with the runner-up, its twin or else any other cell."""
    fair, helped = _ranked(cells, labels, metric)
    if rivals := next((each for each in (fair, helped) if len(each) > 1), None):
        return rivals[:2]
    first = next(iter(fair or helped), None) or min(cells, key=lambda cell: not cell.is_on(labels))
    others = [cell for cell in cells if cell is not first]
    others.sort(key=lambda cell: (not cell.is_twin_of(first), not cell.is_on(first.task)))
    return [first, *others[:1]]


def cells_table(cells: Sequence[Cell], metric: str = "test", gap: bool = False) -> pd.DataFrame:
    """Make a row for each cell, marked against the other methods of its data, task and model.

    Args:
        gap: Give the points that each loses against the same method on gold labels.

    Returns:
        `mean` and `std` in points, `seeds`, whether it is the `best` with or without gold, and
        whether it `differs` from the baseline that had the same schedule and tuning.
    """
    sign, rivals = METRICS[metric], defaultdict(list)
    for cell in cells:
        if len(cell.scored(metric)):
            rivals[cell.first.record.address, cell.task, cell.model].append(cell)
    means = {cell: cell.scored(metric).mean() for cell in cells}
    clean = {(cell.model, cell.variant): cell for cell in cells if cell.task == "gold"}
    rows = []
    for cell in cells:
        scores, best, differs = cell.scored(metric), False, False
        others = rivals[cell.first.record.address, cell.task, cell.model]
        if gap and cell.task != "gold":
            other = clean.get((cell.model, cell.variant))
            scores = sign * (other.scored(metric) - scores).dropna() if other else scores[:0]
        elif not gap and len(others) > 1 and len(scores) and cell.can_be_ranked:
            peers = [other for other in others if cell.used_gold or not other.used_gold]
            peers = [other for other in peers if len(other.scored(metric)) > 1] or peers
            lead = max(sign * means[other] for other in peers)
            best = cell in peers and bool(np.isclose(sign * scores.mean(), lead))
            plain = [o for o in others if o.method in _BASELINES and o.budget == cell.budget]
            if plain and cell not in plain and len(scores) > 1:
                differs = difference(cell, plain[0], metric).excludes_zero
        rows.append((100 * scores.mean(), 100 * scores.std(), len(scores), best, differs))
    return pd.DataFrame(rows, columns=["mean", "std", "seeds", "best", "differs"])


def against_noise_rate(cells: Sequence[Cell], metric: str = "test") -> pd.DataFrame:
    """Tabulate each cell's `mean` and `std` by the `kind` and the `rate` of its `labels`' noise.

    The cell on gold is repeated for each kind, so that every line starts from the clean labels.
    """

    def kind_of(cell: Cell) -> str:
        kind = parse(cell.labels).kind
        return kind if kind in (*SYNTHETIC, "gold") else "human" if kind in READY_MADE else "other"

    scored = {cell: cell.scored(metric) for cell in cells if len(cell.scored(metric))}
    rows = [
        (kind, cell.labels, rates.mean(), scores.mean(), scores.std())
        for kind in dict.fromkeys(map(kind_of, scored))
        for cell, scores in scored.items()
        if kind != "gold" and kind_of(cell) in (kind, "gold")
        for rates in [pd.Series([run.record.noise_rate for run in cell.runs], dtype=float)]
    ]
    return pd.DataFrame(rows, columns=["kind", "labels", "rate", "mean", "std"]).sort_values("rate")
