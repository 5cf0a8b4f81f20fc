"""What all charts share: colours, escaped text and a caption."""

import html
import textwrap
from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from plotly.io import templates

from noisyag_core.views.charts.chart import Chart

PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),  # Okabe and Ito
    *("#7B68C8", "#999933", "#AA4499", "#44AA99"),
)
BLUE, ORANGE, RED, GREY = PALETTE[0], PALETTE[1], PALETTE[5], "#8C8C8C"
SHARES = [[0, "#F5F9FC"], [0.05, "#DCEBF6"], [0.25, "#ADD0EA"], [0.5, "#8DBDE0"]]
SHARES += [[0.56, "#3379AB"], [1, "#004A78"]]
"""Steep near zero, so that a small share off the diagonal can be seen. It is steep again where
neither dark nor white figures could be read."""
LEGEND = {"orientation": "h", "y": 1, "yanchor": "top", "yref": "container", "x": 0}
_NO_TEMPLATE = templates["none"].to_plotly_json()
SAVING = (files("noisyag_core.views.charts") / "saving.js").read_text(encoding="utf-8")
"""The script that lets each chart of a page be downloaded."""


def colour(code: int) -> str:
    """Return a class's colour, which is the same in every chart."""
    return PALETTE[code % len(PALETTE)]


def faint(solid: str) -> str:
    red, green, blue = bytes.fromhex(solid[1:])
    return f"rgba({red},{green},{blue},0.18)"


def text(value: object, longest: int = 200) -> str:
    """Shorten and escape a user's text for Plotly, which reads markup. Every chart must do this."""
    shown = " ".join(str(value).split())
    return html.escape(shown if len(shown) <= longest else f"{shown[: longest - 1]}…", quote=False)


@lru_cache(maxsize=8192)
def paragraph(value: str, width: int = 60, lines: int = 5) -> str:
    found = textwrap.wrap(value[:400], width)
    return "<br>".join(map(text, found[:lines])) + ("…" if len(found) > lines else "")


def named_axis(names: Sequence[object], longest: int = 16) -> dict[str, Any]:
    """Return an axis with one place for each name, so that names like "1" and "10" stay
    categories.
    """
    ticks = [text(name, longest) for name in names]
    return {"type": "category", "tickvals": list(range(len(names))), "ticktext": ticks} | {
        "categoryorder": "array",
        "categoryarray": list(range(len(names))),
        "showgrid": False,
        "ticks": "",
        "automargin": True,
        "fixedrange": True,
    }


def figure(traces: Sequence[Any], height: float, **layout: Any) -> Chart:
    """Return a chart with the shared margins and legend. Each trace is one of Plotly's, or a
    dictionary.
    """
    data = [trace if isinstance(trace, dict) else trace.to_plotly_json() for trace in traces]
    for axis in ("xaxis", "yaxis"):  # With no value to go by, Plotly runs an axis up to 400%.
        is_share = layout.get(axis, {}).get("tickformat", "").endswith("%")
        if is_share and not any(np.any(pd.notna(trace.get(axis[0], 0))) for trace in data):
            layout[axis] = {"range": [0, 1]} | layout[axis]
    base = {"height": height, "margin": {"l": 8, "r": 8, "t": 36, "b": 8}, "legend": LEGEND}
    return Chart(data, {**base, "template": _NO_TEMPLATE, **layout})


def about(chart: Chart, covers: str) -> Chart:
    """Say what the chart covers. A downloaded file carries those words."""
    return chart.with_layout(meta={"about": covers})


def captioned(chart: Chart, caption: Callable[[str], str], file: str) -> Chart:
    """Give `saving.js` the name of the chart's file, and a caption made from what it is `about`."""
    covers = chart.layout.get("meta", {}).get("about", "")
    return chart.with_layout(meta={"caption": text(caption(covers), 400), "file": file})
