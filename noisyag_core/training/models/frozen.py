"""`frozen:NAME`: a linear head on an encoder's embeddings."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.embedding import embeddings
from noisyag_core.text.cache import Cache, Embedded
from noisyag_core.text.encoders import Recipe
from noisyag_core.text.published import parse_recipe, recipe_of
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import model_of
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.running import RunningJob

_RECIPE = "recipe.json"


class FrozenBackbone(Backbone):
    def __init__(
        self, classes: tuple[str, ...], device: torch.device, embedded: Embedded, recipe: Recipe
    ) -> None:
        super().__init__(classes, device)
        self.vectors = torch.from_numpy(embedded.vectors).to(device)
        self.truncated, self.recipe = embedded.truncated, recipe

    def network(self) -> nn.Module:
        head = nn.Linear(self.vectors.shape[1], len(self.classes))
        return nn.Sequential(nn.Dropout(0.0), head).to(self.device)

    def inputs(self, rows: Tensor) -> Tensor:
        return self.vectors[rows]

    def save(self, network: nn.Module, folder: Path) -> None:
        super().save(network, folder)
        storage.write_json(folder / _RECIPE, asdict(self.recipe))


def cache_of(config: TrainConfig) -> Cache:
    """The vectors that a run reads. At its defaults they are the pages' features."""
    name = model_of(config.model).encoder
    recipe = recipe_of(name, download=True) if config.pooling == "own" else Recipe()
    limit = config.max_length or recipe.max_length
    return Cache(name, replace(recipe, max_length=limit, int8=recipe.int8 and config.fast))


def for_training(
    config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
) -> Backbone:
    cache, device = cache_of(config), torch.device(running.device)
    embedded = embeddings(cache, dataset, PARTS, running)
    return FrozenBackbone(dataset.classes, device, embedded, cache.recipe)


def for_prediction(
    config: TrainConfig,
    classes: tuple[str, ...],
    folder: Path,
    texts: Sequence[str],
    device: torch.device,
) -> Backbone:
    """A model that stored no recipe was trained on the mean of the states."""
    from noisyag_core.text.embed import embed

    recipe = Recipe(max_length=config.max_length)
    if (folder / _RECIPE).exists():
        recipe = parse_recipe(storage.read_json(folder / _RECIPE))
    embedded = embed(model_of(config.model).encoder, recipe, texts, device)
    return FrozenBackbone(classes, device, embedded, recipe)
