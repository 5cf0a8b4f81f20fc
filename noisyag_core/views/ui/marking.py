"""The control that marks a stored dataset's models, and its classes as a scale."""

import streamlit as st

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.ordinal import on_neighbours
from noisyag_core.views.ui import navigation
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import listed


def form(dataset: Dataset) -> None:
    """Draws nothing for a dataset that cannot be changed."""
    if store.is_built_in(dataset.name) or not navigation.is_open("data"):
        return
    st.subheader("Models and order", anchor=False)
    with st.form(f"marking {hash(dataset)}"):
        models = st.multiselect(
            "Annotators that are models, not people",
            dataset.annotators,
            dataset.models,
            placeholder="None",
            help="Where there are people, models do not vote in the majority.",
        )
        ordered = st.checkbox("The classes are a scale", dataset.ordered)
        hint = None if dataset.ordered else on_neighbours(dataset.votes())
        say(
            f"{dataset.name} has them in the order {listed(dataset.classes, 12)}. {hint or ''}",
            "note",
        )
        if st.form_submit_button("Save"):
            with explained():
                store.set_roles(dataset, models=models, ordered=ordered)
                st.toast("Saved.")
                st.rerun()
