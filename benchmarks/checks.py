"""What a few checks measure and teach, with gold hidden and a simulated reviewer.

    python benchmarks/checks.py [coverage] [rivals] [training] [consensus] [--repeats 400]

The repeats run on the arrays that the product builds, and refit at each of `ROUNDS`.
`training` and `consensus` go through the public functions. Constants were chosen on the pilot,
TREC, the tweets, the refusals and the simulated noise.
"""

import argparse
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import data_file, out_of_fold, scratch_workspace, show

import noisyag_core as noisyag
from noisyag_core.data.vectors import features
from noisyag_core.labels.context import context_of
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats import selection
from noisyag_core.stats.counts import wilson
from noisyag_core.stats.inference import Design, Interval, Sample, draw_weight
from noisyag_core.stats.label_model import LabelModel

ROUNDS, REPORTED, SEEDS = (25, 50, 100, 175, 250), (50, 100, 250), (0, 1, 2)


class Case(NamedTuple):
    dataset: noisyag.Dataset
    labels: np.ndarray
    true: np.ndarray
    model: LabelModel

    def error_probs(self, pred_probs: np.ndarray) -> np.ndarray:
        return 1 - pred_probs[np.arange(len(self.labels)), self.labels]


def table(name: str) -> pd.DataFrame:
    """The rows that have gold, so that the truth is known."""
    files = {
        "med_10k": "noisyag",
        "pilot": "noisyag",
        "headlines_nl": "crowd",
        "refusals": "judges",
    }
    frame = pd.read_csv(data_file(f"{files[name]}/{name}.csv"), dtype=str).dropna(subset="gold")
    return frame if {"id", "item"} & {*frame} else frame.assign(item=frame.index.astype(str))


def hide_gold(
    frame: pd.DataFrame, name: str, **options: object
) -> tuple[noisyag.Dataset, pd.Series]:
    if name in noisyag.list_datasets():
        noisyag.remove_dataset(name)
    truth = frame.rename(columns={"id": "item"}).drop_duplicates("item").set_index("item")["gold"]
    return noisyag.add_dataset(frame.drop(columns="gold"), name, **options), truth


def case(name: str) -> Case:
    frame, rng = (
        table(name if name in ("pilot", "headlines_nl", "refusals") else "med_10k"),
        np.random.default_rng(0),
    )
    if name == "2% noise":
        classes, true = np.unique(frame["gold"], return_inverse=True)
        frame["med"] = classes[
            (true + (rng.random(len(true)) < 0.02) * rng.integers(1, 4, len(true))) % 4
        ]
    if name == "shuffled texts":
        frame["text"] = rng.permutation(frame["text"].to_numpy())
    dataset, truth = hide_gold(frame, name.replace("%", " percent"))
    encoder = "tfidf" if name in ("headlines_nl", "refusals") else "minilm"
    labels = label_set(dataset, "gpt-4" if name == "refusals" else "med").labels
    true = pd.Index(dataset.classes).get_indexer(truth[dataset.items["item"]])
    return Case(dataset, labels, true, context_of(dataset).model(encoder))


def review(case: Case, goal: selection.Goal, seed: int) -> Iterator[tuple[int, Sample]]:
    rng, known = np.random.default_rng(seed), np.full(len(case.true), -1)
    everything, picks = np.ones(len(known), bool), []
    pred_probs = case.model.out_of_sample
    for count in ROUNDS:
        goals = selection.goals_in_order(goal, count - len(picks), len(picks))
        weights, frames = selection.sampling_weights(pred_probs, known < 0), [(everything, count)]
        picks += selection.choose(
            weights, case.error_probs(pred_probs), known < 0, frames, goals, rng
        )
        rows = np.array([pick.row for pick in picks])
        known[rows] = case.true[rows]
        pred_probs = case.model.with_checks(known.copy()).out_of_sample
        if count in REPORTED:
            prob, left = np.array([(pick.prob, pick.left or np.nan) for pick in picks]).T
            design = Design(rows, prob, draw_weight(left, len(known)), 0 * rows, everything[None])
            yield count, Sample(known.copy(), pred_probs, design)


def covers(found: Interval, truth: float) -> bool:
    return found.low - 1e-12 <= truth <= found.high + 1e-12


def measured(case: Case, goal: selection.Goal, repeats: int) -> pd.DataFrame:
    rows, wrong, found = np.arange(len(case.true)), case.labels != case.true, []
    for seed in range(repeats):
        for count, sample in review(case, goal, seed):
            rate, left = sample.agreement(rows, case.labels).complement(), sample.known < 0
            scores = case.error_probs(sample.pred_probs)[left]
            gaps = np.bincount(np.minimum(9, 10 * scores).astype(int), scores - wrong[left])
            found.append(
                {
                    "checks": count,
                    "covered": covers(rate, wrong.mean()),
                    "half-width": rate.half_width,
                    "bias": rate.value - wrong.mean(),
                    "errors found": (wrong & ~left).sum(),
                    "calibration error": abs(gaps).sum() / left.sum(),
                    **{
                        code: covers(sample.agreement(rows, np.full(len(rows), code)), share)
                        for code, share in enumerate(np.bincount(case.true) / len(rows))
                    },
                }
            )
    means = pd.DataFrame(found).groupby("checks").mean()
    return (
        means.iloc[:, :5]
        .assign(**{"worst class share covered": means.iloc[:, 5:].min(axis=1)})
        .reset_index()
    )


def coverage(repeats: int, names: list[str]) -> None:
    for name in names or ("med_10k", "pilot", "headlines_nl", "refusals", "2% noise"):
        found = case(name)
        title = (
            f"{name}, {(found.labels != found.true).mean():.1%} wrong, {repeats} repeats to measure"
        )
        show(title, measured(found, "measure", repeats), 4)


def rivals(repeats: int, names: list[str]) -> None:
    """Wilson and PPI++ get 250 uniform checks. PPI++ gets the better of two models' scores."""
    from ppi_py import ppi_mean_ci

    for name in names or ("med_10k", "shuffled texts"):
        found = case(name)
        wrong = (found.labels != found.true).astype(float)
        folds = out_of_fold(features(found.dataset, "minilm"), found.labels)
        scores = {"out-of-fold model": folds, "our ranking": found.model.out_of_sample}
        rows = []
        for seed in range(repeats):
            drawn, rest = np.split(np.random.default_rng(seed).permutation(len(wrong)), [250])
            ends = {"Wilson": wilson(wrong[drawn].sum(), np.array(250))}
            for source, pred_probs in scores.items():
                guess = found.error_probs(pred_probs).astype(float)
                ends[f"ppi-python, {source}"] = np.ravel(
                    ppi_mean_ci(wrong[drawn], guess[drawn], guess[rest], alpha=0.05)
                )
            rows += [
                (k, low <= wrong.mean() <= high, (high - low) / 2)
                for k, (low, high) in ends.items()
            ]
        means = (
            pd.DataFrame(rows, columns=["method", "covered", "half-width"]).groupby("method").mean()
        )
        show(f"{name}: 250 uniform checks, {repeats} repeats", means.reset_index(), 4)
        for goal in ("measure", "mixed") if name == "med_10k" else ("measure",):
            show(f"{name}: ours, {goal}", measured(found, goal, repeats), 4)


def check(dataset: noisyag.Dataset, truth: pd.Series, goal: str, seed: int) -> None:
    """A hundred checks, in five tables."""
    for _ in range(5):
        asked = noisyag.next_checks(dataset, "med", 20, goal=goal, features="minilm", seed=seed)
        noisyag.add_checks(dataset, asked.assign(checked=asked["item"].map(truth)))


def training(repeats: int, names: list[str]) -> None:
    rows = []
    for goal in names or ("train", "mixed"):
        for seed in SEEDS:
            dataset, truth = hide_gold(
                table("med_10k"), "taught", test=data_file("noisyag/test.csv")
            )
            check(dataset, truth, goal, seed)
            run = noisyag.train(dataset, "med", model="frozen:minilm", method="guided", seed=seed)
            rows.append({"goal": goal, "test": run.summary()["test_accuracy"]})
    scores = pd.DataFrame(rows).groupby("goal")["test"].agg(["mean", "std"])
    show("guided on frozen MiniLM after 100 checks", scores.reset_index(), 4)


def consensus(repeats: int, names: list[str]) -> None:
    from cleanlab.multiannotator import get_label_quality_multiannotator

    dataset, truth = hide_gold(table("pilot"), "voted")
    true, majority = pd.Index(dataset.classes).get_indexer(truth), main_labels(dataset)
    votes = pd.DataFrame(dataset.votes().labels.reshape(-1, 3))
    folds = out_of_fold(features(dataset, "minilm"), majority)
    theirs = get_label_quality_multiannotator(votes, folds, verbose=False)["label_quality"]
    labels = {
        "majority": majority,
        "Dawid-Skene": label_set(dataset, "dawid-skene").labels,
        "CROWDLAB, MiniLM": theirs["consensus_label"].to_numpy(),
        "consensus, TF-IDF": label_set(dataset, "consensus").labels,
        "consensus, MiniLM": context_of(dataset).model("minilm").consensus_probs.argmax(1),
    }
    rows = [{"labels": name, "right": (each == true).mean()} for name, each in labels.items()]
    for goal in ("mixed", "measure", "train"):
        right = []
        for seed in SEEDS:
            dataset, truth = hide_gold(table("pilot"), "voted")
            check(dataset, truth, goal, seed)
            left = noisyag.estimate(dataset, "med").known < 0
            right.append((label_set(dataset, "consensus").labels == true)[left].mean())
        rows.append({"labels": f"consensus, MiniLM, 100 checks: {goal}", "right": np.mean(right)})
    show("Right labels among the pilot's unchecked items", rows, 4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, rivals, training, consensus)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--repeats", type=int, default=400)
    parser.add_argument(
        "--only", nargs="*", default=[], help="Some of a part's data sets or goals."
    )
    arguments = parser.parse_args()
    with scratch_workspace():
        for part in arguments.parts:
            parts[part](arguments.repeats, arguments.only)
