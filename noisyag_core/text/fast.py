"""A faster forward pass over the weights of a BERT, a RoBERTa or a DistilBERT.

It gives the logits and gradients of transformers' own pass, with less work:

- Off CUDA, every layer but the attention sees real tokens only, laid end to end.
- A classifier reads only the first token, so the last block is computed for that token alone,
  and forms no keys or values.
- A block's weights are cast together, and its query, key and value take one product.
- On a CPU, dropout masks are slices of one pool, not fresh draws.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Linear = Callable[[Tensor], Tensor]
_POOL = 1 << 23
_ROUND = 32
"""Token counts are rounded up to this, because the CPU compiles a kernel for each new shape."""


class Block(NamedTuple):
    """The parts of one transformer block, and its present dropout rates.

    `layers` are the query, key and value, then the attention's output layer, and then the widening
    and the narrowing layer of the feed-forward part.
    """

    layers: tuple[nn.Linear, ...]
    first_norm: nn.LayerNorm
    activation: nn.Module
    second_norm: nn.LayerNorm
    attention_dropout: float
    mixed_dropout: float
    narrow_dropout: float


def is_supported(config: Any) -> bool:
    """Return whether `classify` takes a model that has this Hugging Face config."""
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    known = config.model_type in ("bert", "roberta", "xlm-roberta", "distilbert")
    return known and absolute and not getattr(config, "is_decoder", False)


def classify(model: Any, tokens: dict[str, Tensor]) -> Tensor:
    """Return the logits of a `...ForSequenceClassification` model, shaped (texts, classes)."""
    encoder, layout = model.base_model, _Layout(tokens["attention_mask"])
    heads = encoder.config.num_attention_heads
    hidden = _embed(encoder, tokens, layout)
    for block in map(_block, layers_of(encoder)[:-1]):
        project, *rest = _linear_maps(block, layout.dtype)
        query, key, value = layout.padded(project(hidden)).unflatten(-1, (3, heads, -1)).unbind(2)
        attended = _attend(query, key, value, layout, block.attention_dropout)
        hidden = _finish(block, rest, hidden, layout.flat(attended))
    return head(model, last_block(encoder, layout.padded(hidden), layout.bias[:, 0]))


def last_block(encoder: Any, states: Tensor, bias: Tensor) -> Tensor:
    """Return the first token's state after an encoder's last block, shaped (texts, 1, width).

    That token is the only query q, so the keys and values of the states x are never formed. For
    each attention head of size d, where the key's bias drops out of the softmax:

        weights = softmax((Wkᵀ q) · x / √d),    output = Wv (Σ weights · x) + bv Σ weights

    Args:
        states: Those that enter the block, shaped (texts, tokens, width).
        bias: Added to the attention scores, which are shaped (texts, heads, tokens).
    """
    block, by_head = _block(layers_of(encoder)[-1]), (encoder.config.num_attention_heads, -1)
    query, key, value, *rest = block.layers
    first = states[:, 0]
    queries = query(first).unflatten(1, by_head)
    queries = queries * queries.shape[2] ** -0.5
    scores = torch.einsum("bhd,hdw->bhw", queries, key.weight.unflatten(0, by_head)) @ states.mT
    weights = _dropout((scores + bias).softmax(2), block.attention_dropout)
    attended = torch.einsum("bhw,hdw->bhd", weights @ states, value.weight.unflatten(0, by_head))
    attended = attended + weights.sum(2, keepdim=True) * value.bias.view(by_head)
    return _finish(block, rest, first.float(), attended.flatten(1))[:, None]


def head(model: Any, first: Tensor) -> Tensor:
    """Return a classifier's logits from its first token's last state, shaped (texts, 1, width)."""
    if model.config.model_type == "distilbert":
        return model.classifier(model.dropout(model.pre_classifier(first[:, 0]).relu()))
    if model.config.model_type == "bert":
        return model.classifier(model.dropout(model.bert.pooler(first)))
    return model.classifier(first)


def layers_of(encoder: Any) -> Any:
    """Return the `ModuleList` of an encoder's blocks."""
    return (encoder.encoder if hasattr(encoder, "encoder") else encoder.transformer).layer


class _Layout:
    """Moves between tokens laid end to end and tokens in padded rows."""

    def __init__(self, mask: Tensor) -> None:
        self.shape = mask.shape
        device = mask.device.type
        self.dtype = (
            torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
        )
        self.bias = mask.to(self.dtype).log()[:, None, None, :]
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


class _Gather(torch.autograd.Function):
    """Stacks each group of weights, and casts them all in one kernel."""

    @staticmethod
    def forward(context: Any, dtype: torch.dtype, sizes: list[int], *weights: Tensor) -> Any:
        context.sizes, remaining = sizes, iter(weights)
        stacked: list[Tensor] = []
        parts: list[Tensor] = []
        for size in sizes:
            first, *_ = islice(remaining, size)
            stacked.append(first.new_empty((size * len(first), *first.shape[1:]), dtype=dtype))
            parts += stacked[-1].chunk(size)
        torch._foreach_copy_(parts, weights)
        return tuple(stacked)

    @staticmethod
    def backward(context: Any, *stacked: Tensor) -> Any:
        parts = [
            p
            for g, size in zip(stacked, context.sizes, strict=True)
            for p in g.contiguous().chunk(size)
        ]
        gradients = [torch.empty_like(part, dtype=torch.float32) for part in parts]
        torch._foreach_copy_(gradients, parts)
        return None, None, *gradients


def _linear_maps(block: Block, dtype: torch.dtype) -> list[Linear]:
    """Return the block's layers in `dtype`, with the query, key and value joined into one map."""
    tensors = [*(layer.weight for layer in block.layers), *(layer.bias for layer in block.layers)]
    cast = _Gather.apply(dtype, [3, 1, 1, 1] * 2, *tensors)
    return [partial(F.linear, weight=w, bias=b) for w, b in zip(cast, cast[4:], strict=False)]


def _embed(encoder: Any, tokens: dict[str, Tensor], layout: _Layout) -> Tensor:
    """Return the input of the first block, shaped (tokens laid end to end, width)."""
    table, ids = encoder.embeddings, tokens["input_ids"]
    positions = torch.arange(ids.shape[1], device=ids.device).expand_as(ids)
    if "roberta" in encoder.config.model_type:
        positions = positions + table.padding_idx + 1
    hidden = table.word_embeddings(layout.flat(ids))
    hidden = hidden + table.position_embeddings(layout.flat(positions))
    if hasattr(table, "token_type_embeddings"):
        types, segments = tokens.get("token_type_ids"), table.token_type_embeddings
        hidden = hidden + (segments.weight[0] if types is None else segments(layout.flat(types)))
    return _dropout(table.LayerNorm(hidden), _rate(table.dropout))


def _attend(query: Tensor, key: Tensor, value: Tensor, layout: _Layout, rate: float) -> Tensor:
    """Return the attention's output for tensors shaped (texts, tokens, heads, size)."""
    query, key, value = (part.transpose(1, 2) for part in (query, key, value))
    if rate and query.is_cpu:  # The CPU's fused kernel has no dropout.
        scores = (query * query.shape[-1] ** -0.5) @ key.transpose(2, 3)
        attended = _dropout(scores.add_(layout.bias).softmax(-1), rate) @ value
    else:
        attended = F.scaled_dot_product_attention(query, key, value, layout.bias, dropout_p=rate)
    return attended.transpose(1, 2).flatten(2)


def _finish(block: Block, maps: Sequence[Linear], hidden: Tensor, attended: Tensor) -> Tensor:
    """Return a block's output, from its input and from its attention's output."""
    mix, widen, narrow = maps
    hidden = block.first_norm(hidden + _dropout(mix(attended), block.mixed_dropout))
    fed = narrow(block.activation(widen(hidden)))
    return block.second_norm(hidden + _dropout(fed, block.narrow_dropout))


def _dropout(values: Tensor, rate: float) -> Tensor:
    size = values.numel()
    if not (rate and values.is_cpu and size < _POOL // 2):
        return F.dropout(values, rate) if rate else values
    start = int(torch.randint(_POOL - size, ()))
    return values * _pool(rate, values.dtype)[start : start + size].view(values.shape)


@cache
def _pool(rate: float, dtype: torch.dtype) -> Tensor:
    """Return dropout's factors, drawn once. The share kept undoes their rounded scale."""
    scale = torch.tensor(1 / (1 - rate), dtype=dtype)
    draws = torch.rand(_POOL, generator=torch.Generator().manual_seed(0))
    return (draws < 1 / float(scale)) * scale


def _rate(dropout: nn.Dropout) -> float:
    return dropout.p if dropout.training else 0.0


def _block(layer: Any) -> Block:
    """Return the parts of one block, which each architecture names in its own way."""
    own = layer.attention
    if hasattr(layer, "ffn"):  # DistilBERT
        feed = layer.ffn
        layers = (own.q_lin, own.k_lin, own.v_lin, own.out_lin, feed.lin1, feed.lin2)
        rates = _rate(own.dropout), 0.0, _rate(feed.dropout)
        return Block(layers, layer.sa_layer_norm, feed.activation, layer.output_layer_norm, *rates)
    if hasattr(own, "attn"):  # MPNet
        own, mixing = own.attn, own
        attention = own.q, own.k, own.v, own.o
    else:
        own, mixing = own.self, own.output
        attention = own.query, own.key, own.value, mixing.dense
    wide, output = layer.intermediate, layer.output
    return Block(
        (*attention, wide.dense, output.dense),
        mixing.LayerNorm,
        wide.intermediate_act_fn,
        output.LayerNorm,
        *map(_rate, (own.dropout, mixing.dropout, output.dropout)),
    )
