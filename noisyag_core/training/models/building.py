"""From a model's name to its backbone, for training and for prediction."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.embedding import embeddings
from noisyag_core.data.vectors import features
from noisyag_core.text.hardware import use_device
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import CARD, Card, model_of
from noisyag_core.training.models.heads import cache_of
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.devices import devices
from noisyag_core.workspace.jobs.job import RunningJob, load


def _backbone_class(model: str) -> Any:
    """Import a model's backbone on use, so that TF-IDF does not wait for `transformers`."""
    return load(f"training.models.{model_of(model).family.backbone}")


def for_training(
    config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
) -> Backbone:
    """Return a backbone whose rows are the items, the dev rows and the test rows, in order."""
    running.report("Preparing the texts")
    backbone = _backbone_class(config.model).for_training(config, dataset, test, running)
    backbone.text_names = dataset.text_names
    return backbone


def features_of(config: TrainConfig, dataset: Dataset, running: RunningJob) -> np.ndarray:
    """Return a vector for each item, from the run's own encoder or else from TF-IDF."""
    if not model_of(config.model).encoder:
        return features(dataset)
    return embeddings(cache_of(config), dataset, ["items"], running).vectors


def save(config: TrainConfig, backbone: Backbone, network: nn.Module, target: Path) -> None:
    """Write a trained model to a folder, with the card that `predict_proba` reads."""
    card = Card(
        model=config.model,
        max_length=backbone.max_length or config.max_length,
        fast=config.fast,
        classes=backbone.classes,
        text_names=backbone.text_names,
    )
    storage.discard(target)
    with storage.staged(target) as folder:
        storage.write_json(folder / CARD, card.model_dump())
        backbone.save(network, folder)


def predict_proba(folder: Path, texts: Sequence[str]) -> np.ndarray:
    """Return the predictions of the model in a folder, shaped (texts, classes)."""
    card = Card.of(folder)
    device = use_device(devices()[0] if model_of(card.model).encoder else "cpu")
    backbone = _backbone_class(card.model).for_prediction(card, folder, texts, device)
    return backbone.probabilities(backbone.trained(folder), np.arange(len(texts))).cpu().numpy()
