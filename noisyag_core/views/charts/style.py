"""What all charts share: colours, escaped text and a grid of panels."""

import html
import textwrap
from collections.abc import Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Any

import plotly.graph_objects as go

PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),  # Okabe and Ito
    *("#7B68C8", "#999933", "#AA4499", "#44AA99"),
)
BLUE, ORANGE, RED, GREY = PALETTE[0], PALETTE[1], PALETTE[5], "#8C8C8C"
SHARES = [[0, "#F5F9FC"], [0.05, "#DCEBF6"], [0.25, "#9CC6E4"], [1, "#005A8F"]]
"""Steep near zero, so that a small share off the diagonal can be seen."""
LEGEND = {"orientation": "h", "y": 1, "yanchor": "top", "yref": "container", "x": 0}
SAVING = (files("noisyag_core.views.charts") / "saving.js").read_text(encoding="utf-8")
"""The script that lets each chart of a page be downloaded."""


def colour(code: int) -> str:
    """A class's colour, which is the same in every chart."""
    return PALETTE[code % len(PALETTE)]


def faint(solid: str) -> str:
    red, green, blue = bytes.fromhex(solid[1:])
    return f"rgba({red},{green},{blue},0.18)"


def text(value: object, longest: int = 200) -> str:
    """Users' text as Plotly must be given it. Every chart passes it through here."""
    shown = " ".join(str(value).split())
    return html.escape(shown if len(shown) <= longest else f"{shown[: longest - 1]}…", quote=False)


@lru_cache(maxsize=8192)
def paragraph(value: str) -> str:
    return "<br>".join(map(text, textwrap.wrap(value[:400], 60, max_lines=5, placeholder="…")))


def named_axis(names: Sequence[object], longest: int = 16) -> dict[str, Any]:
    """An axis with one place for each name, so that names like "1" and "10" stay categories."""
    ticks = [text(name, longest) for name in names]
    return {"type": "category", "tickvals": list(range(len(names))), "ticktext": ticks} | {
        "categoryorder": "array",
        "categoryarray": list(range(len(names))),
        "showgrid": False,
        "ticks": "",
        "automargin": True,
        "fixedrange": True,
    }


def figure(traces: Sequence[Any], height: float, **layout: Any) -> go.Figure:
    base = {"height": height, "margin": {"l": 8, "r": 8, "t": 36, "b": 8}, "legend": LEGEND}
    return go.Figure(traces, {**base, "template": "none", **layout})


class Grid:
    """Titled panels, `across` to a row, each with axes of its own. Heights are in pixels."""

    def __init__(self, count: int, across: int, height: int, gap: int, spacing: float) -> None:
        self.across, self.spacing = across, spacing
        self.rows = -(-count // across)
        self.height = self.rows * (height + gap) - gap
        self._own, self._pitch = height / self.height, (height + gap) / self.height
        self.layout: dict[str, Any] = {"annotations": []}

    def panel(self, index: int, title: str, x: dict[str, Any], y: dict[str, Any]) -> dict[str, str]:
        """Add a panel, and return the axes that its traces name."""
        row, column = divmod(index, self.across)
        pitch = (1 + self.spacing) / self.across
        left, top = column * pitch, 1 - row * self._pitch
        right, suffix = min(1, left + pitch - self.spacing), index + 1 if index else ""
        self.layout[f"xaxis{suffix}"] = {**x, "domain": [left, right], "anchor": f"y{suffix}"}
        bottom = max(0, top - self._own)
        self.layout[f"yaxis{suffix}"] = {**y, "domain": [bottom, top], "anchor": f"x{suffix}"}
        place = {"x": (left + right) / 2, "y": top, "xref": "paper", "yref": "paper"}
        anchors = {"xanchor": "center", "yanchor": "bottom", "yshift": 2, "showarrow": False}
        self.layout["annotations"].append({"text": title, "font": {"size": 13}, **place, **anchors})
        return {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}
