"""Filling the cache with an encoder's embeddings, inside a worker."""

from collections.abc import Callable, Sequence
from functools import cache as once
from functools import partial

from noisyag_core.data.dataset import Dataset, Part
from noisyag_core.data.store import load_dataset
from noisyag_core.text.cache import Cache, Embedded, hashes_of
from noisyag_core.text.encoders import recipe_of
from noisyag_core.text.hardware import use_device
from noisyag_core.workspace.jobs.job import RunningJob


def embeddings(
    cache: Cache, dataset: Dataset, parts: Sequence[Part], running: RunningJob
) -> Embedded:
    """Those of these parts' texts, in order."""
    fill(cache, dataset, parts, running)
    hashes = hashes_of(text for part in parts for text in dataset.part(part)["text"].tolist())
    return Embedded(cache.read(hashes, "vectors"), cache.read(hashes, "truncated"))


def fill(cache: Cache, dataset: Dataset, parts: Sequence[Part], running: RunningJob) -> None:
    """The encoder is loaded only if a text is new."""

    @once
    def embedder() -> Callable[..., Embedded]:
        running.report("Loading the encoder")
        from noisyag_core.text.embed import Embedder

        return Embedder(cache.name, cache.recipe, use_device(running.device))

    for part in parts:
        stage = "Embedding the texts" if part == "items" else f"Embedding the {part} texts"
        cache.fill(dataset.part(part)["text"].tolist(), embedder, partial(running.report, stage))


def execute(running: RunningJob) -> None:
    record = running.job.record
    name = record.config["encoder"]
    cache = Cache(name, recipe_of(name, download=True))
    fill(cache, load_dataset(record.data), ["items"], running)
