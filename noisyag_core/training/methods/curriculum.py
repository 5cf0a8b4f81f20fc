"""`rocl`: robust curriculum learning (Zhou et al., 2021)."""

import torch
from torch import Tensor, nn

from noisyag_core.training.methods.base import Batch, Method


class Curriculum(Method):
    """The loss moves from given labels to time-ensembled pseudo-labels as the fit goes on.

    A given label weighs more the lower its averaged loss is, and a pseudo-label the steadier the
    row's predictions have been. The paper samples rows by these weights, and this scales by them.
    """

    sharpness: float
    pseudo_share: float
    memory: float

    def setup(self) -> None:
        self.ensemble = nn.Buffer(torch.zeros(len(self.labels), self.classes))
        self.averages = nn.Buffer(torch.zeros(len(self.labels), 2))

    def loss(self, batch: Batch) -> Tensor:
        logits, rows = self.network(batch.inputs), batch.rows
        memory = self.memory * self.ensemble[rows].any(1, keepdim=True)
        self.ensemble[rows] = logits.detach().softmax(1).lerp(self.ensemble[rows], memory)
        targets = batch.labels, self.ensemble[rows].argmax(1)
        losses = torch.stack([self.criterion(logits, labels) for labels in targets], dim=1)
        self.averages[rows] = losses.detach().lerp(self.averages[rows], memory)
        warm = batch.progress >= self.warm_up
        given, pseudo = ((-self.sharpness * warm * self.averages[rows]).softmax(0) * losses).sum(0)
        return given.lerp(pseudo, self.pseudo_share * warm * batch.progress)
