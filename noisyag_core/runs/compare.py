"""Runs side by side: one tidy table of them, its cells, and what their differences allow.

A **cell** is the runs that differ only in their seeds and in any settings that a sweep tuned.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from itertools import compress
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
from noisyag_core.stats import run_gaps
from noisyag_core.training.methods.registry import METHODS, SELF_TRAINING, method_title
from noisyag_core.training.sets import BINS
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import ACTIVE

METRICS = {"test": 1, "macro_f1": 1, "calibration_error": -1}
"""The scores on the test rows, and the sign of a change for the better."""
_BASELINES = ("wn", "supervised")
_ROUNDING = 1e-12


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


@lru_cache(maxsize=1024)
def _influence(run: Run, metric: str) -> pd.Series:
    """Return each test item's influence on a finished run's score, indexed by the item's row."""
    rows = run.plan.test
    tested = run.predictions().tail(len(rows))
    gold, predicted = pd.factorize(pd.concat([tested["gold"], tested["predicted"]]))[0].reshape(
        2, -1
    )
    if metric == "test":
        found = run_gaps.accuracy_influence(gold == predicted)
    elif metric == "macro_f1":
        found = run_gaps.macro_f1_influence(gold, predicted)
    else:
        found = run_gaps.calibration_influence(gold == predicted, tested["confidence"].values, BINS)
    return pd.Series(found, rows)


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


@dataclass(frozen=True)
class Difference:
    """The first cell's score minus the second's, paired by seed.

    Attributes:
        interval: At 95%, over the luck of the seeds and of the test items. It needs two seeds.
    """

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
    def first_wins(self) -> bool:
        return self.excludes_zero and self.first_is_better

    @property
    def finding(self) -> str:
        if self.first is self.second:
            return messages.compare.same_cell()
        ours, theirs = (cell.scored(self.metric).index for cell in (self.first, self.second))
        if not (len(ours) and len(theirs)):
            return messages.compare.no_test_set()
        if not self.first.can_be_ranked:
            return messages.compare.not_gold()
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
    """Compare two cells on their pairs of runs that have the same seeds and test items."""
    ours, theirs = first.scored(metric), second.scored(metric)
    seeds = [s for s in ours.index if first.test_items[s] == second.test_items.get(s)]
    if not (seeds := [each for each in seeds if each in theirs.index]):
        return Difference(first, second, metric, 0, None, None)
    gaps, interval = (ours[seeds] - theirs[seeds]).to_numpy(), None
    if len(seeds) > 1:
        influence = pd.concat(
            _influence(first.kept["run"][each], metric)
            - _influence(second.kept["run"][each], metric)
            for each in seeds
        )
        interval = run_gaps.gap_interval(gaps, influence.index, influence)
    return Difference(first, second, metric, len(seeds), float(gaps.mean()), interval)


def _ranked(cells: Sequence[Cell], task: str, metric: str) -> list[list[Cell]]:
    """Return two lists of a task's scored cells: those without gold, and those with it.

    Each list has the cells with several seeds first, and the best of them at its head.
    """
    scored = [cell for cell in cells if cell.is_on(task) and len(cell.scored(metric))]
    scored = [cell for cell in scored if not cell.is_plain_in_effect] or scored
    scored.sort(
        key=lambda c: (len(c.scored(metric)) < 2, -METRICS[metric] * c.scored(metric).mean())
    )
    return [[cell for cell in scored if cell.used_gold == used] for used in (False, True)]


def verdicts(cells: Sequence[Cell], labels: str, metric: str = "test") -> list[str]:
    """Judge the methods without gold, then those with it, and then each self-training task."""
    scored = [cell for cell in cells if len(cell.scored(metric))]
    if not scored:
        return [messages.compare.no_test_set() if cells else messages.compare.no_runs()]
    if not all(cell.can_be_ranked for cell in scored):
        return [messages.compare.not_gold()]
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
    """Say whether the leader beats the runner-up, which is the best rival that gives an interval.

    A rival further down cannot undo that, however few or unsteady its seeds are. If the leader is
    not shown to beat it, the sentence counts it among those that cannot be ranked.
    """
    best, *rivals = ranked

    def named(cell: Cell) -> tuple[str, str, float]:
        return cell.variant, cell.model, float(cell.scored(metric).mean())

    task = best.task if best.is_self_training else label_sets.phrase(best.labels)
    with_gold = None if best.is_self_training else best.used_gold
    measure = best.first.measure if metric == "test" else metric
    gaps = [difference(best, rival, metric) for rival in rivals]
    if not (paired := [gap for gap in gaps if gap.interval]):
        seeds, rival = len(best.scored(metric)), named(rivals[0]) if rivals else None
        return messages.compare.unranked(task, with_gold, measure, named(best), seeds, rival)
    runner_up = paired[0]
    assert runner_up.lead
    say = messages.compare.winner if runner_up.first_wins else messages.compare.level
    return say(
        task,
        with_gold,
        measure,
        named(best),
        rival=named(runner_up.second),
        interval=runner_up.lead,
        seeds=runner_up.seeds,
        unranked=sum(not gap.first_wins for gap in gaps if gap is not runner_up),
    )


def caveats(cells: Sequence[Cell]) -> list[str]:
    """Return what any table of these cells must say: which scores are not what they seem."""
    said = [] if all(cell.can_be_ranked for cell in cells) else [messages.runs.test_is_not_gold()]
    if plain := {cell.labels: cell.method for cell in cells if cell.is_plain_in_effect}:
        said.append(messages.compare.plain_in_effect([*{*plain.values()}], [*plain]))
    return said


def opening_pair(cells: Sequence[Cell], labels: str, metric: str = "test") -> list[Cell]:
    """Return the leader on these labels with the runner-up, its twin or else any other cell."""
    fair, helped = _ranked(cells, labels, metric)
    if rivals := next((each for each in (fair, helped) if len(each) > 1), None):
        return rivals[:2]
    first = next(iter(fair or helped), None) or min(cells, key=lambda cell: not cell.is_on(labels))
    others = [cell for cell in cells if cell is not first]
    others.sort(key=lambda cell: (not cell.is_twin_of(first), not cell.is_on(first.task)))
    return [first, *others[:1]]


def cells_table(cells: Sequence[Cell], metric: str = "test", gap: bool = False) -> pd.DataFrame:
    """Make a row for each cell, marked against the other methods of its data, task and model.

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
    means = {cell: cell.scored(metric).mean() for cell in cells}
    clean = {(cell.model, cell.variant): cell for cell in cells if cell.task == "gold"}
    rows = []
    for cell in cells:
        scores, best, differs = cell.scored(metric), False, False
        others = rivals[cell.first.record.address, cell.task, cell.model]
        if gap and cell.task != "gold":
            other = clean.get((cell.model, cell.variant))
            scores = sign * (other.scored(metric) - scores).dropna() if other else scores[:0]
        elif not gap and len(others) > 1 and len(scores) and cell.can_be_ranked:
            peers = [other for other in others if cell.used_gold or not other.used_gold]
            peers = [other for other in peers if len(other.scored(metric)) > 1] or peers
            lead = max(sign * means[other] for other in peers)
            best = cell in peers and bool(np.isclose(sign * scores.mean(), lead))
            plain = [o for o in others if o.method in _BASELINES and o.budget == cell.budget]
            if plain and cell not in plain and len(scores) > 1:
                differs = difference(cell, plain[0], metric).excludes_zero
        rows.append((100 * scores.mean(), 100 * scores.std(), len(scores), best, differs))
    return pd.DataFrame(rows, columns=["mean", "std", "seeds", "best", "differs"])


def against_noise_rate(cells: Sequence[Cell], metric: str = "test") -> pd.DataFrame:
    """Tabulate each cell's `mean` and `std` by the `kind` and the `rate` of its `labels`' noise.

    The cell on gold is repeated for each kind, so that every line starts from the clean labels.
    """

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
