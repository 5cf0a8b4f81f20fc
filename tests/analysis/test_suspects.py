import numpy as np
import pandas as pd
import pytest
from helpers import add, crowd, demo_frame, review, run_here, without_gold
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from noisyag_core import (
    InputError,
    find_suspects,
)
from noisyag_core.data.vectors import features
from noisyag_core.labels.label_sets import label_set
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


def test_the_command_shows_each_of_an_item_s_texts(cli, tmp_path):
    frame = demo_frame(200).drop(columns="gold").rename(columns={"text": "story"})
    dataset = add(frame.assign(title=frame["story"].str[:20]), text=["title", "story"])
    cli("suspects", dataset.name, "--labels", "label", "--out", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").columns[:3].tolist() == ["item", "title", "story"]


def test_votes_alone_rank_labels_without_texts():
    frame, truth = crowd(2000, [0.6, 0.7, 0.95], 3, 1)
    found = find_suspects(add(frame), "random")
    assert roc_auc_score(found.labels != truth, found.scores) > 0.85


@pytest.mark.slow
def test_retraining_takes_an_encoder_only_for_english_topics(data_folder):
    news = pd.read_csv(data_folder / "noisyag/pilot.csv")[["text", "group_1"]]
    assert best_model(add(news), "group_1") == "frozen-mlp:intfloat/e5-small-v2"
    backwards = news.assign(text=news["text"].str[::-1])
    assert best_model(add(backwards), "group_1") == "tfidf"
    questions = pd.read_csv(data_folder / "sent/trec_train.csv")[:1000]
    assert best_model(add(questions), "gold") == "tfidf"


def test_a_score_is_a_rank_until_checks_calibrate_it():
    dataset, truth = without_gold(1500)
    before = find_suspects(dataset, "label")
    assert (before.score_is, round(before.scores.mean(), 1)) == ("rank", 0.5)
    review(dataset, truth, 200)
    after = find_suspects(dataset, "label")
    left = after.unchecked()
    assert (after.score_is, len(left)) == ("chance", 1300)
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
def test_guided_is_plain_training_where_nothing_speaks_against_the_labels():
    plain, guided = (run_here(labels="gold", method=each, trusted=0) for each in ("wn", "guided"))
    assert guided.summary()["selected_on"] == plain.summary()["selected_on"]
    assert guided.result()["kept_step"] == plain.result()["kept_step"]
    assert [*guided.points["loss"][1:]] == pytest.approx([*plain.points["loss"][1:]], rel=1e-4)


@pytest.mark.slow
def test_guided_corrects_human_noise_and_leaves_uniform_noise_be():
    def score(labels, method):
        return run_here(data="demo", labels=labels, method=method, epochs=2).summary()[
            "test_accuracy"
        ]

    assert score("med", "guided") > score("med", "wn") + 0.03
    assert score("uniform:0.2", "guided") > 0.88  # Training on gold gives 0.90.
