"""Transcripts as tokens: characters, or whole words where there are few."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

END, NOTHING, UNKNOWN = range(3)
"""END also starts a transcript. NOTHING is the label of a place where no token stands."""
_SPECIAL = 3
_MOST_WORDS, _LEAST_USES = 200, 20


@dataclass(frozen=True)
class Vocabulary:
    units: str
    symbols: tuple[str, ...]

    def __len__(self) -> int:
        return _SPECIAL + len(self.symbols)

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {symbol: code for code, symbol in enumerate(self.symbols, _SPECIAL)}

    def encode(self, text: str) -> list[int]:
        return [self._codes.get(piece, UNKNOWN) for piece in pieces(text, self.units)]

    def decode(self, tokens: Iterable[int]) -> str:
        found = [self.symbols[token - _SPECIAL] for token in tokens if token >= _SPECIAL]
        return " ".join(found if self.units == "words" else "".join(found).split())


def pieces(text: str, units: str) -> list[str]:
    return text.split() if units == "words" else list(text)


def vocabulary_of(texts: Sequence[str], units: str = "auto") -> Vocabulary:
    """Build the vocabulary of some transcripts.

    With `auto`, its units are words where the texts repeat a short list of them, such as the
    digits, and otherwise characters.
    """
    if units == "auto":
        uses = Counter(word for text in texts for word in text.split())
        closed = len(uses) <= min(_MOST_WORDS, uses.total() / _LEAST_USES)
        units = "words" if closed else "characters"
    return Vocabulary(units, tuple(sorted({p for text in texts for p in pieces(text, units)})))
