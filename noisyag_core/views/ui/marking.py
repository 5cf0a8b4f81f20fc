"""The control that marks a stored dataset's models, its classes as a scale, and their shares."""

import streamlit as st

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import scale_hint, scale_notes
from noisyag_core.data.roles import set_roles
from noisyag_core.stats.class_shares import Stated
from noisyag_core.views.ui import navigation
from noisyag_core.views.ui.text import explained, notes
from noisyag_core.wording import listed


def _can_change(dataset: Dataset) -> bool:
    return not store.is_built_in(dataset.name) and navigation.is_open("data")


def offer_order(dataset: Dataset) -> None:
    """Where the labels look like ratings, a link to the control."""
    if _can_change(dataset) and scale_hint(dataset):
        label = "Mark the classes as a scale, under What you know"
        navigation.link("data", label, data=store.shortest_address(dataset))


def form(dataset: Dataset) -> None:
    """Draws nothing for a dataset that cannot be changed."""
    if not _can_change(dataset):
        return
    st.subheader("What you know", anchor=False)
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
        notes([order, *scale_notes(dataset)])
        shares = st.text_input(
            "The true shares of the classes, if you know them",
            _typed(dataset.class_shares),
            placeholder="equal, or A=0.7,B=0.3",
            help="They improve the ranking of suspects, the consensus and guided training.",
        )
        if st.form_submit_button("Save"):
            with explained():
                set_roles(
                    dataset, models=models, ordered=ordered, class_shares=shares.strip() or "none"
                )
                st.toast("Saved.")
                st.rerun()


def _typed(shares: Stated) -> str:
    if shares is None or isinstance(shares, str):
        return shares or ""
    return ",".join(f"{name}={share:.4g}" for name, share in shares.items())
