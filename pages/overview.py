import streamlit as st

from noisyag_core.errors import InputError
from noisyag_core.views.charts import noise as charts
from noisyag_core.views.overview import overview
from noisyag_core.views.ui import (
    dependence_views,
    navigation,
    questions,
    real_labels,
    review,
    sharing,
    tables,
    widgets,
)
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read, notes, say
from noisyag_core.wording import shortened

dataset, labels = begin("Overview", shows_labels=True)
real_labels.missing_gold(dataset)
st.caption("NoisyAG finds the wrong labels in your texts, and shows what they do to a model.")
with st.spinner("Measuring the noise", show_time=True):
    result = overview(dataset, labels)
    say(result.estimate.finding, "finding")
with st.container(horizontal=True, vertical_alignment="center"):
    if not review.invitation(result.estimate) and dataset.has_texts:
        navigation.link("explore", "Explore the mistakes", filters=result.filter)
    sharing.offer_report(dataset, labels)
    real_labels.offer(dataset)

left, right = st.columns(2, gap="large")
with left:
    clicked = widgets.clickable(charts.class_sizes(result.noise), "classes")
    if len(dataset.classes) > charts.MOST_BARS:
        st.caption(f"The {charts.MOST_BARS} largest of {len(dataset.classes):,} classes.")
with right, st.spinner("Finding examples"):
    for text, about in result.examples:
        with st.container(border=True, gap=None):
            say(shortened(text, 170))
            say(about, "note")
if clicked and result.noise.counts.any():
    wrongly = "Likeliest to be wrongly" if result.noise.estimated else "Wrongly"
    heading = f"{wrongly} labelled in {dataset.classes[clicked[0]]}"
    tables.texts(heading, result.noise.flipped(clicked[0]), "wrong-labels")
widgets.metrics(result.figures, result.captions)
notes([dataset.credit])
questions.comparison(dataset)

asked = {
    "annotators": "Who disagrees?",
    "dependence": "Do the mistakes depend on the text?",
    "train": "What does a model learn?",
}
if len(dataset.annotators) < 2:
    del asked["annotators"]
asked = {page: words for page, words in asked.items() if not navigation.lacking(page, dataset)}
answers = {}
for column, (page, question) in zip(st.columns(len(asked) or 1), asked.items(), strict=False):
    with column.container(border=True, height="stretch"):
        st.markdown(f"**{question}**")
        answers[page] = st.container(height="stretch")
        navigation.link(page, navigation.PAGES[page].title)
for page, finding in ("annotators", result.annotators.finding), ("train", result.training_finding):
    if page in answers:
        with answers[page]:
            say(finding)
navigation.link("lesson", "Take the guided lesson")
with st.expander("The classes and every estimate, as tables"):
    tables.table(result.noise.by_class(), "classes")
    if result.estimate.is_measured:
        tables.table(result.estimate.table(), "estimates", ["value", "low", "high"])

how_to_read(
    r"""
A **label set** gives each item one label. Pick one in the sidebar: the majority vote, or one
annotator's labels. The best-case vote is right wherever any annotator was, and the worst-case vote
is wrong wherever any was.

Its **error rate**, or noise rate, is the share of labels $\tilde y$ that differ from the true class
$y$: $\frac1n \sum_i [\tilde y_i \ne y_i]$. Only **checks** can measure it: gold in your file, or
your answers on the Review page. **Gold** is an item's true class.
""",
    [*dataset.notes, *result.noise.notes],
)

if "dependence" in answers:
    with answers["dependence"], st.spinner("Clustering the texts", show_time=True):
        try:
            say(dependence_views.tested(dataset, labels).findings[0])
        except InputError as error:
            say(error.said("page"), "note")
