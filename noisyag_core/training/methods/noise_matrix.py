"""`cm`: a learned noise matrix (Sukhbaatar et al., 2015)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from noisyag_core.stats.synthesis import uniform
from noisyag_core.training.methods.base import Batch
from noisyag_core.training.methods.true_matrix import TrueMatrix


class NoiseMatrix(TrueMatrix):
    """The loss is -log (pT)[y] + penalty·‖T‖², where each row of T is a softmax."""

    penalty: float
    leak: float
    matrix_lr: float

    def setup(self) -> None:
        start = torch.tensor(uniform(self.classes, self.leak)).float()
        self.scores = nn.Parameter(start.clamp(min=1e-30).log())

    def log_matrix(self) -> Tensor:
        return self.scores.log_softmax(1)

    def loss(self, batch: Batch) -> Tensor:
        return super().loss(batch) + self.penalty * self.scores.softmax(1).square().sum()

    def parameter_groups(self, lr: float) -> list[tuple[Iterable[nn.Parameter], float]]:
        return [(self.network.parameters(), lr), ([self.scores], self.matrix_lr)]
