"""Comparing transcripts: their longest common subsequence, and the character error rate.

A transcript of n tokens has 2n + 1 *slots*: one for each token, and an empty one before, between
and after them. Another transcript is laid over those slots, so that a replaced, a surplus and a
missing token are each a difference in one slot.
"""

from collections.abc import Hashable, Iterator, Sequence

import jiwer
import numpy as np
from rapidfuzz.distance import LCSseq

from noisyag_core.speech.vocabulary import END, NOTHING

Tokens = Sequence[Hashable]


def error_rate(true: Sequence[str], found: Sequence[str]) -> float | None:
    """Return the character error rate: edits over true characters, spaces included."""
    return float(jiwer.cer(list(true), list(found))) if len(true) else None


def slots_of(tokens: Sequence[int]) -> np.ndarray:
    """Return the token in each of a transcript's 2n + 1 slots, followed by END."""
    slots = np.full(2 * len(tokens) + 2, NOTHING)
    slots[1::2] = [*tokens, END]
    return slots


def _stretches(given: Tokens, other: Tokens) -> Iterator[tuple[range, range, bool]]:
    """Yield each stretch's positions in both transcripts, and whether they agree on it."""
    a = b = 0
    for block in LCSseq.opcodes(given, other).as_matching_blocks():
        yield range(a, block.a), range(b, block.b), False
        a, b = block.a + block.size, block.b + block.size
        yield range(block.a, a), range(block.b, b), True


def align(given: Tokens, other: Tokens) -> np.ndarray:
    """Return the position in `other` that lies on each slot of `given` and on its end, or -1.

    Between two common tokens, the others pair up in order. A surplus takes the last empty slots of
    that stretch, and whatever finds no slot is left out.
    """
    positions = np.full(2 * len(given) + 2, -1)
    positions[-1] = len(other)
    for own, theirs, _ in _stretches(given, other):
        empty = [2 * n for n in range(own.stop, own.start - 1, -1)]
        slots = sorted([*(2 * n + 1 for n in own), *empty][: len(theirs)])
        positions[slots] = theirs[: len(slots)]
    return positions


def laid_over(given: Sequence[int], other: Sequence[int]) -> np.ndarray:
    """Return the token of `other` that lies on each slot of `given`."""
    return np.array([*other, END, NOTHING])[align(given, other)]


def marked(true: Tokens, other: Sequence[str]) -> list[tuple[Sequence[str], bool]]:
    """Split `other` into stretches, each with whether it differs from `true`.

    An empty stretch stands for tokens that `other` lacks.
    """
    return [
        (other[theirs.start : theirs.stop], not common)
        for own, theirs, common in _stretches(true, other)
        if own or theirs
    ]
