import html
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add, crowd, demo_frame, run_here
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from noisyag_core import (
    analyse_annotators,
    analyse_noise,
    build_report,
    find_suspects,
    load_dataset,
    remove_dataset,
)
from noisyag_core.analysis.review import Queue, open_queue
from noisyag_core.data.store import review_log
from noisyag_core.data.vectors import features
from noisyag_core.labels.decisions import Decision, Review, decide, read_review, undo
from noisyag_core.labels.label_sets import default_label_set, label_set
from noisyag_core.stats.posterior import posterior


def without_gold(size):
    frame = demo_frame(size)
    dataset = add(frame.drop(columns="gold"))
    return dataset, frame["gold"].map(dataset.classes.index).to_numpy()


def review(dataset, truth, count):
    suspects = open_queue(dataset, "label", "tfidf").suspects
    for _ in range(count):
        card = Queue(suspects, read_review(dataset)).next()
        decide(dataset, card.row, truth[card.row], card.source)
    return open_queue(dataset, "label", "tfidf")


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
    evidence = {"model": rng.dirichlet([0.1] * classes, 20)}
    chances = posterior(evidence, rng.normal(size=(20, 3)), rng.integers(classes, size=20), known)
    assert chances.sum(1) == pytest.approx(1)
    assert (chances[np.arange(trusted), known[:trusted]] == 1).all()


def test_guided_corrects_human_noise_and_leaves_uniform_noise_be():
    def score(labels, method):
        return run_here(data="demo", labels=labels, method=method, epochs=2).summary()[
            "test_accuracy"
        ]

    assert score("med", "guided") > score("med", "wn") + 0.15
    assert score("uniform:0.2", "guided") > 0.99


def test_decisions_survive_a_torn_write_and_many_writers():
    dataset, _ = without_gold(100)
    first = decide(dataset, 0, 1, "suspect")
    with review_log(dataset).open("a") as file:
        file.write('{"format": 1, "id": "to')
    assert read_review(dataset).decisions == (first,)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda row: decide(dataset, row, 2, "suspect"), range(40)))
    assert (read_review(dataset).checked[:40] == 2).all()
    undo(dataset, next(d for d in read_review(dataset).decisions[1:] if d.row == 0))
    assert read_review(dataset).checked[0] == 1
    remove_dataset(dataset.name)
    assert not review_log(dataset).exists()


def test_a_review_corrects_reranks_and_reserves_a_test_set():
    dataset, truth = without_gold(1000)
    labels, before = (
        label_set(dataset, "label").labels.copy(),
        find_suspects(dataset, "label").scores,
    )
    queue = review(dataset, truth, 120)
    checked, reserved = queue.review.checked >= 0, queue.review.reserved
    wrong = (labels != truth)[~checked]
    assert roc_auc_score(wrong, queue.suspects.scores[~checked]) > roc_auc_score(
        wrong, before[~checked]
    )
    assert (label_set(dataset, "reviewed:label").labels == np.where(checked, truth, labels)).all()
    assert (label_set(load_dataset(dataset.name), "label").labels == labels).all()
    assert queue.table()["item"].equals(dataset.items["item"])

    assert 12 <= len(reserved) <= 20
    assert (queue.suspects.known[reserved] == -1).all()
    for settings in ({}, {"labels": "reviewed:label"}, {"method": "guided"}):
        run = run_here(data=dataset.name, steps=30, **settings)
        tested = run.predictions().query("split == 'test'")
        assert tested["item"].tolist() == dataset.items["item"][reserved].tolist()
        assert (tested["gold"] == dataset.class_names(truth[reserved])).all()
        assert run.predictions()["item"].is_unique
    assert run.summary()["gold_used"] == f"{120 - len(reserved)} rows"


def test_the_interval_covers_the_noise_that_is_left():
    """The queue's suspects are all wrong here, so an estimate that used them would be far off."""
    dataset, _ = without_gold(1000)
    suspects, covered = find_suspects(dataset, "label"), 0
    order, labels = read_review(dataset).order, suspects.labels
    for seed in range(100):
        wrong = np.random.default_rng(seed).random(1000) < 0.3
        truth = (labels + wrong) % 4
        picks = [(row, "suspect") for row in np.flatnonzero(wrong)[:120]]
        picks += [(row, "random") for row in order if (row, "suspect") not in picks][:60]
        made = tuple(Decision(str(row), row, truth[row], source) for row, source in picks)
        _, low, high = Queue(suspects, Review(dataset, made)).remaining()
        wrong[[row for row, _ in picks]] = False
        covered += low <= wrong.mean() <= high
    assert 90 <= covered < 100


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


@pytest.mark.parametrize("file", sorted(path.name for path in INPUTS.iterdir()))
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
