"""Deciding which cells name the same class, column or annotator."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

from noisyag_core.wording import listed, quoted

_WHOLE = re.compile(r"([+-]?\d+)[.,]0{1,2}")
_FULL_STOP = re.compile(r"(?<=[^\W\d])[.。]$")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def tidy(cell: str) -> str:
    """Return the cell without stray spaces, and with `1.0` written as `1`."""
    cell = " ".join(unicodedata.normalize("NFC", cell).split())
    whole = _WHOLE.fullmatch(cell)
    return whole[1] if whole else cell


@lru_cache(maxsize=4096)
def key(cell: str) -> str:
    """Return what all spellings of one name share, whatever their case, width or full stop."""
    return _FULL_STOP.sub("", tidy(unicodedata.normalize("NFKC", cell)).casefold())


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def merge_spellings(counts: Mapping[str, int], what: str) -> tuple[dict[str, str], list[str]]:
    """Map each spelling to its commonest form, and list the merges. Blank cells are left out."""
    spellings = defaultdict(list)
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        if key(cell):
            spellings[key(cell)].append(cell)
    names = {cell: tidy(cells[0]) for cells in spellings.values() for cell in cells}
    notes = [
        f"Merged the spellings {', '.join(map(repr, cells[:8]))} into the {what} "
        f"{quoted(names[cells[0]])}."
        for _, cells in sorted(spellings.items())
        if len(cells) > 1
    ]
    if len(notes) > 20:
        merged = (names[cells[0]] for cells in spellings.values() if len(cells) > 1)
        notes = [f"Merged the spellings of {len(notes)} {what} names: {listed(merged, 20)}."]
    return names, notes


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """Sort names by value if all are numbers, or else by their case-folded form."""
    names = set(names)
    if all(map(is_number, names)):
        return tuple(sorted(names, key=lambda name: (float(name), name)))
    return tuple(sorted(names, key=lambda name: (name.casefold(), name)))
