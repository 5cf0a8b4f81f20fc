"""What a review's corrections are for: a download, and a model that is trained on them."""

import streamlit as st

from noisyag_core.analysis.review.cards import Learned
from noisyag_core.analysis.review.export import Export
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import reviewed_name
from noisyag_core.runs import launch
from noisyag_core.runs.gain import Gain
from noisyag_core.runs.recipe import best_model
from noisyag_core.views.ui import launcher, navigation, run_views
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import explained, notes, say

_OWN = "Your labels, corrected by the checks and any gold"
_CONSENSUS = "The consensus, which corrects unchecked labels too"


def downloads(dataset: Dataset, labels: str, learned: Learned | None) -> None:
    """Offer the corrected labels and the consensus side by side, each with its measured rate."""
    own = Export(dataset, labels)
    findings = learned.exports if learned and learned.exports else {own: ""}
    for column, (export, finding) in zip(st.columns(len(findings)), findings.items(), strict=True):
        name = "consensus labels" if export.is_consensus else "corrected labels"
        with column.container(border=True, height="stretch"):
            say(_CONSENSUS if export.is_consensus else _OWN, "heading")
            say(finding)
            download_table(f"Download the {name}", Export(dataset, export.name).table, name)
    notes([*own.notes, f"Every page and command takes the label set {reviewed_name(labels)}."])


def retraining(dataset: Dataset, labels: str, gain: Gain | None) -> None:
    if gain:
        say(gain.finding, "finding")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = launcher.model_choice(empty="Chosen for these texts")
        retrain = st.button(
            "Train on them beside the original",
            type="primary",
            help="With no model chosen, English topics get a head on an encoder, which may have to "
            "be downloaded and reads 10,000 texts in about five minutes. Other texts get "
            "TF-IDF, or the encoder that this review uses.",
        )
    if retrain:
        with explained():
            model = model or best_model(dataset, labels)
            run_views.show_runs(launch.retrain(dataset.address, labels, model))
            st.switch_page(navigation.page("train"))
