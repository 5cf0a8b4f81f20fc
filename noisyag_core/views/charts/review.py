"""The charts of a review, and of an estimate."""

import pandas as pd
import plotly.graph_objects as go

from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.wording import percent


def narrowing(history: pd.DataFrame) -> Chart:
    """Draw the error rate in its interval, after each number of checks."""
    rows = history.dropna(subset="low")
    band = go.Scatter(
        x=[*rows["checks"], *rows["checks"][::-1]],
        y=[*rows["low"], *rows["high"][::-1]],
        fill="toself",
        fillcolor=style.faint(style.BLUE),
        mode="none",
        hoverinfo="skip",
    )
    line = go.Scatter(
        x=rows["checks"],
        y=rows["value"],
        customdata=rows[["low", "high"]],
        mode="lines+markers" if len(rows) < 6 else "lines",
        line={"color": style.BLUE},
        hovertemplate=("%{x} checks: %{customdata[0]:.1%} to %{customdata[1]:.1%}<extra></extra>"),
    )
    top = min(1.0, 2.2 * rows["high"].iloc[-1]) if len(rows) else 1.0
    return _by_checks([band, line], "Error rate, 95% interval", tickformat=".0%", range=[0, top])


def errors_found(history: pd.DataFrame) -> Chart:
    line = go.Scatter(
        x=[0, *history["checks"]],
        y=[0, *history["errors"]],
        mode="lines",
        line={"color": style.RED},
        hovertemplate="%{x} checks: %{y} errors<extra></extra>",
    )
    return _by_checks([line], "Errors found", range=[0, max(5, 1.1 * history["errors"].max())])


def _by_checks(traces: list[go.Scatter], title: str, **y: object) -> Chart:
    return style.figure(
        traces,
        240,
        showlegend=False,
        margin={"l": 8, "r": 8, "t": 12, "b": 8},
        xaxis={"title": {"text": "Checks"}, "rangemode": "tozero", "automargin": True},
        yaxis={"title": {"text": title}, "automargin": True, **y},
    )


def intervals(table: pd.DataFrame, most: int = 25) -> Chart:
    """Draw the first rows of an estimate's table as intervals, with a dot in each that is
    narrow.
    """
    table = table.head(most)
    centres = table["value"].fillna((table["low"] + table["high"]) / 2)
    spread = {"array": table["high"] - centres, "arrayminus": centres - table["low"]}
    dots = go.Scatter(
        x=centres,
        customdata=table[["low", "high"]],
        y=list(range(len(table))),
        error_x={**spread, "width": 0, "thickness": 2, "color": style.BLUE},
        mode="markers",
        marker={"color": style.BLUE, "size": 9, "opacity": 1.0 * table["value"].notna()},
        text=[percent(each) + " " if pd.notna(each) else "" for each in table["value"]],
        hovertemplate="%{text}(%{customdata[0]:.1%} to %{customdata[1]:.1%})<extra></extra>",
    )
    names = [
        f"{figure}: {name}".removesuffix(": ")
        for figure, name in zip(table["figure"], table["of"], strict=True)
    ]
    return style.figure(
        [dots],
        70 + 28 * len(table),
        margin={"l": 8, "r": 16, "t": 8, "b": 8},
        xaxis={"tickformat": ".0%", "range": [0, 1], "automargin": True},
        yaxis=style.named_axis(names, 40) | {"autorange": "reversed"},
    )
