"""`l2r`: learning to reweight (Ren et al., 2018)."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from noisyag_core.training.methods.base import Batch, Method

_NUDGE = 0.01


class Reweighting(Method):
    """A row's weight is the dot product of its gradient with a trusted batch's, cut at zero.

    The product is the slope of the row's loss along the trusted gradient. A central difference
    gives it for every row at once, and needs no second derivative of the model.
    """

    def setup(self) -> None:
        self.trusted = nn.Buffer(torch.tensor(self.setting.dev_select))
        self.answers = nn.Buffer(torch.tensor(self.setting.gold[self.setting.dev_select]))

    def trusted_batch(self, like: Batch) -> tuple[Tensor, Tensor]:
        """Draw as many trusted rows as a batch has, and return them with their gold."""
        drawn = torch.randperm(len(self.trusted))[: len(like.rows)]
        return self.trusted[drawn], self.answers[drawn]

    def weights(self, batch: Batch) -> Tensor:
        """Return a weight for each row of the batch. They sum to one, or are all zero."""
        backbone, (rows, answers) = self.setting.backbone, self.trusted_batch(batch)
        named = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        with backbone.exact(self.network):
            loss = self.criterion(self.network(backbone.inputs(rows)), answers)
            gradients = torch.autograd.grad(loss.mean(), [*named.values()], materialize_grads=True)
            with torch.no_grad():
                size = _NUDGE / torch.nn.utils.get_total_norm(gradients).clamp(min=1e-12)

                def losses(step: Tensor) -> Tensor:
                    moved = {
                        k: p + step * g for (k, p), g in zip(named.items(), gradients, strict=True)
                    }
                    return self.criterion(
                        functional_call(self.network, moved, (batch.inputs,)), batch.labels
                    )

                agreement = (losses(size) - losses(-size)).clamp(min=0)
        return agreement / agreement.sum().clamp(min=1e-12)

    def loss(self, batch: Batch) -> Tensor:
        return (
            self.weights(batch) * self.criterion(self.network(batch.inputs), batch.labels)
        ).sum()
