"""Results as a picture: methods down and label sets across, like the paper's Table 5."""

import zlib
from itertools import groupby
from typing import Any

import numpy as np

from noisyag_core.labels import label_sets
from noisyag_core.runs.cells import Cell
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.comparison import NOT_A_GAP, Table, entry_text

_ROW, _COLUMN = 36, 42
"""A row's height, and a column's least width, in pixels."""
_SCORES = [[0, "#E8E8E8"], [0.01, "#EAF3FA"], [1, "#58A5DB"]]
"""Its grey foot is for cells with no score. It stays light, so that dark figures can be read."""


def mark_of(cell: Cell) -> list[int]:
    """Return the `customdata` that a click on a cell gives, wherever in the grid it is drawn."""
    return [*divmod(zlib.crc32(cell.title.encode()), 100_000)]


def results_grid(table: Table, measure: str, width: int = 940) -> list[Chart]:
    """Draw a table. Columns that exceed the `width` fold into further charts, on the same scale."""
    room = width - (names := min(200, width // 3)) - 60
    parts = np.array_split(table.header, -(-len(table.columns) * _COLUMN // room))
    return [_block(table, part.tolist(), measure, names, room // len(part)) for part in parts]


def _headings(labels: list[str], width: int) -> tuple[list[str], list[dict[str, Any]]]:
    """Return each column's heading, and titles over groups of columns that are `width` wide.

    A narrow column has room only for a short name. Its kind of noise then stands over its group.
    """
    if width > 2 * _COLUMN:
        return [style.paragraph(label_sets.title(name), width // 7, 3) for name in labels], []
    specs, titles = [*map(label_sets.parse, labels)], []
    for kind, group in groupby(range(len(specs)), lambda x: specs[x].source and specs[x].kind):
        columns = [*group]
        words = label_sets.KINDS[kind].title if kind else "As given"
        title = {"text": f"<b>{style.paragraph(words, width * len(columns) // 7, 2)}</b>"}
        place = {"x": np.mean(columns), "y": 1, "yref": "paper", "yanchor": "bottom", "yshift": 20}
        titles.append({**title, **place, "showarrow": False, "font": {"size": 11}})
    return [style.text((spec.source or spec).name, width // 6) for spec in specs], titles


def _printed(entry: Any) -> str:
    """Write a cell's mean, or how far it is. Dots follow a mean that awaits more seeds."""
    statuses = {run.status for run in entry.cell.pending} if entry.cell else set()
    if np.isnan(entry.mean):
        return "busy" if "running" in statuses else "…" if statuses else "–"
    figure = f"{entry.mean:z.1f}{'*' * entry.differs}{'…' * bool(statuses)}"
    return f"<b>{figure}</b>" if entry.best else figure


def _block(table: Table, labels: list[str], measure: str, left: int, width: int) -> Chart:
    """Draw some columns as tiles, with a bare mark over each, since Plotly selects only points.

    Args:
        left, width: The pixels for the rows' names, and for each column.
    """
    columns = [table.columns[table.header.index(name)] for name in labels]
    on_scale = table.entries["mean"].mask(table.entries["labels"].str.endswith(NOT_A_GAP))
    rows = [[row.get(column) for column in columns] for row in table.rows.values()]
    marks = [(x, y, e) for y, row in enumerate(rows) for x, e in enumerate(row) if e and e.cell]
    low, high = np.nan_to_num([on_scale.min(), on_scale.max()])
    low -= 0.02 * (high - low + 1)
    shades = on_scale.fillna(low)
    traces = [
        {
            "type": "heatmap",
            "z": [[entry and shades[entry.Index] for entry in row] for row in rows],
            "text": [[_printed(entry) if entry else "" for entry in row] for row in rows],
            "texttemplate": "%{text}",
            "textfont": {"size": 11, "color": "#1A1A1A"},
            "hoverinfo": "skip",
            "xgap": 2,
            "ygap": 2,
            "zmin": low,
            "zmax": high,
            "colorscale": _SCORES,
            "showscale": bool(on_scale.count()),
            "colorbar": {"thickness": 8, "xpad": 2, "title": {"text": measure, "side": "right"}},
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
    headings, groups = _headings(labels, width)
    several = table.entries["model"].nunique() > 1
    names = [f"{model} · {method}" if several else method for model, method in table.rows]
    ticks = [style.paragraph(name, left // 6, 3) for name in names]
    look = {"tickfont": {"size": 11}, "tickangle": 0, "zeroline": False}
    x_axis = {"ticktext": headings, "range": [-0.5, len(columns) - 0.5], "side": "top"}
    y_axis = {"ticktext": ticks, "range": [len(names) - 0.5, -0.5]}
    return style.figure(
        traces,
        90 + (_ROW + 8 * several) * len(names),
        xaxis=style.named_axis(labels) | look | x_axis,
        yaxis=style.named_axis(names) | look | y_axis,
        margin={"l": 8, "r": 8, "t": 60, "b": 30},
        hoverdistance=60,
        showlegend=False,
        **({"annotations": groups} if groups else {}),
    )
