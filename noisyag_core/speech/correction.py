"""SENT's correction of a label: a learned blend of the noisy label, a prediction and its past.

Labels are distributions over the tokens, one sparse row for each slot.
"""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from noisyag_core.speech.alignment import align
from noisyag_core.speech.recogniser import Heard
from noisyag_core.speech.vocabulary import NOTHING
from noisyag_core.training.sent.selector import learned_shares

FLOOR = 1e-4
"""A smaller probability counts as this in a loss, and as nothing in a label."""


def one_hot(tokens: np.ndarray, classes: int) -> csr_array:
    count = len(tokens)
    return csr_array((np.ones(count), tokens, np.arange(count + 1)), (count, classes))


def chance_of(labels: csr_array, tokens: np.ndarray) -> np.ndarray:
    return labels.multiply(one_hot(tokens, labels.shape[1])).sum(1)


def predictions(
    noisy: Sequence[Sequence[int]], heard: Sequence[Heard], classes: int
) -> tuple[np.ndarray, csr_array]:
    """The predicted token in each slot of the noisy transcripts, and its distribution.

    Where the model skipped a slot, its chance of the token that it said next goes to NOTHING. Where
    it filled an empty slot, its chance of every other token does.
    """
    choices, chances = [], []
    for given, each in zip(noisy, heard, strict=True):
        positions = align(given, each.tokens)
        skipped, empty = positions < 0, np.arange(len(positions)) % 2 == 0
        steps = np.minimum.accumulate(np.where(skipped, positions[-1], positions)[::-1])[::-1]
        ids = each.choices[steps]
        ids[skipped, 0], ids[empty, 1:] = NOTHING, NOTHING
        choices.append(ids)
        chances.append(each.chances[steps])
    ids, shares = np.concatenate(choices), np.concatenate(chances).astype(float)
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
    signals: np.ndarray, chances: np.ndarray, learn: np.ndarray, judge: np.ndarray
) -> np.ndarray:
    """Three weights for each row, which minimise the blend's cross-entropy on the rows `learn`.

    Args:
        chances: What each source gives to the true token, shaped (rows, 3).
    """
    logs = torch.tensor(chances.clip(FLOOR)).float().log()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return -(logits.log_softmax(1) + logs[rows]).logsumexp(1).mean()

    return learned_shares(signals, 3, loss, learn, judge)


def trained_on(labels: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """Marks the slots whose token gets a loss.

    That a slot is empty is taught by the next token. So an empty slot that is not selected takes
    that token with it.
    """
    filled = labels != NOTHING
    next_token = filled.cumsum() - filled
    return ~filled | (np.bincount(next_token, ~selected) == 0)[next_token]
