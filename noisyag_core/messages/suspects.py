"""What the label model says: of suspects, of the consensus and of stated class shares."""

from collections.abc import Sequence
from typing import Any

from noisyag_core.notes import verdict
from noisyag_core.wording import counted, listed, percent, quoted

_NEAR_CHANCE = "A model of these texts is near chance, as far as the labels show"


@verdict
def no_suspects(name: str, near_chance: bool) -> str:
    cause = _NEAR_CHANCE if near_chance else "Too few items have two labels"
    return f"No label in {name} can be singled out as suspect. {cause}, so only checks can tell."


@verdict
def near_chance() -> str:
    return f"{_NEAR_CHANCE}, so the ranking does not read them."


@verdict
def ranked(name: str, fewest: int) -> str:
    return (
        f"The labels in {name} are ranked, the most suspect first. Until {fewest} are checked at "
        "random, a score is a rank and not a chance."
    )


@verdict
def likely_wrong(name: str, likely: int, unchecked: int, checks: int) -> str:
    return (
        f"The data and {counted(checks, 'check')} speak against {likely:,} of the {unchecked:,} "
        f"unchecked labels in {name}."
    )


@verdict
def consensus(checks: int, changed: int, labels: int) -> str:
    return (
        f"With {counted(checks, 'check')}, the consensus changes {changed:,} of "
        f"{counted(labels, 'label')}."
    )


@verdict
def shares_refused(name: Any, stated: float, labelled: float) -> str:
    return (
        f"The labels cannot bear these class shares: {quoted(name)} is said to be "
        f"{percent(stated)} of the items, but has {percent(labelled)} of the labels. Give this "
        "data's own shares, or none. If the labels do miss most of that class, check a sample."
    )


@verdict
def shares_set_aside() -> str:
    return "The stated class shares are not used, because the data speaks against them."


def rare_classes(classes: Sequence[Any]) -> str:
    return (
        "A class with only a few labels is too small to learn, and its labels are not suspect for "
        f"that alone: {listed(classes, 20)}."
    )


def because(rival: str, shares: dict[str, tuple[float, float]], checks: int) -> str:
    sources = {
        "text": "A model that never saw this label gives",
        "votes": "The votes, weighed by reliability, give",
    }
    said = [
        f"{sources[name]} {percent(other, 0)} to {quoted(rival)} and "
        f"{percent(own, 0)} to the label."
        for name, (other, own) in shares.items()
    ]
    if checks:
        said.append(f"The suggestion also draws on {counted(checks, 'check')}.")
    return " ".join(said)
