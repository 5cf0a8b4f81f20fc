"""Our vectors against those of sentence-transformers."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from helpers import demo_frame
from hypothesis import given
from hypothesis import strategies as st
from small_models import make_model

from noisyag_core.errors import JobError
from noisyag_core.text import encoders, hardware, int8
from noisyag_core.text.embed import POOLINGS, embed
from noisyag_core.text.encoders import recipe_of

CPU = torch.device("cpu")
STORIES = demo_frame(12)["text"].tolist()
TEXTS = [*STORIES, "Short", "", " ".join(STORIES * 3)]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def peer():
    import sentence_transformers

    return sentence_transformers


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(hardware, "half_precision", lambda device: None)


def ours(name, texts=TEXTS, **changes):
    return embed(name, replace(recipe_of(name, download=True), **changes), texts, CPU).vectors


def theirs(peer, name, **options):
    model = peer.SentenceTransformer(name, device="cpu")
    return model.encode(TEXTS, normalize_embeddings=True, **options)


def published_by(peer, base, folder, pooling, dense=False, **settings):
    parts = peer.sentence_transformer.modules
    modules = [parts.Transformer(base, max_seq_length=24), parts.Pooling(32, **pooling)]
    modules += [parts.Dense(32, 20), parts.Normalize(), parts.Dense(20, 12)] if dense else []
    model = peer.SentenceTransformer(modules=modules, device="cpu", **settings)
    model.save(str(folder), create_model_card=False)
    return str(folder)


PROMPTED = {"prompts": {"topic": "the market: ", "query": "no: "}, "default_prompt_name": "topic"}
RECIPES = {
    **{mode: {"pooling": {"pooling_mode": mode}} for mode in POOLINGS},
    "joined": {"pooling": {"pooling_mode": ("cls", "max", "mean_sqrt_len_tokens", "mean")}},
    "prompt": {"pooling": {}, **PROMPTED},
    "prompt left out": {"pooling": {"include_prompt": False}, **PROMPTED},
    "dense": {"pooling": {}, "dense": True, "truncate_dim": 8},
}


@pytest.mark.parametrize("case", RECIPES)
def test_a_published_recipe_is_followed(peer, case, small_bert, tmp_path):
    name = published_by(peer, small_bert, tmp_path, **RECIPES[case])
    assert ours(name) == pytest.approx(theirs(peer, name), abs=1e-5)


def test_the_older_files_say_the_same(peer, small_bert, tmp_path):
    name = published_by(peer, small_bert, tmp_path, {})
    flags = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}
    pooling = {"word_embedding_dimension": 32, **flags}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(pooling))
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 9}')
    assert ours(name) == pytest.approx(theirs(peer, name), abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "head"),
    [
        ("deberta-v2", "AutoModel"),
        ("t5", "AutoModelForTextEncoding"),
        ("llama", "AutoModelForCausalLM"),
    ],
)
def test_a_model_without_a_recipe_is_pooled_as_there(peer, kind, head, tmp_path):
    name = make_model(kind, tmp_path, head)
    assert ours(name)[:-1] == pytest.approx(theirs(peer, name)[:-1], abs=1e-5)


def test_minilm_keeps_its_cosine_in_eight_bits(peer):
    expected = theirs(peer, encoders.ALIASES["minilm"].hub_id)
    assert ours("minilm", int8=False) == pytest.approx(expected, abs=1e-5)
    quick = ours("minilm")
    assert (quick * expected).sum(1).min() > 0.99
    assert ours("minilm", TEXTS[2::-1]) == pytest.approx(quick[2::-1], abs=1e-6)


@pytest.mark.parametrize("alias", ["minilm", "mpnet", "multilingual"])
def test_the_registry_says_what_the_authors_publish(alias, monkeypatch):
    entry = encoders.ALIASES[alias]
    monkeypatch.setattr(encoders, "pretrained", lambda name: replace(entry, recipe=None))
    found = recipe_of(entry.hub_id, download=True)
    assert {kind for kind, _ in found.layers} <= {"Normalize"}
    assert replace(found, layers=(), int8=entry.recipe.int8) == entry.recipe


def test_e5_gets_the_prompt_of_its_model_card():
    recipe = recipe_of("intfloat/e5-small-v2", download=True)
    assert (recipe.prompt, recipe.max_length) == ("query: ", 512)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("modules.json", '[{"type": "own.Router", "path": ""}]', "made of Router"),
        ("modules.json", '[{"type"', "cannot be read"),
        ("1_Pooling/config.json", '{"pooling_mode": "median"}', "the pooling 'median'"),
    ],
)
def test_a_recipe_that_cannot_be_followed_is_refused(
    peer, small_bert, tmp_path, file, content, cause
):
    name = published_by(peer, small_bert, tmp_path, {})
    Path(name, file).write_text(content)
    with pytest.raises(JobError, match=cause):
        ours(name)


@pytest.mark.skipif(not int8.is_supported(CPU), reason="no 8-bit products")
@given(st.integers(0, 1000), st.sampled_from([0.0, 1e-3, 1.0, 1e4]), st.booleans())
def test_an_integer_layer_errs_by_under_three_percent(seed, scale, extreme):
    torch.manual_seed(seed)
    layer, values = torch.nn.Linear(64, 16).requires_grad_(False), torch.randn(2, 20, 64)
    values[..., 0] *= 10
    if extreme:  # The sums that would overflow 16 bits.
        layer.weight.fill_(0.1), values.fill_(1)
    exact, found = layer(scale * values), int8.Int8Linear(layer, values[:1])(scale * values)
    assert (found - exact).norm() <= 0.03 * exact.norm()
