"""TF-IDF for any script."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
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
_PIECE = "#"
"""Starts the term for a piece of a word. No word holds it."""
_MOST_UNSEEN = 0.2
"""Pieces are read where a new text's word is more likely than this to be one that no text had.

That chance is Good and Turing's estimate: the share of all uses that go to words used only once.
"""


def words(text: str) -> list[str]:
    """Return the text's words and emoji. In a script without spaces, each character is a word."""
    return _WORD.findall(text.casefold())


def terms(text: str, with_pieces: bool = False) -> list[str]:
    """Return the text's words, its pairs of neighbouring words, and the words' pieces if asked.

    The terms of an item's second text start with `2:`.
    """
    found = []
    for number, field in enumerate(text.split(FIELD_BREAK), 1):
        single = words(field)
        own = [*single, *map(" ".join, pairwise(single))]
        if with_pieces:
            own += [piece for word in single for piece in _pieces(word)]
        found += own if number == 1 else [f"{number}:{term}" for term in own]
    return found


@lru_cache(maxsize=2**16)
def _pieces(word: str) -> list[str]:
    """Return the word's runs of two to four characters, in which `<` and `>` mark its ends."""
    word = f"<{word}>"
    return [
        _PIECE + word[start : start + size]
        for size in (2, 3, 4)
        for start in range(len(word) - size + 1)
    ]


@dataclass(frozen=True)
class Tfidf:
    """Unlike `TfidfVectorizer`, it keeps the terms that most texts have, and is stored as JSON.

    Attributes:
        vocabulary: The term of each column.
        idf: Each term's smoothed inverse document frequency.
    """

    vocabulary: list[str]
    idf: np.ndarray

    @classmethod
    def fit(cls, texts: Sequence[str], size: int) -> "Tfidf":
        """Keep the `size` terms that most texts have, judged on evenly spaced texts.

        Where words seldom come twice, as in a language with many endings, their pieces count too.
        """
        texts = texts[:: -(-len(texts) // _FITTED_ON)]
        if not any(map(words, texts)):
            raise InputError("The texts hold no words. Check which column was taken as the text.")
        names, counts = _document_frequencies(texts, with_pieces=False)
        of_words = counts[[" " not in name for name in names]]
        if (of_words == 1).sum() > _MOST_UNSEEN * of_words.sum():
            names, counts = _document_frequencies(texts, with_pieces=True)
        repeated = int((counts > 1).sum())
        kept = np.argsort(-counts, kind="stable")[: min(size, max(repeated, 2000))]
        idf = np.log((1 + len(texts)) / (1 + counts[kept])) + 1
        return cls([names[term] for term in kept], idf.astype(np.float32))

    def transform(self, texts: Sequence[str]) -> sparse.csr_matrix:
        """Return a row of unit length for each text, shaped (texts, terms)."""
        analyzer = partial(terms, with_pieces=_PIECE in "".join(self.vocabulary))
        counter = CountVectorizer(analyzer=analyzer, vocabulary=self.vocabulary, dtype=np.float32)
        matrix = counter.transform(texts)
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return normalize(matrix, copy=False)


def _document_frequencies(texts: Sequence[str], with_pieces: bool) -> tuple[list[str], np.ndarray]:
    """Return every term in sorted order, and how many of the texts hold it."""
    analyzer = partial(terms, with_pieces=with_pieces)
    counter = CountVectorizer(analyzer=analyzer, binary=True, dtype=np.int32)
    counts = np.asarray(counter.fit_transform(texts).sum(0)).ravel()
    return sorted(counter.vocabulary_), counts
