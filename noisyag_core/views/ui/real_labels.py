"""The benchmark's real labels in one click, and what to do when their gold did not arrive."""

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import list_datasets
from noisyag_core.project.catalog import CATALOG, PILOT, awaits_gold, get_dataset
from noisyag_core.views.ui.sidebar import choose
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import file_size
from noisyag_core.workspace import access


def offer(dataset: Dataset) -> None:
    """On simulated data, offer the pilot."""
    if dataset.simulated:
        _button(PILOT, "real labels")


def missing_gold(dataset: Dataset) -> None:
    """If this is the pilot without its gold, say so, and offer both ways to labels with gold."""
    if not (access.may_write() and awaits_gold(dataset.name)):
        return
    say("AG News could not be reached on Hugging Face, so the pilot has no gold.", "problem")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Try again", icon=":material/refresh:"):
            _get(PILOT)
        _button("noisyag-10k", "noisyag-10k, which has its own gold")


def _button(name: str, what: str) -> None:
    if name in list_datasets():
        st.button(f"Open {what}", on_click=choose, args=[name], icon=":material/arrow_forward:")
    elif access.may_write():
        label = f"Get {what} ({file_size(CATALOG[name].size)})"
        if st.button(label, icon=":material/download:"):
            _get(name)


def _get(name: str) -> None:
    with explained(), st.spinner("Downloading and checking", show_time=True):
        choose(get_dataset(name).name)
        st.rerun()
