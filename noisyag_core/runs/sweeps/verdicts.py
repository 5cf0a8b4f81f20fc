"""What can be said of one cell against another, and of the best among them."""

from dataclasses import dataclass

import numpy as np

from noisyag_core.labels.label_sets import phrase
from noisyag_core.runs.sweeps.compare import Cell, label_position
from noisyag_core.wording import counted, listed, percent

NO_TEST_SET = "Add a test file on Data, or check labels on Review, which sets test items aside."
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Difference:
    """The first cell's test score minus the second's, paired by seed, with a 95% t-interval."""

    first: Cell
    second: Cell
    seeds: int
    mean: float | None
    interval: tuple[float, float] | None

    @property
    def excludes_zero(self) -> bool:
        low, high = self.interval or (0, 0)
        return bool(low > _ROUNDING or high < -_ROUNDING)

    @property
    def evidence(self) -> str:
        if self.mean is None:
            shared = self.first.scores.index.isin(self.second.scores.index).any()
            return f"they {'were scored on different test items' if shared else 'share no seed'}"
        if self.interval is None:
            return "one seed, which gives no interval"
        low, high = (100 * end for end in self.interval)
        return f"95% interval {low:+.1f} to {high:+.1f}, {self.seeds} paired seeds"

    @property
    def finding(self) -> str:
        if self.first is self.second:
            return "These are the same cell. Choose another for one of them."
        if not (len(self.first.scores) and len(self.second.scores)):
            return f"There is no test set to compare these cells on. {NO_TEST_SET}"
        if self.mean is None:
            return f"These two cells cannot be paired: {self.evidence}."
        side = "ahead" if self.mean >= 0 else "behind"
        gap = f"The first is {abs(self.mean) * 100:.1f} points {side}"
        if self.interval is None:
            return f"{gap} on one seed. That cannot be told from the seeds' spread: run more seeds."
        unequal = self.first.gold_used != self.second.gold_used
        return (
            f"{gap} ({self.evidence}). "
            f"That is {'beyond' if self.excludes_zero else 'within'} the seeds' spread."
            f"{' They did not have the same gold, so this is no equal contest.' * unequal}"
        )


def difference(first: Cell, second: Cell, metric: str = "test") -> Difference:
    """Two runs are a pair if they have the same seeds and the same test items."""
    from scipy import stats

    gaps = (first.scored(metric) - second.scored(metric)).dropna()
    gaps = gaps[[first.test_items[seeds] == second.test_items[seeds] for seeds in gaps.index]]
    if len(gaps) < 2:
        return Difference(first, second, len(gaps), gaps.iloc[0] if len(gaps) else None, None)
    margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.std() / np.sqrt(len(gaps))
    return Difference(
        first, second, len(gaps), gaps.mean(), (gaps.mean() - margin, gaps.mean() + margin)
    )


def _ranked(cells: list[Cell], labels: str) -> list[list[Cell]]:
    """The scored cells on these labels, the best first: those without gold, and those with it."""
    scored = [cell for cell in cells if cell.is_on(labels) and len(cell.scores)]
    scored.sort(key=lambda cell: -cell.scores.mean())
    return [[cell for cell in scored if cell.is_fair == fair] for fair in (True, False)]


def finding(cells: list[Cell], labels: str) -> list[str]:
    """A sentence on the methods without gold, and one on those with it. They are never mixed."""
    if not any(len(cell.scores) for cell in cells):
        return [f"There is no test set, so these runs cannot be ranked. {NO_TEST_SET}"]
    openings = f"On {phrase(labels)}, without gold,", f"On {phrase(labels)}, with help from gold,"
    said = [
        f"{opening} {_verdict(rivals)}."
        for opening, rivals in zip(openings, _ranked(cells, labels), strict=True)
        if rivals
    ]
    others = sorted({cell.labels for cell in cells if len(cell.scores)}, key=label_position)
    return said or [
        f"No finished run on {phrase(labels)} has a test accuracy. The table has {listed(others)}."
    ]


def _verdict(ranked: list[Cell]) -> str:
    """The leader wins only if its paired interval against every rival is above zero."""
    best, *rivals = ranked

    def named(cell: Cell) -> str:
        return f"{cell.phrase} on {cell.model} at {percent(cell.scores.mean())}"

    if not rivals:
        return f"the only result is {named(best)}, from {counted(len(best.scores), 'seed')}"
    gaps = [difference(best, rival) for rival in rivals]
    if level := [gap for gap in gaps if not (gap.excludes_zero and (gap.mean or 0) > 0)]:
        return f"{named(best)} cannot be told from {named(level[0].second)}: {level[0].evidence}"
    return (
        f"the best is {named(best)}, {100 * (gaps[0].mean or 0):.1f} points ahead of "
        f"{named(rivals[0])}: {gaps[0].evidence}"
    )


def opening_pair(cells: list[Cell], labels: str) -> list[Cell]:
    """The leader on these labels and the runner-up, or else its twin, or else any other cell."""
    fair, helped = _ranked(cells, labels)
    if rivals := next((each for each in (fair, helped) if len(each) > 1), None):
        return rivals[:2]
    first = next(iter(fair or helped), None) or min(cells, key=lambda cell: not cell.is_on(labels))
    others = [cell for cell in cells if cell is not first]
    return [
        first,
        *sorted(others, key=lambda c: (not c.is_twin_of(first), not c.is_on(labels)))[:1],
    ]
