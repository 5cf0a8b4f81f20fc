"""How large a source and a dataset may be."""

from noisyag_core.errors import InputError

LIMITS = {
    "bytes": 2_000_000_000,
    "bytes when expanded": 2_000_000_000,
    "characters in one cell": 1_000_000,
    "characters in one line": 100_000_000,
    "levels of nesting": 32,
    "cells in one sheet": 50_000_000,
    "files": 5_000,
    "rows": 10_000_000,
    "columns": 5_000,
    "items": 2_000_000,
    "labels": 10_000_000,
    "classes": 1_000,
    "questions": 200,
}
_REMEDIES = {
    "characters in one cell": "Shorten the longest texts.",
    "characters in one line": "Check that it is a table.",
    "levels of nesting": "Give one flat object for each row.",
    "cells in one sheet": "Clear what lies outside the table, or save the sheet as CSV.",
    "columns": "Give a row for each label, with the columns item, annotator and label.",
}


def check_limit(what: str, count: int, remedy: str = "") -> None:
    if count > LIMITS[what]:
        remedy = remedy or _REMEDIES.get(what, "Split it into smaller datasets.")
        raise InputError(
            f"The data has at least {count:,} {what}, past the limit of {LIMITS[what]:,}. {remedy}"
        )
