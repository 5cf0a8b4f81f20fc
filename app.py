"""The dashboard. Start it with `python start.py`, `noisyag app` or `streamlit run app.py`."""

import streamlit as st

from noisyag_core.views.ui import SHELL
from noisyag_core.views.ui.visitor import announce, middleware

app = st.App(SHELL, middleware=middleware(), lifespan=announce)
