"""`soft`: cross-entropy against each item's shares of votes (Peterson et al., 2019)."""

from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.training.methods.base import Batch, Method


class SoftLabels(Method):
    capturable = True

    def setup(self) -> None:
        self.targets = nn.Buffer(self.vote_shares())

    def loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self.network(batch.inputs), self.targets[batch.rows])
