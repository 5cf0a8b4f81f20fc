from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import add, crowd, demo_frame, review
from hypothesis import given
from hypothesis import strategies as st
from noisyag_core.stats.confident_learning import confident_joint
from sklearn import metrics
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from noisyag_core import Columns, analyse_annotators, analyse_noise, load_dataset
from noisyag_core.analysis.estimate import estimate
from noisyag_core.data.store import set_roles
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.counts import wilson
from noisyag_core.stats.reliability import FIGURES


def test_the_pilot_gives_the_reference_values(real):
    found = analyse_annotators(real("noisyag/pilot.csv")).summary()
    expected = [0.81208, 0.74582, 0.74573, 0.75066, 0.74575]
    assert [found[name] for name in FIGURES] == pytest.approx(expected, abs=1e-5)
    assert list(found["accuracy"].values()) == pytest.approx([0.7789, 0.7773, 0.7662], abs=1e-4)
    assert [tuple(c.values()) for c in found["consistency"]] == [(1, 2901), (0.5, 1042), (0, 57)]
    assert found["estimated"] is None


@pytest.mark.slow
def test_alpha_with_sparse_overlap(real):
    found = analyse_annotators(real("crowd/weather.csv")).summary()
    assert found["krippendorff_alpha"] == pytest.approx(0.28861, abs=1e-5)


def test_figures_match_scikit_learn_and_statsmodels():
    groups = load_dataset("demo").by_group
    labels, result = groups.votes().labels.reshape(-1, 3), analyse_annotators(groups)
    kappas = [metrics.cohen_kappa_score(a, b) for a, b in combinations(labels.T, 2)]
    assert result.agreement.pairs["kappa"].tolist() == pytest.approx(kappas)
    assert result.summary()["fleiss_kappa"] == pytest.approx(
        fleiss_kappa(aggregate_raters(labels)[0])
    )
    precision, recall, *_ = metrics.precision_recall_fscore_support(groups.gold, labels[:, 1])
    assert result.scores.precision[1] == pytest.approx(precision)
    assert result.scores.recall[1] == pytest.approx(recall)
    assert (result.scores.confusion(1) == metrics.confusion_matrix(groups.gold, labels[:, 1])).all()
    assert wilson(np.array(7), np.array(20)) == pytest.approx(
        proportion_confint(7, 20, method="wilson")
    )


def test_the_bootstrap_matches_the_binomial_error():
    agreed = analyse_annotators(add(crowd(3000, [0.8, 0.8], 3, 1)[0])).agreement
    share, (low, high) = (
        agreed.figures["observed_agreement"],
        agreed.intervals["observed_agreement"],
    )
    assert (high - low) / 2 == pytest.approx(1.96 * np.sqrt(share * (1 - share) / 3000), rel=0.15)


@pytest.mark.slow
def test_estimates_recover_hidden_gold():
    frame, truth = crowd(20_000, np.linspace(0.6, 0.95, 8), 4, 0.1)
    right = frame["label"] == truth[frame["item"]]
    hidden = right.groupby(frame["annotator"]).mean().to_numpy()
    dataset = add(frame)
    found = analyse_annotators(dataset).summary()
    assert set(found["accuracy"].values()) == {None}
    estimated = found["estimated"]
    assert np.abs(list(estimated["accuracy"].values()) - hidden).mean() < 0.035
    low, high = np.array(list(estimated["accuracy_interval"].values())).T
    assert ((low <= hidden) & (hidden <= high)).sum() >= 5
    assert all(400 < count < 600 for count in estimated["scored"].values())
    for name in ("med", "dawid-skene", "random", "0"):
        labels, noise = label_set(dataset, name).labels, analyse_noise(dataset, name).summary()
        assert (noise["noise_rate"], noise["matrix"]) == (None, None)
        hidden_rate = (labels != truth)[labels >= 0].mean()
        assert noise["estimated"]["noise_rate"] == pytest.approx(hidden_rate, abs=0.035)


@pytest.mark.slow
def test_the_consensus_agrees_with_crowd_kit(real, data_folder):
    from crowdkit.aggregation import DawidSkene

    dataset, frame = (
        real("crowd/weather.csv"),
        pd.read_csv(data_folder / "crowd/weather.csv", dtype=str),
    )
    theirs = DawidSkene().fit_predict(frame.rename(columns={"item": "task", "annotator": "worker"}))
    ours = dataset.class_names(label_set(dataset, "dawid-skene").labels)
    assert (ours == theirs[dataset.items["item"]]).mean() > 0.95


def test_the_confident_joint_agrees_with_cleanlab():
    from cleanlab.count import compute_confident_joint

    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet([0.5] * 3, 2000)
    labels = np.where(rng.random(2000) < 0.7, probabilities.argmax(1), rng.integers(3, size=2000))
    ours = confident_joint(labels, probabilities)["counts"]
    assert np.abs(ours.T - compute_confident_joint(labels, probabilities)).max() < 1


@pytest.mark.slow
def test_one_label_an_item_is_estimated_by_confident_learning():
    demo = load_dataset("demo")
    labels = demo.class_names(label_set(demo, "single-flip:0.2").labels[:2000])
    found = analyse_noise(add(demo_frame(2000)[["text"]].assign(label=labels)), "label").summary()
    assert (found["noise_rate"], found["estimated"]["reference"]) == (None, "confident learning")
    assert found["estimated"]["noise_rate"] == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("with_gold", [True, False])
def test_guessers_and_one_label_annotators_are_flagged(with_gold):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    frame = pd.DataFrame({f"good{n}": (truth + (rng.random(300) < 0.15)) % 3 for n in range(3)})
    frame = frame.assign(guesser=rng.integers(3, size=300), stuck=(rng.random(300) < 0.03) * 1)
    flags = analyse_annotators(add(frame.assign(gold=truth) if with_gold else frame)).summary()[
        "flags"
    ]
    assert flags == {"guesser": "no better than chance", "stuck": "nearly always one label"}


MODELS = ["gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03"]


@pytest.mark.slow
def test_ratings_give_the_reference_values_and_models_do_not_outvote_people(data_folder, cli):
    stars = pd.read_csv(data_folder / "judges/stars.csv").drop(columns="text")
    plain = cli("annotators", name := add(stars).name)
    assert plain["ordinal_alpha"] is plain["weighted_kappa"] is plain["lean"]["gpt-4o"] is None
    assert "--ordered" in " ".join(plain["notes"])
    set_roles(name, models=MODELS, ordered=True)
    found = cli("annotators", name)
    keys = ("krippendorff_alpha", "ordinal_alpha")
    alphas = [each[key] for each in (found, found["within"]["people"]) for key in keys]
    assert alphas == pytest.approx([0.47596, 0.81083, 0.3572, 0.67884], abs=1e-5)
    assert "--ordered" not in " ".join(found["notes"])
    accuracy = pd.Series(found["estimated"]["accuracy"])
    assert accuracy["gpt-4o"] == pytest.approx(accuracy.drop(MODELS).max(), abs=0.03)
    alone = add(stars[~stars["annotator"].isin(set(MODELS) - {"gpt-4o"})])
    alone = estimate(set_roles(alone, models=["gpt-4o"], ordered=True), "gpt-4o")
    assert 1 - alone.noise_rate.value == pytest.approx(accuracy["gpt-4o"])


def simulated_ratings():
    """The labels of `demo-judges` as a long table, and each one's true rating."""
    demo = load_dataset("demo-judges")
    rows, annotators, labels = demo.votes()
    names = np.array(demo.annotators)[annotators]
    return pd.DataFrame({"item": rows, "annotator": names, "label": labels}), demo.gold[rows]


def as_rated(table):
    return set_roles(add(table), models=["simulated_large", "simulated_small"], ordered=True)


@pytest.mark.slow
@pytest.mark.parametrize("share_with_people", [1, 0.4])
def test_a_model_is_not_charged_with_the_people_s_errors(share_with_people):
    table, true = simulated_ratings()
    hidden = (table["label"] == true).groupby(table["annotator"]).mean()
    kept = table["annotator"].str.startswith("sim") | (table["item"] < 1500 * share_with_people)
    found = analyse_annotators(as_rated(table[kept])).table().set_index("annotator")
    assert (found["accuracy"] - hidden).abs().max() < 0.06
    assert found.loc["simulated_large", "scored"] == 1500 * share_with_people


def test_a_lone_person_is_taken_at_their_word():
    table, true = simulated_ratings()
    models = table[table["annotator"].str.startswith("sim")]
    expert = table.assign(annotator="expert", label=true).drop_duplicates("item")[:200]
    found = estimate(as_rated(pd.concat([models, expert])), "simulated_large")
    large = models[models["annotator"] == "simulated_large"]["label"][:200]
    agreed = (large.to_numpy() == expert["label"]).mean()
    assert found.accuracy["simulated_large"].value == pytest.approx(agreed, abs=0.02)
    assert found.accuracy["expert"] is None


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["gold", "checks", "disagreement"])
def test_leans_are_found_on_any_basis(basis):
    table, true = simulated_ratings()
    dataset = as_rated(table.assign(gold=true) if basis == "gold" else table)
    if basis == "checks":
        truth = pd.Series(true, table["item"].astype(str)).groupby(level=0).first()
        review(dataset, truth.astype(str), 300, "med", goal="measure")
    result = analyse_annotators(dataset)
    found, steps = result.table().set_index("annotator"), table["label"] - true
    within = {"gold": 1e-9, "checks": 0.06, "disagreement": 0.06}[basis]
    for column, hidden in {"lean": steps, "mean_error": steps.abs()}.items():
        assert (found[column] - hidden.groupby(table["annotator"]).mean()).abs().max() < within
    leans = found.loc[["rater_1", "rater_3", "rater_6"], "leans"].tolist()
    assert (result.knowledge.basis, leans) == (basis, ["harsher", "", "milder"])
    assert "ordinal α" in result.finding and "for the models" in result.finding


LABELS = st.sampled_from(["a", "b", "c", ""])


@pytest.mark.slow
@given(st.lists(st.tuples(LABELS, LABELS, LABELS, LABELS), max_size=15), st.randoms())
def test_row_order_and_class_names_change_no_statistic(rows, random):
    frame = pd.DataFrame([("a", "a", "b", "c"), *rows], columns=["gold", "x", "y", "z"])
    changed = frame.sample(frac=1, random_state=random.randrange(999))
    changed = changed.replace({"a": "zebra", "b": "10", "c": "Ant"})
    one, other = (
        analyse_annotators(add(each, columns=Columns(labels=[*"xyz"]))).summary()
        for each in (frame, changed)
    )
    for name in (*FIGURES, "accuracy"):
        assert one[name] == pytest.approx(other[name], abs=1e-9)
    assert one["consistency"] == other["consistency"]
