"""The label model does no harm, on simulated points and on a small part of the suite."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import add
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from noisyag_core import InputError, NoiseRobustClassifier, load_dataset, messages, set_roles, stats
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats import safe_vote, text_scores
from noisyag_core.stats.arrays import Given

TRUE = np.arange(800) % 2
POINTS = np.random.default_rng(0).normal(size=(800, 8)) + np.outer(4 * TRUE - 2, np.eye(8)[0])


def model_of(labels, **more):
    return stats.consensus(labels, features=POINTS, **more).model


def right(probs, true=TRUE):
    return (probs.argmax(1) == true).mean()


def test_the_ridge_scores_are_those_of_leaving_each_row_out(monkeypatch):
    monkeypatch.setattr(text_scores, "_PENALTIES", [2.0])
    points, targets = POINTS[:40].astype(np.float32), np.eye(2)[TRUE[:40]]
    theirs = cross_val_predict(Ridge(2), points, targets, cv=LeaveOneOut())
    ours = text_scores.leave_one_out_ridge(points, targets, np.arange(40))
    assert ours == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("rate", [0, 0.2])
def test_the_fitted_rate_is_a_lower_bound_on_random_slips(rate):
    model = model_of(TRUE ^ (np.random.default_rng(1).random(800) < rate))
    assert rate / 2 <= model.slip_rate <= rate + 0.01
    assert model.centroid_prior is None and right(model.consensus_probs) >= 1 - rate / 2


@pytest.mark.slow
def test_weak_features_never_rewrite_right_labels():
    for rng in map(np.random.default_rng, range(60)):
        true = rng.integers(3, size=300)
        points = rng.standard_t(3, size=(300, 12)) + np.eye(12)[true]
        assert (stats.consensus(true, features=points).labels != true).mean() <= 0.02


def test_a_moved_border_changes_no_label_until_checks_support_it():
    model = model_of(labels := 1 * (POINTS[:, 0] > 1.2))
    assert (model.consensus_probs.argmax(1) == labels).mean() > 0.995
    assert right(model.training_targets) > 0.94 > 0.91 > right(model.consensus_probs)
    checked = model.with_checks(np.where(np.arange(800) < 100, TRUE, -1))
    assert right(checked.consensus_probs[100:], TRUE[100:]) > 0.94


def test_stated_shares_move_the_targets_towards_them():
    labels = 1 * (POINTS[:, 0] > 1.8)
    assert labels.mean() < 0.33
    targets = model_of(labels, class_shares="equal").training_targets
    assert targets.mean(0) == pytest.approx(0.5, abs=0.01)


def test_stated_shares_hold_until_the_checks_speak_against_them():
    """Checks far from the border say nothing of where it lies. Random ones do."""
    labels, far = 1 * (POINTS[:, 0] > 1.8), np.argsort(-abs(POINTS[:, 0] - 1))[:200]

    def share(stated, rows):
        known = np.where(np.isin(np.arange(800), rows), TRUE, -1)
        return model_of(labels, class_shares=stated).with_checks(known).consensus_probs[:, 1].mean()

    assert share(None, far) < 0.4 and share("equal", far) == pytest.approx(0.5, abs=0.01)
    assert share({0: 0.9, 1: 0.1}, range(200)) == pytest.approx(share(None, range(200)), abs=0.01)


def test_shares_that_need_most_of_a_class_mislabelled_are_refused():
    labels = np.where(np.arange(800) < 100, "spam", "ham")
    with pytest.raises(InputError, match=r"'spam' is said to be 50\.0% .* 12\.5% of"):
        stats.consensus(labels, class_shares="equal")
    assert stats.consensus(labels[90:110], class_shares={"spam": 0.7, "ham": 0.3})


def test_shares_that_the_features_refute_rewrite_no_right_label():
    found = stats.consensus(TRUE, features=POINTS, class_shares={0: 0.75, 1: 0.25})
    assert (found.labels == TRUE).all()
    assert messages.suspects.shares_set_aside() in found.finding


def test_features_that_never_predict_a_rare_class_still_rank_its_labels():
    rng, true = np.random.default_rng(0), 1 * (np.arange(1000) < 50)
    labels, points = true ^ (rng.random(1000) < 0.1), rng.normal(size=(1000, 16)) + true[:, None]
    assert not stats.suspects(labels, features=points).model.near_chance


@given(st.integers(0, 99), st.integers(2, 5))
def test_with_only_votes_the_consensus_is_the_safe_vote(seed, classes):
    rng = np.random.default_rng(seed)
    votes = np.where(rng.random((80, 6)) < 0.6, rng.integers(classes, size=(80, 6)), np.nan)
    given = Given(votes)
    safe = safe_vote.fit(given.coded.votes, tie_break=given.tie_break).labels
    assert (given.model.consensus_probs.argmax(1) == safe)[safe >= 0].all()


def test_checks_can_overrule_the_safe_vote_with_dawid_skene():
    """Six of nine raters say 0 four times in five where the class is 1, so the majority is 0."""
    rng = np.random.default_rng(0)
    votes = TRUE[:, None] * (rng.random((800, 9)) < np.r_[[0.2] * 6, [0.9] * 3])
    checked = np.where(np.arange(800) < 60, TRUE, None)
    before, after = (stats.consensus(votes, checked=each).labels for each in (None, checked))
    assert (before == TRUE).mean() < 0.9 < 0.97 < (after == TRUE).mean()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["question_rules", "weather", "headlines_nl"])
def test_the_texts_do_not_put_the_consensus_behind_the_majority(real, name):
    dataset = real(f"crowd/{name}.csv")
    majority, ours = (
        (label_set(dataset, each).labels == dataset.gold)[dataset.gold >= 0].mean()
        for each in ("med", "consensus")
    )
    assert ours > majority - 0.015


def test_a_check_carries_over_to_texts_with_the_same_words():
    has_word = np.arange(800) % 8 == 0  # The features cannot tell these from the rest of class 0.
    known = np.where(np.arange(800) < 200, TRUE | has_word, -1)
    blind = model_of(TRUE).with_checks(known)
    reading = replace(blind, words=lambda: np.eye(2)[1 * has_word])
    found = [model.out_of_sample[has_word & (known < 0), 1].mean() for model in (blind, reading)]
    assert found[0] < 0.5 < found[1]


def test_neighbours_are_weighed_by_their_place(monkeypatch):
    monkeypatch.setattr(text_scores, "_REACHES", [1])
    neighbours = np.array([[1, 2], [2, -1], [1, 0]])
    weights = text_scores.neighbourhoods(neighbours, np.eye(3), np.arange(3)).toarray()
    near, far = np.e / (1 + np.e), 1 / (1 + np.e)
    assert weights == pytest.approx(np.array([[0, near, far], [0, 0, 1], [far, near, 0]]))


def test_one_check_that_finds_an_error_does_not_discredit_the_other_labels():
    model = model_of(TRUE).with_checks(np.where(np.arange(800) == 0, 1, -1))
    assert right(model.consensus_probs) > 0.995


@pytest.mark.parametrize("checks", [1, 3, 8])
def test_a_reviewer_s_slip_among_the_first_checks_does_not_overturn_the_votes(checks):
    votes = TRUE[:, None] ^ (np.random.default_rng(0).random((800, 7)) < 0.1)
    checked = np.where(np.arange(800) < checks, TRUE ^ (np.arange(800) == 0), None)
    assert (stats.consensus(votes, checked=checked).labels == TRUE).mean() > 0.99


@given(st.integers(2, 6), st.integers(0, 40), st.integers(0, 99))
def test_probabilities_sum_to_one_and_respect_the_checks(classes, checks, seed):
    rng = np.random.default_rng(seed)
    labels, known = np.arange(40) % classes, rng.integers(classes, size=40)
    features = np.eye(6)[labels] + rng.normal(size=(40, 6)) * rng.random()
    checked = np.where(np.arange(40) < checks, known, None)
    probs = stats.consensus(labels, features=features, checked=checked).probabilities
    assert probs.sum(1) == pytest.approx(1)
    assert (probs[np.arange(checks), known[:checks]] == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("wrong", [0, 0.15])
@pytest.mark.parametrize("name", ["intents/banking", "sent/sms"])
def test_the_suite_in_small(data_folder, name, wrong):
    from cleanlab.rank import get_label_quality_scores

    train, test = (pd.read_csv(data_folder / f"{name}_{part}.csv") for part in ("train", "test"))
    train, rng = train.sample(1500, random_state=0), np.random.default_rng(0)
    words = TfidfVectorizer(sublinear_tf=True).fit(train["text"])
    X, unseen = words.transform(train["text"]), words.transform(test["text"])
    classes, true = np.unique(train["gold"], return_inverse=True)
    steps = (rng.random(1500) < wrong) * rng.integers(1, len(classes), 1500)
    labels, head = (true + steps) % len(classes), LogisticRegression(C=10, tol=1e-3)
    plain, ours = (
        (classes[model.fit(X, labels).predict(unseen)] == test["gold"]).mean()
        for model in (head, NoiseRobustClassifier(head))
    )
    assert ours > plain - 0.01
    if wrong:
        folds = cross_val_predict(head, X, labels, cv=3, method="predict_proba")
        theirs = average_precision_score(steps > 0, -get_label_quality_scores(labels, folds))
        scores = stats.suspects(labels, features=X).scores
        assert average_precision_score(steps > 0, scores) > theirs - 0.03
    else:
        assert (stats.consensus(labels, features=X).labels != labels).mean() <= 0.02


def test_a_dataset_keeps_no_shares_that_its_labels_cannot_bear():
    frame = pd.DataFrame({"text": [f"message {n}" for n in range(200)], "label": "ham"})
    frame.loc[:20, "label"] = "spam"
    with pytest.raises(InputError, match="cannot bear"):
        add(frame, class_shares="equal")
    with pytest.raises(InputError, match="cannot bear"):
        set_roles(dataset := add(frame), class_shares="equal")
    assert load_dataset(dataset.name).class_shares is None
