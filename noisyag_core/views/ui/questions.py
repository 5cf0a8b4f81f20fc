"""The table that compares the questions of one file."""

import streamlit as st

from noisyag_core.analysis.questions import compare_questions
from noisyag_core.data.dataset import Dataset
from noisyag_core.views.ui import tables
from noisyag_core.views.ui.text import explained, say


def comparison(dataset: Dataset) -> None:
    """Nothing is drawn for a dataset that is no question."""
    if not dataset.parent:
        return
    st.subheader("All the questions", anchor=False)
    with explained(), st.spinner("Comparing the questions"):
        result = compare_questions(dataset)
        say(result.finding)
        titles = {"alpha": "α", "95% from": "95% from", "to": "to"}
        columns = {k: st.column_config.NumberColumn(v, format="%.2f") for k, v in titles.items()}
        rows = result.table()
        shares = [
            name for name in ("agreement", "wrong labels", "at least", "at most") if name in rows
        ]
        tables.table(
            rows.astype(dict.fromkeys(shares, float)), "questions", shares, column_config=columns
        )
