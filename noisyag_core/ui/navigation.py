"""The pages, and links between them."""

from typing import Any

import streamlit as st

from noisyag_core.dashboard_files import dashboard_folder

PAGES = {
    "overview": ("Overview", "dashboard"),
    "annotators": ("Annotators", "groups"),
    "noise": ("Noise", "grid_on"),
    "dependence": ("Dependence", "bubble_chart"),
    "train": ("Train", "monitoring"),
    "compare": ("Compare", "leaderboard"),
    "sent": ("SENT", "filter_alt"),
    "review": ("Review", "fact_check"),
    "data": ("Data", "database"),
}


def page(name: str) -> Any:
    title, icon = PAGES[name]
    script = dashboard_folder() / "pages" / f"{name}.py"
    return st.Page(script, title=title, icon=f":material/{icon}:", default=name == "overview")


def link(name: str, label: str, **choices: str) -> None:
    """`choices` go into the URL, as in `data="demo"`."""
    st.page_link(page(name), label=label, icon=":material/arrow_forward:", query_params=choices)
