"""The alerts: slices in which the team, or one annotator, does clearly worse than elsewhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data import slices as slicing
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.slices import Slices
from noisyag_core.errors import InputError
from noisyag_core.labels.context import context_of
from noisyag_core.labels.sampling import gold_covers_nearly_all
from noisyag_core.stats import drift
from noisyag_core.stats.drift import TEAM, Marks

GOLD, OTHERS, MODEL = "gold", "agreement", "model"
_SIZEABLE = 50
"""A slice with this many labels must be compared, or be named as one that was not."""


@dataclass(frozen=True, eq=False)
class Drift:
    """Every comparison between the slices, by every measure that the data allows."""

    dataset: Dataset
    slices: Slices

    @cached_property
    def marks(self) -> dict[str, Marks]:
        """Each label's score by each measure. A model stands in where the others leave a gap."""
        votes = self.dataset.votes()
        marks = {
            GOLD: Marks(votes, self.dataset.gold),
            OTHERS: Marks(votes),
        }
        scored = np.isfinite(marks[OTHERS].own)
        if self._gold_is_typical:
            scored |= np.isfinite(marks[GOLD].own)
        sizes, covered = self._sizes, np.bincount(self.slices.of_labels, scored, len(self._sizes))
        gaps = (sizes >= _SIZEABLE) & (covered < 2 * drift.FEWEST)
        if gaps.any():
            marks[MODEL] = Marks(votes, context_of(self.dataset).predicted_by_text())
        return {name: each for name, each in marks.items() if np.isfinite(each.own).any()}

    @property
    def _gold_is_typical(self) -> bool:
        """Whether the items with gold stand for the rest, and so can measure the whole team."""
        return self.dataset.gold_is == "random" or gold_covers_nearly_all(self.dataset)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.slices.of_labels, minlength=len(self.slices.names))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The rows of `stats.drift.compare` for every `measure`. `p` allows for their number."""
        votes, slices = self.dataset.votes(), self.slices
        marks = self.marks or {OTHERS: Marks(votes)}
        found = pd.concat(
            [
                drift.compare(each, slices.of_labels, slices.in_order).assign(measure=name)
                for name, each in marks.items()
            ],
            ignore_index=True,
        )
        team = found["annotator"] == TEAM
        picked_gold = (found["measure"] == GOLD) & (not self._gold_is_typical)
        found = found[np.where(team, ~picked_gold, not self.dataset.anonymous)]
        return found.assign(p=drift.holm(found["p"].to_numpy()))

    @cached_property
    def alerts(self) -> pd.DataFrame:
        """The clearest comparison behind each alert. `annotator` is `None` for the whole team."""
        found = self.comparisons
        fallen = found["baseline"] - found["value"] >= drift.SMALLEST_FALL
        found = found[fallen & (found["p"] <= drift.LEVEL)].sort_values("p", kind="stable")
        found = found.drop_duplicates(["slice", "annotator"])
        names = np.array([*self.dataset.annotators, None], object)[found["annotator"].to_numpy(int)]
        alerts = found.assign(
            period=np.array(self.slices.names, object)[found["slice"].to_numpy(int)],
            annotator=pd.Series(names, found.index, object),
            against=np.where(found["earlier"], "earlier", "others"),
        )
        columns = ["period", "annotator", "measure", "value", "baseline", "against", "count", "p"]
        return alerts[columns].reset_index(drop=True)

    @cached_property
    def untested(self) -> list[str]:
        """The sizeable slices of which nothing could be compared."""
        left = np.setdiff1d(np.flatnonzero(self._sizes >= _SIZEABLE), self.comparisons["slice"])
        return [self.slices.names[code] for code in left]

    @property
    def obstacle(self) -> str:
        """Why no comparison could be made, if that is so."""
        if len(self.comparisons):
            return ""
        cause = "slices" if np.count_nonzero(self._sizes) < 2 else "scores"
        return messages.annotators.drift_unmeasured(
            cause=cause if self.dataset.annotators else "annotators",
            column=self.slices.column,
            fewest=drift.FEWEST,
        )

    def describe(self, place: int) -> str:
        """Put the alert at this place in `alerts` into words."""
        alert = self.alerts.iloc[place]
        return messages.annotators.alert(where=self.slices.title(alert["period"]), found=alert)

    @property
    def finding(self) -> str:
        return self.obstacle or messages.annotators.drift(
            self.slices.column,
            comparisons=len(self.comparisons),
            alerts=len(self.alerts),
            first=self.describe(0) if len(self.alerts) else "",
        )

    @property
    def notes(self) -> list[str]:
        if self.obstacle:
            return [self.obstacle]
        used = messages.annotators.alerts_rest_on(self.comparisons["measure"].unique())
        return [used, messages.annotators.untested(self.untested)] if self.untested else [used]


def timeline(dataset: Dataset) -> str:
    """Return the column that drift follows by default: the time, or else the version."""
    columns = slicing.slice_columns(dataset)
    if columns and columns[0] in (slicing.TIME, slicing.VERSION):
        return columns[0]
    raise InputError(messages.annotators.no_timeline(dataset.name, columns))
