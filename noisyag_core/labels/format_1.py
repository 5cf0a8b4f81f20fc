"""Review decisions as format 1 stored them: by row, in the dataset's first version.

The log is never rewritten. Its old lines are migrated each time that it is read.
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import draw_weight
from noisyag_core.stats.seeds import stream

FRAME = "format 1:"
"""Starts the name of a migrated draw's frame, which ends with its place in `frames`."""


class Decision(BaseModel):
    """`label` is a class's position, or -1 for a skip."""

    id: str
    row: int = Field(ge=0)
    label: int = Field(ge=NONE)
    source: Literal["suspect", "random"]


def frames(dataset: Dataset) -> Iterator[np.ndarray]:
    """The items that a reviewed label set may have covered: all, a group's or an annotator's."""
    yield main_labels(dataset) != NONE
    for data in (dataset.by_group, dataset):
        for number in range(len(data.annotators)):
            rows = data.votes().rows[data.votes().annotators == number]
            yield np.isin(np.arange(len(dataset)), rows)


def migrate(dataset: Dataset, decisions: list[Decision]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each decision's row and the fields of its check. The random picks become uniform draws.

    They followed one fixed order of the items. What that order passed over shows their frame, and
    every second item that it reached was a test row.
    """
    decisions = [d for d in decisions if d.row < len(dataset) and d.label < len(dataset.classes)]
    order = stream(0, "audit").permutation(len(dataset))
    picked = [each.row for each in decisions if each.source == "random"]
    reached = order[: np.flatnonzero(np.isin(order, picked)).max(initial=-1) + 1]
    passed = np.setdiff1d(reached, [each.row for each in decisions])
    fitting = (
        (n, f) for n, f in enumerate(frames(dataset)) if f[picked].all() and not f[passed].any()
    )
    number, frame = next(fitting, (None, np.zeros(len(dataset), bool)))
    left, tests = frame.copy(), set(reached[::2].tolist())
    for turn, each in enumerate(decisions):
        fields: dict[str, Any] = {
            "id": each.id,
            "turn": turn,
            "how": "fix",
            "test": each.row in tests,
        }
        fields["label"] = None if each.label == NONE else dataset.classes[each.label]
        if each.source == "random" and left[each.row]:
            worth = float(draw_weight(left.sum(), frame.sum()))
            draw = {"chance": 1 / left.sum(), "worth": worth, "frame": f"{FRAME}{number}"}
            fields |= {"how": "measure", **draw}
        left[each.row] = False
        yield each.row, fields
