"""The lower half of the Noise page: one label set to read, edit, download and save."""

import re
from collections.abc import Sequence

import streamlit as st

from noisyag_core.analysis import noise
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.data.store import shortest_address
from noisyag_core.errors import InputError
from noisyag_core.labels import label_sets
from noisyag_core.labels.types import LabelSet
from noisyag_core.views.charts import noise as charts
from noisyag_core.views.ui import navigation, stored_datasets, tables, widgets
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import literal, say
from noisyag_core.workspace import access

_CHOSEN, _EDITED, _CHART = "chosen", "edited", "synthetic noise"
_EDIT = re.compile(r"(\d{1,6})_(\d{1,6})_(\d{1,9}(?:\.\d+)?)")
"""The URL holds each edited cell as its true class, its label and its percentage."""


def synthetic(results: Sequence[NoiseResult], shown: list[int]) -> list[int] | None:
    """Draw the synthetic matrices. A click on one also picks it below."""

    def pick(cell: list[int]) -> None:
        st.query_params["kind"] = _kind(results[cell[0]])

    return widgets.clickable(charts.matrices(results, shown), _CHART, pick)


def _kind(result: NoiseResult) -> str:
    return label_sets.parse(result.label_set.name).kind


def pick(own: NoiseResult, made: Sequence[NoiseResult], shown: list[int], seed: int) -> NoiseResult:
    results = {_CHOSEN: own} | {_kind(result): result for result in made}
    titles = {kind: label_sets.title(result.label_set.name) for kind, result in results.items()}
    titles |= {_CHOSEN: f"The sidebar's: {titles[_CHOSEN]}", _EDITED: "My own matrix"}
    kind = widgets.select("Labels to read and keep", titles, "kind", clears=_CHART, width=420)
    return _edited(own, shown, seed) if kind == _EDITED else results[kind]


def _edited(own: NoiseResult, shown: list[int], seed: int) -> NoiseResult:
    state, in_url = st.session_state, st.query_params.get("matrix", "")
    if state.get("matrix drawn") != in_url:  # The editor would lay its old edits over these.
        state["editors"] = state.get("editors", 0) + 1
    start = own.percentages(shown)
    cells, edits = start.copy(), {(int(t), int(g)): v for t, g, v in _EDIT.findall(in_url)}
    for (true, given), value in edits.items():
        if true in shown and given in shown:
            cells.iloc[shown.index(true), shown.index(given)] = float(value)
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
    for row, column in zip(*(values != cells.to_numpy()).nonzero(), strict=True):
        edits[shown[row], shown[column]] = f"{values[row, column]:.1f}".removesuffix(".0")
    state["matrix drawn"] = ",".join(f"{t}_{g}_{value}" for (t, g), value in edits.items())
    if state["matrix drawn"] != in_url:
        st.query_params["matrix"] = state["matrix drawn"]
    left.button("Undo my edits", disabled=not edits, on_click=widgets.forget, args=("matrix",))
    result = noise.edited_noise(own, shown, values / 100, seed)
    with right:
        widgets.chart(charts.matrices([result], shown, across=1), "edited matrix")
    return result


def read(result: NoiseResult, key: str, cell: Sequence[int] = ()) -> None:
    """The texts of one cell, or else all whose label is wrong."""
    classes, name = result.label_set.dataset.classes, label_sets.phrase(result.label_set.name)
    heading = f"{classes[cell[0]]}, labelled {classes[cell[1]]}" if cell else "Wrong"
    likeliest = "Likeliest to be " if result.truth.name == "checks" else ""
    tables.texts(f"{likeliest}{heading} in {name}", result.flipped(*cell), key)


def keep(result: NoiseResult, seed: int) -> None:
    labels = result.label_set
    title = literal(label_sets.title(labels.name))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if access.may_write():
            st.text_input("Name", placeholder="my-noise", width=220, key="new name")
            st.button(f"Save {title}", type="primary", on_click=_save, args=(labels, seed))
        download_table(f"Download {title}", result.table, f"{labels.name} seed {seed}", "labels")
        stored_datasets.remove_label_set(labels.dataset)
    if refusal := st.session_state.pop("not saved", None):
        say(refusal, "problem")
    elif saved := st.session_state.pop("saved", None):
        name, origin = saved
        say(f"Saved {origin} as {name}. The sidebar and every command now take it.", "success")
        navigation.link("train", "Train on it", data=shortest_address(labels.dataset), labels=name)


def _save(labels: LabelSet, seed: int) -> None:
    """A callback saves what the button named, and does so before the sidebar is drawn."""
    name = st.session_state["new name"].strip()
    try:
        if not label_sets.is_saved_as(labels, name):
            label_sets.save(labels, name, seed)
        st.session_state["saved"] = name, label_sets.phrase(labels.name)
    except InputError as error:
        st.session_state["not saved"] = error.said("page")
