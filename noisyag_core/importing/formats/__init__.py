"""Each kind of file, read into a table of text cells."""

from collections.abc import Sequence

from noisyag_core import messages
from noisyag_core.data.spelling import key
from noisyag_core.importing.spec import ALL_SHEETS, Choice, Question
from noisyag_core.wording import listed


def chosen_tables(names: Sequence[str], likely: Sequence[str], wanted: str | None) -> list[str]:
    """Return which of a file's tables to read: the wanted one, or else the only likely one."""
    if wanted == ALL_SHEETS or (wanted is None and len(likely) == 1):
        return list(likely)
    if found := [name for name in names if key(name) == key(wanted or "")]:
        return found[:1]
    offered = [*likely[:8], ALL_SHEETS] if len(likely) > 1 else likely
    raise Question(
        f"The file holds the tables {listed(list(names))}.",
        [Choice(messages.importing.table(name), {"sheet": name}) for name in offered],
    )
