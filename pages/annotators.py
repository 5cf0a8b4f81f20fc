import streamlit as st

from noisyag_core.analysis.annotators import analyse_annotators
from noisyag_core.analysis.estimate import estimate
from noisyag_core.data.store import shortest_address
from noisyag_core.views.ui import annotators, marking, navigation, review, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read, say

dataset, labels = begin("Annotators")
top = st.container()
groups = bool(dataset.groups) and not st.toggle(
    "Show each annotator, not their groups", **widgets.kept("each")
)
with top, st.spinner("Measuring agreement", show_time=True):
    result = analyse_annotators(dataset, groups=groups)
    say(result.finding, "finding")

views = {"Confusion": annotators.confusion, "Each annotator": annotators.each_annotator}
if not result.scores.table["scored"].any():
    views.clear()
if result.agreement.items:
    views["Agreement"] = annotators.agreement
if views:
    for tab, draw in zip(st.tabs([*views], **widgets.kept("tab")), views.values(), strict=True):
        with tab:
            draw(result)
with st.container(horizontal=True, vertical_alignment="center"):
    if result.basis != "gold":
        review.invitation(estimate(dataset, labels))
    if not result.advice.obstacle:
        navigation.link("quality", "Whom to keep, retrain or drop", tab="Advice")
    if dataset.models:
        navigation.link("judges", "Score the models", data=shortest_address(dataset))
marking.offer_order(dataset)

how_to_read(
    r"""
**Observed agreement** $p_o$ is the share of pairs of labels on one item that agree. Some agree
by chance, $p_e$. The other figures are $(p_o - p_e) / (1 - p_e)$, each with its own idea of
chance, so they often come out alike: 1 is perfect, 0 is guessing, and less is worse than guessing.
High agreement does not show that labels are right, because annotators can share a mistake. On a
scale, **ordinal α** and **weighted κ** count a near miss for less than a far one, and a **lean**
below zero is harsher.

A **confusion matrix** has a row for each class, and shows which labels its items got.
An item's **consistency** is (its largest agreeing group − 1) / (its labels − 1). Where items have
many labels, the chart rounds it to quarters.

With enough checks, accuracy and confusion are estimates, and a cell lists its likeliest texts.
Until then accuracy is unknown, and each label is set against the consensus of the *other*
annotators. **Matched** is the share that agree with it. That consensus is their majority, unless
Dawid-Skene and a vote weighted by reliability both overturn it in the same way.
""",
    result.notes,
)
