from dataclasses import replace

import streamlit as st

from noisyag_core.analysis.judges.analyse import JUDGES_DEMO, NO_KEY, analyse_judges, with_models
from noisyag_core.analysis.judges.replacement import EPSILON, EPSILONS
from noisyag_core.data.hints import scale_notes
from noisyag_core.data.store import shortest_address
from noisyag_core.labels.label_sets import own_name
from noisyag_core.views.charts import judges as charts
from noisyag_core.views.ui import marking, navigation, tables, widgets
from noisyag_core.views.ui.sidebar import begin, name_downloads
from noisyag_core.views.ui.text import how_to_read, notes, say

chosen, _ = begin("Judges")
dataset = with_models(chosen)
if not dataset.models:
    say(f"No annotator of {dataset.name} is marked as a model.", "problem")
    marking.form(dataset)
    navigation.link("judges", "See this page on simulated models", data=JUDGES_DEMO)
    st.stop()
if dataset is not chosen:
    name_downloads(dataset)
    say(f"demo has no models, so this page shows {dataset.name}. {dataset.notes[0]}", "note")

st.subheader("Can a model replace one of your annotators?", anchor=False)
top = st.container()
with st.spinner("Testing the models", show_time=True):
    result = analyse_judges(dataset)
test, models = result.replacement, result.replacement.table()["model"].tolist()
if test.tested:
    left, right = st.columns(2, gap="large")
    epsilon = left.slider(
        "ε, the lead that a person may have and still be replaced",
        0.0,
        float(EPSILONS[-1]),
        EPSILON,
        0.01,
        key="epsilon",
        bind="query-params",
        help="The test's authors suggest 0.1 for crowd workers, 0.15 for trained annotators and "
        "0.2 for experts. Choose it before you look at the verdict.",
    )
    test = replace(test, epsilon=epsilon)
    model = right.selectbox("Model to explain", models, key="judge", bind="query-params")
    with left:
        widgets.chart(charts.winning_rates(test), "winning-rates")
    with right:
        if len(test.tested) > 1 or model not in test.tested:
            say(test.verdict(model))
        notes(test.notes)
    with st.expander("Every model, and the chosen one against each person"):
        tables.table(test.table(), "verdicts", ["winning_rate", "advantage"])
        tables.table(test.by_person(model), f"contests of {model}", ["model_wins", "person_wins"])
with top:
    say(test.finding, "finding")
    notes(scale_notes(dataset))
    marking.offer_order(dataset)

st.subheader("Which model is best, and is the gap real?", anchor=False)
if len(result.keys) > 1:
    against = st.radio(
        "Score against", result.keys, horizontal=True, key="against", bind="query-params"
    )
    result = analyse_judges(dataset, against=against)
if ranking := result.ranking:
    say(ranking.finding, "finding")
    notes(ranking.key.notes)
    if ranking.accuracy:
        widgets.chart(charts.accuracies(ranking), "model-accuracy")
        scores = ranking.table()
        steps = dict.fromkeys(["mean_error", "lean"], st.column_config.NumberColumn(format="%.2f"))
        tables.table(
            scores, "accuracy of each model", scores.columns[1:7].tolist(), column_config=steps
        )
else:
    say(NO_KEY, "problem")
address = shortest_address(dataset)
if "checks" not in result.keys:
    label = "Check some items at random"
    navigation.link("review", label, data=address, labels=own_name(models[0]), goal="Measure")

st.subheader("How does a model bend the result?", anchor=False)
say(result.class_shares.finding, "finding")
widgets.chart(charts.class_shares(result.class_shares), "class-shares")
with st.expander("Every share, as a table"):
    shares = result.class_shares.table()
    tables.table(shares, "class shares", ["share", "corrected", "low", "high"])

if shared := result.shared_errors:
    st.subheader("Do the models make the same mistakes?", anchor=False)
    say(shared.finding, "finding")
    notes(shared.notes)
    if len(groups := shared.table()):
        widgets.chart(charts.shared_errors(shared), "shared-errors")
        rates = ["both_wrong", "low", "high", "independent", "same_label"]
        with st.expander("Both groups and each pair of models, as tables"):
            tables.table(groups, "shared errors", rates)
            tables.table(shared.pairs, "shared errors by pair", rates)

st.subheader("Where does a model fail?", anchor=False)
model = st.selectbox("Model", models, key="failing", bind="query-params", width=360)
view = {"data": address, "labels": own_name(model)}
if ranking:
    tables.texts(
        f"Its mistakes, against {ranking.key.title}", ranking.mistakes(model), "model-mistakes"
    )
if dataset.has_texts:
    navigation.link("dependence", "Test whether its mistakes depend on the text", **view)
    navigation.link("train", "Train on its labels, beside their synthetic twin", **view)

how_to_read("""
The **alternative annotator test** leaves out one person at a time. On each item, that person and
the model are scored against the remaining people, and each wins where it is at least as close. The
model can replace the person if their lead in wins is shown to be below ε, which stands for what a
model saves you. Its **winning rate** is the share of people it can replace, and its **advantage**
is the share of items that it wins.

A **gap** is measured on the items that both models labelled, so it can be real even where their
own intervals overlap. On a scale, **mean error** is in steps, and a **lean** below zero is harsher.

If two annotators erred **independently**, both would be wrong as often as the product of their
error rates. A second opinion is worth less, the further the measured overlap lies above that.
""")
