"""Each class's texts, in clusters of neighbours."""

import html
import re
from collections import Counter
from functools import lru_cache
from itertools import chain

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder
from noisyag_core.data.vectors import covered, feature_key, features
from noisyag_core.stats.clusters import within_classes
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream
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
    shares = []
    for rows in members:
        texts = dataset.items["text"].iloc[sample(rows, 300, stream(0, "words"))]
        found = Counter(chain.from_iterable(map(_telling_words, texts)))
        shares.append({word: texts_with / len(texts) for word, texts_with in found.items()})
    table = pd.DataFrame(shares).fillna(0)
    merits = table * np.log(table.clip(lower=1e-9) / table.mean())
    return [row[row > 0].nlargest(count).index.tolist() for _, row in merits.iterrows()]


@lru_cache(maxsize=20_000)
def _telling_words(text: str) -> tuple[str, ...]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    from noisyag_core.text.tfidf import words

    found = set(words(without_markup(text[:5000]))) - ENGLISH_STOP_WORDS - _ENDINGS
    return tuple(sorted(w for w in found if not w.isdigit() and (len(w) > 1 or not w.isascii())))


def without_markup(text: str) -> str:
    """Scraped texts hold tags, addresses and entities, some escaped twice or cut in half."""
    return _MARKUP.sub(" ", html.unescape(html.unescape(_HALF_ENTITY.sub(r"&\1", text))))
