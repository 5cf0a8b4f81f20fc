"""The suspect ranking and `guided`, beside cleanlab, on MiniLM features of `med_10k.csv`.

The queue's reviewer is simulated: it answers with gold, and the queue is ranked anew every 24 rows.
"""

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from cleanlab.rank import get_label_quality_scores
from common import data_file, ensure, ensure_10k, scratch_workspace, show
from noisyag_core.labels.decisions import decide, read_review
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

import noisyag_core as noisyag
from noisyag_core.analysis.review import Queue, open_queue
from noisyag_core.data.vectors import features, vectors_path
from noisyag_core.labels.label_sets import label_set
from noisyag_core.training.plan import Plan
from noisyag_core.workspace import storage

SEEDS, MODEL, SIZES = [0, 1, 2], "frozen:minilm", [0, 50, 100, 250, 500, 1000]
OTHERS = [("pilot", "group_1"), ("weather", "random"), ("trec", "synth-idn:0.3")]


def ranking(dataset: noisyag.Dataset, name: str) -> list[dict[str, object]]:
    labels = label_set(dataset, name).labels
    folds = cross_val_predict(
        LogisticRegression(), features(dataset, "minilm"), labels, method="predict_proba"
    )
    theirs, rows = 1 - get_label_quality_scores(labels, folds), []
    for trusted in (0, 250):
        figures = []
        for seed in SEEDS if trusted else SEEDS[:1]:
            ours = noisyag.find_suspects(
                dataset, name, features="minilm", trusted=trusted, seed=seed, label_seed=0
            )
            scored = (dataset.gold >= 0) & (ours.known < 0)
            wrong = (labels != dataset.gold)[scored]
            measures = (roc_auc_score, average_precision_score)
            figures.append([f(wrong, s[scored]) for s in (theirs, ours.scores) for f in measures])
        names = ["cleanlab AUROC", "cleanlab AP", "our AUROC", "our AP"]
        means = dict(zip(names, np.mean(figures, 0), strict=True))
        rows.append({"data": dataset.name, "labels": name, "trusted": trusted, **means})
    return rows


def sweep(data: str, **grid: object) -> pd.DataFrame:
    return noisyag.run_sweep({"data": data, "model": MODEL, "labels": "med", "seed": SEEDS, **grid})


def outside_rivals(dataset: noisyag.Dataset, guided: list[str]) -> list[dict[str, object]]:
    """cleanlab's `CleanLearning`, and the trusted rows alone, on the rows of the guided runs."""
    points = features(dataset, "minilm")
    test = storage.read_arrays(vectors_path(dataset, "minilm", "test"))["vectors"]
    scores = []
    for run in map(noisyag.load_run, guided):
        plan = Plan.load(run.job)
        trusted = np.flatnonzero(plan.known >= 0)
        cleaned = CleanLearning(
            LogisticRegression(), seed=run.config.seed, find_label_issues_kwargs={"n_jobs": 1}
        )
        models = {
            "cleanlab CleanLearning": cleaned.fit(points[plan.train], plan.labels[plan.train]),
            "the 250 rows alone": LogisticRegression(C=10).fit(
                points[trusted], plan.known[trusted]
            ),
        }
        scores.append(
            {k: (m.predict(test) == dataset.test["gold"]).mean() for k, m in models.items()}
        )
    return pd.DataFrame(scores).agg(["mean", "std"]).T.reset_index(names="method")


def review_until(dataset: noisyag.Dataset, count: int) -> None:
    while (done := len(read_review(dataset).decisions)) < count:
        suspects = open_queue(dataset, "med", "minilm").suspects
        for _ in range(min(24, count - done)):
            card = Queue(suspects, read_review(dataset)).next()
            decide(dataset, card.row, dataset.gold[card.row], card.source)


def main() -> None:
    with scratch_workspace():
        dataset = noisyag.load_dataset(ensure_10k())
        ensure("pilot", "noisyag/pilot.csv")
        ensure("weather", "crowd/weather.csv")
        ensure("trec", "sent/trec_train.csv", dev="sent/trec_dev.csv", test="sent/trec_test.csv")
        cases = [(dataset.name, "med"), *OTHERS]
        show(
            "Ranking",
            [r for data, name in cases for r in ranking(noisyag.load_dataset(data), name)],
        )

        cells = sweep(
            dataset.name,
            method=["wn", "cmgt", "sent", "guided"],
            labels=["med", "uniform:0.2"],
            trusted=250,
        )
        show("Test accuracy with 250 trusted rows", cells[["method", "labels", "mean", "std"]], 4)
        guided = cells.query("method == 'guided' and labels == 'med'")["runs"].iloc[0]
        show("Other rivals on med", outside_rivals(dataset, guided), 4)

        reviewed = noisyag.add_dataset(
            data_file("noisyag/med_10k.csv"), "reviewed", test=data_file("noisyag/test.csv")
        )
        rows = []
        for size in SIZES:
            review_until(reviewed, size)
            drawn = sweep(dataset.name, method="guided", trusted=size)["mean"][0]
            picked = sweep(reviewed.name, method="guided")["mean"][0] if size else drawn
            fixed = sweep(reviewed.name, labels="reviewed:med")["mean"][0]
            rows.append(
                {
                    "trusted": size,
                    "guided, random": drawn,
                    "guided, queue": picked,
                    "wn, corrected": fixed,
                }
            )
        show("Test accuracy against the number of trusted rows", rows, 4)
        noisyag.remove_dataset(reviewed.name)


if __name__ == "__main__":
    main()
