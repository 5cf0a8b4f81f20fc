"""Groups of copies and near-copies, found in time that is nearly linear in the texts."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import regex
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from noisyag_core.stats.counts import NONE

_WORD = regex.compile(r"\w+|\p{So}")
_NUMBER = re.compile(r"\d+")
_SHORTEST, _LONGEST = 20, 20_000
"""A text with fewer or more letters has only exact copies."""
_TYPO, _FREE_LETTERS, _LETTERS_AN_EDIT = 2, 40, 6
"""Near-copies differ by a typo, and by one more edit for every few letters past the first."""
_WINDOW = 3
_TEMPLATE = 25
"""A chain of more spellings than this was made by filling in a template, and is no group."""


def near_copies(texts: Sequence[str], field_break: str | None = None) -> np.ndarray:
    """A number for each group of near-copies, in the order of appearance. An empty text has -1.

    Letter case, punctuation and spaces do not count. Beyond those, two texts may differ by a few
    inserted or deleted letters. Only texts that lie close in some sorted order are compared
    (Hernández and Stolfo's sorted neighbourhood).

    Args:
        field_break: Joins the parts of a text that has several. Each part must be a near-copy.

    Example:
        >>> near_copies(["Where is my new card now?", "Hi", "where is my new crad now", ""])
        array([ 0,  1,  0, -1])
    """
    parts = (text.split(field_break) if field_break else [text] for text in texts)
    spelled = pd.Series(["\n".join(map(_spelling, each)) for each in parts], dtype=object)
    codes, spellings = pd.factorize(spelled.where(spelled != ""))
    distinct = spellings.to_numpy()
    pairs = [pair for pair in _candidates(distinct) if _are_near(*distinct[[*pair]])]
    groups = linked(len(distinct), np.array(pairs, int).reshape(-1, 2))
    return np.append(groups, NONE)[codes]


def linked(count: int, pairs: np.ndarray, exact: np.ndarray | None = None) -> np.ndarray:
    """Numbers the groups that pairs of positions form, in the order of appearance.

    Args:
        exact: A number that exact copies share. They stay together, however many they are.
    """
    exact = np.arange(count) if exact is None else exact
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(exact[pairs].T)), shape=(count, count))
    groups = connected_components(graph, directed=False)[1]
    is_template = np.bincount(groups)[groups] > _TEMPLATE
    return pd.factorize(np.where(is_template, count + np.arange(count), groups)[exact])[0]


def _spelling(text: str) -> str:
    """Its words in lower case, or the text itself if it has none."""
    return " ".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold())) or text.strip()


def _allowed(letters: np.ndarray | int) -> np.ndarray:
    edits = _TYPO + np.maximum(letters - _FREE_LETTERS, 0) // _LETTERS_AN_EDIT
    return np.where((letters >= _SHORTEST) & (letters <= _LONGEST), edits, 0)


def _candidates(texts: np.ndarray) -> set[tuple[int, int]]:
    """The pairs of neighbours in any of the orders that are near enough as whole texts."""
    letters = np.fromiter(map(len, texts), int, len(texts))
    found: set[tuple[int, int]] = set()
    for keys in _sort_keys(texts):
        order = np.array(sorted(range(len(texts)), key=keys.__getitem__), int)
        for gap in range(1, _WINDOW + 1):
            pairs = np.sort(np.column_stack([order[:-gap], order[gap:]]))
            allowed = _allowed(letters[pairs].min(1))
            is_possible = (np.ptp(letters[pairs], axis=1) <= allowed) & (allowed > 0)
            pairs, allowed = pairs[is_possible], allowed[is_possible]
            edits = cpdist(*texts[pairs.T], scorer=Indel.distance)
            found.update(map(tuple, pairs[edits <= allowed].tolist()))
    return found


def _sort_keys(texts: np.ndarray) -> Iterator[list[str]]:
    """An edit spares a text's start or its end. Edits at both spare most of its longest words."""
    yield texts.tolist()
    yield [text[:-200:-1] for text in texts]
    yield [" ".join(sorted(text.split(), key=len, reverse=True)[:12]) for text in texts]


def _are_near(one: str, other: str) -> bool:
    """Another number is another fact, so it weighs as a whole word does."""
    for first, second in zip(one.split("\n"), other.split("\n"), strict=False):
        edits = Indel.distance(first, second)
        if _NUMBER.findall(first) != _NUMBER.findall(second):
            edits += 5
        if edits > _allowed(min(len(first), len(second))):
            return False
    return True
