"""Everything that reaches around Streamlit. Its half in the browser is `browser.js`.

Each piece says what a user would miss without it, and `tests/views/test_place.py` tries it.
"""

from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.style import SAVING

WIDTHS = (320, 460, 620, 780, 940)
"""A page is laid out for the greatest of these that fits, so few changes of size redraw it."""


def watch() -> None:
    """Run `browser.js` and the charts' menu in the visitor's tab."""
    script = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    measure = st.components.v2.component("screen", js=SAVING + script)
    known = {"widths": WIDTHS, "width": width()}
    with st.container(key="scripts"):
        measure(key="screen", data=known, on_width_change=lambda: None)


def width() -> int:
    """Return the page's width in pixels. Without it, a phone would get four panels in a row."""
    told = st.session_state.get("screen", {}).get("width")
    return told if told in WIDTHS else WIDTHS[-1]


class UncheckedFigure(go.Figure):
    """Hands a chart to Streamlit without Plotly's check, which would delay every slider's answer.

    Streamlit checks and copies each property of a dictionary, but takes a figure's `to_dict` on
    trust. So this has nothing else of a figure. `tests/visiting.py` makes the check instead, on
    every chart of every page that a test opens.
    """

    def __init__(self, chart: Chart) -> None:
        self._chart = chart

    def to_dict(self) -> dict[str, Any]:
        return {"data": self._chart.data, "layout": self._chart.layout}
