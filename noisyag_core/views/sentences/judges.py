"""Of models' labels: which model is better, and whether one can stand in for a person."""

from typing import TYPE_CHECKING

from noisyag_core.notes import Remedied
from noisyag_core.wording import counted, listed, percent, points, quoted, spanned

if TYPE_CHECKING:
    from noisyag_core.analysis.judges.ranking import AnswerKey, Ranking
    from noisyag_core.stats.inference import Interval


def spoken(share: "Interval") -> str:
    """As in `69% (66% to 72%)`. A wide interval has no single figure."""
    span = spanned(share, 0)
    return f"{percent(share.value, 0)} ({span})" if share.is_precise else span


def no_models(name: str) -> Remedied:
    return Remedied(
        f"No annotator of {quoted(name)} is marked as a model.",
        terminal="Mark some with `noisyag data mark NAME --models A,B`, or add predictions with "
        "`noisyag evaluate NAME --add FILE`.",
        page="Mark some, or add a model's predictions.",
        python="Mark some with `set_roles`, or use `add_predictions`.",
    )


def nothing_to_compare(name: str) -> str:
    return f"Comparing needs two annotators of {quoted(name)} that are marked as models and differ."


def people(kind: str, items: int) -> str:
    return f"the people's {kind} on {counted(items, 'item')}"


def only_agreement(are_some: bool) -> str:
    said = (
        "These scores are plain agreement with the people, so the people's own errors count "
        "against a model. Random checks would measure accuracy."
    )
    return (
        f"{said} The items that people labelled are taken as a random sample." if are_some else said
    )


def unchecked() -> str:
    return "Accuracy, macro-F1 and the gaps need gold or random checks."


def no_labels() -> str:
    return "No person labelled these items, so the models have no labels to agree with."


def _settling(result: "Ranking") -> str:
    if not (wanted := result.checks_wanted):
        return ""
    return f" About {counted(wanted, 'more check')}, drawn where they differ, may settle it."


def ranking(result: "Ranking") -> str:
    agreeing = {name: share for name, share in result.agreement.items() if share is not None}
    favourite = max(agreeing, key=agreeing.__getitem__, default=None)
    if not (result.key and result.accuracy):
        said = "Without checks, no model's accuracy is known."
        if favourite:
            said = (
                f"{quoted(favourite)} agrees most with the labels, at "
                f"{percent(agreeing[favourite])}. That may only mean that it shares their mistakes."
            )
        return said + _settling(result)
    (best, accuracy), against = next(iter(result.accuracy.items())), result.key.title
    if not result.gaps:
        return f"Against {against}, {quoted(best)} scores {spoken(accuracy)}."
    if close := [name for name in result.gaps if name not in result.behind]:
        rest = " It does beat the rest." if result.behind else ""
        return (
            f"Against {against}, {quoted(best)} scores highest, but its lead over {listed(close)} "
            f"could be chance.{rest}{_settling(result)}"
        )
    second, gap = next(iter(result.gaps.items()))
    verb = "agrees most" if result.key.basis == "people" else "is the best"
    said = f"Against {against}, {quoted(best)} {verb}: it leads {quoted(second)} by {points(gap)}."
    return said if favourite in (None, best) else f"{said} The labels prefer {quoted(favourite)}."


def added(models: list[str], items: int) -> str:
    return f"Added the predictions of {listed(models)}, on {counted(items, 'item')}."


def own_shares() -> str:
    return "These are the models' own shares. Random checks would correct them."


def bends(model: str, bends: list[tuple[str, float, "Interval"]], key: "AnswerKey") -> str:
    if not bends:
        return f"No class share of {quoted(model)} is clearly off, against {key.title}."
    source = "the people put" if key.basis == "people" else "the corrected share is"
    parts = [
        f"{percent(share, 0)} of the items in {quoted(name)}, where {source} {spoken(corrected)}"
        for name, share, corrected in bends
    ]
    return f"{quoted(model)} puts {', and '.join(parts)}."


def bending(bent: int, models: int, against: str, verdict: str) -> str:
    if not bent:
        return f"No model's class shares are clearly off, against {against}."
    who = "Every model bends" if bent == models else "Some models bend"
    return f"{who} the class shares. {verdict}"
