"""The widget that chooses features."""

import numpy as np
import pytest
from helpers import add, demo_frame, work_off_the_queue
from small_models import make_model
from streamlit.testing.v1 import AppTest
from visiting import said

from noisyag_core.data import vectors
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs import queue

pytestmark = pytest.mark.slow


def page(name, default):
    import streamlit as st

    from noisyag_core import load_dataset
    from noisyag_core.views.ui.features import features_choice

    st.text(features_choice(load_dataset(name), default))


def opened(dataset, default=None, **query):
    app = AppTest.from_function(page, args=[dataset.name, default], default_timeout=60)
    app.query_params.update(query)
    assert not app.run().exception, app.exception[0].stack_trace
    return app


@pytest.fixture
def dataset(monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    yield add(demo_frame(30))
    for marker in queue.waiting():
        queue.cancel(queue.job_of(marker))


def test_the_url_holds_the_choice(dataset):
    own = vectors.named(dataset, np.eye(30))
    app = opened(dataset)
    titles = [option.partition(":")[0] for option in app.selectbox[0].options]
    assert titles == ["tfidf", "Small English", "Strong English", "Multilingual", "Your own"]
    app.selectbox[0].set_value(own).run()
    assert app.text[0].value == opened(dataset, **app.query_params).text[0].value == own
    assert opened(dataset, own).text[0].value == own
    assert opened(dataset, own, features="tfidf").text[0].value == "tfidf"


def test_any_encoder_is_used_once_it_is_done_and_says_what_it_cut(dataset, tmp_path):
    model = make_model("bert", tmp_path, max_position_embeddings=8)
    app = opened(dataset, features=model)
    assert (app.selectbox[0].value, app.text[0].value) == (model, "tfidf")
    work_off_the_queue()
    assert app.run().text[0].value == model
    assert "cut 100.0% of the texts" in said(app, "note")


@pytest.mark.parametrize("features", ["own:gone", "column:gone", "gone.npy", "own:../x", " "])
def test_features_that_are_not_there_give_way_to_tfidf(dataset, features):
    app = opened(dataset, features=features)
    assert app.text[0].value == "tfidf"
    assert said(app, "problem")


def test_a_classroom_offers_neither_new_encoders_nor_the_teacher_s_vectors(dataset, monkeypatch):
    own = vectors.named(dataset, np.eye(30))
    monkeypatch.setenv(*access.environment([dataset.name]).popitem())
    for asked in ("mpnet", "file.npy", own):
        app = opened(dataset, features=asked)
        assert (len(app.selectbox[0].options), app.text[0].value) == (1, "tfidf")
        assert not app.get("file_uploader")
    assert not queue.waiting()
