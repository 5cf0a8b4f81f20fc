"""The Review page's work beside the cards: sheets, conflicts and the history."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from noisyag_core import messages
from noisyag_core.analysis.review import handouts, sheets
from noisyag_core.analysis.review.answers import add_checks
from noisyag_core.analysis.review.history import History, settle_check, undo_checks
from noisyag_core.analysis.suspects import rank
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import ledger
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.ledger import HandOut
from noisyag_core.notes import said
from noisyag_core.views.ui import tables, widgets
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.explore import draw_texts
from noisyag_core.views.ui.review import Task
from noisyag_core.views.ui.text import literal, notes, say
from noisyag_core.views.ui.upload import on_disk
from noisyag_core.wording import counted, shortened
from noisyag_core.workspace.exports import excel_problem, to_csv

_OUTCOME = "review outcome"


def _acting(place: str, dataset: Dataset, action: Callable[[], list[str]]) -> Callable[[], None]:
    """Return a callback whose outcome `_outcome` shows in this place, until the next such click."""

    def act() -> None:
        try:
            outcome = " ".join(said(each, "page") for each in action()), "success"
        except InputError as error:
            outcome = error.said("page"), "problem"
        st.session_state[_OUTCOME] = {(place, dataset.version_id): outcome}

    return act


def _outcome(place: str, dataset: Dataset) -> None:
    if outcome := st.session_state.get(_OUTCOME, {}).get((place, dataset.version_id)):
        say(*outcome)


def _take_back(
    place: str, dataset: Dataset, title: str, batch: str, item: str | None = None
) -> None:
    def undo() -> list[str]:
        return [messages.review.undone(batch, count=undo_checks(dataset, batch, item=item))]

    action = _acting(place, dataset, undo)
    st.button(title, f"take back {batch} {item}", on_click=action, icon=":material/undo:")


def spreadsheet(task: Task) -> None:
    dataset, record = task.dataset, ledger.read_ledger(task.dataset)
    made = [each for each in record.hand_outs.values() if each.place == "sheet"]

    def hand_out() -> list[str]:
        state, now = st.session_state, ledger.read_ledger(dataset).hand_outs.values()
        is_repeated = sum(each.place == "sheet" for each in now) > len(made)  # It fired twice.
        if not is_repeated:
            given, count = label_set(dataset, task.labels), state["count"]
            ranking = rank(given, task.features)
            options: dict[str, Any] = {"place": "sheet", "contested": task.contested}
            options["reviewer"] = state["sheet reviewer"] or task.reviewer
            if not handouts.hand_out(given, ranking, task.goal, count, **options):
                return [messages.review.fewer(count=0, goal=task.goal)]
        return ["Download the sheet below. Its items are given to nobody else."]

    def take_in() -> list[str]:
        if not (file := st.session_state[f"answers {dataset.version_id}"]):
            return []
        reviewer = st.session_state[f"answered by {file.file_id}"]
        added = add_checks(dataset, on_disk(file), reviewer=reviewer)
        imported = messages.review.imported(added["added"], added["skipped"], added["batch"])
        return [imported, *added["notes"]]

    left, right = st.columns(2, gap="large")
    with left:
        with st.container(horizontal=True):
            st.number_input("Items to hand out", 1, 100_000, 100, 50, **widgets.kept("count"))
            st.text_input("To", max_chars=60, key="sheet reviewer", placeholder=task.reviewer)
        action = _acting("sheets", dataset, hand_out)
        st.button("Hand out a sheet", f"hand out {len(made)}", on_click=action)
    with right:
        file = st.file_uploader(
            "A filled-in sheet",
            key=f"answers {dataset.version_id}",
            on_change=partial(st.session_state.pop, _OUTCOME, None),
        )
        if file:
            st.text_input(
                "Answered by",
                key=f"answered by {file.file_id}",
                placeholder="Whoever was handed it",
            )
            action = _acting("sheets", dataset, take_in)
            st.button("Add these checks", type="primary", on_click=action)
    _outcome("sheets", dataset)
    for each in reversed(made):
        if waiting := record.out.get(each.id):
            _sheet_out(dataset, each, len(waiting))


def _sheet_out(dataset: Dataset, made: HandOut, waiting: int) -> None:
    table = handouts.sheet_of(dataset, made)
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        holder = f" with {made.reviewer}" if made.reviewer else ""
        items = counted(len(made.requests), "item")
        say(f"{waiting:,} of {items} out{holder}, since {ledger.moment(made.at)}.")
        if not (problem := excel_problem(table)):
            download("Excel", partial(sheets.to_workbook, table, dataset.classes), made.id, ".xlsx")
        download("CSV", partial(to_csv, table), made.id, ".csv")
        _take_back("sheets", dataset, "Take back", made.id)
    notes([problem])


def _final_answer(place: str, task: Task, item: str) -> None:
    dataset, key = task.dataset, f"final {place} {item}"

    def settle() -> list[str]:
        if not (answer := ledger.OR.join(st.session_state[key])):
            raise InputError("Choose a class first.")
        settle_check(dataset, item, answer, reviewer=task.reviewer)
        return [messages.review.settled(item, answer)]

    st.multiselect("The classes that fit", [*dataset.classes, ledger.NO_CLASS], key=key)
    st.button("Make it final", f"settle {key}", on_click=_acting(place, dataset, settle))


def conflicts(task: Task, found: History) -> None:
    if len(table := found.conflicts()):
        titles = dict(zip(table["item"], table["item"] + " · " + table["answers"], strict=True))
        item = widgets.select("Item", titles, "conflict")
        place = [*titles].index(item)
        shown = task.dataset.shown(np.array([found.review.conflicts[place]]))
        draw_texts(shown.iloc[0].drop("item").to_dict())
        label, meanwhile = table.iloc[place][["label", "meanwhile"]]
        say(f"The label is {label}. Until this is settled, {meanwhile} stands.", "note")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            _final_answer("conflicts", task, item)
    else:
        say(messages.review.conflicts(0))
    _outcome("conflicts", task.dataset)


def history(task: Task, found: History) -> None:
    dataset, record = task.dataset, found.review.ledger
    say(found.finding)
    if record.batches:
        titles = {name: _title(own) for name, own in reversed(record.batches.items())}
        with st.container(horizontal=True, vertical_alignment="bottom"):
            batch = widgets.select("Answers, the latest first", titles, "batch")
            count = counted(len(record.batches[batch]), "answer")
            _take_back("history", dataset, f"Take back {count}", batch)
        answers = record.table(record.batches[batch])
        tables.table(answers[["item", "text", "label", "answer"]], "answers")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            item = widgets.select("Change one", {i: i for i in answers["item"]}, "answer")
            _final_answer("history", task, item)
            if len(answers) > 1:
                _take_back(
                    "history", dataset, f"Take back {literal(shortened(item, 20))}", batch, item
                )
    _outcome("history", dataset)


def _title(own: list[ledger.Check]) -> str:
    answer, batch, _ = own[0]
    what = f"item {answer.item}, {ledger.written(answer.classes)}"
    if len(own) > 1:
        what = f"{batch.source} of {counted(len(own), 'answer')}"
    return " · ".join(filter(None, [ledger.moment(batch.at), batch.reviewer, what]))
