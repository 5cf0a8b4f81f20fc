"""A simulated corpus: tunes of three to six notes, and the names of their notes."""

from functools import cache

import numpy as np
import pandas as pd

from noisyag_core.stats.seeds import stream

_RATE = 8000
_SEMITONES = {"do": 0, "re": 2, "mi": 4, "fa": 5, "so": 7, "la": 9, "ti": 11}
_SIZES = {"train": 600, "dev": 200, "test": 100}


@cache
def clips() -> pd.DataFrame:
    rng, splits = stream(0, "tunes"), np.repeat([*_SIZES], [*_SIZES.values()])
    texts = [" ".join(rng.choice([*_SEMITONES], rng.integers(3, 7))) for _ in splits]
    names = [f"tune {number + 1}" for number in range(len(splits))]
    return pd.DataFrame({"audio": names, "path": "", "text": texts, "split": splits})


def sound(clip: int) -> tuple[np.ndarray, int]:
    """Each tune has its own timbre and hiss, and each note is a little out of tune."""
    rng, overtones = stream(0, "tune", clip), np.arange(1, 6)
    timbre, notes = rng.uniform(0.1, 1, 5) / overtones, []
    for name in clips()["text"].iat[clip].split():
        time = np.arange(int(rng.uniform(0.18, 0.32) * _RATE)) / _RATE
        pitch = 262 * 2 ** ((_SEMITONES[name] + rng.normal(0, 0.25)) / 12)
        tone = timbre @ np.sin(2 * np.pi * pitch * np.outer(overtones, time))
        notes.append(tone * np.hanning(len(time)))
    tune = 0.3 * np.concatenate(notes)
    return (tune + rng.normal(0, rng.uniform(0.002, 0.03), len(tune))).astype(np.float32), _RATE
