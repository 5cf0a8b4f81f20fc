"""A user's arrays, checked and turned into the codes that the statistics take."""

import numpy as np
from numpy.typing import ArrayLike

from noisyag_core.errors import InputError


def probabilities(given: ArrayLike, items: int, classes: int) -> np.ndarray:
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("The probabilities must be a table of numbers.") from error
    if array.shape != (items, classes):
        raise InputError(
            f"The probabilities have the shape {array.shape}. Give a row for each of the {items:,} "
            f"items, and a column for each of the {classes:,} classes, in the classes' order."
        )
    if len(bad := np.flatnonzero(~((array >= 0).all(1) & (abs(array.sum(1) - 1) < 0.02)))):
        raise InputError(
            f"Each row of probabilities must be at least 0 and sum to one. Row {bad[0]} sums to "
            f"{array[bad[0]].sum():.3g}. If these are logits or scores, apply a softmax first."
        )
    return array
