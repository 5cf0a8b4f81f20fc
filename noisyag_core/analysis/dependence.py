"""`analyse_dependence`, and its result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.patterns import Patterns, is_gold_fair, is_random, patterns_of
from noisyag_core.data import vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder, load_dataset
from noisyag_core.data.vectors import TFIDF, Features, features_note, named, need_features
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import KINDS, SYNTHETIC, label_set, phrase, twin_name
from noisyag_core.labels.synthetic import strength_of
from noisyag_core.labels.types import GOLD, LabelSet, Truth, Variant
from noisyag_core.results import Result, plain
from noisyag_core.stats import significance, synthesis
from noisyag_core.stats.counts import NONE, count_pairs, row_shares
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.patterns import Contrast
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.significance import (
    PER_CLUSTER,
    Permutation,
    TTest,
    label_tables,
    within_classes,
)
from noisyag_core.wording import figure, scientific
from noisyag_core.workspace import storage

MOST_CLUSTERS = 50
ON_SLIDER = range(2, 13)


@dataclass(frozen=True, repr=False)
class DependenceResult(Result):
    """Whether mistakes depend on the text, and on which words.

    Attributes:
        clusters: Each tested item's cluster within its class, or -1.
        label_seed: Drew the tested labels, and draws those that they are compared with.
        twin_labels: The draw of `against` that `twin_tables` counts.
        words: The triggers and their patterns, unless the items have only vectors.
        contrast: The labels beside another set, if one was named.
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
    words: Patterns | None
    contrast: Contrast | None

    @property
    def tested_classes(self) -> list[int]:
        return np.flatnonzero(self.tables.any(axis=(1, 2))).tolist()

    @property
    def finding(self) -> str:
        return self.findings[0]

    @cached_property
    def strength(self) -> Interval | None:
        """The strength of the borderline noise that is most like these labels."""
        return strength_of(self.label_set, self.features)

    @property
    def findings(self) -> list[str]:
        """The verdict, and then the evidence for it. Patterns are a verdict of their own."""
        name, words = phrase(self.label_set.name), self.words
        if is_random(self.label_set):
            found = [messages.dependence.by_construction(name)]
        elif words and words.patterns and self.permutation.p is not None:
            found = [words.finding, messages.dependence.evidence(self.permutation)]
        elif words and (words.patterns or words.basis == "votes"):
            found = [words.finding]
        else:
            found = [self.permutation.finding(name)]
        depends = self.permutation.rejects or (words and words.basis == "gold" and words.patterns)
        if depends and not is_random(self.label_set) and self.strength:
            found.append(messages.dependence.strength(self.strength))
        return found

    @property
    def coverage(self) -> str:
        tested, items = int(self.tables.sum()), len(self.clusters)
        return messages.dependence.coverage(tested, items, self.truth.name, self.against)

    def table(self) -> pd.DataFrame:
        """Each tested class's distances `h` and `s`, and its `effect`."""
        test, effects, tested = self.t_test, self.permutation.effect_by_class, self.tested_classes
        columns = {"h": test.h_by_class, "s": test.s_by_class, "effect": effects}
        classes = self.label_set.dataset.class_names(np.array(tested, int))
        return pd.DataFrame({"class": classes} | {n: each[tested] for n, each in columns.items()})

    def strongest(self, count: int) -> list[int]:
        """The tested classes whose labels depend most on the text."""
        return sorted(self.tested_classes, key=lambda c: -self.permutation.effect_by_class[c])[
            :count
        ]

    def texts(self, code: int, number: int, label: int, *, of_twin: bool = False) -> pd.DataFrame:
        """Return the items of one cluster of a class that got a label."""
        labels = self.twin_labels if of_twin else self.label_set.labels
        is_in = (self.truth.labels == code) & (self.clusters == number) & (labels == label)
        return self.label_set.dataset.shown(np.flatnonzero(is_in))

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
        labels, test, words = self.label_set, self.t_test, self.words
        classes, tested = labels.dataset.classes, self.tested_classes
        shares = [[v if np.isfinite(v).all() else None for v in c] for c in row_shares(self.tables)]
        content = {
            "labels": labels.name,
            "against": self.against,
            "reference": self.truth.name,
            "classes": classes,
            "t_test": {"h": test.h, "s": test.s, "p": test.p},
            "permutation": {"p": self.permutation.p, "effect": self.permutation.effect},
            "strength": self.strength,
            "vectors": {classes[code]: shares[code] for code in tested},
            "by_class": {
                classes[code]: {
                    "h": test.h_by_class[code],
                    "s": test.s_by_class[code],
                    "effect": self.permutation.effect_by_class[code],
                    "sizes": self.tables[code].sum(1),
                }
                for code in tested
            },
            "triggers": words.table() if words else [],
            "triggers_basis": words and words.basis,
            "topics": words.rows() if words else [],
            "contrast": self.contrast and self.contrast.table(),
            "against_gold": words and (doubt := words.against_gold) and doubt.summary(),
            "notes": self.notes,
        }
        return plain(content)


def analyse_dependence(
    dataset: Dataset | str,
    labels: str,
    *,
    against: str | None = None,
    beside: str | None = None,
    features: Features = TFIDF,
    clusters: int = 5,
    seed: int = 0,
    label_seed: int | None = None,
) -> DependenceResult:
    """Test whether a label set's mistakes depend on the text, and find the words behind them.

    Args:
        dataset: A dataset, or its name.
        labels: The label set to test.
        against: The synthetic noise of the paper's t-test. By default, the labels' own twin.
        beside: Another label set to compare the words with, or `peers` for an annotator's peers.
        features: `tfidf`, an encoder such as `minilm`, or your own vectors.
        clusters: The k-means clusters in each class.
        seed: Draws the clusters and the shuffles.
        label_seed: Draws the label sets. By default, `seed`.

    Returns:
        A result whose `table()` has a row for each class, and whose `words.table()` one for each
        word.

    Example:
        >>> noisyag.analyse_dependence("demo", "med").summary()["permutation"]["p"] < 0.01
        True
    """
    dataset = load_dataset(dataset)
    need_features(dataset, features := named(dataset, features), "The dependence test")
    if not 2 <= clusters <= MOST_CLUSTERS:
        raise InputError(f"Cannot make {clusters} clusters a class. Use 2 to {MOST_CLUSTERS}.")
    label_seed = seed if label_seed is None else label_seed
    tested = label_set(dataset, labels, label_seed)
    words = patterns_of(tested, None if features == TFIDF else features)
    classed, notes = _known_classes(tested), [*tested.notes, *features_note(dataset, features)]
    true, classes = classed.labels, len(dataset.classes)
    has_gold = (true != NONE).any()
    if not can_be_tested(tested, words):
        raise InputError(messages.dependence.needs_truth())
    if words and words.basis != "gold":
        notes.append(messages.dependence.without_gold(words.basis))
    if beside and not words:
        raise InputError("Two label sets are compared by their words, so the items need texts.")
    contrast = words.beside(beside, label_seed) if words and beside else None
    found = np.where(
        tested.labels != NONE, _clusters(dataset, true, features, clusters, seed), NONE
    )
    enough = np.bincount(true[found != NONE], minlength=classes) >= PER_CLUSTER * clusters
    found[~enough[true]] = NONE
    if has_gold and not enough.all():
        names, fewest = dataset.class_names(np.flatnonzero(~enough)), PER_CLUSTER * clusters
        notes.append(messages.dependence.left_out([*names], fewest, clusters))
    tables = label_tables(true, found, tested.labels, (classes, clusters, classes))
    against = against or twin_name(tested.name)
    t_test, twin = _t_test(tested, true, against, label_seed, found, tables)
    if t_test.p is None and enough.any():
        notes.append(messages.dependence.t_test_undefined(against))
    permutation = significance.permutation_test(tables, stream(seed, "permutation"))
    if words and words.test and not enough.any():
        permutation = words.test
    twin_tables = label_tables(true, found, twin, tables.shape)
    return DependenceResult(
        label_set=tested,
        truth=classed,
        against=against,
        label_seed=label_seed,
        clusters=found,
        tables=tables,
        twin_tables=twin_tables,
        t_test=t_test,
        permutation=permutation,
        notes=tuple(notes),
        twin_labels=twin,
        features=features,
        words=words,
        contrast=contrast,
    )


def can_be_tested(labels: LabelSet, words: Patterns | None) -> bool:
    """Whether anything shows which labels are wrong: gold, or whatever gave the `words`."""
    return bool(words or (_known_classes(labels).labels != NONE).any())


def _known_classes(labels: LabelSet) -> Truth:
    """Return the classes to cluster by: gold that was not picked for a reason, or else none.

    A consensus or a model would not do. Its own mistakes gather in clusters, so that even random
    flips would seem to depend on the text.
    """
    dataset = labels.dataset
    if labels.source:
        return labels.source
    if is_gold_fair(dataset, fewest=1) or labels.name == GOLD:
        return labels.measured
    return Truth.of(GOLD, np.full(len(dataset), NONE), labels.labels, len(dataset.classes))


def _clusters(dataset: Dataset, true: np.ndarray, name: str, count: int, seed: int) -> np.ndarray:
    """Return each item's k-means cluster within its class, the largest first, or -1."""
    if (true == NONE).all():
        return true

    def compute() -> dict[str, np.ndarray]:
        known = np.where(vectors.covered(dataset, name), true, NONE)
        return {"clusters": within_classes(vectors.features(dataset, name), known, count, seed)}

    key = storage.fingerprint(true, vectors.feature_key(name), count, seed)
    found = storage.cached(cache_folder(dataset) / f"clusters-{key}.safetensors", compute)
    return found["clusters"].astype(np.int64)


def _t_test(
    tested: LabelSet,
    true: np.ndarray,
    against: str,
    seed: int,
    clusters: np.ndarray,
    tables: np.ndarray,
) -> tuple[TTest, np.ndarray]:
    """Return the test, and the labels of its fixed draw. Draw 0 is left to the tested labels."""

    def draw(number: int) -> np.ndarray:
        if against == twin_name(tested.name):  # Flipped from the very classes that were clustered.
            counts = count_pairs(true, tested.labels, len(tables))
            rng = stream(seed, "twin", number)
            return synthesis.flip_by_matrix(true, row_shares(counts), rng)
        return label_set(tested.dataset, against, Variant(seed, number)).labels

    draws = [draw(number + 1) for number in range(significance.DRAWS + 1)]
    fixed, *fresh = (label_tables(true, clusters, labels, tables.shape) for labels in draws)
    return significance.t_test(tables, fixed, fresh), draws[0]
