"""`sent` on speech: after each epoch, tokens are corrected and then selected."""

from typing import cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.speech import correction
from noisyag_core.speech.alignment import laid_over, slots_of
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import SIGNALS
from noisyag_core.speech.vocabulary import END, NOTHING
from noisyag_core.training.methods.base import Batch, Method
from noisyag_core.training.sent.selector import chance_of_right
from noisyag_core.training.sent.signals import entropies, moving_average
from noisyag_core.training.sent.threshold import best_threshold

FEWEST = 5
"""With fewer disputed slots than this in a half of dev, an epoch changes no label."""


class SpeechSent(Method):
    """A first, plain fit transcribes the dev clips, and that is their noise. In the second fit, the
    slots where the model disputes a noisy transcript are corrected, and trained on if selected.

    Attributes:
        noisy: The slots of the training clips, and then of both halves of dev.
        kept, corrected: For each of those slots, whether it is trained on, and towards what.
        past, average: Each slot's last predictions, and the moving average of its loss.
        places, shares: The entries of `corrected`, as a checkpoint holds them.
    """

    x: float
    history: int
    drop: tuple[str, ...]
    noisy: Tensor
    past: Tensor
    average: Tensor
    places: Tensor
    shares: Tensor

    def setup(self) -> None:
        self.clips = clips = cast(Clips, self.setting.backbone)
        self.own = clips.slots(clips.train)
        self.noisy = nn.Buffer(self.labels[self.own])
        self.kept = nn.Buffer(torch.ones(len(self.own), dtype=torch.bool))
        self.past, self.average = nn.Buffer(self.noisy.new_empty(0)), nn.Buffer(torch.empty(0))
        self.corrected = correction.one_hot(self.noisy.numpy(), self.classes)
        self.places, self.shares = nn.Buffer(self.noisy.new_empty(0)), nn.Buffer(torch.empty(0))

    def begin_fit(self, number: int) -> None:
        self.treating, self.clips.tokens = number > 0, self.labels
        if len(self.shares):
            entries = self.shares.cpu().numpy(), tuple(self.places.cpu().numpy())
            self.corrected = csr_array(entries, (len(self.noisy), self.classes), dtype=float)

    def transfer_noise(self) -> None:
        dev = np.concatenate([self.clips.dev_select, self.clips.dev_eval])
        slots = [slots_of(heard.tokens) for heard in self.clips.listen(self.network, dev)]
        self.noisy = torch.cat([self.noisy, self.noisy.new_tensor(np.concatenate(slots))])
        self._keep(correction.one_hot(self.noisy.cpu().numpy(), self.classes))
        self.network = self.clips.network()

    def loss(self, batch: Batch) -> Tensor:
        places = np.searchsorted(self.own, batch.rows.cpu().numpy())
        logits = self.network(batch.inputs)
        targets = logits.new_tensor(self.corrected[places].toarray())
        targets[:, NOTHING] = 0
        losses = F.cross_entropy(logits, F.normalize(targets, 1, 1), reduction="none")
        return (losses * self.kept[places]).mean()

    def end_epoch(self, epoch: int, epochs: int) -> None:
        if not self.treating:
            return
        clips, noisy = self.clips, self.noisy.cpu().numpy()
        parts = clips.train, clips.dev_select, clips.dev_eval
        slots = np.split(noisy, np.flatnonzero(noisy == END)[:-1] + 1)
        given, watched = [each[1:-1:2].tolist() for each in slots], np.concatenate(parts)
        predicted, guesses = correction.predictions(
            given, clips.listen(self.network, watched), self.classes
        )
        signals = self._signals(predicted, correction.chance_of(guesses, noisy))

        part = np.repeat([0, 1, 2], [*map(len, parts)]).repeat([*map(len, slots)])
        disputed = np.flatnonzero(predicted != noisy)
        learn, judge = (np.flatnonzero(part[disputed] == half) for half in (1, 2))
        if min(len(learn), len(judge)) < FEWEST:
            return
        true, count = noisy.copy(), len(clips.train)
        true[part > 0] = np.concatenate(
            [
                laid_over(tokens, clips.vocabulary.encode(clips.texts[clip]))
                for tokens, clip in zip(given[count:], watched[count:], strict=True)
            ]
        )

        sources = correction.one_hot(noisy, self.classes), guesses, self.corrected
        chances = np.column_stack([correction.chance_of(each, true)[disputed] for each in sources])
        weights = np.tile([1.0, 0, 0], (len(noisy), 1))
        weights[disputed] = correction.learn_weights(signals[disputed], chances, learn, judge)
        self._keep(correction.blend(weights, *sources))

        labels, kept = self.corrected.argmax(1), np.ones(len(noisy), bool)
        right = (labels == true)[disputed]
        scores = chance_of_right(signals[disputed], right, learn, judge)
        kept[disputed] = scores >= best_threshold(scores[judge], right[judge], self.x)
        self.kept.copy_(torch.from_numpy(correction.trained_on(labels, kept)[part == 0]))
        self.labels[self.own] = self.labels.new_tensor(labels[part == 0])

    def _signals(self, predicted: np.ndarray, chance: np.ndarray) -> np.ndarray:
        loss = -np.log(chance.clip(correction.FLOOR))
        average = moving_average(self.average.cpu().numpy(), loss) if len(self.average) else loss
        self.average = self.average.new_tensor(average)
        self.past = torch.cat([self.past, self.past.new_tensor(predicted)[None]])[-self.history :]
        found = {"EMAL": average, "IL": loss, **entropies(self.past.cpu().numpy(), self.classes)}
        return np.column_stack([found[name] for name in SIGNALS if name not in self.drop])

    def _keep(self, corrected: csr_array) -> None:
        entries = corrected.tocoo()
        self.places = self.places.new_tensor(np.stack(entries.coords))
        self.shares = self.shares.new_tensor(entries.data)
        self.begin_fit(1)
