"""The parts of the SENT page."""

from typing import Any

import pandas as pd
import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs import launch, listing, sent
from noisyag_core.runs.run import Run
from noisyag_core.runs.sent import Round
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.registry import METHODS, SELF_TRAINING
from noisyag_core.training.selection import SIGNALS
from noisyag_core.views.charts import sent as charts
from noisyag_core.views.ui import launcher, run_views, sweep_form, tables, widgets
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import percent
from noisyag_core.workspace.exports import to_csv

_STUDIES = {"Dropping signals": "drop", "The weight X": "x", "Labelled rows": "labelled"}


def start(dataset: Dataset, labels: str) -> None:
    settings: dict[str, Any] = {"data": dataset.address, "labels": labels}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        self_training = (
            st.selectbox("Task", ["Noisy labels", "Self-training"], key="task", bind="query-params")
            == "Self-training"
        )
        methods = SELF_TRAINING if self_training else METHODS
        offered = {
            k: methods[k]
            for k in ("sent", *methods)
            if self_training or "rounds" in methods[k].options
        }
        settings |= {
            "model": launcher.model_choice(),
            "method": launcher.method_choice(offered),
        }
        if self_training:
            settings |= {"kind": "self-train", "labels": launch.known_labels(dataset)}
            rows = 10 * len(dataset.classes)
            settings["labelled"] = st.number_input(
                "Labelled rows", 2, value=rows, **widgets.per_view("labelled", rows)
            )
        else:
            empty = "The dev file" if len(dataset.dev) else "250 or fewer"
            settings["trusted"] = st.number_input(
                "Trusted rows",
                0,
                value=None,
                placeholder=empty,
                key="trusted",
                bind="query-params",
            )
        pressed = st.button("Start", type="primary", icon=":material/play_arrow:")
    if pressed:
        with explained(), st.spinner("Checking the run"):
            (run,) = run_views.start(launch.draft(TrainConfig(**settings)))
            launch.start(*sent.drafts_with_baseline(run, [run.config.seed]))


def verdict(dataset: Dataset, run: Run) -> str:
    """Say whether the run beat plain training, once both are done. Until then, say what it has
    selected.
    """
    return sent.against_plain(run, listing.runs_to_draw(dataset)) or run.finding


def plain_training(dataset: Dataset, run: Run) -> None:
    """Follow the other seeds and the baseline that a run is judged with, or offer to start them."""
    ours, plain = sent.with_baseline(run, listing.runs_to_draw(dataset))
    others = [each for each in (*ours, *plain) if each != run and each.status != "done"]
    is_short = min(len(ours), len(plain)) < len(sent.SEEDS)
    if run_views.finished(others) and is_short and st.button("Run three seeds, and plain training"):
        with explained():
            launch.start(*sent.drafts_with_baseline(run, sent.SEEDS))
            st.rerun()


@st.fragment
def selector(found: Round, x: float) -> None:
    st.subheader("The threshold", anchor=False)
    left, right = st.columns([2, 3], gap="large")
    with left:
        x = min(3.0, max(0.05, x))
        x = st.slider("X, the weight of recall", 0.05, 3.0, x, 0.05, **widgets.per_view("x", x))
        threshold = found.threshold(x)
        kept, at = found.texts(threshold, True), found.at(threshold, "training")
        widgets.metrics({"Kept": f"{len(kept):,}", "Threshold": f"{max(0, threshold):.2f}"})
        widgets.metrics(
            {
                "Precision": percent(at["selection_precision"]),
                "Recall": percent(at["selection_recall"]),
            }
        )
    with right:
        widgets.chart(charts.precision_against_recall(found, threshold), "trade-off")
    _sides(kept, found.texts(threshold, False))


def chosen(texts: pd.DataFrame | None, number: int) -> None:
    st.subheader(f"The texts of round {number}", anchor=False)
    if texts is None:
        say("This run did not store which texts it kept. Remove it, and start it again.")
    else:
        _sides(*(texts[texts["kept"] == side].drop(columns="kept") for side in (True, False)))


def _sides(kept: pd.DataFrame, dropped: pd.DataFrame) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        side = st.segmented_control(
            "Texts",
            ["Kept", "Dropped"],
            default="Kept",
            required=True,
            key="texts",
            bind="query-params",
        )
        download("Download the kept texts as CSV", lambda: to_csv(kept), "kept texts", ".csv")
    tables.texts(f"{side} texts", kept if side == "Kept" else dropped, "selection")


def signals(found: Round) -> None:
    st.subheader("The signals", anchor=False)
    widgets.chart(charts.distributions(found), "signals")
    legend = ". ".join(f"{name}: {SIGNALS[name].lower()}" for name in found.signals)
    st.caption(f"{legend}. Noise transfer has worked if training and development look alike.")


def study(dataset: Dataset, run: Run) -> None:
    st.subheader("The paper's studies", anchor=False)
    sweep_form.progress(dataset)
    title = st.segmented_control(
        "Study",
        _STUDIES,
        default=next(iter(_STUDIES)),
        required=True,
        label_visibility="collapsed",
        key="study",
        bind="query-params",
    )
    with explained(), st.spinner("Looking for finished runs"):
        sweep = sent.study(_STUDIES[title], dataset, run.config)
        if sweep.missing:
            with st.container(horizontal=True, vertical_alignment="center"):
                if st.button("Run this study", type="primary"):
                    sweep.start()
                    st.rerun()
                say(sweep.description, "note")
        if len(results := sent.study_results(_STUDIES[title], sweep)) > 1:
            widgets.chart(charts.study(results, title, run.measure), "study")
            words = results.set_axis(["Method", title, "Mean", "Deviation", "Seeds"], axis=1)
            tables.table(words, f"study of {title.lower()}", ["Mean", "Deviation"])
