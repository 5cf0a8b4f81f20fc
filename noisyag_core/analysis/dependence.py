"""`analyse_dependence`, and its result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.topics import Topic, cluster, top_words, troubled, without_markup
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import load_dataset
from noisyag_core.data.vectors import TFIDF, Features, features_note, named, need_features
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, voting
from noisyag_core.labels.label_sets import KINDS, SYNTHETIC, label_set, parse, phrase, twin_name
from noisyag_core.labels.synthetic import strength_of
from noisyag_core.labels.types import GOLD, Draw, LabelSet, Truth
from noisyag_core.results import Result, plain
from noisyag_core.stats import significance, synthesis
from noisyag_core.stats.counts import NONE, count_pairs, row_shares, share, wilson
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.significance import PER_CLUSTER, Permutation, TTest, label_tables
from noisyag_core.wording import figure, quoted, scientific

MOST_CLUSTERS = 50
ON_SLIDER = range(2, 13)


@dataclass(frozen=True, repr=False)
class DependenceResult(Result):
    """Whether the clusters of each class are labelled differently.

    Attributes:
        clusters: Each tested item's cluster within its class, or -1.
        label_seed: Drew the tested labels, and draws those that they are compared with.
        twin_labels: The draw of `against` that `twin_tables` counts.
    """

    label_set: LabelSet
    truth: Truth
    against: str
    label_seed: int
    clusters: np.ndarray
    tables: np.ndarray
    twin_tables: np.ndarray
    t_test: TTest
    permutation: Permutation
    notes: tuple[str, ...]
    twin_labels: np.ndarray
    features: str

    @property
    def tested_classes(self) -> list[int]:
        return np.flatnonzero(self.tables.any(axis=(1, 2))).tolist()

    @property
    def _is_random(self) -> bool:
        """Whether a program flipped the labels without a look at their texts."""
        kind = KINDS[parse(self.label_set.name).kind]
        return kind.simulated and not kind.needs_texts

    @property
    def finding(self) -> str:
        name = phrase(self.label_set.name)
        if self._is_random and self.tested_classes:
            return messages.dependence.by_construction(name)
        return self.permutation.finding(name, self.truth.name == GOLD)

    @cached_property
    def strength(self) -> Interval | None:
        """That of the borderline noise which is most like these labels."""
        return strength_of(self.label_set, self.features)

    @cached_property
    def topics(self) -> list[Topic]:
        """Where the mistakes gather. None, unless the permutation test finds dependence."""
        if self._is_random or not self.permutation.rejects:
            return []
        return troubled(self.tables, lambda code: [", ".join(w[:4]) for w in self._words(code)], 3)

    @property
    def findings(self) -> list[str]:
        """The worst topic, the verdict, and the size of the effect."""
        classes, by_gold = self.label_set.dataset.classes, self.truth.name == GOLD
        lead = [
            messages.dependence.topic(found=topic, classes=classes, by_gold=by_gold)
            for topic in self.topics[:1]
        ]
        size = [messages.dependence.strength(self.strength)] if self.strength else []
        return [*lead, self.finding, *size]

    @property
    def coverage(self) -> str:
        tested, items = int(self.tables.sum()), len(self.clusters)
        return messages.dependence.coverage(tested, items, self.truth.name, self.against)

    def table(self) -> pd.DataFrame:
        """Each tested class's distances `h` and `s`, and its `effect`."""
        test, effects = self.t_test, self.permutation.effect_by_class
        columns = {"h": test.h_by_class, "s": test.s_by_class, "effect": effects}
        table = pd.DataFrame({"class": self.label_set.dataset.classes, **columns})
        return table.iloc[self.tested_classes]

    def strongest(self, count: int) -> list[int]:
        """The tested classes whose labels depend most on the text."""
        return sorted(self.tested_classes, key=lambda c: -self.permutation.effect_by_class[c])[
            :count
        ]

    def members(self, code: int, number: int) -> np.ndarray:
        return np.flatnonzero((self.truth.labels == code) & (self.clusters == number))

    def rows(self, code: int, number: int, label: int | None, of_twin: bool = False) -> np.ndarray:
        rows, labels = self.members(code, number), self._labels(of_twin)
        return rows if label is None else rows[labels[rows] == label]

    def texts(
        self, code: int, number: int, label: int | None = None, *, of_twin: bool = False
    ) -> pd.DataFrame:
        dataset, rows = self.label_set.dataset, self.rows(code, number, label, of_twin)
        labels = dataset.class_names(self._labels(of_twin)[rows])
        return dataset.shown(rows).assign(label=labels)

    def _labels(self, of_twin: bool) -> np.ndarray:
        return self.twin_labels if of_twin else self.label_set.labels

    @cached_property
    def examples(self) -> list[list[str]]:
        """For each topic, its two wrongly labelled texts that hold most of its words."""
        return [self._examples(topic)[:2] for topic in self.topics]

    def _examples(self, topic: Topic) -> list[str]:
        rows = self.rows(topic.code, topic.number, topic.label)[:200]
        texts = self.label_set.dataset.items["text"].iloc[rows].tolist()
        words = topic.words.split(", ")
        different = {text[:20].casefold(): text for text in map(without_markup, texts)}.values()
        found = sorted(different, key=lambda t: -sum(w in t[:170].casefold() for w in words))
        return [*filter(None, found)]

    @cached_property
    def _words(self) -> Callable[[int], list[list[str]]]:
        def words(code: int) -> list[list[str]]:
            members = [self.members(code, number) for number in range(self.tables.shape[1])]
            return top_words(self.label_set.dataset, members)

        return cache(words)

    def cluster_names(self, code: int) -> list[str]:
        """Each cluster of a class, by its number and its top words."""
        return [
            f"{number}. {', '.join(words[:3])}" if words else f"Cluster {number}"
            for number, words in enumerate(self._words(code), 1)
        ]

    def cluster_title(self, code: int, number: int, label: int | None = None) -> str:
        classes, words = self.label_set.dataset.classes, ", ".join(self._words(code)[number][:3])
        about = f"about {quoted(words)}" if words else f"in cluster {number + 1}"
        return f"{classes[code]} {about}" + (
            "" if label is None else f", labelled {classes[label]}"
        )

    def describe(self, code: int) -> pd.DataFrame:
        """The top words, the size and the noise rate of each cluster of a class."""
        sizes = self.tables[code].sum(1)
        low, high = wilson(wrong := sizes - self.tables[code][:, code], sizes)
        columns = {
            "cluster": np.arange(len(sizes)) + 1,
            "top words": [*map(", ".join, self._words(code))],
            "items": sizes,
            "wrong": share(wrong, sizes),
        }
        return pd.DataFrame(columns | {"low": low, "high": high})

    @cached_property
    def against_each_kind(self) -> pd.DataFrame:
        """The t-test against each kind of synthetic noise, as in the paper's Tables 8 to 10."""
        classes, tested = self.label_set.dataset.classes, self.tested_classes
        table = pd.DataFrame({"h / s": ["All classes", *(classes[c] for c in tested), "p-value"]})
        for kind in SYNTHETIC:
            name = f"{kind}:{self.label_set.name}"
            if KINDS[kind].needs_texts and not self.label_set.dataset.has_texts:
                continue
            clustered = self.label_seed, self.clusters, self.tables
            try:
                test, _ = _t_test(self.label_set, self.truth.labels, name, *clustered)
            except InputError:  # Its rate or its strength is not known.
                continue
            pairs = [(test.h, test.s), *((test.h_by_class[c], test.s_by_class[c]) for c in tested)]
            cells = [f"{figure(h, 4)} / {figure(s, 4)}" for h, s in pairs]
            table[KINDS[kind].title] = [*cells, scientific(test.p)]
        return table

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag dependence --json` prints them."""
        labels, test = self.label_set, self.t_test
        classes, tested = labels.dataset.classes, self.tested_classes
        vectors = [
            [v if np.isfinite(v).all() else None for v in c] for c in row_shares(self.tables)
        ]
        content = {
            "labels": labels.name,
            "against": self.against,
            "reference": self.truth.name,
            "classes": classes,
            "t_test": {"h": test.h, "s": test.s, "p": test.p},
            "permutation": {"p": self.permutation.p, "effect": self.permutation.effect},
            "strength": self.strength,
            "vectors": {classes[code]: vectors[code] for code in tested},
            "by_class": {
                classes[code]: {
                    "h": test.h_by_class[code],
                    "s": test.s_by_class[code],
                    "effect": self.permutation.effect_by_class[code],
                    "sizes": self.tables[code].sum(1),
                }
                for code in tested
            },
            "topics": [
                {"class": classes[each.code], "label": classes[each.label], "share": each.share}
                | {name: getattr(each, name) for name in ("words", "items", "mistakes", "usual")}
                for each in self.topics
            ],
            "notes": self.notes,
        }
        return plain(content)


def analyse_dependence(
    dataset: Dataset | str,
    labels: str,
    *,
    against: str | None = None,
    features: Features = TFIDF,
    clusters: int = 5,
    seed: int = 0,
    label_seed: int | None = None,
) -> DependenceResult:
    """Test whether a label set's mistakes depend on the text.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to test.
        against: The synthetic noise of the paper's t-test. By default, the labels' own twin.
        features: `tfidf`, an encoder such as `minilm`, or your own vectors.
        clusters: The k-means clusters in each class.
        seed: Draws the clusters and the shuffles.
        label_seed: Draws the label sets. By default, `seed`.

    Returns:
        A result whose `table()` has a row for each class.

    Example:
        >>> noisyag.analyse_dependence("demo", "med").summary()["permutation"]["p"] < 0.01
        True
    """
    dataset = load_dataset(dataset)
    need_features(dataset, features := named(dataset, features), "The dependence test")
    if not 2 <= clusters <= MOST_CLUSTERS:
        raise InputError(f"Cannot make {clusters} clusters a class. Use 2 to {MOST_CLUSTERS}.")
    label_seed = seed if label_seed is None else label_seed
    tested, classed, notes = _testable(label_set(dataset, labels, label_seed), label_seed)
    notes += features_note(dataset, features)
    true, classes = classed.labels, len(dataset.classes)
    found = np.where(tested.labels != NONE, cluster(dataset, true, features, clusters, seed), NONE)
    enough = np.bincount(true[found != NONE], minlength=classes) >= PER_CLUSTER * clusters
    found[~enough[true]] = NONE
    if not enough.all():
        names, fewest = dataset.class_names(np.flatnonzero(~enough)), PER_CLUSTER * clusters
        notes.append(messages.dependence.left_out([*names], fewest, clusters))
    tables = label_tables(true, found, tested.labels, (classes, clusters, classes))
    against = against or twin_name(tested.name)
    t_test, twin = _t_test(tested, true, against, label_seed, found, tables)
    if t_test.p is None and enough.any():
        notes.append(messages.dependence.t_test_undefined(against))
    permutation = significance.permutation_test(tables, stream(seed, "permutation"))
    twin_tables = label_tables(true, found, twin, tables.shape)
    tests = t_test, permutation, tuple(notes)
    return DependenceResult(
        tested, classed, against, label_seed, found, tables, twin_tables, *tests, twin, features
    )


def _testable(labels: LabelSet, seed: int) -> tuple[LabelSet, Truth, list[str]]:
    """The labels to test, and their true classes.

    Those are never a consensus that the labels are part of. Nor do they come from a model, whose
    guesses follow the text by construction.
    """
    dataset = labels.dataset
    if labels.source:
        return labels, labels.truth, list(labels.notes)
    has_overlap = voting.voters(dataset).enough_overlap
    is_even = dataset.gold_is == "random" and not dataset.weights
    is_sample = is_even and (dataset.gold != NONE).any() and not has_overlap
    if sampling.gold_suffices(dataset) or is_sample or labels.name == GOLD:
        return labels, labels.measured, list(labels.notes)
    if not has_overlap:
        raise InputError(messages.dependence.needs_truth())
    notes: list[str] = [messages.dependence.by_others()]
    if labels.pooled != "no":
        notes.append(messages.dependence.one_vote(phrase(labels.name)))
        labels = label_set(dataset, "random", seed)
    true = voting.dawid_skene_of(dataset).labels()
    if labels.votes is not None:
        true = np.append(voting.others_consensus(dataset), NONE)[labels.votes]
    reference = Truth.of("the others' consensus", true, labels.labels, len(dataset.classes))
    return labels, reference, notes


def _t_test(
    tested: LabelSet,
    true: np.ndarray,
    against: str,
    seed: int,
    clusters: np.ndarray,
    tables: np.ndarray,
) -> tuple[TTest, np.ndarray]:
    """The test, and the labels of its fixed draw. Draw 0 is left to the tested labels."""

    def draw(number: int) -> np.ndarray:
        if against == twin_name(tested.name):  # Flipped from the very classes that were clustered.
            counts = count_pairs(true, tested.labels, len(tables))
            rng = stream(seed, "twin", number)
            return synthesis.flip_by_matrix(true, row_shares(counts), rng)
        return label_set(tested.dataset, against, Draw(seed, number)).labels

    draws = [draw(number + 1) for number in range(significance.DRAWS + 1)]
    fixed, *fresh = (label_tables(true, clusters, labels, tables.shape) for labels in draws)
    return significance.t_test(tables, fixed, fresh), draws[0]
