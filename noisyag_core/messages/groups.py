"""Sentences about the differences between groups."""

from typing import TYPE_CHECKING

from noisyag_core.notes import verdict
from noisyag_core.wording import points, quoted

if TYPE_CHECKING:
    from noisyag_core.stats.groups import Difference


@verdict
def difference(found: "Difference") -> str:
    if found.gap.low <= 0:
        return "No difference between the groups' true class shares is larger than chance."
    return (
        f"The true share of {quoted(found.name)} is {points(found.gap)} higher in "
        f"{quoted(found.higher)} than in {quoted(found.lower)}. This is the clearest difference, "
        "and its interval allows for having looked at them all."
    )
