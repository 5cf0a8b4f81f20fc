from functools import partial

import streamlit as st

from noisyag_core.analysis.review import EVERY, open_queue
from noisyag_core.data.vectors import OFFERED, TFIDF, start_embedding
from noisyag_core.runs import launch
from noisyag_core.views.ui import launcher, navigation, review_card, run_views, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, say
from noisyag_core.wording import counted
from noisyag_core.workspace.exports import to_csv

dataset, labels = begin("Review")
top = st.container()
st.subheader("Next in the queue", anchor=False)
features = TFIDF
if dataset.has_texts:
    features = st.selectbox(
        "Features",
        OFFERED,
        key="features",
        bind="query-params",
        width=240,
        help="`minilm` ranks English texts better.",
    )
if not widgets.follow(partial(start_embedding, dataset, features), "Ranking by TF-IDF meanwhile."):
    features = TFIDF
with st.spinner("Ranking the labels", show_time=True):
    queue = open_queue(dataset, labels, features)
widgets.table(queue.waiting(), "suspects", ["score"], most=50, row_height=70)

with top:
    say(queue.finding, "finding")
    if card := queue.next():
        review_card.draw(dataset, card)
    else:
        say("Every label has been seen.", "success")
    review_card.undo_button(queue.review)

if queue.review.decisions:
    st.subheader("Use the corrections", anchor=False)
    reserved = len(queue.review.reserved)
    held = f" Of the random picks, {counted(reserved, 'is', 'are')} kept as a test set." * bool(
        reserved
    )
    say(f"Every page and command takes them as the label set {queue.corrected_name}.{held}")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = launcher.model_choice()
        retrain = st.button("Train on them beside the original", type="primary")
        widgets.download(
            "Download the corrected labels",
            lambda: to_csv(queue.table()),
            "corrected.csv",
            "review",
        )
    if retrain:
        with explained():
            run_views.show_runs(launch.retrain(dataset.name, queue.suspects.label_set.name, model))
            st.switch_page(navigation.page("train"))

how_to_read(rf"""
The **score** is $1 - P(y = \tilde y \mid \text{{evidence}})$: the chance that the label is wrong.
The evidence is a model that never saw this label, the labels of similar texts and the annotators'
votes. All three miss a mistake that the annotators make consistently. Your decisions reveal those,
and rank the queue anew.

Labels that were picked for being suspect say little about the rest. So one item in {EVERY} is
picked at random, and only those estimate the noise that is left.

Each decision is saved at once. The imported data never changes.
""")
