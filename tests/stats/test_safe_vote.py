import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.crowds import as_dataset, crowd, with_copies
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.voting import majority, safe_vote_of
from noisyag_core.stats import safe_vote
from noisyag_core.stats.votes import Votes


def gain(table):
    """The safe vote's lead over the majority, as a share of the items."""
    dataset, gold = as_dataset(table), table.groupby("item")["gold"].first().to_numpy()
    return (safe_vote_of(dataset).labels == gold).mean() - (majority(dataset) == gold).mean()


def test_a_rare_yes_that_no_item_has_a_majority_for_is_given_to_none():
    dataset = add(INPUTS / "verdicts/rare-yes.csv")
    yes = dataset.classes.index("yes")
    assert (label_set(dataset, "dawid-skene").labels == yes).sum() > 50
    assert yes not in label_set(dataset, "consensus").labels


def test_guessers_are_outvoted():
    assert gain(crowd(0, [0.9, 0.34] * 8, votes=5)) > 0.05


def test_copies_of_a_poor_annotator_do_not_vouch_for_each_other():
    table = crowd(0, [0.65, *[0.8] * 4], shares=(1, 1), votes=5)
    assert gain(with_copies(table, of=0, copies=2)) >= 0


def test_weights_are_the_log_odds_of_each_annotator_s_accuracy():
    accuracy = np.array([0.5, 0.6, 0.7, 0.8, 0.9])
    weights = safe_vote.annotator_weights(as_dataset(crowd(0, accuracy, items=20_000)).votes())
    assert weights == pytest.approx(np.log(2 * accuracy / (1 - accuracy)), abs=0.15)


def test_on_a_scale_a_split_vote_goes_to_its_middle():
    table = crowd(0, [0.6] * 6, shares=(1,) * 5, on_a_scale=True)
    votes = as_dataset(table).votes()
    is_split, middle = votes.largest_group == 1, table.groupby("item")["label"].median()
    on_a_scale, nominal = (safe_vote.fit(votes, ordered).labels for ordered in (True, False))
    assert (on_a_scale == middle)[is_split].mean() > 0.9 > (nominal == middle)[is_split].mean()


@given(st.lists(st.lists(st.integers(-1, 2), min_size=4, max_size=4), min_size=1, max_size=20))
def test_a_label_is_always_one_that_was_given(cells):
    table = np.array([[0, 1, -1, -1], *cells])
    rows, annotators = np.nonzero(table >= 0)
    fitted = safe_vote.fit(Votes(rows, annotators, table[rows, annotators], len(table), 4, 3))
    for row, label in zip(table, fitted.labels, strict=True):
        assert label in ({*row} - {-1} or {-1})
    for row, own, label in zip(rows, annotators, fitted.without_own(), strict=True):
        assert label in ({*np.delete(table[row], own)} - {-1} or {-1})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "majority_accuracy", "least_gain"),
    [
        ("votes/entities", 0.829, -0.015),
        ("votes/films", 0.794, -0.015),
        ("crowd/question_rules", 0.544, -0.015),
        ("votes/web", 0.731, 0.05),
    ],
)
def test_public_crowds_come_to_no_harm(data_folder, name, majority_accuracy, least_gain):
    table = pd.read_csv(data_folder / f"{name}.csv", dtype=str).drop(
        columns="text", errors="ignore"
    )
    dataset = add(table)
    right = (safe_vote_of(dataset).labels == dataset.gold)[dataset.gold >= 0]
    assert right.mean() - majority_accuracy > least_gain
