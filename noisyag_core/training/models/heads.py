"""A linear head, or one hidden layer, on features that stay fixed: TF-IDF or embeddings."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.embedding import embeddings
from noisyag_core.text.cache import Cache, Embedded
from noisyag_core.text.encoders import Recipe, parse_recipe, recipe_of
from noisyag_core.text.tfidf import Tfidf
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import Card, model_of
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import RunningJob

Bags = tuple[Tensor, Tensor, Tensor]
_RECIPE, _TFIDF = "recipe.json", "tfidf.json"
_DROPOUT = 0.2


class SparseNetwork(nn.Module):
    def __init__(self, terms: int, classes: int, hidden: int | None) -> None:
        super().__init__()
        self.dropout = nn.Dropout(0.0)
        self.bag = nn.EmbeddingBag(terms, hidden or classes, mode="sum")
        nn.init.normal_(self.bag.weight, std=0.05)
        self.bias = nn.Parameter(torch.zeros(hidden or classes))
        self.head = (
            nn.Sequential(nn.ReLU(), nn.Linear(hidden, classes)) if hidden else nn.Identity()
        )

    def forward(self, bags: Bags) -> Tensor:
        terms, starts, weights = bags
        return self.head(self.bag(terms, starts, self.dropout(weights)) + self.bias)


class SparseBackbone(Backbone):
    """The backbone of `tfidf` and `mlp`, whose inputs are rows of a sparse TF-IDF matrix."""

    static = False

    def __init__(
        self,
        classes: tuple[str, ...],
        device: torch.device,
        tfidf: Tfidf,
        texts: Sequence[str],
        hidden: int | None,
    ) -> None:
        super().__init__(classes, device)
        self.tfidf, self.hidden, self.matrix = tfidf, hidden, tfidf.transform(texts)

    def network(self) -> nn.Module:
        return SparseNetwork(self.matrix.shape[1], len(self.classes), self.hidden).to(self.device)

    def inputs(self, rows: Tensor) -> Bags:
        part = self.matrix[rows.cpu().numpy()]
        terms, starts, weights = (
            torch.from_numpy(array).to(self.device)
            for array in (part.indices, part.indptr[:-1], part.data)
        )
        return terms, starts, weights

    def save(self, network: nn.Module, folder: Path) -> None:
        super().save(network, folder)
        content = {"vocabulary": self.tfidf.vocabulary, "idf": self.tfidf.idf.tolist()}
        storage.write_json(folder / _TFIDF, content)

    @classmethod
    def for_training(
        cls, config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
    ) -> Self:
        texts, hidden = dataset.all_texts(), model_of(config.model).family.hidden
        seen = [texts[row] for row in np.setdiff1d(np.arange(len(dataset)), test) if texts[row]]
        # Every step updates each term's weights, so a wider layer gets fewer terms.
        terms = int(np.clip(1_280_000 // (hidden or len(dataset.classes)), 4_000, 50_000))
        return cls(dataset.classes, _device(config, running), Tfidf.fit(seen, terms), texts, hidden)

    @classmethod
    def for_prediction(
        cls, card: Card, folder: Path, texts: Sequence[str], device: torch.device
    ) -> Self:
        stored = storage.read_json(folder / _TFIDF)
        tfidf = Tfidf(stored["vocabulary"], np.array(stored["idf"], np.float32))
        return cls(card.classes, device, tfidf, texts, model_of(card.model).family.hidden)


class Centred(nn.Module):
    """Centres an encoder's vectors, whose one large shared direction would hide the rest."""

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.mean = nn.Buffer(mean.clone())

    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors - self.mean) * len(self.mean) ** 0.5


class FrozenBackbone(Backbone):
    """The backbone of `frozen:` and `frozen-mlp:`, whose inputs are cached embeddings.

    A hidden layer reads them centred on the `seen` rows, which leave out the test rows.
    """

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

    @classmethod
    def for_training(
        cls, config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
    ) -> Self:
        cache, device = cache_of(config), _device(config, running)
        embedded = embeddings(cache, dataset, PARTS, running)
        hidden, seen = model_of(config.model).family.hidden, np.setdiff1d(range(len(dataset)), test)
        return cls(dataset.classes, device, embedded, cache.recipe, hidden, seen)

    @classmethod
    def for_prediction(
        cls, card: Card, folder: Path, texts: Sequence[str], device: torch.device
    ) -> Self:
        """Embed new texts by the model's stored recipe, or else by the mean of the states."""
        from noisyag_core.text.embed import embed

        recipe = Recipe(max_length=card.max_length)
        if (folder / _RECIPE).exists():
            recipe = parse_recipe(storage.read_json(folder / _RECIPE))
        model = model_of(card.model)
        embedded = embed(model.encoder, recipe, texts, device)
        return cls(card.classes, device, embedded, recipe, model.family.hidden)


def cache_of(config: TrainConfig) -> Cache:
    """Return the cache of vectors that a run reads. By default they are the pages' features."""
    name = model_of(config.model).encoder
    recipe = recipe_of(name, download=True) if config.pooling == "own" else Recipe()
    limit = config.max_length or recipe.max_length
    return Cache(name, replace(recipe, max_length=limit, int8=recipe.int8 and config.fast))


def _device(config: TrainConfig, running: RunningJob) -> torch.device:
    """Return the device on which the head trains. Its encoder embeds on the job's device."""
    stays = config.device == "auto" and model_of(config.model).family.on_cpu
    return torch.device("cpu" if stays else running.device)
