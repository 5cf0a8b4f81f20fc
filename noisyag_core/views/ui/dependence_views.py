"""The topics of the Dependence page, and the link that takes one to Review."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import streamlit as st

from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.analysis.topics import Topic
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import label_sets
from noisyag_core.views.charts import dependence as charts
from noisyag_core.views.sentences.dependence import topic_figures
from noisyag_core.views.ui import navigation, shared_results, tables, widgets
from noisyag_core.views.ui.text import notes, say
from noisyag_core.wording import counted, quoted

_CHART = "clusters"


class Chosen(NamedTuple):
    title: str
    rows: np.ndarray


def topics(result: DependenceResult, features: str, seed: int) -> None:
    """Each topic where mistakes gather, with examples and the way to its items."""
    if not result.topics:
        return
    st.subheader("What to cover in your guidelines", anchor=False)
    columns = st.columns(len(result.topics))
    for column, topic, examples in zip(columns, result.topics, result.examples, strict=True):
        with column.container(border=True, height="stretch"):
            _topic(result, topic, examples)
            cell = topic.code, topic.number, topic.label, result.tables.shape[1], seed, features
            label = f"Review these {counted(topic.mistakes, 'item')}"
            navigation.link("review", label, topic="_".join(map(str, cell)))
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


def linked_topic(dataset: Dataset, labels: str) -> Chosen | None:
    """The items of the topic that the URL names, if it names one."""
    if not (wanted := st.query_params.get("topic")):
        return None
    *numbers, features = wanted.split("_", 5)
    with suppress(ValueError, IndexError, InputError):
        code, number, label, clusters, seed = map(int, numbers)
        result = shared_results.dependence(dataset, labels, features, clusters, seed)
        by_whom = " by one annotator" * (result.label_set.name != labels)
        title = result.cluster_title(code, number, label) + by_whom
        return Chosen(title, result.rows(code, number, label))
    say("The link names a topic that this data does not have. The usual queue follows.", "problem")
    return None


def clusters(result: DependenceResult, codes: list[int]) -> int:
    """The heatmaps, and the texts of one cluster or cell. Returns the class in focus."""
    classes = result.label_set.dataset.classes

    def focus(cell: list[int]) -> None:
        st.query_params.update({"class": classes[codes[cell[0] // 2]], "cluster": str(cell[1] + 1)})

    cell = widgets.clickable(charts.cluster_vectors(result, codes), _CHART, focus)
    notes([result.coverage, "Click a cell to read its texts."])

    st.subheader("What the clusters are about", anchor=False)
    lead = result.topics[0] if result.topics else None
    tested = {classes[code]: classes[code] for code in result.tested_classes}
    left, right = st.columns([1, 2])
    with left:
        start = classes[lead.code if lead else result.strongest(1)[0]]
        code = classes.index(widgets.select("Class", tested, "class", start, clears=_CHART))
    with right:
        titles = dict(enumerate(result.cluster_names(code), 1))
        first = lead.number + 1 if lead and lead.code == code else 1
        number = widgets.select("Cluster", titles, "cluster", first, clears=_CHART) - 1
    tables.table(result.describe(code), f"clusters of {classes[code]}", ["wrong", "low", "high"])
    if cell and (codes[cell[0] // 2], cell[1]) == (code, number):
        cell_texts(result, codes, cell)
    else:
        _texts(result, code, number)
    return code


def cell_texts(result: DependenceResult, codes: list[int], cell: list[int]) -> None:
    label = charts.label_columns(result, codes)[cell[2]]
    _texts(result, codes[cell[0] // 2], cell[1], label, of_twin=bool(cell[0] % 2))


def _texts(
    result: DependenceResult,
    code: int,
    number: int,
    label: int | None = None,
    of_twin: bool = False,
) -> None:
    heading = result.cluster_title(code, number, label)
    heading += f" in {label_sets.phrase(result.against)}" * of_twin
    tables.texts(heading, result.texts(code, number, label, of_twin=of_twin), "cluster")
