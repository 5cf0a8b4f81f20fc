"""Random streams. Each purpose has its own, so that one draw never shifts another."""

import zlib

import numpy as np

from noisyag_core.errors import InputError

MAX_SEED = 2**32 - 1


def stream(seed: int, *purpose: object) -> np.random.Generator:
    """The generator for one purpose under one seed."""
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"The seed {seed} is out of range. Use one from 0 to {MAX_SEED}.")
    return np.random.default_rng([seed, *(zlib.crc32(str(part).encode()) for part in purpose)])


def sample(rows: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """At most `size` of the rows, in ascending order."""
    return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))
