import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add, crowd
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.crowds import rules
from noisyag_core import analyse_annotators
from noisyag_core.stats.advice import typical


def advice_for(source, **options):
    return analyse_annotators(add(source, **options)).advice


def everyone_labels(accuracies, items=500, gold=True):
    """Three classes. `accuracies` maps a name to one accuracy, or to one for each item."""
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=items)
    frame = pd.DataFrame({"id": range(items), "text": [f"text {n}" for n in range(items)]})
    for name, accuracy in accuracies.items():
        slip = (rng.random(items) >= accuracy) * rng.integers(1, 3, items)
        frame[name] = np.array([*"xyz"])[(true + slip) % 3]
    return frame.assign(gold=np.array([*"xyz"])[true]) if gold else frame


@pytest.mark.parametrize("gold", [True, False])
def test_each_kind_of_advice_comes_worst_first(gold):
    team = {"a": 0.9, "b": 0.9, "c": 0.9, "d": 0.9, "new": 0.9, "slips": 0.74, "guesses": 0.4}
    frame = everyone_labels(team, gold=gold)
    frame.loc[5:, "new"] = None
    advice = analyse_annotators(add(frame)).summary()["advice"]
    assert [*advice.items()][:3] == [("guesses", "drop"), ("slips", "retrain"), ("new", "unknown")]
    assert {advice[name] for name in "abcd"} == {"keep"}


@pytest.mark.slow
@pytest.mark.parametrize("hidden", [[], ["gold"]])
def test_poor_weather_workers_are_dropped_and_only_good_ones_kept(data_folder, hidden):
    frame = pd.read_csv(data_folder / "crowd/weather.csv")
    scored = frame.dropna(subset="gold")
    right = (scored["label"] == scored["gold"]).groupby(scored["annotator"]).agg(["mean", "size"])
    advice = advice_for(frame.drop(columns=hidden))
    assert {"w008", *right.index[right["mean"] < 0.3]} <= set(advice.named("drop"))
    assert right.loc[advice.named("drop"), "mean"].max() < 0.6
    assert right.loc[advice.named("keep"), "mean"].min() > 0.6


def test_whoever_gets_the_hard_items_is_held_to_their_peers_on_them():
    accuracy = np.where(np.arange(1500) < 500, 0.65, 0.97)
    frame = everyone_labels(dict.fromkeys("abcd", accuracy), 1500)
    frame.loc[500:, "d"] = None
    assert advice_for(frame).named("keep")[0] == "d"


def test_one_dissent_flags_nobody():
    frame = everyone_labels(dict.fromkeys("abcd", 1), 30, gold=False)
    frame.loc[0, "a"] = "x" if frame.loc[0, "a"] != "x" else "y"
    assert advice_for(frame).named("drop", "retrain") == []


def test_two_annotators_without_gold_get_no_verdict():
    advice = advice_for(crowd(500, [0.95, 0.4], 3, 1)[0])
    assert len(advice.named("unknown")) == 2
    assert "cannot show who is wrong" in advice.finding


def test_the_typical_confusion_lists_the_texts_that_it_counts():
    frame = everyone_labels({"a": 0.9, "b": 0.9, "c": 1})
    frame.loc[(frame["gold"] == "y") & (frame["id"] < 300), "c"] = "z"
    mistake = advice_for(frame).mistake("c")
    confused = frame[frame["c"] != frame["gold"]]
    assert (mistake.true, mistake.given, mistake.count) == ("y", "z", len(confused))
    assert mistake.out_of == (frame["gold"] == "y").sum()
    assert mistake.items["text"].tolist() == confused["text"].tolist()


def test_what_dropping_changes_by_hand():
    columns = {"a": ["x", "x", "y", None], "b": ["x", None, "x", None], "c": [*"yyyx"]}
    frame = pd.DataFrame({"text": [*"pqrs"], **columns, "gold": [*"xxyx"]})
    change = advice_for(frame).dropping("c")
    assert (change.labels, change.unlabelled, change.changed) == (4, 1, 2)
    assert change.error == pytest.approx((0.5 / 3, 0.5 / 3))
    without = analyse_annotators(add(frame.drop(columns="c"))).summary()
    assert change.alpha[1] == pytest.approx(without["krippendorff_alpha"])


def test_dropping_on_a_scale_moves_the_people_s_median():
    people = {"a": [1, 1, 1], "b": [2, 2, 1], "c": [5, 5, 3], "d": [None, 2, 3]}
    frame = pd.DataFrame({"text": [*"pqr"], **people, "gpt": [2, 1, 1]}).astype("string")
    dataset = add(frame, labels=[*people, "gpt"], models=["gpt"], ordered=True)
    advice = analyse_annotators(dataset).advice
    assert (advice.dropping("gpt").changed, advice.dropping("c").changed) == (0, 2)


@pytest.mark.slow
@given(st.lists(st.integers(0, 5), min_size=2, max_size=9))
def test_the_typical_accuracy_is_the_median_of_the_others(values):
    expected = [np.median(np.delete(values, n)) for n in range(len(values))]
    assert typical(np.array([*values, np.nan])).tolist() == [*expected, np.median(values)]


def test_on_a_rare_label_nobody_who_matches_the_majority_is_dropped():
    advice = advice_for(INPUTS / "verdicts/rare-yes.csv")
    careful = [f"r{n:02}" for n in range(1, 49) if n % 3 != 1]
    assert advice.named("drop") == [] and set(careful) <= set(advice.named("keep"))


def test_a_cross_or_a_blank_drops_nobody():
    table = pd.read_csv(INPUTS / "verdicts/cross-or-blank-drop.csv", dtype=str).fillna("no")
    result = analyse_annotators(add(table))
    assert result.agreement.krippendorff_alpha == pytest.approx(0.68, abs=1e-4)
    assert result.summary()["flags"] == {}


def test_a_batch_of_one_class_flags_no_perfect_worker():
    assert (
        analyse_annotators(add(INPUTS / "verdicts/one-class-batches.csv")).summary()["flags"] == {}
    )


def test_a_team_of_guessers_is_dropped_by_gold_and_not_kept_without_it():
    team = dict.fromkeys("abc", 1 / 3)
    assert len(advice_for(everyone_labels(team, 2000), labels=[*team]).named("drop")) == 3
    assert len(advice_for(everyone_labels(team, gold=False), labels=[*team]).named("unknown")) == 3


def test_rules_are_judged_by_gold_alone():
    table = rules(0, [0.5, *[0.9] * 7])
    assert advice_for(table).named("drop", "retrain") == ["0"]
    assert "Among rules" in advice_for(table.drop(columns="gold")).finding


def test_a_rater_is_judged_once_over_all_the_questions_of_a_file():
    team = {"a": 0.95, "b": 0.95, "c": 0.95}
    fine, poor = (everyone_labels(team | {"d": d}, 150, gold=False) for d in (0.95, 0.55))
    questions = pd.concat([fine.assign(ask="fine"), poor.assign(ask="poor")])
    table = questions.melt(["id", "text", "ask"], var_name="annotator", value_name="label")
    parent = add(table, question="ask").parent
    one, other = (analyse_annotators(f"{parent}.{name}").advice for name in ("fine", "poor"))
    pd.testing.assert_frame_equal(one.table(), other.table())
    assert one.table().loc[0, ["annotator", "advice", "labels"]].tolist() == ["d", "retrain", 300]
    assert "All 2 questions" in one.finding
