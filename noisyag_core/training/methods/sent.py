"""`sent`: selection-enhanced noisy label training (arXiv 2212.13767)."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core import messages
from noisyag_core.training.methods.base import Selection
from noisyag_core.training.methods.rounds import Rounds, empty_buffer
from noisyag_core.training.selection import SIGNALS, best_threshold, signals

HIDDEN, EPOCHS, PATIENCE, BATCH = 128, 200, 5, 16
MOST_EPOCHS = 10
"""A longer fit is remembered at this many evenly spaced epochs."""


class Sent(Rounds):
    """The first fit's predictions become the development rows' noisy labels. After each fit, a
    selector learns on those rows which labels are right, and picks the next fit's rows.
    """

    capturable = True
    chooses_rounds = True
    x: float
    drop: int

    def setup(self) -> None:
        setting = self.setting
        self.choices = setting.pool if len(setting.pool) else setting.train
        self.watched = np.concatenate([self.choices, setting.dev_select, setting.dev_eval])
        self.history = empty_buffer()

    def end_epoch(self, epoch: int, epochs: int) -> None:
        if (epoch + 1) * MOST_EPOCHS // epochs > epoch * MOST_EPOCHS // epochs:
            self.history = torch.cat([self.history, self.probabilities(self.watched)[None]])

    def noisy_labels(self, number: int, predicted: np.ndarray) -> np.ndarray:
        """Return the watched rows' labels. The first fit labels the development rows, once."""
        if number == 0:
            dev = slice(len(self.choices), None)
            self.labels[self.watched[dev]] = torch.tensor(predicted[dev]).to(self.labels)
        return self.labels[self.watched].cpu().numpy()

    def select(self, number: int) -> Selection:
        history, self.history = self.history.cpu().numpy(), self.history.new_empty(0)
        labels = self.noisy_labels(number, history[-1].argmax(1))
        found = signals(
            history, labels, self.setting.backbone.similarity(self.network, self.watched)
        )
        used = np.column_stack([found[name] for name in [*SIGNALS][self.drop :] if name in found])
        own, learn, judge = np.split(
            np.arange(len(labels)), np.cumsum([len(self.choices), len(self.setting.dev_select)])
        )
        right = labels == self.setting.gold[self.watched]

        scores, threshold, note = np.ones(len(labels)), -np.inf, ""
        if right[learn].all() or not right[learn].any():
            missing = "wrong" if right[learn].all() else "right"
            note = messages.runs.nothing_to_learn(missing)
        else:
            scores = prob_right(used, right, learn, judge)
            threshold = best_threshold(scores[judge], right[judge], self.x)
            if len(np.unique(labels[own][scores[own] >= threshold])) < 2:
                threshold, note = -np.inf, messages.runs.one_class_kept()
        details = {
            "rows": self.watched,
            "labels": labels,
            "scores": scores,
            "right": right,
            **found,
        }
        details["part"] = np.repeat([0, 1, 2], [len(own), len(learn), len(judge)])
        return Selection(self.choices, labels[own], scores[own] >= threshold, note, details)


def prob_right(
    signals: np.ndarray, right: np.ndarray, learn: np.ndarray, judge: np.ndarray
) -> np.ndarray:
    """Return each row's probability that its label is right, from signals (rows, signals).

    `right` is read at the rows `learn` and `judge` only.
    """
    targets = torch.tensor(right).long()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return F.cross_entropy(logits, targets[rows])

    return learned_shares(signals, 2, loss, learn, judge)[:, 1]


def learned_shares(
    signals: np.ndarray,
    outputs: int,
    loss: Callable[[Tensor, Tensor], Tensor],
    learn: np.ndarray,
    judge: np.ndarray,
) -> np.ndarray:
    """Train SENT's perceptron, and return its softmax, shaped (rows, outputs).

    It learns on the rows `learn`, and stops by its loss on the rows `judge`.

    One scaler serves all rows. `loss` takes some rows' logits, and those rows.
    """
    inputs = torch.tensor((signals - signals.mean(0)) / signals.std(0).clip(1e-6)).float()
    output = nn.Linear(HIDDEN, outputs)
    nn.init.zeros_(output.weight)  # With few rows it stops early, before random weights wash out.
    network = nn.Sequential(nn.Linear(signals.shape[1], HIDDEN), nn.ELU(), output)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    lowest, best, stale = np.inf, network, 0
    for _ in range(EPOCHS):
        for rows in torch.tensor(learn)[torch.randperm(len(learn))].split(BATCH):
            optimizer.zero_grad()
            loss(network(inputs[rows]), rows).backward()
            optimizer.step()
        judged = loss(network(inputs[judge]), torch.tensor(judge)).item()
        stale += 1
        if judged < lowest:
            lowest, best, stale = judged, copy.deepcopy(network), 0
        if stale == PATIENCE:
            break
    with torch.no_grad():
        return best(inputs).double().softmax(1).numpy()
