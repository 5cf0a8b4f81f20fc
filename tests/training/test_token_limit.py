"""New runs read as much of a text as it needs, and stored ones what they always did."""

import json

import pytest
from helpers import add, demo_frame, run_here
from small_models import make_model

from noisyag_core import predict
from noisyag_core.training.config import TrainConfig

BASE = {"data": "demo", "labels": "med"}
STORED = {
    "tfidf": ({}, None, "own"),
    "tfidf with a limit": ({"max_length": 32}, 32, "own"),
    "frozen": ({"model": "frozen:minilm"}, 64, "mean"),
    "by its Hub id": ({"model": "frozen:sentence-transformers/all-mpnet-base-v2"}, 64, "mean"),
    "frozen with a limit": ({"model": "frozen:minilm", "max_length": 128}, 128, "mean"),
    "fine-tuned": ({"model": "bert"}, 64, "own"),
    "guided": ({"model": "bert", "method": "guided"}, 64, "mean"),
    "the paper's": ({"model": "bert", "preset": "benchmark"}, 64, "own"),
}


@pytest.mark.parametrize("case", STORED)
def test_a_record_of_format_1_keeps_its_meaning_and_its_form(case):
    record, max_length, pooling = STORED[case]
    config = TrainConfig.from_record(BASE | record)
    assert (config.max_length, config.pooling) == (max_length, pooling)
    assert config.replace(seed=0).recorded() == BASE | record


@pytest.mark.parametrize("model", ["frozen:minilm", "bert"])
def test_a_new_run_is_not_taken_for_a_stored_one(model):
    new = TrainConfig(**BASE, model=model)
    assert new.max_length is None
    assert TrainConfig.from_record(new.recorded()) == new
    assert new.recorded() != BASE | {"model": model}
    assert new.replace(max_length=64, pooling="mean").recorded() == BASE | {"model": model}


@pytest.fixture(scope="module")
def long_texts():
    """The class shows only after 100 words."""
    frame = demo_frame(260)
    frame = frame.assign(text="the " * 100 + frame["text"])
    frame.loc[0, "text"] *= 3
    return add(frame[:200], test=frame[200:][["text", "gold"]])


@pytest.mark.slow
def test_the_limit_follows_the_texts(long_texts, small_bert):
    settings = {"data": long_texts.name, "model": small_bert, "steps": 1}
    cut, whole = run_here(**settings, max_length=64), run_here(**settings)
    assert "The token limit cut 100.0% of the texts." in cut.summary()["notes"]
    assert whole.summary()["truncated"] == pytest.approx(1 / 260)
    card = json.loads((whole.model_folder() / "noisyag.json").read_text())
    assert card["max_length"] in (128, 144)
    texts = long_texts.test["text"][:5]
    assert (
        predict(cut, texts)["confidence"].std() < 1e-6 < predict(whole, texts)["confidence"].std()
    )


@pytest.mark.slow
@pytest.mark.parametrize("stored", [False, True])
def test_a_frozen_model_predicts_as_it_was_trained(long_texts, tmp_path, stored):
    folder = make_model("llama", tmp_path, "AutoModelForCausalLM")  # Its own pooling is no mean.
    settings = {"max_length": 110, "pooling": "mean"} if stored else {}
    run = run_here(data=long_texts.name, model=f"frozen:{folder}", steps=30, **settings)
    recipe = run.model_folder() / "recipe.json"
    assert json.loads(recipe.read_text())["pooling"] == ["mean" if stored else "lasttoken"]
    if stored:
        recipe.unlink()
    trained = run.predictions().query("split == 'test'")["confidence"].to_numpy()
    found = predict(run, long_texts.test["text"])["confidence"].to_numpy()
    assert found == pytest.approx(trained, abs=0.005)
