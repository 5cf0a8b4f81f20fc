"""The Noise page's playground, and one label set to read, edit, download and save."""

import re
from collections.abc import Sequence
from typing import Any

import streamlit as st

from noisyag_core.analysis import noise
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.analysis.playground import Playground
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import shortest_address
from noisyag_core.errors import InputError
from noisyag_core.labels import label_sets
from noisyag_core.labels.types import LabelSet
from noisyag_core.runs import launch
from noisyag_core.stats.borderline import STRONGEST
from noisyag_core.training.config import TrainConfig
from noisyag_core.views.charts import noise as charts
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.ui import navigation, pattern_views, tables, widgets
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import explained, say
from noisyag_core.workspace import access

_CHOSEN, _EDITED, _CHART, _NAME = "chosen", "edited", "synthetic noise", "my-noise"
_EDIT = re.compile(r"(\d{1,6})_(\d{1,6})_(\d{1,9}(?:\.\d+)?)")
"""The URL holds each edited cell as its true class, its label and its percentage."""


def strength_slider(playground: Playground, start: float) -> float:
    """Draw the slider of borderline noise, with a mark where the given labels lie if known."""
    title, bound = "Move the mistakes to the classes' borders", widgets.per_view("strength", start)
    strength = st.slider(title, 0.0, STRONGEST, start, 0.1, "%.1f", **bound)
    if fitted := playground.fitted:
        place = f"margin-left: calc({100 * fitted.value / STRONGEST:.1f}% - 0.4em)"
        said = f": {fitted.value:.1f}" if fitted.high > 0.2 else ": not at the borders"
        st.html(f'<p class="mark" style="{place}">▲ the given labels{said}</p>')
    return strength


def play(playground: Playground, result: NoiseResult, shown: list[int]) -> str:
    """Draw the noise's matrix, its map and what a quick model learns, and offer to save it. Return
    the finding.
    """
    learned, name = playground.learned(result), result.label_set.name
    figures = {
        "map of the flips": charts.flips(playground.points(result)),
        "what a model learns": charts.learned(learned),
    }
    with_matrix(result, shown, figures)
    with st.container(horizontal=True, vertical_alignment="center"):
        keep(result, playground.seed, "this noise", "played")
        if st.button("Train a real model on it", type="tertiary", icon=":material/play_arrow:"):
            with explained():
                data = result.label_set.dataset.address
                config = TrainConfig(data=data, labels=name, label_seed=playground.seed)
                runs = launch.start(launch.draft(config))
                view = {**st.session_state["shown"], "labels": name, "runs": runs[0].id}
                st.switch_page(navigation.page("train"), query_params=view)
    say_saved(result.label_set.dataset, "played")
    return playground.finding(result, learned)


def with_matrix(result: NoiseResult, shown: list[int], figures: dict[str, Chart]) -> None:
    """Draw the figures in a row. The noise's matrix leads it, or lies below if its class names need
    the width.
    """
    longest = max(len(result.label_set.dataset.classes[code]) for code in shown)
    if len(shown) * max(longest, 7) <= 36:
        for_matrix, *places = st.columns(len(figures) + 1)
    else:
        places, for_matrix = st.columns(len(figures)), st.container()
    with for_matrix:
        widgets.chart(charts.matrices([result], shown, across=1), "matrix")
    for place, (title, figure) in zip(places, figures.items(), strict=True):
        with place:
            widgets.chart(figure, title)


def synthetic(results: Sequence[NoiseResult], shown: list[int]) -> list[int] | None:
    """Draw the synthetic matrices. A click on one also picks it below."""

    def pick(cell: list[int]) -> None:
        st.query_params["kind"] = _kind(results[cell[0]])

    return widgets.clickable(charts.matrices(results, shown), _CHART, pick)


def _kind(result: NoiseResult) -> str:
    return label_sets.parse(result.label_set.name).kind


def pick(own: NoiseResult, made: Sequence[NoiseResult], shown: list[int], seed: int) -> NoiseResult:
    results = {_kind(result): result for result in made} | {_CHOSEN: own}
    titles = {kind: label_sets.title(result.label_set.name) for kind, result in results.items()}
    titles |= {_CHOSEN: f"The sidebar's: {titles[_CHOSEN]}", _EDITED: "My own matrix"}
    kind = widgets.select("Labels to read and keep", titles, "kind", clears=_CHART, width=420)
    return _edited(own, shown, seed) if kind == _EDITED else results[kind]


def _edited(own: NoiseResult, shown: list[int], seed: int) -> NoiseResult:
    state, in_url = st.session_state, st.query_params.get("matrix", "")
    start = own.percentages(shown)
    if state.get("matrix drawn") != (in_url, shown, own.label_set.name):  # Not the editor's doing.
        state["editors"], state["editor starts"] = state.get("editors", 0) + 1, in_url
    cells = start.copy()
    for true, given, value in _EDIT.findall(state["editor starts"]):
        if int(true) in shown and int(given) in shown:
            cells.iloc[shown.index(int(true)), shown.index(int(given))] = float(value)
    classes = own.label_set.dataset.classes
    left, right = st.columns([3, 1.9])
    left.caption("Percentages, with a row for each true class. Each row is scaled to sum to 100.")
    values = left.data_editor(
        cells,
        column_config={
            str(n): st.column_config.NumberColumn(classes[code], min_value=0, required=True)
            for n, code in enumerate(shown)
        },
        disabled=["_index"],
        key=f"matrix {shown} {state['editors']}",
    ).to_numpy(float)
    edits = ",".join(
        f"{shown[row]}_{shown[column]}_{values[row, column]:.1f}".removesuffix(".0")
        for row, column in zip(*(values != start.to_numpy()).nonzero(), strict=True)
    )
    state["matrix drawn"] = edits, shown, own.label_set.name
    if edits != in_url:
        st.query_params["matrix"] = edits
    left.button("Undo my edits", disabled=not edits, on_click=widgets.forget, args=("matrix",))
    result = noise.edited_noise(own, shown, values / 100, seed)
    with right:
        widgets.chart(charts.matrices([result], shown, across=1), "edited matrix")
    return result


def read(result: NoiseResult, key: str, cell: Sequence[int] = ()) -> None:
    """List the texts of one cell of the matrix, or else all whose label is wrong."""
    classes, name = result.label_set.dataset.classes, label_sets.phrase(result.label_set.name)
    heading = f"{classes[cell[0]]}, labelled {classes[cell[1]]}" if cell else "Wrong"
    likeliest = "Likeliest to be " if result.truth.name == "checks" else ""
    tables.texts(f"{likeliest}{heading} in {name}", result.flipped(*cell), key)
    pattern_views.of_cell(result.label_set, cell)


def keep(result: NoiseResult, seed: int, title: str, place: str) -> None:
    """Offer to save and to download a label set.

    Args:
        title: What the buttons call it, as Markdown.
        place: A name for these controls, which `say_saved` takes too.
    """
    labels = result.label_set
    if access.may_write():
        look: dict[str, Any] = {"width": 160, "label_visibility": "collapsed"}
        name = st.text_input("Name", placeholder=_NAME, key=f"name {place}", **look)
        # A callback would miss an edit of the matrix that arrives together with the click.
        if st.button(f"Save {title}", f"save {place}", icon=":material/save:"):
            st.session_state[f"saved {place}"] = _saved(labels, name.strip() or _NAME, seed)
            st.rerun()  # For the sidebar, which now offers it.
    download_table(f"Download {title}", result.table, f"{labels.name} seed {seed}", place)


def _saved(labels: LabelSet, name: str, seed: int) -> tuple[str, str]:
    """Save the labels. Return the name, or "" if it was refused, and what to tell the user."""
    try:
        if not label_sets.is_saved_as(labels, name):
            label_sets.save(labels, name, seed)
    except InputError as error:
        return "", error.said("page")
    origin = label_sets.phrase(labels.name)
    return name, f"Saved {origin} as {name}. The sidebar and every command now take it."


def say_saved(dataset: Dataset, place: str) -> None:
    """Say what the Save button of this place has just done, if it was pressed."""
    name, outcome = st.session_state.pop(f"saved {place}", ("", ""))
    if outcome:
        say(outcome, "success" if name else "problem")
    if name:
        navigation.link("train", "Train on it", data=shortest_address(dataset), labels=name)
