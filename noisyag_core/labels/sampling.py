"""What the draws are about: the labelled items, their gold, and the stored sampling frames."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.checks import Checks, item_keys
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.estimator import NEARLY_ALL
from noisyag_core.workspace import storage


@lru_cache(maxsize=8)
def labelled(dataset: Dataset) -> np.ndarray:
    """Mark the items that estimates are about."""
    return main_labels(dataset) != NONE


def gold_is_complete(dataset: Dataset) -> bool:
    return bool((dataset.gold[labelled(dataset)] != NONE).all())


def gold_covers_nearly_all(dataset: Dataset) -> bool:
    """Tell whether so few labelled items lack gold that it hardly matters how it was chosen."""
    return bool(
        (dataset.gold[labelled(dataset)] != NONE).sum() >= NEARLY_ALL * labelled(dataset).sum()
    )


@lru_cache(maxsize=8)
def gold_suffices(dataset: Dataset) -> bool:
    """Tell whether gold covers nearly all items, or a random half of each version's new ones."""
    among = labelled(dataset)
    shares = np.bincount(dataset.added_in[among], np.where(dataset.gold[among] != NONE, 1, -1))
    is_even = dataset.gold_is == "random" and not dataset.weights
    return gold_covers_nearly_all(dataset) or (is_even and bool((shares >= 0).all()))


def trusted(checks: Checks) -> np.ndarray:
    """Return the classes that a ranking learns from. Plentiful gold is kept for scoring."""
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
    """Store the keys of the items that a draw could reach, and return the name of their file."""
    keys = np.sort(item_keys(dataset)[frame].to_numpy())
    name = storage.fingerprint(keys)
    if not storage.is_whole(path := _frame_path(dataset, name)):
        storage.write_arrays(path, {"keys": keys})
    return name


def frame_keys(dataset: Dataset | str, name: str) -> np.ndarray:
    """Return the keys of a stored frame, or none if its file is damaged."""
    path = _frame_path(dataset, name)
    return storage.read_arrays(path)["keys"] if storage.is_whole(path) else np.empty(0, np.uint64)


def lost_frames(checks: Checks) -> tuple[str, ...]:
    """Return the path of each frame that a draw names, and that is missing or damaged."""
    names = dict.fromkeys(each.draw.frame for each in checks.selections if each.draw)
    paths = (_frame_path(checks.dataset, name) for name in names)
    return tuple(str(path) for path in paths if not storage.is_whole(path))


def _frame_path(dataset: Dataset | str, name: str) -> Path:
    return store.review_log(dataset).with_name(f"frame-{storage.safe_name(name)}.safetensors")
