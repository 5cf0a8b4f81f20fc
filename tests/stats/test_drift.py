import numpy as np
import pytest
from scipy.stats import hypergeom
from statsmodels.stats.multitest import multipletests

from noisyag_core.stats import drift
from noisyag_core.stats.votes import Votes


def team(accuracy, per_item, rng, items=900, classes=4):
    """Votes, the truth and each vote's week. `accuracy` is annotators by weeks."""
    people, weeks = accuracy.shape
    rows = np.repeat(np.arange(items), per_item)
    who = rng.random((items, people)).argsort(1)[:, :per_item].ravel()
    true, week = rng.integers(classes, size=items), rows * weeks // items
    slip = (rng.random(len(rows)) >= accuracy[who, week]) * rng.integers(1, classes, len(rows))
    return Votes(rows, who, (true[rows] + slip) % classes, items, people, classes), true, week


def alerts(accuracy, per_item, gold, seed=0):
    votes, true, week = team(accuracy, per_item, np.random.default_rng(seed))
    marks = drift.Marks(votes, true) if gold else drift.Marks(votes)
    found = drift.compare(marks, week, in_order=True)
    found = found[drift.holm(found["p"].to_numpy()) <= drift.LEVEL]
    return set(zip(found["annotator"], found["slice"], strict=True))


@pytest.mark.parametrize(("drawn", "right"), [(30, 24), (30, 25), (100, 90), (300, 282)])
def test_the_tail_follows_the_exact_one_where_mistakes_are_rare(drawn, right):
    part, whole = np.array([drawn, *[right] * 3]), np.array([1000, *[970] * 3])
    exact = hypergeom.cdf(right, 1000, 970, drawn)
    assert exact < 0.01
    assert exact / 2 < drift.lower_tail(part, whole) < exact * 4


def test_holm_matches_statsmodels():
    p = np.random.default_rng(0).random(40) ** 4
    assert drift.holm(p) == pytest.approx(multipletests(p, method="holm")[1])


def test_marks_by_hand():
    votes = Votes(np.array([0, 0, 0, 1]), np.array([0, 1, 2, 0]), np.array([0, 0, 1, 1]), 2, 3, 2)
    agreed, right = drift.Marks(votes), drift.Marks(votes, np.array([1, -1]))
    np.testing.assert_equal(
        [agreed.own, agreed.of_rest(votes.annotators)], [[0.5, 0.5, 0, np.nan], [0, 0, 1, np.nan]]
    )
    np.testing.assert_equal(
        [right.own, right.of_rest(votes.annotators)], [[0, 0, 1, np.nan], [0.5, 0.5, 0, np.nan]]
    )


@pytest.mark.parametrize(("per_item", "gold"), [(1, True), (2, False), (3, False), (3, True)])
def test_one_who_starts_to_guess_is_named_and_no_teammate_is(per_item, gold):
    accuracy = np.full((6, 3), 0.85)
    accuracy[4, 2] = 0.25
    assert alerts(accuracy, per_item, gold) - {(drift.TEAM, 2)} == {(4, 2)}


@pytest.mark.parametrize("gold", [True, False])
def test_a_hard_week_alerts_on_the_team_alone(gold):
    assert alerts(np.tile([0.85, 0.6, 0.85], (6, 1)), 3, gold) == {(drift.TEAM, 1)}


def test_two_annotators_without_gold_cannot_be_told_apart():
    accuracy = np.array([[0.9, 0.9, 0.9], [0.9, 0.9, 0.3]])
    assert alerts(accuracy, 2, gold=False) == {(drift.TEAM, 2)}


def test_a_lasting_fall_is_found_where_it_starts():
    accuracy = np.full((4, 12), 0.85)
    accuracy[0, 1:] = 0.4
    assert (0, 1) in alerts(accuracy, 4, gold=True)


@pytest.mark.slow
def test_a_steady_team_seldom_alerts():
    accuracy = np.tile(np.linspace(0.6, 0.99, 12)[:, None], 6)
    false = [bool(alerts(accuracy, 3, seed % 2, seed)) for seed in range(60)]
    assert np.mean(false) <= drift.LEVEL


@pytest.mark.parametrize("gold", [True, False])
@pytest.mark.parametrize("careful", [True, False])
def test_hard_items_sent_back_alert_only_if_the_answers_are_poor(gold, careful):
    rng = np.random.default_rng(0)
    rows, who = np.divmod(np.arange(8000), 4)
    true, hard = rng.integers(4, size=2000), np.arange(2000) < 800
    accuracy = np.where(hard[rows], np.where((who == 3) & (not careful), 0.25, 0.65), 0.95)
    labels = (true[rows] + (rng.random(8000) >= accuracy) * rng.integers(1, 4, 8000)) % 4
    kept = (who < 3) | hard[rows]
    votes = Votes(rows[kept], who[kept], labels[kept], 2000, 4, 4)
    found = drift.compare(drift.Marks(votes, true if gold else None), who[kept] // 3, True)
    assert (drift.holm(found["p"].to_numpy()).min() > drift.LEVEL) == careful
