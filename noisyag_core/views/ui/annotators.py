"""The tabs of the Annotators page."""

import streamlit as st

from noisyag_core import messages
from noisyag_core.analysis.annotators import AnnotatorsResult
from noisyag_core.labels.label_sets import label_set, own_name
from noisyag_core.views.charts import annotators as charts
from noisyag_core.views.ui import pattern_views, tables, widgets
from noisyag_core.views.ui.text import notes, say


def confusion(result: AnnotatorsResult) -> None:
    """Draw a few annotators' confusion matrices, and the texts of the cell that was clicked."""
    names, classes, matrices = result.dataset.annotators, result.dataset.classes, st.container()
    suggested = charts.telling_annotators(result)
    if len(names) > len(suggested):
        label = "Annotators to draw. At first, the two highest and two lowest of the busier half"
        picked = st.multiselect(
            label, names, suggested, max_selections=12, **widgets.per_view("who", suggested)
        )
        suggested = picked or suggested
    chosen = [names.index(name) for name in suggested]
    shown = widgets.classes_to_draw(result.dataset, result.pooled_confusion())
    with matrices:
        if cell := widgets.clickable(charts.confusions(result, chosen, shown), "confusion"):
            who, true, given = chosen[cell[0]], shown[cell[1]], shown[cell[2]]
            heading = f"{classes[true]}, labelled {classes[given]} by {names[who]}"
            tables.texts(heading, result.mistakes(who, true, given), "confused")
            own = label_set(result.context.dataset, own_name(names[who]))
            pattern_views.of_cell(own, [true, given])
        else:
            notes([result.coverage, "Click a cell to read its texts."])
    if result.scores.is_accuracy:
        with st.expander("Precision and recall"):
            widgets.chart(
                charts.precision_and_recall(result, chosen, shown), "precision and recall"
            )
            tables.table(result.by_class(), "precision and recall", ["precision", "recall"])


def each_annotator(result: AnnotatorsResult) -> None:
    """Draw each annotator's score in its interval, and on a scale their lean."""
    widgets.chart(charts.accuracies(result), "scores")
    notes([result.coverage, "The lines are 95% intervals."])
    if result.dataset.ordered:
        widgets.chart(charts.leans(result), "leans")
    scores = result.table().dropna(axis=1, how="all")
    scores = scores.sort_values("flag", ascending=False, kind="stable")
    shares = scores.columns.intersection(["accuracy", "low", "high", "matched"])
    tables.table(scores, "score of each annotator", shares.tolist())


def agreement(result: AnnotatorsResult) -> None:
    """Draw the agreement of each pair and on each class, above the table of figures."""
    if result.combining:
        say(messages.annotators.combining(result.combining))
    classes, (left, right) = result.dataset.classes, st.columns(2)
    with left:
        kappa = "weighted κ" if result.dataset.ordered else "κ"
        st.subheader(f"Each pair’s {kappa}", anchor=False)
        widgets.chart(charts.pairwise_kappa(result), "kappa")
        if len(result.dataset.annotators) > charts.MOST_PAIRED:
            st.caption(f"The {charts.MOST_PAIRED} annotators with the most labels.")
    with right:
        st.subheader("Consistency by class", anchor=False)
        bar = widgets.clickable(charts.consistency(result), "consistency")
        largest = " The largest classes are drawn." if len(classes) > charts.MOST_BARS else ""
        st.caption(f"Click a bar to read its texts.{largest}")
    if bar:
        tables.texts(f"{classes[bar[0]]}, score {bar[1]:g}", result.items(*bar), "consistency")
    with st.expander(f"Every figure, on the {result.agreement.items:,} items with several labels"):
        tables.table(result.agreement.table(), "agreement")
        tables.table(result.pairs(), "kappa of each pair")
