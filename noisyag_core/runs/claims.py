"""The papers' conclusions, each judged on the runs that were done here.

A claim is a few gaps that must lie above a bound. It holds if their 95% intervals do, and fails if
too many lie wholly below it. Otherwise these runs cannot tell.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from noisyag_core import messages
from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.errors import InputError
from noisyag_core.runs.cells import Cell
from noisyag_core.runs.compare import difference
from noisyag_core.runs.papers import EXHIBITS, LISTED, NAMES, RUN_SETS, Study, label_title
from noisyag_core.stats.run_gaps import gap_interval
from noisyag_core.training.sets import SetScores

Span = tuple[float, float] | None
"""The ends of a 95% interval, or `None` if there is nothing to measure."""


@dataclass(frozen=True)
class Claim:
    """One conclusion of a paper.

    Attributes:
        paper: The paper's own evidence.
        exhibit: The id of the exhibit whose needs it shares.
        runs: The name of the set of runs that it is judged on.
        test: What is compared: the cells' test `accuracy`, the `precision` of their selections,
            or two of the `sets` of one `cell`. `dependence` needs no runs.
        order: Groups of cells or sets. Each member must lie above each of the next group.
        bound: What each gap must exceed.
        of_most: Whether it is enough that most of the gaps do.
    """

    claim: str
    paper: str
    exhibit: str
    runs: str = ""
    test: str = "accuracy"
    cell: str = ""
    order: Sequence[Sequence[str]] = ()
    bound: float = 0
    of_most: bool = False


class Judged(NamedTuple):
    """A claim, with our evidence. `holds` is `None` if this data cannot tell."""

    claim: str
    paper: str
    ours: str
    holds: bool | None
    source: str


CLAIMS = {name: Claim(**each) for name, each in LISTED["claims"].items()}


def decide(claim: Claim, spans: Sequence[Span]) -> bool | None:
    """Return whether a claim holds, from the interval of each of its gaps."""
    needed = len(spans) // 2 + 1 if claim.of_most else len(spans)
    if sum(span[0] > claim.bound for span in spans if span) >= needed:
        return True
    below = sum(span[1] < claim.bound for span in spans if span)
    return False if below > len(spans) - needed else None


def gaps_of(
    claim: Claim, cells: Mapping[str, Cell], resolved: Callable[[str], str] = str
) -> dict[tuple[str, str], Span]:
    """Return the interval of each gap in a claim, by the keys of the two things that it compares.

    Args:
        cells: Every cell of the claim's runs. A key that is not among them is passed over, as
            `best` is on a dataset that has only `med`.
    """
    if claim.test == "sets":
        (first,), (second,) = claim.order
        scores = [each for run in cells[claim.cell].runs if (each := run.sets())]
        return {(first, second): lead_of_set(scores, first, second)}
    measure = _precision_gap if claim.test == "precision" else _accuracy_gap
    return {(a, b): measure(cells[a], cells[b]) for a, b in _pairs(claim, cells, resolved)}


def _pairs(
    claim: Claim, keys: Container[str], resolved: Callable[[str], str]
) -> list[tuple[str, str]]:
    groups = [[key for key in map(resolved, group) if key in keys] for group in claim.order]
    return [
        pair for above, below in pairwise(filter(None, groups)) for pair in product(above, below)
    ]


def _accuracy_gap(first: Cell, second: Cell) -> Span:
    return difference(first, second).interval


def _precision_gap(first: Cell, second: Cell) -> Span:
    """Return Student's interval over the seeds. Each selection is scored on its whole pool."""
    ours, theirs = (
        np.array([run.summary()["selection_precision"] for run in cell.runs], float)
        for cell in (first, second)
    )
    gaps = ours - theirs
    return gap_interval(gaps, np.zeros(1, int), np.zeros(1)) if np.isfinite(gaps).all() else None


def lead_of_set(scores: Sequence[SetScores], first: str, second: str) -> Span:
    """Return the exact interval of one set's lead over its rival, among the items of either.

    Both sets count wrong labels: one where the model predicts gold, and one where it predicts the
    label. An item that several seeds meet is counted once, by the first of them.
    """
    from scipy.stats import binomtest

    sides = {
        row: name
        for each in reversed(scores)
        for name in (first, second)
        for row in each.rows[name]
    }
    if not sides:
        return None
    low, high = binomtest([*sides.values()].count(first), len(sides)).proportion_ci()
    return 2 * low - 1, 2 * high - 1


def _names(claim: Claim, pair: tuple[str, str]) -> list[str]:
    """Name two cells by what sets them apart, in the paper's words."""
    if claim.test == "sets":
        return [name.capitalize() for name in pair]
    methods, values = zip(*map(str.split, pair), strict=True)
    if methods[0] != methods[1]:
        return [NAMES[method] for method in methods]
    named = RUN_SETS[claim.runs].names
    return [named.get(value) or " ".join(label_title(value)).strip() for value in values]


@per_version
def dependence_of(dataset: Dataset, labels: str) -> DependenceResult:
    return analyse_dependence(dataset, labels)


def _evidence(study: Study, claim: Claim) -> tuple[str, bool | None]:
    if reason := study.lacks(EXHIBITS[claim.exhibit]):
        return reason, None
    if claim.test == "dependence":  # No test can show that there is none, so it never fails.
        tested = dependence_of(study.dataset, study.labels["med"])
        return " ".join(tested.findings[:2]), tested.permutation.rejects or None
    if study.sweep([claim.runs]).missing:
        return messages.papers.NOT_RUN, None
    gaps = gaps_of(claim, study.cells(claim.runs), study.resolved)
    said = [messages.papers.gap(_names(claim, pair), *s) for pair, s in gaps.items() if s]
    if not said:
        return "Its runs have nothing to be scored on.", None
    return "; ".join(said) + ".", decide(claim, [*gaps.values()])


def judged(study: Study) -> list[Judged]:
    """Judge every claim of both papers, on the runs that have finished."""
    found = []
    for claim in CLAIMS.values():
        try:
            ours, holds = _evidence(study, claim)
        except InputError as error:
            ours, holds = error.said("page"), None
        found.append(Judged(claim.claim, claim.paper, ours, holds, EXHIBITS[claim.exhibit].source))
    return found


def tally(claims: Sequence[Judged], dataset: Dataset) -> str:
    """Say how many claims hold, fail, cannot be told, or wait for their runs."""
    waiting = sum(each.ours == messages.papers.NOT_RUN for each in claims)
    return messages.papers.tally([each.holds for each in claims], waiting, dataset.name)


def runs_for(study: Study, names: Container[str]) -> list[str]:
    """Return the sets of runs behind these exhibits. A paper's name adds those of its claims."""
    wanted = [(e, e.runs) for e in EXHIBITS.values() if e.id in names or e.source in names]
    wanted += [(e, c.runs) for c in CLAIMS.values() if (e := EXHIBITS[c.exhibit]).source in names]
    return [runs for exhibit, runs in wanted if not study.lacks(exhibit)]
