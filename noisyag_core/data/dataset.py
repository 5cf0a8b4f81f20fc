"""The Dataset type."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from noisyag_core.errors import InputError
from noisyag_core.stats import seeds
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inputs import positive_weights
from noisyag_core.stats.votes import Votes
from noisyag_core.text import FIELD_BREAK
from noisyag_core.wording import quoted

READY_MADE = ("best", "med", "worst")
Part = Literal["items", "dev", "test"]
PARTS: tuple[Part, ...] = ("items", "dev", "test")
Drawn = Literal["items", "votes", "texts"] | np.ndarray


def no_items() -> pd.DataFrame:
    return pd.DataFrame(columns=["item", "text", "gold"]).astype(
        {"item": "str", "text": "str", "gold": "int64"}
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Stamp:
    """Which version of a stored dataset some content is.

    Attributes:
        lineage: What the versions of one dataset share, and a later dataset of its name does not.
        version: Counts from 1. `stored` is when it was added, in seconds since 1970.
        added_in: For each item, the version that added it or last changed its text.
        counts: For a later version, its `items` and `labels`, and how many items were `added`,
            `removed` and `changed`.
        renamed: The new name of each class of the version before that was renamed.
        appended: Whether this version only added a file to the one before, and so holds labels
            that no whole export has had yet.
    """

    lineage: str
    version: int
    stored: float
    added_in: np.ndarray
    counts: Mapping[str, int] = field(default_factory=dict)
    renamed: Mapping[str, str] = field(default_factory=dict)
    appended: bool = False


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
        text_names: Where an item has several texts, their names. `FIELD_BREAK` joins them.
        held_out_is_gold: Whether the user says that the dev and test labels are right.
        ordered: Whether the classes are a scale.
        class_shares: The true shares of the classes by name, or `equal`, if the user knows them.
        models: The annotators that are models, not people.
        blind: The annotators whose labels in this version saw none of the checks so far. Those
            checks may therefore measure them. No later version inherits this.
        gold_is: How the items with gold were chosen, or `None` if the user has not said.
        weights: Where they are a stratified sample, the one of `slices` with their weights.
        slices: The file's other columns that are constant within an item, a row for each item.
        annotation_slices: Those that vary within an item, a row for each annotation. `time` is
            when the label was given, and `seconds` is the time spent on it.
        vectors: The file's columns of features, as float32 arrays with a row for each item.
        columns: The role of each of the file's columns, or `unused`.
        import_options: The options of the first import, which an update reuses.
        has_ids: Whether the ids are the file's own, and not numbers that the import gave.
        anonymous: Whether the annotators stand for counted votes, and not for persons.
        parent: `NAME`, for the dataset `NAME.QUESTION`.
        stamp: Its place in the workspace, or `None` if it is built in or not stored yet.
        known_digest: Spares the hashing of every text. A changed copy does not inherit it.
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
    text_names: tuple[str, ...] = ()
    held_out_is_gold: bool = True
    ordered: bool = False
    class_shares: Literal["equal"] | Mapping[str, float] | None = None
    models: tuple[str, ...] = ()
    blind: tuple[str, ...] = ()
    gold_is: Literal["random", "targeted"] | None = None
    weights: str = ""
    slices: pd.DataFrame = field(default_factory=pd.DataFrame)
    annotation_slices: pd.DataFrame = field(default_factory=pd.DataFrame)
    vectors: Mapping[str, np.ndarray] = field(default_factory=dict)
    columns: Mapping[str, str] = field(default_factory=dict)
    import_options: Mapping[str, Any] = field(default_factory=dict)
    has_ids: bool = True
    anonymous: bool = False
    parent: str = ""
    stamp: Stamp | None = None
    known_digest: InitVar[str] = ""
    _digest: str = field(init=False)

    def __post_init__(self, known_digest: str) -> None:
        object.__setattr__(self, "_digest", known_digest)
        for name, rows in {"slices": self.items, "annotation_slices": self.annotations}.items():
            if getattr(self, name).columns.empty:
                object.__setattr__(self, name, pd.DataFrame(index=rows.index))

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {len(self)} items, {len(self.classes)} classes)"

    def __hash__(self) -> int:
        return hash(self._identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dataset) and self._identity == other._identity

    @property
    def _identity(self) -> tuple[object, ...]:
        roles = self.ordered, self.models, self.gold_is, self.anonymous, str(self.class_shares)
        return self.version_id, self.stored, roles, self.weights

    @property
    def version(self) -> int:
        return self.stamp.version if self.stamp else 1

    @property
    def lineage(self) -> str:
        return self.stamp.lineage if self.stamp else ""

    @property
    def stored(self) -> float:
        return self.stamp.stored if self.stamp else 0.0

    @property
    def added_in(self) -> np.ndarray:
        return self.stamp.added_in if self.stamp else np.ones(len(self), np.int64)

    @property
    def version_id(self) -> tuple[str, str, str]:
        """What tells this version from every other, even of a removed dataset of the same name."""
        return self.address, self.lineage, self.digest

    @property
    def address(self) -> str:
        """`NAME@VERSION`, which opens this version even after an update."""
        return f"{self.name}@{self.version}"

    @cached_property
    def digest(self) -> str:
        """A hash of the texts, labels and vectors, without the name, notes, roles and slices."""
        return self._digest or self._hashed()

    def _hashed(self) -> str:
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
        for name, array in self.vectors.items():
            digest.update(f"{name}{array.shape}".encode() + array.astype("<f4").tobytes())
        return digest.hexdigest()[:32]

    @cached_property
    def gold(self) -> np.ndarray:
        return self.items["gold"].to_numpy()

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the declared sampling weights of some items with gold."""
        if self.weights not in self.slices:
            raise InputError(f"There is no column {quoted(self.weights)} of weights by item.")
        return positive_weights(self.slices[self.weights].iloc[rows])

    @cached_property
    def has_texts(self) -> bool:
        return bool((self.items["text"] != "").any())

    def part(self, part: Part) -> pd.DataFrame:
        return getattr(self, part)

    def shown(self, rows: np.ndarray | slice = slice(None), part: Part = "items") -> pd.DataFrame:
        """Return some items for a reader: `item`, and `text` or each text under its own name."""
        table = self.part(part).iloc[rows][["item", "text"]]
        if not self.text_names:
            return table
        fields = table["text"].str.split(FIELD_BREAK, regex=False)
        return table[["item"]].assign(**{n: fields.str[i] for i, n in enumerate(self.text_names)})

    def all_texts(self) -> list[str]:
        """Return the texts of the items, then of the dev rows, then of the test rows."""
        return [text for part in PARTS for text in self.part(part)["text"].tolist()]

    def votes(self) -> Votes:
        return self._votes

    @cached_property
    def _votes(self) -> Votes:
        rows, annotators, labels = (column.to_numpy() for _, column in self.annotations.items())
        return Votes(rows, annotators, labels, len(self), len(self.annotators), len(self.classes))

    @cached_property
    def text_groups(self) -> np.ndarray:
        """One number for each distinct text, and -1 for an item without one."""
        texts = self.items["text"]
        return np.where(texts == "", NONE, pd.factorize(texts)[0])

    def stream(self, seed: int, *purpose: object, over: Drawn = "items") -> np.random.Generator:
        """The generator for one purpose, whose `random` and `permutation` follow ids, not rows.

        A built-in dataset never changes, so it draws by row.

        Args:
            over: What each draw is for: an item, a vote, one of `text_groups`, or each of some
                rows, which count through the items and then the dev file.
        """
        if self.stamp is None:
            return seeds.stream(seed, *purpose)
        return seeds.KeyedStream(seed, purpose, self._keys(over))

    def _keys(self, over: Drawn) -> np.ndarray:
        if isinstance(over, np.ndarray):
            return np.concatenate([self._item_keys, seeds.keys_of(self.dev["text"])])[over]
        if over == "votes":
            votes, annotators = self.votes(), seeds.keys_of(self.annotators)
            return seeds.mixed(self._item_keys[votes.rows]) ^ annotators[votes.annotators]
        return self._text_keys if over == "texts" else self._item_keys

    @cached_property
    def _text_keys(self) -> np.ndarray:
        lowest = pd.Series(self._item_keys).groupby(self.text_groups).min()
        return lowest.drop(NONE, errors="ignore").to_numpy()

    @cached_property
    def _item_keys(self) -> np.ndarray:
        """A hash of each item's id, or without ids of its text and of which copy it is."""
        if self.has_ids:
            return seeds.keys_of(self.items["item"])
        in_turn = self.items.sort_values("item", key=lambda ids: ids.str.zfill(20))
        return seeds.keys_of(in_turn["text"])[np.argsort(in_turn.index)]

    def class_names(self, codes: np.ndarray) -> np.ndarray:
        """Return the names of class codes, with `None` for -1."""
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
            "annotator_names": list(self.annotators),
            "models": list(self.models),
            "ordered": self.ordered,
            "columns": dict(self.columns),
            "version": self.version,
            "dev": len(self.dev),
            "test": len(self.test),
            "ready_made": list(self.ready_made),
            "simulated": self.simulated,
            "credit": self.credit,
            "notes": list(self.notes),
        }
