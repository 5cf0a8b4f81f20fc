"""`cmgt`: forward correction by the matrix counted from gold (Patrini et al., 2017)."""

import torch
from torch import Tensor, nn

from noisyag_core.training.methods.base import Method


class TrueMatrix(Method):
    """The loss is -log (pT)[y]. The network learns the true class, and T turns it into a label."""

    capturable = True

    def setup(self) -> None:
        self.counted = nn.Buffer(torch.tensor(self.setting.matrix).float().clamp(min=1e-30).log())

    def log_matrix(self) -> Tensor:
        return self.counted

    def criterion(self, logits: Tensor, labels: Tensor) -> Tensor:
        return -(logits.log_softmax(1) + self.log_matrix().T[labels]).logsumexp(1)

    def as_noisy(self, probabilities: Tensor) -> Tensor:
        return probabilities @ self.log_matrix().detach().exp()
