import streamlit as st

from noisyag_core.analysis.explore import explorer_of
from noisyag_core.labels.context import review_features
from noisyag_core.labels.label_sets import label_set
from noisyag_core.views.ui import explore, widgets
from noisyag_core.views.ui.features import features_choice
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read


def draw() -> None:
    dataset, labels = begin("Explore", shows_labels=True)
    top, item, views = st.container(), st.container(), st.container()
    features = features_choice(dataset, review_features(dataset))
    explorer = explorer_of(label_set(dataset, labels), features)
    with views, st.spinner("Laying out the texts", show_time=True):
        kept, colour = explore.selection(explorer)
        with top:
            explore.finding(explorer, kept)
        left, right = st.columns([5, 3])
        with left:
            explore.item_map(explorer, kept, colour)
        with right:
            explore.beside_the_map(explorer, kept, colour)
        audit = st.expander(
            "Audit the data", icon=":material/rule:", key="audit", on_change="rerun"
        )
        explore.listing(explorer, kept)
    with item:
        explore.open_item(explorer)
    if audit.open:
        with audit:
            explore.audit_panel(explorer)


widgets.run_page(draw)
how_to_read("""
Each dot is a text, and similar texts lie close together. Distances between regions mean little.
Of many texts a random few are large dots, which you can point at. A lasso takes them all.
A **topic** is a cluster of texts, named by the words that set it apart.
The search finds whole words. Filters of one kind add up, and those of different kinds narrow
each other.

A label is **wrong** if gold or a check says so, **suspect** if a model that never saw it prefers
another class, and **disputed** if its annotators differ.

To **fix a selection**, pick its new class and check a few of its texts, which come in a random
order. They show how many labels the change would mend and break. The change is an edit and not a
check, so the error rate stays measured. It applies to the label set "After review".
""")
