"""`ls`: label smoothing by the noise rate (Lukasik et al., 2020)."""

from torch import Tensor
from torch.nn import functional as F

from noisyag_core.training.methods.base import Method


class Smoothing(Method):
    capturable = True
    noise_rate: float

    def criterion(self, logits: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits, labels, reduction="none", label_smoothing=self.noise_rate)
