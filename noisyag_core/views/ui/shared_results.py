"""Results that are slow enough to keep, and that every visitor with the same choices shares.

An argument whose name starts with `_` is no part of a key.
"""

import streamlit as st

from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.analysis.text_map import Map, map_of, umap_path
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import TFIDF
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.types import LabelSet
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.dependence import item_map
from noisyag_core.workspace import storage


def _key(labels: LabelSet) -> str:
    """A review, or marking a model, changes the labels behind a name."""
    return storage.fingerprint(hash(labels.dataset), labels.name, labels.labels)


def dependence(
    dataset: Dataset, labels: str, features: str = TFIDF, clusters: int = 5, seed: int = 0
) -> DependenceResult:
    given = label_set(dataset, labels, seed)
    return _dependence(given, _key(given), features, clusters, seed)


@st.cache_resource(max_entries=32, show_spinner=False)
def _dependence(
    _given: LabelSet, key: str, features: str, clusters: int, seed: int
) -> DependenceResult:
    return analyse_dependence(
        _given.dataset, _given.name, features=features, clusters=clusters, seed=seed
    )


def map_chart(
    result: DependenceResult, features: str, colouring: str, focus: str
) -> tuple[Map, Chart]:
    by_cluster = (
        (focus, storage.fingerprint(result.clusters)) if colouring == "Cluster" else ("", "")
    )
    is_umap = storage.is_whole(umap_path(result.label_set.dataset, features))
    return _map_chart(result, (_key(result.label_set), is_umap), features, colouring, by_cluster)


@st.cache_resource(max_entries=16, show_spinner=False)
def _map_chart(
    _result: DependenceResult,
    key: object,
    features: str,
    colouring: str,
    by_cluster: tuple[str, str],
) -> tuple[Map, Chart]:
    found = map_of(_result, features)
    classes, focus = _result.label_set.dataset.classes, by_cluster[0]
    clusters = _result.cluster_names(classes.index(focus)) if focus else []
    return found, item_map(found, classes, colouring, focus, clusters)
