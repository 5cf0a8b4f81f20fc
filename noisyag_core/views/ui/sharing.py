"""The report's download, which says what the file will hold before it is made."""

from functools import partial

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.views.report import build_report
from noisyag_core.views.report.source import holdings
from noisyag_core.views.ui.downloads import subject
from noisyag_core.views.ui.text import notes


@st.fragment
def offer_report(dataset: Dataset, labels: str) -> None:
    with st.popover("Download the report", type="tertiary", icon=":material/download:"):
        st.caption("One page to explore, which opens from a mail or a static host.")
        texts = not st.checkbox("Leave out the texts, ids and names", key="report without texts")
        quiz = st.checkbox("As a quiz: hide each finding behind a guess", key="report as a quiz")
        notes([holdings(dataset, texts), dataset.credit])
        named = subject() if texts else subject()._replace(labels="")  # It may be an annotator's.
        st.download_button(
            "Download",
            partial(build_report, dataset, labels, texts=texts, quiz=quiz),
            named.file(("quiz" if quiz else "report") + ("" if texts else " no texts")) + ".html",
            type="primary",
            on_click="ignore",
        )
