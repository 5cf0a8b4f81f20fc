"""A finished model, handed over: its download, a text to try and a file to label."""

from collections.abc import Sequence

import pandas as pd
import streamlit as st

from noisyag_core.errors import InputError
from noisyag_core.importing.add import read_texts
from noisyag_core.importing.sources import SUFFIXES, Reading
from noisyag_core.runs.run import Run
from noisyag_core.runs.settings import legend_names
from noisyag_core.runs.trying import predict_aside
from noisyag_core.views.ui import tables, upload, widgets
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import percent
from noisyag_core.workspace import access


def use(runs: Sequence[Run]) -> None:
    names = dict(zip(runs, legend_names(runs), strict=True))
    if access.may_write() and (done := {r.id: names[r] for r in runs if r.status == "done"}):
        st.subheader("Use the model", anchor=False)
        _use(done)


@st.fragment
def _use(names: dict[str, str]) -> None:
    chosen = next(iter(names))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(names) > 1:
            chosen = widgets.select("The model of", names, "use", width=420)
        if not (run := Run(chosen)).job.exists:
            st.rerun()
        if not run.config.keep_weights:
            say("This run is from a sweep that kept no weights. Start it here to use its model.")
            return
        download(f"Download the model of {run.id}", run.archive, f"{run.title} {run.id}", ".zip")
    left, right = st.columns(2, gap="large")
    with left:
        with st.form("try a text", border=False):
            text = st.text_area("Try a text", height=100)
            st.form_submit_button("Predict")
        if text.strip():
            with explained():
                found = _predicted(run.id, (text,)).iloc[0]
                say(
                    f"{found['label']}, with {percent(found['confidence'], 0)} confidence.",
                    "success",
                )
    with right:
        file = st.file_uploader("Or label a file of texts", list(SUFFIXES))
        column = st.text_input("Its column of texts", placeholder="Found by itself") if file else ""
    if file:
        with explained():
            texts = _texts(upload.on_disk(file), column.strip())
            tables.texts(f"Predictions for {file.name}", _predicted(run.id, texts), "predictions")
    st.code(f"noisyag predict {run.id} texts.csv --out labelled.csv", language=None)


def _texts(file: str, column: str) -> tuple[str, ...]:
    try:
        return tuple(read_texts(file, column or None, Reading()))
    except InputError as error:
        raise InputError(str(error).replace("with --text", "as its column of texts")) from error


def _predicted(run_id: str, texts: tuple[str, ...]) -> pd.DataFrame:
    """The last answer for one text and the last for many are kept while the page is redrawn."""
    key, asked = f"predicted {len(texts) > 1}", (run_id, texts)
    if st.session_state.get(key, [None])[0] != asked:
        with st.spinner("Predicting", show_time=True):
            st.session_state[key] = asked, predict_aside(Run(run_id), texts)
    return st.session_state[key][1]
