"""Charts, tables and progress, as every page shows them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs import visitors
from noisyag_core.views.charts.heatmaps import MOST_CLASSES, most_confused
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import say
from noisyag_core.wording import counted, duration
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.job import ACTIVE, Job, State

_CONFIG = {
    "displaylogo": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d", "zoomIn2d", "zoomOut2d", "autoScale2d"],
}


def chart(figure: go.Figure, key: str, **options: Any) -> Any:
    """The first word of the key names the chart's file, so it is never a user's."""
    config = {**_CONFIG, "toImageButtonOptions": {"filename": key.split()[0], "scale": 3}}
    return st.plotly_chart(figure, key=key, config=config, **options)


def clickable(figure: go.Figure, key: str) -> list[Any] | None:
    """Draw a chart, and return the `customdata` of the mark that is selected in it."""
    points = chart(figure, key, on_select="rerun", selection_mode="points")["selection"]["points"]
    return list(points[0]["customdata"]) if points and "customdata" in points[0] else None


def download(label: str, content: Callable[[], bytes | str], name: str, key: str) -> None:
    """The file's `name` is ours, never a user's."""
    look: dict[str, Any] = {"type": "tertiary", "icon": ":material/download:", "on_click": "ignore"}
    st.download_button(label, content, name, key=f"download {key} {name}", **look)


def table(
    frame: pd.DataFrame, name: str, percents: Sequence[str] = (), most: int = 1000, **options: Any
) -> None:
    """Show the first rows of a table, and offer all of it as CSV."""
    columns: dict[str, Any] = {"text": st.column_config.TextColumn(width=520)}
    columns["item"] = st.column_config.TextColumn(width=60)
    columns |= {column: st.column_config.NumberColumn(format="%.1f%%") for column in percents}
    columns |= options.pop("column_config", {})
    shown = frame.head(most).round(4)
    shown = shown.assign(**{column: 100 * shown[column] for column in percents})
    options.setdefault("height", "auto" if len(frame) <= 10 else 388)
    st.dataframe(shown, hide_index=True, column_config=columns, placeholder="–", **options)
    label = f"Download all {len(frame):,} rows" if len(frame) > most else "Download"
    download_table(label, lambda: frame, name)


def texts(heading: str, frame: pd.DataFrame, name: str) -> None:
    say(f"{heading}: {counted(len(frame), 'item')}.")
    if len(frame):
        table(
            frame if (frame["text"] != "").any() else frame.drop(columns="text"),
            name,
            row_height=70,
        )


def metrics(values: Mapping[str, str], captions: Mapping[str, str] | None = None) -> None:
    for column, (label, value) in zip(st.columns(len(values)), values.items(), strict=True):
        caption = (captions or {}).get(label)
        column.metric(
            label,
            value,
            caption,
            delta_color="off",
            delta_arrow="off",
            border=True,
            height="stretch",
        )


def classes_to_draw(dataset: Dataset, counts: np.ndarray) -> list[int]:
    """Every class, or else a choice that starts at those of the commonest mistakes."""
    suggested = most_confused(counts)
    if len(suggested) == len(dataset.classes):
        return suggested
    chosen = st.multiselect(
        f"Classes to draw, of {len(dataset.classes):,}. These have the commonest mistakes",
        dataset.classes,
        [dataset.classes[code] for code in suggested],
        max_selections=MOST_CLASSES,
        key="classes",
        bind="query-params",
    )
    return sorted(map(dataset.classes.index, chosen)) or suggested


def seed_slider() -> int:
    return st.slider(
        "Seed",
        0,
        visitors.SEEDS[-1] if access.is_classroom() else 99,
        key="seed",
        bind="query-params",
    )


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
