"""Of `evaluate`: which model is better, and which checks can tell."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from noisyag_core.messages.judges import spoken
from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, listed, percent, points, quoted

if TYPE_CHECKING:
    from noisyag_core.analysis.judges.ranking import Ranking


def unmeasured(models: list[str]) -> Note:
    return Note(
        f"No check measures {listed(models)}. Predictions that come after a check may have learned "
        "from it, so only later checks measure them.",
        terminal="If the model saw none of the checks, add its predictions again with --blind.",
        page="If the model saw none of the checks, add its predictions again and say so.",
        python="If the model saw none of the checks, add its predictions again with blind=True.",
    )


def _settling(result: "Ranking") -> str:
    if not (wanted := result.checks_wanted):
        return ""
    return f" About {counted(wanted, 'more check')}, drawn where they differ, may settle it."


def _agreeing(labels: str, shares: Collection[float]) -> str:
    """Agreement with noisy labels names no model, since the worse one may agree more."""
    if len(shares) < 2:
        return "".join(f" Agreement with {labels} is {percent(share)}." for share in shares)
    return (
        f" Agreement with {labels} runs from {percent(min(shares))} to {percent(max(shares))}, "
        "and cannot rank the models: one that shares the people's mistakes agrees more."
    )


@verdict
def ranking(result: "Ranking") -> str:
    agreeing = {name: share for name, share in result.agreement.items() if share is not None}
    favourite = max(agreeing, key=agreeing.__getitem__, default=None)
    if not (result.key and result.accuracy):
        agreement = _agreeing("the labels", agreeing.values())
        return f"No model's accuracy is known yet.{agreement}{_settling(result)}"
    if result.key.basis == "people":
        shares = [each.value for each in result.accuracy.values()]
        return _agreeing(result.key.title, shares).strip()
    (best, accuracy), against = next(iter(result.accuracy.items())), result.key.title
    if result.unmeasured:
        return (
            f"Against {against}, {quoted(best)} scores {spoken(accuracy)}. No check measures "
            f"{listed(result.unmeasured)} yet.{_settling(result)}"
        )
    if not result.gaps:
        return f"Against {against}, {quoted(best)} scores {spoken(accuracy)}."
    if close := [name for name in result.gaps if name not in result.behind]:
        rest = " It does beat the rest." if result.behind else ""
        return (
            f"Against {against}, {quoted(best)} scores highest, but its lead over {listed(close)} "
            f"could be chance.{rest}{_settling(result)}"
        )
    second, gap = next(iter(result.gaps.items()))
    lead = f"it leads {quoted(second)} by {points(gap)}"
    said = f"Against {against}, {quoted(best)} is the best: {lead}."
    return said if favourite in (None, best) else f"{said} The labels prefer {quoted(favourite)}."
