"""`exp-decay`: targets that move from the labels to the model's own predictions.

It comes from the NoisyAG-News benchmark's repository.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.training.methods.base import Batch, Method


def symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """Return each row's (KL(p‖q) + KL(q‖p)) / 2, from logits shaped (rows, classes)."""
    log_p, log_q = first.log_softmax(1), second.log_softmax(1)
    return ((log_p.exp() - log_q.exp()) * (log_p - log_q)).sum(1) / 2


class TwoPasses(Method):
    """A method that compares two passes under dropout (Liang et al., 2021).

    A model that has no dropout gets some.
    """

    kl_weight: float
    dropout: float

    def setup(self) -> None:
        layers = [layer for layer in self.network.modules() if isinstance(layer, nn.Dropout)]
        if not any(layer.p for layer in layers):
            for layer in layers:
                layer.p = self.dropout


class ExpDecay(TwoPasses):
    """The target is w · the label + (1 - w) · the prediction, where w decays from 1 to `floor`.

    That prediction is made without dropout. A further term pulls a batch's mean prediction towards
    the class shares, so that no class dies.
    """

    floor: float
    rate: float
    prior_weight: float

    def setup(self) -> None:
        super().setup()
        setting, shares = self.setting, self.setting.class_shares
        if shares is None:
            counts = np.bincount(setting.labels[setting.train], minlength=self.classes)
            shares = counts / counts.sum()
        self.prior = nn.Buffer(torch.tensor(shares).float())

    def loss(self, batch: Batch) -> Tensor:
        """The KL term is a sum over the batch, as in the benchmark, and the others are means."""
        with torch.no_grad():
            predicted = self.network.eval()(batch.inputs).softmax(1)
        self.network.train()
        weight = self.floor + (1 - self.floor) * torch.exp(-self.rate * batch.progress)
        targets = predicted.lerp(F.one_hot(batch.labels, self.classes).float(), weight)
        first, second = self.network(batch.inputs), self.network(batch.inputs)
        shares = torch.cat([first, second]).softmax(1).mean(0)
        imbalance = F.kl_div(shares.clamp(min=1e-12).log(), self.prior, reduction="sum")
        return (
            F.cross_entropy(first, targets)
            + self.kl_weight * symmetric_kl(first, second).sum()
            + self.prior_weight * imbalance
        )
