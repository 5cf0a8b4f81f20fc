import html
import re

import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add, crowd, demo_frame, review, run_here, without_gold
from hypothesis import given
from hypothesis import strategies as st
from noisyag_core.stats.evidence import from_texts, weigh
from noisyag_core.stats.posterior import left_out, posterior, refined, suspicion
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from noisyag_core import (
    InputError,
    analyse_annotators,
    analyse_noise,
    build_report,
    find_suspects,
    load_dataset,
)
from noisyag_core.data.vectors import features
from noisyag_core.labels.label_sets import default_label_set, label_set
from noisyag_core.runs.recipe import best_model


@pytest.mark.slow
def test_the_ranking_beats_cleanlab_on_real_labels(real):
    from cleanlab.rank import get_label_quality_scores

    dataset = real("noisyag/med_10k.csv")
    labels = label_set(dataset, "med").labels
    folds = cross_val_predict(
        LogisticRegression(), features(dataset), labels, method="predict_proba"
    )
    wrong, theirs = labels != dataset.gold, -get_label_quality_scores(labels, folds)
    plain, taught = (find_suspects(dataset, "med", trusted=count).summary() for count in (0, 250))
    for name, score, gain in (
        ("auroc", roc_auc_score, 0.04),
        ("average_precision", average_precision_score, 0.12),
    ):
        assert plain[name] >= score(wrong, theirs)
        assert taught[name] >= score(wrong, theirs) + gain


@pytest.mark.slow
def test_the_file_and_the_gold_that_it_used(cli, tmp_path):
    def ranked(frame, *flags):
        cli("suspects", add(frame).name, "--labels", "label", "--out", tmp_path / "out.csv", *flags)
        return pd.read_csv(tmp_path / "out.csv", dtype={"item": str})

    frame = demo_frame(500)
    plain = ranked(frame)
    assert plain.columns.tolist() == ["item", "text", "label", "suggested", "score", "trusted"]
    assert plain["score"].is_monotonic_decreasing
    assert (len(plain), plain["trusted"].sum()) == (500, 0)
    assert plain.equals(ranked(frame.drop(columns="gold")))

    taught = ranked(frame, "--trusted", 40)
    trusted = frame["item"].isin(taught.query("trusted == 1")["item"])
    assert trusted.sum() == 40
    assert taught.equals(
        ranked(frame.assign(gold=frame["gold"].where(trusted, "World")), "--trusted", 40)
    )


def test_votes_alone_rank_labels_without_texts():
    frame, truth = crowd(2000, [0.6, 0.7, 0.95], 3, 1)
    found = find_suspects(add(frame), "random")
    assert roc_auc_score(found.labels != truth, found.scores) > 0.85


@given(st.integers(2, 6), st.integers(0, 20), st.integers(0, 99))
def test_chances_sum_to_one_and_respect_trusted_rows(classes, trusted, seed):
    rng = np.random.default_rng(seed)
    known = np.where(np.arange(20) < trusted, rng.integers(classes, size=20), -1)
    sources, labels = {"votes": rng.dirichlet([0.1] * classes, 20)}, rng.integers(classes, size=20)
    chances = posterior(weigh(labels, classes, sources, rng.normal(size=(20, 3))), known)
    assert chances.sum(1) == pytest.approx(1)
    assert (chances[np.arange(trusted), known[:trusted]] == 1).all()


def topics(moved=0.0, wrong=0.0):
    """Two clouds of points. People put the border in the wrong place, or slip at random."""
    rng, true = np.random.default_rng(0), np.arange(600) % 2
    points = rng.normal(size=(600, 8))
    points[:, 0] += 4 * true - 2
    labels = (points[:, 0] > moved) ^ (rng.random(600) < wrong)
    return weigh(1 * labels, 2, from_texts(points, 1 * labels, 2), points), true


def test_centres_put_back_a_border_that_the_labels_moved():
    (evidence, true), nothing = topics(moved=1.2), np.full(600, -1)
    before, after = ((f(evidence, nothing).argmax(1) == true).mean() for f in (left_out, refined))
    assert after > 0.95 > 0.92 > before


def test_centres_that_explain_few_labels_change_nothing():
    (evidence, true), nothing = topics(wrong=0.3), np.full(600, -1)
    assert (evidence.topicality, evidence.near_chance) == (0, False)
    for known in (nothing, np.where(np.arange(600) < 30, true, -1)):
        assert refined(evidence, known) == pytest.approx(left_out(evidence, known))


def test_a_checked_item_s_refined_chances_do_not_follow_its_check():
    evidence, true = topics(moved=1.2)
    evidence = evidence.with_words(np.random.default_rng(1).normal(size=(600, 50)))
    known = np.where(np.arange(600) < 80, true, -1)
    chances = refined(evidence, known)
    for item in range(8):
        flipped = np.where(np.arange(600) == item, 1 - known, known)
        assert refined(evidence, flipped)[item].argmax() == chances[item].argmax()


def test_words_carry_a_check_to_texts_that_the_features_keep_apart():
    rng, (evidence, _) = np.random.default_rng(1), topics()
    wrong = rng.random(600) < 0.15
    known = np.where(np.arange(600) < 150, evidence.labels ^ wrong, -1)
    words = np.c_[wrong, 0.1 * rng.normal(size=(600, 3))]
    without, with_words = (
        roc_auc_score(wrong[150:], suspicion(refined(each, known), evidence.labels)[150:])
        for each in (evidence, evidence.with_words(words))
    )
    assert with_words > 0.9 > 0.6 > without


@pytest.mark.slow
def test_retraining_takes_an_encoder_only_for_english_topics(data_folder):
    news = pd.read_csv(data_folder / "noisyag/pilot.csv")[["text", "group_1"]][:2000]
    assert best_model(add(news), "group_1") == "frozen-mlp:intfloat/e5-small-v2"
    backwards = news.assign(text=news["text"].str[::-1])
    assert best_model(add(backwards), "group_1") == "tfidf"
    questions = pd.read_csv(data_folder / "sent/trec_train.csv")[:1000]
    assert best_model(add(questions), "gold") == "tfidf"


def test_a_score_is_a_rank_until_checks_calibrate_it():
    dataset, truth = without_gold(1500)
    before = find_suspects(dataset, "label")
    assert (before.ranked.score_is, round(before.scores.mean(), 1)) == ("rank", 0.5)
    review(dataset, truth, 200)
    after = find_suspects(dataset, "label")
    left = after.unchecked()
    assert (after.ranked.score_is, len(left)) == ("chance", 1300)
    assert left["score"].mean() == pytest.approx(
        (left["item"].map(truth) != left["label"]).mean(), abs=0.04
    )


def test_a_model_s_own_probabilities_are_evidence():
    dataset, truth = without_gold(300)
    oracle = 0.02 + 0.92 * (truth.to_numpy()[:, None] == np.array(dataset.classes))
    own, ours = find_suspects(dataset, "label", pred_probs=oracle), find_suspects(dataset, "label")
    wrong = oracle.argmax(1) != own.labels
    assert roc_auc_score(wrong, own.scores) > 0.99 > roc_auc_score(wrong, ours.scores)
    with pytest.raises(InputError, match="sum to one"):
        find_suspects(dataset, "label", pred_probs=2 * oracle)


@pytest.mark.slow
def test_guided_corrects_human_noise_and_leaves_uniform_noise_be():
    def score(labels, method):
        return run_here(data="demo", labels=labels, method=method, epochs=2).summary()[
            "test_accuracy"
        ]

    assert score("med", "guided") > score("med", "wn") + 0.15
    assert score("uniform:0.2", "guided") > 0.99


@pytest.mark.slow
def test_the_report_has_every_part(cli, tmp_path):
    name = add(demo_frame(600)).name
    run = run_here(data=name, steps=20)
    cli("report", name, "--out", tmp_path / "report.html", "--seed", 7)
    body = (tmp_path / "report.html").read_text().partition("<body>")[2]
    top = find_suspects(load_dataset(name), "label").table()["text"][0]
    for expected in (
        "are wrong",
        "Cramér",
        top,
        run.id,
        "<td>seed</td><td>7</td>",
        "<td>torch</td>",
    ):
        assert expected in body
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=", body)


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(path.name for path in INPUTS.glob("*.*")))
def test_every_awkward_file_gets_a_report(file):
    dataset = add(INPUTS / file)
    body = build_report(dataset).partition("<body>")[2]
    sections = dict(re.findall(r"<h2>(.*?)</h2>(.*?)(?=<h2>|$)", body, re.S))
    noise = analyse_noise(dataset, default_label_set(dataset))
    assert html.escape(noise.finding) in sections["Overview"]
    assert html.escape(analyse_annotators(dataset).finding) in sections["Annotators"]
    assert dataset.digest in sections["To repeat this"]
    assert all(re.search(r"<p[^>]*>\w|<table|plotly", part) for part in sections.values())
    assert "<img" not in body
