"""Choosing runs, and showing where each is."""

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from noisyag_core.runs.listing import HEADLINE_RULE
from noisyag_core.runs.run import Run
from noisyag_core.views.ui import widgets
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import duration
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE

MOST_SHOWN = 6


def show_runs(runs: Sequence[Run]) -> None:
    """Make these the chosen runs, from before the picker is drawn."""
    st.session_state["runs"] = [run.id for run in runs]


def pick_runs(
    runs: Sequence[Run],
    suggested: Sequence[Run],
    single: bool = False,
    rule: str | None = HEADLINE_RULE,
) -> list[Run]:
    """The URL holds a choice as the runs' ids. Until there is one, `rule` says what is shown."""
    known, state = {run.id: run for run in runs}, st.session_state
    wanted = [key for key in state.pop("runs", st.query_params.get_all("runs")) if key in known]
    chosen = wanted[: 1 if single else MOST_SHOWN] or [run.id for run in suggested]
    state["picked"] = chosen[0] if single else chosen

    def changed() -> None:
        state["runs"] = [state["picked"]] if single else state["picked"]

    def title(key: str) -> str:
        return f"{known[key].title} · {key}"

    shared: dict[str, Any] = {"key": "picked", "format_func": title, "on_change": changed}
    shared["help"] = rule
    if single:
        st.selectbox("Run", known, **shared)
    else:
        st.multiselect("Runs", known, max_selections=MOST_SHOWN, **shared)
    if not wanted:
        st.query_params.pop("runs", None)
    elif chosen != st.query_params.get_all("runs"):
        st.query_params["runs"] = chosen
    return [known[key] for key in chosen]


def overview(headline: DeltaGenerator, findings: Sequence[str], runs: Sequence[Run]) -> None:
    """The first two findings go into `headline`, and each run's status goes here."""
    with headline.container():
        say(findings[0], "finding")
        for finding in findings[1:2]:
            say(finding)
    for run in runs:
        status(run)


def status(run: Run) -> None:
    """One line: the run, its progress and what can be done with it."""
    state = run.job.state()
    line = st.container(horizontal=True, vertical_alignment="center")
    with line.container(gap=None):
        say(run.title)
        if state.status == "done":
            used = f"gold used: {run.record.gold_used}"
            took = f"{state.step:,} steps in {duration(state.seconds)} on {state.device}"
            say(f"{run.id}: {took}; {used}", "note")
        else:
            st.progress(state.share, widgets.describe(state))
    if state.error:
        say(state.error, "problem")
    if not access.may_write():
        return
    buttons: dict[str, Callable[[], object]] = {"Cancel": run.cancel}
    if state.status not in ACTIVE:
        buttons = {"Resume": run.resume} if state.status != "done" else {}
    with line.container(horizontal=True, width="content"):
        pressed = [
            act for label, act in buttons.items() if st.button(label, key=f"{label} {run.id}")
        ]
        if state.status not in ACTIVE:
            with st.popover("", icon=":material/delete:", help="Remove this run"):
                if st.button("Remove the run and its model", key=f"remove {run.id}"):
                    pressed.append(run.remove)
    for act in pressed:
        with explained():
            act()
            st.rerun()


def finished(runs: Sequence[Run]) -> bool:
    """Whether all are done. Until then it shows their progress, and redraws the page at the end."""

    def progress() -> None:
        for run in runs:
            status(run)

    if not (done := all(run.status == "done" for run in runs)):
        live(runs, progress, pausable=False)
    return done


def live(runs: Sequence[Run], draw: Callable[[], None], pausable: bool = True) -> None:
    """Draw again each second while any of the runs is going, unless the user pauses that."""

    def going() -> list[bool]:
        return [run.job.exists and run.status in ACTIVE for run in runs]

    before = going()
    paused = pausable and any(before) and st.toggle("Pause the updates, to zoom in")

    @st.fragment(run_every=1.5 if any(before) and not paused else None)
    def redraw() -> None:
        if going() != before or not all(run.job.exists for run in runs):
            st.rerun()
        draw()

    redraw()
