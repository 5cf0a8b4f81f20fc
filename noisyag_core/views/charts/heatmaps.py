"""Heatmaps that stand side by side, share one scale and print their values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.inference import Interval
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import Grid
from noisyag_core.wording import spanned

MOST_CLASSES = 10
_LINE = 17
"""The letters in each of the two lines of a row's name."""


class Panel(NamedTuple):
    """`counts`, if given, are the items behind each of the `shares`, which may have `intervals`.

    Attributes:
        aid: A label set's short string, under its title.
    """

    title: str
    subtitle: str
    shares: np.ndarray
    counts: np.ndarray | None = None
    intervals: np.ndarray | None = None
    aid: str = ""


def most_confused(counts: np.ndarray, most: int = MOST_CLASSES) -> list[int]:
    """Return the codes of the classes to draw: all, or else those in the commonest mistakes of a
    (classes, classes) matrix of counts.
    """
    if len(counts) <= most:
        return list(range(len(counts)))
    wrong = counts * (1 - np.eye(len(counts)))
    cells = np.argsort(-wrong, axis=None, kind="stable")[: most**2]
    ends = np.column_stack(np.unravel_index(cells, wrong.shape)).ravel().tolist()
    return sorted([*dict.fromkeys(ends)][:most])


def of_counts(title: str, subtitle: str, counts: np.ndarray, shown: list[int]) -> Panel:
    """Return the panel of a transition matrix, cut to the `shown` classes."""
    cut = np.ix_(shown, shown)
    return Panel(title, subtitle, row_shares(counts)[cut], counts[cut])


def heatmaps(
    panels: Sequence[Panel],
    rows: Sequence[str],
    columns: Sequence[str],
    axes: tuple[str, str],
    across: int = 4,
) -> Chart:
    """Draw panels side by side. `axes` has the titles of the rows and of the columns.

    A click gives `customdata` of (panel, row, column).
    """
    across = across if len(columns) <= 6 else min(across, 2)
    room = 130 // (len(columns) * across)
    # Many names are slanted even where they would fit, as on a phone they would not.
    slanted = (room if len(columns) <= 6 else 3) < min(13, max(map(len, columns)))
    cell = 40 if len(rows) <= 5 else 28
    longest = min(_LINE, max(map(len, rows)))
    top = 62 if any(panel.aid for panel in panels) else 46
    grid = Grid(
        len(panels),
        across,
        cell * len(rows),
        top + (84 if slanted else 39),
        0.025,
        narrowest=max(200, 34 * len(columns)),
        labels=7 * longest + 30 * bool(axes[0]),
        x_title=axes[1],
        y_title=axes[0],
        shares_y=True,
    )
    x = style.named_axis(columns, max(13, room)) | {"range": [-0.5, len(columns) - 0.5]}
    x |= {"tickangle": -35 if slanted else 0, "tickfont": {"size": 11}}
    traces, framed = [], []
    for index, panel in enumerate(panels):
        y = style.named_axis(rows) | {"range": [len(rows) - 0.5, -0.5]}
        y["ticktext"] = [style.paragraph(name, _LINE, 2) for name in rows]
        aid = f'<span style="font-size:11px">{style.text(panel.aid, 30)}</span><br>'
        title = f"<b>{style.text(panel.title, 28)}</b><br>{aid * bool(panel.aid)}"
        framed.append((title + style.text(panel.subtitle), x, y))
        traces += _cells(index, panel, rows, columns, grid.axes(index), cell)
    margin = {"l": 8, "r": 8, "t": top, "b": 100 if slanted else 60}
    return grid.figure(traces, framed, margin, showlegend=False, hoverdistance=30)


def _within(interval: Interval | None) -> str:
    return f"<br>95% interval {spanned(interval)}" if interval and interval.half_width else ""


def _cells(
    index: int,
    panel: Panel,
    rows: Sequence[str],
    columns: Sequence[str],
    axes: dict[str, str],
    size: int,
) -> list[dict[str, object]]:
    """Return a heatmap's trace, and one of invisible marks over its cells, because Plotly can
    select only marks.
    """
    ys, xs = (axis.ravel().tolist() for axis in np.indices(panel.shares.shape))
    values = panel.shares.ravel().tolist()
    printed = ["–" if np.isnan(value) else f"{value:.0%}" for value in values]
    if are_many := len(columns) > 6:  # Figures then shrink to fit their cells.
        printed = ["" if each == "0%" else each for each in printed]
    hover = [
        f"{style.text(rows[y])} → {style.text(columns[x])}: {'–' if np.isnan(v) else f'{v:.1%}'}"
        + ("" if panel.counts is None else f" ({panel.counts[y, x]:,.0f} items)")
        + _within(None if panel.intervals is None else panel.intervals[y, x])
        for y, x, v in zip(ys, xs, values, strict=True)
    ]
    font = {} if are_many else {"textfont": {"size": 12}}
    colours = {"colorscale": style.SHARES, "zmin": 0, "zmax": 1, "showscale": False}
    return [
        {
            "type": "heatmap",
            "x": xs,
            "y": ys,
            "z": values,
            "xgap": 2,
            "ygap": 2,
            "hoverinfo": "skip",
            "text": printed,
            "texttemplate": "%{text}",
        }
        | font
        | colours
        | axes,
        {
            "type": "scatter",
            "mode": "markers",
            "x": xs,
            "y": ys,
            "marker": {"symbol": "square", "size": size - 4, "color": "rgba(0,0,0,0)"},
            "selected": {"marker": {"color": "rgba(230,159,0,0.45)"}},
            "hovertext": hover,
            "hoverinfo": "text",
            "hoverlabel": {"bgcolor": "#FFFFFF", "font": {"color": "#1A1A1A"}},
            "customdata": [[index, y, x] for y, x in zip(ys, xs, strict=True)],
            **axes,
        },
    ]
