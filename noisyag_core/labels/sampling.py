"""How a dataset's checks were sampled, and which of them a model may learn from."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import label_marks
from noisyag_core.labels.checks import Checks, class_codes, item_keys, rows_of
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Design, draw_weight
from noisyag_core.workspace import storage


@lru_cache(maxsize=8)
def labelled(dataset: Dataset) -> np.ndarray:
    """Marks the items that estimates are about."""
    return main_labels(dataset) != NONE


def gold_is_complete(dataset: Dataset) -> bool:
    return bool((dataset.gold[labelled(dataset)] != NONE).all())


@lru_cache(maxsize=8)
def gold_suffices(dataset: Dataset) -> bool:
    """Whether gold covers all labelled items, or a random half of those that each version added."""
    among = labelled(dataset)
    shares = np.bincount(dataset.added_in[among], np.where(dataset.gold[among] != NONE, 1, -1))
    is_even = dataset.gold_is == "random" and not dataset.weights
    return gold_is_complete(dataset) or (is_even and bool((shares >= 0).all()))


def trusted(checks: Checks) -> np.ndarray:
    """The classes that a ranking learns from. Plentiful gold is kept for scoring."""
    return checks.decided if gold_suffices(checks.dataset) else checks.known


@lru_cache(maxsize=8)
def digests_of(dataset: Dataset) -> tuple[str, ...]:
    """Return the start of the digest of each stored version up to this one, or "" if damaged."""
    digests = [""] * dataset.version if dataset.stamp else []
    for place in range(len(digests)):
        with suppress(storage.DamagedError):
            digests[place] = store.read_header(dataset.name, place + 1).digest[:8]
    return tuple(digests)


def keep_frame(dataset: Dataset, frame: np.ndarray) -> str:
    """Store the items that a draw could reach, which later versions cannot tell. Gives its name."""
    keys = np.sort(item_keys(dataset)[frame].to_numpy())
    name = storage.fingerprint(keys)
    if not storage.is_whole(path := _frame_path(dataset, name)):
        storage.write_arrays(path, {"keys": keys})
    return name


def frame_keys(dataset: Dataset | str, name: str) -> np.ndarray:
    """A frame that is damaged has none."""
    path = _frame_path(dataset, name)
    return storage.read_arrays(path)["keys"] if storage.is_whole(path) else np.empty(0, np.uint64)


def _frame_path(dataset: Dataset | str, name: str) -> Path:
    return store.review_log(dataset).with_name(f"frame-{storage.safe_name(name)}.safetensors")


class Sampled(NamedTuple):
    """A design, with two more arrays for its turns.

    Attributes:
        least_prob: The lowest selection probability that any item had at a draw.
        version: The version whose labels the turn met. No check of it can have shaped those.
    """

    design: Design
    least_prob: np.ndarray
    version: np.ndarray

    def then(self, later: "Sampled") -> "Sampled":
        least_prob, version = map(np.concatenate, zip(self[1:], later[1:], strict=True))
        return Sampled(self.design.then(later.design), least_prob, version)


def _of_review(checks: Checks) -> Sampled:
    """A draw whose frame is damaged counts as targeted."""
    dataset, turns = checks.dataset, checks.turns
    names = dict.fromkeys(turn.draw.frame for turn in turns if turn.draw)
    frames = {
        n: item_keys(dataset).isin(keys) for n in names if len(keys := frame_keys(dataset, n))
    }
    number = {name: place for place, name in enumerate(frames)}
    draws = [
        (draw.prob, draw.least_prob, draw.left, draw.size, number[draw.frame])
        if draw and draw.frame in frames
        else (np.nan, np.nan, np.nan, np.nan, 0)
        for draw in (turn.draw for turn in turns)
    ]
    prob, least_prob, left, size, frame = np.array(draws, float).reshape(-1, 5).T
    rows = rows_of(dataset, (turn.key for turn in turns))
    # A review's draw never lands on gold, unless the gold came later. It then stands for nothing.
    rows = np.where(dataset.gold[rows] != NONE, NONE, rows)
    masks = np.array([*frames.values(), np.zeros(len(dataset), bool)])
    design = Design(rows, prob, draw_weight(left, size), frame.astype(int), masks)
    return Sampled(design, least_prob, _versions_met(checks))


def _versions_met(checks: Checks) -> np.ndarray:
    """A version may have been removed, and its number reused. The one before it then stands in."""
    dataset, events = checks.dataset, [turn.event for turn in checks.turns]
    stored = np.full(dataset.version, dataset.stored, float)
    for version in range(1, dataset.version):
        with suppress(storage.DamagedError):
            stored[version - 1] = store.read_header(dataset.name, version).stored
    then = np.maximum(np.searchsorted(np.maximum.accumulate(stored), [e.at for e in events]), 1)
    return np.minimum(then, [each.version for each in events]).astype(int)


@lru_cache(maxsize=4)
def sampled(checks: Checks) -> Sampled:
    """The file's gold, as a random sample of the items that came with it, and then the review."""
    dataset, found = checks.dataset, _of_review(checks)
    has_gold = dataset.gold != NONE
    for version in np.unique(dataset.added_in[has_gold]) if dataset.gold_is == "random" else ():
        frame = labelled(dataset) & (dataset.added_in == version)
        rows = np.flatnonzero(frame & has_gold)
        gold = Design.uniform(rows, frame)
        least_prob = gold.selection_prob
        if dataset.weights and len(rows):
            gold = Design.weighted(rows, frame, dataset.weights_of(rows))
            least_prob = np.full(len(rows), gold.selection_prob.min())
        found = Sampled(gold, least_prob, np.full(len(rows), version)).then(found)
    return found


def design_of(checks: Checks) -> Design:
    return sampled(checks).design


class Earlier(NamedTuple):
    """A version in which items were checked, and how it maps to a later one.

    Attributes:
        rows: For each of the later one's items, its row here, or -1.
        codes: For each class here, its code in the later one, or -1. A last entry maps -1 itself.
    """

    dataset: Dataset
    rows: np.ndarray
    codes: np.ndarray

    def carried(self, labels: np.ndarray) -> np.ndarray:
        """Labels of this version, as labels of the later one."""
        return self.codes[np.append(labels, NONE)[self.rows]]


@lru_cache(maxsize=2)
def earlier_versions(checks: Checks) -> list[Earlier]:
    """Those before today's whose labels some turn met, the oldest first."""
    dataset, found = checks.dataset, []
    for version in np.unique(sampled(checks).version).tolist():
        if version < dataset.version and not gold_is_complete(dataset):
            then = store.load_dataset(f"{dataset.name}@{version}")
            codes = class_codes(dataset, version)
            now = [*(codes.get(name, NONE) for name in then.classes), NONE]
            found.append(
                Earlier(then, item_keys(then).get_indexer(item_keys(dataset)), np.array(now))
            )
    return found


def unshaped_probs(checks: Checks, probs_of: Callable[[Dataset], np.ndarray]) -> np.ndarray:
    """Items by classes, by a model that no check has reached by way of a corrected label.

    A model that reads a drawn item's corrected label looks better on the draws than it is on the
    rest. So where an update has changed the labels of checked items, all items of the version
    before it keep that version's probabilities.

    Args:
        probs_of: A version's out-of-sample class probabilities.
    """
    dataset = checks.dataset
    probs, (design, _, version) = probs_of(dataset), sampled(checks)
    for then in reversed(earlier_versions(checks)):
        rows = design.rows[(version == then.dataset.version) & (design.rows != NONE)]
        rows, shared = rows[then.rows[rows] != NONE], then.rows != NONE
        if (label_marks(then.dataset)[then.rows[rows]] != label_marks(dataset)[rows]).any():
            recoded = then.codes[:-1, None] == np.arange(len(dataset.classes))
            older = probs_of(then.dataset)[then.rows[shared]] @ recoded + 1e-6
            probs = probs.copy()
            probs[shared] = older / older.sum(1, keepdims=True)
    return probs
