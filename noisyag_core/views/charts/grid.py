"""Panels in rows, which wrap where the screen is narrow."""

from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from typing import Any

from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart

_LEGEND_LINE = 26


@dataclass(frozen=True)
class Grid:
    """Titled panels, `across` to a row, each with axes of its own. Sizes are in pixels.

    Attributes:
        gap, spacing: The room between rows, and the share of the width between columns.
        narrowest, labels: The least width of a panel, and that of the tick labels at the left.
        x_title, y_title: Drawn under the last row, and beside the first column.
        shares_y: Whether only the first column has tick labels.
    """

    count: int
    across: int
    height: int
    gap: int
    spacing: float
    narrowest: int = 230
    labels: int = 0
    x_title: str = ""
    y_title: str = ""
    shares_y: bool = False

    @property
    def total_height(self) -> int:
        return -(-self.count // self.across) * (self.height + self.gap) - self.gap

    def axes(self, index: int) -> dict[str, str]:
        """Return the `xaxis` and `yaxis` properties that put a trace into this panel."""
        return {f"{name}axis": f"{name}{index + 1 if index else ''}" for name in "xy"}

    def figure(
        self,
        traces: list[Any],
        panels: list[tuple[str, dict[str, Any], dict[str, Any]]],
        margin: dict[str, int],
        **layout: Any,
    ) -> Chart:
        """Draw the traces in this grid. Each of the `panels` is a title, an x axis and a y axis."""
        look = {"xref": "paper", "yref": "paper", "xanchor": "center", "yanchor": "bottom"}
        titles = [
            {"text": title, "font": {"size": 13}, "yshift": 2, "showarrow": False, **look}
            for title, _, _ in panels
        ]
        layout["annotations"] = [*titles, *layout.get("annotations", ())]
        for index, (_, x, y) in enumerate(panels):
            own_x, own_y = self.axes(index).values()
            layout |= {_key(own_x): x | {"anchor": own_y}, _key(own_y): y | {"anchor": own_x}}
        return style.figure(traces, **self._placed(layout | {"margin": margin}))

    def _placed(self, layout: dict[str, Any]) -> dict[str, Any]:
        """Return the layout with each panel's axes and title at their place in this grid."""
        pitch, total = (1 + self.spacing) / self.across, self.total_height
        for index in range(self.count):
            row, column = divmod(index, self.across)
            left, top = column * pitch, 1 - row * (self.height + self.gap) / total
            right, bottom = min(1, left + pitch - self.spacing), max(0, top - self.height / total)
            x, y = (layout[_key(name)] for name in self.axes(index).values())
            title = self.x_title * (index >= self.count - self.across)
            x |= {
                "domain": [left, right],
                "title": {"text": title, "standoff": 5},
            }
            y |= {"domain": [bottom, top], "title": {"text": self.y_title * (column == 0)}}
            y["showticklabels"] = column == 0 or not self.shares_y
            layout["annotations"][index] |= {"x": (left + right) / 2, "y": top}
        height = total + layout["margin"]["t"] + layout["margin"]["b"]
        return layout | {"height": height, "meta": layout.get("meta", {}) | {"grid": asdict(self)}}


def _key(axis: str) -> str:
    return f"{axis[0]}axis{axis[1:]}"


def wrapped(figure: Chart, width: int) -> Chart:
    """Return the figure with as many panels to a row as fit `width` pixels, in rows as even as they
    can be.
    """
    if "grid" not in (meta := figure.layout.get("meta", {})):
        return figure
    grid = Grid(**meta["grid"])
    if (fit := max(1, (width - grid.labels) // grid.narrowest)) >= grid.across:
        return figure
    rows = -(-grid.count // fit)
    across = -(-grid.count // rows)
    grid = replace(grid, across=across, spacing=grid.spacing * grid.across / across)
    layout = deepcopy(figure.layout)
    layout["margin"]["t"] += _LEGEND_LINE * (_legend_lines(figure, width) - 1)
    return Chart(figure.data, grid._placed(layout))


def _legend_lines(figure: Chart, width: int) -> int:
    """Count the lines that the legend takes at this width, since Plotly makes no room for them
    above a panel's title.
    """
    names = [t["name"] for t in figure.data if t.get("name") and t.get("showlegend", True)]
    in_a_line = max(1, width // (50 + 6 * max(map(len, names), default=0)))
    return max(1, -(-len(names) // in_a_line))
