"""The parts of the Review page around the card, and the way there from other pages."""

import tempfile
import time
from functools import partial
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from noisyag_core.analysis import review
from noisyag_core.analysis.answers import add_checks
from noisyag_core.analysis.estimate import Estimate
from noisyag_core.analysis.handouts import next_checks
from noisyag_core.analysis.review import Learned
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.selection import Goal
from noisyag_core.views.charts import review as charts
from noisyag_core.views.ui import navigation, review_card, tables, widgets
from noisyag_core.views.ui.background import Latest, latest
from noisyag_core.views.ui.dependence_views import Chosen
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import explained, notes, say
from noisyag_core.wording import counted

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
    learn = partial(review.learn, dataset, labels, features)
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
            if found := review.next_card(given, ranking, goal, skipped, among):
                review_card.draw(dataset, found)
            else:
                say(f"Every label{' of this topic' * bool(topic)} has been seen.", "success")
                review_card.undo_button(dataset)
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
    if ranking.ranked.score_is != "none":
        tables.table(ranking.unchecked(), "suspects", most=50)
    notes(ranking.ranked.notes(ranking.label_set.dataset.classes))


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
