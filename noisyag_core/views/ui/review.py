"""The Review page's queue of cards, and the progress that it makes."""

import secrets
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from noisyag_core.analysis.estimate import Estimate
from noisyag_core.analysis.explore import row_of
from noisyag_core.analysis.review import cards
from noisyag_core.analysis.review.cards import Card, Learned
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import ledger
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.selection import Goal
from noisyag_core.views.charts import review as charts
from noisyag_core.views.ui import navigation, tables, visitor, widgets
from noisyag_core.views.ui.explore import draw_texts, evidence
from noisyag_core.views.ui.text import explained, literal, notes, say
from noisyag_core.wording import counted, percent, shortened
from noisyag_core.workspace.storage import fingerprint

T = TypeVar("T")


class Latest(Generic[T]):
    """One result, computed in the background whenever its `state` changes. Tabs share it."""

    def __init__(self) -> None:
        self._pool, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._state: Hashable = None
        self._future: Future[T] | None = None
        self.result: T | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None and not self._future.done()

    def refresh(self, state: Hashable, compute: Callable[[], T], patience: float) -> T | None:
        """Return the newest result that is ready within `patience` seconds, and raise any error of
        its computation.
        """

        def work() -> T:
            self.result = compute()
            return self.result

        with self._lock:
            if self._future is None or state != self._state:
                if self._future:
                    self._future.cancel()
                self._state, self._future = state, self._pool.submit(work)
            future = self._future
        if wait([future], patience).done and not future.cancelled() and future.exception():
            self._future = None  # The next visit tries again.
            future.result()
        return self.result


@st.cache_resource(max_entries=4, show_spinner=False)
def latest(key: Hashable) -> Latest:
    return Latest()


class Chosen(NamedTuple):
    """Items that another page has sent here."""

    title: str
    rows: np.ndarray


class Task(NamedTuple):
    """What the page's controls ask for."""

    dataset: Dataset
    labels: str
    goal: Goal
    features: str
    reviewer: str
    contested: np.ndarray | None = None


_WHY = {
    "measure": "Drawn at random. Its label is hidden, so that your answer is your own.",
    "confirm": "A second look. The label and the first answer are hidden.",
    "fix": "Among the most suspect.",
    "train": "Among those whose class the model is least sure of.",
    "targeted": "",
}


def _seat(reviewer: str) -> str:
    """Return what tells this browser from the others, for a reviewer who gave no name."""
    return "" if reviewer.strip() else fingerprint(visitor.identify())[:12]


def _attempt(action: Callable[..., object], *arguments: object) -> None:
    try:
        action(*arguments)
    except InputError as error:
        st.session_state["review refused"] = error.said("page")


def _answer(dataset: Dataset, card: Card, classes: list[str] | None) -> None:
    """Record a card's answer. A key that fires twice gives one answer, and another tab that shows
    this card gives its own.
    """
    tab = st.session_state.setdefault("tab", secrets.token_hex(2))
    _attempt(cards.answer_card, dataset, replace(card, batch=card.batch + tab), classes)


def draw(dataset: Dataset, card: Card) -> None:
    """Draw a card and its buttons. Each is tied to this card, so a late or doubled key press cannot
    decide another.
    """
    classes = dataset.classes

    def button(title: str, answer: list[str] | None, key: str, **look: Any) -> None:
        action: dict[str, Any] = {"on_click": _answer, "args": (dataset, card, answer)}
        st.button(title, f"{key} {card.batch}", shortcut=key, **action, **look)

    def answer_with(key: str) -> None:
        if chosen := st.session_state.get(key):
            fitting = [chosen] if isinstance(chosen, str) else [c for c in classes if c in chosen]
            _answer(dataset, card, fitting)

    _draw_item(dataset, card)
    with st.container(horizontal=True):
        for number, code in enumerate(card.choices, 1):
            button(literal(shortened(classes[code])), [classes[code]], str(number))
    if len(card.choices) < len(classes):
        key = f"other {card.batch}"
        st.selectbox(
            "Or another class", classes, None, key=key, on_change=partial(answer_with, key)
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        if card.label is not None:
            button("Keep the label", [classes[card.label]], "K", type="primary")
        if card.suggested is not None:
            button("Take the suggestion", [classes[card.suggested]], "T", type="primary")
        several = st.popover("Several fit", key=f"several {card.batch}")
        with several, st.form(f"form {card.batch}", border=False):
            st.multiselect("The classes that fit", classes, key=(key := f"fit {card.batch}"))
            st.form_submit_button("Save", on_click=partial(answer_with, key))
        button("None fits", [], "N")
        button("Skip", None, "S")
        undo_button(dataset, card.reviewer)


def _draw_item(dataset: Dataset, card: Card) -> None:
    odds = "" if card.error_prob is None else f" {percent(card.error_prob, 0)} likely to be wrong."
    with st.container(border=True, key="card"):
        say(f"Item {card.request.item}. {_WHY[card.request.how]}{odds}", "note")
        draw_texts(card.texts)
        if card.label is None:
            return
        left, right = st.columns(2)
        with left:
            say(f"Label: {dataset.classes[card.label]}", "finding")
            notes([" · ".join(f"{c}: {', '.join(who)}" for c, who in (card.votes or {}).items())])
        if card.suggested is not None:
            with right:
                say(f"Suggested: {dataset.classes[card.suggested]}", "finding")
                say(card.reason, "note")


def undo_button(dataset: Dataset, reviewer: str) -> None:
    """Offer to take back the last answer. The button is tied to it, so a doubled key press takes
    back only that one.
    """
    last = cards.last_answer(dataset, reviewer, _seat(reviewer))
    target = last.batch.id if last else ""
    undo = partial(_attempt, ledger.undo, dataset, target)
    st.button("Undo", f"undo {target}", on_click=undo, shortcut="U", disabled=not last)
    if refusal := st.session_state.pop("review refused", None):
        say(refusal, "problem")
    elif last:
        say(f"Saved: item {last.answer.item}, {ledger.written(last.answer.classes)}.", "note")


GOALS: dict[str, Goal] = {
    "Measure and fix": "mixed",
    "Measure": "measure",
    "Fix": "fix",
    "Train": "train",
    "Confirm": "confirm",
    "Compare": "compare",
}
_PAUSE = 1.2


def invitation(found: Estimate) -> bool:
    """Offer to start the checks that would measure the error rate, unless it is measured well.
    Return whether it was offered.
    """
    wanted, given = found.checks_wanted, found.label_set
    if (
        found.basis == "gold"
        or not (wanted and navigation.is_open("review"))
        or len(given.dataset.classes) < 2
    ):
        return False
    label = f"Check about {wanted:,} labels to measure the error rate"
    if found.is_measured:
        label = f"Check about {wanted:,} more to narrow the interval to ±5 points"
    if st.button(
        label, type="secondary" if found.is_measured else "primary", icon=":material/fact_check:"
    ):
        choices = {"data": store.shortest_address(given.dataset), "labels": given.name}
        st.switch_page(navigation.page("review"), query_params={**choices, "goal": "Measure"})
    return True


def goal_choice(can_compare: bool) -> Goal:
    chosen = st.segmented_control(
        "Goal",
        [name for name, goal in GOALS.items() if can_compare or goal != "compare"],
        default=next(iter(GOALS)),
        required=True,
        key="goal",
        bind="query-params",
        help="**Measure** narrows the error rate's interval. **Fix** finds the most errors. "
        "**Train** teaches a model the most. **Confirm** takes a second look at others' answers. "
        "**Compare** draws where models or runs differ.",
    )
    return GOALS[chosen]


def reviewer_name() -> str:
    return st.text_input(
        "Your name",
        max_chars=60,
        placeholder="For a team",
        width=160,
        persist_state="session",
        help="Cards and sheets that you hold are given to nobody else.",
        **widgets.kept("reviewer"),
    )


def queue(top: DeltaGenerator, task: Task, skipped: bool, topic: Chosen | None) -> Learned | None:
    """Draw the card here and the finding in `top`, and return what has been learned so far.

    An answer redraws only the card. Learning from it goes on in the background, and the rest of the
    page catches up when the reviewer pauses.
    """
    dataset, labels, goal, features, reviewer, contested = task
    learning: Latest[Learned] = latest((dataset, labels, features))

    def refresh(patience: float) -> Learned | None:
        state = tuple((name, len(own)) for name, own in ledger.read_ledger(dataset).batches.items())
        return learning.refresh(state, partial(cards.learn, dataset, labels, features), patience)

    drawn = refresh(0.3 if learning.result else 0 if learning.busy else 2)

    @st.fragment
    def card() -> None:
        with explained():
            ranking = learning.result.ranking if learning.result else None
            given = ranking.label_set if ranking else label_set(dataset, labels)
            if topic:
                seen = int(read_checks(dataset).seen[topic.rows].sum())
                items = counted(len(topic.rows), "item")
                say(f"{topic.title}: {seen:,} of {items} seen.", "heading")
            among = topic.rows if topic else None
            seat = _seat(reviewer)
            if found := cards.next_card(
                given, ranking, goal, reviewer, skipped, among, contested, seat
            ):
                draw(dataset, found)
                if found.label is not None:
                    more = st.expander("More evidence", key="evidence", on_change="rerun")
                    if more.open:
                        with more:
                            evidence(given, features, row_of(dataset, found.request.item))
            else:
                say(_nothing_left(task, topic), "success")
                undo_button(dataset, reviewer)
        st.session_state["card drawn"] = time.monotonic()

    @st.fragment(run_every=1)
    def finding() -> None:
        with explained():
            learned = refresh(0)
            if learned is not drawn and time.monotonic() > st.session_state["card drawn"] + _PAUSE:
                st.rerun()
            if learned is None:
                say("Ranking the labels. You can start: the first cards measure.", "finding")
                return
            say(learned.progress.estimate.finding, "finding")
            _towards_the_margin(learned.progress.estimate)

    card()
    with top:
        finding()
    return drawn


def _nothing_left(task: Task, topic: Chosen | None) -> str:
    if task.goal == "confirm" and not topic:
        return "No answer of another reviewer needs a second look."
    out = ", or is out with a reviewer" if ledger.read_ledger(task.dataset).out else ""
    return f"Every label{' of this selection' if topic else ''} has been seen{out}."


def _towards_the_margin(found: Estimate) -> None:
    if found.basis != "gold" and (wanted := found.checks_wanted):
        done = read_checks(found.label_set.dataset).draws
        total = max(found.review.draws + wanted, done)
        st.progress(done / total, f"{done:,} of about {total:,} random checks for ±5 points")


def progress(learned: Learned) -> None:
    if len(learned.history):
        say(learned.progress.finding)
        left, right = st.columns(2, gap="large")
        with left:
            if learned.history["low"].notna().any():
                widgets.chart(charts.narrowing(learned.history), "error-rate")
            else:
                st.caption("The interval narrows here as checks are drawn to measure.")
        with right:
            widgets.chart(charts.errors_found(learned.history), "errors-found")
        notes(learned.progress.estimate.notes)


def suspects(learned: Learned) -> None:
    ranking = learned.ranking
    say(ranking.finding)
    if ranking.score_is != "none":
        tables.table(ranking.unchecked(), "suspects", most=50)
    notes(ranking.model_notes)
