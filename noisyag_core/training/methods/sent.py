"""`sent`: selection-enhanced noisy label training (arXiv 2212.13767)."""

import numpy as np
import torch

from noisyag_core.training.methods.base import Selection
from noisyag_core.training.methods.rounds import Rounds, empty_buffer
from noisyag_core.training.sent.selector import chance_of_right
from noisyag_core.training.sent.signals import SIGNALS, signals
from noisyag_core.training.sent.threshold import best_threshold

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
        """The labels of the watched rows. The noise is transferred once."""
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
            note = f"dev_select held no {missing} label to learn from, so every row was kept."
        else:
            scores = chance_of_right(used, right, learn, judge)
            threshold = best_threshold(scores[judge], right[judge], self.x)
            if len(np.unique(labels[own][scores[own] >= threshold])) < 2:
                threshold, note = (
                    -np.inf,
                    "The selector kept less than two classes, so every row was kept.",
                )
        details = {
            "rows": self.watched,
            "labels": labels,
            "scores": scores,
            "right": right,
            **found,
        }
        details["part"] = np.repeat([0, 1, 2], [len(own), len(learn), len(judge)])
        return Selection(self.choices, labels[own], scores[own] >= threshold, note, details)
