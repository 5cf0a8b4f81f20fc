"""The width of the visitor's screen, which only the browser knows."""

from pathlib import Path

import streamlit as st

from noisyag_core.views.charts.style import SAVING

WIDTHS = (320, 460, 620, 780, 940)
"""A page is laid out for the greatest of these that fits, so few changes of size redraw it."""


def watch() -> None:
    script = Path(__file__).with_name("screen.js").read_text(encoding="utf-8")
    measure = st.components.v2.component("screen", js=SAVING + script)
    known = {"widths": WIDTHS, "width": width()}
    with st.container(key="scripts"):
        measure(key="screen", data=known, on_width_change=lambda: None)


def width() -> int:
    told = st.session_state.get("screen", {}).get("width")
    return told if told in WIDTHS else WIDTHS[-1]
