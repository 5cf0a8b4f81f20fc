"""The script that Streamlit runs: the navigation, the sidebar and then the chosen page."""

from pathlib import Path

import streamlit as st

from noisyag_core.views.charts.style import SAVING
from noisyag_core.views.ui import navigation, sidebar
from noisyag_core.views.ui.text import explained
from noisyag_core.workspace import access

st.set_page_config(page_icon="🏷️", layout="wide", initial_sidebar_state=250)
st.html(Path(__file__).with_name("style.css"))
st.sidebar.html(f"<script>{SAVING}</script>", unsafe_allow_javascript=True)
page = st.navigation([navigation.page(name) for name in navigation.PAGES], expanded=True)
st.set_page_config(page_title=f"{page.title} · NoisyAG")
with explained():
    sidebar.draw()
    if not navigation.is_open(page.url_path or "overview"):
        st.title(page.title, anchor=False)
        raise access.refusal("open this page")
    page.run()
