"""A checked manifest in the workspace, or the built-in demo, with its clips' filter banks."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.errors import InputError, JobError
from noisyag_core.importing.sources import Reading
from noisyag_core.speech import manifest
from noisyag_core.speech.audio import Progress, filter_banks, read_clip, read_clips
from noisyag_core.speech.config import corpus_folder
from noisyag_core.stats.seeds import stream
from noisyag_core.workspace import storage

_RATE = 8000
_SEMITONES = {"do": 0, "re": 2, "mi": 4, "fa": 5, "so": 7, "la": 9, "ti": 11}
_SIZES = {"train": 600, "dev": 200, "test": 100}


@cache
def demo_clips() -> pd.DataFrame:
    """A simulated corpus: tunes of three to six notes, and the names of their notes."""
    rng, splits = stream(0, "tunes"), np.repeat([*_SIZES], [*_SIZES.values()])
    texts = [" ".join(rng.choice([*_SEMITONES], rng.integers(3, 7))) for _ in splits]
    names = [f"tune {number + 1}" for number in range(len(splits))]
    return pd.DataFrame({"audio": names, "path": "", "text": texts, "split": splits})


def demo_sound(clip: int) -> tuple[np.ndarray, int]:
    """Synthesise one tune of the demo, with its own timbre, hiss and slightly false notes."""
    rng, overtones = stream(0, "tune", clip), np.arange(1, 6)
    timbre, notes = rng.uniform(0.1, 1, 5) / overtones, []
    for name in demo_clips()["text"].iat[clip].split():
        time = np.arange(int(rng.uniform(0.18, 0.32) * _RATE)) / _RATE
        pitch = 262 * 2 ** ((_SEMITONES[name] + rng.normal(0, 0.25)) / 12)
        tone = timbre @ np.sin(2 * np.pi * pitch * np.outer(overtones, time))
        notes.append(tone * np.hanning(len(time)))
    tune = 0.3 * np.concatenate(notes)
    return (tune + rng.normal(0, rng.uniform(0.002, 0.03), len(tune))).astype(np.float32), _RATE


DEMO = "demo"
Sound = tuple[np.ndarray, int]


@dataclass(frozen=True)
class Corpus:
    """The clips of one manifest, named by a digest of their sound and their transcripts.

    The sound files themselves stay where the user keeps them.
    """

    digest: str

    @property
    def folder(self) -> Path:
        return corpus_folder(self.digest)

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The `source`, whether it is `simulated`, the model's sample `rate`, and the `seconds`."""
        return storage.read_json(self.folder / "corpus.json")

    @cached_property
    def clips(self) -> pd.DataFrame:
        """A row for each clip, with its `audio`, `path`, `text` and `split`."""
        return pd.read_parquet(self.folder / "clips.parquet")

    def split(self, name: str) -> np.ndarray:
        return np.flatnonzero(self.clips["split"] == name)

    def dev_halves(self, seed: int) -> list[np.ndarray]:
        """Split the development clips at random into `dev_select` and `dev_eval`."""
        return np.array_split(stream(seed, "dev halves").permutation(self.split("dev")), 2)

    def sound(self, clip: int) -> Sound:
        if self.facts["simulated"]:
            return demo_sound(clip)
        path = self.clips["path"].iat[clip]
        try:
            return read_clip(Path(path))
        except InputError as error:
            raise JobError(f"The clip {path} {error} now. Put it back.") from None

    def features(self, progress: Progress) -> list[np.ndarray]:
        """Return each clip's filter banks, which are computed once and then cached."""

        def compute() -> dict[str, np.ndarray]:
            banks, digest = [], _Digest(self.clips)
            for clip in range(len(self.clips)):
                progress(clip / len(self.clips))
                banks.append(filter_banks(*digest.add(self.sound(clip)), self.facts["rate"]))
            if str(digest) != self.digest:
                raise JobError("A clip has changed since this run began. Start a new run.")
            return {"frames": np.concatenate(banks), "ends": np.cumsum([*map(len, banks)])}

        stored = storage.cached(self.folder / "features.safetensors", compute)
        return np.split(stored["frames"], stored["ends"][:-1])


class _Digest:
    def __init__(self, clips: pd.DataFrame) -> None:
        self._table = storage.fingerprint(clips[["text", "split"]].to_numpy().tolist())
        self._sounds = hashlib.sha256()

    def add(self, sound: Sound) -> Sound:
        self._sounds.update(f"{sound[1]},{len(sound[0])}".encode() + sound[0].tobytes())
        return sound

    def __str__(self) -> str:
        return storage.fingerprint(self._table, self._sounds.hexdigest())


def open_corpus(source: str, reading: Reading, progress: Progress | None = None) -> Corpus:
    """Check a manifest and every clip in it, and record it. `demo` is built in."""
    sounds: Iterable[Sound]
    if source == DEMO:
        clips = demo_clips()
        sounds = map(demo_sound, clips.index)
    else:
        path = Path(source).expanduser().absolute()
        source, clips = str(path), manifest.read_manifest(path, reading)
        sounds = read_clips(manifest.named_paths(clips), progress)
    digest = _Digest(clips)
    lengths, rates = np.transpose([(len(s), rate) for s, rate in map(digest.add, sounds)])
    corpus = Corpus(str(digest))
    facts = {
        "source": source,
        "simulated": source == DEMO,
        "rate": 16000 if np.median(rates) >= 16000 else 8000,
        "seconds": float((lengths / rates).sum()),
    }
    with storage.staged(corpus.folder / "clips.parquet") as temporary:
        clips.to_parquet(temporary, index=False)
    storage.write_json(corpus.folder / "corpus.json", facts)
    return corpus
