"""A table's download, in a choice of formats."""

from collections.abc import Callable
from functools import partial

import pandas as pd
import streamlit as st

from noisyag_core.workspace.exports import WRITERS

_FORMATS = {".xlsx": "Excel", ".csv": "CSV", ".jsonl": "JSON Lines"}


def download_table(label: str, table: Callable[[], pd.DataFrame], name: str) -> None:
    """The file's `name` is ours, never a user's."""

    def content(suffix: str) -> bytes:
        return WRITERS[suffix](table())

    with st.popover(label, type="tertiary", icon=":material/download:"):
        with st.container(horizontal=True):
            for suffix, title in _FORMATS.items():
                file = name + suffix
                key = f"download table {file}"
                st.download_button(
                    title, partial(content, suffix), file, key=key, on_click="ignore"
                )
        st.caption(
            "Excel and JSON Lines hold ids and texts exactly. CSV puts an apostrophe before a cell "
            "that a spreadsheet would run as a formula, such as `-Xy0` or `+1`."
        )
