"""`ct`: co-teaching (Han et al., 2018)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from noisyag_core.training.methods.base import Batch, Method


def smallest(losses: Tensor, among: Tensor, share: Tensor) -> Tensor:
    """Mark the rows with the smallest losses: a `share`, rounded up, of those in `among`."""
    ranks = losses.detach().masked_fill(~among, torch.inf).argsort(stable=True).argsort()
    return ranks < (share * among.sum() - 1e-4).clamp(min=1e-4)


def mean_of(losses: Tensor, kept: Tensor) -> Tensor:
    """Return the mean loss of the kept rows, or zero if none is kept."""
    return (losses * kept).sum() / kept.sum().clamp(min=1)


class CoTeaching(Method):
    """Two networks, each trained on the rows that the other finds easiest."""

    capturable = True
    noise_rate: float
    ramp: float

    def setup(self) -> None:
        self.peer = self.fresh_network()

    def candidates(self, batch: Batch, own: Tensor, peer: Tensor) -> Tensor:
        """Mark the rows of a batch among which the networks choose."""
        return torch.ones_like(batch.labels, dtype=torch.bool)

    def loss(self, batch: Batch) -> Tensor:
        logits = self.network(batch.inputs), self.peer(batch.inputs)
        own, peer = (self.criterion(each, batch.labels) for each in logits)
        among = self.candidates(batch, *logits)
        kept = 1 - self.noise_rate * (batch.progress / self.ramp).clamp(max=1)
        return mean_of(own, smallest(peer, among, kept)) + mean_of(peer, smallest(own, among, kept))

    def parameter_groups(self, lr: float) -> list[tuple[Iterable[nn.Parameter], float]]:
        return [(self.network.parameters(), lr), (self.peer.parameters(), lr)]
