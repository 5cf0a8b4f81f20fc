"""What is said of the papers' claims."""

from collections.abc import Sequence

from noisyag_core.notes import verdict
from noisyag_core.wording import counted

NOT_RUN = "Its runs are not done."


@verdict
def holds() -> str:
    return "Holds"


@verdict
def fails() -> str:
    return "Fails"


def outcome(is_true: bool | None, evidence: str) -> str:
    if is_true is None:
        return "Needs runs" if evidence == NOT_RUN else "Cannot be told"
    return holds() if is_true else fails()


def tally(outcomes: Sequence[bool | None], waiting: int, data: str) -> str:
    """Count the claims by outcome. Of those without one, `waiting` lack only their runs."""
    held, failed = outcomes.count(True), outcomes.count(False)
    said = (
        f"On {data}, {held} of the papers' {len(outcomes)} claims "
        f"{'holds' if held == 1 else 'hold'}, {counted(failed, 'fails', 'fail')} "
        f"and {outcomes.count(None) - waiting} cannot be told."
    )
    return f"{said} {counted(waiting, 'more needs', 'more need')} runs." if waiting else said


def gap(names: Sequence[str], low: float, high: float) -> str:
    """Write how far one figure lies above another, as a 95% interval in points."""
    return f"{' over '.join(names)}: {100 * low:+.1f} to {100 * high:+.1f}"
