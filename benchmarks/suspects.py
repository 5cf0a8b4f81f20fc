"""The suspect ranking and `guided`, beside their rivals.

    python benchmarks/suspects.py [ranking] [frontier] [shares] [rivals] [--encoder minilm]

Checks are simulated, and answer with gold. These sets are among those that `suite.py` calls tuned.
"""

import argparse

import numpy as np
import pandas as pd
from common import data_file, ensure, ensure_10k, out_of_fold, scratch_workspace, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score

import noisyag_core as noisyag
from noisyag_core.analysis.suspects import Suspects
from noisyag_core.data.vectors import features
from noisyag_core.labels.label_sets import label_set
from noisyag_core.training.plan import Plan

SEEDS, CHECKS = [0, 1, 2], 250
CASES = {
    "noisyag-10k": ("", "med"),
    "pilot": ("noisyag/pilot.csv", "group_1"),
    "weather": ("crowd/weather.csv", "random"),
    "trec": ("sent/trec_train.csv", "synth-idn:0.3"),
}


def case(name: str) -> tuple[noisyag.Dataset, str]:
    file, labels = CASES[name]
    if file:
        ensure(name, file)
    return noisyag.load_dataset(name if file else ensure_10k()), labels


def scored(dataset: noisyag.Dataset, found: Suspects, scores: np.ndarray) -> list[float]:
    unchecked = (dataset.gold >= 0) & (found.known < 0)
    wrong = (found.labels != dataset.gold)[unchecked]
    return [each(wrong, scores[unchecked]) for each in (roc_auc_score, average_precision_score)]


def ranking(encoder: str) -> None:
    from cleanlab.rank import get_label_quality_scores

    rows = []
    for dataset, name in map(case, CASES):
        labels, points = label_set(dataset, name).labels, features(dataset, encoder)
        folds = out_of_fold(points, labels)
        for trusted, seed in [(0, 0), *((CHECKS, seed) for seed in SEEDS)]:
            found = noisyag.find_suspects(
                dataset, name, features=encoder, trusted=trusted, seed=seed, label_seed=0
            )
            theirs = scored(dataset, found, -get_label_quality_scores(labels, folds))
            rows.append([dataset.name, trusted, *theirs, *scored(dataset, found, found.scores)])
    names = ["data", "trusted", "cleanlab AUROC", "cleanlab AP", "our AUROC", "our AP"]
    means = pd.DataFrame(rows, columns=names).groupby(names[:2], sort=False).mean()
    show("Ranking", means.reset_index())


def reviewed(encoder: str, seed: int) -> noisyag.Dataset:
    """`med_10k.csv` without its gold, after five tables of checks with the goal `train`."""
    frame, name = pd.read_csv(data_file("noisyag/med_10k.csv")), f"reviewed-{seed}"
    if name in noisyag.list_datasets():
        noisyag.remove_dataset(name)
    dataset = noisyag.add_dataset(
        frame.drop(columns="gold"), name, test=data_file("noisyag/test.csv")
    )
    truth = frame["gold"].set_axis(dataset.items["item"])
    for _ in range(5):
        asked = noisyag.next_checks(
            dataset, "med", CHECKS // 5, goal="train", features=encoder, seed=seed
        )
        noisyag.add_checks(dataset, asked.assign(checked=asked["item"].map(truth)))
    return dataset


def frontier(encoder: str) -> None:
    dataset, rows = noisyag.load_dataset(ensure_10k()), []
    models = [f"frozen:{encoder}", f"frozen-mlp:{encoder}"]
    for seed in SEEDS:
        picked = reviewed(encoder, seed)
        for data, trusted in ((dataset, 0), (dataset, CHECKS), (picked, None)):
            settings = {"trusted": trusted, "seed": seed}
            runs = [
                noisyag.train(data, "med", model=m, method="guided", **settings) for m in models
            ]
            found = noisyag.find_suspects(data, "med", features=encoder, **settings)
            checks = f"{CHECKS} to train" if trusted is None else f"{trusted} at random"
            precision = scored(dataset, found, found.scores)[1]
            rows.append([checks, *(run.summary()["test_accuracy"] for run in runs), precision])
            print(seed, *rows[-1], flush=True)
    table = pd.DataFrame(rows, columns=["checks", *models, "AP"]).groupby("checks")
    show(
        "guided: test accuracy, and average precision", table.agg(["mean", "std"]).reset_index(), 4
    )


def shares(encoder: str) -> None:
    """The paper's three label sets, with and without the classes' true shares, which are equal."""
    ensure("pilot-tested", "noisyag/pilot.csv", test="noisyag/test.csv")
    rows, model = [], f"frozen:{encoder}"
    cases = [(ensure_10k(), "med"), *(("pilot-tested", each) for each in ("best", "med", "worst"))]
    for name, labels in cases:
        row = {"data": name, "labels": labels}
        for title, method, stated, trusted in (
            ("wn", "wn", "none", 0),
            ("guided", "guided", "none", 0),
            ("equal shares", "guided", "equal", 0),
            (f"and {CHECKS} checks", "guided", "equal", CHECKS),
        ):
            noisyag.set_roles(name, class_shares=stated)
            run = noisyag.train(name, labels, model=model, method=method, trusted=trusted)
            row[title] = run.summary()["test_accuracy"]
        noisyag.set_roles(name, class_shares="none")
        rows.append(row)
    show(f"Test accuracy of {model}, one seed", rows, 4)


def rivals(encoder: str) -> None:
    from cleanlab.classification import CleanLearning

    name, rows = ensure_10k(), []
    grid = {"labels": ["med", "uniform:0.2"], "method": ["wn", "cmgt", "sent", "guided"]}
    cells = noisyag.run_sweep(
        {"data": name, "model": f"frozen:{encoder}", "seed": SEEDS, "trusted": CHECKS, **grid}
    )
    show(f"Test accuracy with {CHECKS} trusted rows", cells[[*grid, "mean", "std"]], 4)
    ensure("test", "noisyag/test.csv")
    test, points = noisyag.load_dataset("test"), features(noisyag.load_dataset(name), encoder)
    for run in cells.query("method == 'guided' and labels == 'med'")["runs"].iloc[0]:
        plan = Plan.load(noisyag.load_run(run).job)
        trusted = np.flatnonzero(plan.known >= 0)
        cleaned = CleanLearning(
            LogisticRegression(), seed=len(rows), find_label_issues_kwargs={"n_jobs": 1}
        )
        alone = LogisticRegression(C=10).fit(points[trusted], plan.known[trusted])
        models = {
            "cleanlab's CleanLearning": cleaned.fit(points[plan.train], plan.labels[plan.train]),
            "the trusted rows alone": alone,
        }
        rows.append({k: m.score(features(test, encoder), test.gold) for k, m in models.items()})
    show("Other rivals on med", pd.DataFrame(rows).agg(["mean", "std"]).T.reset_index(), 4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (ranking, frontier, shares, rivals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--encoder", default="minilm")
    arguments = parser.parse_args()
    with scratch_workspace():
        for part in arguments.parts:
            parts[part](arguments.encoder)
