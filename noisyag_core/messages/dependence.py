"""Whether mistakes depend on the text, and on which words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, figure, listed, percent, quoted, spanned

if TYPE_CHECKING:
    import pandas as pd

    from noisyag_core.analysis.patterns import AgainstGold
    from noisyag_core.stats.inference import Interval
    from noisyag_core.stats.patterns import Pattern, Triggers
    from noisyag_core.stats.significance import Permutation


def _figures(test: "Permutation") -> str:
    bound = "≤" if test.p == 1 / (1 + len(test.twin_effects)) else "="
    size = "by the checks" if test.effect is None else f"Cramér's V {figure(test.effect, 2)}"
    return f"p {bound} {test.p:.2g}, {size}"


@verdict
def tested(name: str, test: "Permutation") -> str:
    if test.p is None:
        return f"Too few texts of {name} have a known class to tell if mistakes depend on the text."
    if test.rejects:
        return f"The mistakes in {name} depend on the text ({_figures(test)})."
    return (
        f"There is no clear sign that the mistakes in {name} depend on the text ({_figures(test)})."
    )


@verdict
def evidence(test: "Permutation") -> str:
    """What the permutation test adds, where the patterns have given the verdict."""
    if test.rejects:
        return f"Shuffled labels do not follow the texts as these do ({_figures(test)})."
    return f"The clusters alone would not show it ({_figures(test)})."


def pattern_figures(pattern: "Pattern") -> str:
    return (
        f"{len(pattern.wrong):,} of {len(pattern.rows):,} texts, or {percent(pattern.rate, 0)}, "
        f"against {percent(pattern.usual, 0)} for the class."
    )


@verdict
def patterns(found: "Triggers") -> str:
    count, largest = counted(len(found.patterns), "pattern"), quoted(found.patterns[0].title, 120)
    if found.basis == "checks":
        return (
            f"A model that learned from the checks suspects {count} behind the mistakes in "
            f"{found.name}. The largest is {largest}."
        )
    if found.basis == "votes":
        return f"Annotators disagree on some words, in {count}. The largest is {largest}."
    return (
        f"The mistakes in {found.name} depend on the text: {percent(found.explained, 0)} of them "
        f"fall into {count}, in {percent(found.reach, 0)} of the texts. The largest is {largest}."
    )


def no_patterns(name: str, basis: str) -> str:
    subject = "disagreements" if basis == "votes" else "mistakes"
    return f"No word clearly goes with the {subject} in {name}."


@verdict
def measured(name: str, real: "Interval", checks: int, suspects: int, is_confirmed: bool) -> str:
    """`real` is the share of a suspicion's unchecked `suspects` that are of the class `name`."""
    return (
        f"{'Confirmed' if is_confirmed else 'Not confirmed'}: {real.value * checks:.0f} of "
        f"{checks} texts, checked at random, are {quoted(name)}. So are {spanned(real, 0)} of the "
        f"{suspects:,} that they were drawn from (95% interval)."
    )


@verdict
def contrast(own: str, other: str, sides: "pd.DataFrame") -> str:
    if sides.empty:
        return f"No pattern is clearly shared by {own} and {other}, or clearly one side's own."
    shared, first, second = ((sides["whose"] == each).sum() for each in ("shared", "own", "other"))
    return (
        f"Both sides share {counted(shared, 'pattern')}. Patterns of their own: {first or 'none'} "
        f"for {own}, and {second or 'none'} for {other}."
    )


def against_gold(found: "AgainstGold") -> str:
    said = (
        f"On {counted(len(found.rows), 'item')} all annotators agree with each other, and not with "
        f"gold. These make up {100 * found.points:.1f} points of the error rate of "
        f"{percent(found.error_rate)}. Either gold is wrong there, or everyone shares a mistake."
    )
    if found.reviewed:
        said += f" The review has sided with them on {found.upheld:,} of {found.reviewed:,}."
    return said


def coverage(tested: int, items: int, reference: str, against: str) -> str:
    return f"{tested:,} of {items:,} items, grouped by {reference}. Simulated labels: {against}."


def left_out(classes: Sequence[str], fewest: int, clusters: int) -> str:
    return (
        f"Left out {listed(classes)}: a class needs {fewest} different labelled texts to make "
        f"{clusters} clusters."
    )


def t_test_undefined(against: str) -> str:
    return f"The t-test is undefined, because every draw of {quoted(against)} is the same."


def needs_truth() -> Note:
    return Note(
        "Nothing shows yet which labels are wrong. That takes gold, 30 checks, or items with two "
        "labels.",
        terminal="Check some labels with `noisyag review next`.",
        page="Check some labels on the Review page.",
        python="Check some labels with `next_checks`.",
    )


def without_gold(basis: str) -> str:
    if basis == "checks":
        return (
            "Without gold, the true classes are a model's guesses. So a pattern is only a "
            "suspicion, until a random sample of its texts is checked."
        )
    return (
        "Without gold or checks, the annotators' consensus stands in for the true class, and the "
        "label is a vote against it. Whether real mistakes depend on the text is not tested."
    )


def by_construction(name: str) -> str:
    return (
        f"The mistakes in {name} cannot depend on the text: a program picked their items at "
        "random. Now and then such a draw looks as if they did."
    )


@verdict
def strength(found: "Interval") -> str:
    return (
        "The mistakes' pull towards the borders between classes has a strength of "
        f"{found.value:.1f} (95% interval {found.low:.1f} to {found.high:.1f}), where a twin's is "
        "0."
    )
