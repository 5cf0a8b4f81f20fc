"""A user acts on their checks, beside a hidden truth, as in `benchmarks/histories.py`."""

import numpy as np
import pandas as pd
import pytest

import noisyag_core as noisyag
from benchmarks.histories import User, history, simulated_stories
from noisyag_core.analysis.review.fixing import Fix

STORIES = simulated_stories(1000, 0)


def checked(count=200, **options):
    user = User(STORIES, 0, **options)
    user.check(count, "measure")
    return user


def rate_of(user, name="label"):
    return noisyag.estimate(user.name, name).noise_rate


def assert_true(user, name="label", within=1.0):
    rate = rate_of(user, name)
    assert rate.low <= user.error_rate(name) <= rate.high
    assert rate.half_width < within
    assert not user.passes_wrongly(name)


@pytest.mark.slow
def test_intervals_cover_and_the_gate_holds_over_any_history():
    found = [history(STORIES[:600], seed) for seed in range(5)]
    assert pd.concat(table for table, _ in found)["covered"].mean() > 0.9
    assert not any(passed for _, passed in found)


@pytest.mark.parametrize(
    "act",
    [
        User.delete_the_wrong_rows,
        User.reword_them,
        User.blank_their_labels,
        User.give_them_new_ids,
        User.write_them_into_gold,
        User.feed_back,
    ],
)
def test_acting_on_the_errors_found_changes_no_draw(act):
    user = checked()
    draws, before = noisyag.review_draws(user.name), rate_of(user)
    act(user)
    pd.testing.assert_frame_equal(noisyag.review_draws(user.name), draws)
    assert_true(user, within=before.half_width + 0.03)


def test_corrected_labels_keep_their_interval_when_they_come_back():
    for name in ("reviewed:label", "consensus"):
        user = checked()
        before = rate_of(user, name)
        user.feed_back(name)
        assert [*vars(rate_of(user)).values()] == pytest.approx([*vars(before).values()], abs=1e-4)


def test_a_bulk_edit_counts_both_ways_until_the_next_draws_have_gone_there():
    user = checked()
    fix = Fix.of(noisyag.load_dataset(user.name), "label", np.arange(300), 0)
    fix.apply()
    found = noisyag.estimate(user.name, "reviewed:label")
    assert found.unsampled == len(fix.changing)
    assert_true(user, "reviewed:label")
    user.check(40, "measure")
    assert noisyag.review_draws(user.name)["item"][200:].astype(int).isin(fix.changing).all()
    assert_true(user, "reviewed:label", within=found.noise_rate.half_width / 2)


def test_new_draws_take_over_when_half_of_the_items_have_gone():
    user = checked()
    user.update(user.file[::2])
    assert_true(user)
    assert not rate_of(user).is_precise
    user.check(120, "measure")
    assert_true(user, within=0.07)


def test_only_later_checks_measure_a_model_that_may_have_seen_them(cli):
    user = checked()
    user.add_two_models()
    models = cli("evaluate", user.name)["models"]
    assert (models["trained"]["checks"], models["trained"]["accuracy"]) == (0, None)
    assert models["blind"]["checks"] == 200
    user.check(100, "measure")
    result = noisyag.evaluate(user.name)
    assert result.checks == {"blind": 300, "trained": 100}
    for name, accuracy in result.accuracy.items():
        assert accuracy.low <= 1 - user.error_rate(name) <= accuracy.high


def test_a_version_that_takes_a_removed_one_s_number_has_come_after_its_draws(cli):
    user = User(STORIES, 0)
    user.add_worse_items()
    user.check(200, "measure")
    cli("data", "remove", f"{user.name}@2")
    user.delete_the_wrong_rows()
    assert set(noisyag.review_draws(user.name)["version"]) == {1}
    assert_true(user)


def test_any_class_of_an_answer_is_right_for_a_model():
    user = checked(ambiguous=0.6)
    items = user.file[["item"]]
    noisyag.add_predictions(user.name, items.assign(other=items["item"].map(user.also)), blind=True)
    assert noisyag.evaluate(user.name).accuracy["other"].high == pytest.approx(1, abs=0.02)


def test_partial_gold_stands_for_other_items_only_once_it_is_called_random(cli):
    user = User(STORIES, 0, gold="doubtful")
    found, has_gold = noisyag.estimate(user.name, "label"), user.file["gold"].notna()
    assert found.noise_rate is None
    assert f"{user.is_wrong(user.file)[has_gold].mean():.1%}" in " ".join(found.notes)

    user = User(STORIES, 0, gold="random")
    assert cli("data", "mark", user.name, "--gold-is", "targeted")["gold_is"] == "targeted"
    assert rate_of(user) is None
    user.delete_the_wrong_rows()
    cli("data", "mark", user.name, "--gold-is", "random")
    assert_true(user, within=0.1)
    assert {each["source"] for each in cli("review", "draws", user.name)["draws"]} == {"gold"}


def test_a_later_label_overrules_an_old_check_and_an_old_edit():
    user = checked(100)
    Fix.of(noisyag.load_dataset(user.name), "label", np.arange(200), 0).apply()
    moved = (user.file["item"].isin(user.answers.index[:50])) | (user.file.index < 100)
    user.truth = user.also = user.truth.mask(user.truth.index.isin(user.file["item"][moved]), "new")
    user.update(user.file.assign(label=user.file["label"].mask(moved, "new")))
    assert (noisyag.corrected_labels(user.name, "label")["label"][moved] == "new").all()
    assert_true(user, "reviewed:label")


def test_the_methods_paragraph_counts_the_skips_and_says_which_part_is_ours():
    user = User(STORIES, 0)
    sheet = noisyag.next_checks(user.name, "label", 60, goal="measure", features="vector")
    noisyag.add_checks(
        user.name, sheet.assign(checked=user.true(sheet).mask(sheet.index < 10, "?"))
    )
    methods = noisyag.estimate(user.name, "label").methods
    assert "we sampled 60 at random" in methods
    assert "10 got no class" in methods
    assert "picked" not in methods
    assert "NoisyAG's own" in methods
