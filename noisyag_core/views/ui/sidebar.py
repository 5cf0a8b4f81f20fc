"""The choice of dataset and label set, which every page shares and the URL holds."""

from contextlib import suppress
from typing import NamedTuple, NoReturn

import streamlit as st

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import label_sets
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import (
    default_label_set,
    label_set,
    label_set_names,
    reviewed_name,
    synthetic_kinds,
    unreviewed_name,
)
from noisyag_core.labels.saved import saved_names
from noisyag_core.views.subject import Subject
from noisyag_core.views.ui import marking, navigation, widgets
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import quoted
from noisyag_core.workspace import access

_ONLY_IN_URL = (
    "matrix",
    "picked",
    "about",
    "item",
    "fix",
    "runs",
    "round",
    "pattern",
    "beside",
    "doubt",
)
"""The choices that mean nothing on other data or labels, and that no widget is bound to."""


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

    dataset = _first_that_opens([wanted.get("data"), shown.get("data"), *store.list_datasets()])
    before, state["version"] = state.get("version"), dataset.version_id
    address = store.shortest_address(dataset)
    if before and wanted is shown and before != dataset.version_id:
        _start_afresh(dataset, before)
    if notice := state.pop("notice", None):
        say(notice, "problem")
    labels = default_label_set(dataset)
    with explained(), st.spinner("Preparing the labels"):
        labels = label_set(dataset, wanted.get("labels") or labels).name
    now = {"data": address, "labels": labels}
    # The choices in a link that was just followed are meant for the new view, and stay.
    if shown and not edited and (now != shown or before != dataset.version_id):
        _forget_choices()
    state.update(shown=now, chosen_data=dataset.name, chosen_labels=labels)
    if now != in_url:
        st.query_params.update(now)

    with st.sidebar:
        st.html('<p class="product">NoisyAG</p>')
        _pickers(dataset, labels)
        with st.container(key="menu", gap=None):
            navigation.menu(dataset)
        if access.is_classroom():
            st.caption("Classroom: your sliders, answers and runs are your own.")


def _pickers(dataset: Dataset, labels: str) -> None:
    state, address = st.session_state, store.shortest_address(dataset)
    st.selectbox(
        "Dataset",
        store.list_datasets(),
        key="chosen_data",
        format_func=title_of,
        on_change=lambda: choose(state["chosen_data"]),
    )
    if (newest := store.newest_version(dataset.name)) > 1 and not access.is_classroom():
        state["chosen_version"] = dataset.version
        st.selectbox(
            "Version",
            range(newest, 0, -1),
            key="chosen_version",
            format_func=lambda number: f"{number} (newest)" if number == newest else str(number),
            on_change=lambda: choose(f"{dataset.name}@{state['chosen_version']}", labels),
        )
    st.selectbox(
        "Label set",
        offered_labels(dataset, labels),
        key="chosen_labels",
        format_func=label_sets.title,
        accept_new_options=True,
        on_change=lambda: choose(address, state["chosen_labels"]),
        help="A label set gives each item one label. Pick one, or type a short string: "
        "`uniform:0.3` flips 30% of the labels, and `ntm:worst` is the twin of `worst`.",
    )


def _first_that_opens(addresses: list[str | None]) -> Dataset:
    """Return the first of these datasets that opens, and leave a notice of why an earlier one did
    not.
    """
    errors = []
    for address in filter(None, addresses):
        try:
            if access.is_classroom() and not store.is_default(address):
                raise access.refusal("open another version")
            dataset = store.load_dataset(address)
        except InputError as error:
            errors.append(error)
        else:
            if errors:
                st.session_state["notice"] = str(errors[0])
            return dataset
    raise errors[0] if errors else access.refusal("open any dataset")


def _start_afresh(dataset: Dataset, before: tuple[str, str, str]) -> NoReturn:
    """Draw the page again because its data changed under an open tab. That drops any click that was
    meant for the old data.
    """
    state, name = st.session_state, store.name_of(before[0])
    notice = f"{quoted(name)} was removed or replaced since this page was drawn."
    if same := name == dataset.name and before[1] == dataset.lineage:
        notice = f"{quoted(name)} has changed, and this page now shows version {dataset.version}."
    if name == dataset.name or name not in store.list_datasets():
        state["notice"] = notice
    _forget_choices()
    choose(store.shortest_address(dataset), state["shown"]["labels"] if same else None)
    st.rerun()


def _forget_choices() -> None:
    """Take what belongs to the old view out of the URL. Widgets use `widgets.per_view` instead."""
    for name in st.query_params.to_dict():
        if name in _ONLY_IN_URL or name.startswith(widgets.CLICKED):
            del st.query_params[name]


def title_of(name: str) -> str:
    if store.is_built_in(name):
        return f"{name} (simulated)"
    with suppress(InputError):
        parent = store.read_header(name, store.newest_version(name)).parent
        return f"{parent} › {name.removeprefix(f'{parent}.')}" if parent else name
    return f"{name} (damaged)"


def offered_labels(dataset: Dataset, chosen: str) -> list[str]:
    every, first = label_set_names(dataset), default_label_set(dataset)
    synthetic = [f"{kind}:{first}" for kind in synthetic_kinds(dataset) if first in every]
    is_reviewed = bool(read_checks(dataset).ledger.batches)
    corrected = [unreviewed_name(chosen), reviewed_name(chosen)] if is_reviewed else []
    leading = [first, *every[:8], *saved_names(dataset), *corrected, *synthetic, chosen]
    return list(dict.fromkeys([*leading, *every]))


def begin(title: str, shows_data: bool = True, shows_labels: bool = False) -> View:
    """Draw a page's title, and return what the sidebar has chosen.

    Args:
        shows_data, shows_labels: Whether the page is about that choice. Its downloads then name it.
    """
    address, *_ = st.session_state["version"]
    view = View(store.load_dataset(address), st.session_state["shown"]["labels"])
    st.session_state["subject"] = Subject()
    if shows_data:
        name_downloads(view.dataset, view.labels if shows_labels else "")
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        if view.dataset.simulated and shows_data:
            st.badge("Simulated data", color="orange", icon=":material/science:")
        if not store.is_default(address) and shows_data:
            st.badge(f"Earlier version: {view.dataset.version}", icon=":material/history:")
    if shows_data:
        _stop_if_unusable(view.dataset)
        marking.ask_about_gold(view.dataset)
    return view


def name_downloads(dataset: Dataset, labels: str = "") -> None:
    address = store.shortest_address(dataset)
    st.session_state["subject"] = Subject.of(dataset, labels, address)


def _stop_if_unusable(dataset: Dataset) -> None:
    """End a page that this dataset cannot fill, with links to datasets that can."""
    page = st.session_state["page"]
    if not (lacking := navigation.lacking(page, dataset)):
        return
    say(f"This page needs {lacking}, which {dataset.name} does not have.", "problem")
    if "noisyag-pilot" in store.list_datasets():
        navigation.link(page, "See this page on noisyag-pilot", data="noisyag-pilot")
    else:
        navigation.link("data", "Get noisyag-pilot, which has texts and three labels for each")
    navigation.link(page, "See this page on the simulated demo", data=store.DEMO)
    st.stop()
