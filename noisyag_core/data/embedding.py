"""Filling the cache with an encoder's embeddings, inside a worker."""

import numpy as np
import torch

from noisyag_core.data.dataset import Dataset, Part
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import MAX_LENGTH, vectors_path
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.running import RunningJob


def embeddings(
    dataset: Dataset, encoder: str, part: Part, max_length: int, running: RunningJob
) -> dict[str, np.ndarray]:
    def compute() -> dict[str, np.ndarray]:
        from noisyag_core.text.embed import embed

        running.report("Loading the encoder")
        texts = dataset.part(part)["text"].tolist()
        stage = "Embedding the texts" if part == "items" else f"Embedding the {part} texts"
        device = torch.device(running.device)
        return embed(encoder, texts, max_length, device, lambda *at: running.report(stage, *at))

    return storage.cached(vectors_path(dataset, encoder, part, max_length), compute)


def execute(running: RunningJob) -> None:
    record = running.job.record
    embeddings(load_dataset(record.data), record.config["encoder"], "items", MAX_LENGTH, running)
