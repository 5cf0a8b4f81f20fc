"""The controls for what a user knows of a stored dataset: its models, its gold and its classes."""

from typing import Literal

import streamlit as st

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.hints import scale_hint, scale_notes
from noisyag_core.data.roles import set_roles
from noisyag_core.labels.sampling import gold_covers_nearly_all
from noisyag_core.stats.class_shares import Stated
from noisyag_core.stats.counts import NONE
from noisyag_core.views.ui import navigation
from noisyag_core.views.ui.text import explained, notes
from noisyag_core.wording import counted, listed

_GOLD_IS: dict[Literal["random", "targeted"], str] = {
    "random": "At random",
    "targeted": "For being easy, hard or suspect",
}


def _can_change(dataset: Dataset) -> bool:
    return not store.is_built_in(dataset.name) and navigation.is_open("data")


def offer_order(dataset: Dataset) -> None:
    """Where the labels look like ratings, point to the control that makes the classes a scale."""
    if _can_change(dataset) and scale_hint(dataset):
        label = "Mark the classes as a scale, under What you know"
        navigation.link("data", label, data=store.shortest_address(dataset))


def _has_some_gold(dataset: Dataset) -> bool:
    return bool((dataset.gold != NONE).any()) and not gold_covers_nearly_all(dataset)


def ask_about_gold(dataset: Dataset) -> None:
    """Ask how the items with gold were chosen, until the user has said."""
    if dataset.gold_is or not (_can_change(dataset) and _has_some_gold(dataset)):
        return
    items = counted(int((dataset.gold != NONE).sum()), "item")
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.markdown(f"How did you choose the {items} with gold?", width="content")
        for how, title in _GOLD_IS.items():
            if st.button(title, f"gold is {how} {hash(dataset)}"):
                with explained():
                    set_roles(dataset, gold_is=how)
                    st.rerun()


def form(dataset: Dataset) -> None:
    """Ask what the user knows about the dataset, unless it cannot be changed."""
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
        gold_is = dataset.gold_is
        if _has_some_gold(dataset):
            gold_is = st.radio(
                "The items with gold were chosen",
                _GOLD_IS,
                [*_GOLD_IS].index(gold_is) if gold_is else None,
                _GOLD_IS.__getitem__,
                help="Only gold that was drawn at random stands for the other items.",
            )
        if st.form_submit_button("Save"):
            with explained():
                set_roles(
                    dataset,
                    models=models,
                    ordered=ordered,
                    class_shares=shares.strip() or "none",
                    gold_is=None if gold_is == dataset.gold_is else gold_is,
                )
                st.toast("Saved.")
                st.rerun()


def _typed(shares: Stated) -> str:
    if shares is None or isinstance(shares, str):
        return shares or ""
    return ",".join(f"{name}={share:.4g}" for name, share in shares.items())
