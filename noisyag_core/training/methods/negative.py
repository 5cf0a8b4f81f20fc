"""`nls`: label smoothing by minus the noise rate (Wei et al., 2022)."""

import math

from torch import Tensor

from noisyag_core.training.methods.base import Method


class NegativeSmoothing(Method):
    """The negative term rewards a small probability only down to `floor`, which bounds the loss."""

    capturable = True
    noise_rate: float
    floor: float

    def criterion(self, logits: Tensor, labels: Tensor) -> Tensor:
        spread = logits.log_softmax(1).clamp(min=math.log(self.floor)).mean(1)
        return (1 + self.noise_rate) * super().criterion(logits, labels) + self.noise_rate * spread
