import itertools
import statistics

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.judges import hold_contests
from noisyag_core.stats.ordinal import on_neighbours
from noisyag_core.stats.reliability import krippendorff_alpha, measure_agreement
from noisyag_core.stats.votes import Votes


def votes_of(table, classes=5):
    table = np.asarray(table)
    rows, annotators = np.nonzero(table != NONE)
    return Votes(rows, annotators, table[rows, annotators], *table.shape, classes)


def ratings(items, raters, seed, missing=0.0):
    rng = np.random.default_rng(seed)
    table = rng.normal(rng.uniform(0, 4, (items, 1)), 0.7, (items, raters)).round().clip(0, 4)
    return np.where(rng.random(table.shape) < missing, NONE, table).astype(int)


def test_alpha_matches_krippendorff_s_worked_example():
    """Twelve units and four observers, from "Computing Krippendorff's Alpha-Reliability"."""
    observers = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    table = [
        [NONE if c == "." else int(c) - 1 for c in unit] for unit in zip(*observers, strict=True)
    ]
    votes = votes_of(table)
    assert krippendorff_alpha(votes) == pytest.approx(0.743, abs=5e-4)
    assert krippendorff_alpha(votes, ordered=True) == pytest.approx(0.815, abs=5e-4)
    agreed = measure_agreement(votes, 0, ordered=True)
    low, high = agreed.intervals["ordinal_alpha"]
    assert low < agreed.figures["ordinal_alpha"] == krippendorff_alpha(votes, ordered=True) < high
    assert "share at most" in " ".join(agreed.notes)


@pytest.mark.parametrize("table", [[[2, 2], [2, 2]], [[1, NONE], [NONE, 3]]])
def test_ordinal_figures_are_undefined_without_variety_or_overlap(table):
    figures = measure_agreement(votes_of(table), 0, ordered=True).figures
    assert figures["ordinal_alpha"] is figures["weighted_kappa"] is None
    assert krippendorff_alpha(votes_of(table), ordered=True) is None


@given(st.integers(0, 999))
def test_weighted_kappa_matches_scikit_learn(seed):
    table = ratings(40, 3, seed, missing=0.2)
    expected = [
        cohen_kappa_score(*pair[:, (pair != NONE).all(0)], labels=range(5), weights="quadratic")
        for pair in map(np.array, itertools.combinations(table.T, 2))
    ]
    agreed = measure_agreement(votes_of(table), 0, ordered=True)
    assert agreed.pairs["weighted_kappa"].tolist() == pytest.approx(expected)
    assert agreed.figures["weighted_kappa"] == pytest.approx(np.mean(expected))


@given(st.lists(st.lists(st.integers(NONE, 4), min_size=6, max_size=6), min_size=1, max_size=8))
def test_the_picked_vote_is_a_median_and_the_better_supported_of_two(table):
    votes = votes_of(table)
    tie_break = np.random.default_rng(0).random(len(votes.rows))
    picked = votes.argmax_vote(votes.majority_score(ordered=True), tie_break)
    for row, position in zip(table, picked, strict=True):
        if not (cast := [label for label in row if label != NONE]):
            assert position == NONE
            continue
        middles = statistics.median_low(cast), statistics.median_high(cast)
        assert votes.labels[position] in middles
        assert cast.count(votes.labels[position]) == max(map(cast.count, middles))


def test_a_scale_is_suggested_in_its_order_and_not_when_scrambled():
    table = ratings(80, 3, seed=0)
    assert on_neighbours(votes_of(table)) and on_neighbours(votes_of(4 - table))
    assert on_neighbours(votes_of(np.array([0, 3, 1, 4, 2])[table])) is None
    one, other = table[:, :2].T
    by_hand = (abs(one - other) == 1).sum() / (one != other).sum()
    assert on_neighbours(votes_of(table[:, :2])).share == pytest.approx(by_hand)


@given(st.integers(0, 999), st.integers(2, 6), st.sampled_from([5, 40, 400]))
def test_numbered_topics_are_not_taken_for_a_scale(seed, classes, items):
    rng = np.random.default_rng(seed)
    table = rng.integers(classes, size=(items, 1)).repeat(3, axis=1)
    table = np.where(rng.random(table.shape) < 0.2, rng.integers(classes, size=table.shape), table)
    assert on_neighbours(votes_of(table, classes)) is None


def test_one_confused_pair_makes_no_scale():
    table = [[0, 0]] * 10 + [[0, 1]] * 2 + [[1, 1]] * 10 + [[1, 2]] * 20 + [[2, 2]] * 170
    assert on_neighbours(votes_of(table, 3)) is None


def test_real_topics_are_no_scale_in_any_order(data_folder):
    groups = pd.read_csv(data_folder / "noisyag/pilot.csv").filter(like="group_").to_numpy()
    table = np.unique(groups, return_inverse=True)[1]
    for order in itertools.permutations(range(4)):
        assert on_neighbours(votes_of(np.array(order)[table], 4)) is None


@given(st.integers(0, 999), st.booleans(), st.sampled_from([0.0, 0.1, 0.2]))
def test_the_alternative_annotator_test_matches_a_plain_loop(seed, ordered, epsilon):
    table = ratings(52, 5, seed, missing=0.2)
    people, model = table[:, :4], table[:, 4]

    def score(label, jury):
        return -np.sqrt(np.mean((jury - label) ** 2)) if ordered else np.mean(jury == label)

    p_values, advantages = [], []
    for person in range(4):
        wins = []
        for row, label in zip(people, model, strict=True):
            jury = np.delete(row, person)
            if NONE not in (row[person], label) and len(jury := jury[jury != NONE]):
                own, its = score(row[person], jury), score(label, jury)
                wins.append((own >= its, its >= own))
        if len(wins) >= 30:
            own, its = np.array(wins, float).T
            p_values.append(stats.ttest_1samp(own - its, epsilon, alternative="less").pvalue)
            advantages.append(its.mean())
    contests = hold_contests(votes_of(people), model, ordered)
    corrected = stats.false_discovery_control(p_values, method="by")
    assert contests.p_values(epsilon) == pytest.approx(corrected)
    assert contests.advantage == pytest.approx(np.mean(advantages))


def test_a_model_that_copies_unanimous_people_passes_at_any_positive_epsilon():
    labels = np.arange(40) % 5
    contests = hold_contests(votes_of(np.c_[labels, labels, labels]), labels, ordered=False)
    assert (contests.passed(0.01), contests.passed(0.0), contests.advantage) == (True, False, 1)
    alone = hold_contests(votes_of(labels[:, None]), labels, ordered=False)
    assert alone.passed(0.1) is alone.winning_rate(0.1) is alone.advantage is None
