"""The topics and the clusters of the Dependence page."""

from typing import Any

import streamlit as st

from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.analysis.topics import Topic
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import TFIDF
from noisyag_core.labels import label_sets
from noisyag_core.labels.checks import read_checks
from noisyag_core.messages.dependence import topic_figures
from noisyag_core.views.charts import dependence as charts
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.downloads import subject
from noisyag_core.views.ui.text import notes, say
from noisyag_core.wording import counted, quoted
from noisyag_core.workspace import storage

_CHART = "clusters"


def tested(
    dataset: Dataset, labels: str, features: str = TFIDF, clusters: int = 5, seed: int = 0
) -> DependenceResult:
    """It is slow enough to keep, and visitors with the same choices share it."""
    given, checks = label_sets.label_set(dataset, labels, seed), read_checks(dataset).ledger
    key = storage.fingerprint(hash(dataset), given.name, given.labels, len(checks.events))
    return _tested(dataset, key, given.name, features=features, clusters=clusters, seed=seed)


@st.cache_resource(max_entries=32, show_spinner=False)
def _tested(_dataset: Dataset, key: str, labels: str, **choices: Any) -> DependenceResult:
    return analyse_dependence(_dataset, labels, **choices)


def topics(result: DependenceResult) -> None:
    """Each topic where mistakes gather, with examples and the way to its items."""
    if not result.topics:
        return
    st.subheader("What to cover in your guidelines", anchor=False)
    columns = st.columns(len(result.topics))
    for column, topic, examples in zip(columns, result.topics, result.examples, strict=True):
        with column.container(border=True, height="stretch"):
            _topic(result, topic, examples)
            cell = topic.code, topic.number, topic.label
            ids, about = result.texts(*cell)["item"], result.cluster_title(*cell)
            for page in ("explore", "review"):
                label = f"{page.capitalize()} these {counted(topic.mistakes, 'item')}"
                navigation.link_to_items(page, label, ids, about, subject())
    notes(
        [
            "These have the most mistakes beyond their class's rate, and pass a test that allows "
            "for the number of topics. They were picked for being extreme, so on new texts expect "
            "a little less."
        ]
    )


def _topic(result: DependenceResult, topic: Topic, examples: list[str]) -> None:
    classes = result.label_set.dataset.classes
    say(f"{classes[topic.code]} → {classes[topic.label]}: {topic.words}", "heading")
    say(topic_figures(topic))
    with st.container(height="stretch"):
        for text in examples:
            say(quoted(text, 170), "note")


def heatmaps(result: DependenceResult, codes: list[int]) -> None:
    """Each cluster's labels beside the twin's, and the texts of a clicked cell."""
    if cell := widgets.clickable(charts.cluster_vectors(result, codes), _CHART):
        label = charts.label_columns(result, codes)[cell[2]]
        code, number, of_twin = codes[cell[0] // 2], cell[1], bool(cell[0] % 2)
        heading = result.cluster_title(code, number, label)
        if of_twin:
            heading += f" in {label_sets.phrase(result.against)}"
        tables.texts(heading, result.texts(code, number, label, of_twin=of_twin), "cluster")
    notes([result.coverage, "Click a cell to read its texts."])


def clusters(result: DependenceResult) -> None:
    """The clusters of one class, as a table."""
    classes = result.label_set.dataset.classes
    names = {classes[code]: classes[code] for code in result.tested_classes}
    start = classes[result.topics[0].code if result.topics else result.strongest(1)[0]]
    name = widgets.select("Class", names, "class", start, width=360)
    tables.table(
        result.describe(classes.index(name)), f"clusters of {name}", ["wrong", "low", "high"]
    )
