"""Replay's charts: the NoisyAG-News paper's Figure 3, drawn from a run, and the dataset map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.stats.seeds import sample, stream
from noisyag_core.teaching.replay import GOLD, GROUPS, SET_OF, STATES, Replay
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import Grid

MOST_DOTS = 150
_INK = np.array([style.BLUE, style.RED, style.GREY])


def flow(replays: Sequence[Replay], step: int) -> Chart:
    """Draw what each run predicts for the followed items at one step, a panel for each run.

    A click gives `customdata` of (run, group, state).
    """
    grid = Grid(len(replays), len(replays), 440, 85, 0.11, 440, x_title="The model predicts")
    traces, panels, shapes, figures = [], [], [], []
    for index, replay in enumerate(replays):
        x = style.named_axis(STATES, 30)
        x |= {"type": "linear", "range": [-0.5, 2.5], "zeroline": False, "tickangle": 0}
        y = style.named_axis(GROUPS) | {"type": "linear", "range": [3.5, -0.5], "zeroline": False}
        y["ticktext"] = [
            f"{name.replace(', ', ',<br>')}<br><b>{size:,} items</b>"
            for name, size in zip(GROUPS, replay.sizes, strict=True)
        ]
        panels.append((f"<b>{style.text(replay.run.title, 44)}</b>", x, y))
        axes, (marks, texts) = grid.axes(index), _counts(replay, step, index)
        within = {"xref": axes["xaxis"], "yref": axes["yaxis"]}
        traces += [trace | axes for trace in (*_dots(replay, step), marks)]
        shapes += [box | within for box in _boxes()]
        figures += [text | within for text in texts]
    margin = {"l": 95, "r": 8, "t": 28, "b": 55}
    layout = {"showlegend": False, "shapes": shapes, "annotations": figures, "hoverdistance": 70}
    return style.about(grid.figure(traces, panels, margin, **layout), f"step {step:,}")


def _cells() -> list[tuple[int, int, float, float]]:
    """List the boxes as their group, state, centre and width. Right labels have one box for gold
    and the given label, which are equal.
    """
    return [
        (group, state, 0.5, 2) if state == GOLD and group % 2 == 0 else (group, state, state, 1)
        for group in range(4)
        for state in range(3)
        if group % 2 or state != 1
    ]


def _boxes() -> list[dict[str, Any]]:
    look = {"type": "rect", "layer": "below", "line": {"width": 0}, "opacity": 0.1}
    return [
        {"x0": x - width / 2 + 0.02, "x1": x + width / 2 - 0.02, "y0": y - 0.47, "y1": y + 0.47}
        | {"fillcolor": _INK[state], **look}
        for y, state, x, width in _cells()
    ]


def _dots(replay: Replay, step: int) -> list[dict[str, Any]]:
    """Draw a dot for each item. It keeps its place within a box, and trails a line if it has just
    moved.
    """
    groups, rng = replay.items["group"].to_numpy(), stream(0, "dots")
    shown = np.concatenate([sample(np.flatnonzero(groups == g), MOST_DOTS, rng) for g in range(4)])
    groups, across = groups[shown], rng.uniform(-0.5, 0.5, len(shown))
    y = groups + rng.uniform(-0.02, 0.41, len(shown))
    before, now = (states[shown] for states in replay.change(step))

    def place(states: np.ndarray) -> np.ndarray:
        wide = (groups % 2 == 0) & (states == GOLD)
        return np.where(wide, 0.5 + 1.88 * across, states + 0.88 * across)

    traces, plain = [], {"type": "scatter", "hoverinfo": "skip"}
    for state, ink in enumerate(_INK):
        here, moved = now == state, (now == state) & (before != now)
        gaps = np.full(moved.sum(), np.nan)
        ends = np.column_stack([place(before)[moved], place(now)[moved], gaps]).ravel()
        trail = {"x": ends, "y": y[moved].repeat(3), "line": {"color": ink, "width": 1}}
        marker = {"color": ink, "size": np.where(moved, 8, 4)[here], "line": {"width": 0}}
        dots = {"x": place(now)[here], "y": y[here], "marker": marker}
        still = {"unselected": {"marker": {"opacity": 0.7}}}
        traces.append(plain | trail | {"mode": "lines", "opacity": 0.35})
        traces.append(plain | dots | still | {"mode": "markers"})
    return traces


def _counts(replay: Replay, step: int, index: int) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Draw a mark to click in each box. Its figures are a trace of their own, because a click fades
    the text of marks.
    """
    moves, cells, texts, hovers = replay.moves(step), _cells(), [], []
    for group, state, x, _ in cells:
        came, followed = moves[group, :, state], moves[group].sum()
        name = f"<b>Set{SET_OF[group, state]}:</b> " if (group, state) in SET_OF else ""
        news = came.sum() - came[state]
        share = f"{came.sum() / followed:.0%}" if followed else "–"
        text = f"{name}{share}<br>{came.sum():,} of {followed:,}" + (
            f" (+{news:,})" if news else ""
        )
        place = {"x": x, "y": group - 0.26, "showarrow": False}
        texts.append({"text": text, "font": {"size": 11}, **place})
        sources = [
            f"{n:,} just came from {STATES[s]}" for s, n in enumerate(came) if n and s != state
        ]
        hovers.append("<br>".join(sources) or "None has just come")
    marks = {
        "type": "scatter",
        "mode": "markers",
        "x": [x for _, _, x, _ in cells],
        "y": [group - 0.26 for group, *_ in cells],
        "marker": {"symbol": "square", "size": 36, "color": "rgba(0,0,0,0)"},
        "selected": {"marker": {"color": style.faint(style.ORANGE)}},
        "hovertext": hovers,
        "hoverinfo": "text",
        "hoverlabel": {"bgcolor": "#FFFFFF", "font": {"color": "#1A1A1A"}},
        "customdata": [[index, group, state] for group, state, _, _ in cells],
    }
    return marks, texts


def dataset_map(maps: Mapping[str, pd.DataFrame]) -> Chart:
    """Draw a panel for each titled table of `map_of`.

    A click gives `customdata` of (panel, row).
    """
    grid = Grid(len(maps), len(maps), 340, 85, 0.08, 330, 45, "Variability", "Confidence", True)
    inks = {"Right label": style.BLUE, "Wrong label": style.RED, "Not checked": style.GREY}
    widest = max(table["variability"].max() for table in maps.values())
    traces, panels, listed = [], [], set()
    for index, (title, table) in enumerate(maps.items()):
        x = {"range": [-0.005, 0.01 + 1.05 * widest], "zeroline": False}
        y = {"range": [-0.02, 1.02], "tickformat": ".0%", "zeroline": False, "automargin": True}
        panels.append((f"<b>{style.text(title, 44)}</b>", x, y))
        for kind, ink in inks.items():
            if len(rows := table[table["kind"] == kind]):
                points = {
                    "type": "scatter",
                    "mode": "markers",
                    "x": rows["variability"].astype(float).round(4).tolist(),
                    "y": rows["confidence"].astype(float).round(4).tolist(),
                    "marker": {"color": ink, "size": 5, "opacity": 0.6},
                    "customdata": [[index, row] for row in rows.index.tolist()],
                    "hovertext": [style.text(label) for label in rows["label"]],
                    "hovertemplate": "Labelled %{hovertext}<extra></extra>",
                }
                legend = {"name": kind, "legendgroup": kind, "showlegend": kind not in listed}
                traces.append(points | legend | grid.axes(index))
                listed.add(kind)
    return grid.figure(traces, panels, {"l": 8, "r": 8, "t": 58, "b": 48}, showlegend=True)
