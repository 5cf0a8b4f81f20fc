"""A lone reviewer looks twice, and damage to the record of the checks is named."""

import pandas as pd
import pytest

import noisyag_core as noisyag
from benchmarks.histories import User, simulated_stories
from noisyag_core.analysis.review.cards import answer_card, next_card
from noisyag_core.analysis.suspects import rank
from noisyag_core.data.store import review_folder, review_log
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import label_set

STORIES = simulated_stories(500, 0).pipe(lambda rows: rows.assign(label=rows["gold"]))


def sheet_for(user, count, reviewer=None, slips=0, goal="mixed"):
    """Every label is right. The reviewer slips on the first rows."""
    options = {"goal": goal, "reviewer": reviewer, "features": "vector"}
    sheet = noisyag.next_checks(user.name, "label", count, **options)
    true = user.true(sheet)
    return sheet.assign(checked=true.mask(sheet.index < slips, user._other(true)))


@pytest.mark.parametrize("reviewer", [None, "ann"])
def test_a_lone_reviewer_s_slips_come_back_blind_and_are_put_right(reviewer):
    user = User(STORIES, 0)
    noisyag.add_checks(user.name, first := sheet_for(user, 60, reviewer, slips=6))
    found = noisyag.estimate(user.name, "label")
    assert (found.on_one_look, found.noise_rate.value > 0.03) == (6, True)
    assert "6 rest on one look" in " ".join(found.notes)

    second = sheet_for(user, 20, reviewer)
    again = second[second["item"].isin(first["item"])]
    assert (len(second), {*again["item"]}) == (20, {*first["item"][:6]})
    assert again[["label", "suggested"]].isna().all(axis=None)
    noisyag.add_checks(user.name, second)
    assert noisyag.estimate(user.name, "label").noise_rate.low == 0
    assert noisyag.corrected_labels(user.name, "label")["label"].equals(user.true(user.file))
    assert not sheet_for(user, 20, reviewer)["item"].isin(first["item"]).any()


def test_a_colleague_takes_the_second_look_if_there_is_one():
    user = User(STORIES, 0)
    noisyag.add_checks(user.name, sheet_for(user, 10, "bob"))
    noisyag.add_checks(user.name, first := sheet_for(user, 20, "ann", slips=4))
    assert not sheet_for(user, 20, "ann")["item"].isin(first["item"]).any()
    assert sheet_for(user, 20, "bob")["item"].isin(first["item"]).sum() == 4


def test_a_card_comes_back_later():
    user = User(STORIES, 0)
    dataset, items = noisyag.load_dataset(user.name), []
    given = label_set(dataset, "label")
    ranking = rank(given, "vector")
    for _ in range(24):
        card = next_card(given, ranking, "mixed")
        true = pd.Series([user.truth[card.request.item]])
        answer_card(dataset, card, [*(true if items else user._other(true))])
        items.append(card.request.item)
    assert items.count(items[0]) == 2
    assert items.index(items[0], 1) > 12


@pytest.fixture
def user():
    user = User(STORIES, 0)
    for _ in range(2):
        noisyag.add_checks(user.name, sheet_for(user, 20, goal="measure"))
    return user


def notes_of(user):
    return " ".join(noisyag.estimate(user.name, "label").notes)


@pytest.mark.parametrize("more", [0, 100])
def test_a_cut_ledger_is_named_until_it_is_restored(user, more):
    whole = review_log(user.name).read_bytes()
    review_log(user.name).write_bytes(whole[: whole[:-1].rfind(b"\n") + 1 + more])
    assert "has lost 1 line" in notes_of(user)
    review_log(user.name).write_bytes(whole)
    assert "has lost" not in notes_of(user)
    review_log(user.name).unlink()
    sheet_for(user, 5)
    assert "has lost 4 lines" in notes_of(user)


def test_a_lost_final_line_break_loses_no_answer(user):
    review_log(user.name).write_bytes(review_log(user.name).read_bytes()[:-1])
    noisyag.add_checks(user.name, sheet_for(user, 5, goal="measure"))
    review = read_checks(noisyag.load_dataset(user.name))
    assert (review.applying, review.ledger.lost, review.bad_lines) == (45, 0, 0)


def test_a_lost_frame_is_named(user):
    assert "damaged" not in notes_of(user)
    (frame,) = review_folder(user.name).glob("frame-*")
    frame.unlink()
    assert frame.name in notes_of(user)
    assert noisyag.estimate(user.name, "label").noise_rate is None
