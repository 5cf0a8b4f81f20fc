"""A faster forward pass over the weights of a BERT, a RoBERTa or a DistilBERT.

It gives the logits and gradients of transformers' own pass, with less work:

- Off CUDA, every layer but the attention sees real tokens only, laid end to end.
- A classifier reads only the first token, so the last block is computed for that token alone.
- On a CPU, dropout masks are slices of one pool, not fresh draws.
"""

from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_BERT_LIKE = ("bert", "roberta", "xlm-roberta")
_POOL = 1 << 23
_ROUND = 32
"""Token counts are rounded up to this, because the CPU compiles a kernel for each new shape."""


class Block(NamedTuple):
    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    mixed: nn.Linear
    first_norm: nn.LayerNorm
    widen: nn.Linear
    activation: nn.Module
    narrow: nn.Linear
    second_norm: nn.LayerNorm
    attention_dropout: float
    mixed_dropout: float
    narrow_dropout: float


def is_supported(model: Any) -> bool:
    config = model.config
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    known = config.model_type in (*_BERT_LIKE, "distilbert")
    return known and absolute and not getattr(config, "is_decoder", False)


def classify(model: Any, ids: Tensor, mask: Tensor) -> Tensor:
    """The logits of a `...ForSequenceClassification` model."""
    first = _encode(model.base_model, ids, mask, first_only=True)
    if model.config.model_type == "distilbert":
        return model.classifier(model.dropout(model.pre_classifier(first[:, 0]).relu()))
    if model.config.model_type == "bert":
        return model.classifier(model.dropout(model.bert.pooler(first)))
    return model.classifier(first)


def states(encoder: Any, ids: Tensor, mask: Tensor) -> Tensor:
    """Each token's last state. Those of padding mean nothing."""
    return _encode(encoder, ids, mask, first_only=False)


class _Layout:
    """Moves between tokens laid end to end and tokens in padded rows."""

    def __init__(self, mask: Tensor) -> None:
        self.shape = mask.shape
        self.visible = mask.bool()[:, None, None, :]
        self.kept: Tensor | None = None
        if not mask.is_cuda:  # A GPU gains more from fixed shapes than from fewer tokens.
            real = mask.flatten().bool()
            filler = (~real).cumsum(0) <= -real.sum() % _ROUND
            self.kept = (real | filler).nonzero()[:, 0]
            self.slots = ((real | filler).cumsum(0) - 1).clamp(min=0)

    def flat(self, padded: Tensor) -> Tensor:
        tokens = padded.flatten(0, 1)
        return tokens if self.kept is None else tokens.index_select(0, self.kept)

    def padded(self, flat: Tensor) -> Tensor:
        if self.kept is not None:
            flat = _Spread.apply(flat, self.slots, self.kept)
        return flat.unflatten(0, self.shape)


class _Spread(torch.autograd.Function):
    """Fills the padding with copies of real tokens. Attention ignores them, so the gradient can."""

    @staticmethod
    def forward(context: Any, flat: Tensor, slots: Tensor, kept: Tensor) -> Tensor:
        context.kept = kept
        return flat.index_select(0, slots)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return gradient.index_select(0, context.kept), None, None


def _encode(encoder: Any, ids: Tensor, mask: Tensor, first_only: bool) -> Tensor:
    layout = _Layout(mask)
    heads = encoder.config.num_attention_heads
    blocks = _blocks(encoder)
    hidden = _embed(encoder, ids, layout)
    for block in blocks[:-1] if first_only else blocks:
        projected = layout.padded(_project(hidden, block.query, block.key, block.value))
        query, key, value = projected.unflatten(-1, (3, heads, -1)).unbind(2)
        attended = _attend(query, key, value, layout.visible, block.attention_dropout)
        hidden = _finish(block, hidden, layout.flat(attended))
    if not first_only:
        return layout.padded(hidden)
    block = blocks[-1]
    projected = layout.padded(_project(hidden, block.key, block.value))
    key, value = projected.unflatten(-1, (2, heads, -1)).unbind(2)
    first = layout.padded(hidden)[:, :1]
    query = block.query(first).unflatten(-1, (heads, -1))
    return _finish(
        block, first, _attend(query, key, value, layout.visible, block.attention_dropout)
    )


def _embed(encoder: Any, ids: Tensor, layout: _Layout) -> Tensor:
    table = encoder.embeddings
    positions = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
    if "roberta" in encoder.config.model_type:
        positions = positions + table.padding_idx + 1
    hidden = table.word_embeddings(layout.flat(ids))
    hidden = hidden + table.position_embeddings(layout.flat(positions))
    if hasattr(table, "token_type_embeddings"):
        hidden = hidden + table.token_type_embeddings.weight[0]
    return _dropout(table.LayerNorm(hidden), _rate(table.dropout))


def _project(hidden: Tensor, *layers: nn.Linear) -> Tensor:
    weight = torch.cat([layer.weight for layer in layers])
    return F.linear(hidden, weight, torch.cat([layer.bias for layer in layers]))


def _attend(query: Tensor, key: Tensor, value: Tensor, visible: Tensor, rate: float) -> Tensor:
    """Attention over tensors shaped (texts, tokens, heads, size)."""
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    if rate and query.is_cpu:  # The CPU's fused kernel has no dropout.
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
        scores += torch.where(visible, 0, -torch.inf).to(scores.dtype)
        attended = _dropout(scores.softmax(-1), rate) @ value
    else:
        attended = F.scaled_dot_product_attention(query, key, value, visible, dropout_p=rate)
    return attended.transpose(1, 2).flatten(2)


def _finish(block: Block, hidden: Tensor, attended: Tensor) -> Tensor:
    hidden = block.first_norm(hidden + _dropout(block.mixed(attended), block.mixed_dropout))
    fed = block.narrow(block.activation(block.widen(hidden)))
    return block.second_norm(hidden + _dropout(fed, block.narrow_dropout))


def _dropout(values: Tensor, rate: float) -> Tensor:
    size = values.numel()
    if not (rate and values.is_cpu and size < _POOL // 2):
        return F.dropout(values, rate) if rate else values
    start = int(torch.randint(_POOL - size, ()))
    return values * _pool(rate, values.dtype)[start : start + size].view(values.shape)


@cache
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    """Scaled keep-or-drop draws. The share kept undoes the scale as `dtype` rounds it."""
    scale = torch.tensor(1 / (1 - rate), dtype=dtype)
    draws = torch.rand(_POOL, generator=torch.Generator().manual_seed(0))
    return (draws < 1 / float(scale)) * scale


def _rate(dropout: nn.Dropout) -> float:
    return dropout.p if dropout.training else 0.0


def _blocks(encoder: Any) -> list[Block]:
    if encoder.config.model_type in _BERT_LIKE:
        return [_bert_block(layer) for layer in encoder.encoder.layer]
    return [_distilbert_block(layer) for layer in encoder.transformer.layer]


def _bert_block(layer: Any) -> Block:
    attention, mixing, output = layer.attention.self, layer.attention.output, layer.output
    return Block(
        *(attention.query, attention.key, attention.value, mixing.dense, mixing.LayerNorm),
        *(layer.intermediate.dense, layer.intermediate.intermediate_act_fn),
        *(output.dense, output.LayerNorm),
        *(_rate(attention.dropout), _rate(mixing.dropout), _rate(output.dropout)),
    )


def _distilbert_block(layer: Any) -> Block:
    attention, feed = layer.attention, layer.ffn
    return Block(
        *(attention.q_lin, attention.k_lin, attention.v_lin, attention.out_lin),
        *(layer.sa_layer_norm, feed.lin1, feed.activation, feed.lin2, layer.output_layer_norm),
        *(_rate(attention.dropout), 0.0, _rate(feed.dropout)),
    )
