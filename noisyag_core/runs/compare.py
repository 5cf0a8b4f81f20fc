"""Runs side by side: one tidy table of them, its cells, and what their differences allow.

A **cell** is the runs that differ only in their seeds and in any settings that a sweep tuned.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from typing import Any, Self

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import SYNTHETIC, parse, twin_name
from noisyag_core.runs.grid import TUNABLE, Trial, started_sweeps
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.run import Run, assignments, changed
from noisyag_core.training.methods.registry import METHODS, SELF_TRAINING, method_title
from noisyag_core.workspace import storage

METRICS = {"test": 1, "macro_f1": 1, "calibration_error": -1}
"""The scores on the test rows, and the sign of a change for the better."""
_BASELINES = ("wn", "supervised")
_ROUNDING = 1e-12


def runs_table(trials: Iterable[tuple[Run, str, Mapping[str, Any]]]) -> pd.DataFrame:
    """A row for each run, from the run, its cell and its values of the tuned settings."""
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
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(METRICS, float))


def cells_of(table: pd.DataFrame) -> list["Cell"]:
    return [Cell(rows) for _, rows in table.groupby("cell", sort=False)]


def validation_score(run: Run) -> float | None:
    """The score that kept the checkpoint. A run that keeps its last one is scored on the labels."""
    if not (result := run.result()):
        return None
    kept = [point for point in run.curves() if point["step"] == result["kept_step"]]
    score = kept[-1]["selection"] if kept else None
    return result["noisy_validation"] if score is None else score


@dataclass(frozen=True, eq=False)
class Cell:
    """One cell's rows of `runs_table`.

    Attributes:
        by_version: Whether only a method's code, a model's files or a review tells it from another.
    """

    trials: pd.DataFrame
    by_version: bool = False

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Self:
        return cls(runs_table((run, run.record.cell, {}) for run in runs))

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """For each choice of `tuned` values, its finished `seeds` and their mean `validation`."""
        scores = self.trials["run"].map(validation_score).astype(float)
        by_choice = scores.groupby(self.trials["tuned"], sort=False)
        return by_choice.agg(seeds="count", validation="mean").reset_index()

    @cached_property
    def tuned(self) -> dict[str, Any]:
        """What validation chose: the best mean among those with the most finished seeds.

        The first listed wins a tie. No test score is read.
        """
        if self.trials["tuned"].nunique() == 1:
            return dict(self.trials["tuned"].iloc[0])
        choices = self.candidates.fillna({"validation": 0}).itertuples()
        return dict(max(choices, key=lambda each: (each.seeds, round(each.validation, 9))).tuned)

    @property
    def tried(self) -> dict[str, list[Any]]:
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
        """A run that failed, as at too high a rate, has lost. One that was stopped has not."""
        return bool(self.trials["status"].isin(("done", "failed")).all() and self.runs)

    @cached_property
    def kept(self) -> pd.DataFrame:
        """The rows with the chosen values, by their seeds."""
        is_kept = [dict(values) == self.tuned for values in self.trials["tuned"]]
        return self.trials[is_kept].set_index(["seed", "label_seed"])

    @cached_property
    def runs(self) -> list[Run]:
        """The kept runs that have finished."""
        return self.kept["run"][self.kept["status"] == "done"].tolist()

    @cached_property
    def first(self) -> Run:
        """The run that speaks for what all of them share."""
        return self.kept["run"].iloc[0]

    @property
    def scores(self) -> pd.Series:
        return self.scored("test")

    def scored(self, metric: str) -> pd.Series:
        return self.kept[metric].dropna()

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
        """What its rivals share: the label set, and for self-training how much of it they get."""
        if not self.is_self_training:
            return self.labels
        return f"self-training on {self.first.config.labelled or 'all'} of {self.labels}"

    @property
    def gold_used(self) -> str:
        """Beyond what every rival gets. In self-training, all get the same rows."""
        return "none" if self.is_self_training else self.first.record.gold_used

    @property
    def is_fair(self) -> bool:
        return self.gold_used == "none"

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that are neither at their default nor tuned."""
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
        return " · ".join([task, self.model, self.variant]) + ("" if self.is_fair else " †")

    @property
    def budget(self) -> tuple[object, ...]:
        """Equal for two cells that had the same schedule, and the same chances to improve it."""
        fixed = {k: v for k, v in self.settings.items() if k in (*TUNABLE, "preset")}
        return fixed, {name: values for name, values in self.tried.items() if name in TUNABLE}

    def is_on(self, task: str) -> bool:
        return self.task.casefold() == task.casefold()

    def is_twin_of(self, other: "Cell") -> bool:
        same = (self.model, self.variant) == (other.model, other.variant)
        return same and self.is_on(twin_name(other.labels))

    def band(self, metric: str) -> pd.DataFrame:
        """`step`, and the `mean`, `low` and `high` over the seeds, while all of them trained."""
        curves = pd.concat([run.points.set_index("step")[metric] for run in self.runs], axis=1)
        pooled = curves.dropna().sort_index().loc[1:]
        band = {"mean": pooled.mean(axis=1), "low": pooled.min(axis=1), "high": pooled.max(axis=1)}
        return pd.DataFrame(band).reset_index()


def finished_cells(dataset: Dataset) -> list[Cell]:
    """In the paper's order of methods and label sets. Of two equal runs, the newer counts.

    What a sweep tuned is one cell, so that the test scores of the other candidates stay unseen.
    """
    runs, sweeps = {run.id: run for run in runs_to_draw(dataset)}, started_sweeps()
    tuned: dict[tuple[str, str], Cell] = {}
    for sweep in sweeps:
        broken = {cell for run, cell, values in sweep.entries if run not in runs or not values}
        table = runs_table(
            (runs[r], c, values) for r, c, values in sweep.entries if c not in broken
        )
        for cell in cells_of(table):
            if cell.is_decided:
                tuned.setdefault((cell.title, cell.first.record.version), cell)
    entries: list[Trial] = [entry for sweep in sweeps for entry in sweep.entries]
    hidden = {run for sweep in sweeps for run in sweep.own}
    hidden -= {run for run, _, values in entries if not values}
    table = runs_table((run, run.record.cell, {}) for run in runs.values() if run.id not in hidden)
    table = table[table["status"] == "done"].drop_duplicates(["cell", "seed", "label_seed"])
    cells = [*cells_of(table.sort_values(["seed", "label_seed"])), *tuned.values()]

    counts = Counter((cell.model, cell.variant, cell.task) for cell in cells)
    unclear = {place[:2] for place, count in counts.items() if count > 1}
    told_apart = [
        replace(c, by_version=(c.model, c.variant) in unclear and bool(c.first.record.version))
        for c in cells
    ]
    return sorted(told_apart, key=_position)


def _position(cell: Cell) -> tuple[object, ...]:
    methods = [*(SELF_TRAINING if cell.is_self_training else METHODS), cell.method]
    place = cell.is_self_training, methods.index(cell.method), cell.variant
    return cell.model, *place, task_position(cell.task)


@cache
def paper_table() -> pd.DataFrame:
    """The test accuracies that the NoisyAG-News paper reports (arXiv 2407.06579).

    `table` (its number), `model`, `method`, and a column of percentages for each label set.
    """
    with (files(__package__) / "paper.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)


def paper_labels() -> list[str]:
    return paper_table().columns[3:].tolist()


def task_position(task: str) -> tuple[int, str]:
    return [*paper_labels(), task].index(task), task


@dataclass(frozen=True)
class Difference:
    """The first cell's score minus the second's, paired by seed, with a 95% t-interval."""

    first: Cell
    second: Cell
    metric: str
    seeds: int
    mean: float | None
    interval: tuple[float, float] | None

    @property
    def excludes_zero(self) -> bool:
        low, high = self.interval or (0, 0)
        return bool(low > _ROUNDING or high < -_ROUNDING)

    @property
    def lead(self) -> tuple[float, ...] | None:
        """The interval, turned so that above zero the first is better."""
        return self.interval and tuple(sorted(METRICS[self.metric] * end for end in self.interval))

    @property
    def first_is_better(self) -> bool:
        return METRICS[self.metric] * (self.mean or 0) >= 0

    @property
    def finding(self) -> str:
        if self.first is self.second:
            return messages.compare.same_cell()
        ours, theirs = (cell.scored(self.metric).index for cell in (self.first, self.second))
        if not (len(ours) and len(theirs)):
            return messages.compare.no_test_set()
        if self.mean is None:
            return messages.compare.unpaired(bool(ours.isin(theirs).any()))
        return messages.compare.gap(
            gap=self.mean,
            is_ahead=self.first_is_better,
            interval=self.lead,
            seeds=self.seeds,
            is_clear=self.excludes_zero,
            same_gold=self.first.gold_used == self.second.gold_used,
        )


def difference(first: Cell, second: Cell, metric: str = "test") -> Difference:
    """Two runs are a pair if they have the same seeds and the same test items."""
    from scipy import stats

    gaps = (first.scored(metric) - second.scored(metric)).dropna()
    gaps = gaps[[first.test_items[seeds] == second.test_items[seeds] for seeds in gaps.index]]
    mean, interval = float(gaps.mean()) if len(gaps) else None, None
    if len(gaps) > 1:
        margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.sem()
        interval = float(gaps.mean() - margin), float(gaps.mean() + margin)
    return Difference(first, second, metric, len(gaps), mean, interval)


def _ranked(cells: Sequence[Cell], task: str, metric: str) -> list[list[Cell]]:
    """The scored cells of a task: those without gold, and those with it.

    Each list has the cells with several seeds first, and the best of them at its head.
    """
    scored = [cell for cell in cells if cell.is_on(task) and len(cell.scored(metric))]
    scored.sort(
        key=lambda c: (len(c.scored(metric)) < 2, -METRICS[metric] * c.scored(metric).mean())
    )
    return [[cell for cell in scored if cell.is_fair == fair] for fair in (True, False)]


def verdicts(cells: Sequence[Cell], labels: str, metric: str = "test") -> list[str]:
    """One on the methods without gold, one on those with it, and one on each self-training task."""
    scored = [cell for cell in cells if len(cell.scored(metric))]
    if not scored:
        return [messages.compare.no_test_set() if cells else messages.compare.no_runs()]
    tasks = [labels, *dict.fromkeys(cell.task for cell in scored if cell.is_self_training)]
    found = [
        _verdict(rivals, metric)
        for task in tasks
        for rivals in _ranked(scored, task, metric)
        if rivals
    ]
    others = sorted({cell.task for cell in scored}, key=task_position)
    return found or [messages.compare.other_labels(labels=label_sets.phrase(labels), others=others)]


def _verdict(ranked: list[Cell], metric: str) -> str:
    """The leader wins only if its paired interval against every rival is on its side of zero.

    A rival that gives no interval, as one with a single seed, can neither win nor spoil a win.
    """
    best, *rivals = ranked

    def named(cell: Cell) -> tuple[str, str, float]:
        return cell.variant, cell.model, float(cell.scored(metric).mean())

    task = best.task if best.is_self_training else label_sets.phrase(best.labels)
    with_gold = None if best.is_self_training else not best.is_fair
    measure = best.first.measure if metric == "test" else metric
    gaps = [difference(best, rival, metric) for rival in rivals]
    if not (paired := [gap for gap in gaps if gap.interval]):
        seeds, rival = len(best.scored(metric)), named(rivals[0]) if rivals else None
        return messages.compare.unranked(task, with_gold, measure, named(best), seeds, rival)
    level = [gap for gap in paired if not (gap.excludes_zero and gap.first_is_better)]
    closest = (level or paired)[0]
    assert closest.lead
    say = messages.compare.level if level else messages.compare.winner
    return say(
        task,
        with_gold,
        measure,
        named(best),
        rival=named(closest.second),
        interval=closest.lead,
        seeds=closest.seeds,
        unranked=len(gaps) - len(paired),
    )


def opening_pair(cells: Sequence[Cell], labels: str, metric: str = "test") -> list[Cell]:
    """The leader on these labels and the runner-up, or else its twin, or else any other cell."""
    fair, helped = _ranked(cells, labels, metric)
    if rivals := next((each for each in (fair, helped) if len(each) > 1), None):
        return rivals[:2]
    first = next(iter(fair or helped), None) or min(cells, key=lambda cell: not cell.is_on(labels))
    others = [cell for cell in cells if cell is not first]
    others.sort(key=lambda cell: (not cell.is_twin_of(first), not cell.is_on(first.task)))
    return [first, *others[:1]]


def cells_table(cells: Sequence[Cell], metric: str = "test", gap: bool = False) -> pd.DataFrame:
    """A row for each cell, marked against the other methods of its data, task and model.

    Args:
        gap: Give the points that each loses against the same method on gold labels.

    Returns:
        `mean` and `std` in points, `seeds`, whether it is the `best` with or without gold, and
        whether it `differs` from the baseline that had the same schedule and tuning.
    """
    sign, rivals = METRICS[metric], defaultdict(list)
    for cell in cells:
        if len(cell.scored(metric)):
            rivals[cell.first.record.address, cell.task, cell.model].append(cell)
    clean = {(cell.model, cell.variant): cell for cell in cells if cell.task == "gold"}
    rows = []
    for cell in cells:
        scores, best, differs = cell.scored(metric), False, False
        others = rivals[cell.first.record.address, cell.task, cell.model]
        if gap and cell.task != "gold":
            other = clean.get((cell.model, cell.variant))
            scores = sign * (other.scored(metric) - scores).dropna() if other else scores[:0]
        elif not gap and len(others) > 1 and len(scores):
            peers = [other for other in others if other.is_fair or not cell.is_fair]
            peers = [other for other in peers if len(other.scored(metric)) > 1] or peers
            lead = max(sign * other.scored(metric).mean() for other in peers)
            best = cell in peers and bool(np.isclose(sign * scores.mean(), lead))
            plain = [o for o in others if o.method in _BASELINES and o.budget == cell.budget]
            if plain and cell not in plain:
                differs = difference(cell, plain[0], metric).excludes_zero
        rows.append((100 * scores.mean(), 100 * scores.std(), len(scores), best, differs))
    return pd.DataFrame(rows, columns=["mean", "std", "seeds", "best", "differs"])


def against_noise_rate(cells: Sequence[Cell], metric: str = "test") -> pd.DataFrame:
    """`kind`, `labels`, `rate`, `mean` and `std`. Each kind's line starts from the clean labels."""

    def kind_of(cell: Cell) -> str:
        kind = parse(cell.labels).kind
        return kind if kind in (*SYNTHETIC, "gold") else "human" if kind in READY_MADE else "other"

    scored = {cell: cell.scored(metric) for cell in cells if len(cell.scored(metric))}
    rows = [
        (kind, cell.labels, rates.mean(), scores.mean(), scores.std())
        for kind in dict.fromkeys(map(kind_of, scored))
        for cell, scores in scored.items()
        if kind != "gold" and kind_of(cell) in (kind, "gold")
        for rates in [pd.Series([run.record.noise_rate for run in cell.runs], dtype=float)]
    ]
    return pd.DataFrame(rows, columns=["kind", "labels", "rate", "mean", "std"]).sort_values("rate")
