"""Of models as annotators: whether one can stand in for a person, and how their labels lean."""

from typing import TYPE_CHECKING

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, figure, listed, percent, quoted, spanned

if TYPE_CHECKING:
    from noisyag_core.analysis.judges.ranking import AnswerKey
    from noisyag_core.analysis.judges.shared_errors import Overlap
    from noisyag_core.stats.inference import Interval
    from noisyag_core.stats.judges import Contests


def spoken(share: "Interval") -> str:
    """Write a share as in `69% (66% to 72%)`. A wide interval has no single figure."""
    span = spanned(share, 0)
    return f"{percent(share.value, 0)} ({span})" if share.is_precise else span


def no_models(name: str) -> Note:
    return Note(
        f"No annotator of {quoted(name)} is marked as a model.",
        terminal="Mark some with `noisyag data mark NAME --models A,B`, or add predictions with "
        "`noisyag evaluate NAME --add FILE`.",
        page="Mark some, or add a model's predictions.",
        python="Mark some with `set_roles`, or use `add_predictions`.",
    )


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


def own_shares() -> str:
    return "These are the models' own shares. Random checks would correct them."


@verdict
def bends(model: str, bends: list[tuple[str, float, "Interval"]], key: "AnswerKey") -> str:
    if not bends:
        return f"No class share of {quoted(model)} clearly differs from {key.title}."
    source = "the people put" if key.basis == "people" else "the corrected share is"
    parts = [
        f"{percent(share, 0)} of the items in {quoted(name)}, where {source} {spoken(corrected)}"
        for name, share, corrected in bends
    ]
    return f"{quoted(model)} puts {', and '.join(parts)}."


@verdict
def bending(bent: int, models: int, key: "AnswerKey", example: str) -> str:
    if not bent:
        return f"No model's class shares clearly differ from {key.title}."
    if key.basis == "people":
        return f"{example} Only checks can show which side is right."
    who = "Every model bends" if bent == models else "Some models bend"
    return f"{who} the class shares. {example}"


def no_key() -> str:
    return (
        "The models cannot be ranked, and their mistakes cannot be compared, until people label or "
        "check some items. Their agreement with each other would hide the mistakes that they share."
    )


@verdict
def verdicts(epsilon: float, passed: list[str], tested: int) -> str:
    at = f"At ε = {epsilon:g},"
    if not passed:
        return f"{at} none of the {tested} models is shown able to replace a person."
    if len(passed) == tested:
        return f"{at} each of the {tested} models can replace one of the people."
    return (
        f"{at} {len(passed)} of the {tested} models can replace one of the people: "
        f"{listed(passed)}."
    )


def too_easy(model: str) -> str:
    return (
        f"{quoted(model)} passes the test, but so would giving every item the commonest label. To "
        "tell the two apart, have the people label more items of the rarer classes."
    )


@verdict
def replacement(model: str, contests: "Contests", epsilon: float, least: float | None) -> str:
    record = (
        f"With ε = {epsilon:g} in its favour, it is shown to agree with the other people as well "
        f"as {contests.replaced(epsilon).sum()} of the "
        f"{counted(len(contests.people), 'person', 'people')} tested, and a pass takes half."
    )
    if contests.passed(epsilon):
        margin = "It passes with no allowance at all." if least == 0 else ""
        if least and least <= epsilon:
            margin = f"It passes down to ε = {least:g}."
        return f"{quoted(model)} can replace one of the people. {record} {margin}".strip()
    why = "It looks close enough, so more items labelled by the people may settle it."
    if (contests.person_wins - contests.model_wins < epsilon).mean() < 0.5:
        why = (
            "On these items the people are ahead by more than ε: it is at least as close as they "
            f"are on {percent(contests.advantage, 0)}. That is closeness to them, and no accuracy."
        )
    hope = f" It would pass at ε = {least:g}." if least else ""
    return f"{quoted(model)} is not shown able to replace a person. {record} {why}{hope}"


def too_early(model: str | None, people: int | None, shared: int, fewest: int) -> str:
    needs = (
        f"It is too early to say whether {quoted(model) if model else 'a model'} can replace a "
        f"person. The test needs {fewest} of its items labelled by the same two people, or "
        "better three"
    )
    if people is None:
        return f"{needs}. These votes do not say who gave them."
    if people < 2:
        return f"{needs}. This dataset has {'one person' if people else 'no people'}."
    if not shared:
        return f"{needs}. None has labels from two people."
    return f"{needs}. The busiest person has {shared}, and so needs {fewest - shared} more."


def untested(people: int, model: str, fewest: int) -> str:
    return (
        f"{counted(people, 'person has', 'people have')} fewer than {fewest} items with "
        f"{quoted(model)} and another person, and so no test."
    )


def two_people() -> str:
    return (
        "With two people, each is judged by the other alone, so one person's habits can decide the "
        "verdict. A third makes it firmer."
    )


def _alpha(alpha: float, ordered: bool) -> str:
    return f"{'ordinal α' if ordered else 'α'} {figure(alpha, 2)}"


def easy_to_match(alpha: float, ordered: bool) -> str:
    return (
        f"The people agree little with each other ({_alpha(alpha, ordered)}), which makes them "
        "easy to match. Use a smaller ε."
    )


def as_good_as(alpha: float, ordered: bool) -> str:
    return (
        f"A pass means as good as these people ({_alpha(alpha, ordered)} among them), which need "
        "not be right."
    )


def _both_wrong(group: str, found: "Overlap", is_checked: bool) -> str:
    on = f"on {percent(found.both_wrong.value)} of the items"
    if not is_checked:  # One slip of a referee makes any two differ, so chance is no yardstick.
        return f"Two {group} both differ from the referees {on}."
    said = f"Two {group} are both wrong {on}"
    expected = f"the {percent(found.independent)} that independent errors would give"
    if found.beyond_chance:
        return f"{said}, {found.ratio:.1f} times {expected}."
    return f"{said}, which is not clearly above {expected}."


@verdict
def overlap(groups: "dict[str, Overlap | None]", fewest: int, is_checked: bool) -> str:
    said = [_both_wrong(name, each, is_checked) for name, each in groups.items() if each]
    if not (models := groups["models"]):
        needs = f"two that labelled the same {fewest} or more items with a known class"
        said.insert(0, f"Comparing the models needs {needs}.")
    elif not is_checked:
        said.append("Only checks can show whether they share mistakes.")
    elif models.beyond_chance:
        said.append("So the models' agreement is weaker evidence than it seems.")
    return " ".join(said)


def hard_items() -> str:
    return "Items that are hard for everyone raise the overlap of any group."


def referees() -> str:
    return (
        "Nobody may score their own label, so half of each item's people, or one, were drawn as "
        "its referees. Their errors raise the overlap too."
    )


def few_people(fewest: int, has_referees: bool) -> str:
    count = "three" if has_referees else "two"
    return f"The people's overlap needs {fewest} known items with {count} people."
