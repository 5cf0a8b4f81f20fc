import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisyag_core import InputError, analyse_noise, load_dataset, save_label_set
from noisyag_core.analysis.noise import edited_noise
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats import synthesis
from noisyag_core.stats.counts import row_shares

DEMO = load_dataset("demo")
KINDS = ("uniform", "single-flip", "synth-idn")


def test_the_pilot_s_aggregations(real):
    pilot = real("noisyag/pilot.csv")
    assert analyse_noise(pilot, "best").rate == pytest.approx(0.10747, abs=1e-5)
    assert analyse_noise(pilot, "worst").rate == pytest.approx(0.36418, abs=1e-5)
    assert all(0.192 <= analyse_noise(pilot, "med", seed=seed).rate <= 0.206 for seed in range(5))


def test_the_demo_never_changes():
    """Stored runs and label sets name it by this digest."""
    assert DEMO.digest == "f0b1bbbb78ad7eb70a376d694ff90cbf"


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_rate_is_met_or_matched(kind):
    assert analyse_noise(DEMO, f"{kind}:0.3").rate == pytest.approx(0.3, abs=0.02)
    assert analyse_noise(DEMO, f"{kind}:0").rate == 0
    assert label_set(DEMO, f"{kind}:worst").requested_rate == analyse_noise(DEMO, "worst").rate


def test_each_kind_has_its_matrix():
    uniform, single = (analyse_noise(DEMO, f"{kind}:0.3").shares for kind in KINDS[:2])
    assert uniform == pytest.approx(0.1 + 0.6 * np.eye(4), abs=0.03)
    assert single[3] == pytest.approx([0.3, 0, 0, 0.7], abs=0.03)
    assert single[0, 2] == single[0, 3] == 0
    twin, human = analyse_noise(DEMO, "ntm:med"), analyse_noise(DEMO, "med")
    assert twin.shares == pytest.approx(human.shares, abs=0.035)


@given(st.sampled_from(KINDS), st.integers(0, 100), st.integers(0, 100), st.integers(0, 9))
def test_a_higher_rate_only_adds_flips(kind, one, other, seed):
    low, high = (label_set(DEMO, f"{kind}:{r / 100}", seed).labels for r in sorted([one, other]))
    assert (high == low)[low != DEMO.gold].all()


@given(st.integers(2, 30), st.integers(0, 999))
def test_no_label_goes_where_the_matrix_is_zero(classes, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((classes, classes)) * (rng.random((classes, classes)) < 0.3)
    weights[np.arange(classes), rng.integers(classes, size=classes)] += 1
    true = rng.integers(classes, size=500)
    labels = synthesis.flip_by_matrix(true, row_shares(weights), rng)
    assert (weights[true, labels] > 0).all()


def test_a_twin_is_drawn_apart_from_its_source():
    source, twin = (
        label_set(DEMO, name).labels != DEMO.gold for name in ("uniform:0.3", "ntm:uniform:0.3")
    )
    assert (source & twin).mean() == pytest.approx(0.09, abs=0.02)


def test_the_label_seed_alone_draws_the_labels(cli):
    def counts(*flags):
        return cli("noise", "demo", "--labels", "uniform:0.2", *flags)["counts"]

    assert counts("--seed", 1) == counts("--seed", 2, "--label-seed", 1) != counts("--seed", 2)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("uniform:20", "0 to 1"),
        ("uniform:20%", "0.2"),
        ("uniform:nan", "0 to 1"),
        ("ntm:", "no label set"),
        ("nobody", "'med'"),
    ],
)
def test_a_wrong_name_is_explained(cli, name, said):
    assert said in cli("noise", "demo", "--labels", name, exits=2)


def test_a_saved_set_is_that_draw_and_is_never_replaced(cli, tmp_path):
    save_label_set(DEMO, "uniform:0.4", "Mine", seed=3)
    assert (label_set(DEMO, "mine").labels == label_set(DEMO, "uniform:0.4", 3).labels).all()
    for name in ("mine", "med", "group_1", "0.2"):
        with pytest.raises(InputError, match=r"is taken|noise rate"):
            save_label_set(DEMO, "uniform:0.1", name)
    rate = cli("noise", "demo", "--labels", "Mine", "--out", tmp_path / "out.csv")["noise_rate"]
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.columns.tolist() == ["item", "text", "gold", "label"]
    assert (table["gold"] != table["label"]).mean() == pytest.approx(rate)


def test_an_edited_matrix_is_scaled_and_checked():
    start = analyse_noise(DEMO, "gold")
    edited = edited_noise(start, [0, 1], np.array([[2.0, 2], [0, 5]]), 0)
    assert edited.shares[:2, :2] == pytest.approx(np.array([[0.5, 0.5], [0, 1]]), abs=0.03)
    with pytest.raises(InputError, match="above 0"):
        edited_noise(start, [0, 1], np.zeros((2, 2)), 0)
