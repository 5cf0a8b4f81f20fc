"""The pages, and links between them."""

from typing import Any

import streamlit as st

from noisyag_core.data.store import list_datasets, name_of
from noisyag_core.views.dashboard_files import dashboard_folder
from noisyag_core.workspace import access

PAGES = {
    "overview": ("Overview", "dashboard"),
    "annotators": ("Annotators", "groups"),
    "quality": ("Quality", "timeline"),
    "judges": ("Judges", "smart_toy"),
    "noise": ("Noise", "grid_on"),
    "dependence": ("Dependence", "bubble_chart"),
    "train": ("Train", "monitoring"),
    "replay": ("Replay", "movie"),
    "compare": ("Compare", "leaderboard"),
    "sent": ("SENT", "filter_alt"),
    "review": ("Review", "fact_check"),
    "lesson": ("Lesson", "school"),
    "data": ("Data", "database"),
}
SERVED = (
    "overview",
    "annotators",
    "judges",
    "noise",
    "dependence",
    "train",
    "replay",
    "compare",
    "sent",
    "lesson",
)
"""The pages that a classroom serves. A new page is closed to visitors until it is listed here."""


def is_open(name: str) -> bool:
    return name in SERVED or not access.is_classroom()


def page(name: str) -> Any:
    title, icon = PAGES[name]
    script = dashboard_folder() / "pages" / f"{name}.py"
    return st.Page(
        script,
        title=title,
        icon=f":material/{icon}:",
        default=name == "overview",
        visibility="visible" if is_open(name) else "hidden",
    )


def link(name: str, label: str, **choices: str) -> None:
    """`choices` go into the URL, as in `data="demo"`."""
    if is_open(name) and ("data" not in choices or name_of(choices["data"]) in list_datasets()):
        st.page_link(page(name), label=label, icon=":material/arrow_forward:", query_params=choices)
