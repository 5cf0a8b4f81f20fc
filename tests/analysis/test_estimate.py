"""One estimate everywhere, and no claim without a basis."""

import html
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add, answer, crowd, demo_frame, review, without_gold
from visiting import said, visit

import noisyag_core as noisyag
from noisyag_core.data.hints import gold_warning
from noisyag_core.labels.label_sets import label_set

AWKWARD = INPUTS / "statistics"


@pytest.fixture(scope="module")
def reviewed():
    """900 demo items with three votes each and no gold, after 160 checks. Also the truth."""
    demo = noisyag.load_dataset("demo")
    votes = demo.class_names(demo.votes().labels.reshape(-1, 3)[:900])
    dataset = add(
        demo.items[:900][["item", "text"]].assign(ann=votes[:, 0], bob=votes[:, 1], cy=votes[:, 2])
    )
    truth = demo_frame(900).set_index("item")["gold"]
    for _ in range(2):
        review(dataset, truth, 80, "med")
    return dataset, truth


def true_rate(dataset, truth, name):
    return (dataset.class_names(label_set(dataset, name).labels) != truth.to_numpy()).mean()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["med", "ann", "reviewed:med", "consensus", "dawid-skene", "uniform:0.2"]
)
def test_checks_measure_any_label_set_and_saving_keeps_its_rate(reviewed, name):
    dataset, truth = reviewed
    found = noisyag.estimate(dataset, name)
    assert (found.basis, found.checks) == ("checks", 120)  # Forty of the 160 were second looks.
    assert found.noise_rate.low - 0.005 <= true_rate(dataset, truth, name) <= found.noise_rate.high
    assert found.noise_rate.half_width < 0.1
    noisyag.save_label_set(dataset, name, copy := f"copy of {name.replace(':', ' ')}")
    assert noisyag.estimate(dataset, copy).noise_rate == found.noise_rate


@pytest.mark.slow
def test_every_view_shows_the_one_estimate(reviewed, cli):
    dataset, truth = reviewed
    found = cli("estimate", dataset.name, "--labels", "ann", "--by", "text length")
    rate = found["noise_rate"]["value"]
    assert cli("noise", dataset.name, "--labels", "ann")["estimated"]["noise_rate"] == rate
    accuracy = cli("annotators", dataset.name)["estimated"]["accuracy"]["ann"]
    assert accuracy == found["accuracy"]["ann"]["value"] == pytest.approx(1 - rate)
    assert sum(each["value"] for each in found["class_shares"].values()) == pytest.approx(1)
    for name, share in truth.value_counts(normalize=True).items():
        assert found["class_shares"][name]["low"] <= share <= found["class_shares"][name]["high"]
    assert sum(each["items"] for each in found["slices"].values()) == 900

    finding = noisyag.estimate(dataset, "ann").finding
    assert f"{rate:.1%}" in finding
    assert "120 checks" in finding
    assert finding in html.unescape(noisyag.build_report(dataset, "ann"))
    for page in ("overview", "noise", "review"):
        visit(page, data=dataset.name, labels="ann")  # Review learns in the background.
        assert finding in said(visit(page, data=dataset.name, labels="ann"), "")


def test_what_is_left_is_the_rate_less_the_corrections(reviewed):
    dataset, _ = reviewed
    table = noisyag.corrected_labels(dataset, "med")
    before, after = (noisyag.estimate(dataset, n).noise_rate.value for n in ("med", "reviewed:med"))
    assert before - after == pytest.approx((table["label"] != table["original"]).mean())


def test_a_count_and_the_list_behind_it_agree(reviewed):
    dataset = reviewed[0]
    result = noisyag.analyse_noise(dataset, dataset.annotators[0])
    assert result.counts.sum() > result.counts.trace() > 0
    for cell, count in np.ndenumerate(result.counts):
        assert len(result.flipped(*cell)) == count
    scores = noisyag.analyse_annotators(dataset)
    for cell, count in np.ndenumerate(scores.scores.confusion(0)):
        assert len(scores.mistakes(0, *cell)) == count
    assert scores.table()["accuracy"][0] == pytest.approx(1 - result.rate)


@pytest.mark.slow
def test_a_little_gold_in_the_file_measures_the_pilot(data_folder):
    frame = pd.read_csv(data_folder / "noisyag/pilot.csv").dropna(subset="gold")
    some = frame.assign(gold=frame["gold"].sample(250, random_state=0))
    found = noisyag.estimate(add(some, gold_is="random"), "group_1")
    assert (found.basis, found.checks) == ("checks", 250)
    assert found.noise_rate.low < (frame["gold"] != frame["group_1"]).mean() < found.noise_rate.high
    assert not any("random sample" in note for note in found.notes)
    assert noisyag.estimate(add(some, gold_is="targeted"), "group_1").noise_rate is None


def test_gold_that_is_no_random_sample_gets_a_warning(real):
    marked = replace(real("crowd/weather.csv"), gold_is="random")
    assert "does not look like a random sample" in gold_warning(marked)[0]


def test_without_checks_there_is_no_interval_and_no_self_grading():
    frame, _ = crowd(400, [0.7, 0.8, 0.9], 3, 1)
    dataset = add(frame)
    found = noisyag.estimate(dataset, "0")
    assert (found.basis, found.checks, found.noise_rate) == ("none", 0, None)
    assert "not measured" in found.finding
    assert f"{found.checks_wanted} random checks" in found.finding
    for name in ("med", "dawid-skene", "consensus"):
        assert noisyag.estimate(dataset, name).noise_rate is None
        assert "0 of 0" not in noisyag.analyse_noise(dataset, name).finding


def test_targeted_checks_measure_nothing():
    dataset, truth = without_gold(300)
    review(dataset, truth, 30, goal="fix")
    answer(dataset, 0, 0)
    found = noisyag.estimate(dataset, "label")
    assert (found.basis, found.noise_rate) == ("none", None)
    assert "checked for a reason" in " ".join(found.notes)


@pytest.mark.slow
def test_new_items_are_unsampled_until_they_are_drawn():
    frame = demo_frame(800)
    truth, week = frame.set_index("item")["gold"], frame.drop(columns="gold")
    dataset = add(week[:400])
    first = review(dataset, truth, 60, goal="measure")
    week.loc[week["item"] == first["item"][0], "text"] = "Another text"
    noisyag.update_dataset(dataset.name, week[::-1])
    found = noisyag.estimate(dataset.name, "label")
    assert (found.unsampled, found.checks, found.review.stale) == (401, 59, 1)
    assert found.noise_rate.half_width > 0.25
    assert any("not yet sampled" in note for note in found.notes)

    second = review(dataset.name, truth, 50, goal="measure")
    assert second["item"].isin([*week["item"][400:], first["item"][0]]).all()
    rate = noisyag.estimate(dataset.name, "label").noise_rate
    assert rate.low < (frame["gold"] != frame["label"]).mean() < rate.high < rate.low + 0.2


def test_a_model_near_chance_gives_no_estimate_and_no_suspects():
    dataset = add(AWKWARD / "sixty-right-labels.csv")
    found, suspects = noisyag.estimate(dataset, "label"), noisyag.find_suspects(dataset, "label")
    assert (found.basis, found.noise_rate) == ("none", None)
    assert suspects.finding.startswith("No label in") and suspects.model.near_chance
    assert suspects.table()["suggested"].equals(suspects.table()["label"])
    assert not suspects.scores.any()


def test_one_overlapping_item_does_not_change_the_basis():
    found = noisyag.estimate(add(AWKWARD / "one-overlapping-item.json"), "med")
    assert (found.basis, found.noise_rate) == ("none", None)


@pytest.mark.parametrize("with_gold", [True, False])
def test_one_sided_rules_keep_their_class(with_gold):
    frame = pd.read_csv(AWKWARD / "one-sided-rules.csv")
    rules = frame.filter(like="rule")
    unanimous = (rules == "spam").any(axis=1) & ~(rules == "ham").any(axis=1)
    dataset = add(
        frame if with_gold else frame.drop(columns="gold"), columns=noisyag.Columns(labels=[*rules])
    )
    labels = dataset.class_names(label_set(dataset, "dawid-skene").labels)
    assert [*labels[unanimous]] == ["spam"] * unanimous.sum()
    assert (labels == frame["gold"])[rules.notna().any(axis=1)].mean() > 0.95
    table = noisyag.analyse_annotators(dataset).table()
    assert table["accuracy" if with_gold else "matched"].min() > 0.3


def test_a_rare_class_is_named_and_is_not_suspect():
    dataset = add(AWKWARD / "rare-classes.csv")
    found = noisyag.find_suspects(dataset, "label")
    assert found.table()["label"][:31].isin(["c0", "c1"]).mean() > 0.8
    assert found.table()["suggested"].equals(found.table()["label"])
    assert any("too small to learn" in note and "'c12'" in note for note in found.notes)
    assert (label_set(dataset, "consensus").labels == found.labels).all()


def test_one_dissent_flags_nobody():
    assert noisyag.analyse_annotators(add(AWKWARD / "one-dissent.csv")).summary()["flags"] == {}


def test_a_saved_consensus_does_not_grade_itself_however_often_it_is_saved():
    dataset, truth = without_gold(600)
    review(dataset, truth, 80, goal="measure")
    noisyag.save_label_set(dataset, "consensus", "once")
    noisyag.save_label_set(dataset, "once", "twice")
    first, second = (noisyag.estimate(dataset, name).noise_rate for name in ("consensus", "twice"))
    wrong = (dataset.class_names(label_set(dataset, "twice").labels) != truth).mean()
    assert first == second and second.low <= wrong <= second.high
