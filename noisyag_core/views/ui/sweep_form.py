"""Starting a sweep from a page, and following it."""

from functools import partial
from typing import Any

import streamlit as st
import tomlkit

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.store import shortest_address
from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import twin_name
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs.cells import paper_labels, paper_table
from noisyag_core.runs.grid import Started, entry_for, started_sweeps
from noisyag_core.runs.listing import has_twin, own_methods, runs_to_draw
from noisyag_core.runs.run import assignments
from noisyag_core.runs.sweep import prepare
from noisyag_core.training.config import rates_to_try
from noisyag_core.training.methods.registry import METHODS, method_title
from noisyag_core.training.models.catalog import SUGGESTED
from noisyag_core.views.ui import launcher, widgets
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.sidebar import offered_labels
from noisyag_core.views.ui.text import explained, literal, say
from noisyag_core.views.ui.widgets import kept, per_view
from noisyag_core.wording import counted, quoted
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE, Job


def form(dataset: Dataset, labels: str, starts_open: bool) -> None:
    """Draw the form that starts a sweep, in an expander that closes once one has started."""
    if st.session_state.pop("sweep started", False):
        st.session_state["sweep form"] = False
    icon = ":material/grid_view:"
    panel = st.expander(
        "Start a sweep", starts_open, icon=icon, key="sweep form", on_change="rerun"
    )
    with panel:
        _fields(dataset, labels, bool(panel.open))


@st.fragment
def _fields(dataset: Dataset, labels: str, is_open: bool) -> None:
    """Draw the form's fields. Checking its runs is slow, so that waits until the form `is_open`."""
    grid = _choices(dataset, labels)
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        grid["seed"] = [*range(st.number_input("Seeds", 1, 20, 3, width=140, **kept("seeds")))]
        tune = st.checkbox(
            "Tune the learning rate on validation",
            help="Each cell, the baseline included, tries five rates, from a tenth of the model's "
            "default to ten times it.",
            **kept("tune"),
        )
        grid["keep_weights"] = st.checkbox("Keep each run's weights", **kept("weights"))
    if not is_open:
        return
    with explained(), st.spinner("Checking the runs"):
        if tune:
            grid["tune"] = {"lr": rates_to_try(grid["model"])}
        methods, sets = counted(len(grid["method"]), "method"), len(grid["labels"])
        name = f"{methods} on {counted(sets, 'label set')}"
        sweep = prepare(grid, name=name)
        with st.container(horizontal=True, vertical_alignment="center"):
            start = st.button("Start the sweep", type="primary", disabled=not sweep.missing)
            download("Save as a sweep file", partial(tomlkit.dumps, grid), "sweep", ".toml")
            say(sweep.description)
        if start:
            sweep.start()
            st.session_state["sweep started"] = True
            st.rerun()


def _choices(dataset: Dataset, labels: str) -> dict[str, Any]:
    """Ask for the models, the methods with their options, and the label sets, as a sweep's grid."""
    twin = [twin_name(labels)] if has_twin(labels) and gold_suffices(dataset) else []
    offered, own = [*offered_labels(dataset, labels), *twin], own_methods()
    suggested = [name for name in dict.fromkeys(["gold", labels, *twin]) if name in offered]
    if {*READY_MADE} <= {*offered}:
        offered += paper_labels()
        table_5 = {"methods": [*paper_table()["method"].unique()], "sets": paper_labels()}
        st.button(
            "Fill in the paper's Table 5",
            type="tertiary",
            icon=":material/article:",
            on_click=partial(st.session_state.update, table_5, seeds=1),
        )
    look: dict[str, Any] = {"wrap": True, "accept_new_options": True}
    models = st.multiselect("Models", SUGGESTED, "tfidf", **look, **kept("models"))
    titles = {name: f"{method_title(name)} ({name})" for name in (*METHODS, *own)}
    chosen = st.multiselect(
        "Methods", titles, ["wn", "btls"], titles.__getitem__, wrap=True, **kept("methods")
    )
    sets = st.multiselect(
        "Label sets",
        dict.fromkeys(offered),
        suggested,
        label_sets.title,
        **look,
        **per_view("sets", suggested),
    )
    methods, options = [own.get(name, name) for name in chosen], {}
    with st.container(horizontal=True):
        for name, entry in zip(chosen, map(entry_for, methods), strict=True):
            if entry.options:
                with st.popover(literal(f"Options of {name}"), icon=":material/tune:"):
                    options[name] = launcher.option_inputs(name, entry)
    options = {name: values for name, values in options.items() if values}
    for name, values in options.items():
        say(f"{titles[name]}: {assignments(values)}")
    grid = {"data": shortest_address(dataset), "model": models, "method": methods, "labels": sets}
    return grid | ({"options": options} if options else {})


def progress(dataset: Dataset) -> None:
    """Follow each sweep that has a run to do on this data, and name the latest failure."""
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
    with st.container(horizontal=True, vertical_alignment="bottom"):
        said = [literal(sweep.name), f"{done} of {len(states)} runs done", *now[:1]]
        st.progress(done / len(states), " · ".join(said))
        if st.button("Cancel this sweep", key=f"cancel {sweep.id}"):
            sweep.cancel()
            st.rerun()
