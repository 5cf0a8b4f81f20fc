"""The control that marks a stored dataset's models, and its classes as a scale."""

import streamlit as st

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import scale_hint
from noisyag_core.views.ui import navigation
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import listed


def _can_change(dataset: Dataset) -> bool:
    return not store.is_built_in(dataset.name) and navigation.is_open("data")


def offer_order(dataset: Dataset) -> None:
    """Where the labels look like ratings, a link to the control."""
    if _can_change(dataset) and scale_hint(dataset):
        label = "Mark the classes as a scale, under Models and order"
        navigation.link("data", label, data=store.shortest_address(dataset))


def form(dataset: Dataset) -> None:
    """Draws nothing for a dataset that cannot be changed."""
    if not _can_change(dataset):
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
        order = f"{dataset.name} has them in the order {listed(dataset.classes, 12)}."
        say(f"{order} {scale_hint(dataset)}", "note")
        if st.form_submit_button("Save"):
            with explained():
                store.set_roles(dataset, models=models, ordered=ordered)
                st.toast("Saved.")
                st.rerun()
