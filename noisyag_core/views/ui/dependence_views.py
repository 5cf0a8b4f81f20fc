"""The tests and the clusters of the Dependence page."""

from typing import Any

import streamlit as st

from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import TFIDF
from noisyag_core.labels import label_sets
from noisyag_core.labels.checks import read_checks
from noisyag_core.views.charts import dependence as charts
from noisyag_core.views.ui import pattern_views, tables, widgets
from noisyag_core.views.ui.text import notes
from noisyag_core.workspace import storage

_CHART = "clusters"


def tested(
    dataset: Dataset, labels: str, features: str = TFIDF, clusters: int = 5, seed: int = 0
) -> DependenceResult:
    """Return the tests from a cache, which visitors with the same choices share."""
    given, checks = label_sets.label_set(dataset, labels, seed), read_checks(dataset).ledger
    key = storage.fingerprint(hash(dataset), given.name, given.labels, len(checks.events))
    return _tested(dataset, key, given.name, features=features, clusters=clusters, seed=seed)


@st.cache_resource(max_entries=32, show_spinner=False)
def _tested(_dataset: Dataset, key: str, labels: str, **choices: Any) -> DependenceResult:
    return analyse_dependence(_dataset, labels, **choices)


def heatmaps(result: DependenceResult, codes: list[int]) -> None:
    """Draw each cluster's labels beside the twin's, and open a clicked cell."""
    if cell := widgets.clickable(charts.cluster_vectors(result, codes), _CHART):
        label = charts.label_columns(result, codes)[cell[2]]
        code, number, of_twin = codes[cell[0] // 2], cell[1], bool(cell[0] % 2)
        classes = result.label_set.dataset.classes
        heading = f"{classes[code]} in cluster {number + 1}, labelled {classes[label]}"
        if of_twin:
            heading += f" in {label_sets.phrase(result.against)}"
        tables.texts(heading, result.texts(code, number, label, of_twin=of_twin), "cluster")
        if not of_twin:
            pattern_views.of_cell(result.label_set, [code, label])
    notes([result.coverage, "Click a cell to read its texts."])
