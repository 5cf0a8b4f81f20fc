"""Texts, tokenised once and kept on the device."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

_CHUNK = 4096


class Tokens:
    """The padded tokens of every text.

    Attributes:
        lengths: The tokens in each text, after the cut.
        truncated: Whether the limit cut each text.
    """

    def __init__(
        self, tokenizer: Any, texts: Sequence[str], max_length: int, device: torch.device
    ) -> None:
        max_length = min(max_length, tokenizer.model_max_length)
        self._left = tokenizer.padding_side == "left"
        chunks, cut = defaultdict(list), []
        for start in range(0, len(texts), _CHUNK):
            # No tokenizer fits more than 100 characters into a token.
            chunk = [text[: 100 * max_length] for text in texts[start : start + _CHUNK]]
            encoded = tokenizer(chunk, truncation=True, max_length=max_length, padding="max_length")
            cut += [bool(encoding.overflowing) for encoding in encoded.encodings]
            for name, values in encoded.items():
                chunks[name].append(np.array(values, np.int32 if name == "input_ids" else np.int8))
        columns = {name: torch.from_numpy(np.concatenate(parts)) for name, parts in chunks.items()}
        if "token_type_ids" in columns and not columns["token_type_ids"].any():
            del columns["token_type_ids"]
        self.truncated = np.array(cut)
        self.lengths = columns["attention_mask"].sum(1).numpy()
        longest = int(self.lengths.max())
        self._columns = {name: self._trim(c, longest).to(device) for name, c in columns.items()}

    def take(self, rows: Tensor) -> dict[str, Tensor]:
        """A batch, padded to its longest text. On CUDA every batch has one width, so none waits."""
        batch = {name: column[rows].long() for name, column in self._columns.items()}
        if rows.is_cuda:
            return batch
        longest = int(batch["attention_mask"].sum(1).max())
        return {name: self._trim(column, longest) for name, column in batch.items()}

    def _trim(self, column: Tensor, width: int) -> Tensor:
        return column[:, -width:] if self._left else column[:, :width]
