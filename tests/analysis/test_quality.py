"""Drift, the figures of each slice, and the gate."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import add, crowd, demo_frame, review

from noisyag_core import analyse_annotators, analyse_quality, estimate, gate, update_dataset


@pytest.fixture(scope="module")
def weather(data_folder):
    """Three weeks, in the third of which three good annotators guess. Also their names."""
    frame = pd.read_csv(data_folder / "crowd/weather.csv")
    frame["week"] = frame["item"].rank(method="dense").sub(1).astype(int) * 3 // 1000 + 1
    accuracy = (frame["label"] == frame["gold"])[frame["gold"].notna()].groupby(frame["annotator"])
    fewest = pd.crosstab(frame["annotator"], frame["week"]).min(axis=1)
    three = fewest[accuracy.mean()[lambda each: each >= 0.75].index].nlargest(3).index
    guessing = frame["annotator"].isin(three) & (frame["week"] == 3)
    guesses = np.random.default_rng(0).choice(frame["label"].unique(), guessing.sum())
    frame.loc[guessing, "label"] = guesses
    return frame, set(three)


def project(spoiled=False, gold=False, items=600):
    """Four simulated annotators for three weeks. If `spoiled`, `d` guesses in the last."""
    rng = np.random.default_rng(0)
    item, who = np.divmod(np.arange(4 * items), 4)
    true, day = rng.integers(3, size=items)[item], item * 21 // items
    accuracy = np.where(spoiled & (who == 3) & (day >= 14), 1 / 3, 0.9)
    label = (true + (rng.random(len(item)) >= accuracy) * rng.integers(1, 3, len(item))) % 3
    frame = pd.DataFrame({"item": item, "annotator": np.array([*"abcd"])[who]})
    frame["label"], frame["source"] = np.array([*"xyz"])[label], np.where(item % 2, "mail", "chat")
    frame["when"] = pd.Timestamp("2026-03-04") + pd.to_timedelta(24 * day + who, "h")
    return frame.assign(gold=np.array([*"xyz"])[true]) if gold else frame


def stored(cli, tmp_path, frame, *flags):
    frame.to_csv(tmp_path / "labels.csv", index=False)
    cli("data", "add", tmp_path / "labels.csv", "--name", name := tmp_path.name[:40], *flags)
    return name


@pytest.mark.slow
@pytest.mark.parametrize("hidden", [[], ["gold"]])
def test_three_weather_annotators_who_start_to_guess_alert(weather, hidden, cli, tmp_path):
    frame, three = weather
    flags = () if hidden else ("--gold-is", "random")
    found = cli("drift", stored(cli, tmp_path, frame.drop(columns=hidden), *flags), "--by", "week")
    assert found["periods"] == ["1", "2", "3"]
    alerts = {(each["period"], each["annotator"]) for each in found["alerts"]}
    assert alerts - {("3", None)} == {("3", name) for name in three}
    assert any("share" in note for note in found["notes"]) == bool(hidden)


@pytest.mark.slow
@pytest.mark.parametrize("hidden", [[], ["gold"]])
def test_shuffled_weather_weeks_seldom_alert(weather, hidden):
    dataset = add(weather[0].drop(columns=hidden))
    shuffled = [dataset.slices.sample(frac=1, random_state=n, ignore_index=True) for n in range(10)]
    trials = [replace(dataset, slices=each) for each in shuffled]
    assert sum(not gate(each, no_drift=True, by="week") for each in trials) <= 1


def test_drift_follows_the_time_by_default(cli, tmp_path):
    found = cli("drift", stored(cli, tmp_path, project(spoiled=True), "--time", "when"))
    assert found["periods"] == ["2026-03-04", "2026-03-11", "2026-03-18"]
    alerts = {(each["period"], each["annotator"]) for each in found["alerts"]}
    assert alerts == {("2026-03-18", "d"), ("2026-03-18", None)}


def test_drift_follows_versions_where_there_is_no_time(cli):
    frame = project(spoiled=True).drop(columns="when")
    name = add(frame[frame["item"] < 400]).name
    assert "no time column" in cli("drift", name, exits=2)
    update_dataset(name, frame.sample(frac=1, random_state=0))
    found = cli("drift", name)
    assert [(row["period"], row["labels"]) for row in found["slices"]] == [("1", 1600), ("2", 800)]
    assert {(each["period"], each["annotator"]) for each in found["alerts"]} >= {("2", "d")}


def test_a_slice_has_the_figures_of_its_own_rows():
    frame = project(gold=True).drop(columns="when")
    result = analyse_quality(add(frame), "a", by="source")
    row, mail = result.table().iloc[1], frame[frame["source"] == "mail"]
    figures = analyse_annotators(add(mail)).summary()
    assert row[["period", "items", "labels", "annotators"]].tolist() == ["mail", 300, 1200, 4]
    assert row["agreement"] == pytest.approx(figures["observed_agreement"])
    assert row["alpha"] == pytest.approx(figures["krippendorff_alpha"])
    assert row["error_rate"] == pytest.approx(1 - figures["accuracy"]["a"])
    own = result.by_annotator().set_index(["annotator", "period"]).loc["a", "mail"]
    assert own["gold"] == pytest.approx(figures["accuracy"]["a"])
    assert len(result.items("mail")) == len(result.labels_of("a", "mail")) == 300


def test_a_mistake_that_all_come_to_share_shows_only_with_gold():
    frame = project(gold=True)
    late = frame["item"] >= 400
    frame.loc[late, "label"] = frame["label"].map({"x": "y", "y": "z", "z": "x"})
    frame = frame.assign(batch=late + 1).drop(columns="when")
    alerts = analyse_quality(add(frame), by="batch").alerts
    assert alerts[["period", "annotator", "measure"]].to_numpy().tolist() == [["2", None, "gold"]]
    blind = analyse_quality(add(frame.drop(columns="gold")), by="batch")
    assert blind.alerts.empty
    assert "come to share" in " ".join(blind.notes)


@pytest.mark.slow
def test_with_one_label_an_item_a_model_of_the_texts_stands_in():
    frame = demo_frame(1200).drop(columns="gold")
    frame = frame.assign(annotator=np.tile([*"abc"], 400), batch=np.repeat([1, 2, 3], 400))
    guessing = (frame["annotator"] == "b") & (frame["batch"] == 3)
    frame.loc[guessing, "label"] = np.roll(frame.loc[guessing, "label"], 1)
    alerts = analyse_quality(add(frame), by="batch").alerts.dropna()
    assert alerts[["period", "annotator", "measure"]].to_numpy().tolist() == [["3", "b", "model"]]


@pytest.mark.slow
def test_the_gate_passes_or_exits_3_by_each_condition(cli, tmp_path):
    name = stored(cli, tmp_path, project(gold=True), "--time", "when")
    passing = ["--labels", "a", "--max-error", 0.2, "--min-alpha", 0.6, "--no-drift"]
    assert cli("gate", name, *passing)["reasons"] == []
    failed = cli("gate", name, "--labels", "a", "--max-error", 0.02, "--min-alpha", 0.9, exits=3)
    assert (failed["passed"], len(failed["reasons"])) == (False, 2)
    spoiled = add(project(spoiled=True), time="when").name
    assert "'d'" in cli("gate", spoiled, "--no-drift", exits=3)["reasons"][0]


def test_the_gate_tests_the_lower_end_of_alpha():
    dataset = add(project(items=60).drop(columns="when"))
    alpha = analyse_annotators(dataset).summary()["krippendorff_alpha"]
    assert not gate(dataset, min_alpha=alpha - 0.05)
    assert gate(dataset, min_alpha=alpha - 0.2)


def test_a_review_must_pass_the_gate_by_a_bound_that_survives_watching():
    frame = project(gold=True).drop(columns="when")
    dataset, truth = add(frame.drop(columns="gold")), frame.groupby("item")["gold"].first()
    review(dataset, truth.rename(str), 200, "a", goal="measure")
    assert not gate(dataset, "a", max_error=estimate(dataset, "a").noise_rate.high)
    assert gate(dataset, "a", max_error=0.25)


def test_the_gate_tests_the_upper_end_of_the_error_rate():
    frame = project(gold=True).drop(columns="when")
    dataset = add(frame.assign(gold=frame["gold"].where(frame["item"] % 10 == 0)), gold_is="random")
    rate = estimate(dataset, "a").noise_rate
    assert not gate(dataset, "a", max_error=(rate.value + rate.high) / 2)
    assert gate(dataset, "a", max_error=rate.high)


@pytest.mark.parametrize("flags", [["--max-error", 1], ["--min-alpha", -1], ["--no-drift"]])
def test_the_gate_fails_what_it_cannot_measure(cli, flags):
    overlap = 1 if "--max-error" in flags else 0
    name = add(crowd(300, [0.99] * 3, 3, overlap)[0]).name
    assert "not measured" in cli("gate", name, *flags, exits=3)["reasons"][0]


def test_a_last_batch_that_nobody_double_labelled_fails_the_gate():
    frame = project().drop(columns="when").assign(batch=lambda rows: rows["item"] // 200 + 1)
    frame = frame[(frame["batch"] < 3) | (frame["annotator"] == "a")]
    assert "not measured in '3'" in gate(add(frame), no_drift=True, by="batch").reasons[0]


@pytest.mark.parametrize(
    ("flags", "said"),
    [([], "nothing to test"), (["--max-error", 5], "0.05"), (["--min-alpha", "nan"], "-1 to 1")],
)
def test_the_gate_refuses_a_mistaken_condition(cli, flags, said):
    assert said in cli("gate", "demo", *flags, exits=2)
