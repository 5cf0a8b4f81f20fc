"""A finished run, point by point: what it predicted for the items that it followed."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.checks import read_checks
from noisyag_core.runs.run import Run
from noisyag_core.stats.counts import NONE
from noisyag_core.training.sets import Sets, followed_gold
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import METRICS, REPLAY

GROUPS = (
    "Training, right label",
    "Training, wrong label",
    "Validation, right label",
    "Validation, wrong label",
)
STATES = ("gold", "the given label", "neither")
GOLD, LABEL, NEITHER = range(3)
WRONG_TRAINING, WRONG_VALIDATION = 1, 3
SET_OF = {(0, GOLD): 1, (1, GOLD): 2, (1, LABEL): 3, (2, GOLD): 4, (3, GOLD): 5, (3, LABEL): 6}
"""The set that counts each (group, state)."""


@dataclass(frozen=True, eq=False)
class Replay:
    """Where a label is right, predicting it counts as predicting gold.

    Attributes:
        sizes: The items in each of the four groups, of which `items` are followed.
        items: `Dataset.shown`, with `gold`, `label` and `group`.
        predicted, states: A row for each of the `steps`, and a column for each item.
    """

    run: Run
    dataset: Dataset
    steps: np.ndarray
    sizes: list[int]
    items: pd.DataFrame
    predicted: np.ndarray
    states: np.ndarray

    def frame_at(self, step: int) -> int:
        """The nearest frame, since a twin is measured at steps of its own."""
        return int(abs(self.steps - step).argmin())

    def change(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """Each item's state a frame earlier, and at this step. A run that has ended is still."""
        frame = self.frame_at(step)
        before = frame if step > self.steps[-1] else max(0, frame - 1)
        return self.states[before], self.states[frame]

    def moves(self, step: int) -> np.ndarray:
        """Counts of items, by group, earlier state and present state."""
        cells = np.ravel_multi_index((self.items["group"], *self.change(step)), (4, 3, 3))
        return np.bincount(cells, minlength=36).reshape(4, 3, 3)

    def arrivals(self, step: int, group: int, state: int) -> pd.DataFrame:
        """The items that have just come to this state."""
        (before, now), earlier = self.change(step), max(0, self.frame_at(step) - 1)
        moved = ((self.items["group"] == group) & (now == state) & (before != state)).to_numpy()
        was, is_ = self.dataset.class_names(
            self.predicted[[earlier, self.frame_at(step)]][:, moved]
        )
        return self.items[moved].drop(columns="group").assign(predicted=is_, before=was)

    def finding(self, step: int) -> str:
        shown = int(self.steps[self.frame_at(step)])
        number = next(point["round"] for point in self.run.curves() if point["step"] == shown)
        if number and self.run.config.kind == "self-train":
            kept = self.run.rounds()[number - 1]
            right = kept["selection_precision"]
            return messages.runs.replay_of_student(shown, kept["selected"], right)
        moves = self.moves(step)
        seen, unseen = (moves[group].sum(0) for group in (WRONG_TRAINING, WRONG_VALIDATION))
        return messages.runs.replay(
            self.run.subject,
            step=shown,
            seen=seen[LABEL] / seen.sum() if seen.any() else None,
            unseen=unseen[LABEL] / unseen.sum() if unseen.any() else None,
            memorised=int(seen[LABEL] - moves[WRONG_TRAINING, LABEL, LABEL]),
        )


@lru_cache(maxsize=8)
def replay_of(run: Run, dataset: Dataset) -> Replay:
    """It follows the items that have gold, and none where gold is scarce."""
    folder = run.job.folder
    if run.status != "done" or not (folder / REPLAY).exists():
        raise InputError(f"{run.id} has no replay. If it is done, remove it and train again.")
    if run.record.trained_on != dataset.version_id:
        raise InputError(f"{run.id} was trained on other data of this name. Train it again.")
    plan, stored = run.plan, storage.read_arrays(folder / REPLAY)
    sets = Sets(plan, true := followed_gold(plan, dataset))
    followed = [np.intersect1d(rows, stored["rows"]) for rows in sets.rows]
    rows = np.concatenate(followed)
    predicted = stored["predicted"][:, np.searchsorted(stored["rows"], rows)]
    items = dataset.shown(rows).assign(
        gold=dataset.class_names(true[rows]),
        label=dataset.class_names(plan.labels[rows]),
        group=np.arange(4).repeat([*map(len, followed)]),
    )
    cases = [predicted == true[rows], predicted == plan.labels[rows]]
    states = np.select(cases, [GOLD, LABEL], NEITHER).astype(np.int8)
    with storage.reading(folder / METRICS):
        steps = np.array([point["step"] for point in run.curves()])[stored["points"]]
    return Replay(run, dataset, steps, sets.sizes, items, predicted, states)


def map_of(run: Run, dataset: Dataset) -> pd.DataFrame:
    """`Run.dynamics` with the texts, the class by gold or a check, and each label's `kind`."""
    table = run.dynamics()
    rows = pd.Index(dataset.items["item"]).get_indexer(table["item"])
    known = read_checks(dataset).known[rows]
    table["gold"] = dataset.class_names(known)
    cases = [known == NONE, (table["gold"] == table["label"]).to_numpy(bool)]
    table["kind"] = np.select(cases, ["Not checked", "Right label"], "Wrong label")
    return dataset.shown(rows).reset_index(drop=True).join(table.drop(columns="item"))


def map_finding(run: Run, table: pd.DataFrame) -> str:
    hard = int((table["confidence"] < 0.5).sum())
    return messages.runs.dataset_map(labels=run.subject.labels, followed=len(table), hard=hard)


def steps_of(replays: list[Replay]) -> list[int]:
    """The first run's steps, and the others' after it has ended."""
    own = replays[0].steps
    return sorted({*own.tolist(), *(int(s) for r in replays[1:] for s in r.steps if s > own[-1])})


def moves_table(replays: list[Replay], step: int) -> pd.DataFrame:
    rows = [
        (replay.run.config.labels, GROUPS[group], STATES[before], STATES[now], count)
        for replay in replays
        for (group, before, now), count in np.ndenumerate(replay.moves(step))
        if count
    ]
    return pd.DataFrame(rows, columns=["labels", "group", "predicted before", "predicts", "items"])
