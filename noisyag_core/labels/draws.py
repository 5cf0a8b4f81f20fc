"""The table of draws, which every estimate reads.

A draw is a fact about the labels as they stood when it was made, which is its `Snapshot`. People
act on their checks, so a drawn item may since have been corrected, reworded or deleted. None of
that changes the draw. Nor does it measure any label that came after it.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import label_marks
from noisyag_core.errors import InputError
from noisyag_core.labels import ledger, sampling
from noisyag_core.labels.checks import Checks, Verdict, item_keys, read_checks, recoded
from noisyag_core.labels.ledger import HandOut
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Design, draw_weight

UNKNOWN = -2
"""In a snapshot, the code of a label that cannot be told. It counts as both right and wrong."""


class Choice(NamedTuple):
    """An item that was chosen for a check, and how.

    Attributes:
        state: The version whose labels were there at the time, and the ids of the bulk edits that
            were. Then comes what tells that version from any that has since taken its number.
        frame: The keys of the items that the draw could have reached, or `None` for an item that
            was picked for a reason. The three numbers that follow are as in a `Design`.
        source: The hand-out, or `None` for gold.
    """

    key: int
    state: tuple[int, tuple[str, ...], tuple[str, ...]] = (0, (), ())
    frame: np.ndarray | None = None
    prob: float = np.nan
    least_prob: float = np.nan
    weight: float = np.nan
    source: HandOut | None = None
    is_gold: bool = False


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The data as it stood during a run of draws.

    Attributes:
        dataset: The version of that time, or a later one that has only added items to it.
        today: The version that is measured.
        edits: The ids of the bulk edits that had been made.
        reviewed: The name of the label set under review.
        places: For each item of `dataset`, its row today. Those that have gone follow the last row.
        start: The position of its first choice, in the table.
    """

    dataset: Dataset
    today: Dataset
    edits: tuple[str, ...]
    reviewed: str
    places: np.ndarray
    start: int

    def carried(self, labels: np.ndarray, of: Dataset) -> np.ndarray:
        """Return the labels `of` some version for these items, as codes of today's classes."""
        labels = labels if of == self.today else recoded(labels, of, self.today)
        if of == self.dataset:
            return labels
        return np.append(labels, UNKNOWN)[item_keys(of).get_indexer(item_keys(self.dataset))]

    def last_blind(self, model: str) -> Dataset:
        """Return the latest version whose labels by a model saw none of these draws' answers."""
        for version in range(self.today.version, self.dataset.version, -1):
            with suppress(InputError):
                if model in store.read_header(self.today.name, version).blind:
                    return store.load_dataset(f"{self.today.name}@{version}")
        return self.dataset

    @property
    def is_intact(self) -> bool:
        """Whether all of its items are still there, with the same labels and gold."""
        return self.dataset == self.today


class Column(NamedTuple):
    """Labels or predictions, today and in each snapshot.

    Attributes:
        labels: One for each of today's items, or -1.
        as_drawn: Returns those of a snapshot's items. No draw of that snapshot may have shaped its
            own item's label. Where the column had not yet arrived, it has none.
    """

    labels: np.ndarray
    as_drawn: Callable[[Snapshot], np.ndarray]

    @classmethod
    def of_items(cls, dataset: Dataset) -> "Column":
        """Make a column that only tells which items have a label, for the true class shares."""

        def marks(version: Dataset) -> np.ndarray:
            return np.where(sampling.labelled(version), 0, NONE)

        return cls(marks(dataset), lambda snapshot: marks(snapshot.dataset))

    def among(
        self, items: np.ndarray, items_in: Callable[[Dataset], np.ndarray] | None = None
    ) -> "Column":
        """Keep the labels of the items that a mask marks.

        Args:
            items_in: Returns the mask for any version. Without it, nothing tells whether an item
                would have been marked before it went, or before its label changed.
        """

        if not items_in and items[self.labels != NONE].all():
            return self

        def as_drawn(snapshot: Snapshot) -> np.ndarray:
            labels = self.as_drawn(snapshot)
            if items_in:
                return np.where(items_in(snapshot.dataset), labels, NONE)
            rows = snapshot.places.clip(max=len(items))
            is_same = np.append(self.labels, NONE)[rows] == labels
            return np.where(is_same, np.where(np.append(items, False)[rows], labels, NONE), UNKNOWN)

        return Column(np.where(items, self.labels, NONE), as_drawn)


@dataclass(frozen=True, eq=False)
class Draws:
    """Every item that was chosen for a check, in order, whatever has become of it.

    Attributes:
        keys: The key of the item at each place.
        lost_frames: The files that should say what some draws could reach, and are damaged.
    """

    checks: Checks
    choices: list[Choice]
    snapshots: list[Snapshot]
    keys: np.ndarray
    lost_frames: tuple[str, ...]

    @cached_property
    def drawn(self) -> np.ndarray:
        """Marks the choices that are random draws."""
        return np.array([each.frame is not None for each in self.choices], bool)

    @cached_property
    def is_gold(self) -> np.ndarray:
        return np.array([each.is_gold for each in self.choices], bool)

    @cached_property
    def _chosen(self) -> np.ndarray:
        return np.array([each.key for each in self.choices], np.uint64)

    @cached_property
    def places(self) -> np.ndarray:
        """Each choice's item, as in `Snapshot.places`, or -1."""
        places = item_keys(self.checks.dataset).get_indexer(self._chosen)
        for design in reversed(self.designs):
            own = places[: len(design.rows)]
            own[design.rows != NONE] = design.rows[design.rows != NONE]
        return places

    def made_before(self, version: int) -> bool:
        """Tell whether this version came after some draw, so that it may hold what that found."""
        return any(0 < each.state[0] < version for each in self.choices)

    def until(self, end: int) -> "Draws":
        """Return the table as it stood after so many choices."""
        snapshots = [each for each in self.snapshots if each.start < end]
        return replace(self, choices=self.choices[:end], snapshots=snapshots)

    def spread(self, values: np.ndarray, snapshot: Snapshot | None = None) -> np.ndarray:
        """Lay out a snapshot's class codes, or today's, over all places. The others get -1."""
        spread = np.full(len(self.keys), NONE)
        spread[snapshot.places if snapshot else slice(len(values))] = values
        return spread

    @cached_property
    def verdicts(self) -> dict[int, Verdict]:
        """By place. An answer that no longer applies still says what its draw found."""
        checks, found = self.checks, {}
        for place, choice in zip(self.places.tolist(), self.choices, strict=True):
            if place not in checks.verdicts and place != NONE:
                found[place] = checks.verdict_of(checks.ledger.voices.get(choice.key, ()))
        return {place: each for place, each in found.items() if each} | checks.verdicts

    @cached_property
    def is_answered(self) -> np.ndarray:
        """Marks the choices that have gold or an answer."""
        return (
            np.isin(self.places, [*self.verdicts])
            | (np.append(self._latest, NONE)[self.places] != NONE)
            | self.is_gold
        )

    @cached_property
    def designs(self) -> list[Design]:
        """For each snapshot, its own draws. The choices before them count as picked."""
        ends = [each.start for each in self.snapshots[1:]] + [len(self.choices)]
        return [self._design(each, end) for each, end in zip(self.snapshots, ends, strict=False)]

    def _design(self, snapshot: Snapshot, end: int) -> Design:
        is_own = np.arange(end) >= snapshot.start
        numbers = [(each.prob, each.weight) for each in self.choices[:end]]
        prob, weight = np.where(is_own, np.transpose(numbers), np.nan)
        keys = {
            id(c.frame): c.frame for c in self.choices[snapshot.start : end] if c.frame is not None
        }
        frames = np.zeros((len(keys), len(self.keys)), bool)
        frames[:, snapshot.places] = [
            item_keys(snapshot.dataset).isin(each) for each in keys.values()
        ]
        number = {name: place for place, name in enumerate(keys)}
        frame = np.array([number.get(id(each.frame), 0) for each in self.choices[:end]])
        # Gold is never free to be drawn again, unless all items have it and the review is practice.
        rows = item_keys(snapshot.dataset).get_indexer(self._chosen[:end])
        counts = np.where(self.is_gold[:end], is_own, snapshot.dataset.gold[rows] == NONE)
        places = np.where(counts & (rows != NONE), snapshot.places[rows], NONE)
        return Design(places, prob, weight, frame, frames)

    @cached_property
    def intact(self) -> Design:
        """The draws since which no item has gone or changed. All others count as picked."""
        items = len(self.checks.dataset)
        prob, weight = np.full((2, len(self.places)), np.nan)
        frames, frame = [np.zeros(items, bool)], np.zeros(len(prob), int)
        for snapshot, design in zip(self.snapshots, self.designs, strict=True):
            if snapshot.is_intact:
                own = np.flatnonzero(design.drawn)
                prob[own], weight[own] = design.selection_prob[own], design.weight[own]
                frame[own] = len(frames) + design.frame[own]
                frames += [*design.frames[:, :items]]
        rows = np.where(self.places < items, self.places, NONE)
        return Design(rows, prob, weight, frame, np.array(frames))

    def known_in(self, number: int) -> np.ndarray:
        """Return the class of each item that was known by the end of a snapshot, or else -1."""
        snapshot, rows = self.snapshots[number], self.designs[number].rows
        known = self.spread(snapshot.carried(snapshot.dataset.gold, snapshot.dataset), snapshot)
        is_checked = (known != NONE) | np.isin(np.arange(len(known)), rows)
        return np.where(is_checked & (self._latest != NONE), self._latest, known)

    @cached_property
    def _latest(self) -> np.ndarray:
        """The last word on the class of the item at each place."""
        latest = np.full(len(self.keys), NONE)
        latest[[*self.verdicts]] = [each.decided for each in self.verdicts.values()]
        today = self.spread(self.checks.known)
        return np.where(today != NONE, today, latest)

    def as_chosen(self, labels: list[np.ndarray]) -> np.ndarray:
        """Take an array for each snapshot, and return each choice's entry in that of its own."""
        starts = [each.start for each in self.snapshots]
        own = (np.searchsorted(starts, np.arange(len(self.places)), "right") - 1).clip(0)
        return np.where(self.places == NONE, NONE, np.array(labels)[own, self.places])

    def density(self, column: Column) -> np.ndarray:
        """Return, for each of today's items, how many draws met the label that it has today."""
        density, today = np.zeros(len(self.keys)), self.spread(column.labels)
        for snapshot, design in zip(self.snapshots, self.designs, strict=True):
            counts = self.spread(column.as_drawn(snapshot), snapshot) == today
            counts[design.rows[design.rows != NONE]] = True
            density += design.density * (
                counts | (self.spread(snapshot.dataset.gold, snapshot) != NONE)
            )
        return density[: len(column.labels)]

    def table(self) -> pd.DataFrame:
        """Return a row for each draw, in order.

        The columns are the `item`, the `chance` with which it was drawn from a `frame` of so many
        items, the `version` and the `label` of that time, the `answer`, and the `source`.
        """
        dataset, rows = self.checks.dataset, []
        asked = {
            (h.id, r.key): r for h in self.checks.ledger.hand_outs.values() for r in h.requests
        }
        for number, snapshot in enumerate(self.snapshots):
            then, known = snapshot.dataset, dataset.class_names(self.known_in(number))
            ids, labels = then.items["item"].to_numpy(), then.class_names(main_labels(then))
            for position in np.flatnonzero(self.designs[number].drawn):
                choice, place = self.choices[position], self.places[position]
                if choice.source:
                    request = asked[choice.source.id, choice.key]
                    item, label, source = request.item, request.label_when_asked, choice.source.id
                else:
                    row = item_keys(then).get_loc(choice.key)
                    item, label, source = ids[row], labels[row], "gold"
                answer = known[place] if place != NONE else None
                if verdict := self.verdicts.get(place):
                    answer = ledger.written(dataset.classes[c] for c in sorted(verdict.classes))
                assert choice.frame is not None
                size, version = len(choice.frame), choice.state[0]
                rows.append((item, choice.prob, size, version, label, answer, source))
        columns = ["item", "chance", "frame", "version", "label", "answer", "source"]
        return pd.DataFrame(rows, columns=columns)


def draws_of(dataset: Dataset) -> Draws:
    """Return the table of draws, for measuring one version of a dataset."""
    checks = read_checks(dataset)
    return _draws(checks, sampling.lost_frames(checks))


@lru_cache(maxsize=4)
def _draws(checks: Checks, lost_frames: tuple[str, ...]) -> Draws:
    dataset, choices = checks.dataset, [*_of_the_review(checks)]
    for with_gold, cohort in _random_gold(dataset):
        later = (n for n, each in enumerate(choices) if each.state[0] >= with_gold.version)
        position = next(later, len(choices))
        is_free = ~item_keys(with_gold).isin([each.key for each in choices[:position]])
        choices[position:position] = _of_gold(with_gold, cohort & is_free)

    keys = item_keys(dataset).to_numpy()
    snapshots: list[Snapshot] = []
    versions, state = _standing_for({each.state[0] for each in choices}, dataset), None
    for position, choice in enumerate(choices):
        if not (then := versions.get(choice.state[0])):
            choices[position] = Choice(choice.key)
        elif (then.version, *choice.state[1:]) != state:
            state = then.version, *choice.state[1:]
            reviewed = choice.source.labels if choice.source else ""
            places, keys = _places(then, dataset, keys)
            snapshots.append(Snapshot(then, dataset, choice.state[1], reviewed, places, position))
    return Draws(checks, choices, snapshots, keys, lost_frames)


def _version(dataset: Dataset, version: int) -> Dataset | None:
    """Return one version of a dataset, or `None` if it is not there or is damaged."""
    with suppress(InputError):
        is_today = version == dataset.version
        return dataset if is_today else store.load_dataset(f"{dataset.name}@{version}")
    return None


def _standing_for(versions: set[int], today: Dataset) -> dict[int, Dataset]:
    """Return, for each version that can be read, the latest one that has only added items to it."""
    found, later = {}, today
    for version in sorted(versions - {0}, reverse=True):
        if then := _version(today, version):
            found[version] = later = later if _only_adds(later, then) else then
    return found


def _only_adds(later: Dataset, then: Dataset) -> bool:
    """Tell whether a later version has every item of an earlier one, with its labels and gold."""
    rows = item_keys(later).get_indexer(item_keys(then))
    own, theirs = ({"gold": each.gold, **each.ready_made} for each in (then, later))
    return later is then or bool(
        (rows != NONE).all()
        and (then.classes, own.keys()) == (later.classes, theirs.keys())
        and (label_marks(then) == label_marks(later)[rows]).all()
        and all((labels == theirs[name][rows]).all() for name, labels in own.items())
    )


def _places(then: Dataset, today: Dataset, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the place of each item of a version, and `keys` with the places that this adds.

    An item that has moved to a class which was not on offer then counts as gone, and come anew.
    """
    own = item_keys(then).to_numpy()
    rows, offered = (
        item_keys(today).get_indexer(own),
        recoded(np.arange(len(then.classes)), then, today),
    )
    has_gone = (rows == NONE) | ~np.isin(main_labels(today)[rows], [NONE, *offered])
    gone = pd.Index(keys[len(today) :]).append(pd.Index(own[has_gone])).unique()
    places = np.where(has_gone, len(today) + gone.get_indexer(own), rows)
    return places, np.concatenate([keys[: len(today)], gone.to_numpy(np.uint64)])


def _of_the_review(checks: Checks) -> Iterator[Choice]:
    """Yield the ledger's choices. A draw whose frame is damaged counts as picked."""
    dataset, digests = checks.dataset, sampling.digests_of(checks.dataset)
    frames: dict[str, np.ndarray] = {}
    edits: tuple[str, ...] = ()
    states = {}
    for event in checks.ledger.events:
        edits += (event.id,) * (event.id in checks.ledger.edits)
        if isinstance(event, HandOut):
            pairs = enumerate(zip(event.digests, digests, strict=False))
            same = next((n for n, (then, now) in pairs if then != now), event.version)
            version = min(same, dataset.version)
            states[event.id] = version, edits, event.digests[version:]
    for key, draw, event in checks.selections:
        if draw and draw.frame not in frames:
            frames[draw.frame] = sampling.frame_keys(dataset, draw.frame)
        if draw and len(frames[draw.frame]) and isinstance(event, HandOut):
            weight = float(draw_weight(np.array(draw.left), draw.size))
            numbers = draw.prob, draw.least_prob, weight
            yield Choice(key, states[event.id], frames[draw.frame], *numbers, event)
        else:
            yield Choice(key)


def _random_gold(dataset: Dataset) -> Iterator[tuple[Dataset, np.ndarray]]:
    """Yield each version whose gold the user calls random, with the items that it is a sample of.

    The first such gold is a sample of each version's new items. After that, only gold that comes
    with its items is one: what is added to older items may be what the checks found.
    """
    is_first = True
    for version in range(1, dataset.version + 1):
        is_random = dataset.gold_is == "random"
        with suppress(InputError):
            if version < dataset.version:
                is_random = store.read_header(dataset.name, version).gold_is == "random"
        if is_random and (then := _version(dataset, version)):
            for added_in in np.unique(then.added_in[then.gold != NONE]):
                if is_first or added_in == version:
                    yield then, sampling.labelled(then) & (then.added_in == added_in)
            is_first &= bool((then.gold == NONE).all())


def _of_gold(then: Dataset, frame: np.ndarray) -> Iterator[Choice]:
    """Yield the items with gold as a random sample of the frame, by any weights that they have."""
    rows, keys = np.flatnonzero(frame & (then.gold != NONE)), item_keys(then).to_numpy()
    design = Design.uniform(rows, frame)
    least_probs = design.selection_prob
    if then.weights and len(rows):
        design = Design.weighted(rows, frame, then.weights_of(rows))
        least_probs = np.full(len(rows), design.selection_prob.min())
    numbers, reached = (
        zip(design.selection_prob, least_probs, design.weight, strict=True),
        keys[frame],
    )
    for key, (prob, least_prob, weight) in zip(keys[rows].tolist(), numbers, strict=True):
        yield Choice(key, (then.version, (), ()), reached, prob, least_prob, weight, is_gold=True)
