"""From a model's name to its backbone, for training and for prediction."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.embedding import embeddings
from noisyag_core.data.vectors import features
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import frozen
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import model_of
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.kinds import load
from noisyag_core.workspace.jobs.running import RunningJob

CARD = "noisyag.json"


def _module(model: str) -> Any:
    return load(f"training.models.{model_of(model).family.module}")


def for_training(
    config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
) -> Backbone:
    """A backbone over the items, the dev rows and the test rows, in that order."""
    running.report("Preparing the texts")
    return _module(config.model).for_training(config, dataset, test, running)


def features_of(config: TrainConfig, dataset: Dataset, running: RunningJob) -> np.ndarray:
    if not model_of(config.model).encoder:
        return features(dataset)
    return embeddings(frozen.cache_of(config), dataset, ["items"], running).vectors


def save(config: TrainConfig, backbone: Backbone, network: nn.Module, target: Path) -> None:
    storage.discard(target)
    with storage.staged(target) as folder:
        limit = backbone.max_length or config.max_length
        card = {"model": config.model, "max_length": limit, "fast": config.fast}
        storage.write_json(folder / CARD, {**card, "classes": backbone.classes})
        backbone.save(network, folder)


def for_prediction(folder: Path, texts: Sequence[str], device: torch.device) -> Backbone:
    card = storage.read_json(folder / CARD)
    config = TrainConfig(
        data="", labels="", **{k: card[k] for k in ("model", "max_length", "fast")}
    )
    return _module(config.model).for_prediction(
        config, tuple(card["classes"]), folder, texts, device
    )
