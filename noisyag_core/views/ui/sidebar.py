"""The choice of dataset and label set, which every page shares and the URL holds."""

from typing import NamedTuple, NoReturn

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import DEMO, list_datasets, load_dataset, review_log
from noisyag_core.labels.label_sets import (
    default_label_set,
    label_set,
    label_set_names,
    reviewed_name,
    synthetic_kinds,
    unreviewed_name,
)
from noisyag_core.views.ui import navigation
from noisyag_core.views.ui.text import explained, say
from noisyag_core.workspace import access

_PER_VIEW = ("rate", "x", "who", "step", "class", "classes")
"""The pages' choices that mean nothing for another dataset or label set."""


class View(NamedTuple):
    dataset: Dataset
    labels: str


def choose(data: str, labels: str | None = None) -> None:
    """Change the view from a callback, or before a rerun."""
    st.session_state["wanted"] = {"data": data, "labels": labels}


def draw() -> None:
    state = st.session_state
    shown = state.get("shown", {})
    in_url = {name: st.query_params.get(name) for name in ("data", "labels")}
    edited = any(value and value != shown.get(name) for name, value in in_url.items())
    wanted = state.pop("wanted", in_url if edited else shown)

    names = list_datasets()
    dataset = load_dataset(names[0] if names else DEMO)
    with explained():
        dataset = load_dataset(wanted.get("data") or shown.get("data") or dataset.name)
    labels = default_label_set(dataset)
    with explained(), st.spinner("Preparing the labels"):
        labels = label_set(dataset, wanted.get("labels") or labels).name
    now = {"data": dataset.name, "labels": labels}
    if shown and now != shown:
        for name in _PER_VIEW:
            state.pop(name, None)
    state.update(shown=now, chosen_data=dataset.name, chosen_labels=labels)
    if now != in_url:
        st.query_params.update(now)

    st.sidebar.selectbox(
        "Dataset",
        names,
        key="chosen_data",
        format_func=lambda name: f"{name} (simulated)" if name == DEMO else name,
        on_change=lambda: choose(state["chosen_data"]),
    )
    st.sidebar.selectbox(
        "Label set",
        offered_labels(dataset, labels),
        key="chosen_labels",
        accept_new_options=True,
        on_change=lambda: choose(dataset.name, state["chosen_labels"]),
        help="Pick one, or type synthetic noise such as `uniform:0.3` or `ntm:worst`.",
    )
    if access.is_classroom():
        st.sidebar.caption("Classroom: your sliders are your own, and small runs are shared.")


def offered_labels(dataset: Dataset, chosen: str) -> list[str]:
    names, first = label_set_names(dataset), default_label_set(dataset)
    synthetic = [f"{kind}:{first}" for kind in synthetic_kinds(dataset) if first in names]
    corrected = [unreviewed_name(chosen), reviewed_name(chosen)] * review_log(dataset).exists()
    return list(dict.fromkeys([first, *names[:8], *corrected, *synthetic, chosen, *names]))


def begin(title: str, shows_data: bool = True) -> View:
    """Draw a page's title, and return what the sidebar has chosen."""
    shown = st.session_state["shown"]
    view = View(load_dataset(shown["data"]), shown["labels"])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        if view.dataset.simulated and shows_data:
            st.badge("Simulated data", color="orange", icon=":material/science:")
    return view


def unsupported(page: str, reason: str) -> NoReturn:
    """End a page that this dataset cannot fill, with links to those that can."""
    say(reason, "problem")
    if "noisyag-pilot" in list_datasets():
        navigation.link(page, "See this page on noisyag-pilot", data="noisyag-pilot")
    else:
        navigation.link("data", "Get noisyag-pilot, which has texts and three labels for each")
    navigation.link(page, "See this page on the simulated demo", data=DEMO)
    st.stop()
