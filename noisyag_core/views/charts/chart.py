"""A chart as plain data.

A `go.Figure` checks and copies every property, which costs more than a page's statistics do.
"""

from dataclasses import dataclass
from typing import Any, Literal

import plotly.graph_objects as go


@dataclass(frozen=True)
class Chart:
    """Traces and a layout as plotly.js reads them, with none of the Python shorthands.

    It is never changed in place, so visitors can share one.
    """

    data: list[dict[str, Any]]
    layout: dict[str, Any]

    def with_layout(self, **changes: Any) -> "Chart":
        """Return a copy with these layout properties.

        A dictionary adds to the one that is there.
        """
        merged = {
            name: self.layout.get(name, {}) | value if isinstance(value, dict) else value
            for name, value in changes.items()
        }
        return Chart(self.data, self.layout | merged)

    def with_line(self, axis: Literal["x", "y"], at: float, **look: Any) -> "Chart":
        """Add a line across the chart, at this value of the axis."""
        other = "y" if axis == "x" else "x"
        place = {f"{axis}ref": axis, f"{axis}0": at, f"{axis}1": at}
        across = {f"{other}ref": f"{other} domain", f"{other}0": 0, f"{other}1": 1}
        line = {"type": "line", **place, **across, **look}
        return self.with_layout(shapes=[*self.layout.get("shapes", ()), line])

    def with_selected(self, trace: int, point: int) -> "Chart":
        data = [*self.data]
        data[trace] = data[trace] | {"selectedpoints": [point]}
        return Chart(data, self.layout)

    def figure(self) -> go.Figure:
        return go.Figure(self.data, self.layout)
