"""The recogniser, an encoder-decoder transformer on filter banks: running it, and storing it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.speech.audio import BANDS
from noisyag_core.speech.config import Size
from noisyag_core.speech.vocabulary import END, NOTHING, UNKNOWN, Vocabulary
from noisyag_core.workspace import storage

STRIDE = 8
"""Frames of filter banks to one state of the encoder."""


class Inputs(NamedTuple):
    """A batch of padded clips.

    `frames` is (clips, frames, BANDS), and `lengths` counts each clip's real frames. `before` is
    (clips, places) and holds the token before each place. `asked` marks the places that get a loss.
    """

    frames: Tensor
    lengths: Tensor
    before: Tensor
    asked: Tensor


class Encoded(NamedTuple):
    """The encoder's `states`, their `padding`, and how many tokens each stands for."""

    states: Tensor
    padding: Tensor
    counts: Tensor


class Recogniser(nn.Module):
    """The encoder also counts tokens, and the decoder's attention leans towards the states where
    that count reaches its own position. This finds the alignment in a few hundred steps. Nothing
    but the tokens' cross-entropy trains it, so a method that drops a token drops all of its effect.
    """

    def __init__(self, size: Size, tokens: int, pace: float = 0.2) -> None:
        """`pace` is a first guess of the tokens that one state stands for."""
        super().__init__()
        width, shape = size.width, (size.width, size.heads, size.feed_forward, size.dropout)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(bands, width, kernel, 2, kernel // 2)
            for bands, kernel in ((BANDS, 3), (width, 3), (width, 5))
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.convolutions)
        self.encoder = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(size.encoders)
        )
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(size.decoders)
        )
        self.encoder_norm, self.counter = nn.LayerNorm(width), nn.Linear(width, 1)
        self.embedding = nn.Embedding(tokens, width)
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, tokens))
        self.remaining = nn.Parameter(0.3 * torch.randn(width))
        self.sharpness = nn.Parameter(torch.linspace(0, -4, size.heads) - math.log(pace))
        nn.init.normal_(self.embedding.weight, std=0.3)
        nn.init.zeros_(self.counter.weight)
        nn.init.constant_(self.counter.bias, math.log(math.expm1(pace)))

    def forward(self, inputs: Inputs) -> Tensor:
        """The logits of each token that is asked for, given the ones before it."""
        return self.decode(self.encode(inputs.frames, inputs.lengths), inputs.before)[inputs.asked]

    def encode(self, frames: Tensor, lengths: Tensor) -> Encoded:
        states = _varied(frames) if self.training else frames
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            heard = states.masked_fill(_padding(states, lengths)[..., None], 0)
            states, lengths = F.gelu(norm(convolution(heard.mT).mT)), (lengths + 1) // 2
        padding, states = _padding(states, lengths), states + _positions(states)
        for layer in self.encoder:
            states = layer(states, src_key_padding_mask=padding)
        states = self.encoder_norm(states)
        return Encoded(states, padding, F.softplus(self.counter(states))[..., 0] * ~padding)

    def decode(self, clips: Encoded, before: Tensor) -> Tensor:
        places = torch.arange(before.shape[1], device=before.device)
        reached = clips.counts.cumsum(1) - clips.counts / 2
        distance = (reached[:, None] - places[:, None] - 0.5)[:, None]
        lean = -self.sharpness.exp()[:, None, None] * distance**2
        lean = lean.masked_fill(clips.padding[:, None, None], -torch.inf).flatten(0, 1)
        left = (clips.counts.sum(1, keepdim=True) - places).clamp(-1, 2)
        states = self.embedding(before) + left[..., None] * self.remaining
        states, future = states + _positions(states), places > places[:, None]
        for layer in self.decoder:
            states = layer(states, clips.states, future, lean, tgt_is_causal=True)
        return self.output(states)

    def greedy(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """Decode greedily until every clip has ended.

        Returns the probabilities at each step, shaped (clips, steps, tokens).
        """
        clips = self.encode(frames, lengths)
        most = 1.5 * clips.counts.sum(1) + 3
        steps: list[Tensor] = []
        tokens = torch.full_like(lengths, END)[:, None]
        ended = torch.zeros_like(lengths, dtype=torch.bool)
        while not ended.all():
            logits = self.decode(clips, tokens)[:, -1].nan_to_num()
            logits[:, [NOTHING, UNKNOWN]] = -torch.inf
            logits[~(most > len(steps)), END + 1 :] = -torch.inf
            steps.append(logits.softmax(1))
            tokens = torch.cat([tokens, steps[-1].argmax(1, keepdim=True)], 1)
            ended |= tokens[:, -1] == END
        return torch.stack(steps, 1)


def _padding(states: Tensor, lengths: Tensor) -> Tensor:
    """Mark the states that lie past each clip's length."""
    return torch.arange(states.shape[1], device=states.device) >= lengths[:, None]


def _positions(states: Tensor) -> Tensor:
    """Return sinusoidal position encodings, shaped (length, width)."""
    _, length, width = states.shape
    rates = 1000 ** -(torch.arange(0, width, 2, device=states.device) / width)
    angles = torch.arange(length, device=states.device)[:, None] * rates
    return 0.3 * torch.cat([angles.sin(), angles.cos()], 1)


def _varied(frames: Tensor) -> Tensor:
    """Augment clips: change the loudness, and hide some neighbouring bands (Park et al., 2019)."""
    gain, centre, reach = torch.rand(3, len(frames), 1, 1, device=frames.device)
    hidden = (torch.arange(BANDS, device=frames.device) - BANDS * centre).abs() < 8 * reach
    return (frames + (gain - 0.5) / 2) * ~hidden


CARD, _WEIGHTS = "noisyag-speech.json", "weights.safetensors"
_LIKELIEST, _AT_ONCE = 8, 64


class Heard(NamedTuple):
    """One decoded clip: the likeliest tokens at each step, END's included, and their `probs`."""

    choices: np.ndarray
    probs: np.ndarray

    @property
    def tokens(self) -> list[int]:
        return self.choices[:-1, 0].tolist()


def padded(banks: Sequence[np.ndarray], device: torch.device) -> tuple[Tensor, Tensor]:
    frames = nn.utils.rnn.pad_sequence([*map(torch.from_numpy, banks)], batch_first=True)
    return frames.to(device).float(), torch.tensor([*map(len, banks)], device=device)


@torch.no_grad()
def listen(
    network: Recogniser, banks: Sequence[np.ndarray], alive: Callable[[], object] = lambda: None
) -> list[Heard]:
    """Decode clips greedily, in batches of like length. `alive` is called between batches."""
    training, heard = network.training, {}
    network.eval()
    order = np.argsort([*map(len, banks)], kind="stable")
    for start in range(0, len(banks), _AT_ONCE):
        alive()
        clips = order[start : start + _AT_ONCE]
        steps = network.greedy(*padded([banks[c] for c in clips], network.remaining.device))
        probs, choices = steps.sort(descending=True, stable=True)
        best = (each[..., :_LIKELIEST].cpu().numpy().copy() for each in (choices, probs))
        for clip, ids, shares in zip(clips, *best, strict=True):
            length = (ids[:, 0] == END).argmax() + 1
            heard[clip] = Heard(ids[:length], shares[:length])
    network.train(training)
    return [heard[clip] for clip in range(len(banks))]


def save(network: nn.Module, size: Size, vocabulary: Vocabulary, rate: int, folder: Path) -> None:
    storage.discard(folder)
    with storage.staged(folder) as temporary:
        storage.write_json(
            temporary / CARD, {"size": asdict(size), "rate": rate} | asdict(vocabulary)
        )
        save_model(network, str(temporary / _WEIGHTS))


def load(folder: Path) -> tuple[Recogniser, Vocabulary, int]:
    """Load a saved recogniser. Returns the network, its vocabulary and its sample rate."""
    card = storage.read_json(folder / CARD)
    vocabulary = Vocabulary(card["units"], tuple(card["symbols"]))
    network = Recogniser(Size(**card["size"]), len(vocabulary))
    load_model(network, folder / _WEIGHTS)
    return network, vocabulary, card["rate"]
