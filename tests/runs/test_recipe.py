"""The model that Train offers first."""

import huggingface_hub
import pytest
from helpers import add, demo_frame

from noisyag_core.runs.recipe import first_model
from noisyag_core.text import encoders


@pytest.mark.parametrize(
    ("on_machine", "on_hub", "english", "expected", "requests"),
    [
        (True, False, True, "top:minilm", 0),
        (False, True, True, "top:minilm", 1),
        (False, False, True, "tfidf", 1),
        (True, True, False, "tfidf", 0),
    ],
)
def test_the_top_block_is_first_where_its_encoder_can_be_had(
    on_machine, on_hub, english, expected, requests, monkeypatch, request
):
    asked = []
    monkeypatch.setattr(encoders, "model_file", lambda *_, **__: on_machine)
    monkeypatch.setattr(
        huggingface_hub, "get_hf_file_metadata", lambda url, timeout: asked.append(url) or on_hub
    )
    encoders.can_be_had.cache_clear()
    request.addfinalizer(encoders.can_be_had.cache_clear)
    frame = demo_frame(40)
    dataset = add(frame if english else frame.assign(text=frame["text"].str[::-1]))
    assert [first_model(dataset), first_model(dataset)] == [expected] * 2
    assert len(asked) == requests
