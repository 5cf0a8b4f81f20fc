"""Random streams. Each purpose has its own, so that one draw never shifts another."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from noisyag_core.errors import InputError

MAX_SEED = 2**32 - 1


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """Return the random generator for one purpose under one seed."""
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed {seed} is out of range. Use one from 0 to {MAX_SEED}.")
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])


def keys_of(names: Iterable[str]) -> np.ndarray:
    """Return a 64-bit key for each name, the same on any machine. Each repeat has its own."""
    seen: Counter[str] = Counter()
    digests = []
    for name in np.asarray(names, dtype=object):
        seen[name] += 1
        digests.append(hashlib.blake2b(f"{seen[name]} {name}".encode(), digest_size=8).digest())
    return np.frombuffer(b"".join(digests), "<u8")


def mixed(keys: np.ndarray) -> np.ndarray:
    """Scramble 64-bit keys, one to one, by the output function of SplitMix64."""
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ (keys >> 31)


class KeyedStream(np.random.Generator):
    """A stream whose `random` and `permutation` give each key a draw that ignores the other keys.

    Args:
        keys: One for each position along the last axis of a draw.
    """

    def __init__(self, seed: int, purpose: tuple[object, ...], keys: np.ndarray) -> None:
        super().__init__(stream(seed, *purpose).bit_generator)
        self._keys, self._salts = keys, stream(seed, "salts", *purpose)

    def random(self, size: Any) -> np.ndarray:  # type: ignore[override]
        *layers, _ = np.atleast_1d(size)
        salts = self._salts.integers(2**64, size=(*layers, 1), dtype=np.uint64)
        return ((mixed(self._keys ^ salts) >> 11) * 2.0**-53).reshape(size)

    def permutation(self, count: int) -> np.ndarray:  # type: ignore[override]
        return self.random(count).argsort()


def sample(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return a random sample of at most `size` of the rows, in ascending order."""
    if isinstance(rng, KeyedStream):
        return np.sort(rows[rng.permutation(len(rows))[:size]])
    return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))
