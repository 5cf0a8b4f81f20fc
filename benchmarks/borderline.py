"""Does synthetic noise pass for people's? Each generator beside real labels with the same matrix.

    python benchmarks/borderline.py [passing] [fine_tuned] [methods] [--seeds 3]

The generators see TF-IDF. The learners, and the dependence test, read MiniLM's features. The topic
term's constants were set on held-out training rows of `med_10k` and the pilot.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from common import embedded, ensure, ensure_10k, scratch_workspace, show
from scipy.stats import spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import noisyag_core as noisyag
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.counts import row_shares

KINDS = ("", "ntm:", "synth-idn:", "borderline:")
METHODS = ["wn", "cm", "cmgt", "ct", "ls", "btls", "exp-decay"]
REAL = {
    "news": ("noisyag/med_10k.csv", "med"),
    "pilot": ("noisyag/pilot.csv", "group_1"),
    "refusals": ("judges/refusals.csv", "gpt-4"),
    "weather": ("crowd/weather.csv", "random"),
}


def passing(seeds: int) -> None:
    """A logistic head is scored in five folds, on the items with gold."""
    rows = []
    for name, (file, real) in REAL.items():
        ensure(name, file)
        dataset = noisyag.load_dataset(name)
        kept = dataset.gold >= 0
        points, gold = embedded(dataset.items["text"])[kept], dataset.gold[kept]

        def predicted(labels: np.ndarray, points: np.ndarray = points) -> np.ndarray:
            return cross_val_predict(LogisticRegression(C=10, tol=1e-3), points, labels)

        clean = (predicted(gold) == gold).mean()
        for kind, seed in [("", 0), *product(KINDS[1:], range(seeds))]:
            given = label_set(dataset, kind + real, seed)
            labels, matrix = (
                given.labels[kept],
                row_shares(label_set(dataset, real, seed).measured.counts),
            )
            tested = noisyag.analyse_dependence(dataset, given.name, features="minilm", seed=seed)
            guess, wrong = predicted(labels), labels != gold
            rows.append(
                {
                    "data": name,
                    "labels": kind + real,
                    "matrix off by": np.nanmax(abs(row_shares(given.measured.counts) - matrix)),
                    "V": tested.permutation.effect,
                    "strength": tested.strength.value,
                    "Set5": (guess == gold)[wrong].mean(),
                    "Set6": (guess == labels)[wrong].mean(),
                    "accuracy lost": clean - (guess == gold).mean(),
                }
            )
    show(
        "Logistic head on MiniLM",
        pd.DataFrame(rows).groupby(["data", "labels"], sort=False).mean().reset_index(),
    )


def fine_tuned(seeds: int) -> None:
    rows = []
    for labels in ("med", "ntm:med", "borderline:med"):
        found = noisyag.train(ensure_10k(), labels, model="minilm", max_length=64).summary()
        rows.append({"labels": labels, "test": found["test_accuracy"], **found["sets"]})
    table = pd.DataFrame(rows).set_index("labels")[["test", "set5", "set6"]]
    table.loc["share of the gap closed"] = (table.iloc[2] - table.iloc[1]) / (
        table.iloc[0] - table.iloc[1]
    )
    show("Fine-tuned MiniLM on noisyag-10k, one seed", table.reset_index())


def methods(seeds: int) -> None:
    grid = {"labels": [kind + "med" for kind in KINDS], "method": METHODS, "seed": [*range(seeds)]}
    cells = noisyag.run_sweep({"data": ensure_10k(), "model": "frozen-mlp:minilm", **grid})
    table = cells.pivot_table("mean", "method", "labels")
    table.loc["rank correlation with med"] = [spearmanr(table[n], table["med"])[0] for n in table]
    show("Test accuracy of frozen-mlp:minilm, untuned", table.reset_index())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (passing, fine_tuned, methods)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    with scratch_workspace():
        for part in arguments.parts:
            parts[part](arguments.seeds)
