"""What a page or a report is about, for the captions and the names of its files."""

import re
from typing import NamedTuple

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import label_sets


class Subject(NamedTuple):
    """A dataset and a label set. Either is empty where it has no part."""

    data: str = ""
    labels: str = ""
    simulated: bool = False
    flipped: bool = False

    @classmethod
    def of(cls, dataset: Dataset, labels: str, address: str) -> "Subject":
        flipped = bool(labels) and label_sets.label_set(dataset, labels).simulated
        return cls(address, labels, dataset.simulated, flipped)

    def caption(self, about: str) -> str:
        data = f"{self.data} (simulated data)" if self.simulated else self.data
        labels = self.labels and label_sets.title(self.labels)
        return " · ".join(
            filter(None, [data, f"{labels}, simulated" if self.flipped else labels, about])
        )

    def file(self, name: str) -> str:
        """Return a download's name, without its suffix. Only letters, digits and dots of users'
        words stay, so it can never be a path.
        """
        parts = " ".join([self.data, "simulated" if self.simulated else "", self.labels, name])
        stem = "-".join(re.findall(r"\w+(?:\.\d+)?", parts))
        return stem.encode()[:180].decode(errors="ignore")
