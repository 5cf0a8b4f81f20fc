"""What a report draws on, and which of the texts its file holds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.analysis.text_map import Map, map_of
from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.run import Run
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.overview import Overview
from noisyag_core.views.report.anonymity import Names, aliases_of
from noisyag_core.views.subject import Subject
from noisyag_core.wording import counted, shortened

LONGEST = 1_000
"""A text is cut to this many characters."""
_MOST_TEXTS, _MOST_CHARACTERS = 6_000, 1_500_000
_FROM_EACH_CELL = 3
"""A sample is joined by this many texts of each cell of the matrix, so that none opens empty."""


def _sample_size(dataset: Dataset) -> int:
    length = dataset.items["text"].str.len().clip(1, LONGEST).mean()
    return min(len(dataset), _MOST_TEXTS, int(_MOST_CHARACTERS / length))


def holdings(dataset: Dataset, texts: bool) -> str:
    """Say what a report of this dataset would give to whoever gets the file."""
    if not texts:
        return (
            "The file holds figures, charts, and the names of the dataset and its classes. It "
            "holds no text, no word of a text, no id and no annotator's name."
        )
    size, kind = _sample_size(dataset), "text" if dataset.has_texts else "item"
    held = f"all {counted(size, kind)}"
    if size < len(dataset):
        held = f"a random sample of {size:,} of the {counted(len(dataset), kind)}, some examples"
    return (
        f"The file holds {held}, their ids and labels, and the annotators' names and scores. "
        "Anyone who has the file can read them."
    )


@dataclass(frozen=True, eq=False)
class Source:
    """One label set's results, for the chapters of its report.

    Attributes:
        has_texts: Whether the file may hold texts, their words, ids and annotators' names.
    """

    overview: Overview
    features: str
    seed: int
    has_texts: bool

    @property
    def dataset(self) -> Dataset:
        return self.overview.dataset

    @property
    def noise(self) -> NoiseResult:
        return self.overview.noise

    @property
    def labels(self) -> str:
        return self.noise.label_set.name

    @cached_property
    def runs(self) -> list[Run]:
        return [run for run in runs_to_draw(self.dataset) if run.status == "done"]

    @cached_property
    def names(self) -> Names:
        in_use = [self.labels, *(run.config.labels for run in self.runs)]
        return Names({} if self.has_texts else aliases_of(self.dataset, in_use))

    @cached_property
    def subject(self) -> Subject:
        subject = Subject.of(self.dataset, self.labels, self.dataset.name)
        return subject._replace(labels=self.names.of_labels(self.labels))

    @cached_property
    def shown_classes(self) -> list[int]:
        return most_confused(self.noise.counts)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows whose texts the file holds: all, or a sample, or none."""
        everything = np.arange(len(self.dataset))
        drawn = sample(everything, _sample_size(self.dataset), stream(self.seed, "report"))
        cells = pd.DataFrame(
            {"true": self.noise.truth.labels, "label": self.noise.label_set.labels}
        )
        in_matrix = cells[cells.isin(self.shown_classes).all(axis=1)]
        examples = in_matrix.groupby(["true", "label"]).head(_FROM_EACH_CELL).index
        return np.union1d(drawn, examples) if self.has_texts else everything[:0]

    def in_cell(self, true: int, label: int) -> list[int]:
        """Return the positions among `rows` of the items of a true class that got a label."""
        is_in = (self.noise.truth.labels == true) & (self.noise.label_set.labels == label)
        return np.flatnonzero(is_in[self.rows]).tolist()

    @cached_property
    def map(self) -> Map:
        return map_of(self.dataset, self.features)

    def items(self) -> dict[str, Any]:
        """Return the file's items as columns, for the script to list and to search.

        An item's `true` class and `label` are positions among the `classes`, or -1.
        """
        dataset, rows = self.dataset, self.rows
        places = np.full((len(dataset), 2), NONE, float)
        if dataset.has_texts:
            places[self.map.rows] = self.map.places.round(4)
        return {
            "classes": dataset.classes,
            "isEstimated": bool(self.noise.estimated),
            "id": dataset.items["item"].iloc[rows].tolist(),
            "text": [shortened(text, LONGEST) for text in dataset.items["text"].iloc[rows]],
            "true": self.noise.truth.labels[rows].tolist(),
            "label": self.noise.label_set.labels[rows].tolist(),
            "place": places[rows].tolist(),
        }
