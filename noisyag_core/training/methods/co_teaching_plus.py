"""`ct-plus`: co-teaching on the rows where the two networks disagree (Yu et al., 2019)."""

from torch import Tensor

from noisyag_core.training.methods.base import Batch
from noisyag_core.training.methods.co_teaching import CoTeaching


class CoTeachingPlus(CoTeaching):
    """During the warm-up, and in a batch without a disagreement, it is plain co-teaching."""

    def candidates(self, batch: Batch, own: Tensor, peer: Tensor) -> Tensor:
        disagree = own.argmax(1) != peer.argmax(1)
        return disagree | ~disagree.any() | (batch.progress < self.warm_up)
