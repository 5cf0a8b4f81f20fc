"""The widgets that pages share."""

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from noisyag_core.views.ui import tables


def page():
    import streamlit as st

    from noisyag_core.views.ui import widgets

    st.text(widgets.select("Class", {"world": "World", "sports": "Sports"}, "class"))


def test_a_late_message_from_the_browser_does_not_undo_what_the_page_chose():
    app = AppTest.from_function(page, default_timeout=60).run()
    on_screen = app.selectbox[0]
    app.query_params["class"] = "sports"
    assert app.run().text[0].value == "sports"
    assert on_screen.set_value("world").run().text[0].value == "sports"

    redrawn = app.selectbox[0]
    assert redrawn.set_value("world").run().text[0].value == "world"
    assert app.selectbox[0].id == redrawn.id


@pytest.mark.parametrize(("letters", "wraps"), [(30, False), (70, True), (900, True)])
def test_a_row_with_a_long_text_is_high_enough_for_streamlit_to_wrap_it(letters, wraps):
    assert (tables._row_height(pd.Series(["a" * letters] * 10), 350) > 64) == wraps
