"""The choice of dataset and label set, which every page shares and the URL holds."""

from contextlib import suppress
from typing import NamedTuple, NoReturn

import streamlit as st

from noisyag_core.data import folders, store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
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
from noisyag_core.wording import quoted
from noisyag_core.workspace import access

_PER_VIEW = (
    "rate",
    "x",
    "who",
    "step",
    "class",
    "classes",
    "judge",
    "against",
    "failing",
    "by",
    "advised",
)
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
    if shown and (now != shown or before != dataset.version_id):
        _forget_choices()
    state.update(shown=now, chosen_data=dataset.name, chosen_labels=labels)
    if now != in_url:
        st.query_params.update(now)

    st.sidebar.selectbox(
        "Dataset",
        store.list_datasets(),
        key="chosen_data",
        format_func=title_of,
        on_change=lambda: choose(state["chosen_data"]),
    )
    if (newest := folders.newest_version(dataset.name)) > 1 and not access.is_classroom():
        state["chosen_version"] = dataset.version
        st.sidebar.selectbox(
            "Version",
            range(newest, 0, -1),
            key="chosen_version",
            format_func=lambda number: f"{number} (newest)" if number == newest else str(number),
            on_change=lambda: choose(f"{dataset.name}@{state['chosen_version']}", labels),
        )
    st.sidebar.selectbox(
        "Label set",
        offered_labels(dataset, labels),
        key="chosen_labels",
        accept_new_options=True,
        on_change=lambda: choose(address, state["chosen_labels"]),
        help="Pick one, or type synthetic noise such as `uniform:0.3` or `ntm:worst`.",
    )
    if access.is_classroom():
        st.sidebar.caption("Classroom: your sliders are your own, and small runs are shared.")


def _first_that_opens(addresses: list[str | None]) -> Dataset:
    """If that is not the first of them, the page says why."""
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
    """The data changed under an open tab. A new run drops the click that was meant for the old."""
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
    for name in _PER_VIEW:
        st.session_state.pop(name, None)


def title_of(name: str) -> str:
    if store.is_built_in(name):
        return f"{name} (simulated)"
    with suppress(InputError):
        parent = folders.read_header(name, folders.newest_version(name)).parent
        return f"{parent} › {name.removeprefix(f'{parent}.')}" if parent else name
    return f"{name} (damaged)"


def offered_labels(dataset: Dataset, chosen: str) -> list[str]:
    names, first = label_set_names(dataset), default_label_set(dataset)
    synthetic = [f"{kind}:{first}" for kind in synthetic_kinds(dataset) if first in names]
    corrected = [unreviewed_name(chosen), reviewed_name(chosen)] * store.review_log(
        dataset
    ).exists()
    return list(dict.fromkeys([first, *names[:8], *corrected, *synthetic, chosen, *names]))


def begin(title: str, shows_data: bool = True) -> View:
    """Draw a page's title, and return what the sidebar has chosen."""
    address, *_ = st.session_state["version"]
    view = View(store.load_dataset(address), st.session_state["shown"]["labels"])
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False, width="content")
        if view.dataset.simulated and shows_data:
            st.badge("Simulated data", color="orange", icon=":material/science:")
        if not store.is_default(address) and shows_data:
            st.badge(f"Earlier version: {view.dataset.version}", icon=":material/history:")
    return view


def unsupported(page: str, reason: str) -> NoReturn:
    """End a page that this dataset cannot fill, with links to those that can."""
    say(reason, "problem")
    if "noisyag-pilot" in store.list_datasets():
        navigation.link(page, "See this page on noisyag-pilot", data="noisyag-pilot")
    else:
        navigation.link("data", "Get noisyag-pilot, which has texts and three labels for each")
    navigation.link(page, "See this page on the simulated demo", data=store.DEMO)
    st.stop()
