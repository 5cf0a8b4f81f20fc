"""A finished model, handed over: its download, a text to try and a file to label."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
import streamlit as st

from noisyag_core import messages
from noisyag_core.importing.sources import SUFFIXES
from noisyag_core.runs.labelling import label_file, text_names
from noisyag_core.runs.predict import predict_in_subprocess
from noisyag_core.runs.run import Run
from noisyag_core.runs.tables import legend_names
from noisyag_core.text import FIELD_BREAK
from noisyag_core.views.ui import tables, upload, widgets
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.text import explained, literal, say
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
            say(messages.runs.no_weights(run.id))
            return
        download(f"Download the model of {run.id}", run.archive, f"{run.title} {run.id}", ".zip")
    fields = text_names(run.id)
    left, right = st.columns(2, gap="large")
    with left:
        with st.form("try a text", border=False):
            titles = [f"Try a {literal(name)}" for name in fields or ["text"]]
            text = FIELD_BREAK.join(st.text_area(title, height=100) for title in titles)
            st.form_submit_button("Predict")
        if text.replace(FIELD_BREAK, "").strip():
            with explained():
                found = _predicted(run.id, [text]).iloc[0]
                say(
                    f"{found['label']}, with {percent(found['confidence'], 0)} confidence.",
                    "success",
                )
    with right:
        file = st.file_uploader("Or label a file of texts", list(SUFFIXES))
        hint = ", ".join(fields) or "Found by itself"
        columns = st.text_input("Text columns", placeholder=hint) if file else ""
    if file:
        with explained():
            predict = partial(_predicted, run.id)
            labelled = label_file(upload.on_disk(file), predict, fields, columns.strip())
            tables.table(labelled, f"labelled {file.name}")
    st.code(f"noisyag predict {run.id} texts.csv --out labelled.csv", language=None)


def _predicted(run_id: str, texts: list[str]) -> pd.DataFrame:
    """Return a run's predictions for the texts. The last answer for one text, and the last for
    many, outlive a redrawn page.
    """
    key, asked = f"predicted {len(texts) > 1}", (run_id, texts)
    if st.session_state.get(key, [None])[0] != asked:
        with st.spinner("Predicting", show_time=True):
            st.session_state[key] = asked, predict_in_subprocess(Run(run_id), texts)
    return st.session_state[key][1]
