"""The functions on arrays, beside cleanlab: `python benchmarks/arrays.py [accuracy] [speed]`.

Both use MiniLM vectors of `med_10k.csv`. For speed, each is repeated ten times with jitter.
"""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from cleanlab.rank import get_label_quality_scores
from common import ensure, ensure_10k, hardware, scratch_workspace, show
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

import noisyag_core as noisyag
from noisyag_core import NoiseRobustClassifier, stats
from noisyag_core.data.vectors import features


def accuracy(X: np.ndarray, labels: np.ndarray, gold: np.ndarray) -> None:
    ensure("ag-news-test", "noisyag/test.csv")
    test, rows = noisyag.load_dataset("ag-news-test"), []
    for seed in range(3):
        checked = pd.Series(gold).sample(250, random_state=seed).reindex(range(len(gold)))
        cleaned = CleanLearning(
            LogisticRegression(), seed=seed, find_label_issues_kwargs={"n_jobs": 1}
        )
        models = {
            "CleanLearning": cleaned.fit(X, labels),
            "ours, no checks": NoiseRobustClassifier().fit(X, labels),
            "ours, 250 random checks": NoiseRobustClassifier().fit(X, labels, checked=checked),
        }
        rows.append(
            {
                name: (m.predict(features(test, "minilm")) == test.gold).mean()
                for name, m in models.items()
            }
        )
    show("Test accuracy", pd.DataFrame(rows).agg(["mean", "std"]).T.reset_index(names="model"), 4)


def speed(X: np.ndarray, labels: np.ndarray, gold: np.ndarray) -> None:
    jitter = np.random.default_rng(0).normal(0, 0.05, (10 * len(X), X.shape[1])).astype(np.float32)
    X, labels, wrong = (
        normalize(np.tile(X, (10, 1)) + jitter),
        np.tile(labels, 10),
        np.tile(labels != gold, 10),
    )
    contenders = {
        "cleanlab": lambda: (
            1
            - get_label_quality_scores(
                labels, cross_val_predict(LogisticRegression(), X, labels, method="predict_proba")
            )
        ),
        "stats.suspects": lambda: stats.suspects(labels, features=X).scores,
    }
    rows = []
    for name, rank in [*contenders.items()] * 3:
        started, scores = time.perf_counter(), rank()
        rows.append(
            {
                "who": name,
                "seconds": time.perf_counter() - started,
                "AP": average_precision_score(wrong, scores),
            }
        )
    for statement in (
        "from noisyag_core import stats",
        "from noisyag_core import stats; stats.suspects",
    ) * 3:
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", statement], check=True)
        rows.append({"who": statement, "seconds": time.perf_counter() - started})
    show(
        f"{len(X):,} vectors on {hardware()}",
        pd.DataFrame(rows).groupby("who").median().reset_index(),
    )


if __name__ == "__main__":
    with scratch_workspace():
        dataset = noisyag.load_dataset(ensure_10k())
        for part in (accuracy, speed):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(features(dataset, "minilm"), dataset.ready_made["med"], dataset.gold)
