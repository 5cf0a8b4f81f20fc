"""The charts of the SENT page."""

from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.runs.sent import Round
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import Grid

_PERCENT = {"tickformat": ".0%", "automargin": True}


def round_titles(measure: str = "score") -> dict[str, str]:
    return {
        "pseudo_accuracy": "Right before selection",
        "selection_precision": "Right among the kept",
        "selection_recall": "Right labels that were kept",
        "dev": "Development score",
        "test": f"Test {measure}",
    }


def rounds(table: pd.DataFrame, measure: str = "score") -> Chart:
    traces = [
        go.Scatter(
            x=table["round"],
            y=table[name],
            name=title,
            mode="lines+markers",
            line={
                "color": style.colour(number),
                "dash": "dot" if name in ("dev", "test") else "solid",
            },
            hovertemplate="Round %{x}: %{y:.1%}<extra></extra>",
        )
        for number, (name, title) in enumerate(round_titles(measure).items())
        if table[name].notna().any()
    ]
    x = {"title": {"text": "Round"}, "dtick": 1, "automargin": True}
    return style.figure(traces, 320, xaxis=x, yaxis=_PERCENT, showlegend=True)


def distributions(found: Round) -> Chart:
    """Draw each signal's histogram for right and for wrong labels, with training rows above and
    development rows below.
    """
    table, names = found.table, found.signals
    grid = Grid(2 * len(names), len(names), 130, 70, 0.04, narrowest=135, labels=45, shares_y=True)
    traces, listed = [], set()
    panels: list[tuple[str, dict[str, Any], dict[str, Any]]] = []
    for row, title in enumerate(("training", "development")):
        part = table[(table["part"] == "training") == (row == 0)]
        groups = {
            "Right label": part["right"] == 1,
            "Wrong label": part["right"] == 0,
            "No gold": part["right"].isna(),
        }
        for name in names:
            top = max(table[name].quantile(0.99), table[name].min() + 0.01)
            edges = np.linspace(table[name].min(), top, 11)
            x = {"range": [edges[0], edges[-1]], "nticks": 4}
            axes = grid.axes(len(panels))
            panels.append((f"<b>{name}</b>, {title}", x, {**_PERCENT, "range": [0, 1]}))
            for (group, rows), colour in zip(
                groups.items(), (style.BLUE, style.RED, style.GREY), strict=True
            ):
                if rows.any():
                    shares = np.histogram(part[name][rows].clip(upper=top), edges)[0] / rows.sum()
                    bars = {
                        "x": (edges[1:] + edges[:-1]) / 2,
                        "y": shares,
                        "marker": {"color": colour},
                    }
                    look = {
                        "name": group,
                        "legendgroup": group,
                        "showlegend": group not in listed,
                    }
                    traces.append(go.Bar(**bars, **look, **axes, hovertemplate="%{y:.1%}"))
                    listed.add(group)
    margin = {"l": 8, "r": 8, "t": 60, "b": 30}
    return grid.figure(traces, panels, margin, bargap=0.1)


def precision_against_recall(found: Round, threshold: float) -> Chart:
    traces = []
    for number, (name, curve) in enumerate(found.curves.items()):
        colour, at = style.colour(number), found.at(threshold, name)
        traces.append(
            go.Scatter(
                x=curve["recall"],
                y=curve["precision"],
                name=name,
                mode="lines",
                line={"color": colour},
            )
        )
        point = {"x": [at["selection_recall"]], "y": [at["selection_precision"]], "name": name}
        traces.append(
            go.Scatter(
                **point, mode="markers", marker={"color": colour, "size": 13}, showlegend=False
            )
        )
    x = {**_PERCENT, "title": {"text": "Recall"}, "range": [0, 1.02]}
    return style.figure(
        traces, 320, xaxis=x, yaxis={**_PERCENT, "title": {"text": "Precision"}}, showlegend=True
    )


def study(table: pd.DataFrame, title: str, measure: str) -> Chart:
    traces = [
        go.Scatter(
            x=rows["value"],
            y=rows["mean"],
            error_y={"array": rows["std"].fillna(0), "width": 3, "thickness": 1},
            name=method,
            mode="lines+markers",
            line={"color": style.colour(number)},
        )
        for number, (method, rows) in enumerate(table.groupby("method", sort=False))
    ]
    x = {"type": "category", "title": {"text": title}, "automargin": True}
    return style.figure(
        traces,
        320,
        xaxis=x,
        yaxis={**_PERCENT, "tickformat": ".1%", "title": {"text": f"Test {measure}"}},
        showlegend=True,
    )
