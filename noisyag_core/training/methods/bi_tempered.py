"""`btls`: the bi-tempered logistic loss (Amid et al., 2019)."""

import torch
from torch import Tensor

from noisyag_core.training.methods.base import Method


def log_t(x: Tensor, t: float) -> Tensor:
    return x.log() if t == 1 else (x ** (1 - t) - 1) / (1 - t)


def exp_t(x: Tensor, t: float) -> Tensor:
    return x.exp() if t == 1 else (1 + (1 - t) * x) ** (1 / (1 - t))


def tempered_softmax(logits: Tensor, t: float) -> Tensor:
    """Return exp_t(logits - λ), where Newton's method finds the λ that normalises a row."""

    def improved(shift: Tensor) -> Tensor:
        terms = exp_t(logits - shift, t)
        total = terms.sum(1, keepdim=True)
        return shift + log_t(total, t) * total**t / (terms**t).sum(1, keepdim=True)

    with torch.no_grad():
        shift = logits.amax(1, keepdim=True)
        for _ in range(5):
            shift = improved(shift)
    return exp_t(logits - improved(shift), t)  # At the root, one more step carries λ's gradient.


class BiTempered(Method):
    capturable = True
    t1: float
    t2: float

    def criterion(self, logits: Tensor, labels: Tensor) -> Tensor:
        shares = tempered_softmax(logits, self.t2).clamp(min=1e-30)
        given = shares.gather(1, labels[:, None])[:, 0]
        return -log_t(given, self.t1) - (1 - (shares ** (2 - self.t1)).sum(1)) / (2 - self.t1)
