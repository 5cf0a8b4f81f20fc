"""What is said of the papers' claims."""

from collections.abc import Sequence

from noisyag_core.notes import verdict
from noisyag_core.wording import counted


@verdict
def holds() -> str:
    return "Holds"


@verdict
def fails() -> str:
    return "Fails"


def outcome(is_true: bool | None) -> str:
    return "Cannot be told" if is_true is None else holds() if is_true else fails()


def tally(outcomes: Sequence[bool | None], data: str) -> str:
    held, failed = outcomes.count(True), outcomes.count(False)
    return (
        f"On {data}, {held} of the papers' {len(outcomes)} claims "
        f"{'holds' if held == 1 else 'hold'}, {counted(failed, 'fails', 'fail')} "
        f"and {outcomes.count(None)} cannot be told."
    )


def gap(names: Sequence[str], low: float, high: float) -> str:
    """Write how far one figure lies above another, as a 95% interval in points."""
    return f"{' over '.join(names)}: {100 * low:+.1f} to {100 * high:+.1f}"
