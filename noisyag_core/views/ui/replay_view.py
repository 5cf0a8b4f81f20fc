"""Playing runs back, for the Replay page and the lesson."""

import time
from collections.abc import Sequence

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import phrase
from noisyag_core.runs.run import Run
from noisyag_core.runs.tables import legend_names
from noisyag_core.teaching import replay
from noisyag_core.teaching.replay import GROUPS, LABEL, STATES, WRONG_TRAINING, Replay
from noisyag_core.views.charts import replay as charts
from noisyag_core.views.charts import training
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.text import say

_PACE = 1.0
"""Seconds a frame."""
_CURVES = {name: training.SET_TITLES[name] for name in ("set3", "set5", "set6")}


def draw(dataset: Dataset, runs: Sequence[Run], top: DeltaGenerator) -> None:
    """Draw the runs at the slider's step, with a button that plays them. The finding goes into
    `top`.
    """
    replays, state = [replay.replay_of(run, dataset) for run in runs], st.session_state
    steps, headline = replay.steps_of(replays), top.empty()
    playing = "playing" in state

    def toggle() -> None:
        if not state.pop("playing", None):
            state["playing"] = time.monotonic()
            state["step"] = steps[0] if state["step"] == steps[-1] else state["step"]

    @st.fragment(run_every=_PACE if playing else None)
    def frame() -> None:
        if "playing" in state and time.monotonic() > state["playing"] + _PACE / 2:
            if later := [step for step in steps if step > state.get("step", 0)]:
                state.update(step=later[0], playing=time.monotonic())
            else:
                del state["playing"]
        if playing != ("playing" in state):
            st.rerun()
        with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
            label, icon = ("Pause", "pause") if playing else ("Play", "play_arrow")
            st.button(label, icon=f":material/{icon}:", on_click=toggle, width=100)
            start = steps[len(steps) // 8 or -1]
            step = st.select_slider("Step", steps, start, **widgets.per_view("step", start))
        with headline.container():
            say(replays[0].finding(step), "finding")
        _figure(replays, step)
        for twin in replays[1:]:
            say(twin.finding(step))
        widgets.chart(training.curves(runs, _CURVES, step), "replay-curves")
        with st.expander("Every move, as a table"):
            tables.table(replay.moves_table(replays, step), "moves")

    frame()


def _figure(replays: list[Replay], step: int) -> None:
    cell = widgets.clickable(charts.flow(replays, step), "replay")
    say(
        "Click a box's figures to read the texts that have just come there. The figures count the "
        f"items that the run followed, and at most {charts.MOST_DOTS} a row are drawn.",
        "note",
    )
    index, group, state = cell or (0, WRONG_TRAINING, LABEL)
    heading = f"{GROUPS[group]}, and has just come to predict {STATES[state]}"
    if (group, state) == (WRONG_TRAINING, LABEL):
        heading = "Just memorised"
    chosen = replays[index]
    tables.texts(
        f"{heading}, in {phrase(chosen.run.config.labels)} at step {step:,}",
        chosen.arrivals(step, group, state),
        "moved",
    )


def dataset_map(dataset: Dataset, runs: Sequence[Run], top: DeltaGenerator) -> None:
    """Draw each run's dataset map, where a click opens an item. The finding goes into `top`."""
    maps = [replay.map_of(run, dataset) for run in runs]
    with top:
        say(replay.map_finding(runs[0], maps[0]), "finding")
    titled = dict(zip(legend_names(runs), maps, strict=True))
    if not (mark := widgets.clickable(charts.dataset_map(titled), f"map of {runs[0].id}")):
        say("Click a point to open its item.", "note")
    else:
        item, labels = maps[mark[0]].iloc[mark[1]], runs[mark[0]].config.labels
        with st.container(border=True):
            for name in dataset.text_names or ["text"]:
                say(f"{name}: {item[name]}" if dataset.text_names else item[name], "passage")
            known = "" if item["kind"] == "Not checked" else f", and its gold is {item['gold']}"
            say(
                f"Item {item['item']} is labelled {item['label']}{known}. Confidence "
                f"{item['confidence']:.0%}, variability {item['variability']:.2f}, margin "
                f"{item['margin']:+.1f}.",
                "note",
            )
            navigation.link("explore", "Open it in Explore", labels=labels, item=item["item"])
    with st.expander("Every point, as a table"):
        points = maps[0].drop(columns="kind").sort_values("margin")
        tables.table(points, "training dynamics", ["confidence"])
