"""Filling the cache with an encoder's embeddings, inside a worker."""

import numpy as np
import torch

from noisyag_core import storage
from noisyag_core.data.dataset import Dataset, Part
from noisyag_core.data.store import load_dataset
from noisyag_core.features.vectors import MAX_LENGTH, vectors_path
from noisyag_core.jobs.work import Work


def embeddings(
    dataset: Dataset, encoder: str, part: Part, max_length: int, work: Work
) -> dict[str, np.ndarray]:
    def compute() -> dict[str, np.ndarray]:
        from noisyag_core.encoders.embed import embed

        work.report("Loading the encoder")
        texts = dataset.part(part)["text"].tolist()
        stage = "Embedding the texts" if part == "items" else f"Embedding the {part} texts"
        device = torch.device(work.device)
        return embed(encoder, texts, max_length, device, lambda *at: work.report(stage, *at))

    return storage.cached(vectors_path(dataset, encoder, part, max_length), compute)


def execute(work: Work) -> None:
    request = work.job.request
    embeddings(
        load_dataset(request["data"]), request["config"]["encoder"], "items", MAX_LENGTH, work
    )
