"""The charts that only the lesson has."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.runs.cells import Cell
from noisyag_core.stats.inference import Interval
from noisyag_core.teaching.classroom import Guess
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.label_colours import label_colour
from noisyag_core.wording import percent, spanned


def guesses(rows: Mapping[str, Sequence[Guess]], with_answers: bool = True) -> Chart:
    """Draw a titled row for each group of guesses: a dot for each, and a cross at the mean answer.

    Equal guesses are spread across their row, so that each can be seen.
    """
    places = np.repeat(range(len(rows)), [*map(len, rows.values())])
    spread = np.random.default_rng(0).uniform(-0.3, 0.3, len(places)) * (len(places) > len(rows))
    hover = {"mode": "markers", "hovertemplate": "%{x:.0%}<extra></extra>"}
    dots = {"color": style.BLUE, "size": 13, "opacity": 0.6}
    crosses = {"color": style.ORANGE, "size": 18, "symbol": "x"}
    made = [each.guess for row in rows.values() for each in row]
    answers = [np.mean([each.answer for each in row]) for row in rows.values()]
    traces = [go.Scatter(x=made, y=places + spread, marker=dots, name="Guess", **hover)]
    if with_answers:
        traces += [
            go.Scatter(x=answers, y=[*range(len(rows))], marker=crosses, name="Answer", **hover)
        ]
    y = {"type": "linear", "range": [len(rows) - 0.5, -0.5], "autorange": False, "zeroline": False}
    layout = {"xaxis": {"range": [-0.02, 1.02]}, "yaxis": y, "margin": {"t": 36}}
    height = max(200, 80 + 42 * len(rows))
    return _by_row(traces, [*rows], "").with_layout(showlegend=True, height=height, **layout)


def noisy_test(scores: pd.DataFrame) -> Chart:
    """Draw the table of `steps.scores_on`, with a pair of bars for each of its columns."""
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
    figure = _by_row(bars, ["Against gold", "Against the labels"], "Score on the held-out texts")
    return figure.with_layout(showlegend=True, height=250, margin={"t": 36})


def accuracies(cells: Mapping[str, Cell]) -> Chart:
    """Draw a bar for each role's mean test accuracy, with a dot for each seed."""
    titles = {
        "given": "The labels as they are",
        "twin": "Their synthetic twin",
        "guided": "With some labels checked",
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
        textfont={"color": "#FFFFFF"},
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
    """Draw each sample's estimate and interval, across a line at the measured rate."""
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
    figure = _by_row([dots], [*found], "Error rate, with its 95% interval. Dotted: measured")
    return figure.with_line("x", rate, line={"color": style.GREY, "dash": "dot"})


def _by_row(traces: list[Any], rows: list[str], title: str) -> Chart:
    x = {"title": {"text": title}, "tickformat": ".0%", "range": [0, 1], "automargin": True}
    y = style.named_axis(rows, 40) | {"autorange": "reversed"}
    layout = {"xaxis": x, "yaxis": y, "margin": {"l": 8, "r": 16, "t": 8, "b": 8}}
    return style.figure(traces, 80 + 42 * len(rows), showlegend=False, **layout)
