"""Of whether mistakes depend on the text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from noisyag_core.notes import Note
from noisyag_core.wording import figure, listed, percent, quoted, spanned

if TYPE_CHECKING:
    from noisyag_core.analysis.topics import Topic
    from noisyag_core.stats.inference import Interval
    from noisyag_core.stats.significance import Permutation


def verdict(name: str, test: "Permutation", by_gold: bool) -> str:
    if test.p is None:
        return f"No class of {name} has enough labelled texts to be tested."
    bound = "≤" if test.p <= 1 / (1 + len(test.twin_effects)) else "="
    figures = f"p {bound} {test.p:.2g}, Cramér's V {figure(test.effect, 2)}"
    subject = "mistakes" if by_gold else "disagreements"
    if not test.rejects:
        return f"There is no sign that the {subject} in {name} depend on the text ({figures})."
    return (
        f"The {subject} in {name} depend on the text: within a class, some topics are labelled "
        f"differently from others ({figures})."
    )


def topic_figures(found: "Topic") -> str:
    return (
        f"{found.mistakes:,} of {found.items:,} texts, or {percent(found.share.value, 0)} (95% "
        f"interval {spanned(found.share, 0)}), against {percent(found.usual, 0)} for the class."
    )


def topic(found: "Topic", classes: Sequence[str], by_gold: bool) -> str:
    true = quoted(classes[found.code])
    texts = f"{true} texts" if by_gold else f"Texts that others call {true} and that are"
    return (
        f"{texts} about {quoted(found.words)} are often labelled {quoted(classes[found.label])}: "
        f"{topic_figures(found)}"
    )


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
        "The test groups texts by their true class, so it needs gold on a random sample, or items "
        "with two labels. A model's guess would follow the text by construction.",
        terminal="Add either with `noisyag data update`.",
        page="Add either with Update, on the Data page.",
    )


def by_others() -> str:
    return (
        "Without gold, each label is set against the other annotators' consensus. So this tests "
        "their disagreements, and cannot see a mistake that they share."
    )


def one_vote(name: str) -> str:
    return f"As {name} is itself a consensus, one label of each item is tested in its place."


def by_construction(name: str) -> str:
    return (
        f"The mistakes in {name} cannot depend on the text: a program picked their items at "
        "random. One such draw in twenty looks as if they did."
    )


def strength(found: "Interval") -> str:
    return (
        "The mistakes' pull towards the borders between classes has a strength of "
        f"{found.value:.1f} (95% interval {found.low:.1f} to {found.high:.1f}), where a twin's is "
        "0."
    )
