"""How large a dataset may be."""

from noisyag_core.errors import InputError

LIMITS = {
    "bytes": 2_000_000_000,
    "items": 2_000_000,
    "labels": 10_000_000,
    "rows": 10_000_000,
    "columns": 5_000,
    "classes": 1_000,
}


def check_limit(what: str, count: int, remedy: str = "Split it into smaller datasets.") -> None:
    if count > LIMITS[what]:
        raise InputError(
            f"The data has at least {count:,} {what}, past the limit of {LIMITS[what]:,}. {remedy}"
        )
