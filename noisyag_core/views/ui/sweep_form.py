"""Starting a sweep from a page, and following it."""

from typing import Any

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import twin_name
from noisyag_core.runs.listing import list_runs
from noisyag_core.runs.run import Run
from noisyag_core.runs.sweeps.sweep import prepare
from noisyag_core.training.methods.registry import METHODS
from noisyag_core.training.models.catalog import SUGGESTED
from noisyag_core.views.ui import widgets
from noisyag_core.views.ui.sidebar import offered_labels
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import counted
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE


@st.fragment
def form(dataset: Dataset, labels: str) -> None:
    offered = list(dict.fromkeys([*offered_labels(dataset, labels), twin_name(labels)]))
    suggested = [
        name for name in dict.fromkeys(["gold", labels, twin_name(labels)]) if name in offered
    ]
    columns = st.columns([3, 3, 4, 2])
    grid: dict[str, Any] = {
        "data": dataset.address,
        "model": columns[0].multiselect("Models", SUGGESTED, "tfidf", accept_new_options=True),
        "method": columns[1].multiselect("Methods", METHODS, ["wn", "btls"]),
        "labels": columns[2].multiselect("Label sets", offered, suggested, accept_new_options=True),
        "seed": range(columns[3].number_input("Seeds", 1, 20, 3)),
        "keep_weights": st.checkbox("Keep each run's weights"),
    }
    with explained(), st.spinner("Checking the runs"):
        sweep = prepare(grid)
        with st.container(horizontal=True, vertical_alignment="center"):
            start = st.button("Start the sweep", type="primary", disabled=not sweep.missing)
            say(sweep.description)
        if start:
            sweep.start()
            st.rerun()


def progress(dataset: Dataset, kind: str | None = "train") -> None:
    runs = [run for run in list_runs(dataset, kind) if kind or not run.config.keep_weights]
    if going := [run for run in runs if run.status in ACTIVE]:
        _follow(going)
    if failed := [run for run in runs if run.status == "failed"]:
        latest = f"{failed[0].title}: {failed[0].job.state().error}"
        say(f"{counted(len(failed), 'run')} failed. The latest is {latest}", "note")


@st.fragment(run_every=2)
def _follow(runs: list[Run]) -> None:
    states = {run: run.job.state() for run in runs if run.job.exists}
    left = [run for run, state in states.items() if state.status in ACTIVE]
    if not left:
        st.rerun()
    now = [widgets.describe(state) for state in states.values() if state.status == "running"]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        done = len(runs) - len(left)
        st.progress(done / len(runs), " · ".join([f"{done} of {len(runs)} runs done", *now[:1]]))
        if st.button("Show the results so far"):
            st.rerun()
        if access.may_write() and st.button("Cancel all"):
            for run in left:
                run.cancel()
            st.rerun()
