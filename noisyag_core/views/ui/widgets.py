"""Charts, figures and progress, as every page shows them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs import visitors
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import wrapped
from noisyag_core.views.charts.heatmaps import MOST_CLASSES, most_confused
from noisyag_core.views.ui import browser, downloads
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import duration
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE, Job, State

_REMOVED = ["select2d", "lasso2d", "pan2d", "zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]
_CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": _REMOVED}
_T = TypeVar("_T")
CLICKED = "at-"
"""Starts the name under which the URL holds the mark that was clicked in a chart."""


def chart(figure: Chart, name: str, **options: Any) -> None:
    """Draw a chart at the screen's width. The `name` says what it shows, and no other chart of the
    page has it.
    """
    subject = downloads.subject()
    fitted = style.captioned(wrapped(figure, browser.width()), subject.caption, subject.file(name))
    usual: dict[str, Any] = {"key": f"chart {name}", "config": _CONFIG}
    st.plotly_chart(browser.UncheckedFigure(fitted), **usual | options)


def clickable(
    figure: Chart, name: str, then: Callable[[list[Any]], object] = list, shared: str = ""
) -> list[Any] | None:
    """Draw a chart, and return the `customdata` of the mark that was clicked in it.

    The URL holds the click, so it outlives a redrawn chart and a reload.

    Args:
        then: Takes a new click, before the page is drawn again.
        shared: A name for the click, where several charts have the same marks.
    """
    parameter, found = _click_parameter(shared or name), None

    def keep() -> None:
        points = st.session_state[f"chart {name}"]["selection"]["points"]
        if points and "customdata" in points[0]:
            then(mark := list(points[0]["customdata"]))
            st.query_params[parameter] = _spelled(mark)
        else:
            forget(parameter)

    if wanted := st.query_params.get(parameter):
        for number, trace in enumerate(figure.data):
            if wanted in (marks := [*map(_spelled, trace.get("customdata", ()))]):
                figure = figure.with_selected(number, marks.index(wanted))
                found = list(trace["customdata"][marks.index(wanted)])
    chart(figure, name, on_select=keep, selection_mode="points")
    return found


def run_page(draw: Callable[[], None]) -> None:
    """Draw a page. In a classroom its controls redraw it alone, since none of them can change the
    sidebar.
    """
    if access.is_classroom():
        st.fragment(explained()(draw))()
    else:
        draw()


def _click_parameter(chart: str) -> str:
    return CLICKED + chart.replace(" ", "-")


def _spelled(mark: Sequence[float]) -> str:
    return "_".join(f"{number:g}" for number in mark)


def kept(name: str) -> dict[str, Any]:
    """Return the arguments that make the URL hold a widget's value under this name."""
    return {"key": name, "bind": "query-params"}


def per_view(name: str, start: object, *also: object) -> dict[str, Any]:
    """Return `kept`'s arguments, for a choice that means nothing on other data or labels.

    When the sidebar changes, the widget is set to `start`, which must be its default. Merely
    forgetting its value would leave the old one on screen while the page used the new default.

    Args:
        also: Further choices on whose change it starts afresh.
    """
    state, drawn_for = st.session_state, f"view of {name}"
    view = state["version"], state["shown"]["labels"], also
    if state.get(drawn_for, view) != view:
        state[name] = start
    state[drawn_for] = view
    return kept(name)


def forget(*names: str) -> None:
    """Take some choices out of the URL."""
    for name in names:
        st.query_params.pop(name, None)


def select(
    label: str,
    titles: Mapping[_T, str],
    name: str,
    default: _T | None = None,
    clears: str = "",
    **look: Any,
) -> _T:
    """Draw a list whose choice the URL holds. Unlike with `kept`, its titles and its default may
    change between runs.

    Args:
        clears: A chart whose click a new choice drops.
    """
    by_text = {str(value): value for value in titles}
    start = next(iter(titles)) if default is None else default
    chosen = by_text.get(st.query_params.get(name, ""), start)
    state, current = st.session_state, f"select {name}"
    # A choice that the page changed gets a new widget. The browser may still send the old one's
    # value, as when a progress bar ticks, and that must not count as the user's choice.
    if current not in state or state.get(state[current]) != chosen:
        state[current] = f"{current} {uuid4().hex}"
    key = state[current]
    state[key] = chosen

    def keep() -> None:
        if key == state[current] and state[key] in titles:
            forget(_click_parameter(clears))
            st.query_params[name] = str(state[key])

    return st.selectbox(
        label, [*titles], format_func=titles.__getitem__, key=key, on_change=keep, **look
    )


def metrics(values: Mapping[str, str], captions: Mapping[str, str] | None = None) -> None:
    with st.container(horizontal=True):
        for label, value in values.items():
            st.metric(
                label,
                value,
                (captions or {}).get(label),
                delta_color="off",
                delta_arrow="off",
                border=True,
                height="stretch",
            )


def classes_to_draw(dataset: Dataset, counts: np.ndarray) -> list[int]:
    """Return the codes of the classes to draw. Of many, the user picks some, starting from those of
    the commonest mistakes.
    """
    suggested = most_confused(counts)
    if len(suggested) == len(dataset.classes):
        return suggested
    start = [dataset.classes[code] for code in suggested]
    chosen = st.multiselect(
        f"Classes to draw, of {len(dataset.classes):,}. These have the commonest mistakes",
        dataset.classes,
        start,
        max_selections=MOST_CLASSES,
        **per_view("classes", start),
    )
    return sorted(map(dataset.classes.index, chosen)) or suggested


def seed_slider() -> int:
    last = visitors.SEEDS[-1] if access.is_classroom() else 99
    return st.slider("Seed", 0, last, **kept("seed"))


def describe(state: State) -> str:
    said = [state.stage or state.status.capitalize()]
    if state.steps:
        said.append(f"{state.step:,} of {state.steps:,}")
    if state.seconds_left is not None:
        said.append(f"{duration(state.seconds_left)} left")
    return " · ".join([*said, *([state.device.upper()] if state.device else [])])


def follow(start: Callable[..., Job | None], meanwhile: str) -> bool:
    """Show a background job, and redraw the page when it ends. True once it is done."""
    job = start()
    if job is None:
        return True
    if (state := job.state()).status == "failed":
        say(state.error or "", "problem")
        if st.button("Try again", key=job.id):
            start(again=True)
            st.rerun()
    else:
        _progress(job, meanwhile)
    return False


@st.fragment(run_every=1)
def _progress(job: Job, meanwhile: str) -> None:
    if not job.exists or (state := job.state()).status not in ACTIVE:
        st.rerun()
    st.progress(state.share, f"{describe(state)}. {meanwhile}")
