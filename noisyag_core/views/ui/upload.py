"""The upload: what was understood, and a way to change each part before it is added."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.importing import add, description
from noisyag_core.importing.assembly import datasets_from
from noisyag_core.importing.signs import own_id_column
from noisyag_core.importing.sources import EXCEL, SUFFIXES, Files, sheets_of
from noisyag_core.importing.spec import Doubt, checked
from noisyag_core.views.ui import import_controls, navigation, sidebar
from noisyag_core.views.ui.import_controls import Form
from noisyag_core.views.ui.import_words import in_page_words
from noisyag_core.views.ui.text import say
from noisyag_core.wording import counted
from noisyag_core.workspace.storage import is_safe_name, safe_name

UPLOADS = [*SUFFIXES, ".zip"]
_READING = ("encoding", "sheet", "separator")


def form() -> None:
    left, right = st.columns([3, 2])
    uploads = left.file_uploader("A file of labels, or one for each annotator", UPLOADS, True)
    hub = right.text_input(
        "Or a Hugging Face dataset", placeholder="owner/name, or a folder"
    ).strip()
    if not (uploads or hub):
        st.caption(
            "CSV, TSV, Excel, Parquet, JSON, JSON Lines or a zip of them. Exports of Label Studio, "
            "Prodigy, doccano, Argilla, MTurk, Toloka and Appen need no conversion."
        )
        return
    sources = tuple(map(on_disk, uploads)) or (hub,)
    state = st.session_state
    if "import" not in state or state["import"].key != repr(sources):
        state["import"] = Form(repr(sources))
    try:
        _review(state["import"], sources, safe_name(Path(sources[0]).stem) or "labels")
    except InputError as error:
        _problem(state["import"], error)


def _review(said: Form, sources: tuple[str, ...], suggested: str) -> None:
    paths = [Path(source) for source in sources if Path(source).is_file()]
    sheets = list(dict.fromkeys(name for path in paths[:5] for name in _sheets(path)))
    is_text = any(path.suffix.lower() not in (*EXCEL, ".parquet") for path in paths)
    try:
        with st.spinner("Reading"):
            files = _read(sources, json.dumps({name: said.given.get(name) for name in _READING}))
    except InputError:
        import_controls.reading(said, sheets, is_text)
        raise
    if sheets:
        import_controls.reading(said, sheets, False)
    table = files.tables[0][1]
    found, in_doubt = add.roles_so_far(files, said.given)
    outcome, controls = st.container(), st.container()
    datasets: list[Dataset] = []
    with outcome:
        try:
            datasets = _assembled(files, sources, json.dumps(said.given))
            if (own := own_id_column(datasets[0])) and "item" not in said.given:
                said.set({"item": own})
                st.rerun()
            _understood(datasets, any(map(add.is_large_text, sources)))
        except InputError as error:
            _problem(said, error)
    with controls:
        import_controls.roles(said, list(table), found, in_doubt)
        import_controls.more(said, list(table), found, datasets)
    with st.expander("The file's first rows", expanded=not datasets):
        st.dataframe(table.head(6).frame(list(table)[:50]), hide_index=True)
        if is_text and not sheets:
            import_controls.reading(said, (), True)
    _add(said, sources, suggested, bool(datasets))


def _problem(said: Form, error: InputError) -> None:
    if not isinstance(error, Doubt):
        say(in_page_words(str(error)), "problem")
        return
    say(in_page_words(error.cause), "problem")
    for number, (way, options) in enumerate(error.answers.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Choose", f"{said.key} way {number}", on_click=said.set, args=[options])
            say(f"{way}.")


def _understood(datasets: Sequence[Dataset], is_part: bool) -> None:
    content, first = description.summary(datasets), datasets[0]
    split = f", on {counted(len(datasets), 'question')}" * bool(first.parent)
    who = "unnamed people" if first.anonymous else counted(content["annotators"], "annotator")
    say(
        f"{f'The first {add.FIRST_LOOK:,} rows give' if is_part else 'Found'} "
        f"{counted(content['items'], 'item')}, with {counted(content['labels'], 'label')} by {who} "
        f"and {counted(content['gold'], 'gold label')}{split}.",
        "finding",
    )
    for note in content["notes"][:30]:
        worded = in_page_words(note)
        say(worded, "note" if worded == note else "problem")  # It offers a remedy.
    if first.parent:
        rows = description.questions(datasets)
        _grid(rows.assign(question=rows["question"].str.partition(".")[2]))
    roles = {"column": list(first.columns), "role": list(first.columns.values())}
    tables = (roles, description.classes(first), description.annotators(first))
    for place, content in zip(st.columns(3), tables, strict=True):
        with place:
            _grid(content)
    _grid(description.first_items(first, 4))


def _grid(content: Any) -> None:
    rows = len(content["column"]) if isinstance(content, dict) else len(content)
    if rows:
        st.dataframe(content, hide_index=True, height="auto" if rows <= 7 else 283)


def _add(said: Form, sources: Sequence[str], suggested: str, is_ready: bool) -> None:
    with st.expander("Separate test and development files"):
        parts = {
            part: column.file_uploader(f"{title} texts with gold", list(SUFFIXES))
            for column, part, title in zip(
                st.columns(2), ("test", "dev"), ("Test", "Development"), strict=True
            )
        }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", suggested, width=320)
        pressed = st.button("Add the dataset", type="primary", disabled=not is_ready)
        if said.changes:
            st.button(
                "Start again", on_click=st.session_state.pop, args=["import"], type="tertiary"
            )
    if pressed:
        held_out: dict[str, Any] = {part: on_disk(file) for part, file in parts.items() if file}
        with st.spinner("Importing", show_time=True):
            datasets = add.add_datasets(sources, name.strip(), said.given, **held_out)
        sidebar.choose(datasets[0].name)
        st.switch_page(navigation.page("overview"))


def on_disk(file: Any) -> str:
    """The upload's copy, in a folder that goes with the browser's session.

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


@st.cache_data(max_entries=8, ttl=600, show_spinner=False)
def _sheets(path: Path) -> list[str]:
    return sheets_of(path)


@st.cache_resource(max_entries=2, ttl=600, show_spinner=False)
def _read(sources: tuple[str, ...], reading: str) -> Files:
    rows = add.FIRST_LOOK if any(map(add.is_large_text, sources)) else None
    return add.read_files(sources, json.loads(reading), rows)


@st.cache_resource(max_entries=2, ttl=600, show_spinner="Reading")
def _assembled(_files: Files, sources: tuple[str, ...], given: str) -> list[Dataset]:
    return datasets_from(_files, "new", checked(json.loads(given)))
