"""Which columns of a wide table are annotators, and which only look like them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise

import numpy as np
import pandas as pd

from noisyag_core.data.spelling import key
from noisyag_core.importing.cells import each
from noisyag_core.importing.lookalikes import against_majority
from noisyag_core.importing.profiles import Profile, is_bookkeeping, kappa
from noisyag_core.importing.spec import Doubt
from noisyag_core.importing.table import ROLE_NAMES, Table, header_key
from noisyag_core.stats.votes import Votes
from noisyag_core.wording import listed, quoted

_DERIVED = re.compile(
    r"major|consens|aggreg|plural|adjudic|resolv|combin|final|overall|winn|result|agreed|merged"
    r"|(^|_)(agg|mode|mv|maj|vote|voted|median)($|_\D)"
)
_PARTS = (re.compile(r"(.+?)[\s_.:/-]+([^\s_.:/-]+)"), re.compile(r"([^\s_.:/-]+)[\s_.:/-]+(.+)"))
Grid = dict[str, tuple[str, str]]
"""Each column's annotator and question."""


def class_groups(
    free: Mapping[str, Profile], classes: set[str], blanks: set[str], wide: bool
) -> list[list[str]]:
    """The columns that hold class names, grouped by the names that they share.

    Where the classes are known, a column that shares none of them is no annotator. `blanks` may
    mean no label, so they speak neither for a column nor against it.
    """
    left = {c: p for c, p in free.items() if p.counts.keys() - blanks and not p.is_counter}
    sizes = {c: len(p.cells) - sum(p.counts[name] for name in blanks) for c, p in left.items()}
    holders = defaultdict(list)
    for column, profile in left.items():
        for name in profile.counts.keys() - blanks:
            holders[name].append(column)

    def grow(names: set[str]) -> list[str]:
        group, waiting = [], list(names)
        known: Counter[str] = Counter()
        while waiting:
            name = waiting.pop()
            for column in holders.get(name, ()):
                if profile := left.get(column):
                    known[column] += profile.counts[name]
                    if profile.fits(known[column] / sizes[column]):
                        group.append(column)
                        waiting += (new := left.pop(column).counts.keys() - names)
                        names |= new
        return group

    if classes and ((group := grow(set(classes))) or wide):
        return [group] if group else []
    groups = [grow(set(p.counts)) for c, p in list(left.items()) if c in left and p.is_classes]
    varied = [g for g in groups if any(len(free[c].counts) > 1 or sizes[c] < 8 for c in g)]
    rules = [column for group in groups for column in group]  # Each gives one class, or abstains.
    return varied or ([rules] if wide and len({sizes[column] for column in rules}) > 1 else groups)


def agreeing(table: Table, groups: list[list[str]]) -> list[list[str]]:
    """The groups whose first two columns agree as annotators do."""
    pairs = (group for group in groups if len(group) > 1)
    return [g for g in pairs if kappa(table.filled[g[0]], table.filled[g[1]]) > 0.2]


def set_aside(table: Table, columns: Sequence[str], anchors: Sequence[str]) -> dict[str, str]:
    """The columns that are surely no annotators, each with a note on why."""
    reasons = dict.fromkeys(_batch_numbers(table, columns, anchors), "numbers the rows in batches")
    rest = [name for name in columns if name not in reasons]
    reasons |= dict.fromkeys(_majorities(table, rest), "is the majority of the other annotators")
    return {
        name: f"The column {quoted(name)} {reason}, so it is no annotator. If it is one, list it "
        "in --labels."
        for name, reason in reasons.items()
    }


def _batch_numbers(table: Table, columns: Sequence[str], anchors: Sequence[str]) -> list[str]:
    """Numbers that follow the order of the rows, and say nothing about the other labels."""
    patterns = {name: _pattern(table, name) for name in columns if name not in anchors}
    peers = [name for name in (*anchors, *columns) if patterns.get(name) != "runs"]
    found = []
    for name in [name for name, pattern in patterns.items() if pattern]:
        others = [p for p in peers if patterns[name] == "runs" or not patterns.get(p)][:5]
        kappas = [kappa(table.filled[name], table.filled[other]) for other in others]
        if kappas and all(abs(value) < 0.2 for value in kappas):
            found.append(name)
    return found


def _pattern(table: Table, name: str) -> str:
    cells = table.filled[name]
    if (
        len(cells) < max(12, len(table))
        or not cells.iloc[:100].str.fullmatch(r"\s*\d+(\.0)?\s*").all()
    ):
        return ""
    codes, distinct = pd.factorize(cells)
    if len(distinct) < 2:
        return ""
    if (np.diff(codes) >= 0).all():
        return "runs"
    return "cycle" if (codes == np.arange(len(codes)) % len(distinct)).all() else ""


def _majorities(table: Table, columns: Sequence[str]) -> list[str]:
    """Columns whose names say that they may be derived, and that never go against the others."""
    named = [name for name in columns if _DERIVED.search(header_key(name))]
    plain = [name for name in columns if header_key(name) == "label"]
    people = [name for name in columns if name not in named and name not in plain]
    found = []
    for name in islice(named + plain * (len(people) > 2), 5 * (len(people) > 1)):
        against, decided = against_majority(_votes(table, [name, *people]))
        if name in plain:
            found += [name] * bool(against[0] == 0 and against[1:].min() >= 3 and decided[0] >= 20)
        else:
            found += [name] * bool(decided[0] >= 3 and against[0] <= 0.02 * decided[0])
    return found


def _votes(table: Table, columns: Sequence[str]) -> Votes:
    cells = pd.concat(table.filled[name] for name in columns)
    who = np.repeat(np.arange(len(columns)), [len(table.filled[name]) for name in columns])
    labels, classes = pd.factorize(each(cells, key))
    order = np.argsort(cells.index, kind="stable")
    rows = cells.index.to_numpy()[order]
    return Votes(rows, who[order], labels[order], len(table), len(columns), len(classes))


def grid(columns: Sequence[str], layout: str) -> Grid:
    """Read names such as `ana_spam` as an annotator and a question, in the layout's order."""
    who, question = (1, 2) if layout == "annotator-question" else (2, 1)
    grids = [
        {name: (m[who], m[question]) for name in columns if (m := parts.fullmatch(name))}
        for parts in _PARTS
    ]
    return min(grids, key=lambda found: sum(map(len, _sides(found))))


def _sides(found: Grid) -> tuple[set[str], set[str]]:
    return {who for who, _ in found.values()}, {question for _, question in found.values()}


def find_questions(table: Table, columns: Sequence[str]) -> str | None:
    """The layout, where the names form a grid and only the columns of one question agree."""
    found = grid(columns, "annotator-question")
    firsts, seconds = _sides(found)
    is_full = len(found) >= 0.75 * max(len(firsts) * len(seconds), len(columns))
    if min(len(firsts), len(seconds)) < 2 or not is_full:
        return None
    agreed = {
        "annotator-question": _agreement(table, found, 1),
        "question-annotator": _agreement(table, found, 0),
    }
    if not all(agreed.values()):
        return None
    low, high = sorted(agreed, key=lambda layout: np.mean(agreed[layout]))
    within, across = agreed[high], np.mean(agreed[low])
    if min(within) > max(0.25, 2 * across) and len(table) >= 20:
        return high
    if np.mean(within) > max(0.25, 1.5 * across):
        questions = sorted(seconds if high == "annotator-question" else firsts)
        raise Doubt(
            f"The columns {listed(found, 4)} seem to answer the questions {listed(questions)}.",
            {
                "For a dataset on each question": {"layout": high},
                "If each column is an annotator of one question": {"layout": "wide"},
            },
        )
    return None


def _agreement(table: Table, found: Grid, side: int) -> list[float]:
    """For each group of columns that share one part of their names, how well they agree."""
    groups = defaultdict(list)
    for name, parts in found.items():
        groups[parts[side]].append(table.filled[name])
    kappas = (
        [kappa(*pair) for pair in pairwise(group[:4])] for group in islice(groups.values(), 20)
    )
    means = (pd.Series(values, dtype=float).mean() for values in kappas)
    return [mean for mean in means if not np.isnan(mean)]


def is_gold(annotator: str) -> bool:
    return header_key(annotator) in (*ROLE_NAMES["gold"], "true", "truth")


def without_bookkeeping(groups: list[list[str]], any_other: bool) -> list[list[str]]:
    kept = [[name for name in group if not is_bookkeeping(name)] for group in groups]
    return [group for group in kept if group] if any_other or any(kept) else groups
