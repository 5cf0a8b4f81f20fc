"""The words and short phrases of texts in any script, with markup left out.

A *term* is a word, or two words in a row. Chinese, Japanese and Thai do not mark where a word ends,
and Korean joins particles to it. There a term is any run of up to eight characters.
"""

import html
import re
from collections.abc import Iterable
from itertools import combinations
from string import ascii_lowercase
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy import sparse

FEWEST_TEXTS = 5
"""A term that fewer texts hold is not counted."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[^\W_{_UNSPACED}]"
_CHARACTER = regex.compile(rf"(?=\w)[{_UNSPACED}]\p{{M}}*")
_WORD = regex.compile(rf"(?!\p{{M}}){_LETTER}+(?:'t\b)?|\p{{So}}")
_TOKEN = regex.compile(
    rf"{_WORD.pattern}|{_CHARACTER.pattern}|'(?:s|d|m|ll|re|ve)\b|\S|(?<!{_LETTER}) "
)
"""A word, a character of an unspaced script, or else what ends a phrase: the ending of "it's", a
mark, or a space between such characters."""
_LONGEST_PHRASE, _LONGEST_RUN = 2, 8

# Every branch of these two starts with a plain character, which lets the search skip ahead.
_HALF_ENTITY = re.compile(
    r"(?:#\d+|quot|amp|lt|gt|nbsp|rsquo|lsquo|rdquo|ldquo|mdash|ndash|hellip);"
)
_MARKUP = re.compile(
    r"""<(?is:(script|style)\b.*?</\1> | !--.*?--> | /?[a-z!?][^<>]*(?:>|$))  # HTML and XML
    | \[/?(?i:[biu]|url|img|quote|code|color|size|font|list)(?:=[^]]*)?\]     # BBCode
    | \]\([^\s()]*[./][^()]*\)                                                # A Markdown link
    | https?://[!-~]+ | www\.[!-~]+                                           # An address
    | \\(?:(?:begin|end)\{\w+\} | [a-z]+(?=\{) | [nrt](?![a-z]))?             # LaTeX, and escapes
    """,
    re.VERBOSE,
)


def without_markup(text: str) -> str:
    """Remove tags, addresses and entities, even those that were escaped twice or cut in half."""
    if ";" in text:
        text = _HALF_ENTITY.sub(_completed, html.unescape(text).replace(" #39;", "'"))
    return _MARKUP.sub(" ", html.unescape(text))


def _completed(entity: re.Match) -> str:
    """Give an entity back its ampersand, unless it has one or is only the end of a word."""
    before = entity.string[entity.start() - 1 : entity.start()]
    return entity[0] if before == "&" or before.isalpha() else f"&{entity[0]}"


def folded(text: str) -> str:
    """Return the one spelling under which a word is counted and searched for."""
    return normalize("NFC", text).lower().replace("’", "'")


class Terms(NamedTuple):
    """Which texts hold which terms.

    Attributes:
        names: The terms, in lower case.
        held: Ones and zeros, shaped (texts, terms).
    """

    names: np.ndarray
    held: sparse.csr_array


def terms_of(texts: Iterable[str]) -> Terms:
    """Find the terms that occur `FEWEST_TEXTS` times or more, and the texts that hold each."""
    cleaned = pa.array(map(without_markup, texts), pa.large_string())
    rows, codes, tokens = _tokenised(cleaned)
    is_word = np.array([bool(_WORD.match(token)) for token in tokens], bool)
    is_character = np.array([bool(_CHARACTER.match(token)) for token in tokens], bool)
    longest = (_LONGEST_PHRASE * is_word + _LONGEST_RUN * is_character)[codes]
    goes_on = np.append((np.diff(longest) == 0) & (np.diff(rows) == 0), False)
    endings = np.where(is_word, " " + tokens, tokens)

    # Each round adds the next token to the terms that are still common enough. The first starts
    # from one empty term, at every token.
    ends, names, blocks = np.flatnonzero(longest), [np.array([""], object)], []
    found = np.zeros_like(ends)
    for length in range(1, _LONGEST_RUN + 1):
        found, pairs = pd.factorize(found * len(tokens) + codes[ends])
        is_common = np.bincount(found) >= FEWEST_TEXTS
        start, last = np.divmod(pairs[is_common], len(tokens))
        names.append(names[-1][start] + (endings if length > 1 else tokens)[last])
        is_kept = is_common[found]
        ends, found = ends[is_kept], (np.cumsum(is_common) - 1)[found[is_kept]]
        shape = len(cleaned), len(last)
        blocks.append(sparse.csr_array((np.ones(len(ends), bool), (rows[ends], found)), shape))
        grows = goes_on[ends] & (longest[ends] > length)
        ends, found = ends[grows] + 1, found[grows]
    terms = np.concatenate(names[1:])
    is_telling = ~pd.Index(terms).isin([*ascii_lowercase])
    return Terms(terms[is_telling], sparse.hstack(blocks, "csr", np.int32)[:, is_telling])


def _tokenised(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the text and the code of every token in turn, and the token behind each code.

    Arrow splits at the spaces, so the slower pattern reads each distinct piece only once.
    """
    pieces = pc.utf8_split_whitespace(texts)
    coded = pieces.flatten().dictionary_encode()
    split = [_TOKEN.findall(f"{folded(piece)} ") for piece in coded.dictionary.to_pylist()]
    lists = pa.array(split, pa.list_(pa.large_string()))
    tokens = lists.flatten().dictionary_encode()
    by_piece = pa.LargeListArray.from_arrays(lists.offsets, tokens.indices).take(coded.indices)
    rows = pc.list_parent_indices(pieces).take(pc.list_parent_indices(by_piece)).to_numpy()
    return rows, by_piece.flatten().to_numpy(), np.array(tokens.dictionary.to_pylist(), object)


def is_unspaced(term: str) -> bool:
    return bool(_CHARACTER.match(term))


def parts_of(term: str) -> set[str]:
    """Return the terms that a term holds, with itself."""
    if is_unspaced(term):
        return {term[start:end] for start, end in combinations(range(len(term) + 1), 2)}
    return {term, *term.split()}


def distinct(terms: Iterable[str]) -> list[str]:
    """Keep each term that neither holds an earlier one nor is a part of it."""
    kept: dict[str, None] = {}
    inside: set[str] = set()
    for term in terms:
        if term not in inside and kept.keys().isdisjoint(parts := parts_of(term)):
            kept[term] = None
            inside |= parts
    return [*kept]


def whole_words(terms: Iterable[str]) -> regex.Pattern:
    """Compile a pattern that finds any of the terms, but not inside a longer word."""
    escaped = (regex.escape(term, literal_spaces=True) for term in sorted(terms, key=len)[::-1])
    either = "|".join(escaped).replace(" ", r"\s+").replace("'", "['’]")
    edge = rf"(?!(?<={_LETTER}){_LETTER})"
    return regex.compile(f"{edge}({either}){edge}", regex.IGNORECASE)


def highlighted(text: str, terms: Iterable[str], longest: int = 240) -> list[tuple[str, bool]]:
    """Cut a text down to the part around its first term, in stretches that are terms or not."""
    text, pattern = normalize("NFC", " ".join(without_markup(text).split())), whole_words(terms)
    first = pattern.search(text)
    start = first.start() - longest // 3 if first and first.end() > longest * 2 // 3 else 0
    shown = "…" * (start > 0) + text[start : start + longest] + "…" * (len(text) > start + longest)
    return [(part, place % 2 == 1) for place, part in enumerate(pattern.split(shown))]
