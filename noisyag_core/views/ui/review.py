"""Work that a page starts but does not wait for. The page shows the last result meanwhile."""

import tempfile
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from noisyag_core.analysis.estimate import Estimate
from noisyag_core.analysis.review import cards
from noisyag_core.analysis.review.answers import add_checks
from noisyag_core.analysis.review.cards import Card, Learned
from noisyag_core.analysis.review.handouts import next_checks
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import checks
from noisyag_core.labels.checks import Check, read_checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.selection import Goal
from noisyag_core.views.charts import review as charts
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.dependence_views import Chosen
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import explained, literal, notes, say
from noisyag_core.wording import counted, percent, shortened

T = TypeVar("T")


class Latest(Generic[T]):
    """One result, computed again whenever its inputs' `state` changes. Tabs share it."""

    def __init__(self) -> None:
        self._pool, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._state: Hashable = None
        self._future: Future[T] | None = None
        self.result: T | None = None

    @property
    def busy(self) -> bool:
        return self._future is not None and not self._future.done()

    def refresh(self, state: Hashable, compute: Callable[[], T], patience: float) -> T | None:
        """The newest result that is ready within `patience` seconds. Errors are raised here."""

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


_WHY = {
    "measure": (
        "Drawn at random, to measure. Nothing is suggested, so that your answer is your own."
    ),
    "fix": "Among the most suspect.",
    "train": "Among those whose class the model is least sure of.",
    "targeted": "",
}


def _own(dataset: Dataset) -> list[Check]:
    """This tab's answers that still stand. Undo takes no other."""
    return st.session_state.setdefault(f"answers {dataset.name} {dataset.lineage}", [])


def _refused(error: InputError) -> None:
    st.session_state["review refused"] = str(error)


def _answer(dataset: Dataset, card: Card, label: str | None) -> None:
    own, check = _own(dataset), card.request.answered(label)
    try:
        checks.record(dataset, check)
        own.append(check)
    except InputError as error:
        _refused(error)


def _undo(dataset: Dataset) -> None:
    """The answer is looked up as the key lands, so a press before the redraw takes the last."""
    if own := _own(dataset):
        try:
            checks.undo(dataset, own.pop().id)
        except InputError as error:
            _refused(error)


def draw(dataset: Dataset, card: Card) -> None:
    """Each button is tied to its item, so that a late key press cannot decide the next one."""
    classes, turn = dataset.classes, card.request.turn

    def button(title: str, label: str | None, key: str, **look: Any) -> None:
        answer = {"on_click": _answer, "args": (dataset, card, label), "shortcut": key}
        st.button(title, f"{key} {turn}", **answer, **look)  # type: ignore[arg-type]

    chance = "" if card.chance is None else f" {percent(card.chance, 0)} likely to be wrong."
    with st.container(border=True, key="card"):
        say(f"Item {card.request.item}. {_WHY[card.request.how]}{chance}", "note")
        say(card.text or "This item has no text.", "passage")
        left, right = st.columns(2)
        with left:
            say(f"Label: {classes[card.label]}", "finding")
            say(card.votes, "note")
        if card.suggested is not None:
            with right:
                say(f"Suggested: {classes[card.suggested]}", "finding")
                say(card.reason, "note")
    with st.container(horizontal=True):
        for number, code in enumerate(card.choices, 1):
            button(literal(shortened(classes[code])), classes[code], str(number))
    if len(card.choices) < len(classes):
        key = f"other {turn}"
        st.selectbox(
            "Or another class",
            classes,
            None,
            key=key,
            on_change=lambda: _answer(dataset, card, st.session_state[key]),
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        look: dict[str, Any] = {} if card.suggested is None else {"type": "primary"}
        button("Keep the label", classes[card.label], "K", **look)
        if card.suggested is not None:
            button("Take the suggestion", classes[card.suggested], "T", **look)
        button("Skip", None, "S")
        undo_button(dataset)


def undo_button(dataset: Dataset) -> None:
    st.button("Undo", "undo", on_click=_undo, args=(dataset,), shortcut="U")
    if refusal := st.session_state.pop("review refused", None):
        say(refusal, "problem")
    elif own := _own(dataset):
        outcome = "skipped" if own[-1].label is None else f"is {own[-1].label}"
        say(f"Saved: item {own[-1].item} {outcome}.", "note")


GOALS: dict[str, Goal] = {
    "Measure and fix": "mixed",
    "Measure": "measure",
    "Fix": "fix",
    "Train": "train",
}
_PAUSE = 1.2


def invitation(found: Estimate) -> None:
    """A button that starts the checks which would measure the rate to within five points."""
    wanted, given = found.checks_wanted, found.label_set
    if (
        found.basis == "gold"
        or not (wanted and navigation.is_open("review"))
        or len(given.dataset.classes) < 2
    ):
        return
    label = f"Check about {wanted:,} labels to measure the error rate"
    if found.is_measured:
        label = f"Check about {wanted:,} more to narrow the interval to ±5 points"
    if st.button(
        label, type="secondary" if found.is_measured else "primary", icon=":material/fact_check:"
    ):
        choices = {"data": store.shortest_address(given.dataset), "labels": given.name}
        st.switch_page(navigation.page("review"), query_params={**choices, "goal": "Measure"})


def goal_choice() -> Goal:
    chosen = st.segmented_control(
        "Goal",
        GOALS,
        default=next(iter(GOALS)),
        required=True,
        key="goal",
        bind="query-params",
        help="**Measure** narrows the error rate's interval. **Fix** finds the most errors. "
        "**Train** teaches a model the most.",
    )
    return GOALS[chosen]


def queue(
    top: DeltaGenerator,
    dataset: Dataset,
    labels: str,
    goal: Goal,
    features: str,
    skipped: bool,
    topic: Chosen | None,
) -> Learned | None:
    """Draw the card here and the finding in `top`, and return what has been learned so far.

    An answer redraws only the card. Learning from it goes on in the background, and the rest of the
    page catches up when the reviewer pauses.
    """
    learning: Latest[Learned] = latest((dataset, labels, features))
    learn = partial(cards.learn, dataset, labels, features)
    patience = 0.3 if learning.result else 0 if learning.busy else 2
    drawn = learning.refresh(read_checks(dataset), learn, patience)

    @st.fragment
    def card() -> None:
        with explained():
            ranking = learning.result.ranking if learning.result else None
            given = ranking.label_set if ranking else label_set(dataset, labels)
            if topic:
                seen = int(read_checks(dataset).seen[topic.rows].sum())
                say(
                    f"{topic.title}: {seen:,} of {counted(len(topic.rows), 'item')} seen.",
                    "heading",
                )
            among = topic.rows if topic else None
            if found := cards.next_card(given, ranking, goal, skipped, among):
                draw(dataset, found)
            else:
                say(f"Every label{' of this topic' * bool(topic)} has been seen.", "success")
                undo_button(dataset)
            st.session_state["card drawn"] = time.monotonic()

    @st.fragment(run_every=1)
    def finding() -> None:
        with explained():
            learned = learning.refresh(read_checks(dataset), learn, 0)
            if learned is not drawn and time.monotonic() > st.session_state["card drawn"] + _PAUSE:
                st.rerun()
            if learned is None:
                say("Ranking the labels. You can start: the first cards measure.", "finding")
                return
            say(learned.progress.estimate.finding, "finding")
            if learned.progress.estimate.review.log:
                say(learned.progress.finding)

    card()
    with top:
        finding()
    return drawn


def progress(learned: Learned) -> None:
    if len(learned.history):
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


def spreadsheet(dataset: Dataset, labels: str, goal: Goal, features: str) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        count = st.number_input(
            "Items to hand out", 1, 100_000, 100, 50, key="count", bind="query-params"
        )
        download_table(
            "Download items to check",
            lambda: next_checks(dataset, labels, count, goal=goal, features=features),
            "items to check",
        )
        st.caption(
            "Write each item's true class under **checked**, from the top. Leave the rest as it is."
        )
    with right, explained():
        file = st.file_uploader("The filled-in table", key=f"answers {dataset.version_id}")
        if file and st.button("Add these checks", type="primary"):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, f"answers{Path(file.name).suffix.lower()}")
                path.write_bytes(file.getbuffer())
                st.session_state["checks added"] = add_checks(dataset, path)
            st.rerun()
        if added := st.session_state.pop("checks added", None):
            said = (
                f"Added {counted(added['added'], 'check')}, and skipped "
                f"{counted(added['skipped'], 'row')}."
            )
            say(" ".join([said, *added["notes"]]), "success")
