import streamlit as st

from noisyag_core.runs import listing, sent
from noisyag_core.views.charts import sent as charts
from noisyag_core.views.ui import model_views, run_views, sent_views, speech_view, tables, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import how_to_read, notes, say
from noisyag_core.workspace import access

title, switch = st.columns([3, 1], vertical_alignment="center")
with switch.container(horizontal=True, horizontal_alignment="right"):
    view = st.segmented_control(
        "View",
        ["Text", "Speech"],
        default="Text",
        required=True,
        key="view",
        bind="query-params",
        label_visibility="collapsed",
        disabled=access.is_classroom(),
    )
with title:
    dataset, labels = begin("SENT", shows_data=view == "Text")
if view == "Speech":
    speech_view.draw()
    st.stop()
headline = st.empty()
sent_views.start(dataset, labels)

if runs := listing.selecting_runs(dataset):
    (run,) = run_views.chosen_runs(runs, [listing.headline_run(runs, labels, "sent")], most=1)

    def draw() -> None:
        with headline:
            say(verdict := sent_views.verdict(dataset, run), "finding")
        table, titles = run.table(), charts.round_titles(run.measure)
        widgets.chart(charts.rounds(table, run.measure), "rounds")
        if verdict != run.finding:
            say(run.finding)
        run_views.status(run)
        notes(["A round's test score is measured on a sample.", *run.summary()["notes"]])
        with st.expander("The rounds as a table"):
            words = table.rename(columns={"round": "Round", "selected": "Kept", **titles})
            tables.table(words, "rounds", [*titles.values()])

    run_views.live([run], draw)
    sent_views.plain_training(dataset, run)
    run_views.last_removal()
    run_views.pick_one(runs, run)
    if finished := len(run.rounds()):
        kept = run.result().get("kept_round") or finished
        every = {number: str(number) for number in range(1, finished + 1)}
        number = widgets.select("Round to look into", every, "round", kept, width=240)
        if found := sent.read_round(run, dataset, number):
            sent_views.signals(found)
            sent_views.selector(found, run.record.options["x"])
            if access.may_write():
                sent_views.study(dataset, run)
        else:
            sent_views.chosen(sent.chosen_texts(run, dataset, number), number)
    model_views.use([run])
else:
    with headline:
        say(
            "SENT learns from a few checked labels which of the others to keep. Press Start: "
            "with tfidf, it takes less than a minute.",
            "finding",
        )
    run_views.last_removal()

how_to_read(r"""
1. **Noise transfer.** A model is fitted to the noisy labels. Its predictions on a few rows with
   gold, the *development* rows, become their noisy labels. We know which of those are right.
2. **Selection.** A small network learns on half of them, `dev_select`, to tell right from wrong by
   the signals. On the other half, `dev_eval`, the threshold maximises
   $F_X = (1 + X^2) P R / (X^2 P + R)$. A small $X$ favours precision $P$ over recall $R$.
3. A new model trains on the rows that are kept, and the steps repeat. `dev_eval` picks the round.

In **self-training**, the noisy labels are a teacher's guesses for unlabelled texts. Hidden gold
only scores the selection here. The method never sees it.

Start also trains the same model **plainly**, on every label. The gold that picks SENT's round picks
that model's checkpoint too, so a gain is the selection's. The headline pools every seed that both
have. Its interval covers the luck of the seeds and of the test items, and needs two seeds.

The study of signals drops them **one after another**, so each point lacks all that it names.
""")
