"""Choosing runs, showing where each is, and what can be done with it."""

import time
from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from noisyag_core import messages
from noisyag_core.errors import UserError
from noisyag_core.runs import launch
from noisyag_core.runs.listing import load_run, restore_run
from noisyag_core.runs.run import Run
from noisyag_core.runs.tables import status_table
from noisyag_core.views.ui import widgets
from noisyag_core.views.ui.text import say
from noisyag_core.wording import duration
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE

MOST_SHOWN = 6
_RULE = (
    "A page opens on the plainest run on the sidebar's label set: no noise handling (or SENT, "
    "on its page), the fewest changed settings, the strongest model and the lowest seed."
)


def show_runs(runs: Sequence[Run]) -> None:
    """Make these the chosen runs, from before they are drawn."""
    st.session_state["runs"] = [run.id for run in runs]


def start(*drafts: launch.Draft) -> list[Run]:
    """Start these runs and show them. Say so if the first was there already."""
    clicked = time.time()
    show_runs(runs := launch.start(*drafts))
    if runs[0].record.created < clicked:
        say(f"An equal run exists, so {runs[0].id} is shown. Another seed gives a new one.", "note")
    return runs


def chosen_runs(runs: Sequence[Run], suggested: Sequence[Run], most: int = MOST_SHOWN) -> list[Run]:
    """Return the runs whose ids are in the URL, or else the `suggested` ones."""
    known = {run.id: run for run in runs}
    wanted = st.session_state.pop("runs", st.query_params.get_all("runs"))
    chosen = [key for key in wanted if key in known][:most]
    if not chosen:
        st.query_params.pop("runs", None)
    elif chosen != st.query_params.get_all("runs"):
        st.query_params["runs"] = chosen
    return [known[key] for key in chosen] or [*suggested]


def pick_one(runs: Sequence[Run], chosen: Run) -> None:
    titles, state = {run.id: f"{run.title} · {run.id}" for run in runs}, st.session_state
    state["picked"] = chosen.id
    st.selectbox(
        "Run",
        titles,
        format_func=titles.__getitem__,
        key="picked",
        help=_RULE,
        on_change=lambda: state.update(runs=[state["picked"]]),
    )


def pick_several(runs: Sequence[Run], chosen: Sequence[Run]) -> None:
    """List every run in a table, where ticking one shows it. A tick belongs to the run, whatever
    its row has become.
    """
    st.subheader("Runs", anchor=False, help=f"Tick up to {MOST_SHOWN} to draw them. {_RULE}")
    table = status_table(runs)
    score = table.columns[2]
    ticked = [row for row, run in enumerate(runs) if run in chosen]
    key = f"runs {hash((*table['Id'], *ticked))}"

    def changed() -> None:
        now = [runs[row] for row in st.session_state[key]["selection"]["rows"]]
        show_runs([*(run for run in chosen if run in now), *(r for r in now if r not in chosen)])

    st.dataframe(
        table.assign(**{score: 100 * table[score]}),
        hide_index=True,
        height="content" if len(table) <= 8 else 318,
        column_config={score: st.column_config.NumberColumn(format="%.1f%%")},
        placeholder="–",
        key=key,
        on_select=changed,
        selection_mode="multi-row",
        selection_default={"selection": {"rows": ticked}},
    )


def _act(action: Callable[[Run], object], run: str) -> None:
    """Do a button's action on a run. Doing it twice is safe."""
    st.session_state.pop("removed run", None)
    try:
        action(load_run(run))
    except UserError as error:
        st.session_state["run problem"] = error.said("page")


def _remove(run: Run) -> None:
    title = f"{run.title} ({run.id})"
    run.remove()
    st.session_state["removed run"] = run.id, title


def last_removal() -> None:
    """Say which run was removed last, and offer to undo that."""
    state = st.session_state
    if problem := state.pop("run problem", None):
        say(problem, "problem")
    if "removed run" not in state:
        return
    run, title = state["removed run"]

    def undo() -> None:
        state.pop("removed run", None)
        try:
            show_runs([restore_run(run)])
        except UserError as error:
            state["run problem"] = error.said("page")

    with st.container(horizontal=True, vertical_alignment="center"):
        say(f"Removed {title}. It can be restored for a week.", "success")
        st.button("Undo", key=f"undo {run}", on_click=undo)


def status(run: Run) -> None:
    """Draw one line with the run, its progress and what can be done with it."""
    state = run.job.state()
    line = st.container(horizontal=True, vertical_alignment="center")
    with line.container(gap=None):
        say(run.title)
        if state.status == "done":
            took = f"{state.step:,} steps in {duration(state.seconds)} on {state.device}"
            say(f"{run.id}: {took}; gold used: {run.record.gold_used}", "note")
        else:
            st.progress(state.share, widgets.describe(state))
        if state.status not in ("done", *ACTIVE):
            say(messages.runs.resumes(reached=state.step, kept=run.checkpoint_step), "note")
    if state.error:
        say(state.error, "problem")
    if not access.may_write():
        return
    actions: dict[str, Callable[[Run], object]] = {"Cancel": Run.cancel}
    if state.status not in ACTIVE:
        actions = {"Resume": lambda run: run.resume()} if state.status != "done" else {}
        actions["Remove"] = _remove
    with line.container(horizontal=True, width="content"):
        for label, action in actions.items():
            if st.button(
                label,
                key=f"{label} {run.id}",
                on_click=partial(_act, action, run.id),
                type="tertiary" if action is _remove else "secondary",
            ):
                st.rerun()


def finished(runs: Sequence[Run]) -> bool:
    """Return whether all the runs are done. Until then, show their progress and redraw the page at
    the end.
    """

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

    before, place = going(), st.container()
    paused = pausable and any(before) and st.toggle("Pause the updates, to zoom in")

    @st.fragment(run_every=1.5 if any(before) and not paused else None)
    def redraw() -> None:
        if going() != before or not all(run.job.exists for run in runs):
            st.rerun()
        draw()

    with place:
        redraw()
