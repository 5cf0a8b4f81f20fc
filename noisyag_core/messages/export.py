"""Of the corrected labels that a review leaves."""

from typing import TYPE_CHECKING

from noisyag_core.notes import Note
from noisyag_core.wording import counted, percent, spanned

if TYPE_CHECKING:
    from noisyag_core.stats.inference import Interval


def outcome(changed: int, left: "Interval | None") -> str:
    """`left` is the share of the exported labels that is wrong."""
    said = f"{counted(changed, 'label differs', 'labels differ')} from yours"
    if left is None:
        return f"{said}. Random checks would measure how many are still wrong."
    if not left.is_precise:
        return f"{said}, and from {spanned(left, 0)} are still wrong."
    within = f" (95% interval {spanned(left)})" if left.half_width else ""
    return f"{said}, and {percent(left.value)} are still wrong{within}."


def consensus(its_outcome: str) -> str:
    return (
        "With `--labels consensus`, a model of the votes, the texts and the checks corrects the "
        f"unchecked items too: {its_outcome}"
    )


def one_look(count: int) -> Note:
    return Note(
        f"{counted(count, 'correction rests', 'corrections rest')} on one look alone.",
        terminal="`noisyag review next`, with its default goal, deals them again.",
        page="The goal “Measure and fix” deals them again.",
        python="next_checks, with its default goal, deals them again.",
    )
