"""Each method: its contract, its neutral setting and its formula."""

import math

import numpy as np
import pytest
import torch
from helpers import add, demo_frame, run_here, work_on
from safetensors.numpy import load_file
from scipy.optimize import brentq
from scipy.stats import entropy
from torch import nn
from torch.nn import functional as F

from noisyag_core import InputError, predict
from noisyag_core.data.vectors import features
from noisyag_core.runs.launch import draft
from noisyag_core.stats.votes import Votes
from noisyag_core.text.cache import Embedded
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.execute import built_in
from noisyag_core.training.methods.base import Batch, Setting
from noisyag_core.training.methods.bi_tempered import tempered_softmax
from noisyag_core.training.methods.exp_decay import symmetric_kl
from noisyag_core.training.methods.registry import METHODS, SELF_TRAINING
from noisyag_core.training.models.heads import FrozenBackbone
from noisyag_core.training.planner import training_votes

LOGITS = torch.tensor([[2.0, 0, -1], [0.5, 0.4, 0], [-3, 1, 4], [0, 3, 0]])
LABELS = torch.tensor([0, 1, 0, 1])
P = LOGITS.softmax(1).numpy()
GIVEN = P[np.arange(4), LABELS]
T = np.array([[0.7, 0.2, 0.1], [0, 0.9, 0.1], [0.3, 0.3, 0.4]])
NEUTRAL = {
    "wn": {},
    "cm": {"penalty": 0, "leak": 0},
    "cmgt": {},
    "ct": {"noise_rate": 0},
    "ls": {"noise_rate": 0},
    "nls": {"noise_rate": 0},
    "btls": {"t1": 1, "t2": 1},
    "ct-plus": {"noise_rate": 0},
    "selfie": {"noise_rate": 0},
    "selfmix": {"warm_up": 2},
    "exp-decay": {"floor": 1, "prior_weight": 0},
    "soft": {},
    "rocl": {"sharpness": 0, "pseudo_share": 0},
}
GOLD_USED = {"rows": "200 rows", "dev": "200 rows"}
"""By what a method needs. Any other need is reported as it is named."""


def method(name, matrix=None, votes=None, class_shares=None, **options):
    """A method whose networks return their input."""
    embedded = Embedded(LOGITS.numpy(), np.zeros(4, bool))
    backbone = FrozenBackbone(("a", "b", "c"), torch.device("cpu"), embedded, None)
    backbone.network = nn.Identity
    labels = LABELS.numpy()
    setting = Setting(
        backbone=backbone,
        labels=labels,
        train=np.arange(4),
        gold=labels,
        dev_select=np.array([0, 3]),
        matrix=matrix,
        votes=votes,
        class_shares=class_shares,
    )
    defaults = {key: option.default for key, option in METHODS[name].options.items()}
    return built_in(METHODS[name].target)(setting, defaults | options)


def loss(made, logits=LOGITS, progress=1.0):
    return made.loss(Batch(torch.arange(4), logits, LABELS, torch.tensor(progress)))


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("model", ["tfidf", "mlp", "frozen", "top", "transformer"])
def test_contract(name, model, small_bert):
    """It trains with every model, says what gold it used, and resumes to the same result."""
    on_bert = {"frozen": f"frozen:{small_bert}", "top": f"top:{small_bert}"}
    model = (on_bert | {"transformer": small_bert}).get(model, model)
    options = {"rounds": 1} if "rounds" in METHODS[name].options else {}
    settings = {"method": name, "model": model, "steps": 30, "batch_size": 16, "options": options}
    whole, stopped = run_here(**settings), run_here(**settings, stop_at=27)
    assert work_on(stopped).curves() == whole.curves()
    assert stopped.predictions().equals(whole.predictions())
    needs = METHODS[name].needs
    assert whole.summary()["gold_used"] == GOLD_USED.get(needs, needs)
    assert whole.summary()["step"] % 30 == 0
    assert predict(whole, ["a text"])["label"][0] in ("World", "Sports", "Business", "Sci/Tech")


GREEDY = """
import torch
from noisyag_core import Method

class Greedy(Method):
    def setup(self):
        self.rows = torch.nonzero(self.labels >= 0)[:, 0]
"""


@pytest.fixture(scope="module")
def relabelled():
    """Two datasets that differ only in the labels and the gold of their held-out test rows."""
    frame = demo_frame(600)
    first = add(frame)
    rows = run_here(data=first.name, steps=1).predictions()
    tested = frame["item"].isin(rows["item"][rows["split"] == "test"])
    assert tested.sum() == 120
    other = dict(zip(first.classes, np.roll(first.classes, 1), strict=True))
    changed = {name: frame[name].mask(tested, frame[name].map(other)) for name in ("gold", "label")}
    return first.name, add(frame.assign(**changed)).name


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "name"),
    [("train", name) for name in (*METHODS, "own")] + [("self-train", n) for n in SELF_TRAINING],
)
def test_a_test_row_s_label_changes_no_weight(kind, name, relabelled, tmp_path):
    entry = (METHODS if kind == "train" else SELF_TRAINING).get(name)
    (tmp_path / "greedy.py").write_text(GREEDY)
    settings = {"kind": kind, "method": name if entry else f"{tmp_path}/greedy.py:Greedy"}
    settings |= {"options": {"rounds": 1}} if entry and "rounds" in entry.options else {}
    settings |= {"labelled": 40} if kind == "self-train" else {}
    one, other = (run_here(data=data, steps=8, **settings) for data in relabelled)
    weights = [
        [path.read_bytes() for path in sorted(run.model_folder().glob("*.safetensors"))]
        for run in (one, other)
    ]
    assert weights[0] and weights[0] == weights[1]
    assert one.result()["recall"] != other.result()["recall"]


@pytest.mark.slow
def test_a_hidden_layer_is_centred_without_the_test_rows_and_predicts_as_trained(small_bert):
    frame = demo_frame(600)
    dataset = add(frame)
    settings = {"data": dataset.name, "model": f"frozen-mlp:{small_bert}", "method": "guided"}
    run, stopped = run_here(**settings, steps=30), run_here(**settings, steps=30, stop_at=20)
    rows = run.predictions()
    assert work_on(stopped).predictions().equals(rows)
    tested = rows[rows["split"] == "test"]
    is_seen = ~frame["item"].isin(tested["item"]).to_numpy()
    vectors = features(dataset, str(small_bert))
    (file,) = run.model_folder().glob("*.safetensors")
    centre = load_file(file)["0.mean"]
    assert centre == pytest.approx(vectors[is_seen].mean(0), abs=1e-5)
    assert centre != pytest.approx(vectors.mean(0), abs=1e-5)
    found = predict(run, frame.set_index("item")["text"][tested["item"]])
    assert found["confidence"].to_numpy() == pytest.approx(tested["confidence"], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_each_method_learns(name):
    assert run_here(method=name, labels="uniform:0.2").summary()["test_accuracy"] > 0.8


@pytest.mark.parametrize("name", NEUTRAL)
def test_the_neutral_setting_is_cross_entropy(name):
    logits, plain = (LOGITS.clone().requires_grad_() for _ in range(2))
    ours = loss(method(name, np.eye(3), **NEUTRAL[name]), logits) / METHODS[name].networks
    expected = F.cross_entropy(plain, LABELS)
    torch.autograd.backward([ours, expected])
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(logits.grad, plain.grad)


def test_cmgt():
    made = method("cmgt", T)
    assert loss(made).item() == pytest.approx(-np.log((P @ T)[np.arange(4), LABELS]).mean())
    assert made.as_noisy(torch.tensor(P)).numpy() == pytest.approx(P @ T, abs=1e-6)


def test_cm():
    made = method("cm")
    made.scores.data = torch.tensor(T).float().log()
    expected = -np.log((P @ T)[np.arange(4), LABELS]).mean() + 0.01 * (T**2).sum()
    assert loss(made).item() == pytest.approx(expected)


@pytest.mark.parametrize(("name", "sign"), [("ls", 1), ("nls", -1)])
def test_smoothing(name, sign):
    targets = (1 - sign * 0.2) * np.eye(3)[LABELS] + sign * 0.2 / 3
    made = method(name, noise_rate=0.2, floor=1e-9)
    assert loss(made).item() == pytest.approx(-(targets * np.log(P)).sum(1).mean(), abs=1e-6)


def test_negative_smoothing_is_bounded():
    sure = 1000.0 * F.one_hot(LABELS, 3)
    assert loss(method("nls", noise_rate=0.3), sure).item() == pytest.approx(0.2 * math.log(0.001))


def test_each_co_teacher_learns_from_the_other_s_easy_rows():
    made = method("ct", noise_rate=0.5, ramp=0.5)
    made.peer.forward = torch.neg
    own, peer = -np.log(GIVEN), F.cross_entropy(-LOGITS, LABELS, reduction="none").numpy()
    for progress, kept in ((0.0, 4), (0.25, 3), (0.9, 2)):
        expected = own[peer.argsort()[:kept]].mean() + peer[own.argsort()[:kept]].mean()
        assert loss(made, progress=progress).item() == pytest.approx(expected)


def test_bi_tempered():
    losses = []
    for row, label in zip(LOGITS.double().numpy(), LABELS, strict=True):
        shift = brentq(lambda s, row=row: (1 / (1 + s - row)).sum() - 1, row.max(), row.max() + 9)
        p = 1 / (1 + shift - row)
        losses.append(2 * (1 - p[label] ** 0.5) - (1 - (p**1.5).sum()) / 1.5)
    assert loss(method("btls")).item() == pytest.approx(np.mean(losses), abs=1e-6)
    assert torch.autograd.gradcheck(tempered_softmax, (LOGITS.double().requires_grad_(), 2.0))
    many = 10 * torch.randn(5, 1000, generator=torch.Generator().manual_seed(0))
    assert tempered_softmax(many, 4.0).sum(1).numpy() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"method": "nope"}, "no method 'nope'"),
        ({"options": {"q": 1}}, "takes none"),
        ({"method": "ls", "options": {"noise_rate": 2}}, "Use 0 to 1"),
        ({"method": "ls", "options": {"noise_rate": "high"}}, "Give a number"),
        ({"labelled": 5}, "takes no labelled"),
        ({"method": "cmgt", "trusted": 9999}, "Ask for fewer"),
        ({"steps": 5, "epochs": 5}, "only one"),
        ({"lr": float("nan")}, "lr cannot be"),
        ({"select_on": "test"}, "select on cannot be"),
        ({"select_on": "dev"}, "no dev rows"),
    ],
)
def test_bad_settings_are_explained(settings, said):
    with pytest.raises(InputError, match=said):
        run_here(**settings)


def test_co_teaching_plus_trains_on_disagreements():
    made = method("ct-plus", noise_rate=0)
    other = LOGITS * torch.tensor([[1.0], [1], [-1], [1]])
    made.peer.forward = lambda _: other
    expected = F.cross_entropy(LOGITS[2], LABELS[2]) + F.cross_entropy(other[2], LABELS[2])
    torch.testing.assert_close(loss(made), expected)


def test_selfie_relabels_a_steady_row():
    made = method("selfie", noise_rate=0.5, history=2)
    losses = -np.log(GIVEN)
    assert loss(made).item() == pytest.approx(np.sort(losses)[:2].mean())
    assert loss(made).item() == pytest.approx(-np.log(P.max(1)).mean())


def test_rocl_moves_from_weighted_labels_to_pseudo_labels():
    given, pseudo = (-(p * np.log(p)).sum() / p.sum() for p in (GIVEN, P.max(1)))
    assert loss(method("rocl"), progress=0.0).item() == pytest.approx(given, abs=1e-6)
    assert loss(method("rocl")).item() == pytest.approx((given + pseudo) / 2, abs=1e-6)


def test_l2r_weighs_rows_by_their_gradient_s_agreement():
    torch.manual_seed(0)
    made = method("l2r")
    made.network = nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 3))

    def gradient(rows):
        total = F.cross_entropy(made.network(LOGITS[rows]), LABELS[rows])
        return torch.cat([g.flatten() for g in torch.autograd.grad(total, [*made.parameters()])])

    products = torch.stack([gradient([row]) @ gradient([0, 3]) for row in range(4)]).clamp(min=0)
    weights = made.weights(Batch(torch.arange(4), LOGITS, LABELS, None))
    assert 0 < products.count_nonzero() < 4
    torch.testing.assert_close(weights, products / products.sum(), atol=2e-3, rtol=0)


def test_self_keeps_the_labels_that_its_averaged_predictions_agree_with():
    made = method("self")
    made.end_epoch(0, 1)
    assert made.next_round(0).kept.tolist() == [True, False, False, True]
    assert loss(made).item() == pytest.approx(-np.log(GIVEN[[0, 3]]).mean())


def test_soft_trains_on_the_shares_of_votes():
    votes = Votes(np.array([0, 0, 0, 2]), np.array([0, 1, 2, 0]), np.array([0, 0, 2, 1]), 4, 3, 3)
    targets = np.array([[2 / 3, 0, 1 / 3], [0, 1, 0], [0, 1, 0], [0, 1, 0]])
    expected = -(targets * np.log(P)).sum(1).mean()
    assert loss(method("soft", votes=votes)).item() == pytest.approx(expected)


def test_a_method_gets_only_the_votes_behind_its_training_labels():
    med, twin = (
        draft(TrainConfig(data="demo", labels=n, method="soft")) for n in ("med", "ntm:med")
    )
    votes = training_votes(med.config, med.dataset, med.plan.train)
    assert np.array_equal(np.unique(votes.rows), med.plan.train)
    assert training_votes(twin.config, twin.dataset, twin.plan.train) is None
    assert "pool no item's votes" in twin.plan.notes[-1]


@pytest.mark.parametrize("stated", [None, np.array([0.2, 0.3, 0.5])])
def test_exp_decay(stated):
    weight = 0.3 + 0.7 * np.exp(-4 * 0.5)
    targets = weight * np.eye(3)[LABELS] + (1 - weight) * P
    pull = entropy([0.5, 0.5, 0] if stated is None else stated, P.mean(0))
    found = loss(method("exp-decay", class_shares=stated), progress=0.5).item()
    assert found == pytest.approx(-(targets * np.log(P)).sum(1).mean() + pull, abs=1e-6)
    both_ways = (entropy(P, P[::-1], axis=1) + entropy(P[::-1], P, axis=1)) / 2
    assert symmetric_kl(LOGITS, LOGITS.flip(0)).numpy() == pytest.approx(both_ways, abs=1e-5)


def test_selfmix_replaces_the_label_with_the_high_loss(monkeypatch):
    monkeypatch.setattr(torch, "randperm", lambda n: torch.arange(n).flip(0))
    monkeypatch.setattr(torch.distributions.Beta, "sample", lambda _: torch.tensor(0.8))
    made, targets = method("selfmix"), np.eye(3)[LABELS]
    targets[2] = P[2] ** 2 / (P[2] ** 2).sum()
    mixed = (0.8 * LOGITS + 0.2 * LOGITS.flip(0)).log_softmax(1).numpy()
    expected = -((0.8 * targets + 0.2 * targets[::-1]) * mixed).sum(1).mean() - 0.4 * np.log(
        P[2, 2]
    )
    assert loss(made).item() == pytest.approx(expected, abs=1e-5)
    assert made.kept.tolist() == [True, True, False, True]


class Alternating(nn.Module):
    """Stands in for dropout: in training, every second pass gives its rows in reverse."""

    passes = 0

    def forward(self, logits):
        self.passes += self.training
        return logits.flip(0) if self.training and self.passes % 2 == 0 else logits


def test_exp_decay_sums_its_kl_term_and_takes_its_targets_without_dropout():
    made = method("exp-decay", prior_weight=0)
    made.network = Alternating()
    weight = 0.3 + 0.7 * np.exp(-4)
    targets = weight * np.eye(3)[LABELS] + (1 - weight) * P
    kl = (entropy(P, P[::-1], axis=1) + entropy(P[::-1], P, axis=1)).sum() / 2
    expected = -(targets * np.log(P)).sum(1).mean() + 0.5 * kl
    assert loss(made).item() == pytest.approx(expected, abs=1e-5)
    assert made.network.training


def test_selfmix_s_kl_term_is_that_of_sixteen_rows():
    def loss_with(**options):
        made = method("selfmix", **options)
        made.network = Alternating()
        torch.manual_seed(0)
        return loss(made).item()

    kl = (entropy(P[2], P[1]) + entropy(P[1], P[2])) / 2  # Only row 2 loses its label.
    assert loss_with() - loss_with(kl_weight=0) == pytest.approx(0.1 * 16 * kl, abs=1e-4)


def test_selfmix_by_class_spares_a_hard_class():
    """Class 1 has higher losses than class 0, and the last tenth of each class stands out."""
    labels, stands_out = np.repeat([0, 1], 100), np.tile(np.arange(100) >= 90, 2)
    losses = 0.1 + 3 * labels + stands_out + np.random.default_rng(0).normal(0, 0.01, 200)
    given = np.exp(-losses)[:, None]
    pred_probs = torch.tensor(np.where(np.eye(3)[labels], given, (1 - given) / 2)).float()
    for by_class, expected in ((0, labels == 0), (1, ~stands_out)):
        made = method("selfmix", by_class=by_class)
        made.rows, made.labels = torch.arange(200), torch.tensor(labels)
        made.kept, made.probabilities = torch.ones(200, dtype=bool), lambda rows: pred_probs
        made.split()
        assert made.kept.tolist() == expected.tolist()


def test_the_preset_warms_selfmix_up_on_1600_rows():
    config = TrainConfig(data="demo", labels="med", method="selfmix", preset="benchmark")
    assert draft(config).plan.options["warm_up"] * 20_000 * config.batch_size == pytest.approx(1600)


class OnAppleGpu(torch.Tensor):
    """Like a tensor on MPS, it and all that is computed from it cannot be float64."""

    @classmethod
    def __torch_function__(cls, function, types, arguments=(), options=None):
        result = super().__torch_function__(function, types, arguments, options)
        if function is torch.Tensor.cpu:
            return result.as_subclass(torch.Tensor)
        if isinstance(result, torch.Tensor) and result.dtype == torch.float64:
            raise TypeError("Cannot convert a MPS Tensor to float64")
        return result


@pytest.mark.parametrize("name", METHODS)
def test_no_method_needs_float64_on_the_device(name, small_bert, monkeypatch):
    monkeypatch.setattr(
        FrozenBackbone, "inputs", lambda self, rows: self.vectors[rows].as_subclass(OnAppleGpu)
    )
    options = {"rounds": 1} if "rounds" in METHODS[name].options else {}
    run_here(method=name, model=f"frozen:{small_bert}", steps=4, options=options)


def test_no_checkpoint_is_from_before_the_method_is_on():
    overfitting = {"steps": 300, "labels": "uniform:0.4"}
    assert run_here(**overfitting).result()["kept_step"] <= 240
    late = run_here(**overfitting, method="selfie", options={"warm_up": 0.8})
    assert late.result()["kept_step"] > 240
    assert run_here(steps=9, method="self", options={"rounds": 1}).result()["kept_round"] == 1
