"""How far an annotator's ratings are off, and to which side."""

from dataclasses import dataclass

import numpy as np

from noisyag_core.stats.generalising import KnownItems
from noisyag_core.stats.inference import Sample

_NOTICEABLE = 0.1
"""A smaller lean, in steps, gets no name, however certain it is."""


@dataclass(frozen=True)
class StepsOff:
    """In steps of the scale. All three are `None` where no true class is known.

    Attributes:
        mean_error: The mean distance of a label from the true class.
        lean: The same with its sign, which is negative for labels that are too low.
        leans: `harsher` or `milder` where the lean's 95% interval leaves out zero, or else empty.
    """

    mean_error: float | None = None
    lean: float | None = None
    leans: str | None = None


def steps_off(
    sample: Sample | KnownItems, rows: np.ndarray, labels: np.ndarray, classes: int
) -> StepsOff:
    """Of these labels, one for each of the sample's rows."""
    steps = labels[:, None] - np.arange(classes)
    error, lean = sample.mean(rows, np.abs(steps)), sample.mean(rows, steps)
    if not (error and lean):
        return StepsOff()
    clear = lean.low is not None and lean.high is not None and lean.low * lean.high > 0
    side = "harsher" if lean.value < 0 else "milder"
    return StepsOff(error.value, lean.value, side * (clear and abs(lean.value) >= _NOTICEABLE))
