"""The upload: a preview, the columns that were taken, and a way to change them."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import streamlit as st

from noisyag_core.data.importing import add_dataset, preview
from noisyag_core.data.readers.columns import Columns, suggest_columns
from noisyag_core.data.readers.sources import EXCEL, SUFFIXES, Reading
from noisyag_core.data.readers.table import Table
from noisyag_core.views.ui import navigation, sidebar
from noisyag_core.views.ui.text import explained, notes, say
from noisyag_core.wording import listed
from noisyag_core.workspace.storage import safe_name

_NONE = "(none)"


def form() -> None:
    left, right = st.columns([3, 2])
    file = left.file_uploader("A file of labels", list(SUFFIXES))
    hub = right.text_input(
        "Or a Hugging Face dataset", placeholder="owner/name, or a folder"
    ).strip()
    if not (file or hub):
        st.caption(
            "CSV, TSV, Excel, Parquet, JSON or JSON Lines, wide or long. "
            "Exports of Label Studio, Prodigy, doccano and MTurk need no conversion."
        )
        return
    source = on_disk(file) if file else hub
    reading = Reading()
    if file and Path(source).suffix in EXCEL:
        reading = Reading(sheet=right.text_input("Sheet (`--sheet`)") or None)
    elif file:
        reading = Reading(right.text_input("Encoding (`--encoding`)", placeholder="utf-8") or None)
    with st.spinner("Reading"):
        table = _first_rows(source, reading)
    st.dataframe(table.cells.head(6), hide_index=True)
    columns = _roles(table, source)

    with st.expander("Separate test and development files"):
        parts = {
            part: column.file_uploader(f"{title} texts with gold", list(SUFFIXES))
            for column, part, title in zip(
                st.columns(2), ("test", "dev"), ("Test", "Development"), strict=True
            )
        }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", safe_name(Path(file.name if file else hub).stem), width=320)
        pressed = st.button("Add the dataset", type="primary", disabled=columns is None)
    if pressed:
        held_out = {part: on_disk(other) for part, other in parts.items() if other}
        with st.spinner("Importing", show_time=True):
            options = {"encoding": reading.encoding, "sheet": reading.sheet, **held_out}
            dataset = add_dataset(source, name.strip(), columns=columns, **options)
        sidebar.choose(dataset.name)
        st.switch_page(navigation.page("overview"))


def on_disk(file: Any) -> str:
    """The upload's copy, under a name of ours, in a folder that goes with the browser's session."""
    if "uploads" not in st.session_state:
        st.session_state["uploads"] = tempfile.TemporaryDirectory()
    path = Path(
        st.session_state["uploads"].name, safe_name(file.file_id) + Path(file.name).suffix.lower()
    )
    if not path.exists():
        path.write_bytes(file.getbuffer())
    return str(path)


@st.cache_resource(max_entries=2, ttl=600, show_spinner=False)
def _first_rows(source: str, reading: Reading) -> Table:
    return preview(source, reading)


def _roles(table: Table, source: str) -> Columns | None:
    """The columns as the user leaves them, or nothing while a choice is open."""
    found = Columns()
    questions: Mapping[str, Sequence[str]] = {}
    with explained():
        found, questions, said = suggest_columns(table)
        notes([*table.notes, *said])
    for role, candidates in questions.items():
        say(
            f"Several columns could hold the {role}: {listed(candidates)}. Choose below.", "problem"
        )
    names = table.cells.columns.tolist()

    def pick(place: Any, role: str, title: str) -> str | None:
        start = getattr(found, role)
        index = None if role in questions else [_NONE, *names].index(start or _NONE)
        chosen = place.selectbox(title, [_NONE, *names], index, key=f"{source} {role}")
        return "" if chosen == _NONE else chosen

    first, second, third = st.columns(3)
    text, gold = pick(first, "text", "Text"), pick(second, "gold", "Gold, where it is known")
    columns = Columns(text=text, gold=gold, item=pick(third, "item", "Item id"))
    layouts = ["A column for each annotator", "A row for each label"]
    if (
        first.selectbox("Layout", layouts, bool(found.annotator) * 1, key=f"{source} layout")
        == layouts[0]
    ):
        labels = second.multiselect(
            "Annotators' columns", names, found.labels, key=f"{source} labels"
        )
        settled = bool(labels) or "labels" not in questions
        columns = replace(columns, labels=labels)
    else:
        columns = replace(columns, annotator=pick(second, "annotator", "Annotator"))
        columns = replace(columns, label=pick(third, "label", "Label"))
        settled = bool(columns.annotator and columns.label)
    return columns if settled and text is not None else None
