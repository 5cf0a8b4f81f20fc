"""The parts of the Papers page: the button that starts the runs, and each exhibit."""

import streamlit as st

from noisyag_core.runs.claims import runs_for
from noisyag_core.runs.papers import PAPERS, Exhibit, Study, outlook
from noisyag_core.runs.run import Run
from noisyag_core.views.exhibits import shown
from noisyag_core.views.reproduction import table_html
from noisyag_core.views.ui import navigation, sweep_form, widgets
from noisyag_core.views.ui.text import notes, say
from noisyag_core.wording import counted
from noisyag_core.workspace.jobs.job import ACTIVE

_REDRAWN_EVERY = 8
"""The page is drawn again after this many more runs have ended."""


def start_button(study: Study) -> list[Run]:
    """Offer the runs that are missing, and return those that are under way."""
    sweep = study.sweep(runs_for(study, PAPERS))
    going = [slot.run for slot in sweep.slots if slot.run and slot.run.status in ACTIVE]
    is_idle = len(going) < len(sweep.missing)
    if st.button("Start the missing runs", type="primary", disabled=not is_idle):
        with st.spinner("Queueing the runs"):
            sweep.start()
        st.rerun()
    done = "Every run is done." if sweep.slots else "This dataset allows none of the runs."
    say(outlook(sweep) if sweep.missing else done)
    return going


def follow(study: Study, going: list[Run]) -> None:
    """Show the progress, and fill the exhibits as their runs end."""
    sweep_form.progress(study.dataset)
    if going:
        _redraw_after(going)


@st.fragment(run_every=3)
def _redraw_after(going: list[Run]) -> None:
    ended = sum(not run.job.exists or run.status not in ACTIVE for run in going)
    if ended >= min(_REDRAWN_EVERY, len(going)):
        st.rerun()


def exhibit(study: Study, which: Exhibit) -> None:
    """List an exhibit. One that the data can give is built only once it is opened."""
    lacks = study.lacks(which)
    missing = 0 if lacks else len(study.sweep([which.runs]).missing)
    if lacks:
        icon, status = "block", " · no data"
    elif missing:
        icon, status = "hourglass_empty", " · needs runs"
    else:
        icon, status = "check", ""
    is_chosen = st.query_params.get("exhibit", "noisyag-figure-1") == which.id

    def keep() -> None:
        if st.session_state[which.id]:
            st.query_params["exhibit"] = which.id

    title, icon = which.heading + status, f":material/{icon}:"
    with (panel := st.expander(title, is_chosen, icon=icon, key=which.id, on_change=keep)):
        if not (panel.open or lacks):
            return
        found = shown(study, which)
        if lacks or missing or found.reason:
            say(lacks or (f"It needs {counted(missing, 'more run')}." if missing else found.reason))
        if found.figure:
            widgets.chart(found.figure.chart(), which.id)
        if found.table is not None:
            st.html(table_html(found.table))
        notes([found.caption])
        choices = {"labels": study.labels[which.level]} if which.level in study.labels else {}
        if which.kind == "speech":
            choices = {"view": "Speech"}
        navigation.link(which.page, f"Explore on {navigation.PAGES[which.page].title}", **choices)
