"""The cache of token states, on which `top:` models train an encoder's last block.

A text's states have the shape (1 + tokens, width). Row 0 is its first token after the first block,
which SENT's FLS signal reads. The other rows are its tokens after all blocks but the last.
The cache is a `Cache` like that of the embeddings, but it is too large to hold in memory.
"""

import json
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from noisyag_core.errors import JobError
from noisyag_core.text import fast
from noisyag_core.text.cache import Cache, column_of, hashes_of
from noisyag_core.text.embed import Embedder
from noisyag_core.text.tokens import Tokens
from noisyag_core.wording import file_size
from noisyag_core.workspace import storage

_RECORD = np.dtype(
    [("path", object), ("offset", int), ("length", int), ("checksum", "u4"), ("truncated", bool)]
)
_SPARE_BYTES = 200_000_000
"""The room that the cache leaves on the disk, for the run's own files."""


class StateChunk(NamedTuple):
    """One chunk of the cache. `vectors` holds its texts' states end to end, in float16.

    Each other array has one value for each text, as `States.index` describes.
    """

    vectors: np.ndarray
    truncated: np.ndarray
    length: np.ndarray
    checksum: np.ndarray


class StateEmbedder(Embedder):
    """An encoder that stops before its last block, and keeps every token's state."""

    def _load(self, name: str) -> torch.nn.Module:
        model = super()._load(name)
        del fast.layers_of(model)[-1]
        return model

    def _encode(self, batch: dict[str, Tensor]) -> list[np.ndarray]:
        states = self.model(**batch, output_hidden_states=True).hidden_states
        joined = torch.cat([states[1][:, :1], states[-1]], 1).half().cpu().numpy()
        lengths = batch["attention_mask"].sum(1).tolist()
        return [padded[: 1 + length] for padded, length in zip(joined, lengths, strict=True)]

    def _chunk(self, found: list[np.ndarray], tokens: Tokens) -> StateChunk:
        checksums = np.array([*map(_checksum, found)])
        return StateChunk(np.concatenate(found), tokens.truncated, tokens.lengths, checksums)


class States:
    """The states of some texts, which are cached on creation and then read batch by batch.

    A chunk that is deleted or damaged meanwhile is computed again.

    Attributes:
        index: A record for each text: the `path` of its chunk, the `offset` of its states there,
            its `length` in tokens, its `checksum`, and whether the token limit `truncated` it.
    """

    def __init__(
        self,
        cache: Cache,
        texts: Sequence[str],
        width: int,
        device: torch.device,
        report: Callable[..., object],
    ) -> None:
        self.cache, self.texts, self.width = cache, texts, width
        self.device, self.report = device, report
        self.fill()

    def take(self, rows: np.ndarray) -> np.ndarray:
        """Return these texts' states, padded with zeros to the shape (texts, 1 + tokens, width).

        The tokens are a multiple of 16, because a CPU compiles a kernel for each new shape.
        """
        records = self.index[rows].tolist()
        tokens = -(-self.index["length"][rows].max() // 16) * 16
        batch = np.zeros((len(rows), 1 + tokens, self.width), np.float16)
        for padded, (path, offset, length, checksum, _) in zip(batch, records, strict=True):
            states = padded[: 1 + length]
            # A memory map would make every page that was read count as this process's memory.
            with suppress(FileNotFoundError), path.open("rb", buffering=0) as file:
                file.seek(offset)
                file.readinto(states)
            if _checksum(states) != checksum:
                path.unlink(missing_ok=True)
                self.fill()
                return self.take(rows)
        return batch

    def fill(self) -> None:
        """Compute the states that the cache lacks, if the disk has room, and index them all."""
        if missing := self.cache.missing(self.texts):
            self._compute(missing)
        try:
            self.index = self.cache.gather(hashes_of(self.texts), self._index_of)
        except storage.DamagedError as error:
            error.path.unlink(missing_ok=True)
            self.fill()

    def _compute(self, texts: list[str]) -> None:
        embedder = StateEmbedder(self.cache.name, self.cache.recipe, self.device)
        sample = embedder.tokenise(texts[:: len(texts) // 1000 + 1])
        needed = len(texts) * self._bytes_of(sample.lengths.mean())
        free = shutil.disk_usage(storage.workspace()).free
        if needed + _SPARE_BYTES > free:
            raise JobError(
                f"The encoder's states for these texts need {file_size(needed)}, and the disk has "
                f"{file_size(free)} free. Free some space, lower the token limit, or use frozen: "
                "in place of top:."
            )
        stage = f"Caching {file_size(needed)} of the encoder's states, once"
        self.cache.fill(texts, lambda: embedder, partial(self.report, stage))

    def _index_of(self, path: Path) -> np.ndarray:
        """Return the records of one chunk's texts. Its safetensors header says where they lie."""
        with storage.reading(path), path.open("rb") as file:
            header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
            start, end = file.tell() + np.array(header["vectors"]["data_offsets"])
            stored = [column_of(path, name) for name in ("length", "checksum", "truncated")]
        sizes = self._bytes_of(stored[0])
        if start + sizes.sum() != end:
            raise storage.DamagedError(path)
        columns: list[Any] = [[path] * len(sizes), start + sizes.cumsum() - sizes, *stored]
        return np.rec.fromarrays(columns, _RECORD)

    def _bytes_of(self, tokens: Any) -> Any:
        return (1 + tokens) * self.width * 2


def _checksum(states: np.ndarray) -> np.uint32:
    """Return the sum of the bytes as 32-bit words, which is quick enough to check at each read."""
    return states.view(np.uint32).sum(dtype=np.uint32)
