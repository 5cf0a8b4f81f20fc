"""Borderline noise keeps its matrix, and has the strength that it was given."""

import numpy as np
import pandas as pd
import pytest
from helpers import add, review, small, without_gold
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.api import Logit
from visiting import said, visit

from noisyag_core import InputError, analyse_dependence, load_dataset, stats
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.synthetic import strength_of
from noisyag_core.stats.borderline import Borders
from noisyag_core.stats.counts import count_pairs, row_shares

TRUE = np.arange(3000) % 3
POINTS = np.random.default_rng(0).normal(size=(3000, 20)) + 2 * np.eye(3, 20)[TRUE]
MATRIX = np.array([[0.7, 0.3, 0], [0.05, 0.9, 0.05], [0.1, 0.2, 0.7]])


@given(st.floats(0, 5), st.integers(0, 99))
def test_any_strength_keeps_the_matrix(strength, seed):
    labels = stats.add_noise(
        TRUE, features=POINTS, matrix=MATRIX, strength=strength, seed=seed
    ).labels
    shares = row_shares(count_pairs(TRUE, labels, 3))
    assert shares == pytest.approx(MATRIX, abs=0.05) and shares[0, 2] == 0


@pytest.mark.parametrize("strength", [0, 1, 2])
def test_the_fitted_strength_is_the_one_that_was_drawn(strength):
    labels = stats.add_noise(TRUE, features=POINTS, strength=strength).labels
    assert Borders(POINTS, TRUE, 3).strength(labels).value == pytest.approx(strength, abs=0.3)


def test_with_two_classes_the_strength_is_a_logistic_regression_s():
    true, points = TRUE[TRUE < 2], POINTS[TRUE < 2]
    labels = stats.add_noise(true, features=points, strength=1).labels
    borders = Borders(points, true, 2)
    columns = np.column_stack([borders.scores.sum(1), true, 1 - true])
    theirs = Logit(labels != true, columns).fit(disp=0, cov_type="HC0")
    ours = borders.strength(labels)
    assert [ours.low, ours.high] == pytest.approx(theirs.conf_int()[0], abs=0.02)


def test_a_tiny_class_amid_the_others_draws_few_mistakes():
    true, points = np.r_[TRUE, 3, 3], np.vstack([POINTS, POINTS[:3].sum(0), POINTS[3:6].sum(0)])
    assert Borders(points, true, 4).nearby_matrix(0.2)[:3, 3].max() < 0.01


def test_a_small_step_of_the_slider_moves_few_labels():
    one, other = (stats.add_noise(TRUE, features=POINTS, strength=s).labels for s in (1.5, 1.6))
    assert 0 < (one != other).mean() < 0.03


def test_nearby_classes_are_confused_most():
    points = POINTS + 6 * np.outer(TRUE == 2, np.eye(20)[5])
    counts = count_pairs(TRUE, stats.add_noise(TRUE, features=points).labels, 3)
    assert counts[0, 1] > 3 * counts[0, 2]


@pytest.mark.slow
def test_people_s_labels_have_the_reference_strength_and_their_twin_has_none(real):
    dataset = real("noisyag/med_10k.csv")
    people, twin, ours = (
        strength_of(label_set(dataset, n + "med")) for n in ("", "ntm:", "borderline:")
    )
    assert people.low < 1.64 < people.high + 0.05 and twin.low == 0
    assert ours.value == pytest.approx(people.value, abs=0.3)


def test_checks_alone_give_a_strength():
    dataset, truth = without_gold(1000)
    with pytest.raises(InputError):
        label_set(dataset, "borderline:label")
    review(dataset, truth, 250, goal="measure")
    assert strength_of(label_set(dataset, "label")).high > 0
    assert label_set(dataset, "borderline:label").simulated


def test_options_follow_the_name():
    dataset = load_dataset(small())
    assert label_set(dataset, "borderline:label, Rate=0.4,strength=2").requested_rate == 0.4
    with pytest.raises(InputError, match="from 0 to 5"):
        label_set(dataset, "borderline:0.2,strength=9")


def test_a_twin_is_shown_among_twins_and_is_not_tested():
    real, twin = (analyse_dependence(small(), name) for name in ("label", "ntm:label"))
    assert real.permutation.effect > real.permutation.twin_effects.max()
    assert "cannot depend on the text" in twin.finding and twin.words.patterns == []


def test_the_playground_s_model_repeats_more_mistakes_at_a_higher_strength():
    findings = (said(visit("noise", strength=value), "finding") for value in ("0", "4"))
    weak, strong = (int(pd.Series([each]).str.extract(r"repeat (\d+)%")[0][0]) for each in findings)
    assert strong > weak + 20


@pytest.mark.parametrize(("rate", "start"), [("0", "Nothing is flipped"), ("0.33", "Too few")])
def test_the_playground_tells_no_flips_from_too_few_to_score(rate, start):
    few = add(pd.DataFrame({"text": ["a b", "c d", "e f"], "gold": [*"xyy"], "label": [*"xxy"]}))
    assert start in said(visit("noise", data=few.name, rate=rate), "finding")
