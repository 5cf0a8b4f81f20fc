import streamlit as st

from noisyag_core.analysis.noise import analyse_noise
from noisyag_core.labels import label_sets
from noisyag_core.runs import history, launch, listing
from noisyag_core.runs.gain import did_it_help
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.settings import settings_table
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.sets import SETS
from noisyag_core.views.charts import training as charts
from noisyag_core.views.ui import launcher, model_views, navigation, run_views, tables, widgets
from noisyag_core.views.ui.sidebar import begin, offered_labels, unsupported
from noisyag_core.views.ui.text import explained, how_to_read, notes, say

dataset, labels = begin("Train")
if not dataset.has_texts:
    unsupported("train", f"Training needs texts, and {dataset.name} has only labels.")
top = st.container()

with st.container(border=True):
    with st.container(horizontal=True, vertical_alignment="bottom"):
        offered = offered_labels(dataset, labels)
        chosen = st.selectbox(
            "Labels",
            offered,
            offered.index(labels),
            label_sets.title,
            "on",
            accept_new_options=True,
            bind="query-params",
        )
        model, method = launcher.model_choice(), launcher.method_choice()
        with st.popover("Settings", icon=":material/tune:"):
            settings = launcher.more_settings(method)
        start = st.button("Start", type="primary", icon=":material/play_arrow:")
    twin = listing.has_twin(chosen) and st.checkbox(
        "Also train on the synthetic twin: as many mistakes of each kind, on random items",
        True,
        "twin",
        bind="query-params",
    )
    if start:
        with explained(), st.spinner("Checking the run"):
            config = TrainConfig(
                data=dataset.address, labels=chosen, model=model, method=method, **settings
            )
            configs = listing.and_twin(config) if twin else [config]
            run_views.show_runs(launch.start(*map(launch.draft, configs)))

if all_runs := runs_to_draw(dataset, "train"):
    plainest = listing.headline_run(all_runs, labels)
    runs = run_views.pick_runs(all_runs, listing.with_twin(plainest, all_runs))
    with top:
        headline = st.empty()

    def draw() -> None:
        histories = [history.history_of(run) for run in runs]
        gain = [said] if (said := did_it_help(runs)) else []
        run_views.overview(headline, gain + [each.finding for each in histories], runs)
        if any(each.estimated for each in histories):
            st.caption("Gold is scarce here, so all but the test accuracy uses an estimate of it.")
        widgets.chart(charts.curves(histories, charts.SET_TITLES), "sets")
        widgets.chart(charts.curves(histories, charts.OTHER_TITLES), "accuracies")
        scores = history.scores_table(histories)
        tables.table(scores, "scores", scores.columns[2:].tolist())
        notes(
            [
                "Curves are measured on fixed samples. A finished run is scored on every row, at "
                "the kept step, which a ring marks.",
                *runs[0].summary()["notes"],
            ]
        )

    run_views.live(runs, draw)
    if len(recall := history.recall_table(runs)):
        with st.expander("Recall of each class, on the test rows"):
            tables.table(recall, "recall of each class", recall.columns[1:].tolist())
    with st.expander("Each run's settings"):
        tables.table(settings_table(runs), "settings", height="content")
    model_views.use(runs)
    if runs[0].status == "done" and not history.history_of(runs[0]).estimated:
        navigation.link("replay", "Play this run back, item by item", runs=runs[0].id)
        st.subheader("The texts behind a set", anchor=False)
        name = widgets.select("Set", {each: charts.METRICS[each] for each in SETS}, "set", "set6")
        tables.texts(
            f"{name.capitalize()} of {runs[0].title}",
            history.texts_behind(runs[0], dataset, name),
            name,
        )
else:
    with top:
        say(
            f"{analyse_noise(dataset, labels).finding} Will a model learn them? "
            "Press Start: with tfidf, the answer takes seconds.",
            "finding",
        )
    widgets.chart(charts.curves([], charts.SET_TITLES), "sets")

how_to_read(r"""
The training and the validation rows are each split by whether their label is right.

| | Right label | Wrong label, model predicts gold | Wrong label, model predicts that label |
|---|---|---|---|
| Training | Set1 | Set2 | Set3 |
| Validation | Set4 | Set5 | Set6 |

The model never trains on validation rows. So a high **Set6** means that it has learned to make the
annotators' mistakes by itself, and a high **Set5** that it sees through them. **Memorisation** is
marked from where $\text{Set3} - \text{Set6} \ge 0.1$: the model repeats the mistakes that it has
seen more than those that it has not.

The **kept step** is the checkpoint that scored best on validation. The saved model and the table
are from there. **Calibration error** is the mean gap between confidence and accuracy, in 15 bins.

A run is a process of its own. It goes on if you close this tab or stop the server.
""")
