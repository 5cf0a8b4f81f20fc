"""The stored datasets on the Data page: their list, an update, the versions, export and the bin."""

import io
from typing import Any, NoReturn

import pandas as pd
import streamlit as st

from noisyag_core import messages
from noisyag_core.analysis.update import Update, update_dataset
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.labels.label_sets import parse
from noisyag_core.project import bin
from noisyag_core.project.archive import write_archive
from noisyag_core.project.bin import plan_removal
from noisyag_core.project.inventory import Damage, history, inventory
from noisyag_core.project.update import Unconfirmed
from noisyag_core.runs.listing import damaged_runs
from noisyag_core.views.ui import sidebar, tables, upload
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.text import explained, literal, notes, say
from noisyag_core.workspace import access

_LISTED = ("name", "version", "items", "labels", "annotators", "classes", "gold", "dev", "test")
_WHOLE, _NEW = "The whole dataset", "Only what is new"
_TEST_IS_GOLD = "Otherwise a score on them is agreement, unless their column is named gold."


def chosen(dataset: Dataset) -> None:
    """Draw what can be done with the sidebar's dataset.

    A built-in one offers only its label sets.
    """
    built_in, sets = store.is_built_in(dataset.name), saved.saved_names(dataset)
    if built_in and not sets:
        return
    st.subheader("The chosen dataset", anchor=False)
    with st.container(border=True):
        if not built_in:
            _update(dataset)
            _versions(dataset)
        with st.container(horizontal=True):
            _export("Download the project", dataset.parent or dataset.name)
            remove_label_set(dataset)
            if not built_in:
                if (newest := store.newest_version(dataset.name)) > 1:
                    _remove(f"Take back version {newest}", f"{dataset.name}@{newest}")
                _remove("Remove the chosen dataset", dataset.name)
            if dataset.parent:
                _remove("Remove all its questions", dataset.parent)


def _update(dataset: Dataset) -> None:
    state = st.session_state
    done: Update | None = state.get("updated")
    if done and dataset not in done.datasets:
        done = None
    key = f"update {dataset.version_id} {state.get('updates', 0)}"  # A new key empties the form.
    say(f"{sidebar.title_of(dataset.name)}: add its next export as a new version.")
    left, right = st.columns([3, 2])
    files = left.file_uploader("The next export", upload.UPLOADS, True, key=key)
    append = right.radio("The file holds", [_WHOLE, _NEW], key="holds") == _NEW
    every = bool(dataset.parent) and right.checkbox("Update all its questions", True)
    test, given = None, dict[str, Any]()
    if dataset.has_texts:
        with left.expander("Add a test file", icon=":material/call_split:"):
            test = st.file_uploader("Labelled test texts", upload.UPLOADS, key=f"{key} test")
            if st.checkbox("Its labels are right", key=f"{key} gold", help=_TEST_IS_GOLD):
                given["held_out_is_gold"] = True
    uploads = [*files, *filter(None, [test])]
    asked = (key, append, every, [file.file_id for file in uploads])
    pressed = right.button("Update", type="primary", disabled=not uploads, icon=":material/upload:")
    options: dict[str, Any] | None = {"append": append} if pressed else None
    if not pressed and state.get("doubt", [None])[0] == asked:
        options = _answer(*state["doubt"][1:])
    if options is not None:
        with explained(), st.spinner("Updating", show_time=True):
            target, sources = (
                dataset.parent if every and files else dataset,
                [*map(upload.on_disk, files)],
            )
            try:
                state["updated"] = update_dataset(
                    target, sources, test=test and upload.on_disk(test), **given, **options
                )
                state["updates"] = state.get("updates", 0) + 1
                sidebar.choose(dataset.name)
            except Unconfirmed as error:
                ways = {each.about: {**options, **each.options} for each in error.choices}
                state["doubt"] = asked, error.said("page"), ways
            except InputError as error:
                raise InputError(f"Nothing was changed. {error.said('page')}") from error
            st.rerun()
    if done and not uploads:
        say(done.finding, "success")
        if done.is_new:
            notes(done.notes)
        if len(changes := done.table()):
            with st.expander("The items that changed"):
                tables.table(changes, "changes")


def _answer(question: str, ways: dict[str, dict[str, Any]]) -> dict[str, Any] | None:
    """Draw a button for each way to go on, and return the options of the one that was pressed."""
    say(question, "problem")
    with st.container(horizontal=True):
        return next(iter([ways[about] for about in ways if st.button(literal(about))]), None)


def _versions(dataset: Dataset) -> None:
    rows, problems = history(dataset.name)
    if len(rows) > 1:
        tables.table(pd.DataFrame(rows[::-1]), "versions")
    notes(problems)


def _export(label: str, name: str) -> None:
    def content() -> bytes:
        write_archive(name, file := io.BytesIO())
        return file.getvalue()

    download(label, content, f"{name} project", ".zip")


def _remove(label: str, data: str) -> None:
    with st.popover(label, icon=":material/delete:"), explained():
        removal = plan_removal(data)
        taken = removal.facts()
        say(messages.storage.removed(removal=taken, done=False))
        if st.button("Remove it", type="primary", key=f"{label} {data}"):
            removal.carry_out()
            shown = store.name_of(st.session_state["shown"]["data"])
            sidebar.choose(shown if shown in store.list_datasets() else store.DEMO)
            _finish(messages.storage.removed(removal=taken, done=True))


def _finish(outcome: str) -> NoReturn:
    """Draw the page again, with what the click did."""
    st.session_state["workspace outcome"] = outcome
    st.rerun()


def remove_label_set(dataset: Dataset) -> None:
    if not (access.may_write() and (names := saved.saved_names(dataset))):
        return
    with st.popover("Remove a saved label set", icon=":material/delete:"), explained():
        name = st.selectbox("Saved label set", names, None, key=f"set {names}")
        if st.button("Remove the label set", type="primary", disabled=not name) and name:
            saved.remove_label_set(dataset, name)
            if any(part.name == name for part in parse(st.session_state["shown"]["labels"]).parts):
                sidebar.choose(store.shortest_address(dataset))
            st.rerun()


def in_workspace() -> None:
    st.subheader("In the workspace", anchor=False)
    if outcome := st.session_state.pop("workspace outcome", None):
        say(outcome, "success")
    datasets, damaged = inventory()
    summaries = pd.DataFrame([dataset.summary() for dataset in datasets])
    summaries["classes"] = summaries["classes"].map(len)
    tables.table(summaries[[*_LISTED, "simulated"]], "datasets")
    for each in damaged:
        _damaged(each)
    for run in damaged_runs():
        text, button = st.columns([5, 1], vertical_alignment="center")
        with text:
            say(run.finding, "problem")
        if button.button("Remove", key=f"remove {run.id}", icon=":material/delete:"):
            with explained():
                run.remove()
                st.rerun()
    _bin()


def _damaged(damage: Damage) -> None:
    say(damage.note, "problem")
    with st.container(horizontal=True), explained():
        if damage.kind in ("dataset", "missing dataset"):
            _export("Download its checks and what can be read", store.name_of(damage.name))
        if not damage.data:
            _remove("Remove", damage.name)
        elif damage.kind == "label set" and st.button(
            "Remove", key=f"remove {damage.path}", icon=":material/delete:"
        ):
            saved.remove_label_set(damage.data, damage.name)
            st.rerun()


def _bin() -> None:
    if not (bundles := bin.in_bin()):
        return
    st.subheader("The bin", anchor=False)
    for bundle in bundles:
        with st.container(horizontal=True, vertical_alignment="center", border=True), explained():
            _binned(bundle)
    held = [each.manifest.summary() for each in bundles]
    with st.popover("Empty the bin", icon=":material/delete_forever:"), explained():
        say(messages.storage.deletion(manifests=held, done=False))
        if st.button("Delete it for good", type="primary", key=f"empty {bundles}"):
            bin.delete(bundles)
            _finish(messages.storage.deletion(manifests=held, done=True))


def _binned(bundle: bin.Bundle) -> None:
    manifest, key = bundle.manifest, bundle.folder.name
    say(messages.storage.binned(manifest.summary()))
    name = manifest.name
    if manifest.since == 1 and not bundle.fits(name):
        name = st.text_input("Restore it as", key=f"name {key}", width=220).strip() or name
    if st.button("Restore", key=f"restore {key}", icon=":material/restore_from_trash:"):
        restored = bundle.move_in(name)
        if name in store.list_datasets():
            sidebar.choose(name)
        _finish(messages.storage.restored(restored.summary()))
