"""The copies and near-copies among a dataset's texts, which no split may part."""

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.store import cache_folder
from noisyag_core.stats.counts import NONE
from noisyag_core.text import FIELD_BREAK
from noisyag_core.workspace import storage


@per_version
def every_group(dataset: Dataset) -> np.ndarray:
    """Number the groups of near-copies, for the items, then the dev rows and the test rows."""

    def compute() -> dict[str, np.ndarray]:
        from noisyag_core.stats.copies import near_copies

        return {"groups": near_copies(dataset.all_texts(), FIELD_BREAK)}

    return storage.cached(cache_folder(dataset) / "copies.safetensors", compute)["groups"]


@per_version
def copy_groups(dataset: Dataset) -> np.ndarray:
    """Return for each item the lowest `text_groups` among its near-copies, or -1 with no text."""
    groups = every_group(dataset)[: len(dataset)]
    lowest = pd.Series(dataset.text_groups).groupby(groups).transform("min").to_numpy()
    return np.where(groups == NONE, dataset.text_groups, lowest)
