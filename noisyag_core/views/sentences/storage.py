"""Of what the workspace stores, and of the files that leave it."""

from noisyag_core.notes import Remedied
from noisyag_core.wording import counted, listed, quoted


def no_dataset(name: str, names: list[str], may_add: bool) -> Remedied:
    cause = f"There is no dataset named {quoted(name)}. Use one of {listed(names)}."
    if not may_add:
        return Remedied(cause)
    return Remedied(
        cause,
        terminal="Or add it with `noisyag data add` or `noisyag data get`.",
        page="Or add it on the Data page.",
        python="Or add it with `add_dataset` or `get_dataset`.",
    )


def saved_from(origin: str, seed: int) -> str:
    return f"Saved from {quoted(origin)} with seed {seed}."


def saved_lacks_items(version: int, items: int) -> str:
    return f"It is from version {version}, and lacks {counted(items, 'item')}."


def saved_lacks_class(labels: int) -> str:
    return f"Left out {counted(labels, 'label')} of a class that this version lacks."


def guarded(cells: int) -> str:
    return (
        f"The CSV has an apostrophe before {counted(cells, 'cell')} that a spreadsheet would run "
        "as a formula. A file ending in .xlsx, .jsonl or .parquet holds every cell exactly."
    )
