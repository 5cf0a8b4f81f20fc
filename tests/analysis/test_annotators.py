from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import add, crowd, review
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from statsmodels.stats.proportion import proportion_confint

from benchmarks import crowds
from noisyag_core import Columns, analyse_annotators, analyse_noise, load_dataset
from noisyag_core.data.roles import set_roles
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.counts import wilson
from noisyag_core.stats.reliability import FIGURES, measure_agreement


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
def test_matching_the_others_ranks_the_annotators_and_gives_no_rate():
    frame, _ = crowd(20_000, np.linspace(0.6, 0.95, 8), 4, 0.1)
    found = analyse_annotators(dataset := add(frame)).summary()
    assert (set(found["accuracy"].values()), found["estimated"]) == ({None}, None)
    assert np.corrcoef([*found["matched"].values()], range(8))[0, 1] > 0.9
    for name in ("med", "dawid-skene", "random", "0"):
        noise = analyse_noise(dataset, name).summary()
        assert noise["noise_rate"] is noise["matrix"] is noise["estimated"] is None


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


def test_without_checks_annotators_are_matched_with_the_others_and_get_no_accuracy():
    table = pd.DataFrame({"x": [*"aaab"] * 10, "y": [*"aabb"] * 10, "z": [*"aaab"] * 10})
    found = analyse_annotators(add(table, columns=Columns(labels=[*"xyz"])))
    assert found.summary()["matched"]["y"] == found.table()["matched"][1] == 0.75
    assert found.summary()["accuracy"] == dict.fromkeys("xyz")


def test_a_few_checks_keep_the_advice_and_marking_a_model_refreshes_it():
    frame, truth = crowd(600, [0.9, 0.9, 0.9, 0.34], 3, 1)
    dataset = add(frame)
    before = analyse_annotators(dataset).summary()
    review(dataset, pd.Series(truth, range(600)).astype(str).rename(str), 4, "med", goal="measure")
    assert analyse_annotators(dataset).summary()["flags"] == before["flags"] != {}
    assert analyse_annotators(set_roles(dataset, models=["3"])).summary()["within"]["people"]


@pytest.mark.parametrize("with_gold", [True, False])
def test_guessers_and_one_label_annotators_are_flagged(with_gold):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=300)
    frame = pd.DataFrame({f"good{n}": (truth + (rng.random(300) < 0.15)) % 3 for n in range(3)})
    frame = frame.assign(guesser=rng.integers(3, size=300), stuck=(rng.random(300) < 0.03) * 1)
    dataset = add(frame.assign(gold=truth) if with_gold else frame, labels=[*frame])
    flags = analyse_annotators(dataset).summary()["flags"]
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
    alone = add(stars[~stars["annotator"].isin(set(MODELS) - {"gpt-4o"})])
    alone = analyse_annotators(set_roles(alone, models=["gpt-4o"], ordered=True)).summary()
    assert alone["matched"]["gpt-4o"] == pytest.approx(found["matched"]["gpt-4o"])


def simulated_ratings():
    """The labels of `demo-judges` as a long table, and each one's true rating."""
    demo = load_dataset("demo-judges")
    rows, annotators, labels = demo.votes()
    names = np.array(demo.annotators)[annotators]
    return pd.DataFrame({"item": rows, "annotator": names, "label": labels}), demo.gold[rows]


def as_rated(table):
    return set_roles(add(table), models=["simulated_large", "simulated_small"], ordered=True)


def test_a_lone_person_is_taken_at_their_word():
    table, true = simulated_ratings()
    models = table[table["annotator"].str.startswith("sim")]
    expert = table.assign(annotator="expert", label=true).drop_duplicates("item")[:200]
    found = analyse_annotators(as_rated(pd.concat([models, expert]))).summary()["matched"]
    large = models[models["annotator"] == "simulated_large"]["label"][:200]
    assert found["simulated_large"] == pytest.approx((large.to_numpy() == expert["label"]).mean())
    assert found["expert"] is None


@pytest.mark.slow
@pytest.mark.parametrize("basis", ["gold", "checks", "none"])
def test_leans_are_found_on_any_basis(basis):
    table, true = simulated_ratings()
    dataset = as_rated(table.assign(gold=true) if basis == "gold" else table)
    if basis == "checks":
        truth = pd.Series(true, table["item"].astype(str)).groupby(level=0).first()
        review(dataset, truth.astype(str), 300, "med", goal="measure")
    result = analyse_annotators(dataset)
    found, steps = result.table().set_index("annotator"), table["label"] - true
    within = {"gold": 1e-9, "checks": 0.06, "none": 0.07}[basis]
    figures = {"lean": steps} | ({} if basis == "none" else {"mean_error": steps.abs()})
    for column, hidden in figures.items():
        assert (found[column] - hidden.groupby(table["annotator"]).mean()).abs().max() < within
    leans = found.loc[["rater_1", "rater_3", "rater_6"], "leans"].tolist()
    assert (result.summary()["basis"], leans) == (basis, ["harsher", "", "milder"])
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


def test_ten_agreeing_items_leave_room_for_disagreement():
    agreed = analyse_annotators(
        add(pd.DataFrame({"x": [*"ab"] * 5, "y": [*"ab"] * 5}), labels=[*"xy"])
    ).agreement
    exact = proportion_confint(10, 10, method="beta")[0]
    assert agreed.intervals["observed_agreement"] == pytest.approx((exact, 1), abs=0.05)
    assert agreed.intervals["krippendorff_alpha"] == pytest.approx((2 * exact - 1, 1), abs=0.12)


@pytest.mark.parametrize(("items", "shares"), [(15, (1, 1)), (60, (9, 1))])
def test_alpha_s_interval_covers_on_few_items(items, shares):
    def alpha(seed, size):
        table = crowds.crowd(seed, [0.95] * 2, shares=shares, items=size, votes=2)
        return measure_agreement(crowds.as_dataset(table).votes(), 0)

    true = alpha(0, 20_000).krippendorff_alpha
    found = filter(None, (alpha(seed, items).intervals["krippendorff_alpha"] for seed in range(60)))
    assert np.mean([low <= true <= high for low, high in found]) >= 0.93


def test_gold_says_which_way_of_combining_votes_is_best():
    table = crowds.crowd(0, [0.95, 0.33] * 5, items=1000)
    found = analyse_annotators(add(table)).summary()["combining"]
    assert found["winner"] == "dawid-skene" and [*found["accuracy"]] == ["dawid-skene", "med"]
    assert analyse_annotators(add(table.drop(columns="gold"))).summary()["combining"] is None
