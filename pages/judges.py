import streamlit as st

from noisyag_core import messages
from noisyag_core.analysis.judges.analyse import JUDGES_DEMO, analyse_judges, with_models
from noisyag_core.analysis.judges.ranking import evaluate
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.views.ui import judges, marking, navigation, widgets
from noisyag_core.views.ui.sidebar import begin, name_downloads
from noisyag_core.views.ui.text import how_to_read, say

chosen, labels = begin("Models")
dataset = with_models(chosen)
if not dataset.models:
    say(messages.judges.no_models(dataset.name), "problem")
    judges.adding(dataset)
    marking.form(dataset)
    navigation.link("judges", "See this page on simulated models", data=JUDGES_DEMO)
    st.stop()
if dataset is not chosen:
    name_downloads(dataset)
    labels = default_label_set(dataset)
    say(f"demo has no models, so this page shows {dataset.name}.", "note")

top = st.container()
with top, st.spinner("Scoring the models", show_time=True):
    result, ranking = analyse_judges(dataset), evaluate(dataset, labels)
if len(result.keys) > 1:
    against = st.radio(
        "Score against", result.keys, horizontal=True, **widgets.per_view("against", result.keys[0])
    )
    if against == "people":
        result = analyse_judges(dataset, against=against)
        ranking = result.ranking or ranking
with top:
    judges.ranking(ranking, labels)
replacing, shares, overlap, texts = st.tabs(
    ["Replacing a person", "Class shares", "Overlap", "Texts"], **widgets.kept("tab")
)
with replacing:
    if result.replacement.tested:
        judges.replacement(result.replacement)
    else:
        say(result.replacement.finding)
with shares:
    judges.class_shares(result.class_shares)
with overlap:
    if result.shared_errors:
        judges.shared_errors(result.shared_errors)
    else:
        say(messages.judges.no_key())
with texts:
    judges.texts(result.ranking or ranking)
judges.adding(dataset)
marking.offer_order(dataset)

how_to_read(
    """
A model that has learned people's mistakes **agrees** best with their labels. Its **accuracy** is
against the true classes, which only gold or checks show. A **winner** is named only if its lead
over every other model would be unlikely by chance, however often you have looked.

The **alternative annotator test** leaves out one person at a time. On each item, that person and
the model are scored against the remaining people, and each wins where it is at least as close. The
model can replace the person if their lead in wins is shown to be below ε, which stands for what a
model saves you. Its **winning rate** is the share of people it can replace, and its **advantage**
is the share of items that it wins.

A **gap** is measured on the items that both models labelled, so it can be real even where their
own intervals overlap. On a scale, **mean error** is in steps, and a **lean** below zero is harsher.

If two annotators erred **independently**, both would be wrong as often as the product of their
error rates. A second opinion is worth less, the further the measured overlap lies above that.
Without checks, half of each item's people stand in as its **referees**, and to differ from them
need not be a mistake.
""",
    result.notes,
)
