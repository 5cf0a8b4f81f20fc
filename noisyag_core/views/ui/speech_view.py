"""The speech view of the SENT page."""

from typing import cast

import streamlit as st

from noisyag_core.runs.listing import list_runs
from noisyag_core.speech import launch
from noisyag_core.speech.config import LEVELS, METHODS, MODELS, SIGNALS, SpeechConfig, need_extra
from noisyag_core.speech.run import SpeechRun
from noisyag_core.views.charts import speech as charts
from noisyag_core.views.ui import launcher, run_views, tables, widgets
from noisyag_core.views.ui.downloads import download, download_table
from noisyag_core.views.ui.text import explained, how_to_read, notes, say, say_marked
from noisyag_core.workspace import access

_MOST_LISTED = 500


def draw() -> None:
    access.check_read()
    need_extra()
    headline = st.empty()
    _start(cast(list[SpeechRun], list_runs(kind="speech")))
    if every := cast(list[SpeechRun], list_runs(kind="speech")):
        runs = cast(list[SpeechRun], run_views.chosen_runs(every, launch.latest_pair(every)))

        def curves() -> None:
            with headline:
                say(runs[0].finding, "finding")
            widgets.chart(charts.error_rates(runs), "error-rates")
            for run in runs[1:]:
                say(run.finding)
            for run in runs:
                run_views.status(run)
            notes(runs[0].summary()["notes"])

        run_views.live(runs, curves)
        run_views.last_removal()
        run_views.pick_several(every, runs)
        if done := [run for run in runs if run.status == "done"]:
            _listen(done[0])
    else:
        with headline:
            say(
                "SENT also learns which parts of a noisy transcript to correct and to keep. Press "
                "Start to try it on simulated tunes, or name a manifest of your own clips.",
                "finding",
            )
        widgets.chart(charts.error_rates([]), "error-rates")
        run_views.last_removal()
    how_to_read(r"""
The **character error rate** is $(S + D + I) / N$: the substitutions, deletions and insertions that
turn a transcript into the true one, over the true one's $N$ characters.

`sent` fits twice. The first fit, which is dotted, transcribes the dev clips, and so gives them
noisy transcripts beside their true ones. In the second, after each epoch, the model's transcript is
aligned with the noisy one. Where they differ, the label becomes
$w_1 \cdot \text{noisy} + w_2 \cdot \text{prediction} + w_3 \cdot \text{the last label}$, and a
selector decides whether to train on it. The weights and the selector are learned on the dev clips.
""")


def _start(earlier: list[SpeechRun]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        manifest = st.selectbox(
            "Manifest",
            dict.fromkeys([*(run.config.data for run in earlier), "demo"]),
            accept_new_options=True,
            help="Type the path of a table with `audio`, `text` and `split`.",
        )
        corrupt = st.selectbox(
            "Transcripts",
            ["As given", *LEVELS],
            2 if manifest == "demo" else 0,  # The demo's own transcripts have no noise.
            format_func=lambda n: f"Corrupted to {LEVELS[n]:.0%} error" if n in LEVELS else n,
            key=f"transcripts of {manifest}",
            help="A level replaces the training transcripts with a weak model's.",
        )
        method = launcher.method_choice({name: METHODS[name] for name in ("sent", *METHODS)})
        with st.popover("Settings", icon=":material/tune:"):
            settings = {
                "model": st.selectbox("Size", MODELS, help="`paper` needs a GPU."),
                "steps": st.number_input("Steps a fit", 1, value=None, placeholder="Default"),
                "seed": st.number_input("Seed", 0, 10**9),
                "corrupt": corrupt if corrupt in LEVELS else None,
            }
            drop = st.multiselect("Signals to drop", SIGNALS) if method == "sent" else []
        pressed = st.button("Start", type="primary", icon=":material/play_arrow:")
    plain = method != "wn" and st.checkbox("Also train plainly, to compare with", True)
    if pressed:
        with explained(), st.spinner("Checking the clips", show_time=True):
            config = SpeechConfig(data=manifest, method=method, drop=drop, **settings)
            configs = [config, config.replace(method="wn", drop=())] if plain else [config]
            run_views.show_runs([launch.create(each).resume() for each in configs])


@st.fragment
def _listen(run: SpeechRun) -> None:
    from noisyag_core.speech import transcripts

    st.subheader("Listen", anchor=False)
    say(run.title, "note")
    with st.container(horizontal=True):
        every = f"Download all {len(run.predictions()):,} clips' transcripts"
        download_table(every, run.predictions, "transcripts of all clips")
        download(f"Download the model of {run.id}", run.archive, f"speech model {run.id}", ".zip")
    groups = transcripts.groups(run)
    left, right = st.columns([2, 3], gap="large")
    with left:
        name = widgets.select("Clips", {n: f"{n} ({len(groups[n]):,})" for n in groups}, "clips")
        table = groups[name]
        clip = widgets.select("Clip", table["audio"].head(_MOST_LISTED).to_dict(), "clip")
        with explained():
            samples, rate = transcripts.sound(run, clip)
            st.audio(samples, sample_rate=rate)
    with right.container(border=True, height="stretch"):
        for title, stretches in transcripts.compared(run, table.loc[clip]).items():
            say_marked(title, stretches)
        say(
            "Marks show where a transcript departs from the true one, or else the noisy one.",
            "note",
        )
    tables.table(table, f"transcripts of this group, {name.lower()}")
