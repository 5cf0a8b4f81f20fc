"""What a page or a report is about, for the captions and the names of its files."""

import re
from typing import NamedTuple

from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import SYNTHETIC, parse


class Subject(NamedTuple):
    """A dataset and a label set. Either is empty where it has no part."""

    data: str = ""
    labels: str = ""
    simulated: bool = False

    def caption(self, about: str) -> str:
        data = f"{self.data} (simulated data)" if self.simulated else self.data
        is_flipped = any(map(parse(self.labels).contains, SYNTHETIC))
        labels = self.labels and label_sets.title(self.labels) + ", simulated" * is_flipped
        return " · ".join(filter(None, [data, labels, about]))

    def file(self, name: str) -> str:
        """Users' words are cut down to letters, digits and dots, so no name can be a path."""
        parts = " ".join([self.data, "simulated" * self.simulated, self.labels, name])
        stem = "-".join(re.findall(r"\w+(?:\.\d+)?", parts))
        return stem.encode()[:180].decode(errors="ignore")
