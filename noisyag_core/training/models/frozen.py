"""`frozen:NAME`: a linear head on an encoder's embeddings."""

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.training.models.backbone import Backbone


class FrozenBackbone(Backbone):
    def __init__(
        self,
        classes: tuple[str, ...],
        device: torch.device,
        vectors: np.ndarray,
        truncated: np.ndarray,
    ) -> None:
        super().__init__(classes, device)
        self.vectors, self.truncated = torch.from_numpy(vectors).to(device), truncated

    def network(self) -> nn.Module:
        head = nn.Linear(self.vectors.shape[1], len(self.classes))
        return nn.Sequential(nn.Dropout(0.0), head).to(self.device)

    def inputs(self, rows: Tensor) -> Tensor:
        return self.vectors[rows]
