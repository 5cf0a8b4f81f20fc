"""The items on a 2-D map, and the topics of its regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import xlogy

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.store import cache_folder, load_dataset
from noisyag_core.data.vectors import covered, feature_key, features
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.stats.significance import within_classes
from noisyag_core.stats.words import distinct, terms_of
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import Job, RunningJob

MOST_POINTS = 100_000
_LANDMARKS, _NEIGHBOURS, _MOST_TOPICS = 5_000, 15, 14


@dataclass(frozen=True, eq=False)
class Map:
    """The `places` of some `rows`, by UMAP or by PCA, in the unit square."""

    projection: str
    rows: np.ndarray
    places: np.ndarray

    def within(self, xs: Sequence[float], ys: Sequence[float]) -> np.ndarray:
        """Return the rows inside a polygon: those from which a ray crosses an odd number of its
        sides.
        """
        (x, y), is_inside = self.places.T, np.zeros(len(self.rows), bool)
        corners = [*zip(xs, ys, strict=True)]
        for (x0, y0), (x1, y1) in pairwise([*corners, *corners[:1]]):
            is_left = (x - x0) * (y1 - y0) < (x1 - x0) * (y - y0)
            is_inside ^= ((y0 > y) != (y1 > y)) & (is_left == (y1 > y0))
        return self.rows[is_inside]


def _umap_path(dataset: Dataset, name: str) -> Path:
    return cache_folder(dataset) / f"layout-{feature_key(name)}.safetensors"


@per_version
def _rows(dataset: Dataset, name: str) -> np.ndarray:
    return sample(np.flatnonzero(covered(dataset, name)), MOST_POINTS, stream(0, "map"))


def start_umap(dataset: Dataset, name: str, *, again: bool = False) -> Job | None:
    """Start the job that computes the UMAP. There is none if the map is ready, if the items are
    few, or in a classroom.
    """
    is_wanted = access.may_write() and len(_rows(dataset, name)) >= 50
    if not is_wanted or storage.is_whole(_umap_path(dataset, name)):
        return None
    return queue.in_background("map", dataset.address, {"features": name}, again=again)


def map_of(dataset: Dataset, name: str) -> Map:
    """Return the UMAP if it is ready, or else the first two principal components."""
    return _map_of(dataset, name, storage.is_whole(_umap_path(dataset, name)))


@per_version
def _map_of(dataset: Dataset, name: str, has_umap: bool) -> Map:
    rows = _rows(dataset, name)
    if has_umap:
        places = storage.read_arrays(_umap_path(dataset, name))["places"]
    else:
        points = np.pad(features(dataset, name)[rows], ((0, 0), (0, 1)))  # One word spans no plane.
        points -= points.mean(0)
        places = points @ np.linalg.eigh(points.T @ points).eigenvectors[:, [-1, -2]]
    low, high = np.quantile(places, [0.001, 0.999], axis=0)  # Strays go to the edge.
    places = (0.04 + 0.92 * (places - low) / (high - low).clip(1e-9)).clip(0, 1)
    return Map("UMAP" if has_umap else "PCA", rows, places)


def top_words(dataset: Dataset, groups: list[np.ndarray], count: int) -> list[list[str]]:
    """For each group of rows, return the words that set its texts apart from the other groups'."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    samples = [sample(rows, 300, stream(0, "words")) for rows in groups]
    names, held = terms_of(dataset.items["text"].iloc[np.concatenate(samples)].str[:5000])
    ends = np.cumsum([0, *map(len, samples)])
    shares = np.array([held[start:end].mean(0) for start, end in pairwise(ends)])
    merits = xlogy(shares, shares / shares.mean(0))
    merits[:, [" " in name or name.isdigit() or name in ENGLISH_STOP_WORDS for name in names]] = 0
    return [distinct(names[np.argsort(-own)[: (own > 0).sum()]])[:count] for own in merits]


@per_version
def topics_of(dataset: Dataset, name: str) -> pd.Categorical:
    """Return each item's k-means cluster, named by its words, whatever the projection."""
    count = int(np.clip(len(dataset) ** 0.5 / 5, 2, _MOST_TOPICS))

    def compute() -> dict[str, np.ndarray]:
        as_one = np.where(covered(dataset, name), 0, NONE)
        return {"topics": within_classes(features(dataset, name), as_one, count, 0)}

    path = cache_folder(dataset) / f"topics-{feature_key(name)}.safetensors"
    codes = storage.cached(path, compute)["topics"]
    groups = [np.flatnonzero(codes == number) for number in range(codes.max() + 1)]
    words = top_words(dataset, groups, 2) if groups else []
    names = [
        ", ".join(own) if words.count(own) == 1 and own else f"topic {n + 1}"
        for n, own in enumerate(words)
    ]
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))


def execute(running: RunningJob) -> None:
    """Lay out a sample by UMAP (McInnes et al., 2018), and the other items beside it."""
    running.report("Laying out the map")
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    dataset, name = load_dataset(running.job.record.data), running.job.record.config["features"]
    points = features(dataset, name)[_rows(dataset, name)]
    landmarks = sample(np.arange(len(points)), _LANDMARKS, stream(0, "landmarks"))
    distances, nearest = (
        NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(points[landmarks]).kneighbors(points)
    )
    known = nearest[landmarks], distances[landmarks]
    layout = UMAP(_NEIGHBOURS, min_dist=0.3, precomputed_knn=known, random_state=0)
    laid = layout.fit_transform(points[landmarks])
    # A mean of far-apart neighbours would fall between them, so only those near the first count.
    offsets = laid[nearest[:, :5]] - laid[nearest[:, :1]]
    places = laid[nearest[:, 0]] + (
        offsets * (np.linalg.norm(offsets, axis=2) < 1)[..., None]
    ).mean(1)
    places[landmarks] = laid
    storage.write_arrays(_umap_path(dataset, name), {"places": places})
