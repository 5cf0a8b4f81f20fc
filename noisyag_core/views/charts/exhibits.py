"""The two kinds of figure in the papers, each drawn for a page and for print."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import Grid
from noisyag_core.views.charts.heatmaps import Panel, heatmaps
from noisyag_core.views.manuscript import panels_of


@dataclass(frozen=True)
class Heatmaps:
    """Panels of shares. Their `rows` are classes or clusters, and their `columns` are labels."""

    panels: Sequence[Panel]
    rows: Sequence[str]
    columns: Sequence[str]
    row_title: str = "Gold"
    across: int = 4

    def numbers(self) -> pd.DataFrame:
        shares = {
            (panel.title, panel.subtitle): pd.DataFrame(panel.shares, self.rows, self.columns)
            for panel in self.panels
        }
        return pd.concat(shares, names=["Panel", "Of", "Row"]).reset_index(allow_duplicates=True)

    def chart(self) -> Chart:
        return heatmaps(
            self.panels, self.rows, self.columns, (self.row_title, "Label"), self.across
        )

    def printed(self) -> Figure:
        figure, places = panels_of(len(self.panels), self.across, 1.8, [])
        colours = LinearSegmentedColormap.from_list("shares", cast(Any, style.SHARES))
        for number, (axes, panel) in enumerate(zip(places, self.panels, strict=True)):
            axes.imshow(panel.shares, colours, vmin=0, vmax=1, aspect="auto")
            axes.set_title(f"{panel.title[:24]}\n{panel.subtitle}", size=6)
            for (y, x), share in np.ndenumerate(panel.shares):
                text = "–" if np.isnan(share) else f"{100 * share:.0f}"
                ink = "white" if share > 0.53 else "black"
                axes.text(x, y, text, ha="center", va="center", size=6, color=ink)
            axes.set_xticks(range(len(self.columns)), [c[:12] for c in self.columns], rotation=90)
            axes.set_yticks(range(len(self.rows)), [r[:12] for r in self.rows])
            axes.tick_params(labelsize=6, length=0, labelleft=number % self.across == 0)
        figure.supxlabel("Label, in % of each row", size=8)
        figure.supylabel(self.row_title, size=8)
        return figure


@dataclass(frozen=True)
class Lines:
    """Panels of lines, from `points` with the columns `panel`, `line`, `x` and `share`."""

    points: pd.DataFrame
    x_title: str

    def numbers(self) -> pd.DataFrame:
        return self.points.rename(columns={"x": self.x_title})

    def _traces(self) -> list[tuple[int, int, str, pd.DataFrame]]:
        """Return each line's panel and colour as numbers, its name and its points."""
        panels, lines = ([*self.points[name].unique()] for name in ("panel", "line"))
        return [
            (panels.index(panel), lines.index(line), line, rows)
            for (panel, line), rows in self.points.groupby(["panel", "line"], sort=False)
        ]

    def chart(self) -> Chart:
        titles = self.points["panel"].unique()
        height = 150 if len(titles) > 1 else 260
        grid = Grid(len(titles), min(3, len(titles)), height, 75, 0.06, 290, x_title=self.x_title)
        traces = [
            {"type": "scatter", "x": rows["x"].tolist(), "y": rows["share"].tolist()}
            | {"name": style.text(name, 30), "legendgroup": str(line), "showlegend": panel == 0}
            | {"line": {"color": style.colour(line)}, **grid.axes(panel)}
            for panel, line, name, rows in self._traces()
        ]
        y = {"tickformat": ".1~%", "automargin": True}
        framed = [(style.paragraph(title, 32), {"rangemode": "tozero"}, y) for title in titles]
        return grid.figure(traces, framed, {"l": 8, "r": 8, "t": 75, "b": 45}, showlegend=True)

    def printed(self) -> Figure:
        titles, handles = self.points["panel"].unique(), {}
        height = 1.7 if len(titles) > 1 else 2.6
        figure, places = panels_of(len(titles), 3, height, [*self.points["line"].unique()])
        for panel, line, name, rows in self._traces():
            axes = places[panel]
            look = {"color": style.colour(line), "marker": "o", "markersize": 2, "linewidth": 1}
            (handles[name],) = axes.plot(rows["x"], 100 * rows["share"], **look)
            axes.set(title=textwrap.fill(titles[panel], 30), xlabel=self.x_title, ylabel="%")
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
        return figure
