"""`selfmix`: self-training with mixup on the rows whose loss is high (Qiao et al., 2022)."""

import numpy as np
import pandas as pd
import torch
from sklearn.mixture import GaussianMixture
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.training.methods.base import Batch
from noisyag_core.training.methods.co_teaching import mean_of
from noisyag_core.training.methods.exp_decay import TwoPasses, symmetric_kl

_KL_ROWS = 16
"""The benchmark sums its KL term over this many rows without a label. Our batches hold any number
of them, so we take their mean this many times."""


def low_loss_prob(losses: np.ndarray) -> np.ndarray:
    """Return each loss's probability of lying in the lower of two fitted Gaussians."""
    if not np.ptp(losses) > 0:
        return np.ones(len(losses))
    scaled = ((losses - losses.min()) / np.ptp(losses))[:, None]
    mixture = GaussianMixture(2, tol=1e-2, reg_covar=5e-4, random_state=0).fit(scaled)
    return mixture.predict_proba(scaled)[:, mixture.means_.argmin()]


class SelfMix(TwoPasses):
    """After the warm-up, and then each epoch, a mixture on the losses picks the labels to keep.

    Every other row takes the model's own sharpened prediction. The last layer is linear, so mixing
    two rows' logits is mixup of the vectors that it reads.
    """

    threshold: float
    by_class: int
    alpha: float
    temperature: float
    pseudo_weight: float

    def setup(self) -> None:
        super().setup()
        self.kept = nn.Buffer(torch.ones(len(self.labels), dtype=torch.bool))
        self.is_split = nn.Buffer(torch.tensor(False))

    def end_epoch(self, epoch: int, epochs: int) -> None:
        self.is_split.fill_(False)

    def split(self) -> None:
        """Choose the labels to keep. `by_class` first standardises each class's losses."""
        pred_probs = self.probabilities(self.rows.cpu().numpy()).clamp(min=1e-12)
        losses = F.nll_loss(pred_probs.log(), self.labels[self.rows], reduction="none")
        table = pd.Series(losses.cpu().numpy(), dtype=float)  # An Apple GPU has no float64.
        if self.by_class:
            groups = table.groupby(self.labels[self.rows].cpu().numpy())
            table = ((table - groups.transform("mean")) / groups.transform("std")).fillna(0)
        kept = low_loss_prob(table.to_numpy()) > self.threshold
        self.kept[self.rows] = torch.tensor(kept).to(self.kept)
        self.is_split.fill_(True)

    def loss(self, batch: Batch) -> Tensor:
        if batch.progress < self.warm_up:
            return super().loss(batch)
        if not self.is_split:
            self.split()
        first, second = self.network(batch.inputs), self.network(batch.inputs)
        kept, guessed = self.kept[batch.rows], ((first + second) / 2).detach()
        targets = torch.where(
            kept[:, None],
            F.one_hot(batch.labels, self.classes),
            (guessed / self.temperature).softmax(1),
        )
        share = float(torch.distributions.Beta(self.alpha, self.alpha).sample())
        share, partner = min(share, 1 - share), torch.randperm(len(kept))
        mixup = F.cross_entropy(
            first.lerp(first[partner], share), targets.lerp(targets[partner], share)
        )
        pseudo = self.pseudo_weight * self.criterion(first, guessed.argmax(1))
        disagreement = self.kl_weight * _KL_ROWS * symmetric_kl(first, second)
        return mixup + mean_of(pseudo + disagreement, ~kept)
