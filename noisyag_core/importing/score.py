"""A reading of a table, and the one score that ranks readings.

    score = pattern + agreement + names

`pattern` is how strongly the table's structure shows the reading: one of the four constants below
for its rows, plus one for its label columns. `agreement` is Krippendorff's α on a sample. It is
-0.6 where the annotators are at chance, and it loses 1 more where the reading would drop labels or
makes a class of nearly every cell. `names` is at most 0.25, so names only settle near ties.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.importing import apply, doubts
from noisyag_core.importing.cells import BLANKS
from noisyag_core.importing.clues import Clues
from noisyag_core.importing.items import item_codes
from noisyag_core.importing.profiles import BOOLEANS, Sample
from noisyag_core.importing.spec import ImportSpec, Question
from noisyag_core.stats.reliability import krippendorff_alpha

PROVEN = 1.5
"""Chance would not give this structure, as when every row has exactly one mark."""

SHOWN = 1.0
"""The structure is the usual one for the reading, as when columns share their classes."""

LIKELY = 0.5
POSSIBLE = 0.0

CLEAR_LEAD = 0.5
"""A reading is taken without a question only if it leads the next by this much."""

_AT_CHANCE = -0.6
_NAMES = 0.25


@dataclass(frozen=True)
class Reading:
    """One way to read a table.

    Attributes:
        titles: What it says about the rows, the label columns and their cells, in a phrase each.
        notes: What to tell the user if it is taken.
        doubt: Why it may be wrong, or "". `scored` adds to this, and sets the fields below it.
        fails: Whether it cannot be applied at all. `doubt` is then the error.
    """

    spec: ImportSpec
    pattern: float
    titles: tuple[str, ...]
    notes: tuple[str, ...] = ()
    doubt: str = ""
    fails: bool = False
    agreement: float = 0.0
    names: float = 0.0

    @property
    def score(self) -> float:
        return self.pattern + self.agreement + self.names

    def then(self, pattern: float, title: str, **fields: Any) -> "Reading":
        """Return the reading with more fields of its spec, and the pattern that shows them."""
        spec, titles = self.spec.but(**fields), (*self.titles, title)
        return replace(self, spec=spec, pattern=self.pattern + pattern, titles=titles)


def scored(reading: Reading, clues: Clues) -> Reading:
    """Return the reading with its score and its doubt, from a trial on the sample."""
    spec, sample = reading.spec, clues.sample
    columns = sample.of(spec.names("labels"))
    named = [column.named("label", "person") for column in columns]
    reading = replace(reading, names=_NAMES * sum(named) / max(1, len(named)))
    # Neither the spelling of true nor that of no label may make a reading look random.
    rename = BOOLEANS | dict.fromkeys(BLANKS, "") | (spec.rename or {})
    texts = clues.texts_of(spec)[0]
    spec = spec.but(text=texts, gold=(), classes=None, ordered=None, rename=rename)
    try:
        datasets = apply.outline(sample.table, spec)
    except Question:
        return reading
    except InputError as error:
        return replace(reading, doubt=error.args[0], fails=True)
    agreement = float(np.mean([_agreement(dataset) for dataset in datasets]))
    fault = _lost_labels(sample, spec) if not datasets[0].anonymous else ""
    if fault := fault or next(filter(None, map(doubts.all_differ, datasets)), ""):
        return replace(reading, agreement=agreement - 1, doubt=fault)
    is_meant = clues.said.names("labels", "columns_are") or all(
        column.is_label or column.named("person") for column in columns
    )
    chance = "" if is_meant else next(filter(None, map(doubts.at_chance, datasets)), "")
    return replace(reading, agreement=agreement, doubt=chance or reading.doubt)


def _agreement(dataset: Dataset) -> float:
    """Return α, or 0 where too few items are shared to measure it."""
    votes = dataset.votes()
    if doubts.at_chance(dataset):
        return _AT_CHANCE
    alpha = krippendorff_alpha(votes) if (votes.per_item > 1).sum() >= 8 else None
    return max(0, alpha or 0)


def _lost_labels(sample: Sample, spec: ImportSpec) -> str:
    """Return a doubt if many labels would be dropped as repeats, or else ""."""
    if spec.columns_are == "items" or spec.has_votes or len(spec.names("annotator")) > 1:
        return ""
    keys = sample.codes(spec.names("annotator", "question"), item_codes(sample.table, spec))
    lost = total = 0
    for name in spec.names("labels")[:10]:
        rows = sample.table.filled[name].index
        answers = len({*sample.codes([name], keys)[rows]})
        # Where each row is one label of several, nobody would give the same one twice.
        lost += len(rows) - answers if spec.columns_are == "slots" else answers - len({*keys[rows]})
        total += len(rows)
    # People do correct themselves, above all where the file says when.
    allowed = max(4, total * (0.25 if spec.time else 0.01)) if spec.annotator else 0
    return messages.importing.loses_labels(lost) if lost > allowed else ""
