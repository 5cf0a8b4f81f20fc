"""A model is loaded as it is, or refused by cause."""

import hashlib
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from helpers import demo_frame
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from small_models import make_model
from transformers import modeling_utils

from noisyag_core.errors import JobError
from noisyag_core.text import hardware
from noisyag_core.text.embed import embed
from noisyag_core.text.encoders import Recipe, recipe_of
from noisyag_core.text.loading import load_classifier, load_encoder, load_tokenizer
from noisyag_core.text.tokens import Tokens
from noisyag_core.training.models.transformer import TransformerBackbone

CPU = torch.device("cpu")
TEXTS = [*demo_frame(4)["text"], "short"]
CLASSES = ("a", "b")


def logits(folder, max_length):
    backbone = TransformerBackbone(CLASSES, CPU, folder, TEXTS, max_length, True)
    return backbone, backbone.network()(backbone.inputs(torch.arange(len(TEXTS))))


CHANGES = {
    "all renamed": lambda weights: {f"module.{k}": v for k, v in weights.items()},
    "a block missing": lambda weights: {k: v for k, v in weights.items() if ".1." not in k},
    "another shape": lambda weights: weights | {"embeddings.LayerNorm.bias": torch.zeros(5)},
}


@pytest.mark.parametrize("load", [load_encoder, lambda name: load_classifier(name, CLASSES)])
@pytest.mark.parametrize("change", CHANGES)
def test_weights_that_would_be_random_are_refused(small_bert, tmp_path, change, load):
    file = shutil.copytree(small_bert, tmp_path / "model") / "model.safetensors"
    save_file(CHANGES[change](load_file(file)), file, {"format": "pt"})
    with pytest.raises(JobError, match="would be random"):
        load(str(file.parent))


def test_a_cut_off_file_and_a_missing_tokenizer_are_refused(small_bert, tmp_path):
    folder = shutil.copytree(small_bert, tmp_path / "model", ignore=shutil.ignore_patterns("tok*"))
    with pytest.raises(JobError, match="tokenizer"):
        load_tokenizer(str(folder))
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(JobError, match="could not be loaded"):
        load_encoder(str(folder))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "bart"])
def test_an_old_head_is_kept_only_for_its_own_classes(kind, tmp_path):
    head = "AutoModelForSequenceClassification"
    folder = make_model(kind, tmp_path, head, id2label=dict(enumerate(CLASSES)))
    stored = getattr(transformers, head).from_pretrained(folder).state_dict()

    def changed(classes):
        loaded = load_classifier(folder, classes).state_dict()
        return [tuple(loaded[key].shape) for key in stored if not stored[key].equal(loaded[key])]

    assert changed(CLASSES) == []
    assert changed(("x", "y")) == changed(("b", "a")) == [(2, 32)]


@pytest.fixture(scope="module")
def python_tokenizer():
    tokenizer = transformers.ByT5Tokenizer()
    assert not tokenizer.is_fast
    return tokenizer


@given(st.lists(st.text(max_size=12), min_size=1), st.integers(4, 20), st.booleans())
def test_tokens_are_those_of_the_tokenizer(python_tokenizer, texts, limit, left):
    python_tokenizer.padding_side = "left" if left else "right"
    tokens = Tokens(python_tokenizer, texts, limit, CPU)
    expected = python_tokenizer(texts, truncation=True, max_length=limit, padding=True)
    assert {k: v.tolist() for k, v in tokens.take(torch.arange(len(texts))).items()} == expected
    whole = python_tokenizer(texts)["input_ids"]
    assert tokens.truncated.tolist() == [len(ids) > limit for ids in whole]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "limit"), [("bert", 12), ("roberta", 10), ("mpnet", 10), ("bart", 12)]
)
@pytest.mark.parametrize("wanted", [None, 600])
def test_no_limit_passes_the_model_s_positions(kind, limit, wanted, tmp_path):
    folder = make_model(kind, tmp_path, max_position_embeddings=12)
    backbone, found = logits(folder, wanted)
    assert backbone.tokens.lengths.max() == limit
    assert found.isfinite().all()
    embedded = embed(folder, Recipe(max_length=wanted), TEXTS, CPU)
    assert embedded.truncated.tolist() == backbone.truncated.tolist() == [True] * 4 + [False]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["deberta", "deberta-v2", "mpnet", "t5", "xlnet"])
def test_hardware_with_bfloat16_gives_nearly_the_same_vectors(kind, tmp_path, monkeypatch):
    folder, found = make_model(kind, tmp_path, decoder_start_token_id=1, eos_token_id=2), []
    for half in (None, torch.bfloat16):
        monkeypatch.setattr(hardware, "half_precision", lambda device, half=half: half)
        found.append(embed(folder, Recipe(), TEXTS, CPU).vectors)
    assert (found[0] * found[1]).sum(1).min() > 0.999
    assert np.array_equal(*found) == (kind == "deberta")
    assert logits(folder, 20)[1].isfinite().all()


@pytest.fixture
def requests(small_bert, tmp_path, monkeypatch):
    """The Hub's cache holds `some/model`, and no request gets through. Lists those tried."""
    repository, tried = tmp_path / "models--some--model", []
    shutil.copytree(small_bert, repository / "snapshots" / ("0" * 40))
    (repository / "refs").mkdir()
    Path(repository, "refs", "main").write_text("0" * 40)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))

    def refuse(client, request, **options):
        if "/model/" in request.url.path:
            tried.append(request.url)
        raise ConnectionError

    monkeypatch.setattr(type(huggingface_hub.get_session()), "send", refuse)
    return tried


def test_a_cached_model_is_loaded_without_a_request(requests):
    assert embed("some/model", Recipe(), TEXTS, CPU).vectors.shape == (5, 32)
    assert logits("some/model", 20)[1].shape == (5, 2)
    assert requests == []


def test_offline_what_is_not_cached_is_asked_for_once(requests):
    assert recipe_of("some/model", download=True) == Recipe()
    with pytest.raises(JobError, match="Check the connection"):
        load_encoder("other/model")
    assert len(requests) == 2


@pytest.fixture
def hub(small_bert, tmp_path, monkeypatch):
    """A Hub on this machine, with a gated model and one that has no safetensors."""
    folder = shutil.copytree(small_bert, tmp_path / "files")
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            file = folder / self.path.rpartition("/")[2]
            status, code = (200, "") if file.is_file() else (404, "EntryNotFound")
            status, code = (401, "GatedRepo") if "/gated/" in self.path else (status, code)
            self.content = file.read_bytes() if status == 200 else b""
            self.send_response(status)
            tag = hashlib.sha256(self.content).hexdigest()
            headers = {"X-Error-Code": code, "X-Repo-Commit": "0" * 40, "ETag": tag}
            for header in (headers | {"Content-Length": len(self.content)}).items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        files = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", url)
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", files)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield
        server.shutdown()


@pytest.mark.parametrize("load", [load_tokenizer, lambda name: recipe_of(name, download=True)])
def test_a_gated_model_says_to_log_in(hub, load):
    with pytest.raises(JobError) as caught:
        load("gated/model")
    assert "is gated" in str(caught.value)


def test_the_hub_is_never_asked_to_convert_a_model(hub, monkeypatch):
    asked = []
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    monkeypatch.setattr(modeling_utils, "auto_conversion", lambda *model, **_: asked.append(model))
    assert load_encoder("old/model").config.model_type == "bert"
    assert asked == []


@pytest.mark.slow
def test_a_page_s_process_can_look_a_hub_id_up_without_torch():
    script = (
        "import sys; from noisyag_core.data.vectors import feature_key;"
        "assert feature_key('some/model') != feature_key('not an id');"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
