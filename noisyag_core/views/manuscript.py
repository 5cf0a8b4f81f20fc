"""A sweep's table and vector figure, written to files for a paper."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from noisyag_core.runs.sweeps.compare import Cell
from noisyag_core.runs.sweeps.layout import Table
from noisyag_core.runs.sweeps.manuscript import manuscript_table
from noisyag_core.runs.sweeps.tuning import Contest
from noisyag_core.views.charts import style
from noisyag_core.workspace.storage import staged

_STYLE: Any = {
    "font.size": 8,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MARKERS = "os^DvP<X>"


def write_results(
    found: list[Contest], names: Mapping[str, str], tex: Path | None, figure: Path | None
) -> list[str]:
    """Write the files that are named. Returns notes on what they hold."""
    cells = [cell for each in found if each.is_decided and (cell := Cell.of(each)).runs]
    if not any(len(cell.scores) for cell in cells):
        return ["No table or figure was written: no finished cell has a test set to be scored on."]
    table = manuscript_table(cells, names)
    if tex:
        with staged(tex) as temporary:
            temporary.write_text(table.latex(), encoding="utf-8")
    if figure:
        with rc_context(_STYLE), staged(figure) as temporary:
            draw(table).savefig(temporary, format=figure.suffix[1:].lower())
    lacking = ["Cells that did not finish are left out."] * (len(cells) < len(found))
    return [f"Wrote {' and '.join(str(path) for path in (tex, figure) if path)}.", *lacking]


def draw(table: Table) -> Figure:
    """A panel for each model and dataset: every method's mean and deviation on each label set."""
    panels = [*dict.fromkeys((each.model, each.data) for each in table.entries)]
    methods = [*dict.fromkeys(each.method for each in table.entries)]
    widest = max(sum(data == other for other, _ in table.columns) for _, data in panels)
    across = min(len(panels), max(1, 6 // max(widest, 2)))
    down = -(-len(panels) // across)
    height = 2.1 * down + 0.2 * -(-len(methods) // 3)
    figure = Figure((6.5, height), layout="constrained")
    handles: dict[str, Any] = {}
    for number, (model, data) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, number, title=f"{data}, {model}")
        columns = [column for column in table.columns if column[0] == data]
        for index, method in enumerate(methods):
            row = table.rows.get((model, method), {})
            drawn = {x: row[column] for x, column in enumerate(columns) if column in row}
            handles[method] = axes.errorbar(
                np.array([*drawn]) + 0.6 * ((index + 0.5) / len(methods) - 0.5),
                [each.mean for each in drawn.values()],
                np.nan_to_num([each.std for each in drawn.values()]),
                fmt=_MARKERS[index % len(_MARKERS)],
                color=style.colour(index),
                markersize=4,
                linewidth=1,
            )
        ticks = [textwrap.fill(labels, 14) for _, labels in columns]
        axes.set_xticks(range(len(columns)), ticks, rotation=90 * (len(columns) > 7))
        axes.set_xlim(-0.5, len(columns) - 0.5)
        axes.set_ylabel("Test accuracy in %, ± s.d.")
        axes.grid(axis="y", linewidth=0.3)
    figure.legend([*handles.values()], methods, loc="outside lower center", ncols=3, frameon=False)
    return figure
