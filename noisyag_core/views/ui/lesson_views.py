"""The live view that answers each step of the lesson."""

from collections.abc import Callable

import numpy as np
import streamlit as st

from noisyag_core.analysis.noise import given_noise, synthetic_noise
from noisyag_core.runs.history import history_of
from noisyag_core.teaching.steps import Material
from noisyag_core.views.charts import annotators, dependence, lesson, noise, training
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.ui import replay_view, widgets
from noisyag_core.views.ui.text import notes


def _agreement(material: Material) -> None:
    result, classes = material.annotators, material.dataset.classes
    if not (result.agreement.items and result.scores.table["scored"].any()):
        _rate(material)
        return
    names, shown = result.dataset.annotators, most_confused(result.pooled_confusion())
    chosen = [*map(names.index, annotators.telling_annotators(result))]
    if cell := widgets.clickable(annotators.confusions(result, chosen, shown), "confusion"):
        who, true, given = chosen[cell[0]], shown[cell[1]], shown[cell[2]]
        heading = f"{classes[true]}, labelled {classes[given]} by {names[who]}"
        widgets.texts(heading, result.mistakes(who, true, given), "confused")
    notes(["Click a cell to read its texts.", *result.notes])


def own_labels(material: Material, answers: np.ndarray) -> None:
    widgets.chart(lesson.own_confusion(material, answers), "your-confusion")
    table = material.exercise.table(answers)
    even = {name: st.column_config.TextColumn(width=135) for name in table.columns[1:]}
    widgets.table(table, "your-labels", row_height=70, height="content", column_config=even)


def _rate(material: Material) -> None:
    results, shown = given_noise(material.dataset, material.labels, 0), _shown(material)
    if cell := widgets.clickable(noise.matrices(results, shown), "given"):
        texts = results[cell[0]].flipped(shown[cell[1]], shown[cell[2]])
        widgets.texts(f"This cell of {results[cell[0]].label_set.name}", texts, "cell")
    notes(["Click a cell to read its texts.", *material.noise.notes])


@st.fragment
def _shape(material: Material) -> None:
    rate = st.slider("Noise rate", 0.0, 1.0, round(material.noise.rate or 0.0, 2), 0.01)
    twin, *_, flipped, uniform = synthetic_noise(material.dataset, material.labels, rate, 0)
    results = [material.noise, twin, flipped, uniform]
    widgets.chart(noise.matrices(results, _shown(material)), "synthetic")
    notes(["A program flipped the last three at random. The slider moves the last two."])


def _shown(material: Material) -> list[int]:
    return most_confused(material.noise.counts)


def _topics(material: Material) -> None:
    result = material.dependence
    codes = result.strongest(1)
    cell = widgets.clickable(dependence.cluster_vectors(result, codes, across=2), "vectors")
    widgets.table(result.describe(codes[0]), "clusters", ["wrong"])
    if cell and cell[0] == 0:
        label = dependence.label_columns(result, codes)[cell[2]]
        heading = f"Cluster {cell[1] + 1}, labelled {material.dataset.classes[label]}"
        widgets.texts(heading, result.texts(codes[0], cell[1], label), "cluster")
    notes(result.notes)


def _harm(material: Material) -> None:
    models = material.models
    histories = [history_of(run) for run in (models.given, models.twin, models.clean) if run]
    titles = {name: training.OTHER_TITLES[name] for name in ("test", "noisy_validation", "loss")}
    widgets.chart(training.curves(histories, titles), "accuracies")


def _memory(material: Material) -> None:
    replay_view.draw(material.dataset, material.models.runs[:2], st.container())


def _checking(material: Material) -> None:
    widgets.chart(lesson.accuracies(material.models), "checked-labels")
    notes(["The checked labels are gold labels, drawn at random. Each bar is one seed."])


VIEWS: dict[str, Callable[[Material], None]] = {
    "agreement": _agreement,
    "rate": _rate,
    "shape": _shape,
    "topics": _topics,
    "harm": _harm,
    "memory": _memory,
    "checking": _checking,
}
