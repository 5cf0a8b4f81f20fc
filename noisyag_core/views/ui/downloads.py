"""Downloads, each of which says what it holds on its button and in its file's name."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from noisyag_core.views.subject import Subject
from noisyag_core.workspace.exports import WRITERS

_FORMATS = {".xlsx": "Excel", ".csv": "CSV", ".jsonl": "JSON Lines"}


def subject() -> Subject:
    return st.session_state.get("subject", Subject())


def download(label: str, content: Callable[[], bytes | str], name: str, suffix: str) -> None:
    """The `label` is read as Markdown. The file's name starts with the page's subject."""
    st.download_button(
        label,
        content,
        subject().file(name) + suffix,
        key=f"download {name}{suffix}",
        type="tertiary",
        icon=":material/download:",
        on_click="ignore",
    )


def download_table(
    label: str, table: Callable[[], pd.DataFrame], name: str, key: str | None = None
) -> None:
    """The same for a table, in a choice of formats."""

    def content(suffix: str) -> bytes:
        return WRITERS[suffix](table())

    with st.popover(label, type="tertiary", icon=":material/download:"):
        with st.container(horizontal=True):
            for suffix, title in _FORMATS.items():
                st.download_button(
                    title,
                    partial(content, suffix),
                    subject().file(name) + suffix,
                    key=f"download table {key or name}{suffix}",
                    on_click="ignore",
                )
        st.caption(
            "Excel and JSON Lines hold ids and texts exactly. CSV puts an apostrophe before a cell "
            "that a spreadsheet would run as a formula, such as `-Xy0` or `+1`."
        )
