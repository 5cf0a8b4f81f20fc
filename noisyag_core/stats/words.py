"""The words and short phrases of texts in any script, with markup left out.

A *term* is a word, or two words in a row. Chinese, Japanese and Thai do not mark where a word ends,
and Korean joins particles to it. There a term is any run of up to eight characters.
"""

import html
import re
from collections.abc import Iterable
from itertools import combinations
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
_TOKEN = regex.compile(rf"{_WORD.pattern}|{_CHARACTER.pattern}|\S|(?<!{_LETTER}) ")
"""A word, a character of an unspaced script, or else a mark or a space that ends a phrase."""
_LONGEST_PHRASE, _LONGEST_RUN = 2, 8

_MAY_HOLD_MARKUP = re.compile(r"[<;\\\[/]|www\.")
_HALF_ENTITY = re.compile(r"(?:(?<![&\w])| (?=#))((?:#\d+|quot|amp|lt|gt|nbsp);)")
_MARKUP = re.compile(
    r"""<(script|style)\b.*?</\1> | <!--.*?--> | </?[a-z!?][^<>]*(?:>|$)  # HTML and XML
    | \[/?(?:[biu]|url|img|quote|code|color|size|font|list)(?:=[^]]*)?\]  # BBCode
    | (?<=\])\([^\s()]*[./][^()]*\)                                       # A Markdown link's target
    | (?:https?://|\bwww\.)[!-~]+                                         # An address
    | \\(?:(?:begin|end)\{\w+\} | [a-z]+(?=\{) | (?-i:[nrt](?![a-z])))?   # LaTeX, and escapes
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)


def without_markup(text: str) -> str:
    """Remove tags, addresses and entities, even those that were escaped twice or cut in half."""
    if not _MAY_HOLD_MARKUP.search(text):
        return text
    return _MARKUP.sub(" ", html.unescape(html.unescape(_HALF_ENTITY.sub(r"&\1", text))))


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

    # Each round adds the next token to the terms that are still common enough.
    ends = np.flatnonzero(longest)
    found, names, all_names, blocks = codes[ends], tokens, [], []
    for length in range(1, _LONGEST_RUN + 1):
        is_common = np.bincount(found, minlength=len(names)) >= FEWEST_TEXTS
        ends, found = ends[is_common[found]], found[is_common[found]]
        shape = len(cleaned), len(names)
        held = sparse.csr_array((np.ones(len(ends), bool), (rows[ends], found)), shape)
        is_common &= ~np.isin(names, [*"abcdefghijklmnopqrstuvwxyz", "ll", "ve", "re"])
        all_names.append(names[is_common])
        blocks.append(held[:, is_common])
        grows = goes_on[ends] & (longest[ends] > length)
        ends = ends[grows] + 1
        found, pairs = pd.factorize(found[grows] * len(tokens) + codes[ends])
        names = names[pairs // len(tokens)] + endings[pairs % len(tokens)]
    return Terms(np.concatenate(all_names), sparse.hstack(blocks, "csr", np.int32))


def _tokenised(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the text and the code of every token in turn, and the token behind each code.

    Arrow splits at the spaces, so the slower pattern reads each distinct piece only once.
    """
    pieces = pc.utf8_split_whitespace(texts)
    coded = pieces.flatten().dictionary_encode()
    split = [_TOKEN.findall(f"{folded(piece)} ") for piece in coded.dictionary.to_pylist()]
    by_piece = pa.array(split, pa.large_list(pa.large_string())).take(coded.indices)
    rows = pc.list_parent_indices(pieces).take(pc.list_parent_indices(by_piece))
    tokens = by_piece.flatten().dictionary_encode()
    codes = tokens.indices.to_numpy().astype(np.int64)
    return rows.to_numpy(), codes, np.array(tokens.dictionary.to_pylist(), object)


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
