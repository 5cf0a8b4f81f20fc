"""The charts that only the lesson has."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.runs.compare import Cell
from noisyag_core.stats.inference import Interval
from noisyag_core.teaching.steps import STEPS
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.label_colours import label_colour
from noisyag_core.wording import percent, spanned


def guesses(table: pd.DataFrame) -> Chart:
    """For each step, a dot for each student's guess, and a cross for the mean right answer."""
    rows = table["step"].map({step.name: number for number, step in enumerate(STEPS)})
    spread = (
        np.random.default_rng(0).uniform(-0.22, 0.22, len(rows)) if rows.duplicated().any() else 0
    )
    answers = table["answer"].groupby(rows).mean()
    hover = {"mode": "markers", "hovertemplate": "%{x:.0%}<extra></extra>"}
    dots = {"color": style.BLUE, "size": 10, "opacity": 0.6}
    crosses = {"color": style.ORANGE, "size": 13, "symbol": "x"}
    traces = [
        go.Scatter(x=table["guess"], y=rows + spread, marker=dots, name="Guess", **hover),
        go.Scatter(x=answers, y=answers.index, marker=crosses, name="Answer", **hover),
    ]
    done = table["step"].value_counts()
    names = [
        f"{step.title} ({done.get(step.name, 0)})" if done.max() > 1 else step.title
        for step in STEPS
    ]
    y = {"type": "linear", "range": [len(STEPS) - 0.5, -0.5], "autorange": False, "zeroline": False}
    return _by_row(traces, names, "").with_layout(yaxis=y, showlegend=True, margin={"t": 36})


def noisy_test(scores: pd.DataFrame) -> Chart:
    models = {
        "given": ("Trained on the labels", style.ORANGE),
        "clean": ("Trained on gold", style.GREY),
    }
    bars = [
        go.Bar(
            x=scores.loc[name],
            y=[0, 1],
            orientation="h",
            name=title,
            marker={"color": colour},
            text=[*map(percent, scores.loc[name])],
            hoverinfo="skip",
        )
        for name, (title, colour) in models.items()
    ]
    figure = _by_row(bars, ["Against gold", "Against the labels"], "Score on unseen texts")
    return figure.with_layout(showlegend=True, height=250, margin={"t": 36})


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
        marker={"color": [label_colour(cell.labels) for cell in cells.values()]},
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
