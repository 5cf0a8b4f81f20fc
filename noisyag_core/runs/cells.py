"""Runs side by side: one tidy table of them, and its cells in the paper's order.

A **cell** is the runs that differ only in their seeds and in any settings that a sweep tuned.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from itertools import compress
from typing import Any, Self

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import twin_name
from noisyag_core.runs.grid import TUNABLE, Trial, started_sweeps
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.run import Run, assignments, changed
from noisyag_core.training.methods.registry import METHODS, SELF_TRAINING, method_title
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import ACTIVE

METRICS = {"test": 1, "macro_f1": 1, "calibration_error": -1}
"""The scores on the test rows, and the sign of a change for the better."""


def runs_table(trials: Iterable[tuple[Run, str, Mapping[str, Any]]]) -> pd.DataFrame:
    """Make a row for each run, from the run, its cell's key and its values of tuned settings.

    The rows are indexed by the run's seed and the seed of its labels.
    """
    rows = [
        (
            run,
            cell,
            tuple(values.items()),
            *run.config.seeds,
            run.status,
            *map(run.result().get, METRICS),
        )
        for run, cell, values in trials
    ]
    columns = ["run", "cell", "tuned", "seed", "label_seed", "status", *METRICS]
    table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(METRICS, float))
    return table.set_index(["seed", "label_seed"])


def cells_of(table: pd.DataFrame) -> list["Cell"]:
    return [Cell(rows) for _, rows in table.groupby("cell", sort=False)]


def validation_score(run: Run) -> float | None:
    """Return the score that chose a finished run's checkpoint.

    A run that keeps its last checkpoint is scored against the noisy validation labels.
    """
    if not (result := run.result()):
        return None
    kept = [point for point in run.curves() if point["step"] == result["kept_step"]]
    score = kept[-1]["selection"] if kept else None
    return result["noisy_validation"] if score is None else score


@dataclass(frozen=True, eq=False)
class Cell:
    """The runs that differ only in their seeds and tuned settings, as rows of `runs_table`.

    Attributes:
        by_version: Whether its name needs a hash, since it differs from another cell only in a
            method's code, a model's files or a review.
    """

    trials: pd.DataFrame
    by_version: bool = False

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Self:
        return cls(runs_table((run, run.record.cell, {}) for run in runs))

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """A row for each choice of `tuned` values: its finished `seeds` and mean `validation`."""
        scores = self.trials["run"].map(validation_score).astype(float)
        by_choice = scores.groupby(self.trials["tuned"], sort=False)
        return by_choice.agg(seeds="count", validation="mean").reset_index()

    @cached_property
    def tuned(self) -> dict[str, Any]:
        """The values with the best mean validation score, of those with the most finished seeds.

        The first listed wins a tie. No test score is read.
        """
        if len(tried := {*self.trials["tuned"]}) == 1:
            return dict(*tried)
        choices = self.candidates.fillna({"validation": 0}).itertuples()
        return dict(max(choices, key=lambda each: (each.seeds, round(each.validation, 9))).tuned)

    @property
    def tried(self) -> dict[str, list[Any]]:
        """Every value that each tuned setting took."""
        choices = [*map(dict, self.trials["tuned"])]
        return {name: [*dict.fromkeys(each[name] for each in choices)] for name in self.tuned}

    @property
    def tuned_to_an_end(self) -> list[str]:
        """The settings whose kept value is the least or the greatest of three numbers or more."""
        return [
            name
            for name, values in self.tried.items()
            if len(values) > 2
            and all(isinstance(value, int | float) for value in values)
            and self.tuned[name] in (min(values), max(values))
        ]

    @property
    def is_decided(self) -> bool:
        """Whether every run is done or has failed. A cancelled run might still have won."""
        return bool(self.trials["status"].isin(("done", "failed")).all() and self.runs)

    @cached_property
    def kept(self) -> pd.DataFrame:
        """The rows of the runs with the values that validation chose, indexed by their seeds."""
        if not self.tuned:
            return self.trials
        return self.trials[[dict(values) == self.tuned for values in self.trials["tuned"]]]

    @cached_property
    def runs(self) -> list[Run]:
        """The kept runs that have finished."""
        return [*compress(self.kept["run"], self.kept["status"] == "done")]

    @cached_property
    def pending(self) -> list[Run]:
        """The runs that were queued or running when the cell was read."""
        return [*compress(self.trials["run"], self.trials["status"].isin(ACTIVE))]

    @cached_property
    def first(self) -> Run:
        """One of the kept runs, from which the settings that all share are read."""
        return self.kept["run"].iloc[0]

    @property
    def scores(self) -> pd.Series:
        return self.scored("test")

    def scored(self, metric: str) -> pd.Series:
        """Return the kept runs' scores on the test rows, indexed by their seeds."""
        return self._scores[metric]

    @cached_property
    def _scores(self) -> dict[str, pd.Series]:
        return {metric: self.kept[metric].dropna() for metric in METRICS}

    @cached_property
    def test_items(self) -> dict[tuple[int, int], str]:
        """A hash of each run's test rows, and of a reviewer's classes for them."""
        plans = {run.config.seeds: run.plan for run in self.runs}
        return {seeds: storage.fingerprint(p.test, p.test_gold) for seeds, p in plans.items()}

    @property
    def model(self) -> str:
        return self.first.config.model

    @property
    def method(self) -> str:
        return self.first.config.method

    @property
    def labels(self) -> str:
        return self.first.config.labels

    @property
    def is_self_training(self) -> bool:
        return self.first.config.kind == "self-train"

    @property
    def task(self) -> str:
        """Its column in a table: the label set, and in self-training the rows labelled."""
        if not self.is_self_training:
            return self.labels
        return f"self-training on {self.first.config.labelled or 'all'} of {self.labels}"

    @property
    def gold_used(self) -> str:
        """The gold that it read and its rivals did not. Self-training gives all the same rows."""
        return "none" if self.is_self_training else self.first.record.gold_used

    @property
    def used_gold(self) -> bool:
        return self.gold_used != "none"

    @property
    def is_plain_in_effect(self) -> bool:
        """Whether its method needs votes that its labels lack, and so trains as `wn` does."""
        return messages.runs.no_votes() in self.first.record.notes

    @property
    def can_be_ranked(self) -> bool:
        """Whether its test labels are gold. Noisy ones favour a model that shares their errors."""
        return self.first.record.test_is_gold

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The settings and options that are neither at their default nor tuned."""
        unsaid = ("seed", "labelled", *self.tuned)
        stated = {k: v for k, v in changed(self.first.config).items() if k not in unsaid}
        return stated | ({"version": self.first.record.version[:4]} if self.by_version else {})

    @cached_property
    def variant(self) -> str:
        """The method in words, with its code and its settings."""
        aids = [self.method, assignments(self.settings), *(f"{name} tuned" for name in self.tuned)]
        title = method_title(self.method, self.first.config.kind)
        return f"{title} ({', '.join(filter(None, aids))})"

    @property
    def title(self) -> str:
        task = self.task if self.is_self_training else label_sets.title(self.labels)
        return " · ".join([task, self.model, self.variant]) + (" †" if self.used_gold else "")

    @property
    def budget(self) -> tuple[object, ...]:
        """Its schedule and the values that it tuned. A fair baseline has an equal budget."""
        fixed = {k: v for k, v in self.settings.items() if k in (*TUNABLE, "preset")}
        return fixed, {name: values for name, values in self.tried.items() if name in TUNABLE}

    def is_on(self, task: str) -> bool:
        return self.task.casefold() == task.casefold()

    def is_twin_of(self, other: "Cell") -> bool:
        same = (self.model, self.variant) == (other.model, other.variant)
        return same and self.is_on(twin_name(other.labels))

    def band(self, metric: str) -> pd.DataFrame:
        """Return a curve's `mean`, `low` and `high` at each `step` that every seed reached."""
        curves = pd.concat([run.points.set_index("step")[metric] for run in self.runs], axis=1)
        pooled = curves.dropna().sort_index().loc[1:]
        band = {"mean": pooled.mean(axis=1), "low": pooled.min(axis=1), "high": pooled.max(axis=1)}
        return pd.DataFrame(band).reset_index()


def finished_cells(dataset: Dataset) -> list[Cell]:
    """Return the cells of `cells_on` that have a result."""
    return [cell for cell in cells_on(dataset) if cell.runs]


def cells_on(dataset: Dataset) -> list[Cell]:
    """Return the cells that are done or under way, in the paper's order of methods and labels.

    Of two equal runs, the newer counts. All that a sweep tuned is one cell, which has no score
    until every value was tried. So the test scores of the values that lose stay unseen.
    """
    runs, sweeps = {run.id: run for run in runs_to_draw(dataset)}, started_sweeps()
    tuned: dict[tuple[str, str], Cell] = {}
    for sweep in sweeps:
        broken = {cell for run, cell, values in sweep.entries if run not in runs or not values}
        table = runs_table(
            (runs[r], c, values) for r, c, values in sweep.entries if c not in broken
        )
        for cell in cells_of(table):
            key = cell.title, cell.first.record.version
            if cell.is_decided:
                tuned.setdefault(key, cell)
            elif cell.pending:
                withheld = cell.trials.assign(status="queued", **dict.fromkeys(METRICS, np.nan))
                tuned.setdefault(key, Cell(withheld))
    entries: list[Trial] = [entry for sweep in sweeps for entry in sweep.entries]
    hidden = {run for sweep in sweeps for run in sweep.own}
    hidden -= {run for run, _, values in entries if not values}
    table = runs_table((run, run.record.cell, {}) for run in runs.values() if run.id not in hidden)
    table = table[table["status"].isin(("done", *ACTIVE))].sort_values("status", kind="stable")
    table = table.groupby(["cell", "seed", "label_seed"]).head(1)  # "done" sorts first.
    cells = [*cells_of(table.sort_values(["seed", "label_seed"])), *tuned.values()]

    counts = Counter((cell.model, cell.variant, cell.task) for cell in cells)
    unclear = {place[:2] for place, count in counts.items() if count > 1}
    told_apart = [
        replace(c, by_version=(c.model, c.variant) in unclear and bool(c.first.record.version))
        for c in cells
    ]
    return sorted(told_apart, key=_position)


def filtered(
    cells: Iterable[Cell], models: Collection[str], methods: Collection[str], tasks: Collection[str]
) -> list[Cell]:
    """Keep the cells of these models, methods and columns. An empty choice keeps all."""
    return [
        cell
        for cell in cells
        if all(
            own in chosen or not chosen
            for own, chosen in ((cell.model, models), (cell.method, methods), (cell.task, tasks))
        )
    ]


def _position(cell: Cell) -> tuple[object, ...]:
    methods = [*(SELF_TRAINING if cell.is_self_training else METHODS), cell.method]
    place = cell.is_self_training, methods.index(cell.method), cell.variant
    return cell.model, *place, task_position(cell.task)


@cache
def paper_table() -> pd.DataFrame:
    """Return the test accuracies that the NoisyAG-News paper reports (arXiv 2407.06579).

    Its columns are `table` (a number), `model`, `method`, and percentages for each label set.
    """
    with (files(__package__) / "paper.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)


def paper_labels() -> list[str]:
    return paper_table().columns[3:].tolist()


def task_position(task: str) -> tuple[int, str]:
    """Return a sort key that puts the paper's label sets first, in the paper's order."""
    return [*paper_labels(), task].index(task), task
