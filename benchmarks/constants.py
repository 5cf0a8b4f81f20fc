"""What each of the label model's settings is worth, on the training rows of the suite.

    python benchmarks/constants.py [SETTING ...] [--only news pilot]

Each setting is given the values in `TRIED`, and the model is scored against hidden gold with no
checks, with one, with 50 and with 250. A setting's worth is the most points that a figure then
loses, as a mean over the cases with one kind of labels. No test file is scored.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import suite
from common import embedded, scratch_workspace, show
from sklearn.metrics import average_precision_score

from noisyag_core.stats import inputs, safe_vote
from noisyag_core.stats.arrays import Given
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.label_model import LabelModel, feature_scores
from noisyag_core.stats.label_model.settings import DEFAULTS, Settings
from noisyag_core.stats.text_scores import centred
from noisyag_core.text.tfidf import Tfidf

TRIED = {
    "floor": [0.1],
    "profile_drop": [0],
    "least_gain": [-1],
    "fewest_in_class": [0],
    "safe_share": [0],
    "least_cosine": [0],
    "least_kept": [0],
    "least_moved": [0],
    "most_moved": [1],
    "assumed_rate": [0],
    "most_odds": [np.inf],
    "frequency_scale": [0],
    "class_amplitude": [1],
    "mistake_weight": [1],
    "prior_strength": [10],
    "few_checks": [0],
}
"""For each setting, the value that turns its rule off, or else one far from its own."""
AFTER_FITTING = {
    "assumed_rate",
    "frequency_scale",
    "class_amplitude",
    "mistake_weight",
    "prior_strength",
    "few_checks",
}
"""To save time, the model is not fitted again for these."""
GATES = {*TRIED} - AFTER_FITTING
"""Where one of these changes nothing before the checks, it is not scored again."""
MOST_ROWS, CHECKS = 3_000, (1, 50, 250)
"""The lone check is a reviewer's slip. The others answer with gold."""
CROWDS = {"weather": "weather", "headlines": "headlines_nl", "rules": "question_rules"}


@dataclass(frozen=True)
class Case:
    """One set with one kind of labels, read through one kind of features."""

    name: str
    kind: str
    features: str
    given: Given
    words: np.ndarray | None

    @cached_property
    def votes(self) -> safe_vote.SafeVote | None:
        votes = self.given.coded.votes
        return safe_vote.fit(votes) if votes.enough_overlap else None

    @cached_property
    def scores(self) -> dict[str, np.ndarray]:
        return feature_scores(self.given.features, self.given.labels, len(self.given.classes))

    def model(self, settings: Settings) -> LabelModel:
        return LabelModel.fit(
            self.given.labels,
            len(self.given.classes),
            votes=self.votes,
            features=self.given.features,
            words=None if self.words is None else lambda: self.words,
            scores=self.scores,
            class_shares=self.given.class_shares,
            settings=settings,
        )

    @cached_property
    def _ridge(self) -> tuple[np.ndarray, np.ndarray]:
        points = centred(self.given.features)
        points -= points.mean(0)
        penalty = np.eye(points.shape[1], dtype=np.float32)
        return points, np.linalg.solve(points.T @ points + penalty, points.T)

    def head(self, targets: np.ndarray) -> np.ndarray:
        """Return each item's class by a ridge regression on the other items' targets."""
        (points, solver), mean = self._ridge, targets.mean(0)
        leverage = (points * solver.T).sum(1, keepdims=True) + 1 / len(points)
        return (points @ (solver @ (targets - mean)) + mean - leverage * targets).argmax(1)

    def figures(self, model: LabelModel) -> Iterator[tuple[int, str, float]]:
        """Yield the number of checks, a figure's name, and its value on the unchecked items."""
        gold, labels = self.given.coded.known, self.given.labels
        with_gold = np.flatnonzero(gold != NONE)
        counts = [count for count in CHECKS if 2 * count < len(with_gold) and "," not in self.kind]
        for seed, count in enumerate([0, *counts]):
            checked, rows = np.split(np.random.default_rng(seed).permutation(with_gold), [count])
            known = np.full(len(gold), NONE)
            known[checked] = (gold[checked] + (count == 1)) % model.classes
            taught = model.with_checks(known)
            wrong, doubt = (labels != gold)[rows], 1 - taught.out_of_sample[rows, labels[rows]]
            yield count, "consensus", (taught.consensus_probs.argmax(1) == gold)[rows].mean()
            yield count, "training", (self.head(taught.training_targets) == gold)[rows].mean()
            if wrong.sum() >= 10:
                yield count, "ranking", average_precision_score(wrong, doubt)
            if count:
                yield count, "Brier", 1 - ((doubt - wrong) ** 2).mean()


def tables(name: str) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield a kind of labels, the items with their `text` and `gold`, and their labels or votes."""
    most = MOST_ROWS // 2 if name == "intents" else MOST_ROWS
    rows = {
        case.labels: case.train.sample(min(len(case.train), most), random_state=0)
        for case in suite.cases(name)
    }
    right, planted = rows["right"], rows["planted"]
    rows["few planted"] = planted.assign(
        label=planted["label"].where(np.arange(len(planted)) % 5 == 0, planted["gold"])
    )
    if right["gold"].nunique() > 2:
        rare, items = right["gold"].value_counts().index[-1], rows["few planted"]
        of_rare = items[["gold", "label"]].eq(rare)
        kept = ~of_rare.any(axis=1) | (of_rare["gold"] & (of_rare["gold"].cumsum() <= 5))
        rows["few planted, a rare class"] = items[kept]
    rows["right, wrong shares stated"] = right
    for kind, items in rows.items():
        yield kind, items, items[["label"]]
    if name == "pilot":
        items = suite.read("noisyag/pilot").dropna(subset="gold")
        yield "real", items, items[["group_1"]]
        yield "votes", items, items.filter(like="group")
    if name in CROWDS:
        votes = suite.read(f"crowd/{CROWDS[name]}").drop_duplicates(["item", "annotator"])
        items = votes.drop_duplicates("item").set_index("item").sort_index()
        three = votes.sample(frac=1, random_state=0).groupby("item").head(3)
        for each in (votes,) if name == "rules" else (votes, three):
            yield "votes", items, each.pivot(index="item", columns="annotator", values="label")


def cases(name: str) -> Iterator[Case]:
    for kind, items, labels in tables(name):
        texts, classes = (
            items["text"].tolist(),
            sorted({*labels.stack().dropna(), *items["gold"].dropna()}),
        )
        words = inputs.reduced(Tfidf.fit(texts, 30_000).transform(texts))
        for features, vectors in ("minilm", embedded(items["text"])), ("tfidf", words):
            given = Given(labels, items["gold"], classes, features=vectors)
            if "shares" in kind:  # One class is said to have 70% more items than it has.
                shares = np.bincount(given.labels) * np.r_[1.7, np.ones(len(classes) - 1)]
                given.class_shares = shares / shares.sum()
            yield Case(name, kind, features, given, words if features == "minilm" else None)


def losses(case: Case, names: list[str]) -> Iterator[dict[str, object]]:
    """Yield the points that each figure loses, for each value that is tried."""
    model = case.model(DEFAULTS)
    usual = [*case.figures(model)]
    for name in names:
        for value in TRIED[name]:
            settings = replace(DEFAULTS, **{name: value})
            other = replace(model, settings=settings) if name in AFTER_FITTING else None
            other = other or case.model(settings)
            is_same = name in GATES and all(
                np.array_equal(getattr(model, part), getattr(other, part))
                for part in ("out_of_sample", "training_targets")
            )
            found = usual if is_same else case.figures(other)
            for (checks, figure, before), (*_, after) in zip(usual, found, strict=True):
                yield {
                    "setting": name,
                    "tried": value,
                    "labels": case.kind,
                    "checks": checks,
                    "figure": figure,
                    "case": f"{case.name}, {case.kind}, {case.features}",
                    "loss": 100 * (before - after),
                }


def worth(found: pd.DataFrame) -> pd.DataFrame:
    """Return for each value tried its greatest mean loss and gain, and its loss in any one case."""
    keys = ["setting", "tried"]
    means = found.groupby([*keys, "labels", "checks", "figure"], as_index=False)["loss"].mean()
    table = means.loc[means.groupby(keys)["loss"].idxmax()].set_index(keys)
    table["greatest gain"] = -means.groupby(keys)["loss"].min()
    table["worst case"] = found.groupby(keys)["loss"].max()
    table.insert(0, "value", [getattr(DEFAULTS, name) for name, _ in table.index])
    return table.rename(columns={"loss": "worth"}).reset_index()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", default=[*TRIED])
    parser.add_argument("--only", nargs="*", default=[*suite.TUNED, *suite.HELD_OUT])
    arguments = parser.parse_args()
    with scratch_workspace():
        every = (case for name in arguments.only for case in cases(name))
        found = pd.DataFrame([row for case in every for row in losses(case, arguments.settings)])
    show("What each setting is worth, in points", worth(found), 2)
