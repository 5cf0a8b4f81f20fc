"""Of whether a review has made a model better."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from noisyag_core.notes import Note, verdict
from noisyag_core.wording import counted, points

if TYPE_CHECKING:
    from noisyag_core.stats.inference import Interval


class Change(NamedTuple):
    """The `gain` in accuracy of a run that was guided by the checks, or else had them as labels."""

    is_guided: bool
    gain: "Interval"

    @property
    def sign(self) -> int:
        """1 or -1 where the interval excludes zero, and otherwise 0."""
        return (self.gain.low > 0) - (self.gain.high < 0)

    @property
    def subject(self) -> str:
        return "training guided by the checks" if self.is_guided else "correcting the labels"


@verdict
def helped(change: Change) -> str:
    return f"{change.subject.capitalize()} helped: accuracy changed by {points(change.gain)}."


@verdict
def hurt(change: Change) -> str:
    return f"{change.subject.capitalize()} hurt: accuracy changed by {points(change.gain)}."


def cannot_tell(change: Change) -> str:
    return f"These items cannot tell whether {change.subject} helps: {points(change.gain)}."


def finding(
    model: str, changes: Sequence[Change], items: int, is_tested: bool, wanted: int
) -> Note:
    """`wanted` is how many test items would settle what is open, or 0 if none would."""
    said = [helped(each) if each.sign > 0 else hurt(each) for each in changes if each.sign]
    if any(each.is_guided and each.sign for each in changes):
        said.append("The guided run's change includes what its method does with no checks.")
    said += [cannot_tell(each) for each in changes if not each.sign]
    kind = "test item" if is_tested else "held-out item"
    said.append(f"That is {model} on {counted(items, kind)}.")
    if not changes:
        said = ["These items cannot tell whether the review helped: none was held out of all runs."]
    if changes and all(each.sign for each in changes):
        return Note(" ".join(said))
    if changes and not wanted:
        step = "A change that small is of no use: check more labels, and train again."
        return Note(" ".join([*said, step]))
    size = f"about {wanted:,} texts" if wanted else "texts"
    return Note(
        " ".join([*said, f"A test file of {size} with gold would settle it."]),
        terminal="Add it with `noisyag data update NAME --test FILE`, and train again.",
        page="Add it on the Data page, and train again.",
        python="Add it with update_dataset(name, test=FILE), and train again.",
    )


def awaits_checks(items: int, checks: int) -> str:
    """`checks` with the goal `compare` reach the `items`, and a few others."""
    return (
        "With no test file that has gold, only checks can tell whether the review helped. The runs "
        f"differ on {counted(items, 'unchecked item')} that none was trained on. About "
        f"{counted(checks, 'check')} with the goal Compare, on Review, will give the answer."
    )
