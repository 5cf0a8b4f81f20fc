"""`tfidf` and `mlp`: a linear head, or one hidden layer, on TF-IDF."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from noisyag_core.data.dataset import Dataset
from noisyag_core.text.tfidf import Tfidf
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.catalog import model_of
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.running import RunningJob

Bags = tuple[Tensor, Tensor, Tensor]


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
        storage.write_json(folder / "tfidf.json", content)


def for_training(
    config: TrainConfig, dataset: Dataset, test: np.ndarray, running: RunningJob
) -> Backbone:
    texts, hidden = dataset.all_texts(), model_of(config.model).family.hidden
    seen = [texts[row] for row in np.setdiff1d(np.arange(len(dataset)), test) if texts[row]]
    # Every step updates each term's weights, so a wider layer gets fewer terms.
    terms = int(np.clip(1_280_000 // (hidden or len(dataset.classes)), 4_000, 50_000))
    device = torch.device(running.device)
    return SparseBackbone(dataset.classes, device, Tfidf.fit(seen, terms), texts, hidden)


def for_prediction(
    config: TrainConfig,
    classes: tuple[str, ...],
    folder: Path,
    texts: Sequence[str],
    device: torch.device,
) -> Backbone:
    stored = storage.read_json(folder / "tfidf.json")
    tfidf = Tfidf(stored["vocabulary"], np.array(stored["idf"], np.float32))
    return SparseBackbone(classes, device, tfidf, texts, model_of(config.model).family.hidden)
