"""A sample of the items on a 2-D map, with the noise among each one's nearest neighbours."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder, load_dataset
from noisyag_core.data.vectors import covered, feature_key, features
from noisyag_core.stats.counts import NONE, share
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import Job, RunningJob

POINTS = 3_000
NEIGHBOURS = 15


@dataclass(frozen=True)
class Map:
    """`points` has `x`, `y`, `text`, `class`, `label`, `cluster` and `neighbourhood noise`."""

    projection: str
    points: pd.DataFrame


def umap_path(dataset: Dataset, name: str) -> Path:
    return cache_folder(dataset) / f"umap-{feature_key(name)}.safetensors"


def neighbourhood(dataset: Dataset, name: str) -> dict[str, np.ndarray]:
    """The sampled `rows`, their `neighbours` among all items, and their place by `pca`."""

    def compute() -> dict[str, np.ndarray]:
        from sklearn.decomposition import PCA
        from sklearn.neighbors import NearestNeighbors

        vectors = features(dataset, name)
        rows = sample(np.flatnonzero(covered(dataset, name)), POINTS, stream(0, "map"))
        index = NearestNeighbors(n_neighbors=min(NEIGHBOURS + 1, len(vectors))).fit(vectors)
        found = index.kneighbors(vectors[rows], return_distance=False)
        itself_last = np.argsort(found == rows[:, None], axis=1, kind="stable")
        neighbours = np.take_along_axis(found, itself_last, axis=1)[:, :-1]
        plane = np.pad(vectors[rows], ((0, 0), (0, 1)))  # One word alone spans no plane.
        pca = PCA(2, random_state=0).fit_transform(plane)
        return {"rows": rows, "neighbours": neighbours, "pca": pca}

    return storage.cached(cache_folder(dataset) / f"map-{feature_key(name)}.safetensors", compute)


def start_umap(dataset: Dataset, name: str, *, again: bool = False) -> Job | None:
    """The job that computes the UMAP, or nothing if it is there or the items are too few.

    A classroom starts none.
    """
    if not access.may_write():
        return None
    if storage.is_whole(umap_path(dataset, name)) or len(neighbourhood(dataset, name)["rows"]) < 50:
        return None
    return queue.in_background("map", dataset.address, {"features": name}, again=again)


def map_of(result: DependenceResult, name: str) -> Map:
    """The UMAP if it is ready, or else the first two principal components."""
    dataset, labels = result.label_set.dataset, result.label_set.labels
    true = result.truth.labels
    found = neighbourhood(dataset, name)
    rows, ready = found["rows"], storage.is_whole(umap_path(dataset, name))
    place = storage.read_arrays(umap_path(dataset, name))["umap"] if ready else found["pca"]
    scored = ((true != NONE) & (labels != NONE))[found["neighbours"]]
    wrong = (true != labels)[found["neighbours"]] & scored
    columns = {
        "x": place[:, 0],
        "y": place[:, 1],
        "text": dataset.items["text"].iloc[rows].to_numpy(),
        "class": dataset.class_names(true[rows]),
        "label": dataset.class_names(labels[rows]),
        "cluster": result.clusters[rows] + 1,
        "neighbourhood noise": share(wrong.sum(1), scored.sum(1)),
    }
    return Map("UMAP" if ready else "PCA", pd.DataFrame(columns)[true[rows] != NONE])


def execute(running: RunningJob) -> None:
    """The job that lays out the map with UMAP (McInnes et al., 2018)."""
    running.report("Laying out the map")
    from sklearn.neighbors import NearestNeighbors
    from umap import UMAP

    dataset, name = load_dataset(running.job.record.data), running.job.record.config["features"]
    vectors = features(dataset, name)[neighbourhood(dataset, name)["rows"]]
    distances, indices = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(vectors).kneighbors(vectors)
    layout = UMAP(NEIGHBOURS, min_dist=0.3, precomputed_knn=(indices, distances), random_state=0)
    storage.write_arrays(umap_path(dataset, name), {"umap": layout.fit_transform(vectors)})
