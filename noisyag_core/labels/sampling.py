"""How a dataset's checks were sampled, and which of them a model may learn from."""

from dataclasses import replace
from functools import lru_cache
from itertools import islice

import numpy as np

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import format_1
from noisyag_core.labels.checks import Check, Checks, item_keys, rows_of
from noisyag_core.labels.splits import FEWEST_FOR_TEST
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Design, Sample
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
    return gold_is_complete(dataset) or (dataset.gold_is == "random" and bool((shares >= 0).all()))


def trusted(checks: Checks) -> np.ndarray:
    """The classes that a ranking learns from. Plentiful gold is kept for scoring."""
    return checks.decided if gold_suffices(checks.dataset) else checks.known


def keep_frame(dataset: Dataset, frame: np.ndarray) -> str:
    """Store the items that a draw could reach, which later versions cannot tell. Gives its name."""
    keys = np.sort(item_keys(dataset)[frame].to_numpy())
    name = storage.fingerprint(keys)
    path = store.review_log(dataset).with_name(f"frame-{name}.safetensors")
    if not storage.is_whole(path):
        storage.write_arrays(path, {"keys": keys})
    return name


def _frame(dataset: Dataset, name: str) -> np.ndarray | None:
    if name.startswith(format_1.FRAME):
        first, place = (
            store.load_dataset(f"{dataset.name}@1"),
            int(name.removeprefix(format_1.FRAME)),
        )
        return item_keys(dataset).isin(
            item_keys(first)[next(islice(format_1.frames(first), place, None))]
        )
    path = store.review_log(dataset).with_name(f"frame-{storage.safe_name(name)}.safetensors")
    return (
        item_keys(dataset).isin(storage.read_arrays(path)["keys"])
        if storage.is_whole(path)
        else None
    )


def _of_turns(dataset: Dataset, turns: list[Check]) -> Design:
    """A draw whose frame is damaged counts as targeted."""
    frames = {name: _frame(dataset, name) for name in dict.fromkeys(t.frame for t in turns) if name}
    whole = [name for name, frame in frames.items() if frame is not None]
    draws = [
        (t.chance, t.worth, whole.index(t.frame)) if t.frame in whole else (None, None, 0)
        for t in turns
    ]
    chance, worth, frame = np.array(draws, float).reshape(-1, 3).T
    masks = np.array([*(frames[name] for name in whole), np.zeros(len(dataset), bool)])
    return Design(rows_of(dataset, turns), chance, worth, frame.astype(int), masks)


@lru_cache(maxsize=4)
def design_of(checks: Checks) -> Design:
    """The file's gold, as a random sample of the items that came with it, and then the review."""
    dataset = checks.dataset
    design, has_gold = _of_turns(dataset, checks.turns), dataset.gold != NONE
    # A review's draw never lands on gold, unless the gold came later. It then stands for nothing.
    design = replace(design, rows=np.where(has_gold[design.rows], NONE, design.rows))
    for version in np.unique(dataset.added_in[has_gold]) if dataset.gold_is == "random" else ():
        frame = labelled(dataset) & (dataset.added_in == version)
        design = Design.uniform(np.flatnonzero(frame & has_gold), frame).then(design)
    return design


def reserved(checks: Checks) -> np.ndarray:
    """The rows that no run trains on: every second draw, where the data has no other test set."""
    dataset = checks.dataset
    if len(dataset.test) or (dataset.gold != NONE).sum() >= FEWEST_FOR_TEST:
        return np.empty(0, np.int64)
    rows = rows_of(dataset, (each for each in checks.turns if each.test))
    return np.sort(rows[(rows != NONE) & (checks.decided[rows] != NONE)])


def reserved_weights(checks: Checks) -> np.ndarray:
    """How many items each stands for. Hard items are drawn more often, so they weigh less."""
    rows = reserved(checks)
    if all(each.frame is None or each.frame.startswith(format_1.FRAME) for each in checks.turns):
        return np.ones(len(rows))
    return 1 + Sample(checks.known, None, design_of(checks)).weights[rows].clip(0)
