"""`selfie`: refurbishing the rows whose predictions are steady (Song et al., 2019)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.training.methods.base import Batch, Method
from noisyag_core.training.methods.co_teaching import mean_of, smallest


class Selfie(Method):
    """After the warm-up, a row whose last `history` predictions have little entropy takes the
    commonest of them as its label. Such rows train together with the small-loss rows.
    """

    noise_rate: float
    history: int
    uncertainty: float

    def setup(self) -> None:
        self.past = nn.Buffer(torch.full((len(self.labels), self.history), -1))

    def loss(self, batch: Batch) -> Tensor:
        logits = self.network(batch.inputs)
        past = torch.cat([self.past[batch.rows, 1:], logits.argmax(1, keepdim=True)], dim=1)
        self.past[batch.rows] = past
        shares = F.one_hot(past.clamp(min=0), self.classes).float().mean(1)
        entropy = torch.special.entr(shares).sum(1) / math.log(self.classes)
        warm = batch.progress >= self.warm_up
        steady = warm & (past[:, 0] >= 0) & (entropy <= self.uncertainty)
        everything = torch.ones_like(steady)
        clean = smallest(
            self.criterion(logits, batch.labels), everything, 1 - self.noise_rate * warm
        )
        labels = torch.where(steady, shares.argmax(1), batch.labels)
        return mean_of(self.criterion(logits, labels), steady | clean)
