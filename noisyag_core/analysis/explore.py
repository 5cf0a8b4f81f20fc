"""One selection of the items, made by a search, filters and picks, and one item seen whole."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.estimate import Estimate, estimate_of
from noisyag_core.analysis.patterns import patterns_of
from noisyag_core.analysis.suspects import Suspects, rank
from noisyag_core.analysis.text_map import top_words, topics_of
from noisyag_core.data import slices, vectors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.errors import InputError
from noisyag_core.labels.checks import item_keys, read_checks
from noisyag_core.labels.context import Context, context_of, per_context
from noisyag_core.labels.types import LabelSet
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.words import folded, whole_words
from noisyag_core.wording import quoted
from noisyag_core.workspace import access, storage

LABEL, CLASS, SUGGESTED, TOPIC, ANNOTATOR = "Label", "True class", "Suggested", "Topic", "Annotator"
_BY_CHECKS = ("Wrong", "Suspect", "Checked", CLASS, SUGGESTED)
_FEWEST_TO_FIX = 12


def packed(dataset: Dataset, rows: np.ndarray) -> str:
    """Write some rows in a form that a URL can hold, and that opens only on the same items."""
    bits = np.packbits(np.isin(np.arange(len(dataset)), rows)).tobytes()
    return f"{_stamp(dataset)}.{base64.urlsafe_b64encode(zlib.compress(bits, 9)).decode()}"


def unpacked(dataset: Dataset, text: str) -> np.ndarray:
    stamp, _, code = text.partition(".")
    with suppress(ValueError, zlib.error):
        bits = zlib.decompressobj().decompress(base64.urlsafe_b64decode(code), len(dataset))
        if stamp == _stamp(dataset):
            return np.flatnonzero(np.unpackbits(np.frombuffer(bits, np.uint8))[: len(dataset)])
    raise InputError("The link picks items of other data, or of another version. It was left out.")


@per_version
def _stamp(dataset: Dataset) -> str:
    return storage.fingerprint(item_keys(dataset).to_numpy())[:8]


@per_version
def _searchable(dataset: Dataset) -> pd.Series:
    return dataset.items["text"].map(folded)


class Group(NamedTuple):
    """Items with one label, which probably belong to the class `code`."""

    title: str
    rows: np.ndarray
    code: int


@dataclass(frozen=True, eq=False)
class Explorer:
    given: LabelSet
    features: str

    @cached_property
    def ranking(self) -> Suspects | None:
        if len(self.given.dataset.classes) < 2:
            return None
        found = rank(self.given, self.features)
        return None if found.score_is == "none" else found

    @cached_property
    def estimate(self) -> Estimate:
        return estimate_of(self.given)

    @cached_property
    def facets(self) -> dict[str, pd.Categorical]:
        """What the items can be filtered and coloured by. A yes-or-no facet has only `yes`."""
        dataset, labels = self.given.dataset, self.given.labels
        checks, votes = read_checks(dataset), dataset.votes()
        suggested = self.ranking.suggested_codes if self.ranking else labels
        by_class = {LABEL: labels, CLASS: checks.known}
        by_class[SUGGESTED] = np.where(suggested == labels, NONE, suggested)
        true = checks.excusing(checks.known, labels)
        marks = {
            "Wrong": (true != labels) & (true != NONE) & (labels != NONE),
            "Suspect": (suggested != labels)
            & (self.ranking.is_unchecked if self.ranking else False),
            "Disputed": votes.largest_group < votes.per_item,
            "Checked": checks.answered,
        }
        found = {name: _coded(mask - 1, ["yes"]) for name, mask in marks.items()}
        found |= {name: _coded(codes, dataset.classes) for name, codes in by_class.items()}
        found[TOPIC] = topics_of(dataset, self.features)
        if len(dataset.annotators) > 1 and not dataset.anonymous:  # Filters go by all their labels.
            first = np.append(votes.annotators, NONE)[
                votes.by_item(np.arange(len(votes.rows))[::-1])
            ]
            found[ANNOTATOR] = _coded(first, dataset.annotators)
        for column in () if access.is_classroom() else slices.slice_columns(dataset):
            with suppress(InputError):
                cut = _slices(dataset, column)
                found.setdefault(column, _coded(cut.of_items, cut.names))
        return {name: facet for name, facet in found.items() if (facet.codes != NONE).any()}

    @cached_property
    def filters(self) -> dict[str, tuple[str, int]]:
        """Each filter by its title, as a facet and a position among its values."""
        return {
            name if [*facet.categories] == ["yes"] else f"{name}: {value}": (name, code)
            for name, facet in self.facets.items()
            for code, value in enumerate(facet.categories)
        }

    def select(self, search: str, filters: Sequence[str], picked: np.ndarray | None) -> np.ndarray:
        """Mark the picked items that hold every whole word, and one of each facet's values."""
        dataset, wanted = self.given.dataset, defaultdict(list)
        kept = np.ones(len(dataset), bool)
        for word in folded(search).split()[:20]:
            texts = _searchable(dataset)
            kept &= texts.str.contains(word, regex=False).to_numpy()
            kept[kept] = [*map(bool, map(whole_words([word]).search, texts[kept]))]
        if search:
            kept |= (dataset.items["item"] == search.strip()).to_numpy()
        for name, code in map(self.filters.__getitem__, filters):
            wanted[name].append(code)
        for name, codes in wanted.items():
            if name == ANNOTATOR:
                theirs = dataset.votes().rows[np.isin(dataset.votes().annotators, codes)]
                kept &= np.isin(np.arange(len(dataset)), theirs)
            else:
                kept &= np.isin(self.facets[name].codes, codes)
        return kept if picked is None else kept & np.isin(np.arange(len(dataset)), picked)

    def finding(
        self, kept: np.ndarray, filters: Sequence[str] = (), is_picked: bool = False
    ) -> str:
        """Say a selection's size, its words and its error rate.

        A sample of checks cannot estimate the rate among items that were chosen by their checks.
        Some filters do that, and so may the page that `is_picked` them for a link.
        """
        parts = [np.flatnonzero(kept), np.flatnonzero(~kept)]
        words = top_words(self.given.dataset, parts, 4)[0] if all(map(len, parts)) else []
        reads_checks = is_picked or any(self.filters[each][0] in _BY_CHECKS for each in filters)
        is_measured = self.estimate.basis == "gold" or not reads_checks
        rate = self.estimate.rate_among(kept) if is_measured else None
        return messages.audit.selection(items=len(parts[0]), of=len(kept), words=words, rate=rate)

    def mix(self, kept: np.ndarray) -> np.ndarray:
        """Count a selection's labels of each class."""
        labels = self.given.labels[kept]
        return np.bincount(labels[labels != NONE], minlength=len(self.given.dataset.classes))

    def ordered(self, kept: np.ndarray) -> np.ndarray:
        """Return a selection's rows, the most suspect first."""
        rows = np.flatnonzero(kept)
        return rows[np.argsort(-self.ranking.scores[rows], kind="stable")] if self.ranking else rows

    def table(self, rows: np.ndarray) -> pd.DataFrame:
        names = {LABEL: "label", SUGGESTED: "suggested", CLASS: "true class"}
        columns = {
            own: self.facets[name][rows] for name, own in names.items() if name in self.facets
        }
        return self.given.dataset.shown(rows).assign(**columns)

    @cached_property
    def worth_fixing(self) -> list[Group]:
        """The mistakes of each pattern, and then the suspects of each kind of mistake."""
        found, classes = patterns_of(self.given), self.given.dataset.classes
        patterns = found.patterns if found and found.basis != "votes" else []
        groups = [Group(each.title, each.wrong, each.code) for each in patterns]
        if self.ranking and "Suspect" in self.facets:
            rows = pd.Series(np.flatnonzero(self.facets["Suspect"].codes == 0))
            kinds = rows.groupby([self.ranking.suggested_codes[rows], self.given.labels[rows]])
            groups += [
                Group(f"{classes[code]}, labelled {classes[label]}", own.to_numpy(), int(code))
                for (code, label), own in sorted(kinds, key=lambda kind: -len(kind[1]))
            ]
        return [each for each in groups if len(each.rows) >= _FEWEST_TO_FIX]


def _coded(codes: np.ndarray, names: Sequence[str]) -> pd.Categorical:
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))


_slices = per_version(slices.slice_by)


def explorer_of(given: LabelSet, features: str) -> Explorer:
    key = storage.fingerprint(given.name, given.labels, features)
    return _explorers(context_of(given.dataset), key).setdefault(key, Explorer(given, features))


@per_context
def _explorers(context: Context, key: str) -> dict[str, Explorer]:
    return {}


def row_of(dataset: Dataset, item: str) -> int:
    if not len(rows := np.flatnonzero(dataset.items["item"] == item)):
        raise InputError(f"This data has no item {quoted(item)}.")
    return int(rows[0])


def votes_on(dataset: Dataset, row: int) -> pd.DataFrame:
    rows, annotators, labels = dataset.votes()
    who = [dataset.annotators[each] for each in annotators[rows == row]]
    return pd.DataFrame({"annotator": who, "label": dataset.class_names(labels[rows == row])})


def checks_on(dataset: Dataset, row: int) -> pd.DataFrame:
    """Return every answer and edit that stands for an item."""
    record, key = read_checks(dataset).ledger, item_keys(dataset)[row]
    own = [each for batch in record.batches.values() for each in batch if each.answer.key == key]
    kinds = ["edit" if each.batch.source == "edit" else "check" for each in own]
    return record.table(own)[["answer", "reviewer", "time"]].assign(kind=kinds)


def nearest_to(given: LabelSet, features: str, row: int, count: int = 5) -> pd.DataFrame:
    """Return the texts that are most like an item's, with their labels."""
    points = vectors.features(given.dataset, features)
    alike = points @ points[row]
    rows = np.argsort(-alike, kind="stable")[: count + 1]
    rows = rows[(rows != row) & (alike[rows] > 0)][:count]
    return given.dataset.shown(rows).assign(label=given.dataset.class_names(given.labels[rows]))
