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
    return (
        f"The papers make {counted(len(outcomes), 'claim')}. On {data}: "
        f"{outcomes.count(True)} holding, {outcomes.count(False)} failing, and "
        f"{outcomes.count(None)} that cannot be told."
    )


def gap(names: Sequence[str], low: float, high: float) -> str:
    """Write how far one figure lies above another, as a 95% interval in points."""
    return f"{' over '.join(names)}: {100 * low:+.1f} to {100 * high:+.1f}"
