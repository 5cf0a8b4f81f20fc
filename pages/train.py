import streamlit as st

from noisyag_core.runs import listing
from noisyag_core.runs import tables as run_tables
from noisyag_core.runs.gain import did_it_help
from noisyag_core.training.sets import SETS
from noisyag_core.views.charts import training as charts
from noisyag_core.views.ui import launcher, model_views, navigation, run_views, tables, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read, notes, say

dataset, labels = begin("Train")
headline = st.empty()
launcher.training_form(dataset, labels)

runs = []
if every := listing.runs_to_draw(dataset, "train"):
    runs = run_views.chosen_runs(
        every, listing.with_twin(listing.headline_run(every, labels), every)
    )

    def draw() -> None:
        first, *others = filter(None, [did_it_help(runs), *(run.finding for run in runs)])
        with headline:
            say(first, "finding")
        widgets.chart(charts.curves(runs), "sets")
        for finding in others:
            say(finding)
        for run in runs:
            run_views.status(run)

    run_views.live(runs, draw)
else:
    with headline:
        say(
            "Will a model learn the mistakes in these labels, or see through them? Press Start.",
            "finding",
        )
    widgets.chart(charts.curves([], charts.SET_TITLES), "sets")
run_views.last_removal()

if runs:
    notes([*runs[0].summary()["notes"], *(note for run in runs for note in run.record.notes)])
    run_views.pick_several(every, runs)
    st.subheader("Scores", anchor=False)
    scores = run_tables.scores_table(runs)
    tables.table(scores, "scores", scores.columns[2:].tolist())
    if len(sets := run_tables.sets_table(runs)):
        with st.expander("Set1 to Set6, with their 95% intervals", not charts.follows_sets(runs)):
            tables.table(sets, "sets", ["Share", "From", "To"], height="content")
    if charts.follows_sets(runs):
        with st.expander("More curves"):
            widgets.chart(charts.curves(runs, charts.other_titles(runs)), "accuracies")
    if len(recall := run_tables.recall_table(runs)):
        with st.expander("Recall of each class, on the test rows"):
            tables.table(recall, "recall of each class", recall.columns[1:].tolist())
    with st.expander("Each run's settings"):
        tables.table(run_tables.settings_table(runs), "settings", height="content")
    model_views.use(runs)
    if runs[0].status == "done":
        navigation.link("replay", "Play this run back, item by item", runs=runs[0].id)
    if runs[0].sets():
        st.subheader("The texts behind a set", anchor=False)
        name = widgets.select("Set", {each: charts.METRICS[each] for each in SETS}, "set", "set6")
        texts = run_tables.texts_behind(runs[0], dataset, name)
        tables.texts(f"{name.capitalize()} of {runs[0].title}", texts, name)

how_to_read(r"""
**Gold** is an item's true class. The training and the validation rows are each split by whether
their label is right.

| | Right label | Wrong label, model predicts gold | Wrong label, model predicts that label |
|---|---|---|---|
| Training | Set1 | Set2 | Set3 |
| Validation | Set4 | Set5 | Set6 |

The model never trains on validation rows. So a high **Set6** means that it has learned to make the
annotators' mistakes by itself, and a high **Set5** that it sees through them. The finding names a
side only if the 95% interval of their difference excludes zero. **Memorisation** is marked from
where $\text{Set3} - \text{Set6} \ge 0.1$, if that gap ends beyond chance: the model repeats the
mistakes that it has seen more than those that it has not.
The **twin** has as many mistakes of each kind, on random items.

The sets have curves only where most items have gold. Otherwise the curves show agreement with the
given labels, and random checks on Review give the sets of a finished run.

Curves are measured on fixed samples. The **kept step**, which a ring marks, is the checkpoint that
scored best on validation. The saved model and the tables are from there, on every row.
**Calibration error** is the mean gap between confidence and accuracy, in 15 bins.

Starting an equal run again shows the one that exists. A run is a process of its own.
It goes on if you close this tab or stop the server.
""")
