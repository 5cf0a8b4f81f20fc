"""The parts of the Models page, each of which answers one question."""

from dataclasses import replace

import streamlit as st

from noisyag_core.analysis.judges.class_shares import ClassShares
from noisyag_core.analysis.judges.ranking import Ranking
from noisyag_core.analysis.judges.replacement import EPSILON, EPSILONS, Replacement
from noisyag_core.analysis.judges.shared_errors import SharedErrors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import is_built_in, shortest_address
from noisyag_core.labels.label_sets import own_name
from noisyag_core.runs.listing import list_runs
from noisyag_core.runs.predictions import add_predictions
from noisyag_core.views.charts import judges as charts
from noisyag_core.views.ui import navigation, sidebar, tables, widgets
from noisyag_core.views.ui.text import explained, notes, say
from noisyag_core.views.ui.upload import UPLOADS, on_disk
from noisyag_core.workspace import access


def adding(dataset: Dataset) -> None:
    """Add the predictions of an uploaded file, or of a finished run."""
    if is_built_in(dataset.name) or not access.may_write():
        return
    with st.expander("Add a model's predictions", not dataset.models, icon=":material/add:"):
        left, right = st.columns(2)
        title = "A file with the items' ids or texts, and a column for each model"
        file = left.file_uploader(title, UPLOADS, key=f"predictions {dataset.address}")
        runs = [run for run in list_runs(kind="train") if run.status == "done"]
        titles = {run.id: f"{run.record.data}: {run.title}" for run in runs}
        run = right.selectbox("Or a finished run", titles, None, format_func=titles.__getitem__)
        name = left.text_input(
            "The model's name",
            max_chars=60,
            placeholder="That of its column, file or run",
            key=f"model's name {dataset.address}",
        )
        blind = right.checkbox(
            "The model saw none of the checks so far",
            key=f"blind {dataset.address}",
            help="They may then measure it. Otherwise only later checks do, because it may have "
            "been trained or tuned on the answers.",
        )
        if st.button("Add the predictions", type="primary", disabled=not (file or run)):
            with explained(), st.spinner("Adding", show_time=True):
                source = on_disk(file) if file else run or ""
                added = add_predictions(dataset, source, name, blind=blind)
                st.session_state["predictions added"] = added.version_id, " ".join(added.notes)
                sidebar.choose(added.name)
                st.rerun()
    version, outcome = st.session_state.get("predictions added", (None, ""))
    if version == dataset.version_id:
        say(outcome, "success")


def ranking(result: Ranking, labels: str) -> None:
    say(result.finding, "finding")
    scores = result.table().dropna(axis=1, how="all")
    if scores.shape[1] > 1:
        widgets.chart(charts.accuracies(result), "model-accuracy")
    view = {"data": shortest_address(result.dataset), "labels": labels}
    if wanted := result.checks_wanted:
        label = f"Check about {wanted:,} items where the models differ"
        navigation.link("review", label, **view, goal="Compare")
    elif not (result.key and result.key.basis == "checks"):
        navigation.link("review", "Check some items at random", **view, goal="Measure")
    shares = scores.columns.drop(["model", "mean_error", "lean", "leans"], errors="ignore")
    with st.expander("Every score, as a table"):
        tables.table(scores, "scores of each model", shares.tolist())


def replacement(test: Replacement) -> None:
    top, (left, right) = st.container(), st.columns(2, gap="large")
    epsilon = left.slider(
        "ε, the lead that a person may have and still be replaced",
        0.0,
        float(EPSILONS[-1]),
        EPSILON,
        0.01,
        help="The test's authors suggest 0.1 for crowd workers, 0.15 for trained annotators and "
        "0.2 for experts. Choose it before you look at the verdict.",
        **widgets.kept("epsilon"),
    )
    test = replace(test, epsilon=epsilon)
    models = test.table()["model"].tolist()
    model = right.selectbox("Model to explain", models, **widgets.per_view("judge", models[0]))
    with top:
        say(test.finding, "finding")
    with left:
        widgets.chart(charts.winning_rates(test), f"winning rates at epsilon {epsilon:g}")
    with right:
        if len(test.tested) > 1 or model not in test.tested:
            say(test.verdict(model))
        notes(test.notes)
    with st.expander("Every model, and the chosen one against each person"):
        verdicts, contests = test.table(), test.by_person(model).assign(model=model)
        tables.table(verdicts.assign(ε=epsilon), "verdicts", ["winning_rate", "advantage"])
        wins = ["model_wins", "person_wins"]
        tables.table(contests.assign(ε=epsilon), f"contests of {model}", wins)


def class_shares(result: ClassShares) -> None:
    say(result.finding)
    widgets.chart(charts.class_shares(result), "class-shares")
    with st.expander("Every share, as a table"):
        tables.table(result.table(), "class shares", ["share", result.column, "low", "high"])


def shared_errors(result: SharedErrors) -> None:
    say(result.finding)
    if len(groups := result.table()):
        widgets.chart(charts.shared_errors(result), "overlap")
        rates = [result.column, "low", "high", "independent", "same_label"]
        with st.expander("Both groups and each pair of models, as tables"):
            tables.table(groups, "overlap", rates)
            tables.table(result.pairs, "overlap by pair", rates)


def texts(result: Ranking) -> None:
    """List the items on which one model parts from the key, and link to the ways to study them."""
    models = [*result.labels]
    model = st.selectbox("Model", models, width=360, **widgets.per_view("failing", models[0]))
    if result.key:
        heading = f"Where {model} differs from {result.key.title}"
        tables.texts(heading, result.mistakes(model), "model-mistakes")
    if result.dataset.has_texts:
        view = {"data": shortest_address(result.dataset), "labels": own_name(model)}
        navigation.link("dependence", "Test whether those depend on the text", **view)
        navigation.link("train", "Train on its labels, beside their synthetic twin", **view)
