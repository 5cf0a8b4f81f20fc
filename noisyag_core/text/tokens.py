"""Texts, tokenised once and kept on the device."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

_CHUNK = 1024
_SAMPLE = 5_000


def fitting_limit(tokenizer: Any, texts: Sequence[str], most: int) -> int:
    """A limit that leaves 99% of the texts whole: at least 64, in steps of 16, and up to `most`.

    On a GPU every batch is as wide as the limit, so one long text must not set it.
    """
    sample = Tokens(tokenizer, texts[:: -(-len(texts) // _SAMPLE)], most, torch.device("cpu"))
    needed = int(np.quantile(sample.lengths, 0.99, method="higher"))
    return min(most, max(64, -(-needed // 16) * 16))


class Tokens:
    """The padded tokens of every text.

    Attributes:
        lengths: The tokens in each text, after the cut.
        truncated: Whether the limit cut each text.
    """

    def __init__(
        self, tokenizer: Any, texts: Sequence[str], max_length: int, device: torch.device
    ) -> None:
        self._left = tokenizer.padding_side == "left"
        lengths: list[int] = []
        chunks, cut = defaultdict(list), []
        for start in range(0, len(texts), _CHUNK):
            encoded, was_cut = _encode(tokenizer, texts[start : start + _CHUNK], max_length)
            cut += was_cut
            lengths += map(len, encoded["input_ids"])
            for name, rows in encoded.items():
                kind = np.int32 if name == "input_ids" else np.int8
                chunks[name].append(np.array([value for row in rows for value in row], kind))
        self.truncated, self.lengths = np.array(cut), np.array(lengths)

        real = np.arange(max(1, *lengths)) < self.lengths[:, None]
        real = real[:, ::-1] if self._left else real
        columns = {"attention_mask": real.astype(np.int8)}
        fill = {"input_ids": tokenizer.pad_token_id, "token_type_ids": tokenizer.pad_token_type_id}
        for name in fill.keys() & chunks.keys():
            columns[name] = np.full(real.shape, fill[name], chunks[name][0].dtype)
            columns[name][real] = np.concatenate(chunks[name])
        if "token_type_ids" in columns and not columns["token_type_ids"].any():
            del columns["token_type_ids"]
        self._columns = {name: torch.from_numpy(c).to(device) for name, c in columns.items()}

    def take(self, rows: Tensor, width: int | None = None) -> dict[str, Tensor]:
        """A batch, padded to `width` or to its longest text.

        On CUDA the default is one width for all batches, so that none waits for the device.
        """
        batch = {name: column[rows].long() for name, column in self._columns.items()}
        if width is None and rows.is_cuda:
            return batch
        width = max(1, width or int(batch["attention_mask"].sum(1).max()))
        return {name: c[:, -width:] if self._left else c[:, :width] for name, c in batch.items()}


def _encode(tokenizer: Any, texts: Sequence[str], limit: int) -> tuple[dict[str, Any], list[bool]]:
    """Unpadded tokens, and whether each text was cut. Only some tokenizers say so themselves."""

    def encode(some: list[str], most: int) -> dict[str, Any]:
        return dict(tokenizer(some, truncation=True, max_length=most, return_attention_mask=False))

    starts = [text[: 100 * limit] for text in texts]  # No token holds more than 100 characters.
    encoded = encode(starts, limit + 1)
    cut = [len(ids) > limit for ids in encoded["input_ids"]]
    if long := np.flatnonzero(cut).tolist():
        for name, rows in encode([starts[row] for row in long], limit).items():
            for row, tokens in zip(long, rows, strict=True):
                encoded[name][row] = tokens
    return encoded, [was or len(text) > 100 * limit for was, text in zip(cut, texts, strict=True)]
