"""The pages, and links between them."""

from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import streamlit as st

from noisyag_core.analysis.explore import packed, unpacked
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import list_datasets, load_dataset, name_of
from noisyag_core.views.subject import Subject
from noisyag_core.views.ui import dashboard_folder
from noisyag_core.views.ui.text import explained
from noisyag_core.workspace import access


class Page(NamedTuple):
    """One entry of the menu. Its script is `pages/NAME.py`.

    Attributes:
        icon: The name of a Material icon.
        group: The heading that it stands under.
        served: Whether a classroom opens it to visitors.
        trains: Whether it needs torch.
        needs: What a dataset must have to fill it, as a key of `_NEEDS`.
    """

    title: str
    icon: str
    group: str
    served: bool = False
    trains: bool = False
    needs: str = ""


_NEEDS: dict[str, Callable[[Dataset], object]] = {
    "": lambda dataset: True,
    "texts": lambda dataset: dataset.has_texts,
    "texts or vectors": lambda dataset: dataset.has_texts or dataset.vectors,
    "single annotators' labels": lambda dataset: dataset.annotators,
    "two classes or more": lambda dataset: len(dataset.classes) > 1,
}
_SEE, _IMPROVE = "See the noise", "Improve the labels"
_TRAIN, _LEARN, _UNUSABLE = "Train and compare", "Learn", "Not for this dataset"
PAGES = {
    "overview": Page("Overview", "dashboard", _SEE, served=True),
    "explore": Page("Explore", "explore", _SEE, served=True, needs="texts"),
    "annotators": Page(
        "Annotators", "groups", _SEE, served=True, needs="single annotators' labels"
    ),
    "judges": Page("Models", "smart_toy", _SEE, served=True),
    "noise": Page("Noise", "grid_on", _SEE, served=True, needs="two classes or more"),
    "dependence": Page("Dependence", "bubble_chart", _SEE, served=True, needs="texts or vectors"),
    "review": Page("Review", "fact_check", _IMPROVE),
    "quality": Page("Quality", "timeline", _IMPROVE),
    "data": Page("Data", "database", _IMPROVE),
    "papers": Page("Papers", "article", _TRAIN, trains=True),
    "train": Page("Train", "monitoring", _TRAIN, served=True, trains=True, needs="texts"),
    "replay": Page("Replay", "movie", _TRAIN, served=True, trains=True, needs="texts"),
    "compare": Page("Compare", "leaderboard", _TRAIN, served=True, trains=True, needs="texts"),
    "sent": Page("SENT", "filter_alt", _TRAIN, served=True, trains=True, needs="texts"),
    "lesson": Page("Lesson", "school", _LEARN, served=True, trains=True),
}
"""Every page, in the menu's order."""
_LONGEST_LINK = 30_000


def is_open(name: str) -> bool:
    return PAGES[name].served or not access.is_classroom()


def lacking(name: str, dataset: Dataset) -> str:
    """Return what a page needs and this dataset lacks, in words, or "" if it can fill the page."""
    needs = PAGES[name].needs
    return "" if _NEEDS[needs](dataset) else needs


def page(name: str) -> Any:
    script = dashboard_folder() / "pages" / f"{name}.py"
    return st.Page(
        script,
        title=PAGES[name].title,
        icon=f":material/{PAGES[name].icon}:",
        default=name == "overview",
    )


def land(name: str) -> None:
    """A student who opens the bare address starts at the lesson: Overview gives answers away."""
    is_new = "shown" not in st.session_state and "labels" not in st.query_params
    if access.is_classroom() and name == "overview" and is_new:
        st.switch_page(page("lesson"), query_params=st.query_params.to_dict())


def menu(dataset: Dataset) -> None:
    """List the open pages by group, and last those that the dataset cannot fill.

    A classroom has the lesson first.
    """
    groups = {
        name: _UNUSABLE if lacking(name, dataset) else PAGES[name].group
        for name in filter(is_open, PAGES)
    }
    rank = {_LEARN: -1 if access.is_classroom() else 0, _UNUSABLE: 1}
    names = sorted(groups, key=lambda name: rank.get(groups[name], 0))
    for group, members in groupby(names, key=groups.__getitem__):
        with st.container(key="unusable" if group == _UNUSABLE else None, gap=None):
            st.caption(group)
            for name in members:
                st.page_link(page(name), query_params=st.session_state["shown"])


def link(name: str, label: str, **choices: Any) -> None:
    """`choices` go into the URL, as in `data="demo"`. Without `data`, so do the sidebar's."""
    if "data" not in choices:
        choices = st.session_state["shown"] | choices
    if is_open(name) and name_of(choices["data"]) in list_datasets():
        st.page_link(page(name), label=label, icon=":material/arrow_forward:", query_params=choices)


def link_to_items(name: str, label: str, ids: pd.Series, about: str, subject: Subject) -> None:
    """Open a page on some items, if they are the subject's and few enough for a URL."""
    if name_of(subject.data) not in list_datasets():
        return
    dataset = load_dataset(subject.data)
    rows = np.flatnonzero(dataset.items["item"].isin(ids))
    if dataset.has_texts and len(rows) and len(picked := packed(dataset, rows)) < _LONGEST_LINK:
        labels = {"labels": subject.labels} if subject.labels else {}
        view = (
            st.session_state["shown"] if subject.data == st.session_state["shown"]["data"] else {}
        )
        link(name, label, **view | {"data": subject.data} | labels, picked=picked, about=about)


def picked_items(dataset: Dataset) -> np.ndarray | None:
    """The rows that the URL picks, if it does."""
    with explained():
        return unpacked(dataset, text) if (text := st.query_params.get("picked")) else None
    return None
