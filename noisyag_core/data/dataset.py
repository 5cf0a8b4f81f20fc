"""The Dataset type."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes

READY_MADE = ("best", "med", "worst")
Part = Literal["items", "dev", "test"]
PARTS: tuple[Part, ...] = ("items", "dev", "test")


def no_items() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "text", "gold"]).astype(
        {"item": "str", "text": "str", "gold": "int64"}
    )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dataset:
    """Items, the labels that annotators gave them, and gold where it is known.

    Attributes:
        items: `item` (its id), `text` and `gold`. A label set has one code for each row.
        annotations: `row`, `annotator` and `label`, as positions in `items`, `annotators` and
            `classes`, sorted by row.
        ready_made: Label sets that came with the data.
        dev, test: Further items with gold, which no label set covers.
        groups: The group of each annotator, or nothing.
        validation: The rows of `items` that the data's authors hold out, or nothing.
    """

    name: str
    classes: tuple[str, ...]
    items: pd.DataFrame
    annotators: tuple[str, ...]
    annotations: pd.DataFrame
    ready_made: Mapping[str, np.ndarray] = field(default_factory=dict)
    dev: pd.DataFrame = field(default_factory=no_items)
    test: pd.DataFrame = field(default_factory=no_items)
    groups: tuple[str, ...] = ()
    validation: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    credit: str = ""
    simulated: bool = False

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self)} items, {len(self.classes)} classes)"

    def __hash__(self) -> int:
        return hash((self.name, self.digest))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and (self.name, self.digest) == (other.name, other.digest)

    @cached_property
    def digest(self) -> str:
        """A hash of the content. The name and the notes are no part of it."""
        header = [self.classes, self.annotators, self.groups, self.validation, [*self.ready_made]]
        digest = hashlib.sha256(json.dumps(header).encode())
        columns = [*self.ready_made.values(), self.annotations.to_numpy()]
        for part in PARTS:
            frame = self.part(part)
            columns.append(frame["gold"].to_numpy())
            for name in ("item", "text"):
                for start in range(0, len(frame), 50_000):
                    cells = pa.array(frame[name].iloc[start : start + 50_000]).to_pylist()
                    digest.update(json.dumps(cells).encode())
        for column in columns:
            digest.update(f"{column.shape}".encode() + column.astype("<i8").tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def gold(self) -> np.ndarray:
        return self.items["gold"].to_numpy()

    @cached_property
    def has_texts(self) -> bool:
        return bool((self.items["text"] != "").any())

    def part(self, part: Part) -> pd.DataFrame:
        return getattr(self, part)

    def all_texts(self) -> list[str]:
        """Those of the items, then of the dev rows, then of the test rows."""
        return [text for part in PARTS for text in self.part(part)["text"].tolist()]

    def votes(self) -> Votes:
        return self._votes

    @cached_property
    def _votes(self) -> Votes:
        rows, annotators, labels = (column.to_numpy() for _, column in self.annotations.items())
        return Votes(rows, annotators, labels, len(self), len(self.annotators), len(self.classes))

    def class_names(self, codes: np.ndarray) -> np.ndarray:
        """The names of class codes, with `None` for a missing one."""
        return np.array([*self.classes, None], dtype=object)[codes]

    @cached_property
    def by_group(self) -> "Dataset":
        """The same data with each group as one annotator."""
        if not self.groups:
            return self
        codes, names = pd.factorize(pd.Index(self.groups))
        annotations = self.annotations.assign(annotator=codes[self.annotations["annotator"]])
        return replace(self, annotators=tuple(names), annotations=annotations, groups=())

    def summary(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "items": len(self),
            "labels": len(self.annotations),
            "annotators": len(self.annotators),
            "classes": list(self.classes),
            "gold": int((self.gold != NONE).sum()),
            "dev": len(self.dev),
            "test": len(self.test),
            "ready_made": list(self.ready_made),
            "simulated": self.simulated,
            "credit": self.credit,
            "notes": list(self.notes),
        }
