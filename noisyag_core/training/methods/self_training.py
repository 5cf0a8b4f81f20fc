"""The methods of `self-train`. A teacher labels the pool, and a student learns from its choice."""

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.training.methods.base import Batch, Method, Selection
from noisyag_core.training.methods.co_teaching_plus import CoTeachingPlus
from noisyag_core.training.methods.reweighting import Reweighting
from noisyag_core.training.methods.rounds import Rounds
from noisyag_core.training.methods.self_ensemble import SelfEnsemble
from noisyag_core.training.methods.sent import Sent
from noisyag_core.training.selection import best_threshold


class Supervised(Method):
    """Trains on the labelled rows alone, as a baseline."""

    capturable = True
    chooses_rounds = True


class SelfTraining(Rounds):
    """Every pseudo-label is kept. The first teacher learns by cross-entropy."""

    capturable = True
    chooses_rounds = True

    def begin_fit(self, number: int) -> None:
        self.first = number == 0

    def loss(self, batch: Batch) -> Tensor:
        return Method.loss(self, batch) if self.first else super().loss(batch)

    def select(self, number: int) -> Selection:
        pool = self.setting.pool
        return Selection(pool, self.predicted(pool), np.ones(len(pool), bool))


class Thresholded(SelfTraining):
    """Confident pseudo-labels are kept. The development rows set the cut, by SENT's criterion."""

    x: float

    def select(self, number: int) -> Selection:
        pool, dev = self.setting.pool, np.append(self.setting.dev_select, self.setting.dev_eval)
        confidence, labels = (
            t.cpu().numpy() for t in self.probabilities(np.append(dev, pool)).max(1)
        )
        right = labels[: len(dev)] == self.setting.gold[dev]
        threshold = best_threshold(confidence[: len(dev)], right, self.x)
        return Selection(pool, labels[len(dev) :], confidence[len(dev) :] >= threshold)


class NoisyStudent(SelfTraining):
    """The students train under more dropout (Xie et al., 2020)."""

    dropout: float

    def begin_fit(self, number: int) -> None:
        super().begin_fit(number)
        for layer in self.network.modules():
            if number and isinstance(layer, nn.Dropout):
                layer.p = self.dropout


class CoTeachingStudents(SelfTraining, CoTeachingPlus):
    """The share dropped is the teacher's error on `dev_select`."""

    def setup(self) -> None:
        super().setup()
        self.error = nn.Buffer(torch.zeros(()))

    def begin_fit(self, number: int) -> None:
        super().begin_fit(number)
        self.noise_rate = float(self.error)

    def select(self, number: int) -> Selection:
        dev = self.setting.dev_select
        self.error.fill_((self.predicted(dev) != self.setting.gold[dev]).mean())
        return super().select(number)


class ReweightedStudent(SelfTraining, Reweighting):
    capturable = False


class FilteredStudent(SelfEnsemble):
    """The first teacher's pseudo-labels stay, and each round filters them anew."""

    chooses_rounds = True

    def select(self, number: int) -> Selection:
        pool = self.setting.pool
        return (
            super().select(number) if number else Selection(pool, self.predicted(pool), pool >= 0)
        )


class SentStudent(Sent):
    """Each teacher is itself the source of the noise, so it labels the development rows too."""

    def noisy_labels(self, number: int, predicted: np.ndarray) -> np.ndarray:
        return predicted


class NoisySentStudent(SentStudent, NoisyStudent):
    """SENT's selection, with the noisy student's dropout."""
