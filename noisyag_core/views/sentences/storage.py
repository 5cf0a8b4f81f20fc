"""Of what the workspace stores, and of the files that leave it."""

from noisyag_core.wording import counted, quoted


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
