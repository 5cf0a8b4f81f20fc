"""The dashboard. Start it with `make run`, `noisyag app` or `streamlit run app.py`."""

import streamlit as st

from noisyag_core.ui import SHELL
from noisyag_core.ui.guard import middleware

app = st.App(SHELL, middleware=middleware())
