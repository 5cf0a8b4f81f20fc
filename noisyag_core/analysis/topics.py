"""The topics where mistakes gather: a cluster of one class, and the wrong label that it draws."""

import html
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

import numpy as np
import pandas as pd
from scipy import stats

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.data.vectors import covered, feature_key, features
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.stats.significance import LEVEL, within_classes
from noisyag_core.workspace import storage

_HALF_ENTITY = re.compile(r"(?:(?<![&\w])| (?=#))((?:#\d+|quot|amp|lt|gt|nbsp);)")
_MARKUP = re.compile(r"</?[a-zA-Z!][^<>]*(?:>|$)|\b(?:https?://|www\.)\S+|\\")
_ENDINGS = {"ll", "ve", "don", "didn", "doesn", "isn", "wasn", "com"}
"""What is left of "we'll", "don't" or "Forbes.com" when a text is split into words."""


def cluster(dataset: Dataset, true: np.ndarray, name: str, count: int, seed: int) -> np.ndarray:
    """Each item's k-means cluster within its class, the largest first, or -1."""

    def compute() -> dict[str, np.ndarray]:
        known = np.where(covered(dataset, name), true, NONE)
        return {"clusters": within_classes(features(dataset, name), known, count, seed)}

    key = storage.fingerprint(true, feature_key(name), count, seed)
    found = storage.cached(cache_folder(dataset) / f"clusters-{key}.safetensors", compute)
    return found["clusters"].astype(np.int64)


def top_words(dataset: Dataset, members: list[np.ndarray], count: int = 5) -> list[list[str]]:
    """For each cluster of one class, the words that set it apart from the others."""
    if not members:
        return []
    shares = []
    for rows in members:
        texts = dataset.items["text"].iloc[sample(rows, 300, stream(0, "words"))]
        found = Counter(chain.from_iterable(map(_telling_words, texts)))
        shares.append(pd.Series(found, dtype=float) / len(texts))
    table = pd.concat(shares, axis=1, sort=False).fillna(0)
    merits = table * np.log(table.clip(lower=1e-9).div(table.mean(axis=1), axis=0))
    return [own[own > 0].nlargest(count).index.tolist() for _, own in merits.items()]


@lru_cache(maxsize=20_000)
def _telling_words(text: str) -> tuple[str, ...]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    from noisyag_core.text.tfidf import words

    found = set(words(without_markup(text[:5000]))) - ENGLISH_STOP_WORDS - _ENDINGS
    return tuple(sorted(w for w in found if not w.isdigit() and (len(w) > 1 or not w.isascii())))


def without_markup(text: str) -> str:
    """Scraped texts hold tags, addresses and entities, some escaped twice or cut in half."""
    return _MARKUP.sub(" ", html.unescape(html.unescape(_HALF_ENTITY.sub(r"&\1", text))))


@dataclass(frozen=True)
class Topic:
    """Cluster `number` of the class `code`, of whose `items` some `mistakes` have this `label`.

    Attributes:
        usual: The share of that label in the whole class.
    """

    code: int
    number: int
    label: int
    words: str
    items: int
    mistakes: int
    usual: float

    @property
    def share(self) -> Interval:
        return Interval.wilson(self.mistakes, self.items)


def troubled(tables: np.ndarray, words: Callable[[int], list[str]], most: int) -> list[Topic]:
    """Those with the most mistakes beyond their class's rate, the worst first.

    A topic counts if Fisher's exact test sets it above the rest of its class, with Bonferroni's
    correction for every cluster and every wrong label that occurs.

    Args:
        tables: Counts by class, cluster and label.
        words: Names the clusters of a class.
    """
    wrong = tables.sum(1) * (1 - np.eye(len(tables)))
    code, number, label = np.nonzero((wrong[:, None, :] > 0) & (tables.sum(2, keepdims=True) > 0))
    hits, items = tables[code, number, label], tables.sum(2)[code, number]
    total, in_class = tables.sum((1, 2))[code], wrong[code, label]
    is_real = stats.hypergeom.sf(hits - 1, total, in_class, items) * len(hits) < LEVEL
    usual = in_class / total
    order = [n for n in np.argsort(items * usual - hits, kind="stable") if is_real[n]]
    cells = np.column_stack([code, number, label, items, hits]).astype(int)[order[:most]].tolist()
    return [
        Topic(c, n, given, words(c)[n], size, mistakes, float(usual[place]))
        for place, (c, n, given, size, mistakes) in zip(order, cells, strict=False)
    ]
