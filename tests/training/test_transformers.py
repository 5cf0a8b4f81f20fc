"""The fast path against the plain one, and every architecture through a run."""

import gc
import pickle
import weakref
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from helpers import add, demo_frame, run_here, work_on
from small_models import gradients_of, make_model

from noisyag_core import predict
from noisyag_core.text import FIELD_BREAK, fast, hardware
from noisyag_core.text.embed import Embedder, embed
from noisyag_core.text.encoders import Recipe
from noisyag_core.text.tokens import Tokens
from noisyag_core.training import checkpoint
from noisyag_core.training.methods.base import Method, Setting
from noisyag_core.training.methods.registry import METHODS
from noisyag_core.training.models.transformer import TransformerBackbone
from noisyag_core.training.stepper import Stepper

TEXTS = [*demo_frame(9)["text"], "short", "", "ends </s> early <pad> twice </s>"]
PAIRS = [*map(FIELD_BREAK.join, pairwise(TEXTS)), ""]
CUDA = pytest.param(
    "cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
)
DEVICES = ["cpu", CUDA]


@pytest.fixture
def float32(monkeypatch):
    monkeypatch.setattr(hardware, "half_precision", lambda device: None)


def compute_in(half, monkeypatch):
    """Hardware without the units computes it too, only slowly."""
    monkeypatch.setattr(hardware, "half_precision", lambda device: half)


def logits_and_gradients(folder, device, use_fast, training=False, texts=TEXTS):
    backbone = TransformerBackbone(tuple("abc"), torch.device(device), folder, texts, 20, use_fast)
    torch.manual_seed(0)
    network = backbone.network().train(training)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 1e-12  # Takes the dropout's code path, and drops nothing.
    assert network.fast == use_fast
    logits = network(backbone.inputs(torch.arange(len(texts), device=device)))
    logits.logsumexp(1).sum().backward()
    return logits, gradients_of(network)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert"])
def test_the_fast_path_gives_equal_logits_and_gradients(kind, training, device, tmp_path, float32):
    folder = make_model(kind, tmp_path)
    quick, plain = (logits_and_gradients(folder, device, f, training) for f in (True, False))
    torch.testing.assert_close(quick, plain, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_the_fast_path_reads_pairs_as_the_plain_one_does(small_bert, device, float32):
    quick, plain = (logits_and_gradients(small_bert, device, f, texts=PAIRS) for f in (True, False))
    torch.testing.assert_close(quick, plain, atol=2e-5, rtol=1e-3)
    assert quick[1]["model.bert.embeddings.token_type_embeddings.weight"][1].any()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
def test_mixed_precision_stays_close(small_bert, device, half, monkeypatch):
    if device != "cpu" and hardware.half_precision(torch.device(device)) not in (
        half,
        torch.bfloat16,
    ):
        pytest.skip(f"this GPU has no {half}")
    compute_in(half, monkeypatch)
    quick, plain = (logits_and_gradients(small_bert, device, f) for f in (True, False))
    assert quick[0].equal(quick[0].to(half).float())
    assert not plain[0].equal(plain[0].to(half).float())
    torch.testing.assert_close(quick[0], plain[0], atol=0.03, rtol=0)
    one, other = (torch.cat([g.flatten() for g in each[1].values()]) for each in (quick, plain))
    assert torch.cosine_similarity(one, other, dim=0) > 0.999


def stepper_in_float16(folder, device, monkeypatch, factor):
    """Its loss is `factor` times the cross-entropy."""

    class Scaled(Method):
        def criterion(self, logits, labels):
            return factor * super().criterion(logits, labels)

    compute_in(torch.float16, monkeypatch)
    backbone = TransformerBackbone(tuple("abc"), torch.device(device), folder, TEXTS, 20, True)
    rows = np.arange(len(TEXTS))
    return Stepper(
        Scaled(Setting(backbone=backbone, labels=rows % 3, train=rows, gold=rows), {}), 1e-3, True
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("scaled", [True, False])
def test_loss_scaling_saves_gradients_that_float16_loses(small_bert, device, scaled, monkeypatch):
    stepper = stepper_in_float16(small_bert, device, monkeypatch, factor=1e-7)
    if not scaled:
        stepper.scaler = torch.amp.GradScaler(enabled=False)
    stepper(stepper.method.rows, 0.0)
    first_block = stepper.method.network.model.bert.encoder.layer[0]
    moment = stepper.optimizer.state[first_block.output.dense.weight]["exp_avg"]
    assert bool(moment.any()) == scaled


@pytest.mark.parametrize("device", DEVICES)
def test_an_overflow_skips_its_step_and_the_scale_is_resumed(small_bert, device, monkeypatch):
    stepper = stepper_in_float16(small_bert, device, monkeypatch, factor=1e6)
    before = checkpoint.copy_of(stepper.method)
    stepper(stepper.method.rows, 0.0)
    torch.testing.assert_close(checkpoint.copy_of(stepper.method), before, atol=0, rtol=0)
    assert {tensor.device.type for tensor in before.values()} == {"cpu"}
    resumed = stepper_in_float16(small_bert, device, monkeypatch, factor=1e6)
    assert resumed.scaler.get_scale() == 2 * stepper.scaler.get_scale()
    checkpoint.restore_optimizer(resumed.optimizer, checkpoint.optimizer_tensors(stepper.optimizer))
    assert resumed.scaler.get_scale() == stepper.scaler.get_scale()


def test_a_finished_fit_in_float16_is_freed_without_the_collector(small_bert, monkeypatch):
    """Each fit's optimiser holds twice the weights, and a GPU's memory prompts no collection."""
    stepper_in_float16(small_bert, "cpu", monkeypatch, factor=1)  # Imports hold on to frames.
    gc.disable()
    try:
        stepper = stepper_in_float16(small_bert, "cpu", monkeypatch, factor=1)
        stepper(stepper.method.rows, 0.0)
        checkpoint.optimizer_tensors(stepper.optimizer)
        held = [*map(weakref.ref, (stepper, stepper.optimizer, stepper.method.network))]
        del stepper
        assert [reference() for reference in held] == [None] * 3
    finally:
        gc.enable()


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
def test_a_run_in_float16_follows_float32_and_resumes(small_bert, device, monkeypatch):
    settings = {"model": small_bert, "steps": 6, "lr": 0.003, "batch_size": 4, "device": device}
    settings |= {"data": add(demo_frame(40)).name, "max_length": 12}
    compute_in(None, monkeypatch)
    exact = run_here(**settings)
    compute_in(torch.float16, monkeypatch)
    whole, resumed = run_here(**settings), work_on(run_here(**settings, stop_at=3), device)
    exact, whole, resumed = ([p["loss"] for p in r.curves()[1:]] for r in (exact, whole, resumed))
    assert exact != whole
    assert len(resumed) == len(whole)
    if device == "cpu":  # A GPU's dropout differs with the precision.
        assert resumed == whole == pytest.approx(exact, abs=0.03)


def test_evaluation_halves_its_batch_until_it_fits(small_bert):
    backbone = TransformerBackbone(tuple("abc"), torch.device("cpu"), small_bert, TEXTS, 20, False)
    network, rows, sizes = backbone.network(), np.arange(len(TEXTS)), []
    expected = backbone.probabilities(network, rows)

    def run_out(_, arguments):
        sizes.append(len(arguments[0]["input_ids"]))
        if sizes[-1] > room:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")

    room = 4
    network.register_forward_pre_hook(run_out)
    for _ in range(2):
        torch.testing.assert_close(backbone.probabilities(network, rows), expected)
    assert sizes == [12, 6] + [3] * 8
    room = 0
    with pytest.raises(torch.OutOfMemoryError):
        backbone.probabilities(network, rows)


def test_embedding_on_a_gpu_halves_its_batch_until_it_fits(small_bert, float32, monkeypatch):
    embedder = Embedder(small_bert, Recipe(max_length=20), torch.device("cpu"))
    tokens, order = Tokens(embedder.tokenizer, TEXTS, 20, embedder.device), np.arange(len(TEXTS))
    expected = embedder._embed(tokens, order)

    def run_out(tokens, rows):
        if len(rows) > 5:
            raise RuntimeError("MPS backend out of memory (MPS allocated: 8 GB)")
        return expected[rows]

    monkeypatch.setattr(embedder, "_embed", run_out)
    monkeypatch.setattr(embedder, "device", torch.device("mps"))
    batches = [*embedder._batches(tokens, order)]
    assert [*map(len, batches)] == [3] * 4
    assert np.array_equal(np.concatenate(batches), expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_pooled_dropout_is_unbiased_and_fresh(dtype):
    torch.manual_seed(0)
    one, other = (fast._dropout(torch.ones(500_000, dtype=dtype), 0.1).float() for _ in range(2))
    assert one.mean() == pytest.approx(1, abs=0.002)
    assert (one == 0).float().mean() == pytest.approx(0.1, abs=0.003)
    assert ((one == 0) & (other == 0)).float().mean() == pytest.approx(0.01, abs=0.001)


@pytest.mark.parametrize("device", DEVICES)
def test_embeddings_are_the_mean_of_the_plain_states(small_bert, device, float32):
    found = embed(small_bert, Recipe(max_length=20), TEXTS[:-1], torch.device(device))
    tokenizer = transformers.AutoTokenizer.from_pretrained(small_bert)
    model = transformers.AutoModel.from_pretrained(small_bert)
    for text, vector, cut in zip(TEXTS, *found, strict=False):
        states = model(**tokenizer(text, truncation=True, max_length=20, return_tensors="pt"))[0]
        mean = states[0].mean(0).detach()
        assert vector == pytest.approx((mean / mean.norm()).numpy(), abs=1e-5)
        assert cut == (len(tokenizer(text)["input_ids"]) > 20)


@pytest.mark.slow
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["bert", "roberta", "deberta-v2", "bart", "xlnet"])
def test_train_resume_predict_and_export(kind, device, tmp_path):
    settings = {
        "model": make_model(kind, tmp_path / kind),
        "steps": 12,
        "lr": 0.003,
        "device": device,
    }
    whole, resumed = run_here(**settings), work_on(run_here(**settings, stop_at=7), device)
    assert resumed.summary()["step"] == 12
    if device == "cpu":
        assert resumed.curves() == whole.curves()
    resumed.export(tmp_path / "out")
    ours = predict(tmp_path / "out", TEXTS)
    plain = transformers.pipeline(
        "text-classification", str(tmp_path / "out"), device="cpu", top_k=None
    )
    for text, label, confidence in ours.itertuples(index=False):
        scores = {entry["label"]: entry["score"] for entry in plain([text])[0]}
        assert scores[label] == pytest.approx(confidence, abs=0.02)


@pytest.mark.parametrize("device", [CUDA])
@pytest.mark.parametrize("method", METHODS)
def test_a_cuda_graph_trains_like_plain_steps(method, device, small_bert):
    settings = {"model": f"frozen:{small_bert}", "method": method, "steps": 60, "device": device}
    options = {"options": {"rounds": 1}} if "rounds" in METHODS[method].options else {}
    settings |= options
    graphed, plain = (pd.DataFrame(run_here(**settings, fast=f).curves()) for f in (True, False))
    assert graphed["loss"][1:].tolist() == pytest.approx(plain["loss"][1:].tolist(), abs=1e-3)
    tuned = run_here(
        model=small_bert,
        method=method,
        steps=300,
        lr=0.003,
        labels="gold",
        device=device,
        **options,
    )
    assert tuned.summary()["test_accuracy"] > 0.85


@pytest.mark.slow
def test_a_pretrained_model_learns_by_its_alias():
    frame = demo_frame(700)
    dataset = add(frame[:600], test=frame[600:][["text", "gold"]])
    run = run_here(data=dataset.name, labels="gold", model="tiny", steps=80, lr=0.001)
    assert run.summary()["test_accuracy"] > 0.9


def test_a_model_s_pickle_and_code_are_never_run(small_bert, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    folder = tmp_path / "model"
    make_model("bert", folder)
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Trap()))
    assert "safetensors" in run_here(model=str(folder), expect="failed").job.state().error
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.C"}}'
    )
    assert "could not be loaded" in run_here(model=str(folder), expect="failed").job.state().error
    assert not (tmp_path / "ran").exists()


@pytest.mark.long
def test_deberta_v3_trains_on_its_real_weights(tmp_path):
    """This checkpoint may have seen news, so the test shows that the code runs, and no accuracy."""
    frame = demo_frame(120)
    dataset = add(frame[:100], test=frame[100:][["text", "gold"]])
    settings = {"steps": 16, "batch_size": 8, "lr": 1e-4, "eval_every": 8, "max_length": 24}
    model = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
    run = run_here(data=dataset.name, labels="gold", model=model, **settings)
    _, early, late = (point["loss"] for point in run.curves())
    assert late < early
    run.export(tmp_path / "out")
    scored, texts = run.predictions().query("split == 'test'"), frame["text"][100:].tolist()
    plain = transformers.pipeline("text-classification", str(tmp_path / "out"), device="cpu")
    scores = [each["score"] for each in plain(texts, truncation=True)]
    assert scores == pytest.approx(scored["confidence"].tolist(), abs=0.05)
    vectors = embed(model, Recipe(max_length=24), texts, torch.device("cpu")).vectors
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-3)
