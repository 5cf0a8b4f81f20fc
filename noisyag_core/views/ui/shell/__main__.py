"""The script that Streamlit runs: the navigation, the sidebar and then the chosen page."""

from pathlib import Path

import streamlit as st

from noisyag_core import messages
from noisyag_core.runs import visitors
from noisyag_core.views.ui import browser, navigation, sidebar, visitor
from noisyag_core.views.ui.text import explained, say
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.devices import has_torch

visitors.identify = visitor.identify
st.set_page_config(page_icon="🏷️", layout="wide", initial_sidebar_state=260)
st.html(Path(__file__).parents[1] / "style.css")
page = st.navigation([navigation.page(name) for name in navigation.PAGES], position="hidden")
name = st.session_state["page"] = page.url_path or "overview"
navigation.land(name)
st.set_page_config(page_title=f"{page.title} · NoisyAG")
browser.watch()
with explained():
    sidebar.draw()
    if not navigation.is_open(name):
        st.title(page.title, anchor=False)
        raise access.refusal("open this page")
    if navigation.PAGES[name].trains and not has_torch():
        say(messages.machine.no_torch(), "problem")
    page.run()
