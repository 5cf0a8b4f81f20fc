from functools import partial

import streamlit as st

from noisyag_core.analysis import text_map as maps
from noisyag_core.analysis.dependence import ON_SLIDER
from noisyag_core.views.charts import dependence as charts
from noisyag_core.views.ui import dependence_views, shared_results, tables, widgets
from noisyag_core.views.ui.features import features_choice
from noisyag_core.views.ui.sidebar import begin, unsupported
from noisyag_core.views.ui.text import how_to_read, notes, say


def draw() -> None:
    dataset, labels = begin("Dependence", shows_labels=True)
    if not (dataset.has_texts or dataset.vectors):
        unsupported("dependence", f"This page needs texts, and {dataset.name} has only labels.")
    top = st.container()
    left, middle, right = st.columns([3, 2, 2])
    with left:
        features = features_choice(dataset, note=False)
    clusters = middle.slider(
        "Clusters a class", ON_SLIDER[0], ON_SLIDER[-1], 5, key="clusters", bind="query-params"
    )
    with right:
        seed = widgets.seed_slider()
    with top, st.spinner("Clustering the texts", show_time=True):
        result = shared_results.dependence(dataset, labels, features, clusters, seed)
        lead, *verdicts = result.findings
        say(lead, "finding")
        for verdict in verdicts:
            say(verdict)
        notes(result.notes)
        dependence_views.topics(result, features, seed)
    if not (codes := result.tested_classes):
        st.stop()

    st.subheader("How each cluster is labelled, beside the synthetic twin", anchor=False)
    classes, tested = dataset.classes, [dataset.classes[code] for code in codes]
    if len(codes) > 6:
        label = f"Classes to draw, of {len(codes):,}. At first, those that depend most on the text"
        start = [classes[code] for code in result.strongest(4)]
        picked = st.multiselect(
            label, tested, start, max_selections=8, key="classes", bind="query-params"
        )
        codes = [classes.index(name) for name in picked or start]
    focus = classes[dependence_views.clusters(result, codes)]

    t_test = st.expander("The paper's t-test", key="t-test", on_change="rerun")
    if t_test.open:
        with t_test:
            st.caption(
                "Fresh synthetic draws lie at a distance h from these labels, and s from one more "
                "such draw. This test rejects too readily, so the verdict comes from the "
                "permutation test."
            )
            tables.table(result.against_each_kind, "t-test")

    st.subheader("Map", anchor=False)
    colouring = st.segmented_control(
        "Colour by",
        charts.COLOURINGS,
        default=charts.COLOURINGS[2],
        required=True,
        key="colour",
        bind="query-params",
    )
    with st.spinner("Finding neighbours", show_time=True):
        widgets.follow(
            partial(maps.start_umap, dataset, features), "Showing PCA until UMAP is ready."
        )
        found, figure = shared_results.map_chart(result, features, colouring or "Class", focus)
    widgets.chart(figure, "map")
    st.caption(
        f"{found.projection} of {len(found.points):,} of the {len(dataset):,} items. "
        f"Neighbourhood noise is the share of an item's {maps.NEIGHBOURS} nearest neighbours whose "
        "label is wrong."
    )


widgets.run_page(draw)
how_to_read(r"""
The texts of each true class are split into clusters by k-means. A cluster's **transition vector**
is the distribution of its labels. If mistakes ignored the text, every cluster of a class would have
the same vector, as the twin's do.

The **permutation test** sums $\chi^2 = \sum (O - E)^2 / E$ over each class's table of clusters by
labels, and counts how often shuffled labels reach that sum. **Cramér's V** is the size of the
effect: 0 if the cluster says nothing about the label, and 1 if it decides it.
""")
