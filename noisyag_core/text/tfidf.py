"""TF-IDF for any script."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from noisyag_core.errors import InputError
from noisyag_core.text import FIELD_BREAK

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+|\p{{So}}")
_FITTED_ON = 50_000


def words(text: str) -> list[str]:
    """Words and emoji. In a script without spaces, each character is a word."""
    return _WORD.findall(text.casefold())


def terms(text: str) -> list[str]:
    """Words, and pairs of neighbouring words. Those of an item's second text start with `2:`."""
    found = []
    for number, field in enumerate(text.split(FIELD_BREAK), 1):
        single = words(field)
        own = [*single, *map(" ".join, pairwise(single))]
        found += own if number == 1 else [f"{number}:{term}" for term in own]
    return found


@dataclass(frozen=True)
class Tfidf:
    """Unlike `TfidfVectorizer`, it keeps the terms that most texts have, and is stored as JSON."""

    vocabulary: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[str], size: int) -> "Tfidf":
        """Keep the `size` terms that most texts have, judged on evenly spaced texts."""
        texts = texts[:: -(-len(texts) // _FITTED_ON)]
        if not any(map(words, texts)):
            raise InputError("The texts hold no words. Check which column was taken as the text.")
        counter = CountVectorizer(analyzer=terms, binary=True, dtype=np.int32)
        counts = np.asarray(counter.fit_transform(texts).sum(0)).ravel()
        repeated = int((counts > 1).sum())
        kept = np.argsort(-counts, kind="stable")[: min(size, max(repeated, 2000))]
        idf = np.log((1 + len(texts)) / (1 + counts[kept])) + 1
        names = sorted(counter.vocabulary_)
        return cls([names[term] for term in kept], idf.astype(np.float32))

    def transform(self, texts: Sequence[str]) -> sparse.csr_matrix:
        counter = CountVectorizer(analyzer=terms, vocabulary=self.vocabulary, dtype=np.float32)
        matrix = counter.transform(texts)
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalize(matrix, copy=False)
