"""The cache of embeddings: one vector for each encoder and text, whatever dataset holds the text.

An encoder's folder holds chunks. Each is written whole, and names its texts by their hashes.
"""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import Timeout
from safetensors import SafetensorError, safe_open

from noisyag_core.errors import JobError
from noisyag_core.text.encoders import Recipe, revision
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage

CHUNK_CHARACTERS = 200_000
"""About 800 news stories, which is all that a killed job loses."""


class Embedded(NamedTuple):
    """For each text, a vector of unit length, and whether the token limit cut the text.

    The shapes are (texts, dimensions) and (texts,).
    """

    vectors: np.ndarray
    truncated: np.ndarray


def hashes_of(texts: Iterable[str]) -> np.ndarray:
    """Return a 16-byte hash of each text, by which the cache knows it."""
    digests = (hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16] for text in texts)
    return np.frombuffer(b"".join(digests), "S16")


def chunks_of(texts: Sequence[str]) -> list[np.ndarray]:
    """Split texts into chunks, the longest first, and return each chunk's rows.

    Leaving whole chunks out does not change the others. So a job that is started again, or beside
    another, asks for the same chunks.
    """
    sizes = np.array([*map(len, texts)]).clip(100, 2000)
    chunks: list[list[int]] = []
    room = 0
    for row in np.argsort(-sizes, kind="stable").tolist():
        if room <= 0:
            chunks.append([])
            room = CHUNK_CHARACTERS
        chunks[-1].append(row)
        room -= sizes[row]
    return [*map(np.array, chunks)]


@dataclass(frozen=True)
class Cache:
    """The vectors that one model, by its canonical name, has made with one recipe."""

    name: str
    recipe: Recipe

    @cached_property
    def key(self) -> str:
        """The name of this cache's folder. It changes with the recipe and with a model's files."""
        files = revision(self.name) + revision(self.name, "*_Dense/*")
        return storage.fingerprint(self.name, files, asdict(self.recipe))

    @property
    def folder(self) -> Path:
        return _root() / self.key

    def stamp(self) -> tuple[tuple[Path, int], ...]:
        """Return each chunk's path and size, which change whenever the cache's content does."""
        return tuple((path, path.stat().st_size) for path in _chunks(self.folder))

    def has(self, hashes: np.ndarray) -> np.ndarray:
        """Return whether the cache holds each of these texts."""
        stored = [_hashes_in(path) for path in _chunks(self.folder)]
        return _in_sorted(hashes, np.sort(np.concatenate([hashes[:0], *stored])))

    def missing(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that no chunk holds, each once."""
        distinct = [*dict.fromkeys(texts)]
        return [distinct[row] for row in np.flatnonzero(~self.has(hashes_of(distinct)))]

    def fill(
        self,
        texts: Sequence[str],
        embedder: Callable[[], Callable[..., Any]],
        progress: Callable[[int, int], object],
    ) -> None:
        """Embed each text that is missing, once.

        Processes that fill together share the work: a chunk that another is busy with goes to the
        end of the line.
        """
        missing = self.missing(texts)
        waiting = deque([missing[row] for row in rows] for rows in chunks_of(missing))
        done = 0

        def report(in_chunk: int) -> None:
            progress(done + in_chunk, len(missing))

        while waiting:
            chunk = waiting.popleft()
            path = self.folder / f"{storage.fingerprint(chunk)}.safetensors"
            hashes = hashes_of(chunk)
            try:
                with storage.lock(path.with_suffix(".lock")).acquire(timeout=0.05):
                    if not np.array_equal(_hashes_in(path), hashes):
                        self._write(path, hashes, embedder()(chunk, report))
                done += len(chunk)
            except Timeout:
                waiting.append(chunk)
                report(0)

    def _write(self, path: Path, hashes: np.ndarray, embedded: Any) -> None:
        if not np.isfinite(embedded.vectors).all():
            raise JobError(
                f"The model {quoted(self.name, 200)} gave values that are not finite, so none were "
                "kept. Its weights may be damaged, or overflow on this device. Use another model."
            )
        storage.write_arrays(path, {"hashes": hashes.view(np.uint8), **embedded._asdict()})

    def read(self, hashes: np.ndarray, column: str) -> np.ndarray:
        """Return one field of `Embedded` for these texts, which must all be cached."""
        values = self.gather(hashes, lambda path: column_of(path, column))
        if not np.isfinite(values).all():
            storage.discard(self.folder)
            raise JobError("Some cached vectors were not finite, so all were removed. Try again.")
        return values

    def gather(self, hashes: np.ndarray, read: Callable[[Path], np.ndarray]) -> np.ndarray:
        """Return a row for each of these texts. `read` gives a row for each text of a chunk."""
        found, values = [], []
        wanted = np.sort(hashes)
        for path in _chunks(self.folder):
            stored = _hashes_in(path)
            if (used := _in_sorted(stored, wanted)).any():
                found.append(stored[used])
                values.append(read(path)[used])
        known, first = np.unique(np.concatenate([hashes[:0], *found]), return_index=True)
        if not _in_sorted(hashes, known).all():
            raise JobError("The cache of vectors was emptied while it was in use. Try again.")
        return np.concatenate(values)[first[np.searchsorted(known, hashes)]]


def column_of(path: Path, column: str) -> np.ndarray:
    """Return one array of a chunk, without reading the others."""
    with safe_open(path, "np") as file:
        return file.get_tensor(column)


def keep_only(texts: Iterable[str]) -> None:
    """Remove, from every encoder's cache, the chunks that hold none of these texts."""
    if chunks := [path for folder in storage.children(_root()) for path in _chunks(folder)]:
        wanted = np.sort(hashes_of(texts))
        for path in chunks:
            if not _in_sorted(_hashes_in(path), wanted).any():
                path.unlink(missing_ok=True)


def _root() -> Path:
    return storage.workspace() / "cache" / "vectors"


def _chunks(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.safetensors"))


def _hashes_in(path: Path) -> np.ndarray:
    """Return the hashes of a chunk's texts. A chunk that cannot be read is removed."""
    try:
        return column_of(path, "hashes").view("S16")
    except SafetensorError:
        path.unlink(missing_ok=True)
    except FileNotFoundError:  # Another process may be about to put it there, so it is left alone.
        pass
    return hashes_of([])


def _in_sorted(hashes: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.searchsorted(ordered, hashes, "right") > np.searchsorted(ordered, hashes, "left")
