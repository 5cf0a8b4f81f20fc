"""`frozen:NAME`: a linear head on an encoder's embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.embedding import embeddings
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import model_of
from noisyag_core.workspace.jobs.running import RunningJob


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


def for_training(
    config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
) -> Backbone:
    encoder, present = model_of(config.model).encoder, [p for p in PARTS if len(dataset.part(p))]
    parts = [embeddings(dataset, encoder, part, config.max_length, running) for part in present]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return FrozenBackbone(dataset.classes, torch.device(running.device), **joined)


def for_prediction(
    config: TrainConfig,
    classes: tuple[str, ...],
    folder: Path,
    texts: Sequence[str],
    device: torch.device,
) -> Backbone:
    from noisyag_core.text.embed import embed

    embedded = embed(model_of(config.model).encoder, texts, config.max_length, device)
    return FrozenBackbone(classes, device, **embedded)
