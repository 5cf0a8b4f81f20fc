"""`top:` models against the plain pass, and their cache of states."""

import shutil
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from helpers import add, demo_frame, run_here, small, work_on
from safetensors.numpy import load_file
from small_models import gradients_of, make_model

from noisyag_core import predict
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import JobError
from noisyag_core.text import FIELD_BREAK, cache, hardware
from noisyag_core.text.states import StateEmbedder
from noisyag_core.text.tokens import Tokens
from noisyag_core.training.models.top import TopBackbone

TEXTS = [*demo_frame(9)["text"], "short", "", "ends </s> early <pad> twice </s>"]
PAIRS = [*map(FIELD_BREAK.join, pairwise(TEXTS))]
ROWS = torch.arange(len(TEXTS))
CUDA = pytest.param(
    "cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(hardware, "half_precision", lambda device: None)


@pytest.fixture
def encoded(monkeypatch, tmp_path):
    """The texts that reach the encoder, in an empty workspace with three short texts a chunk."""
    seen, call = [], StateEmbedder.__call__
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "CHUNK_CHARACTERS", 300)
    monkeypatch.setattr(StateEmbedder, "__call__", lambda *a: seen.extend(a[1]) or call(*a))
    return seen


def backbone_of(folder, texts=TEXTS, limit=20, device="cpu", report=lambda *progress: None):
    return TopBackbone(tuple("abc"), torch.device(device), folder, texts, limit, True, report)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("texts", [TEXTS, PAIRS], ids=["texts", "pairs"])
@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "mpnet"])
def test_logits_gradients_and_fls_are_the_plain_pass_s(kind, texts, device, tmp_path, float32):
    backbone = backbone_of(make_model(kind, tmp_path, num_hidden_layers=3), texts, device=device)
    network, rows = backbone.network().eval(), torch.arange(len(texts))
    with torch.no_grad():  # As after training. A new model's biases are all zero.
        for weights in network.parameters():
            weights += 0.1 * torch.randn_like(weights)
    logits = network(backbone.inputs(rows)).cpu()
    logits.logsumexp(1).sum().backward()
    gradients = {name: each.to("cpu", copy=True) for name, each in gradients_of(network).items()}
    fls = backbone.similarity(network, rows.numpy())

    network.cpu().zero_grad()
    tokens = Tokens(backbone.tokenizer, texts, 20, torch.device("cpu")).take(rows)
    plain = network.model.eval()(**tokens, output_hidden_states=True)
    plain.logits.logsumexp(1).sum().backward()
    cosines = torch.cosine_similarity(plain.hidden_states[1][:, 0], plain.hidden_states[-1][:, 0])
    # The cache holds float16, which has three digits.
    torch.testing.assert_close(logits, plain.logits, atol=3e-3, rtol=0)
    torch.testing.assert_close(gradients, gradients_of(network), atol=0.02, rtol=0.01)
    assert fls == pytest.approx((cosines.detach().numpy() + 1) / 2, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "mpnet"])
def test_the_export_is_the_whole_model_and_gives_the_run_s_scores(kind, device, tmp_path, float32):
    folder = make_model(kind, tmp_path / kind)
    run = run_here(model=f"top:{folder}", steps=30, lr=0.003, device=device)
    run.export(tmp_path / "out")
    texts = load_dataset(small()).test["text"].tolist()
    scored = run.predictions().query("split == 'test'")
    plain = transformers.pipeline("text-classification", str(tmp_path / "out"), device="cpu")(texts)
    assert [each["score"] for each in plain] == pytest.approx([*scored["confidence"]], abs=0.01)
    assert predict(run, texts)["label"].tolist() == [each["label"] for each in plain]

    before, after = (load_file(tmp_path / name / "model.safetensors") for name in (kind, "out"))
    after = {name.removeprefix(f"{kind}."): weights for name, weights in after.items()}
    moved = {name for name in before.keys() & after if (before[name] != after[name]).any()}
    assert moved and all("layer.1." in name or "pooler" in name for name in moved)


def test_a_head_for_the_same_classes_is_kept(tmp_path):
    named = {"id2label": dict(enumerate("abc"))}
    folder = make_model("bert", tmp_path, "AutoModelForSequenceClassification", **named)
    backbone = backbone_of(folder)
    found = backbone.probabilities(backbone.network(), np.array([9]))
    plain = transformers.pipeline("text-classification", folder, device="cpu")(TEXTS[9])[0]
    assert float(found.max()) == pytest.approx(plain["score"], abs=0.01)


@pytest.mark.parametrize(("kind", "blocks"), [("deberta-v2", 2), ("bert", 1)])
def test_an_encoder_without_a_known_top_block_is_refused(kind, blocks, tmp_path, encoded):
    with pytest.raises(JobError, match="Use frozen:"):
        backbone_of(make_model(kind, tmp_path / kind, num_hidden_layers=blocks))
    assert encoded == []


def test_each_text_is_encoded_once_for_each_token_limit(small_bert, encoded):
    first = backbone_of(small_bert, TEXTS[:8]).inputs(ROWS[:8])
    again = backbone_of(small_bert, TEXTS[::-1]).inputs(ROWS.flip(0)[:8])
    assert sorted(encoded) == sorted(TEXTS)
    assert first.states.equal(again.states)
    assert backbone_of(small_bert, limit=8).lengths.max() == 8
    assert sorted(encoded) == sorted(TEXTS * 2)


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 64]) + content[place + 1 :]


@pytest.mark.parametrize("meanwhile", [False, True])
def test_damage_anywhere_in_a_chunk_is_mended(meanwhile, small_bert, encoded, float32):
    backbone = backbone_of(small_bert)
    whole, path = backbone.inputs(ROWS), backbone.states.index["path"][0]
    content = path.read_bytes()
    places = [*range(0, 600, 23), *range(600, len(content), 997), len(content) - 10]
    for damaged in (b"", content[:900], *(flipped(content, place) for place in places)):
        path.write_bytes(damaged)
        if not meanwhile:
            backbone.states.fill()
        torch.testing.assert_close(backbone.inputs(ROWS), whole, atol=2e-3, rtol=2e-3)
        for other in {*backbone.states.index["path"]} - {path}:
            other.unlink()
        path.write_bytes(content)
        backbone.states.fill()


def test_deleting_the_cache_during_a_run_changes_nothing(small_bert, encoded, monkeypatch):
    monkeypatch.setattr(cache, "CHUNK_CHARACTERS", 5000)
    settings = {"data": add(demo_frame(60)).name, "model": f"top:{small_bert}", "steps": 8}
    whole, inputs, calls = run_here(**settings), TopBackbone.inputs, []

    def after_deleting(backbone, rows):
        calls.append(rows)
        if len(calls) == 5:
            shutil.rmtree(backbone.states.cache.folder)
        return inputs(backbone, rows)

    monkeypatch.setattr(TopBackbone, "inputs", after_deleting)
    assert run_here(**settings).curves() == whole.curves()
    assert len(encoded) == 2 * len({*encoded})


def test_the_size_is_said_first_and_a_small_disk_is_refused(small_bert, encoded, monkeypatch):
    stages, texts = [], [f"{text} {number}" for text in TEXTS for number in range(200)]
    monkeypatch.setattr(cache, "CHUNK_CHARACTERS", 10**6)
    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=10**6))
        with pytest.raises(JobError, match=r"need 2\.\d MB, and the disk has 1\.0 MB free"):
            backbone_of(small_bert, texts)
    assert encoded == []
    backbone = backbone_of(small_bert, texts, report=lambda stage, *done: stages.append(stage))
    stored = sum(size for _, size in backbone.states.cache.stamp())
    assert float(stages[0].split()[1]) == pytest.approx(stored / 1e6, rel=0.1)


@pytest.mark.slow
def test_sent_reads_fls_and_the_run_can_be_replayed(small_bert):
    settings = {"model": f"top:{small_bert}", "method": "sent", "options": {"rounds": 1}}
    run = work_on(run_here(**settings, steps=20, stop_at=25))
    assert load_file(run.job.folder / "rounds" / "001.safetensors")["FLS"].std() > 0
    assert len(load_file(run.job.folder / "replay.safetensors")["points"]) == len(run.curves())
