"""`sent` on speech: after each epoch, tokens are corrected and then selected.

A corrected label is a learned blend of the noisy label, a prediction and its own past. Labels are
distributions over the tokens, one sparse row for each slot.
"""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.speech.alignment import align, laid_over, slots_of
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import SIGNALS
from noisyag_core.speech.recogniser import Heard
from noisyag_core.speech.vocabulary import END, NOTHING
from noisyag_core.training.methods.base import Batch, Method
from noisyag_core.training.methods.sent import learned_shares, prob_right
from noisyag_core.training.selection import best_threshold, entropies, moving_average

FLOOR = 1e-4
"""A smaller probability counts as this in a loss, and as nothing in a label."""


def one_hot(tokens: np.ndarray, classes: int) -> csr_array:
    count = len(tokens)
    return csr_array((np.ones(count), tokens, np.arange(count + 1)), (count, classes))


def prob_of(labels: csr_array, tokens: np.ndarray) -> np.ndarray:
    """Return the probability that each row's distribution gives to that row's token."""
    return labels.multiply(one_hot(tokens, labels.shape[1])).sum(1)


def predictions(
    noisy: Sequence[Sequence[int]], heard: Sequence[Heard], classes: int
) -> tuple[np.ndarray, csr_array]:
    """The predicted token in each slot of the noisy transcripts, and its distribution.

    Where the model skipped a slot, its probability of the token that it said next goes to NOTHING.
    Where it filled an empty slot, that of every other token does.
    """
    choices, probs = [], []
    for given, each in zip(noisy, heard, strict=True):
        positions = align(given, each.tokens)
        skipped, empty = positions < 0, np.arange(len(positions)) % 2 == 0
        steps = np.minimum.accumulate(np.where(skipped, positions[-1], positions)[::-1])[::-1]
        ids = each.choices[steps]
        ids[skipped, 0], ids[empty, 1:] = NOTHING, NOTHING
        choices.append(ids)
        probs.append(each.probs[steps])
    ids, shares = np.concatenate(choices), np.concatenate(probs).astype(float)
    rows = np.arange(len(ids)).repeat(ids.shape[1])
    return ids[:, 0], csr_array((shares.ravel(), (rows, ids.ravel())), (len(ids), classes))


def blend(weights: np.ndarray, *sources: csr_array) -> csr_array:
    """w1 · noisy label + w2 · prediction + w3 · the last corrected label, for each row."""
    parts = [source.multiply(weights[:, [n]]) for n, source in enumerate(sources)]
    blended = csr_array(sum(parts[1:], parts[0]))
    blended.data[blended.data < FLOOR] = 0
    blended.eliminate_zeros()
    return blended


def learn_weights(
    signals: np.ndarray, probs: np.ndarray, learn: np.ndarray, judge: np.ndarray
) -> np.ndarray:
    """Learn three weights for each row that minimise the blend's cross-entropy.

    The rows `learn` fit the perceptron, and the rows `judge` stop it early.

    Args:
        probs: What each source gives to the true token, shaped (rows, 3).
    """
    logs = torch.tensor(probs.clip(FLOOR)).float().log()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return -(logits.log_softmax(1) + logs[rows]).logsumexp(1).mean()

    return learned_shares(signals, 3, loss, learn, judge)


def trained_on(labels: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """Mark the slots whose token gets a loss.

    That a slot is empty is taught by the next token. So an empty slot that is not selected takes
    that token with it.
    """
    filled = labels != NOTHING
    next_token = filled.cumsum() - filled
    return ~filled | (np.bincount(next_token, ~selected) == 0)[next_token]


FEWEST = 5
"""With fewer disputed slots than this in a half of dev, an epoch changes no label."""


class SpeechSent(Method):
    """SENT on speech, in two fits.

    The first is plain, and its transcripts of the dev clips become their noisy labels. In the
    second, the slots where the model disputes a noisy transcript are corrected, and trained on if
    selected.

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
        self.corrected = one_hot(self.noisy.numpy(), self.classes)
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
        self._keep(one_hot(self.noisy.cpu().numpy(), self.classes))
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
        predicted, guesses = predictions(given, clips.listen(self.network, watched), self.classes)
        signals = self._signals(predicted, prob_of(guesses, noisy))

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

        sources = one_hot(noisy, self.classes), guesses, self.corrected
        probs = np.column_stack([prob_of(each, true)[disputed] for each in sources])
        weights = np.tile([1.0, 0, 0], (len(noisy), 1))
        weights[disputed] = learn_weights(signals[disputed], probs, learn, judge)
        self._keep(blend(weights, *sources))

        labels, kept = self.corrected.argmax(1), np.ones(len(noisy), bool)
        right = (labels == true)[disputed]
        scores = prob_right(signals[disputed], right, learn, judge)
        kept[disputed] = scores >= best_threshold(scores[judge], right[judge], self.x)
        self.kept.copy_(torch.from_numpy(trained_on(labels, kept)[part == 0]))
        self.labels[self.own] = self.labels.new_tensor(labels[part == 0])

    def _signals(self, predicted: np.ndarray, prob: np.ndarray) -> np.ndarray:
        """Update each slot's history, and return its signals, shaped (slots, signals)."""
        loss = -np.log(prob.clip(FLOOR))
        average = moving_average(self.average.cpu().numpy(), loss) if len(self.average) else loss
        self.average = self.average.new_tensor(average)
        self.past = torch.cat([self.past, self.past.new_tensor(predicted)[None]])[-self.history :]
        found = {"EMAL": average, "IL": loss, **entropies(self.past.cpu().numpy(), self.classes)}
        return np.column_stack([found[name] for name in SIGNALS if name not in self.drop])

    def _keep(self, corrected: csr_array) -> None:
        """Take these distributions as the corrected labels, in buffers that a checkpoint saves."""
        entries = corrected.tocoo()
        self.places = self.places.new_tensor(np.stack(entries.coords))
        self.shares = self.shares.new_tensor(entries.data)
        self.begin_fit(1)
