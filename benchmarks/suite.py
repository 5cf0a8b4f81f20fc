"""The label model on every public text set, beside plain logistic regression and cleanlab.

    python benchmarks/suite.py [arrays] [guided] [--features tfidf] [--only intents] [--seeds 5]

Each set comes with its right labels, with those thinned to uneven classes or to ten a class, with
15% of simulated uniform mistakes, and with its real mistakes if it has any. Nothing is checked.
The model's settings were chosen on the `TUNED` sets, and then pruned on the training rows of all
the sets by `constants.py`. The slip rate's level was raised after a false alarm on the headlines.
A set with no test file is scored in five folds.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from common import data_file, embedded, scratch_workspace, show
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import KFold, cross_val_predict

import noisyag_core as noisyag
from noisyag_core import NoiseRobustClassifier, stats

TUNED = ("news", "pilot", "intents", "trec", "sms", "weather")
HELD_OUT = ("imdb", "youtube", "headlines", "refusals", "stars", "aspects", "rules")
PLANTED = 0.15
METHODS = {"plain": "wn", "ours": "guided"}


@dataclass(frozen=True)
class Case:
    """Both tables have `text` and `gold`. The training rows also have `label`."""

    name: str
    labels: str
    train: pd.DataFrame
    test: pd.DataFrame | None

    def splits(self) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        if self.test is not None:
            yield self.train, self.test
            return
        for train, test in KFold(5, shuffle=True, random_state=0).split(self.train):
            yield self.train.iloc[train], self.train.iloc[test]


def read(name: str) -> pd.DataFrame:
    return pd.read_csv(data_file(f"{name}.csv"), dtype=str, keep_default_na=False, na_values="")


def one_vote(votes: pd.DataFrame) -> pd.DataFrame:
    """Each item with gold, and one of its labels at random."""
    return votes.dropna(subset="gold").sample(frac=1, random_state=0).drop_duplicates("item")


def commonest_vote(votes: pd.DataFrame) -> pd.DataFrame:
    """Each item, and its majority's label. Ties fall at random."""
    votes = votes.sample(frac=1, random_state=0)
    support = votes.groupby(["item", "label"])["label"].transform("size")
    return votes.loc[support.groupby(votes["item"]).idxmax()]


def rated(votes: pd.DataFrame) -> pd.DataFrame:
    """One model's labels. There is no gold, so the people's commonest label stands in for it."""
    people = votes[votes["annotator"].str.startswith("rater")].groupby("item")["label"]
    model = votes[votes["annotator"] == "gpt-4o-mini"]
    return model.assign(gold=model["item"].map(people.agg(lambda each: each.mode()[0])))


def tables(name: str) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The training rows, with any real labels as `label`, and any test rows."""
    match name:
        case "news":
            return read("noisyag/med_10k").rename(columns={"med": "label"}), read("noisyag/test")
        case "pilot":  # The paper's `worst`: a wrong label, if any group gave one.
            pilot = read("noisyag/pilot").dropna(subset="gold")
            votes = pilot.melt(["id", "text", "gold"], value_name="label").sample(
                frac=1, random_state=0
            )
            votes = votes.iloc[np.argsort(votes["label"] == votes["gold"], kind="stable")]
            return votes.drop_duplicates("id").sort_index(), read("noisyag/test")
        case "intents":
            train = read("intents/banking_train").sample(2900, random_state=0)
            return train, read("intents/banking_test")
        case "weather" | "headlines":
            file = "crowd/weather" if name == "weather" else "crowd/headlines_nl"
            return one_vote(read(file)), None
        case "rules":
            return commonest_vote(read("crowd/question_rules")), None
        case "refusals":
            return read("judges/refusals").query("annotator == 'gpt-4'"), None
        case "stars":
            return rated(read("judges/stars")), None
        case "aspects":
            return rated(read("judges/aspects").query("question == 'food'")), None
    return read(f"sent/{name}_train"), read(f"sent/{name}_test")


def cases(name: str) -> Iterator[Case]:
    train, test = tables(name)
    train, rng = train.reset_index(drop=True), np.random.default_rng(0)
    right = Case(name, "right", train.assign(label=train["gold"]), test)
    yield right

    classes, true = np.unique(train["gold"], return_inverse=True)
    by_size = train["gold"].value_counts().index
    kept = pd.Series(np.geomspace(1, 0.2, len(classes)), by_size)

    def thinned(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rng.random(len(rows)) < rows["gold"].map(kept)]

    if test is not None:
        yield Case(name, "right, uneven", thinned(right.train), thinned(test))
        few = right.train.sample(frac=1, random_state=0).groupby("gold").head(10)
        yield replace(right, labels="right, ten a class", train=few)
    steps = (rng.random(len(true)) < PLANTED) * rng.integers(1, len(classes), len(true))
    yield Case(name, "planted", train.assign(label=classes[(true + steps) % len(classes)]), test)
    if "label" in train:
        yield Case(name, "real", train, test)


def vectors(features: str, train: pd.DataFrame, test: pd.DataFrame) -> list:
    if features != "tfidf":
        return [embedded(rows["text"], features) for rows in (train, test)]
    fitted = TfidfVectorizer(sublinear_tf=True, max_features=5000).fit(train["text"])
    return [fitted.transform(rows["text"]) for rows in (train, test)]


def on_arrays(case: Case, features: str) -> dict[str, float]:
    from cleanlab.classification import CleanLearning
    from cleanlab.rank import get_label_quality_scores

    head, found = LogisticRegression(C=10, max_iter=1000), []
    for train, test in case.splits():
        X, unseen = vectors(features, train, test)
        classes, labels = np.unique(train["label"], return_inverse=True)
        folds = cross_val_predict(head, X, labels, cv=5, method="predict_proba")
        cleaned = CleanLearning(head, seed=0, find_label_issues_kwargs={"n_jobs": 1})
        models = {
            "cleanlab": cleaned.fit(X, labels, pred_probs=folds).predict(unseen),
            "plain": head.fit(X, labels).predict(unseen),
            "ours": NoiseRobustClassifier(head).fit(X, labels).predict(unseen),
        }
        row = {name: 100 * (classes[each] == test["gold"]).mean() for name, each in models.items()}
        row["changed"] = 100 * (stats.consensus(labels, features=X).labels != labels).mean()
        if (wrong := train["label"] != train["gold"]).any():
            theirs = -get_label_quality_scores(labels, folds)
            ours = stats.suspects(labels, features=X).scores
            row["cleanlab AP"] = average_precision_score(wrong, theirs)
            row["our AP"] = average_precision_score(wrong, ours)
        found.append(row)
    return pd.DataFrame(found).mean().to_dict()


def trained(case: Case, features: str, seeds: int) -> dict[str, float]:
    """`guided` beside `wn`, with the training rows' gold hidden."""
    model, found = features if features == "tfidf" else f"frozen:{features}", []
    for train, test in case.splits():  # Runs that are queued together share one worker's start.
        name = f"suite-{len(noisyag.list_datasets())}"
        noisyag.add_dataset(train[["text", "label"]], name, test=test[["text", "gold"]])
        for (title, method), seed in product(METHODS.items(), range(seeds)):
            run = noisyag.train(name, "label", model=model, method=method, seed=seed, wait=False)
            found.append((title, run))
    scores = [(title, 100 * run.wait().summary()["test_accuracy"]) for title, run in found]
    return pd.DataFrame(scores).groupby(0)[1].mean().to_dict()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["arrays", "guided"])
    parser.add_argument("--features", nargs="*", default=["minilm", "tfidf"])
    parser.add_argument("--only", nargs="*", default=[*TUNED, *HELD_OUT])
    parser.add_argument("--seeds", type=int, default=1, help="Of each run of `guided`.")
    arguments = parser.parse_args()
    parts = {"arrays": on_arrays, "guided": partial(trained, seeds=arguments.seeds)}
    with scratch_workspace():
        for part in arguments.parts:
            for title, names in {"tuned on": TUNED, "held out": HELD_OUT}.items():
                rows = [
                    {"set": name, "labels": case.labels, "features": features}
                    | parts[part](case, features)
                    for name in names
                    if name in arguments.only
                    for case in cases(name)
                    for features in arguments.features
                ]
                if rows:
                    table = pd.DataFrame(rows).eval("lead = ours - plain")
                    show(f"{part}, {title}: test accuracy in %", table)
