"""The live view that answers each step of the lesson."""

from collections.abc import Callable

import numpy as np
import streamlit as st

from noisyag_core.analysis.noise import coverage, given_noise, synthetic_noise
from noisyag_core.teaching.steps import Material
from noisyag_core.views.charts import annotators, dependence, lesson, noise
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.ui import dependence_views, noise_views, replay_view, tables, widgets
from noisyag_core.views.ui.text import notes
from noisyag_core.wording import counted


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
        tables.texts(heading, result.mistakes(who, true, given), "confused")
    notes(["Click a cell to read its texts.", *result.notes])


def _own_labels(material: Material, answers: np.ndarray) -> None:
    widgets.chart(lesson.own_confusion(material, answers), "your-confusion")
    table = material.exercise.table(answers)
    tables.table(table, "table of your labels", height="content")


def _rate(material: Material) -> None:
    results, shown = given_noise(material.dataset, material.labels, 0), _shown(material)
    if cell := widgets.clickable(noise.matrices(results, shown), "given"):
        noise_views.read(results[cell[0]], "cell", [shown[cell[1]], shown[cell[2]]])
    notes([coverage(results), "Click a cell to read its texts.", *material.noise.notes])


@st.fragment
def _shape(material: Material) -> None:
    start = round(material.noise.rate or 0.0, 2)
    rate = st.slider("Noise rate", 0.0, 1.0, start, 0.01, **widgets.kept("rate"))
    twin, *_, flipped, uniform = synthetic_noise(material.dataset, material.labels, rate, 0)
    results = [material.noise, twin, flipped, uniform]
    widgets.chart(noise.matrices(results, _shown(material)), "synthetic")
    notes(["A program flipped the last three at random. The slider moves the last two."])


def _shown(material: Material) -> list[int]:
    return most_confused(material.noise.counts)


def _topics(material: Material) -> None:
    result = material.dependence
    codes = result.strongest(1)
    if cell := widgets.clickable(dependence.cluster_vectors(result, codes), "clusters"):
        dependence_views.cell_texts(result, codes, cell)
    notes([result.coverage, *result.notes])


def _harm(material: Material) -> None:
    _accuracies(material, "given", "twin", "clean")


def _accuracies(material: Material, *names: str) -> None:
    cells = {name: material.cells[name] for name in names if name in material.cells}
    widgets.chart(lesson.accuracies(cells), "test accuracy")
    seeds = counted(len(cells["given"].runs), "seed")
    notes([f"A dot is one run, and a bar is the mean of its dots. This shows {seeds}."])


def _memory(material: Material) -> None:
    replay_view.draw(material.dataset, material.models.runs[:2], st.container())


def _checking(material: Material) -> None:
    _accuracies(material, "given", "guided", "clean")
    notes(["The checked labels are gold labels, drawn at random."])


def _estimating(material: Material, answers: np.ndarray) -> None:
    found, rate = material.spot_check.estimates(answers), material.noise.rate or 0.0
    widgets.chart(lesson.estimates(found, rate), "estimates of the error rate")
    notes(
        ["The dotted line is the measured rate.", "Gold starts with your texts." * (len(found) > 1)]
    )


VIEWS: dict[str, Callable[..., None]] = {
    "agreement": _agreement,
    "labelling": _own_labels,
    "rate": _rate,
    "shape": _shape,
    "topics": _topics,
    "harm": _harm,
    "memory": _memory,
    "checking": _checking,
    "estimating": _estimating,
}
"""A step with a task also passes the student's answers."""
