"""Texts, tokenised once and kept on the device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from noisyag_core import messages
from noisyag_core.errors import JobError
from noisyag_core.text import FIELD_BREAK

_CHUNK = 1024
_SAMPLE = 5_000
_LONGEST_TOKEN = 100
"""Characters. A text is cut to what its token limit could hold before it is tokenised."""

Encoded = dict[str, list[list[int]]]


def fitting_limit(tokenizer: Any, texts: Sequence[str], most: int) -> int:
    """Return a token limit that leaves 99% of the texts whole, from 64 to `most` in 16s.

    On a GPU every batch is as wide as the limit, so one long text must not set it.
    """
    sample = Tokens(tokenizer, texts[:: -(-len(texts) // _SAMPLE)], most, torch.device("cpu"))
    needed = int(np.quantile(sample.lengths, 0.99, method="higher"))
    return min(most, max(64, -(-needed // 16) * 16))


class Tokens:
    """The padded tokens of every text. An item's several texts make one sequence.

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
        """Return these rows' tokens, shaped (rows, `width`) or else padded to their longest text.

        On CUDA the default is one width for all batches, so that none waits for the device.
        """
        batch = {name: column[rows].long() for name, column in self._columns.items()}
        if width is None and rows.is_cuda:
            return batch
        width = max(1, width or int(batch["attention_mask"].sum(1).max()))
        return {name: c[:, -width:] if self._left else c[:, :width] for name, c in batch.items()}


def _encode(tokenizer: Any, texts: Sequence[str], limit: int) -> tuple[Encoded, list[bool]]:
    """Return each text's unpadded tokens, and whether the limit cut it.

    Only some tokenizers say the latter themselves, so one more token than the limit is asked for.
    """

    def encode(some: list[str], most: int) -> Encoded:
        return dict(tokenizer(some, truncation=True, max_length=most, return_attention_mask=False))

    starts = ["" if FIELD_BREAK in text else text[: _LONGEST_TOKEN * limit] for text in texts]
    encoded = encode(starts, limit + 1)
    cut = [len(ids) > limit for ids in encoded["input_ids"]]
    if long := np.flatnonzero(cut).tolist():
        for name, rows in encode([starts[row] for row in long], limit).items():
            for row, tokens in zip(long, rows, strict=True):
                encoded[name][row] = tokens
    cut = [
        was or len(text) > len(start) for was, text, start in zip(cut, texts, starts, strict=True)
    ]
    if several := [row for row, text in enumerate(texts) if FIELD_BREAK in text]:
        joined = _encode_fields(tokenizer, [texts[row] for row in several], limit)
        for row, (ids, types, was_cut) in zip(several, joined, strict=True):
            encoded["input_ids"][row], cut[row] = ids, was_cut
            if "token_type_ids" in encoded:
                encoded["token_type_ids"][row] = types
    return encoded, cut


class _Template(NamedTuple):
    """The tokens that a tokenizer puts around a pair, as (id, type), and the two texts' types."""

    before: list[tuple[int, int]]
    between: list[tuple[int, int]]
    after: list[tuple[int, int]]
    first: int
    second: int


def _template(tokenizer: Any) -> _Template:
    """Read a tokenizer's template off a sample pair. One that has none gets a blank line."""

    def runs(*texts: str) -> list[list[tuple[int, int]]]:
        """Split a sample into runs of special and of plain tokens, special at both ends."""
        found = tokenizer(*texts, return_special_tokens_mask=True, return_token_type_ids=True)
        tokens = zip(found["input_ids"], found["token_type_ids"], strict=True)
        mask = found["special_tokens_mask"]
        parts = [[*islice(tokens, len([*same]))] for _, same in groupby(mask)]
        return [*([] if mask[0] else [[]]), *parts, *([] if mask[-1] else [[]])]

    if len(pair := runs("a", "b")) == 5:
        before, first, between, second, after = pair
        return _Template(before, between, after, first[0][1], second[0][1])
    before, ((_, kind), *_), after = runs("a")
    blank_line = tokenizer("\n\n", add_special_tokens=False)["input_ids"]
    return _Template(before, [(token, kind) for token in blank_line], after, kind, kind)


def _encode_fields(
    tokenizer: Any, texts: Sequence[str], limit: int
) -> Iterator[tuple[list[int], list[int], bool]]:
    """Yield each item's tokens, their types, and whether the limit cut any of its texts.

    Two texts are the tokenizer's own pair. Each further one follows as the second does.
    """
    template = _template(tokenizer)
    items = [text.split(FIELD_BREAK) for text in texts]
    starts = [field[: _LONGEST_TOKEN * limit] for fields in items for field in fields]
    encoded = tokenizer(starts, add_special_tokens=False, truncation=True, max_length=limit + 1)
    remaining = iter(encoded["input_ids"])
    for fields in items:
        whole = [*islice(remaining, len(fields))]
        marks = len(template.before + template.between * (len(fields) - 1) + template.after)
        if limit < marks + len(fields):
            raise JobError(messages.machine.limit_too_low(limit, least=marks + len(fields)))
        kept = _fair_shares([*map(len, whole)], limit - marks)
        tokens = template.before + [(token, template.first) for token in whole[0][: kept[0]]]
        for ids, count in zip(whole[1:], kept[1:], strict=True):
            tokens += template.between + [(token, template.second) for token in ids[:count]]
        tokens += template.after
        was_cut = sum(kept) < sum(map(len, whole)) or max(map(len, fields)) > _LONGEST_TOKEN * limit
        yield [token for token, _ in tokens], [kind for _, kind in tokens], was_cut


def _fair_shares(lengths: list[int], room: int) -> list[int]:
    """Return how many tokens each text keeps. The longest are cut first, so all are read."""
    kept = [0] * len(lengths)
    for served, field in enumerate(sorted(range(len(lengths)), key=lengths.__getitem__)):
        kept[field] = min(lengths[field], (room - sum(kept)) // (len(lengths) - served))
    return kept
