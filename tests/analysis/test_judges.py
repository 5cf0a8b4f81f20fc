import numpy as np
import pandas as pd
import pytest
from helpers import add
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint
from visiting import said, visit

from noisyag_core import analyse_annotators, load_dataset
from noisyag_core.analysis.judges.analyse import analyse_judges
from noisyag_core.data.hints import gold_warning, scale_hint
from noisyag_core.data.roles import set_roles
from noisyag_core.stats.inference import Superpopulation

MODELS = ["gemini_flash", "gemini_pro", "gpt-4o", "llama-31", "gpt-4o-mini", "mistral-v03"]


def labelled(items, seed=0, **accuracies):
    """A wide table of independent annotators over three classes, with its gold."""
    rng = np.random.default_rng(seed)
    gold = rng.integers(3, size=items)
    slips = {k: (rng.random(items) > a) * rng.integers(1, 3, items) for k, a in accuracies.items()}
    return pd.DataFrame({"gold": gold, **{k: (gold + slip) % 3 for k, slip in slips.items()}})


def marked(table, *models, ordered=False):
    people = None if "label" in table else [*table.columns.drop(["gold", "id"], errors="ignore")]
    random = {"gold_is": "random"} if "gold" in table else {}
    return set_roles(add(table, labels=people, **random), models=models, ordered=ordered)


@pytest.fixture(scope="module")
def stars(data_folder):
    return pd.read_csv(data_folder / "judges/stars.csv").drop(columns="text")


def verdicts(found):
    return [
        (found["models"][name]["winning_rate"], round(found["models"][name]["advantage"], 4))
        for name in MODELS
    ]


def test_stars_give_the_published_table(stars, cli):
    found = cli("judges", marked(stars, *MODELS, ordered=True).name, "--epsilon", 0.1)
    rates, advantages = (
        [0.6, 0.8, 0.9, 0.6, 0.9, 0.5],
        [0.8215, 0.8666, 0.8986, 0.8532, 0.8941, 0.8291],
    )
    assert verdicts(found) == [*zip(rates, advantages, strict=True)]
    assert all(each["passed"] for each in found["models"].values())
    assert (found["basis"], found["best"]) == ("people", "gpt-4o")
    assert found["models"]["gpt-4o"]["accuracy"]["value"] == pytest.approx(0.69, abs=0.01)
    assert found["models"]["gemini_flash"]["class_shares"]["1"] == 24 / 711
    assert found["class_shares"]["1"]["value"] == pytest.approx(0.14, abs=0.005)
    assert found["overlap"]["models"]["ratio"] > found["overlap"]["people"]["ratio"] > 1


def test_aspects_give_the_published_table(data_folder):
    table = pd.read_csv(data_folder / "judges/aspects.csv", dtype=str)
    table = table.assign(item=table["item"] + table["question"])[["item", "annotator", "label"]]
    found = analyse_judges(marked(table, *MODELS)).summary()
    rates, advantages = (
        [0.7, 0.9, 0.9, 0.6, 0.5, 0.1],
        [0.9135, 0.9356, 0.9277, 0.8911, 0.8962, 0.811],
    )
    assert verdicts(found) == [*zip(rates, advantages, strict=True)]
    assert [found["models"][name]["passed"] for name in MODELS] == [True] * 5 + [False]


@pytest.mark.parametrize("given_as", ["gold", "a person"])
def test_two_hundred_answers_rank_the_models_as_all_of_them_do(stars, given_as):
    is_model = stars["annotator"].isin(MODELS)
    median = stars[~is_model].groupby("item")["label"].quantile(0.5, interpolation="lower")
    answers, models = median.sample(200, random_state=0), stars[is_model]
    if given_as == "gold":
        table = models.assign(gold=models["item"].map(answers).astype("Int64"))
    else:
        table = pd.concat([models, answers.reset_index().assign(annotator="expert")])
    ranking = analyse_judges(marked(table, *MODELS, ordered=True)).ranking
    truth = (models["label"] == models["item"].map(median)).groupby(models["annotator"]).mean()
    assert next(iter(ranking.accuracy)) == truth.idxmax() == "gpt-4o"
    assert all(each.low < truth[name] < each.high for name, each in ranking.accuracy.items())
    assert ranking.is_behind("gemini_flash")


def test_figures_against_gold_match_a_count_by_hand():
    table = labelled(300, good=0.85, poor=0.6, ana=0.8, ben=0.8)
    result = analyse_judges(marked(table, "good", "poor", ordered=True))
    found, wrong = result.summary(), table.ne(table["gold"], axis=0)
    poor, steps = found["models"]["poor"], table["poor"] - table["gold"]
    wilson = proportion_confint((~wrong["poor"]).sum(), 300, method="wilson")
    assert [*poor["accuracy"].values()] == pytest.approx([1 - wrong["poor"].mean(), *wilson])
    assert poor["gap"]["value"] == pytest.approx(wrong["poor"].mean() - wrong["good"].mean())
    assert (poor["mean_error"], poor["lean"]) == pytest.approx((steps.abs().mean(), steps.mean()))
    for group, (one, other) in {"models": ("good", "poor"), "people": ("ana", "ben")}.items():
        both, overlap = wrong[one] & wrong[other], found["overlap"][group]
        assert overlap["both_wrong"]["value"] == pytest.approx(both.mean())
        assert overlap["independent"] == pytest.approx(wrong[one].mean() * wrong[other].mean())
        assert overlap["same_label"] == pytest.approx((table[one] == table[other])[both].mean())
    assert result.ranking.winner == "good" and "not clearly above" in result.shared_errors.finding
    mistakes = result.ranking.mistakes("poor")
    off = (mistakes["label"].astype(int) - mistakes["checked"].astype(int)).abs()
    assert len(mistakes) == wrong["poor"].sum() and off.is_monotonic_decreasing


def test_gold_that_is_no_random_sample_is_warned_of(cli):
    table = labelled(900, a=0.7, b=0.7, ana=0.7, ben=0.7)
    easy = table["gold"].where(table.nunique(axis=1) == 1).astype("Int64")
    dataset = marked(table.assign(gold=easy), "a", "b")
    (warning,) = gold_warning(dataset)
    assert warning in cli("judges", dataset.name)["notes"]


def test_equal_models_have_no_real_gap():
    finding = analyse_judges(marked(labelled(200, a=0.8, b=0.8), "a", "b")).ranking.finding
    assert "could be chance" in finding and "real" not in finding


@pytest.mark.parametrize(("items", "differing"), [(30, 0.05), (30, 0.4), (200, 0.02), (200, 0.3)])
def test_a_gap_s_interval_covers(items, differing):
    rng, scores = np.random.default_rng(0), np.tile([1, -1, 0], (items, 1))
    draws = rng.choice(3, (400, items), p=[0.8 * differing, 0.2 * differing, 1 - differing])
    gaps = [Superpopulation(known).mean(np.arange(items), scores) for known in draws]
    assert np.mean([gap.low <= 0.6 * differing <= gap.high for gap in gaps]) >= 0.92


def test_without_gold_both_groups_meet_the_same_referees():
    """Independent models overlap as independent people do, and copies far more."""
    table = labelled(3000, **dict.fromkeys(["a", "b", "ana", "ben", "cy"], 0.8)).drop(
        columns="gold"
    )
    alone = analyse_judges(marked(table, "a", "b")).shared_errors.groups
    assert alone["models"].ratio == pytest.approx(alone["people"].ratio, abs=0.15)
    copies = analyse_judges(marked(table.assign(b=table["a"]), "a", "b")).shared_errors.groups
    assert copies["models"].ratio > 1.5 * copies["people"].ratio


@pytest.mark.parametrize(
    ("people", "items", "missing"),
    [([], 60, "no people"), (["ana"], 60, "one person"), (["ana", "ben"], 22, "needs 8 more")],
)
def test_too_little_data_gives_no_verdict_and_says_what_is_missing(cli, people, items, missing):
    table = labelled(items, bot=0.9, **dict.fromkeys(people, 0.9)).drop(columns="gold")
    dataset = marked(table.assign(id=range(items), other=table["bot"]), "bot", "other")
    found = cli("judges", dataset.name)
    bot = found["models"]["bot"]
    assert bot["passed"] is bot["winning_rate"] is bot["advantage"] is None
    assert missing in " ".join(found["notes"])
    assert (bot["accuracy"] is None) == (not people)
    assert "replace" not in said(visit("judges", data=dataset.name), "finding")


def test_a_failure_tells_thin_evidence_from_a_weak_model():
    table = labelled(40, close=0.75, weak=0.35, ana=0.8, ben=0.8, cy=0.8)
    test = analyse_judges(marked(table, "close", "weak")).replacement
    assert "more items" in test.verdict("close") and "ahead by more than ε" in test.verdict("weak")


@pytest.mark.slow
@settings(max_examples=12)
@given(st.lists(st.lists(st.sampled_from(["", "x", "y"]), min_size=5, max_size=5), max_size=6))
def test_any_small_table_gives_a_whole_result(rows):
    table = pd.DataFrame([["x"] * 5, *rows], columns=["gold", "a", "b", "ana", "ben"])
    result = analyse_judges(marked(table, "a", "b", ordered=True))
    assert set(result.summary()["models"]) == {"a", "b"}
    parts = (result, result.class_shares, result.shared_errors)
    assert not any("nan" in part.finding or "–" in part.finding for part in parts)


@pytest.mark.slow
def test_marking_a_stored_dataset(cli):
    ratings = load_dataset("demo-judges")
    table = ratings.annotations[:1000].rename(columns={"row": "item"})
    name = add(table.assign(annotator=np.array(ratings.annotators)[table["annotator"]])).name
    assert "data mark" in cli("judges", name, exits=2)
    assert "'nobody'" in cli("data", "mark", name, "--models", "nobody", exits=2)
    assert "--ordered" in cli("data", "mark", name, exits=2)
    cli("data", "mark", name, "--models", "simulated_large, simulated_small")
    assert "--ordered" in " ".join(cli("judges", name)["notes"])
    assert cli("data", "mark", name, "--ordered")["models"] == list(ratings.models)
    assert "--ordered" not in " ".join(cli("judges", name)["notes"])
    assert "share of the items" in cli("judges", name, "--epsilon", 10, exits=2)
    assert "no checks" in cli("judges", name, "--against", "checks", exits=2)
    assert cli("data", "mark", name, "--models", "", "--unordered")["models"] == []


def test_gold_counts_as_a_vote_in_the_hint_of_a_scale():
    demo = load_dataset("demo-judges")
    label = demo.annotations.groupby("row")["label"].first()
    assert "neighbouring" in scale_hint(add(pd.DataFrame({"gold": demo.gold, "label": label})))
    assert scale_hint(demo) == scale_hint(load_dataset("demo")) == ""


@pytest.mark.slow
def test_the_page_opens_on_the_demo_and_follows_epsilon(cli):
    assert cli("judges", "demo")["data"] == "demo-judges"
    assert "1 of the 2 models" in said(visit("judges"), "finding")
    findings = said(visit("judges", data="demo-judges", epsilon="0.3", against="people"), "finding")
    assert "each of the 2 models" in findings and "people's median" in findings


@pytest.mark.slow
def test_the_page_marks_models_where_there_are_none():
    app = visit("judges", data=add(labelled(60, bot=0.9, ana=0.8, ben=0.8)).name)
    assert "marked as a model" in said(app, "problem")
    app.main.multiselect[0].select("bot")
    next(each for each in app.main.button if "Add" not in each.label).click().run()
    assert "'bot' scores" in said(app, "finding")


@pytest.mark.slow
def test_without_checks_the_better_model_is_not_blamed():
    table = labelled(600, right=1, typical=0.97, ana=0.97, ben=0.97, cy=0.97)
    table.loc[table.index % 4 == 0, ["typical", "ana", "ben", "cy"]] = 0
    dataset = marked(table.drop(columns="gold"), "right", "typical")
    assert analyse_judges(dataset).summary()["winner"] is None
    assert analyse_annotators(dataset).summary()["flags"] == {}
    for page in ("judges", "annotators"):
        app = visit(page, data=dataset.name)
        shown = said(app, "finding") + said(app, "plain") + said(app, "listed")
        shown += " ".join(chart.proto.spec for chart in app.get("plotly_chart"))
        for words in ("bend", "wrong", "Mistakes", "The best", "behind", "Accuracy", "Precision"):
            assert words not in shown
