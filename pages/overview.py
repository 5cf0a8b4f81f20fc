import streamlit as st

from noisyag_core.views.charts import noise as charts
from noisyag_core.views.overview import overview
from noisyag_core.views.report import build_report
from noisyag_core.views.ui import navigation, review, shared_results, tables, widgets
from noisyag_core.views.ui import questions as compared
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, notes, say

dataset, labels = begin("Overview", shows_labels=True)
with st.spinner("Measuring the noise", show_time=True):
    result = overview(dataset, labels)
    say(result.noise.finding, "finding")
review.invitation(result.estimate)
widgets.metrics(result.figures, result.captions)
notes([*dataset.notes, *result.noise.notes, dataset.credit])
compared.comparison(dataset)
if dataset.simulated:
    navigation.link("data", "Get the real NoisyAG-News labels, or bring your own")

questions = {
    "annotators": "Who disagrees?",
    "dependence": "Do the mistakes depend on the text?",
    "train": "What does a model learn?",
}
answers = {}
for column, (page, question) in zip(st.columns(3), questions.items(), strict=True):
    with column.container(border=True, height="stretch"):
        st.markdown(f"**{question}**")
        answers[page] = st.container(height="stretch")
        navigation.link(page, navigation.PAGES[page][0])
with answers["annotators"]:
    say(result.annotators.finding)
with answers["train"]:
    say(result.training_finding)

st.subheader("Classes", anchor=False)
if len(dataset.classes) > charts.MOST_BARS:
    st.caption(f"The {charts.MOST_BARS} largest of {len(dataset.classes):,} classes.")
if not result.noise.counts.any():
    widgets.chart(charts.class_sizes(result.noise), "classes")
elif clicked := widgets.clickable(charts.class_sizes(result.noise), "classes"):
    wrongly = "Likeliest to be wrongly" if result.noise.estimated else "Wrongly"
    heading = f"{wrongly} labelled in {dataset.classes[clicked[0]]}"
    tables.texts(heading, result.noise.flipped(clicked[0]), "wrong-labels")
else:
    st.caption("Click a bar to read that class's wrongly labelled texts.")
navigation.link("lesson", "Take the guided lesson")
navigation.link("noise", "Set this noise beside synthetic noise")
navigation.link("review", "Check labels: measure the error rate, and fix the most suspect")
download("Download the report", lambda: build_report(dataset, labels), "report", ".html")
with st.expander("The classes as a table"):
    tables.table(result.noise.by_class(), "classes")
if result.estimate.is_measured:
    with st.expander("Every estimate, with its interval"):
        tables.table(result.estimate.table(), "estimates", ["value", "low", "high"])

how_to_read(r"""
A **label set** gives each item one label. Pick one in the sidebar: the majority vote, or one
annotator's labels. The best-case vote is right wherever any annotator was, and the worst-case vote
is wrong wherever any was.

Its **error rate**, or noise rate, is the share of labels $\tilde y$ that differ from the true class
$y$: $\frac1n \sum_i [\tilde y_i \ne y_i]$. Only **checks** can measure it: gold in your file, or
your answers on the Review page.
""")

with answers["dependence"], explained(), st.spinner("Clustering the texts", show_time=True):
    say(" ".join(shared_results.dependence(dataset, labels).findings[:2]))
