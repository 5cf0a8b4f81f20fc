"""Opening a page without a browser."""

import html
import json
from unittest.mock import patch

import plotly.graph_objects as go
import streamlit as st
from plotly.io.json import to_json_plotly
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from noisyag_core.views.ui import SHELL, dashboard_folder
from noisyag_core.views.ui.navigation import PAGES

# AppTest would invent a new cookie at each run, and so a new visitor.
patch.object(type(st.context), "cookies", {}).start()


def visit(page, **query):
    app = AppTest.from_file(str(SHELL), default_timeout=120)
    app.switch_page(str(dashboard_folder() / "pages" / f"{page}.py"))
    app.query_params.update(query)
    # The pages use no packaged component, and the search for them takes longer than a page.
    with patch.object(BidiComponentManager, "discover_and_register_components"):
        app.run()
    assert not app.exception, app.exception[0].stack_trace
    assert app.title[0].value == PAGES[page].title
    for chart in app.get("plotly_chart"):
        assert_plotly_agrees(json.loads(chart.proto.spec))
    return app


def assert_plotly_agrees(chart):
    """Pages skip Plotly's check. It must find no unknown property, and no shorthand to expand."""
    checked = go.Figure(chart)
    for part, sent in zip(
        [checked.layout, *checked.data], [chart["layout"], *chart["data"]], strict=True
    ):
        assert json.loads(to_json_plotly(part.to_plotly_json())) == sent, sent


def said(app, tone):
    bodies = [element.proto.body for element in app.get("html")]
    return " ".join(html.unescape(body) for body in bodies if f"said {tone}" in body)


def press(app, label):
    return next(button for button in app.button if button.label == label).click().run()
