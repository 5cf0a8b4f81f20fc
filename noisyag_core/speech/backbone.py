"""Transcribed clips as a backbone whose rows are tokens, so that the methods for texts apply."""

from collections.abc import Callable, Iterator, Mapping
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.speech.alignment import slots_of
from noisyag_core.speech.config import Size
from noisyag_core.speech.recogniser import STRIDE, Heard, Inputs, Recogniser, listen, padded
from noisyag_core.speech.vocabulary import END, NOTHING, Vocabulary
from noisyag_core.training.methods.base import Batch, Setting
from noisyag_core.training.methods.reweighting import Reweighting
from noisyag_core.training.models.backbone import Backbone


class Clips(Backbone):
    """Transcribed clips, in the form that the training methods take.

    A row is a slot of a transcript. A batch holds whole clips, without their empty slots.

    Attributes:
        texts: The transcripts that a method may read, by clip.
        train, dev_select, dev_eval: Clips. Only the first have noisy transcripts.
        tokens: The token in each slot, which the decoder reads. A method may correct it in place.
        alive: Called during long work, so that it can be cancelled.
    """

    static = False
    alive: Callable[[], object] = staticmethod(lambda: None)

    def __init__(
        self,
        banks: list[np.ndarray],
        texts: Mapping[int, str],
        parts: tuple[np.ndarray, np.ndarray, np.ndarray],
        vocabulary: Vocabulary,
        size: Size,
        device: torch.device,
    ) -> None:
        super().__init__(tuple(map(str, range(len(vocabulary)))), device)
        self.banks, self.texts, self.vocabulary, self.size = banks, texts, vocabulary, size
        self.train, self.dev_select, self.dev_eval = parts
        slots = [slots_of(vocabulary.encode(texts.get(clip, ""))) for clip in range(len(banks))]
        self.starts = np.cumsum([0, *map(len, slots)])
        self.tokens = torch.tensor(np.concatenate(slots), device=device)
        self.lengths = np.array([*map(len, banks)])

    def setting(self) -> Setting:
        labels = self.tokens.cpu().numpy().copy()
        rows = self.rows_of(self.train).cpu().numpy()
        return Setting(backbone=self, labels=labels, train=rows, gold=np.full_like(labels, -1))

    def network(self) -> Recogniser:
        spoken = len(self.rows_of(self.train)) - len(self.train)
        pace = np.clip(STRIDE * spoken / self.lengths[self.train].sum(), 0.01, 10)
        return Recogniser(self.size, len(self.vocabulary), float(pace)).to(self.device)

    def slots(self, clips: np.ndarray) -> np.ndarray:
        """Return the rows of all the slots of these clips, the empty ones included."""
        return np.concatenate([np.arange(self.starts[c], self.starts[c + 1]) for c in clips])

    def rows_of(self, clips: np.ndarray) -> Tensor:
        """Return the rows of the slots of these clips that hold a token."""
        slots = torch.from_numpy(self.slots(clips)).to(self.device)
        return slots[self.tokens[slots] != NOTHING]

    def inputs(self, rows: Tensor) -> Inputs:
        owners = np.searchsorted(self.starts, rows.cpu().numpy(), side="right") - 1
        clips, counts = torch.from_numpy(owners).unique_consecutive(return_counts=True)
        tokens = nn.utils.rnn.pad_sequence([*self.tokens[rows].split(counts.tolist())], True, -1)
        before = nn.functional.pad(tokens[:, :-1].clamp(min=0), (1, 0), value=END)
        return Inputs(*padded([self.banks[c] for c in clips], self.device), before, tokens >= 0)

    def batches(self, size: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Return the clips of each batch of one epoch. Those of like length go together."""
        lengths = self.lengths[self.train] * rng.uniform(0.9, 1.1, len(self.train))
        batches = np.array_split(self.train[lengths.argsort()], -(-len(self.train) // size))
        return [batches[position] for position in rng.permutation(len(batches))]

    def listen(self, network: nn.Module, clips: np.ndarray) -> list[Heard]:
        return listen(cast(Recogniser, network), [self.banks[c] for c in clips], self.alive)

    def transcribe(self, network: nn.Module, clips: np.ndarray) -> list[str]:
        return [self.vocabulary.decode(heard.tokens) for heard in self.listen(network, clips)]

    def transcripts(self, clips: np.ndarray) -> Iterator[str]:
        """Return these clips' transcripts as they stand, with any corrections."""
        tokens = self.tokens.tolist()
        return (self.vocabulary.decode(tokens[self.starts[c] : self.starts[c + 1]]) for c in clips)


class ClipReweighting(Reweighting):
    """Learning to reweight, with a weight for each token and whole clips of `dev_select` trusted.

    From random weights it hardly learns, so it starts with a plain warm-up.
    """

    def weights(self, batch: Batch) -> Tensor:
        if batch.progress >= self.warm_up:
            return super().weights(batch)
        return torch.ones_like(batch.labels) / len(batch.labels)

    def trusted_batch(self, like: Batch) -> tuple[Tensor, Tensor]:
        clips = cast(Clips, self.setting.backbone)
        drawn = torch.randperm(len(clips.dev_select))[: len(like.inputs.frames)]
        rows = clips.rows_of(clips.dev_select[drawn.numpy()])
        return rows, clips.tokens[rows]
