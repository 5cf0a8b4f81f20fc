"""`frozen:NAME` and `frozen-mlp:NAME`: a linear head, or a hidden layer, on embeddings."""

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
_DROPOUT = 0.2


class Centred(nn.Module):
    """An encoder's vectors share one large direction, which would hide the rest from a layer."""

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.mean = nn.Buffer(mean.clone())

    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors - self.mean) * len(self.mean) ** 0.5


class FrozenBackbone(Backbone):
    """A hidden layer reads the vectors centred on the mean of the `seen` rows."""

    def __init__(
        self,
        classes: tuple[str, ...],
        device: torch.device,
        embedded: Embedded,
        recipe: Recipe,
        hidden: int | None = None,
        seen: np.ndarray | slice = slice(None),
    ) -> None:
        super().__init__(classes, device)
        self.vectors = torch.from_numpy(embedded.vectors).to(device)
        self.truncated, self.recipe = embedded.truncated, recipe
        self.hidden, self.seen = hidden, seen

    def network(self) -> nn.Module:
        width, classes = self.vectors.shape[1], len(self.classes)
        if self.hidden is None:
            return nn.Sequential(nn.Dropout(0.0), nn.Linear(width, classes)).to(self.device)
        return nn.Sequential(
            Centred(self.vectors[self.seen].mean(0)),
            nn.Dropout(_DROPOUT),
            nn.Linear(width, self.hidden),
            nn.ReLU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(self.hidden, classes),
        ).to(self.device)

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
    hidden, seen = model_of(config.model).family.hidden, np.setdiff1d(range(len(dataset)), test)
    return FrozenBackbone(dataset.classes, device, embedded, cache.recipe, hidden, seen)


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
    model = model_of(config.model)
    embedded = embed(model.encoder, recipe, texts, device)
    return FrozenBackbone(classes, device, embedded, recipe, model.family.hidden)
