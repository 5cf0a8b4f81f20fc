"""The upload: its readings as cards, what the chosen one gives, and a way to change each part."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.importing import add, description
from noisyag_core.importing.importer import Importer
from noisyag_core.importing.sources import SUFFIXES
from noisyag_core.importing.spec import RECORD, ImportSpec, Question
from noisyag_core.messages.importing import Outcome, outcome
from noisyag_core.notes import said
from noisyag_core.project import archive
from noisyag_core.views.ui import navigation, sidebar
from noisyag_core.views.ui.import_controls import Form, by_hand_button, column_roles, controls
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import shortened
from noisyag_core.workspace.storage import is_safe_name, safe_name

UPLOADS = [*SUFFIXES, ".zip"]
Sources = tuple[str, ...]


def form() -> None:
    left, right = st.columns([3, 2])
    uploads = left.file_uploader("A file of labels, or one for each annotator", UPLOADS, True)
    hub = right.text_input("Or a Hugging Face dataset", placeholder="owner/name, or a folder")
    if not (uploads or hub.strip()):
        st.caption(
            "CSV, TSV, Excel, Parquet, Stata, JSON, fastText, parallel files, or a zip of them or "
            "of a folder for each class. Exports of Label Studio, "
            "Prodigy, doccano, Argilla, Potato, MTurk, Toloka and Appen need no conversion."
        )
        return
    sources, state = tuple(map(on_disk, uploads)) or (hub.strip(),), st.session_state
    if "import" not in state or state["import"].key != repr(sources):
        state["import"] = Form(repr(sources))
    if len(sources) == 1 and archive.is_archive(sources[0]):
        say("This is a whole project, with its versions and checks.", "finding")
        _add(state["import"], sources, {}, is_ready=True)
    else:
        _review(state["import"], sources)


def _review(form: Form, sources: Sources) -> None:
    headline, adding, details, changing = (st.container() for _ in range(4))
    datasets: list[Dataset] = []
    start: Mapping[str, Any] = {}
    with headline, explained():
        try:
            datasets, found = _outcome(sources, json.dumps(form.given))
            say(f"{outcome(found)}.", "finding")
        except Question as question:
            start = question.start or {}
            _cards(form, question)
    spec, table = ImportSpec(), None
    with suppress(InputError):  # The headline has said what is wrong.
        spec = ImportSpec.of(datasets[0].import_options if datasets else {**form.given, **start})
        table = _importer(sources).opened(spec)[0]["items"]
    if table and form.is_by_hand:
        roles, details = details.columns([2, 3], gap="medium")
        with roles:
            column_roles(form, spec, table)
    elif table:
        with headline if not datasets else changing:
            by_hand_button(form, spec)
    if datasets:
        with details:
            _preview(datasets, is_narrow=form.is_by_hand)
    with changing.expander("Change how it is read", icon=":material/tune:"):
        controls(form, spec, [name for name in table or () if name != RECORD], datasets)
        _saved_spec(form, spec if datasets else None)
    if table:
        with st.expander("The file's first rows", icon=":material/table:"):
            st.dataframe(
                table.take(np.arange(min(6, len(table)))).frame([*table][:50]), hide_index=True
            )
    with st.expander("Separate test and development files", icon=":material/call_split:"):
        held_out = _held_out(form)
    with adding:
        _add(form, sources, held_out, is_ready=bool(datasets))


def _cards(form: Form, question: Question) -> None:
    say(f"{said(question.cause, 'page')} Which is right?", "finding")
    for number, choice in enumerate(question.choices):
        if number % 2 == 0:
            places = st.columns(2)
        with places[number % 2].container(border=True, height="stretch"):
            assert choice.outcome
            say(choice.about, "heading")
            say(outcome(choice.outcome), "note")
            _grid(_cut_short(pd.DataFrame(choice.outcome["first_items"])))
            look = "secondary" if number else "primary"
            form.button("Choose", f"choice {number}", choice.options, type=look)


def _cut_short(items: pd.DataFrame) -> pd.DataFrame:
    """Shorten the texts, to keep the labels in sight in a narrow place."""
    texts = items.columns.difference(["labels"])
    return items.assign(**items[texts].map(lambda cell: shortened(cell, 18)))


def _preview(datasets: Sequence[Dataset], is_narrow: bool) -> None:
    first = datasets[0]
    items = description.first_items(first, 4)
    _grid(_cut_short(items) if is_narrow else items)
    for note in description.notes(datasets)[:30]:
        say(note, "note" if said(note, "page") == note else "problem")  # It offers a remedy.
    if first.parent:
        rows = description.questions(datasets)
        _grid(rows.assign(question=rows["question"].str.partition(".")[2]))
    roles = pd.DataFrame(first.columns.items(), columns=["column", "role"])
    tables = (roles, description.classes(first), description.annotators(first))[is_narrow:]
    for place, content in zip(st.columns(len(tables)), tables, strict=True):
        with place:
            _grid(content)


def _grid(content: pd.DataFrame) -> None:
    if len(content):
        st.dataframe(content, hide_index=True, height="auto" if len(content) <= 7 else 283)


def _saved_spec(form: Form, spec: ImportSpec | None) -> None:
    def load() -> None:
        if file := st.session_state[key]:
            form.steps[:] = [{"spec": on_disk(file)}]

    with st.container(horizontal=True):
        if spec:
            st.download_button("Save these settings", spec.as_json(), "import-spec.json")
        with st.popover("Use saved settings"):
            st.file_uploader(
                "A saved spec", ".json", key=(key := f"{form.key} spec"), on_change=load
            )


def _held_out(form: Form) -> dict[str, str]:
    titles = {"test": "Labelled test texts", "dev": "Labelled development texts"}
    files = {
        part: column.file_uploader(title, list(SUFFIXES))
        for column, (part, title) in zip(st.columns(2), titles.items(), strict=True)
    }
    is_gold = form.given.get("held_out_is_gold", False)
    st.checkbox(
        value=is_gold,
        help="Otherwise a score on them is agreement, unless their column is named gold.",
        **form.control("held_out_is_gold", is_gold, lambda is_on: is_on or None),
    )
    return {part: on_disk(file) for part, file in files.items() if file}


def _add(form: Form, sources: Sources, held_out: dict[str, Any], is_ready: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", safe_name(Path(sources[0]).stem) or "labels", width=320)
        is_pressed = st.button("Add the dataset", type="primary", disabled=not is_ready)
        if form.steps:
            key = f"{form.key} undo {form.steps}"
            st.button("Undo", key, on_click=form.undo, type="tertiary", icon=":material/undo:")
    if is_pressed:
        with explained(), st.spinner("Importing", show_time=True):
            datasets = add.add_datasets(sources, name.strip(), form.given, **held_out)
            sidebar.choose(datasets[0].name)
            st.switch_page(navigation.page("overview"))


def on_disk(file: Any) -> str:
    """Return the path of an upload's copy, in a folder that is removed with the browser's session.

    Its name may be an annotator's, so it is kept as far as it is safe.
    """
    if "uploads" not in st.session_state:
        st.session_state["uploads"] = tempfile.TemporaryDirectory()
    given = Path(file.name)
    stem = given.stem if is_safe_name(given.stem) else safe_name(given.stem) or "labels"
    folder = Path(st.session_state["uploads"].name, safe_name(file.file_id))
    path = folder / f"{stem}.{safe_name(given.suffix.lower())}"
    if not path.exists():
        folder.mkdir(exist_ok=True)
        path.write_bytes(file.getbuffer())
    return str(path)


@st.cache_resource(max_entries=2, ttl=600, show_spinner=False)
def _importer(sources: Sources) -> Importer:
    return Importer(sources, rows=add.FIRST_LOOK if any(map(add.is_large_text, sources)) else None)


@st.cache_resource(max_entries=2, ttl=600, show_spinner="Reading")
def _outcome(sources: Sources, given: str) -> tuple[list[Dataset], Outcome]:
    importer = _importer(sources)
    datasets = importer.datasets("new", json.loads(given))
    return datasets, description.outcome(datasets, importer.rows)
