import streamlit as st

from noisyag_core import messages
from noisyag_core.analysis.dependence import ON_SLIDER, can_be_tested
from noisyag_core.analysis.patterns import patterns_of
from noisyag_core.data.vectors import TFIDF
from noisyag_core.labels.label_sets import label_set
from noisyag_core.views.charts import dependence as charts
from noisyag_core.views.ui import dependence_views, navigation, pattern_views, tables, widgets
from noisyag_core.views.ui.features import features_choice
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read, notes, say


def draw() -> None:
    dataset, labels = begin("Dependence", shows_labels=True)
    verdict, top = st.empty(), st.container()
    heading, controls = st.empty(), st.empty()
    left, middle, right = controls.columns([3, 2, 2])
    with left:
        features = features_choice(dataset, note=False)
    clusters = middle.slider(
        "Clusters a class", ON_SLIDER[0], ON_SLIDER[-1], 5, **widgets.kept("clusters")
    )
    with right:
        seed = widgets.seed_slider()
    with top:
        with st.spinner("Reading the words", show_time=True):
            given = label_set(dataset, labels, seed)
            words = patterns_of(given, None if features == TFIDF else features)
        if not can_be_tested(given, words):
            controls.empty()
            say(messages.dependence.needs_truth(), "problem")
            navigation.link("review", "Check some labels")
            return
        if words and words.patterns:
            with verdict:
                say(words.finding, "finding")
            pattern_views.browse(words)
            pattern_views.downloads(words)
        if words:
            pattern_views.further(words, seed)
    with top, st.spinner("Clustering the texts", show_time=True):
        result = dependence_views.tested(dataset, labels, features, clusters, seed)
    lead, *evidence = result.findings
    with verdict:
        say(lead, "finding")
    if not (codes := result.tested_classes):
        say(" ".join(evidence))
        notes(result.notes)
        return

    heading.subheader("The evidence: clusters and the paper's t-test", anchor=False)
    classes, tested = dataset.classes, [dataset.classes[code] for code in codes]
    if len(codes) > 6:
        label = f"Classes to draw, of {len(codes):,}"
        start = [classes[code] for code in result.strongest(4)]
        picked = st.multiselect(
            label, tested, start, max_selections=8, **widgets.per_view("classes", start)
        )
        codes = [classes.index(name) for name in picked or start]
    dependence_views.heatmaps(result, codes)
    st.subheader("Could it be chance?", anchor=False)
    say(" ".join(evidence))
    widgets.chart(charts.among_twins(result), "among many twins")
    notes(result.notes)
    t_test = st.expander("The paper's t-test", key="t-test", on_change="rerun")
    if t_test.open:
        with t_test:
            st.caption(
                "Fresh synthetic draws lie at a distance h from these labels, and s from one more "
                "such draw. This test rejects too readily, so it gives no verdict."
            )
            tables.table(result.against_each_kind, "t-test")


widgets.run_page(draw)
how_to_read(r"""
A word is a **trigger** if the texts of a class that hold it get one wrong label clearly more often
than the class's other texts do. Fisher's exact test decides that, with false discoveries held to
5%. A **pattern** is a group of triggers that occur together, and a text can be in several. They
were picked for being extreme, so on new texts expect lower rates and fewer mistakes covered.

Without gold, a model that learned from your checks guesses the true classes, and its patterns are
**suspicions**. Checking ten texts of one, at random, measures how much of it is real. With only
votes, a pattern shows where annotators **disagree**, and not who is right.

For the evidence, the texts of each true class are split into clusters by k-means. A cluster's
**transition vector** is the distribution of its labels. If mistakes ignored the text, every cluster
of a class would have the same vector, as in the **synthetic twin**, which has the same mistakes on
random items.

The **permutation test** sums $\chi^2 = \sum (O - E)^2 / E$ over each class's table of clusters by
labels, and counts how often shuffled labels reach that sum. **Cramér's V** is the size of the
effect: 0 if the cluster says nothing about the label, and 1 if it decides it. The **strength**
says how much likelier a mistake is near the border between two classes. Noise has a slider for it.
""")
