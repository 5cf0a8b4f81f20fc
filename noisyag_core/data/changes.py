"""What differs between two versions of a dataset."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import label_marks
from noisyag_core.data.tables import positions
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed


@dataclass(frozen=True)
class Changes:
    before: Dataset
    after: Dataset

    @cached_property
    def rows(self) -> np.ndarray:
        """The row that each item had before, or -1."""
        return positions(self.after.items["item"], self.before.items["item"])

    @property
    def added(self) -> np.ndarray:
        return self.rows == NONE

    @cached_property
    def removed(self) -> np.ndarray:
        """Marks rows of the version before. The other masks mark rows of the one after."""
        return ~np.isin(np.arange(len(self.before)), self.rows)

    @cached_property
    def parts(self) -> dict[str, np.ndarray]:
        """For the text, the gold and the labels, the known items in which they differ."""
        before, after = self.before, self.after
        labels = self._differ(label_marks(before), label_marks(after))
        for name in before.ready_made.keys() & after.ready_made.keys():
            labels |= self._classes_differ(before.ready_made[name], after.ready_made[name])
        return {
            "text": self._differ(before.items["text"].to_numpy(), after.items["text"].to_numpy()),
            "gold": self._classes_differ(before.gold, after.gold),
            "labels": labels,
        }

    def _differ(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return (before[self.rows] != after) & ~self.added

    def _classes_differ(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self._differ(self.before.class_names(before), self.after.class_names(after))

    @property
    def changed(self) -> np.ndarray:
        return np.any([*self.parts.values()], axis=0)

    @property
    def replaced_labels(self) -> int:
        """How often an annotator's label for an item gave way to another."""
        before, after = self.before, self.after
        old, new = before.votes(), after.votes()
        who = positions(after.annotators, before.annotators)[new.annotators]
        cells = np.where(who == NONE, NONE, self.rows[new.rows] * old.n_annotators + who)
        at = positions(cells, old.rows * old.n_annotators + old.annotators)
        was, now = old.labels[at[at != NONE]], new.labels[at != NONE]
        return int((before.class_names(was) != after.class_names(now)).sum())

    def counts(self) -> dict[str, int]:
        masks = {"added": self.added, "removed": self.removed, "changed": self.changed}
        masks |= {f"changed_{name}": mask for name, mask in self.parts.items()}
        return {name: int(mask.sum()) for name, mask in masks.items()}

    def table(self) -> pd.DataFrame:
        """`item`, `change` and `text`, for each item that was added, changed or removed."""
        parts = pd.DataFrame(self.parts)
        which = parts.dot(parts.columns + ", ").str.removesuffix(", ")
        now = self.after.items.assign(change=np.where(self.added, "added", "changed " + which))
        gone = self.before.items[self.removed].assign(change="removed")
        rows = pd.concat([now[self.changed], gone, now[self.added]], ignore_index=True)
        return rows[["item", "change", "text"]]

    def notes(self) -> list[str]:
        before, after, notes = self.before, self.after, []
        for what in ("classes", "annotators", "ready_made"):
            old, new, name = getattr(before, what), getattr(after, what), _NAMES[what]
            if came := [each for each in new if each not in old]:
                notes.append(f"New {name}: {listed(came)}.")
            if went := [each for each in old if each not in new]:
                notes.append(f"These {name} are gone: {listed(went)}.")
        if replaced := self.replaced_labels:
            notes.append(f"{counted(replaced, 'label')} replaced the same annotator's earlier one.")
        if lost := int((self.parts["gold"] & (after.gold == NONE)).sum()):
            notes.append(f"The file has no gold for {counted(lost, 'item')} that had some.")
        if before.has_texts and not after.has_texts:
            notes.append("The file has no texts, so this version has none.")
        return notes


_NAMES = {"classes": "classes", "annotators": "annotators", "ready_made": "ready-made label sets"}
