"""The charts that only the lesson has."""

import numpy as np
import plotly.graph_objects as go

from noisyag_core.analysis.noise import analyse_noise
from noisyag_core.teaching.models import Models
from noisyag_core.teaching.steps import Material
from noisyag_core.views.charts import style
from noisyag_core.views.charts.annotators import confusion_panel, telling_annotators
from noisyag_core.views.charts.heatmaps import heatmaps, most_confused, of_counts
from noisyag_core.wording import percent


def own_confusion(material: Material, answers: np.ndarray) -> go.Figure:
    """The student's matrix, beside three groups' or annotators', or else the label set's."""
    dataset, result, counts = (
        material.dataset,
        material.annotators,
        material.exercise.counts(answers),
    )
    shown = most_confused(counts + counts.sum(1, keepdims=True) / len(counts) ** 2)
    matched = f"{percent(material.exercise.accuracy(answers))} of {len(answers)} labels match"
    others = [result.dataset.annotators.index(name) for name in telling_annotators(result)[:3]]
    panels = [confusion_panel(result, number, shown) for number in others]
    if not panels:
        given = analyse_noise(dataset, material.labels)
        panels = [of_counts(material.labels, f"{percent(given.rate)} wrong", given.counts, shown)]
    names = [dataset.classes[code] for code in shown]
    truth = "Reference" if material.exercise.given.estimated else "Gold"
    return heatmaps(
        [of_counts("You", matched, counts, shown), *panels], names, names, (truth, "Label")
    )


def accuracies(models: Models) -> go.Figure:
    checked = models.guided.record.gold_used
    runs = {
        "The labels as they are": models.given,
        f"With {checked} checked": models.guided,
        "With every label right": models.clean,
    }
    scores = {name: run.result()["test"] for name, run in runs.items() if run}
    bars = go.Bar(
        x=[*scores.values()],
        y=[*range(len(scores))],
        orientation="h",
        marker={"color": [style.ORANGE, style.BLUE, style.GREY]},
        text=[*map(percent, scores.values())],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    x = {
        "title": {"text": "Test accuracy"},
        "tickformat": ".0%",
        "range": [0, 1],
        "automargin": True,
    }
    y = style.named_axis([*scores], 40) | {"autorange": "reversed"}
    return style.figure([bars], 220, xaxis=x, yaxis=y, margin={"l": 8, "r": 60, "t": 8, "b": 8})
