import streamlit as st

from noisyag_core.analysis.annotators import analyse_annotators
from noisyag_core.analysis.estimate import estimate
from noisyag_core.data.store import shortest_address
from noisyag_core.views.charts import annotators as charts
from noisyag_core.views.ui import marking, navigation, review, tables, widgets
from noisyag_core.views.ui.sidebar import begin, unsupported
from noisyag_core.views.ui.text import how_to_read, notes, say
from noisyag_core.wording import figure

dataset, labels = begin("Annotators")
if not dataset.annotators:
    unsupported("annotators", f"{dataset.name} holds no labels of single annotators or groups.")
top = st.container()
groups = bool(dataset.groups) and not st.toggle(
    "Show each annotator, not their groups", **widgets.kept("each")
)
with top, st.spinner("Measuring agreement", show_time=True):
    result = analyse_annotators(dataset, groups=groups)
    say(result.finding, "finding")
names, classes, agreed = result.dataset.annotators, dataset.classes, result.agreement

if result.scores.table["scored"].any():
    matrices = st.container()
    suggested = charts.telling_annotators(result)
    if len(names) > len(suggested):
        label = "Annotators to draw. At first, the best two and worst two of the busier half"
        suggested = (
            st.multiselect(
                label, names, suggested, max_selections=12, key="who", bind="query-params"
            )
            or suggested
        )
    chosen = [names.index(name) for name in suggested]
    shown = widgets.classes_to_draw(dataset, result.pooled_confusion())
    with matrices:
        if cell := widgets.clickable(charts.confusions(result, chosen, shown), "confusion"):
            who, true, given = chosen[cell[0]], shown[cell[1]], shown[cell[2]]
            heading = f"{classes[true]}, labelled {classes[given]} by {names[who]}"
            tables.texts(heading, result.mistakes(who, true, given), "confused")
        else:
            notes([result.coverage, "Click a cell to read its texts."])
    with st.container(horizontal=True, vertical_alignment="center"):
        if result.basis != "gold":
            review.invitation(estimate(dataset, labels))
        navigation.link("quality", "Whom to keep, retrain or drop")
        if dataset.models:
            navigation.link("judges", "Score the models", data=shortest_address(dataset))
    widgets.chart(charts.precision_and_recall(result, chosen, shown), "precision and recall")

    st.subheader(f"{charts.SCORE_TITLES[result.scores.basis]}, with 95% intervals", anchor=False)
    widgets.chart(charts.accuracies(result), "accuracies")
    if dataset.ordered:
        st.subheader("Mean error and lean, in steps of the scale", anchor=False)
        widgets.chart(charts.leans(result), "leans")
    scores = result.table().dropna(axis=1, how="all")
    scores = scores.sort_values("flag", ascending=False, kind="stable")
    shares = [name for name in ("accuracy", "low", "high", "matched") if name in scores]
    tables.table(scores, "accuracy of each annotator", shares)
marking.offer_order(dataset)

if agreed.items:
    st.subheader("Agreement", anchor=False)
    titles = dict(list(agreed.titles.items())[:5])
    widgets.metrics(
        {title: figure(agreed.figures[name]) for name, title in titles.items()},
        {t: f"{e[0]:.3f} to {e[1]:.3f}" for n, t in titles.items() if (e := agreed.intervals[n])},
    )
    notes([f"On the {agreed.items:,} items with two or more labels, with 95% bootstrap intervals."])
    left, right = st.columns(2)
    with left:
        st.subheader("Pairwise weighted κ" if dataset.ordered else "Pairwise κ", anchor=False)
        widgets.chart(charts.pairwise_kappa(result), "kappa")
        if len(names) > charts.MOST_PAIRED:
            st.caption(f"The {charts.MOST_PAIRED} annotators with the most labels.")
    with right:
        st.subheader("Consistency by class", anchor=False)
        bar = widgets.clickable(charts.consistency(result), "consistency")
        largest = " The largest classes are drawn." if len(classes) > charts.MOST_BARS else ""
        st.caption(f"Click a bar to read its texts.{largest}")
    if bar:
        tables.texts(f"{classes[bar[0]]}, score {bar[1]:g}", result.items(*bar), "consistency")
    with st.expander("Every figure, pair and class, as tables"):
        tables.table(agreed.table(), "agreement")
        tables.table(result.pairs(), "kappa of each pair")
        tables.table(result.by_class(), "precision and recall", ["precision", "recall"])

how_to_read(
    r"""
**Observed agreement** $p_o$ is the share of pairs of labels on one item that agree. Some agree
by chance, $p_e$. The other figures are $(p_o - p_e) / (1 - p_e)$, each with its own idea of
chance: 1 is perfect, 0 is guessing, and less is worse than guessing. High agreement does not show
that labels are right, because annotators can share a mistake. On a scale, **ordinal α** and
**weighted κ** count a near miss for less than a far one, and a **lean** below zero is harsher.

A **confusion matrix** has a row for each true class, and shows where its labels went.
An item's **consistency** is (its largest agreeing group − 1) / (its labels − 1). Where items have
many labels, the chart rounds it to quarters.

With enough checks, accuracy and confusion are estimates, and a cell lists its likeliest texts.
Until then accuracy is unknown, and each label is set against the consensus of the *other*
annotators. **Matched** is the share that agree with it.
""",
    result.notes,
)
