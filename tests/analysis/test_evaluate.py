"""Which model is better on noisy labels, and what is really in each group."""

import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame, review
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats.proportion import confint_proportions_2indep
from visiting import said, visit

import noisyag_core as noisyag
from noisyag_core import InputError, stats
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.inference import Interval

FRAME = demo_frame(1200)
TRUTH, SLIPS = FRAME.set_index("item")["gold"], np.arange(1200) % 20 == 0
MODELS = {"parrot": FRAME["label"], "sound": FRAME["gold"].mask(SLIPS, "World")}


def with_models(**more):
    table = FRAME.drop(columns="gold").assign(**MODELS, **more)
    return add(table, labels=["label", *MODELS], models=[*MODELS])


def test_the_labels_prefer_the_parrot_and_checks_name_the_better_model(cli):
    dataset = with_models()
    before = cli("evaluate", dataset.name)
    unmeasured = {"accuracy": None, "macro_f1": None, "checks": 0}
    assert before["models"]["parrot"] == {"agreement": 1, "answered": 1200, **unmeasured}
    assert (before["winner"], before["gaps"]["sound"], before["checks_wanted"]) == (
        None,
        {"parrot": None},
        60,
    )
    assert (label_set(dataset, "med").labels == label_set(dataset, "label").labels).all()

    asked = review(dataset, TRUTH, 18, goal="compare")
    differ = (MODELS["parrot"] != MODELS["sound"]).set_axis(FRAME["item"])
    assert (
        differ[asked["item"]].tolist() == ([True] * 5 + [False]) * 3 and asked["label"].isna().all()
    )
    assert cli("evaluate", dataset.name)["winner"] is None  # It is too early for a look.
    review(dataset, TRUTH, 42, goal="compare")
    after = cli("evaluate", dataset.name)
    gap, true = (
        after["gaps"]["sound"]["parrot"],
        [(m == FRAME["gold"]).mean() for m in MODELS.values()],
    )
    assert after["winner"] == "sound" and gap["low"] <= true[1] - true[0] <= gap["high"]
    assert after["gaps"]["parrot"]["sound"]["value"] == pytest.approx(-gap["value"])
    assert "The labels prefer 'parrot'" in said(visit("judges", data=dataset.name), "finding")
    assert "'sound' is the best" in noisyag.build_report(dataset).replace("&#39;", "'")


def test_with_gold_the_figures_are_scikit_learn_s():
    dataset = with_models(gold=FRAME["gold"])
    f1 = noisyag.evaluate(dataset).macro_f1["parrot"]
    assert f1.value == pytest.approx(f1_score(FRAME["gold"], FRAME["label"], average="macro"))
    rng = np.random.default_rng(0)
    draws = (FRAME.iloc[rng.integers(1200, size=1200)] for _ in range(150))
    spread = np.std([f1_score(each["gold"], each["label"], average="macro") for each in draws])
    assert f1.half_width == pytest.approx(1.96 * spread, rel=0.2)
    kappa = noisyag.estimate(dataset, "label").kappa["label"]
    assert kappa.value == pytest.approx(cohen_kappa_score(FRAME["gold"], FRAME["label"]))


def test_a_difference_is_newcombe_s():
    gap = Interval.wilson(56, 70).minus(Interval.wilson(48, 80))
    assert (gap.low, gap.high) == pytest.approx(
        confint_proportions_2indep(56, 70, 48, 80, "newcomb")
    )


def test_groups_get_shares_differences_and_bounds(cli, tmp_path):
    desk = np.where(FRAME["gold"] == "Sports", "sport", np.where(FRAME.index % 2, "odd", "even"))
    dataset = add(FRAME.drop(columns="gold").assign(desk=desk), labels=["label"])
    review(dataset, TRUTH, 200, goal="measure")
    out = tmp_path / "outcomes.csv"
    found = cli("estimate", dataset.name, "--labels", "label", "--by", "desk", "--out", out)
    absent, gap = (
        found["slices"]["odd"]["class_shares"]["Sports"],
        found["slices"]["sport"]["against"],
    )
    assert absent["low"] == 0 < absent["high"] < 0.15 and gap["odd"]["Sports"]["low"] > 0.7
    assert "sampled 200 at random for verification, with unequal" in found["methods"]
    outcomes = pd.read_csv(out)
    assert outcomes["weight"].count() == 200 and outcomes["weight"].sum() == pytest.approx(
        1200, rel=0.15
    )
    share = found["slices"]["odd"]["class_shares"]["World"]["value"]
    assert outcomes.query("desk == 'odd'")["is World"].mean() == pytest.approx(share, abs=0.01)
    assert "true share of 'Sports'" in said(visit("quality", data=dataset.name, by="desk"), "plain")


def test_a_stratified_sample_is_declared_by_its_weights():
    is_wrong = FRAME["label"] != FRAME["gold"]
    weights = pd.Series(np.where(is_wrong, 2, 10))
    is_drawn = FRAME.groupby(is_wrong).cumcount() % weights == 0
    checked, labels = FRAME["gold"].where(is_drawn), FRAME["label"]
    assert stats.estimate(labels, checked).noise_rate.low > 0.4
    table = FRAME.assign(gold=checked, w=weights.where(is_drawn))
    for found in (
        stats.estimate(labels, checked, weights=weights),
        noisyag.estimate(add(table, weights="W"), "label"),
    ):
        assert found.noise_rate.value == pytest.approx(is_wrong.mean(), abs=0.02)
    with pytest.raises(InputError, match="the weight '0'"):
        stats.estimate(labels, checked, weights=0 * weights)
