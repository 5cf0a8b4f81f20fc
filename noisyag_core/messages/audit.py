"""Sentences about an audit's findings, and about fixing a selection."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from noisyag_core.notes import verdict
from noisyag_core.wording import counted, percent, quoted, spanned

if TYPE_CHECKING:
    from noisyag_core.stats.inference import Interval

_COUNTED = {
    "conflicts": "near-copies with different labels",
    "leaks": "also in the dev or test data",
    "outliers": "like no class",
    "duplicates": "with a near-copy",
}


@verdict
def overlap(pair: Sequence[Any]) -> str:
    return (
        f"{quoted(pair[0])} and {quoted(pair[1])} overlap: the features cannot tell them apart. If "
        "you cannot either, merge them. If you can, define the border."
    )


@verdict
def conflicts() -> str:
    return "Near-copies with different labels: unless their small difference matters, one is wrong."


@verdict
def leaks() -> str:
    return "Texts that the dev or test data also holds: they flatter every score."


@verdict
def outliers() -> str:
    return "Texts that are like no class: they may be out of scope."


@verdict
def duplicates() -> str:
    return "Copies and near-copies: each counts more than once."


def finding(overlaps: Sequence[Any], counts: Mapping[str, int]) -> str:
    parts = [counted(len(overlaps), "pair of overlapping classes", "pairs of overlapping classes")]
    parts = [*parts[: len(overlaps)], *(f"{n:,} {_COUNTED[k]}" for k, n in counts.items() if n)]
    if not parts:
        return "The audit found no copies, leaks, strays or overlapping classes."
    return f"The audit found {', '.join(parts)}."


def by_words() -> str:
    return "TF-IDF sees only shared words. An encoder finds more strays and overlaps."


def selection(items: int, of: int, words: Sequence[str], rate: "Interval | None") -> str:
    said = f"All {items:,} items" if items == of else f"{items:,} of {of:,} items"
    if words:
        said += f", about {quoted(', '.join(words))}"
    if not rate:
        return f"{said}."
    share = percent(rate.value, 0) if rate.is_precise else spanned(rate, 0)
    within = f" ({spanned(rate, 0)})" if rate.is_precise and rate.half_width >= 0.005 else ""
    return f"{said}. {share}{within} of their labels are wrong."


def fix(changing: int, checks: int, mended: "Interval | None", broken: "Interval | None") -> str:
    if not changing:
        return "No unchecked label would change."
    said = f"{counted(changing, 'label')} would change."
    if not (mended and broken):
        return f"{said} Check a few at random, to see how many that would mend."
    mends, breaks = (
        f"{round(changing * each.value):,}"
        + (
            f" ({round(changing * each.low):,} to {round(changing * each.high):,})"
            if each.half_width
            else ""
        )
        for each in (mended, broken)
    )
    return f"{said} By {counted(checks, 'check')}, that would mend {mends} and break {breaks}."
