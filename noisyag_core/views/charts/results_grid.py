"""Results as a picture: methods down and label sets across, like the paper's Table 5."""

import zlib
from typing import Any

import numpy as np

from noisyag_core.labels import label_sets
from noisyag_core.runs.compare import Cell
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.comparison import NOT_A_GAP, Table, entry_text

_ROW, _COLUMN = 36, 42
"""A row's height, and a column's least width, in pixels."""
_SCORES = [[0, "#EAF3FA"], [0.7, "#9CC6E4"], [0.72, "#3379AB"], [1, "#004A78"]]
"""The scale is steep where neither dark nor white figures could be read."""
_BLANK = [[0, style.faint(style.GREY)], [1, style.faint(style.GREY)]]


def mark_of(cell: Cell) -> list[int]:
    """Return the `customdata` that a click on a cell gives, wherever in the grid it is drawn."""
    return [*divmod(zlib.crc32(cell.title.encode()), 100_000)]


def results_grid(table: Table, measure: str, width: int = 940) -> list[Chart]:
    """Draw a table. Columns that exceed the `width` fold into further charts, on the same scale."""
    names = min(200, width // 3)
    blocks = -(-len(table.columns) * _COLUMN // (width - names - 60))
    parts = np.array_split(range(len(table.columns)), blocks)
    return [_block(table, part, measure, names // 7) for part in parts]


def _printed(entry: Any) -> str:
    """Write a cell's mean, or how far it is. Dots follow a mean that awaits more seeds."""
    statuses = {run.status for run in entry.cell.pending} if entry.cell else set()
    if np.isnan(entry.mean):
        return "busy" if "running" in statuses else "…" if statuses else "–"
    figure = f"{entry.mean:.1f}{'*' * entry.differs}{'…' * bool(statuses)}"
    return f"<b>{figure}</b>" if entry.best else figure


def _block(table: Table, numbers: np.ndarray, measure: str, letters: int) -> Chart:
    """Draw some columns as tiles, with a bare mark over each, since Plotly selects only points."""
    columns = [table.columns[number] for number in numbers]
    on_scale = table.entries["mean"].mask(table.entries["labels"].str.endswith(NOT_A_GAP))
    rows = [[row.get(column) for column in columns] for row in table.rows.values()]
    scores = np.array([[on_scale[e.Index] if e else np.nan for e in row] for row in rows])
    texts = np.array([[_printed(entry) if entry else "" for entry in row] for row in rows])
    marks = [(x, y, e) for y, row in enumerate(rows) for x, e in enumerate(row) if e and e.cell]
    is_blank, scale = np.isnan(scores), on_scale.dropna().tolist()
    tiles = {
        "type": "heatmap",
        "xgap": 2,
        "ygap": 2,
        "hoverinfo": "skip",
        "texttemplate": "%{text}",
    }
    traces = [
        {
            **tiles,
            "z": np.where(is_blank & (texts != ""), 0, np.nan).tolist(),
            "text": np.where(is_blank, texts, "").tolist(),
            "textfont": {"size": 11, "color": style.GREY},
            "colorscale": _BLANK,
            "showscale": False,
        },
        {
            **tiles,
            "z": scores.tolist(),
            "text": np.where(is_blank, "", texts).tolist(),
            "textfont": {"size": 11},
            "colorscale": _SCORES,
            "showscale": bool(scale),
            "colorbar": {"thickness": 8, "xpad": 2, "title": {"text": measure, "side": "right"}},
            "zmin": min(scale, default=0) - 0.1,
            "zmax": max(scale, default=0),
        },
        {
            "type": "scatter",
            "mode": "markers",
            "x": [x for x, _, _ in marks],
            "y": [y for _, y, _ in marks],
            "customdata": [mark_of(entry.cell) for *_, entry in marks],
            "hovertext": [f"{style.text(e.cell.title)}<br>{entry_text(e)}" for *_, e in marks],
            "hoverinfo": "text",
            "hoverlabel": {"bgcolor": "#FFFFFF", "font": {"color": "#1A1A1A"}},
            "marker": {"symbol": "square", "size": _ROW - 4, "color": "rgba(0,0,0,0)"},
            "selected": {"marker": {"color": "rgba(230,159,0,0.45)"}},
        },
    ]
    titles = [label_sets.title(labels) for _, labels in columns]
    is_slanted = len(columns) > letters // 4
    x_axis = style.named_axis(titles) | {"range": [-0.5, len(columns) - 0.5], "side": "top"}
    x_axis["ticktext"] = [style.paragraph(title, 22 if is_slanted else 14, 3) for title in titles]
    x_axis |= {"tickangle": -60 * is_slanted, "tickfont": {"size": 11}, "zeroline": False}
    several = table.entries["model"].nunique() > 1
    names = [f"{model} · {method}" if several else method for model, method in table.rows]
    y_axis = style.named_axis(names) | {"range": [len(names) - 0.5, -0.5], "zeroline": False}
    y_axis |= {"ticktext": [style.paragraph(name, letters, 3) for name in names]}
    y_axis["tickfont"] = {"size": 11}
    top = 130 if is_slanted else 56
    height = top + 30 + (_ROW + 8 * several) * len(names)
    margin = {"l": 8, "r": 8, "t": top, "b": 30}
    return style.figure(
        traces,
        height,
        xaxis=x_axis,
        yaxis=y_axis,
        margin=margin,
        hoverdistance=60,
        showlegend=False,
    )
