"""Downloads, each of which says what it holds on its button and in its file's name."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from noisyag_core.views.subject import Subject
from noisyag_core.views.ui.text import explained, notes
from noisyag_core.workspace.exports import WRITERS, excel_problem

_FORMATS = {".xlsx": "Excel", ".csv": "CSV", ".jsonl": "JSON Lines"}


def subject() -> Subject:
    return st.session_state.get("subject", Subject())


def download(label: str, content: Callable[[], bytes | str], name: str, suffix: str) -> None:
    """Offer a file whose name starts with the page's dataset and labels. The `label` is read as
    Markdown.
    """
    st.download_button(
        label,
        content,
        subject().file(name) + suffix,
        key=f"download {name}{suffix}",
        type="tertiary",
        icon=":material/download:",
        on_click="ignore",
    )


@st.fragment
def download_table(
    label: str, table: Callable[[], pd.DataFrame], name: str, key: str | None = None
) -> None:
    """Offer a table in a choice of formats.

    A download that fails cannot say why. So the table is made and tried as the menu opens.
    """
    key = f"download table {key or name}"
    menu = st.popover(
        label, type="tertiary", icon=":material/download:", key=key, on_change="rerun"
    )
    if not menu.open:
        return
    with menu, explained():
        problem = excel_problem(made := table())
        with st.container(horizontal=True):
            for suffix, title in _FORMATS.items():
                st.download_button(
                    title,
                    partial(WRITERS[suffix], made),
                    subject().file(name) + suffix,
                    key=key + suffix,
                    on_click="ignore",
                    disabled=bool(problem) and suffix == ".xlsx",
                )
        notes([problem])
        st.caption(
            "Excel and JSON Lines hold ids and texts exactly. CSV puts an apostrophe before a cell "
            "that a spreadsheet would run as a formula, such as `-Xy0` or `+1`."
        )
