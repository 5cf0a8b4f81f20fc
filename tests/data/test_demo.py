"""The simulated demo behaves as the benchmark's real labels do."""

import pytest
from helpers import run_here

from noisyag_core import analyse_annotators, analyse_dependence, analyse_noise


@pytest.mark.parametrize(("labels", "real"), [("best", 0.10), ("med", 0.20), ("worst", 0.38)])
def test_its_noise_rates_are_the_paper_s(labels, real):
    assert analyse_noise("demo", labels).summary()["noise_rate"] == pytest.approx(real, abs=0.03)


def test_its_annotators_agree_as_the_paper_s_do():
    assert 0.70 < analyse_annotators("demo").summary()["cohen_kappa"] < 0.78


def test_its_mistakes_lie_near_the_borders_and_depend_on_the_text():
    found = analyse_dependence("demo", "med")
    assert 1 < found.strength.value < 2.4
    assert found.permutation.p < 0.001


@pytest.mark.slow
def test_a_model_learns_its_mistakes_and_not_those_of_its_twin():
    gold, med, twin = (run_here(data="demo", labels=n).scores for n in ("gold", "med", "ntm:med"))
    assert 0.85 < gold["test"] < 0.95
    assert 0.04 < gold["test"] - med["test"] < 0.10
    assert 0.4 < med["set6"] < 0.7
    assert twin["set6"] < 0.2
