"""The alerts: slices in which the team, or one annotator, does clearly worse than elsewhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.data import slices as slicing
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.slices import Slices
from noisyag_core.data.vectors import TFIDF
from noisyag_core.errors import InputError
from noisyag_core.labels.chances import evidence_of
from noisyag_core.labels.voting import main_labels
from noisyag_core.stats import drift
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.drift import TEAM, Marks
from noisyag_core.wording import counted, listed, percent, quoted

GOLD, OTHERS, MODEL = "gold", "agreement", "model"
MEASURES = {
    GOLD: "accuracy against gold",
    OTHERS: "agreement between annotators",
    MODEL: "agreement with a model of the texts",
}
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
        if self.dataset.gold_is == "random":
            scored |= np.isfinite(marks[GOLD].own)
        sizes, covered = self._sizes, np.bincount(self.slices.of_labels, scored, len(self._sizes))
        gaps = (sizes >= _SIZEABLE) & (covered < 2 * drift.FEWEST)
        if gaps.any() and (predicted := _predicted(self.dataset)) is not None:
            marks[MODEL] = Marks(votes, predicted)
        return {name: each for name, each in marks.items() if np.isfinite(each.own).any()}

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.slices.of_labels, minlength=len(self.slices.names))

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Those of `stats.drift.compare`, with their `measure`. `p` allows for their number."""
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
        picked_gold = (found["measure"] == GOLD) & (self.dataset.gold_is != "random")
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
        if not self.dataset.annotators:
            return "Drift is not measured: the dataset holds no labels of single annotators."
        if np.count_nonzero(self._sizes) < 2:
            return f"Drift is not measured: all labels have the same {quoted(self.slices.column)}."
        return (
            f"Drift is not measured: it takes two slices with {drift.FEWEST} items that have gold "
            "or a second label, or texts from which a model can learn the labels."
        )

    def describe(self, place: int) -> str:
        """The alert at this place in `alerts`, as a sentence."""
        alert = self.alerts.iloc[place]
        who = "the team" if alert["annotator"] is None else quoted(alert["annotator"])
        return (
            f"In {self.slices.title(alert['period'])}, {MEASURES[alert['measure']]} is "
            f"{percent(alert['value'], 0)} for {who}, against {percent(alert['baseline'], 0)} "
            f"{'before' if alert['against'] == 'earlier' else 'elsewhere'}."
        )

    @property
    def finding(self) -> str:
        comparisons = counted(len(self.comparisons), "comparison")
        if self.alerts.empty:
            return self.obstacle or f"No alert by {quoted(self.slices.column)}, in {comparisons}."
        return f"{counted(len(self.alerts), 'alert')} in {comparisons}. {self.describe(0)}"

    @property
    def notes(self) -> list[str]:
        if self.obstacle:
            return [self.obstacle]
        used = [name for name in MEASURES if (self.comparisons["measure"] == name).any()]
        notes = [f"Alerts rest on {' and '.join(MEASURES[name] for name in used)}."]
        if GOLD not in used:
            notes.append("Without gold, a mistake that all annotators come to share raises none.")
        if self.untested:
            notes.append(f"Too few labels can be scored to compare {listed(self.untested)}.")
        return notes


def timeline(dataset: Dataset) -> str:
    """The column that drift follows by default: the time, or else the version."""
    columns = slicing.slice_columns(dataset)
    if columns and columns[0] in (slicing.TIME, slicing.VERSION):
        return columns[0]
    other = f", or name one of {listed(columns)} with --by" if columns else ""
    raise InputError(
        f"{quoted(dataset.name)} has no time column and only one version. "
        f"Add the data again with --time{other}."
    )


def _predicted(dataset: Dataset) -> np.ndarray | None:
    """Each item's class by a model that never saw its labels, if that is well above chance."""
    if not (dataset.has_texts and dataset.annotators) or len(dataset.classes) < 2:
        return None
    labels = main_labels(dataset)
    evidence = evidence_of(dataset, labels, TFIDF)
    if evidence.skill is None or evidence.near_chance:
        return None
    predicted = np.full(len(dataset), NONE)
    predicted[labels != NONE] = evidence.sources["model"].argmax(1)
    return predicted
