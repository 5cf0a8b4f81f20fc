"""Starting a sweep from a page, and following it."""

from typing import Any

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import twin_name
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs.grid import Started, started_sweeps
from noisyag_core.runs.listing import has_twin, runs_to_draw
from noisyag_core.runs.sweep import prepare
from noisyag_core.training.config import rates_to_try
from noisyag_core.training.methods.registry import METHODS, method_title
from noisyag_core.training.models.catalog import SUGGESTED
from noisyag_core.views.ui import widgets
from noisyag_core.views.ui.sidebar import offered_labels
from noisyag_core.views.ui.text import explained, say
from noisyag_core.views.ui.widgets import kept
from noisyag_core.wording import counted, quoted
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE, Job


@st.fragment
def form(dataset: Dataset, labels: str, is_open: bool) -> None:
    """Checking the runs is slow, so it waits until the form is open."""
    twin = [twin_name(labels)] if has_twin(labels) and gold_suffices(dataset) else []
    offered = list(dict.fromkeys([*offered_labels(dataset, labels), *twin]))
    suggested = [name for name in dict.fromkeys(["gold", labels, *twin]) if name in offered]
    columns = st.columns([3, 3, 4, 2])
    grid: dict[str, Any] = {
        "data": dataset.address,
        "model": columns[0].multiselect(
            "Models", SUGGESTED, "tfidf", accept_new_options=True, **kept("models")
        ),
        "method": columns[1].multiselect(
            "Methods", METHODS, ["wn", "btls"], method_title, **kept("methods")
        ),
        "labels": columns[2].multiselect(
            "Label sets",
            offered,
            suggested,
            label_sets.title,
            accept_new_options=True,
            **kept("sets"),
        ),
        "seed": range(columns[3].number_input("Seeds", 1, 20, 3, **kept("seeds"))),
        "keep_weights": st.checkbox("Keep each run's weights", **kept("weights")),
    }
    tune = st.checkbox(
        "Tune the learning rate on validation",
        help="Each cell, the baseline included, tries five rates, from a tenth of the model's "
        "default to ten times it.",
        **kept("tune"),
    )
    if not is_open:
        return
    with explained(), st.spinner("Checking the runs"):
        if tune:
            grid["tune"] = {"lr": rates_to_try(grid["model"])}
        sweep = prepare(grid, name=f"{', '.join(grid['method'])} on {', '.join(grid['labels'])}")
        with st.container(horizontal=True, vertical_alignment="center"):
            start = st.button("Start the sweep", type="primary", disabled=not sweep.missing)
            say(sweep.description)
        if start:
            sweep.start()
            st.rerun()


def progress(dataset: Dataset) -> None:
    """Each sweep that has a run to do on this data, and the latest failure."""
    runs = runs_to_draw(dataset)
    going = {run.id for run in runs if run.status in ACTIVE}
    known, ended = ({r.id for r in runs}, {r.id for r in runs if r.status in ("done", "failed")})
    for sweep in started_sweeps() if access.may_write() else ():
        if not sweep.cancelled and going.intersection(sweep.run_ids):
            _follow(sweep)
        elif left := sweep.undecided(known, ended):
            waiting = (
                f"{counted(left, 'tuned cell')} of {quoted(sweep.name)} did not try every value"
            )
            say(f"{waiting}. Start that sweep again to see the result.", "note")
    if failed := [run for run in runs if run.status == "failed"]:
        latest = f"{failed[0].title}: {failed[0].job.state().error}"
        say(f"{counted(len(failed), 'run')} failed. The latest is {latest}", "note")


@st.fragment(run_every=2)
def _follow(sweep: Started) -> None:
    states = [job.state() for job in map(Job, sweep.run_ids) if job.exists]
    if not any(state.status in ACTIVE for state in states):
        st.rerun()
    now = [widgets.describe(state) for state in states if state.status == "running"]
    done = sum(state.status == "done" for state in states)
    with st.container(border=True):
        say(sweep.name)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            said = " · ".join([f"{done} of {len(states)} runs done", *now[:1]])
            st.progress(done / len(states), said)
            if st.button("Show the results so far", key=f"show {sweep.id}"):
                st.rerun()
            if st.button("Cancel this sweep", key=f"cancel {sweep.id}"):
                sweep.cancel()
                st.rerun()
