"""Running a recogniser over many clips, and keeping one on disk."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_model, save_model
from torch import Tensor, nn

from noisyag_core.speech.config import Size
from noisyag_core.speech.model import Recogniser
from noisyag_core.speech.vocabulary import END, Vocabulary
from noisyag_core.workspace import storage

CARD, _WEIGHTS = "noisyag-speech.json", "weights.safetensors"
_LIKELIEST, _AT_ONCE = 8, 64


class Heard(NamedTuple):
    """The likeliest `choices` at each step, END's included, and their `chances`."""

    choices: np.ndarray
    chances: np.ndarray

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
    """Greedy decoding, clips of like length together. `alive` is called between batches."""
    training, heard = network.training, {}
    network.eval()
    order = np.argsort([*map(len, banks)], kind="stable")
    for start in range(0, len(banks), _AT_ONCE):
        alive()
        clips = order[start : start + _AT_ONCE]
        steps = network.greedy(*padded([banks[c] for c in clips], network.remaining.device))
        chances, choices = steps.sort(descending=True, stable=True)
        best = (each[..., :_LIKELIEST].cpu().numpy().copy() for each in (choices, chances))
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
    """The network, its vocabulary and its sample rate."""
    card = storage.read_json(folder / CARD)
    vocabulary = Vocabulary(card["units"], tuple(card["symbols"]))
    network = Recogniser(Size(**card["size"]), len(vocabulary))
    load_model(network, folder / _WEIGHTS)
    return network, vocabulary, card["rate"]
