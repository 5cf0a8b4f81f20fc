import streamlit as st

from noisyag_core.analysis.review.history import History
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.context import review_features
from noisyag_core.labels.label_sets import unreviewed_name
from noisyag_core.labels.voting import models_differ
from noisyag_core.runs.gain import gain_of
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.views.ui import corrections, navigation, review, review_team, widgets
from noisyag_core.views.ui.features import features_choice
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read

dataset, labels = begin("Review", shows_labels=True)
labels, checks = unreviewed_name(labels), read_checks(dataset)
gain = gain_of(runs_to_draw(dataset, "train"), labels)
contested = gain.contested if gain and gain.awaited else models_differ(dataset)
top, picked, place = st.container(), navigation.picked_items(dataset), st.container()
topic = None if picked is None else review.Chosen(st.query_params.get("about", "Selection"), picked)
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    if topic:
        st.button("Back to the whole queue", on_click=widgets.forget, args=("picked", "about"))
    goal, reviewer = review.goal_choice(bool(contested.any())), review.reviewer_name()
    features = features_choice(dataset, review_features(dataset))
    skipped = len(checks.skipped) > 0 and st.toggle(
        f"Go back to the {len(checks.skipped):,} skipped", **widgets.kept("skipped")
    )

task = review.Task(dataset, labels, goal, features, reviewer, contested)
with place:
    learned = review.queue(top, task, skipped, topic)
with st.container():
    if learned:
        review.progress(learned)
with st.container():
    if checks.ledger.batches:
        st.subheader("Use the corrections", anchor=False)
        corrections.downloads(dataset, labels, learned)
        if dataset.has_texts:
            corrections.retraining(dataset, labels, gain)

conflicts = f"Conflicts ({len(checks.conflicts):,})"
if st.session_state.get("panel", "").startswith("Conflicts"):  # It stays open as its count falls.
    st.session_state["panel"] = conflicts
titles = ["Work in a spreadsheet", conflicts, "History", "The most suspect unchecked labels"]
sheets, differing, past, ranked = st.tabs(titles, key="panel", on_change="rerun")
with sheets:
    review_team.spreadsheet(task)
if differing.open:
    with differing:
        review_team.conflicts(task, History(checks))
if past.open:
    with past:
        review_team.history(task, History(checks))
if ranked.open and learned:
    with ranked:
        review.suspects(learned)

how_to_read(r"""
Labels that were picked for being suspect say little about the rest. So the **error rate** comes
from the cards that are drawn at random. A model guesses which labels are wrong, and your answers on
those cards measure how far off its guesses are. A good model narrows the interval, and a bad one
cannot bias it. A skipped card is counted both as right and as wrong.

A **suspect** is ranked by a model that never saw its label, by the labels of similar texts and by
the annotators' votes. All three miss a mistake that the annotators make consistently. Your answers
reveal those, and rank the queue anew.

Reviewers slip too. So **Measure and fix** deals each answer that disputes the label once more, to
a colleague if there is one. **Confirm** shows a colleague those and a tenth of the others. Where
the two looks differ, the label breaks the tie until the conflict is settled.

Each answer is saved at once, and can be taken back under History. The imported data never changes.
""")
