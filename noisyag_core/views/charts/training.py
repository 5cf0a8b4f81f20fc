"""The charts of the Train and Compare pages."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from noisyag_core import messages
from noisyag_core.labels.label_sets import KINDS
from noisyag_core.runs.cells import Cell
from noisyag_core.runs.run import Run
from noisyag_core.runs.tables import legend_names, measure_of
from noisyag_core.training.sets import ACCURACIES, SETS
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import Grid
from noisyag_core.views.charts.label_colours import kind_colour, label_lines

SET_TITLES = {name: f"<b>{name.capitalize()}</b><br>{about}" for name, about in SETS.items()}
_OTHER_TITLES = {
    "test": "Test score",
    **{name: ACCURACIES[name] for name in ("clean_train", "noisy_train")},
    "loss": "Training loss",
    **{name: ACCURACIES[name] for name in ("clean_validation", "noisy_validation")},
}
METRICS = {
    **_OTHER_TITLES,
    **{name: f"{name.capitalize()}: {about}" for name, about in SETS.items()},
}
_OTHER_KINDS = {"human": "Annotators", "other": "Other"}


def follows_sets(runs: Sequence[Run]) -> bool:
    """Return whether any of the runs has curves on wrong labels, which takes gold."""
    return any(run.points["set2"].notna().any() for run in runs)


def other_titles(runs: Sequence[Run]) -> dict[str, str]:
    """Return the titles of the curves, besides the six sets, that any of the runs has or
    will have.
    """
    points = pd.concat([run.points for run in runs])
    titles = _OTHER_TITLES | {"test": f"Test {measure_of(runs)}"}
    always = ("noisy_train", "noisy_validation", "loss")
    if not follows_sets(runs):
        titles = {name: titles[name] for name in (*always[:2], "test", "loss")}
    return {k: v for k, v in titles.items() if k in always or points[k].notna().any()}


def _value_axis(metric: str) -> dict[str, object]:
    if metric == "loss":
        return {"rangemode": "tozero", "automargin": True}
    return {"tickformat": ".0%", "range": [-0.02, 1.02], "automargin": True}


def _ring(colour: str) -> dict[str, Any]:
    marker = {"symbol": "circle-open", "size": 11, "color": colour, "line": {"width": 2}}
    return {"type": "scatter", "mode": "markers", "marker": marker}


def curves(
    runs: Sequence[Run], titles: Mapping[str, str] | None = None, now: int | None = None
) -> Chart:
    """Draw a panel for each metric, with every run on it. The panel of Set3 marks where
    memorisation begins.

    A ring on each curve marks the kept step.

    Args:
        titles: By default the six sets, or without gold the curves on the given labels.
        now: A step to mark in every panel.
    """
    titles = titles or (SET_TITLES if follows_sets(runs) else other_titles(runs))
    grid = Grid(
        len(titles), 2 if len(titles) == 4 else 3, 150, 75, 0.06, narrowest=290, x_title="Step"
    )
    traces, names = [], legend_names(runs)
    lines = label_lines(run.config.labels for run in runs)
    drawn = [(run, run.points, run.result().get("kept_step")) for run in runs]
    for index, metric in enumerate(titles):
        axes = grid.axes(index)
        traces.append({"type": "scatter", "x": [], "y": [], "showlegend": False, **axes})
        if now is not None:
            cursor = {"x": [now, now], "y": [0, 1], "mode": "lines", "line": {"color": style.GREY}}
            traces[-1] |= cursor | {"hoverinfo": "skip"}
        for number, (run, points, kept_step) in enumerate(drawn):
            colour = lines[number]["color"]
            shared = {"type": "scatter", "legendgroup": str(number), **axes}
            line = {
                "x": points["step"].tolist(),
                "y": points[metric].tolist(),
                "mode": "lines" if len(points) > 12 else "lines+markers",
                "name": style.text(names[number], 50),
                "line": lines[number],
                "showlegend": index == 0,
                "hovertemplate": "Step %{x}: %{y:.3f}<extra></extra>",
            }
            traces.append(line | shared)
            kept = points[points["step"] == kept_step]
            ring = {"x": kept["step"].tolist(), "y": kept[metric].tolist(), "showlegend": False}
            said = {"hovertemplate": "Kept step %{x}: %{y:.3f}<extra></extra>"}
            traces += [_ring(colour) | ring | said | shared] * len(kept)
            if metric == "set3" and (step := run.memorises_from) is not None:
                mark = {"x": [step, step], "y": [0, 1], "mode": "lines+text", "showlegend": False}
                look = {"line": {"color": colour, "width": 1, "dash": "dot"}, "hoverinfo": "skip"}
                side = "left" if step > 0.7 * points["step"].max() else "right"
                note = {
                    "text": ["" if number else f" {messages.runs.memorises()} ", ""],
                    "textposition": f"top {side}",
                }
                traces.append(
                    mark | look | note | {"textfont": {"color": colour, "size": 11}} | shared
                )
    if any(kept_step for _, _, kept_step in drawn):
        traces.append(_ring(style.GREY) | {"x": [None], "y": [None], "name": "Kept step"})
    margin = {"l": 8, "r": 8, "t": 75 + 20 * (len(runs) // 3), "b": 45}
    has_steps = any(len(points) > 1 for _, points, _ in drawn)
    x = {"rangemode": "tozero"} if has_steps else {"range": [0, 1], "showticklabels": False}
    panels = [(title, x, _value_axis(name)) for name, title in titles.items()]
    figure = grid.figure(traces, panels, margin, showlegend=True)
    return style.about(figure, "; ".join(run.title for run in runs))


def bands(cells: Sequence[Cell], metric: str) -> Chart:
    """Draw each cell's mean over its seeds, in a band from the lowest seed to the highest."""
    traces, lines = [], label_lines(cell.labels for cell in cells)
    for number, cell in enumerate(cells):
        band, colour = cell.band(metric), lines[number]["color"]
        outline = {
            "x": [*band["step"], *band["step"][::-1]],
            "y": [*band["low"], *band["high"][::-1]],
        }
        fill = {
            "fill": "toself",
            "fillcolor": style.faint(colour),
            "mode": "none",
            "hoverinfo": "skip",
        }
        traces.append(go.Scatter(**outline, **fill, showlegend=False, legendgroup=str(number)))
        line = {"line": lines[number], "mode": "lines", "name": style.text(cell.title, 60)}
        traces.append(go.Scatter(x=band["step"], y=band["mean"], **line, legendgroup=str(number)))
    y = {"title": {"text": METRICS[metric].split(":")[0]}, "automargin": True}
    y["tickformat"] = "" if metric == "loss" else ".0%"
    margin = {"l": 8, "r": 8, "t": 20 + 22 * len(cells), "b": 8}
    x = {"title": {"text": "Step"}, "automargin": True}
    return style.figure(traces, 400, xaxis=x, yaxis=y, margin=margin, showlegend=True)


def against_rate(table: pd.DataFrame, title: str) -> Chart:
    """Draw a line for each kind of noise, from `compare.against_noise_rate`."""
    traces = [
        go.Scatter(
            x=rows["rate"],
            y=rows["mean"],
            error_y={"array": rows["std"].fillna(0), "width": 3, "thickness": 1},
            mode="markers" if kind == "other" else "lines+markers",
            name=KINDS[kind].title if kind in KINDS else _OTHER_KINDS[kind],
            marker={"color": style.GREY if kind == "other" else kind_colour(kind), "size": 8},
            hovertext=[f"{style.text(r.labels)}: {r.mean:.1%}" for r in rows.itertuples()],
            hoverinfo="text",
        )
        for kind, rows in table.groupby("kind")
    ]
    x = {"title": {"text": "Noise rate"}, "tickformat": ".0%", "automargin": True}
    x["range"] = [-0.02, table["rate"].max() + 0.05] if table["rate"].notna().any() else [0, 1]
    y = {"title": {"text": title}, "tickformat": ".1~%", "automargin": True}
    return style.figure(
        traces, 400, xaxis=x, yaxis=y, showlegend=True, margin={"l": 8, "r": 8, "t": 55, "b": 8}
    )
