"""The table that compares the questions of one file."""

from functools import partial

import streamlit as st

from noisyag_core.analysis.questions import compare_questions
from noisyag_core.analysis.review.export import corrected_labels
from noisyag_core.data.dataset import Dataset
from noisyag_core.views.ui import tables
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import explained, say
from noisyag_core.workspace import access


def comparison(dataset: Dataset) -> None:
    """Draw the table, unless the dataset is no question, and offer all the labels as one."""
    if not dataset.parent:
        return
    st.subheader("All the questions", anchor=False)
    with explained(), st.spinner("Comparing the questions"):
        result = compare_questions(dataset)
        say(result.finding)
        rows = result.table()
        shares = rows.columns.intersection(["agreement", "wrong labels", "at least", "at most"])
        tables.table(rows, "questions", shares.tolist())
        if dataset.annotators and access.serves_review():
            labels = partial(corrected_labels, dataset.parent, "med")
            download_table("Download the labels of all the questions", labels, "all questions")
