"""What a review's corrections are for: a download, and a model that is trained on them."""

import streamlit as st

from noisyag_core.analysis.review.cards import corrected_labels
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import reviewed_name, title
from noisyag_core.runs import launch
from noisyag_core.runs.gain import Gain
from noisyag_core.runs.recipe import best_model
from noisyag_core.views.ui import launcher, navigation, run_views
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.text import explained, say


def corrections(dataset: Dataset, labels: str, gain: Gain | None) -> None:
    if gain:
        say(gain.finding, "finding")
    say(f"Every page and command takes them as the label set {title(reviewed_name(labels))}.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = dataset.has_texts and launcher.model_choice(empty="Chosen for these texts")
        retrain = dataset.has_texts and st.button(
            "Train on them beside the original",
            type="primary",
            help="With no model chosen, English topics get a head on an encoder, which may have to "
            "be downloaded and reads 10,000 texts in about five minutes. Other texts get "
            "TF-IDF, or the encoder that this review uses.",
        )
        download_table(
            "Download the corrected labels",
            lambda: corrected_labels(dataset, labels),
            "corrected labels",
        )
    if retrain:
        with explained():
            model = model or best_model(dataset, labels)
            run_views.show_runs(launch.retrain(dataset.address, labels, model))
            st.switch_page(navigation.page("train"))
