"""The cache of features."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np

from noisyag_core.data.dataset import Dataset, Part
from noisyag_core.data.store import cache_folder
from noisyag_core.errors import InputError, JobError
from noisyag_core.text.encoders import canonical, revision
from noisyag_core.wording import quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import Job, State

TFIDF = "tfidf"
OFFERED = (TFIDF, "minilm")
MAX_LENGTH = 64
_DIMENSIONS = 192
_SVD_ROWS = 20_000


def need_texts(dataset: Dataset, purpose: str) -> None:
    if not dataset.has_texts:
        raise InputError(
            f"{purpose} needs texts, and {quoted(dataset.name)} has none. "
            "Add the data again with a text column."
        )


def feature_key(name: str, max_length: int = MAX_LENGTH) -> str:
    if name == TFIDF:
        return name
    return storage.fingerprint(canonical(name), revision(canonical(name)), max_length)


def vectors_path(
    dataset: Dataset, name: str, part: Part = "items", max_length: int = MAX_LENGTH
) -> Path:
    return cache_folder(dataset) / f"features-{feature_key(name, max_length)}-{part}.safetensors"


def is_ready(dataset: Dataset, name: str) -> bool:
    """Whether these features need no job."""
    return name == TFIDF or vectors_path(dataset, name).exists()


def offered(dataset: Dataset) -> list[str]:
    """The features that a page offers. A classroom has only those that were prepared."""
    return [name for name in OFFERED if access.may_write() or is_ready(dataset, name)]


def start_embedding(dataset: Dataset, name: str, *, again: bool = False) -> Job | None:
    """The job that embeds the items, or nothing if their features need none."""
    if is_ready(dataset, name):
        return None
    need_texts(dataset, "Embedding")
    return queue.in_background("embed", dataset.name, {"encoder": canonical(name)}, again=again)


def await_embedding(
    dataset: Dataset, name: str, progress: Callable[[State], object] | None = None
) -> None:
    job = start_embedding(dataset, name, again=True)
    if job and (state := queue.wait(job, progress)).status != "done":
        raise JobError(state.error or f"The embedding was {state.status}. Try again.")


def features(dataset: Dataset, name: str = TFIDF) -> np.ndarray:
    """A vector of length one for each item. An encoder's are awaited if they are not cached."""
    need_texts(dataset, "Computing features")
    await_embedding(dataset, name)
    return _load(dataset, vectors_path(dataset, name))


@lru_cache(maxsize=2)
def _load(dataset: Dataset, path: Path) -> np.ndarray:
    return storage.cached(path, lambda: {"vectors": _reduced_tfidf(dataset)})["vectors"]


def _reduced_tfidf(dataset: Dataset) -> np.ndarray:
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    from noisyag_core.text.tfidf import Tfidf

    texts = dataset.items["text"].tolist()
    matrix = Tfidf.fit([text for text in texts if text], 30_000).transform(texts)
    fitted = matrix[:: -(-len(texts) // _SVD_ROWS)]
    size = min(_DIMENSIONS, *fitted.shape)
    axes = randomized_svd(fitted, size, n_iter=3, random_state=0)[2]
    return normalize(matrix @ axes.T, copy=False)
