"""The dashboard. Start it with `make run`, `noisyag app` or `streamlit run app.py`."""

import streamlit as st

from noisyag_core.ui import SHELL

app = st.App(SHELL)
