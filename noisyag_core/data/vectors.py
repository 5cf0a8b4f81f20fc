"""Features: one vector for each item, from TF-IDF, an encoder or the user."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from os import PathLike, fspath
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from noisyag_core import messages
from noisyag_core.data import own_vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.store import cache_folder, list_datasets, load_dataset
from noisyag_core.errors import InputError, JobError
from noisyag_core.stats.inputs import reduced
from noisyag_core.text.cache import Cache, hashes_of, keep_only
from noisyag_core.text.encoders import ALIASES, alias_of, canonical, recipe_of
from noisyag_core.wording import quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import has_torch
from noisyag_core.workspace.jobs.job import Job, State

Features = str | PathLike[str] | ArrayLike
"""`tfidf`, an encoder, a list column's name, a `.npy` file, or a row of numbers for each item."""
TFIDF = "tfidf"
OFFERED = (TFIDF, *(alias for alias, model in ALIASES.items() if model.title))


def named(dataset: Dataset, given: Features) -> str:
    """Return the name by which caches, jobs and URLs know these features.

    Vectors that the user gives are stored under that name.
    """
    if not isinstance(given, str | PathLike):
        return own_vectors.keep(dataset, given)
    if not (name := fspath(given).strip()):
        raise InputError("Name the features, such as tfidf, minilm or a .npy file.")
    if name.casefold() == TFIDF:
        return TFIDF
    if name in dataset.vectors:
        return own_vectors.COLUMN + name
    if is_own(name):
        return name
    if name.casefold().endswith((".npy", ".npz")):
        return own_vectors.keep_file(dataset, Path(name).expanduser(), Path(name).name)
    if name in dataset.columns and not alias_of(name):
        raise InputError(
            f"The column {quoted(name)} cannot be the features. They need a list of as many "
            "numbers in every row."
        )
    return alias_of(name) or canonical(name)


def is_own(name: str) -> bool:
    return name.startswith((own_vectors.KEPT, own_vectors.COLUMN))


def is_encoder(name: str) -> bool:
    return name != TFIDF and not is_own(name)


def _cache(name: str) -> Cache | None:
    """Return an encoder's cache of embeddings. Other features have none."""
    return Cache(canonical(name), recipe_of(name)) if is_encoder(name) else None


def need_texts(dataset: Dataset, purpose: str) -> None:
    if not dataset.has_texts:
        raise InputError(
            f"{purpose} needs texts, and {quoted(dataset.name)} has none. "
            "Add the data again with a text column."
        )


def need_features(dataset: Dataset, name: str, purpose: str) -> None:
    if not is_own(name):
        need_texts(dataset, purpose)


def covered(dataset: Dataset, name: str) -> np.ndarray:
    """Mark the items of which these features say anything."""
    if is_own(name):
        return np.count_nonzero(features(dataset, name), axis=1) > 0
    return (dataset.items["text"] != "").to_numpy()


def feature_key(name: str) -> str:
    """Return what tells these features from others within one dataset's cache."""
    if cache := _cache(name):
        return cache.key
    return name if name == TFIDF else storage.fingerprint(name)


def is_ready(dataset: Dataset, name: Features) -> bool:
    """Say whether these features can be had without a job."""
    cache = _cache(named(dataset, name))
    return cache is None or _share_cut(dataset, cache, cache.stamp()) is not None


def offered(dataset: Dataset) -> list[str]:
    """Return the features on offer. A classroom, or a machine without torch, embeds none."""
    own = own_vectors.names(dataset)
    if not dataset.has_texts:
        return own or [TFIDF]
    can_embed = access.may_write() and has_torch()
    return [*(name for name in OFFERED if can_embed or is_ready(dataset, name)), *own]


def start_embedding(dataset: Dataset, name: Features, *, again: bool = False) -> Job | None:
    """Start the job that embeds the items and return it, or `None` if none is needed."""
    if is_ready(dataset, name := named(dataset, name)):
        return None
    need_texts(dataset, "Embedding")
    return queue.in_background("embed", dataset.address, {"encoder": canonical(name)}, again=again)


def await_embedding(
    dataset: Dataset, name: Features, progress: Callable[[State], object] | None = None
) -> None:
    job = start_embedding(dataset, name, again=True)
    if job and (state := queue.wait(job, progress)).status != "done":
        raise JobError(state.error or f"The embedding was {state.status}. Try again.")


def features(dataset: Dataset, name: Features = TFIDF) -> np.ndarray:
    """Return a vector of length one for each item. It waits for an encoder that is not cached."""
    need_features(dataset, name := named(dataset, name), "Computing features")
    await_embedding(dataset, name)
    return _load(dataset, _cache(name) or name, feature_key(name), storage.workspace())


def features_note(dataset: Dataset, name: Features) -> list[str]:
    """Says what share of the texts an encoder could not read to their end, if any."""
    cache = _cache(name := named(dataset, name))
    if not (cache and (share := _share_cut(dataset, cache, cache.stamp()))):
        return []
    return [messages.labels.texts_cut(features=name, limit=cache.recipe.max_length, share=share)]


def forget_unused_texts() -> None:
    """Free the embeddings of texts that no dataset holds any longer."""
    with suppress(storage.DamagedError):  # Its texts are unknown, so everything stays.
        keep_only(text for name in list_datasets() for text in load_dataset(name).all_texts())


@per_version
def _hashes(dataset: Dataset) -> np.ndarray:
    return hashes_of(dataset.items["text"].tolist())


@per_version
def _share_cut(dataset: Dataset, cache: Cache, stamp: tuple[object, ...]) -> float | None:
    """Return the share of the texts that the encoder cuts short, once all are embedded."""
    if not (stamp and cache.has(_hashes(dataset)).all()):
        return None
    return float(cache.read(_hashes(dataset), "truncated").mean())


@lru_cache(maxsize=2)
def _load(dataset: Dataset, source: Cache | str, *_what_changes_it: object) -> np.ndarray:
    if isinstance(source, Cache):
        return source.read(_hashes(dataset), "vectors")
    if is_own(source):
        return own_vectors.load(dataset, source)
    path = cache_folder(dataset) / f"features-{TFIDF}.safetensors"
    return storage.cached(path, lambda: {"vectors": _reduced_tfidf(dataset)})["vectors"]


def _reduced_tfidf(dataset: Dataset) -> np.ndarray:
    from noisyag_core.text.tfidf import Tfidf

    texts = dataset.items["text"].tolist()
    return reduced(Tfidf.fit([text for text in texts if text], 30_000).transform(texts))
