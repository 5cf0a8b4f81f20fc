"""A checked manifest in the workspace, with the filter banks of its clips."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.errors import InputError, JobError
from noisyag_core.importing.sources import Reading
from noisyag_core.speech import demo, manifest
from noisyag_core.speech.audio import filter_banks, read_clip
from noisyag_core.speech.config import corpus_folder
from noisyag_core.stats.seeds import stream
from noisyag_core.workspace import storage

DEMO = "demo"
Sound = tuple[np.ndarray, int]


@dataclass(frozen=True)
class Corpus:
    """The user's clips stay where they are. The digest covers their sound and their transcripts."""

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
        """`audio`, `path`, `text` and `split`."""
        return pd.read_parquet(self.folder / "clips.parquet")

    def split(self, name: str) -> np.ndarray:
        return np.flatnonzero(self.clips["split"] == name)

    def dev_halves(self, seed: int) -> list[np.ndarray]:
        """`dev_select` and `dev_eval`."""
        return np.array_split(stream(seed, "dev halves").permutation(self.split("dev")), 2)

    def sound(self, clip: int) -> Sound:
        if self.facts["simulated"]:
            return demo.sound(clip)
        path = self.clips["path"].iat[clip]
        try:
            return read_clip(Path(path))
        except InputError as error:
            raise JobError(f"The clip {path} {error} now. Put it back.") from None

    def features(self, progress: manifest.Progress) -> list[np.ndarray]:
        """Each clip's filter banks. They are computed once."""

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


def open_corpus(source: str, reading: Reading, progress: manifest.Progress | None = None) -> Corpus:
    """Check a manifest and every clip in it, and record it. `demo` is built in."""
    sounds: Iterable[Sound]
    if source == DEMO:
        clips = demo.clips()
        sounds = map(demo.sound, clips.index)
    else:
        path = Path(source).expanduser().absolute()
        source, clips = str(path), manifest.read_manifest(path, reading)
        sounds = manifest.read_clips(manifest.named_paths(clips), progress)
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
