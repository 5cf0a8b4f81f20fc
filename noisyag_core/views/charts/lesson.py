"""The charts that only the lesson has."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import plotly.graph_objects as go

from noisyag_core.analysis.noise import analyse_noise
from noisyag_core.labels import label_sets
from noisyag_core.runs.compare import Cell
from noisyag_core.stats.inference import Interval
from noisyag_core.teaching.steps import Material
from noisyag_core.views.charts import style
from noisyag_core.views.charts.annotators import confusion_panel, telling_annotators
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import heatmaps, most_confused, of_counts
from noisyag_core.wording import percent, spanned


def own_confusion(material: Material, answers: np.ndarray) -> Chart:
    """The student's matrix, beside three groups' or annotators', or else the label set's."""
    dataset, result, counts = (
        material.dataset,
        material.annotators,
        material.exercise.counts(answers),
    )
    shown = most_confused(counts + counts.sum(1, keepdims=True) / len(counts) ** 2)
    matched = f"{percent(material.exercise.score(answers))} of {len(answers)} labels match"
    others = [result.dataset.annotators.index(name) for name in telling_annotators(result)[:3]]
    panels = [confusion_panel(result, number, shown) for number in others]
    if not panels:
        given = analyse_noise(dataset, material.labels)
        panels = [
            of_counts(
                label_sets.title(material.labels),
                f"{percent(given.rate)} wrong",
                given.counts,
                shown,
            )
        ]
    classes = [dataset.classes[code] for code in shown]
    truth = "Reference" if material.exercise.given.estimated else "Gold"
    return heatmaps(
        [of_counts("You", matched, counts, shown), *panels], classes, classes, (truth, "Label")
    )


def accuracies(cells: Mapping[str, Cell]) -> Chart:
    """Each model's mean over its seeds, with a dot for each seed."""
    titles = {
        "given": "The labels as they are",
        "twin": "Their synthetic twin",
        "guided": f"With {cells['guided'].gold_used} checked" if "guided" in cells else "",
        "clean": "With every label right",
    }
    scores = [cell.scores for cell in cells.values()]
    bars = go.Bar(
        x=[each.mean() for each in scores],
        y=[*range(len(scores))],
        orientation="h",
        marker={"color": [style.ORANGE, style.BLUE, style.GREY]},
        text=[percent(each.mean()) for each in scores],
        textposition="inside",
        insidetextanchor="start",
        hoverinfo="skip",
    )
    seeds = go.Scatter(
        x=np.concatenate(scores),
        y=np.repeat(range(len(scores)), [*map(len, scores)]),
        mode="markers",
        marker={"color": "#FFFFFF", "size": 7, "line": {"color": "#1A1A1A", "width": 1}},
        hovertemplate="%{x:.1%}<extra></extra>",
    )
    return _by_row([bars, seeds], [titles[name] for name in cells], "Test accuracy")


def estimates(found: Mapping[str, Interval], rate: float) -> Chart:
    """Each sample's estimate and interval, across a line at the measured rate."""
    value, low, high = np.array([astuple(each) for each in found.values()]).T
    dots = go.Scatter(
        x=value,
        y=[*range(len(found))],
        error_x={"array": high - value, "arrayminus": value - low, "color": style.BLUE},
        mode="markers",
        marker={"color": [style.ORANGE, *[style.BLUE] * len(found)], "size": 11},
        hovertext=[f"{percent(each.value)} ({spanned(each)})" for each in found.values()],
        hoverinfo="text",
    )
    figure = _by_row([dots], [*found], "Error rate, with its 95% interval")
    return figure.with_line("x", rate, line={"color": style.GREY, "dash": "dot"})


def _by_row(traces: list[Any], rows: list[str], title: str) -> Chart:
    x = {"title": {"text": title}, "tickformat": ".0%", "range": [0, 1], "automargin": True}
    y = style.named_axis(rows, 40) | {"autorange": "reversed"}
    layout = {"xaxis": x, "yaxis": y, "margin": {"l": 8, "r": 16, "t": 8, "b": 8}}
    return style.figure(traces, 80 + 42 * len(rows), showlegend=False, **layout)
