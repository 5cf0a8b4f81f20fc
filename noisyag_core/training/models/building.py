"""From a model's name to its backbone, for training and for prediction."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from noisyag_core import storage
from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.features.embedding import embeddings
from noisyag_core.features.vectors import features
from noisyag_core.jobs.work import Work
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog
from noisyag_core.training.models.backbone import Backbone
from noisyag_core.training.models.frozen import FrozenBackbone

CARD = "noisyag.json"


def for_training(config: TrainConfig, dataset: Dataset, test: np.ndarray, work: Work) -> Backbone:
    """A backbone over the items, the dev rows and the test rows, in that order."""
    family, device, classes = (
        catalog.family(config.model),
        torch.device(work.device),
        dataset.classes,
    )
    if family == "frozen":
        encoder = catalog.encoder_of(config.model)
        present = [part for part in PARTS if len(dataset.part(part))]
        parts = [embeddings(dataset, encoder, part, config.max_length, work) for part in present]
        joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return FrozenBackbone(classes, device, **joined)
    work.report("Preparing the texts")
    texts = [text for part in PARTS for text in dataset.part(part)["text"].tolist()]
    if family == "transformer":
        from noisyag_core.training.models.transformer import TransformerBackbone

        return TransformerBackbone(
            classes, device, config.model, texts, config.max_length, config.fast
        )
    from noisyag_core.training.models import sparse

    hidden = sparse.HIDDEN if family == "mlp" else None
    seen = [texts[row] for row in np.setdiff1d(np.arange(len(dataset)), test) if texts[row]]
    tfidf = sparse.Tfidf.fit(seen, sparse.vocabulary_size(hidden or len(classes)))
    return sparse.SparseBackbone(classes, device, tfidf, texts, hidden)


def features_of(config: TrainConfig, dataset: Dataset, work: Work) -> np.ndarray:
    if catalog.family(config.model) in ("tfidf", "mlp"):
        return features(dataset)
    return embeddings(dataset, catalog.encoder_of(config.model), "items", config.max_length, work)[
        "vectors"
    ]


def save(config: TrainConfig, backbone: Backbone, network: nn.Module, target: Path) -> None:
    storage.discard(target)
    with storage.staged(target) as folder:
        card = config.model_dump(include={"model", "max_length", "fast"})
        storage.write_json(folder / CARD, {**card, "classes": backbone.classes})
        backbone.save(network, folder)


def for_prediction(folder: Path, texts: Sequence[str], device: torch.device) -> Backbone:
    card = storage.read_json(folder / CARD)
    family, classes, limit = (
        catalog.family(card["model"]),
        tuple(card["classes"]),
        card["max_length"],
    )
    if family == "frozen":
        from noisyag_core.encoders.embed import embed

        embedded = embed(catalog.encoder_of(card["model"]), texts, limit, device)
        return FrozenBackbone(classes, device, **embedded)
    if family == "transformer":
        from noisyag_core.training.models.transformer import TransformerBackbone

        return TransformerBackbone(classes, device, str(folder), texts, limit, card["fast"])
    from noisyag_core.training.models import sparse

    hidden = sparse.HIDDEN if family == "mlp" else None
    return sparse.SparseBackbone(classes, device, sparse.read_tfidf(folder), texts, hidden)
