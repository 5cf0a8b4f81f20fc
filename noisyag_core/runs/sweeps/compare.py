"""Finished runs, pooled over their seeds and set side by side."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.labels import label_sets
from noisyag_core.labels.label_sets import SYNTHETIC, parse, twin_name
from noisyag_core.runs.history import history_of
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.runs.run import Run
from noisyag_core.runs.settings import assignments, changed
from noisyag_core.runs.sweeps.paper import label_order
from noisyag_core.runs.sweeps.started import started_sweeps
from noisyag_core.runs.sweeps.tuning import Contest, contests
from noisyag_core.training.methods.registry import METHODS, SELF_TRAINING
from noisyag_core.training.plan import Plan
from noisyag_core.workspace import storage


@dataclass(frozen=True, eq=False)
class Cell:
    """The finished runs that differ only in their seeds.

    Attributes:
        tuned, tried: The value that validation chose for a setting, and those it chose among.
        by_version: Whether only a method's code, a model's files or a review tells it from another.
    """

    runs: list[Run]
    tuned: Mapping[str, Any] = field(default_factory=dict)
    tried: Mapping[str, list[Any]] = field(default_factory=dict)
    by_version: bool = False

    @classmethod
    def of(cls, contest: Contest) -> "Cell":
        done = [run for run in contest.kept.runs if run.status == "done"]
        return cls(done, contest.kept.values, contest.tried)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Those that are neither at their default nor tuned."""
        run = self.runs[0]
        stated = {k: v for k, v in changed(run.config).items() if k not in ("seed", *self.tuned)}
        return stated | ({"version": run.record.version[:4]} if self.by_version else {})

    @cached_property
    def _settings_said(self) -> list[str]:
        said = [assignments(self.settings), *(f"{name} tuned" for name in self.tuned)]
        return list(filter(None, said))

    @cached_property
    def variant(self) -> str:
        """The method and its settings."""
        settings, method = ", ".join(self._settings_said), self.runs[0].config.method
        return f"{method} ({settings})" if settings else method

    @property
    def phrase(self) -> str:
        """The variant within a sentence, led by the method's name in words."""
        config = self.runs[0].config
        entry = (METHODS if config.kind == "train" else SELF_TRAINING).get(config.method)
        said = ", ".join([config.method, *self._settings_said])
        return f"{entry.title.lower()} ({said})" if entry else self.variant

    @property
    def model(self) -> str:
        return self.runs[0].config.model

    @property
    def labels(self) -> str:
        return self.runs[0].config.labels

    @property
    def gold_used(self) -> str:
        return self.runs[0].record.gold_used

    @property
    def title(self) -> str:
        parts = label_sets.title(self.labels), self.model, self.variant
        return " · ".join(parts) + " †" * (not self.is_fair)

    @property
    def is_fair(self) -> bool:
        return self.gold_used == "none"

    @cached_property
    def results(self) -> pd.DataFrame:
        """Each run's final scores, by its seed and its label seed."""
        seeds = [run.config.seeds for run in self.runs]
        return pd.DataFrame([run.result() for run in self.runs], pd.MultiIndex.from_tuples(seeds))

    @property
    def scores(self) -> pd.Series:
        return self.scored("test")

    def scored(self, metric: str) -> pd.Series:
        return self.results.reindex(columns=[metric])[metric].astype(float).dropna()

    @cached_property
    def test_items(self) -> dict[tuple[int, int], str]:
        """A hash of each run's test rows, and of a reviewer's classes for them."""
        plans = {run.config.seeds: Plan.load(run.job) for run in self.runs}
        return {seeds: storage.fingerprint(p.test, p.test_gold) for seeds, p in plans.items()}

    @cached_property
    def test_size(self) -> int:
        return len(Plan.load(self.runs[0].job).test)

    def is_on(self, labels: str) -> bool:
        return self.labels.casefold() == labels.casefold()

    def is_twin_of(self, other: "Cell") -> bool:
        same = (self.model, self.variant) == (other.model, other.variant)
        return same and self.is_on(twin_name(other.labels))

    @property
    def noise_rate(self) -> float:
        return pd.Series([run.record.noise_rate for run in self.runs], dtype=float).mean()

    @property
    def kind(self) -> str:
        kind = parse(self.labels).kind
        return kind if kind in (*SYNTHETIC, "gold") else "human" if kind in READY_MADE else "other"

    def band(self, metric: str) -> pd.DataFrame:
        """`step`, and the `mean`, `low` and `high` over the seeds, while all of them trained."""
        curves = pd.concat(
            [history_of(r).points.set_index("step")[metric] for r in self.runs], axis=1
        )
        curves = curves.dropna().sort_index().loc[1:]
        columns = {
            "mean": curves.mean(axis=1),
            "low": curves.min(axis=1),
            "high": curves.max(axis=1),
        }
        return pd.DataFrame(columns).reset_index()


def finished_cells(dataset: Dataset) -> list[Cell]:
    """In the paper's order of methods and label sets. Of two equal runs, the newer counts.

    What a sweep tuned is one cell, so that the test scores of the other candidates stay unseen.
    """
    runs, sweeps = runs_to_draw(dataset, "train"), started_sweeps()
    tuned: dict[tuple[str, str], Cell] = {}
    for sweep in sweeps:
        for contest in contests(trial for trial in sweep.trials(runs) if trial.values):
            if contest.is_decided and (cell := Cell.of(contest)).runs:
                tuned.setdefault((cell.title, cell.runs[0].record.version), cell)
    entries = [entry for sweep in sweeps for entry in sweep.entries]
    plain = {run for run, _, values in entries if not values}
    hidden = {run for sweep in sweeps for run in sweep.own} - plain
    groups: dict[str, dict[tuple[int, int], Run]] = defaultdict(dict)
    for run in runs:
        if run.status == "done" and run.id not in hidden:
            groups[run.record.cell].setdefault(run.config.seeds, run)
    cells = [Cell([group[seeds] for seeds in sorted(group)]) for group in groups.values()]
    return sorted(_told_apart([*cells, *tuned.values()]), key=_position)


def _told_apart(cells: list[Cell]) -> list[Cell]:
    counts = Counter((cell.model, cell.variant, cell.labels) for cell in cells)
    unclear = {place[:2] for place, count in counts.items() if count > 1}
    return [
        replace(c, by_version=(c.model, c.variant) in unclear and bool(c.runs[0].record.version))
        for c in cells
    ]


def _position(cell: Cell) -> tuple[object, ...]:
    methods, method = [*METHODS], cell.runs[0].config.method
    rank = methods.index(method) if method in methods else len(methods)
    return cell.model, rank, cell.variant, label_position(cell.labels)


def label_position(labels: str) -> tuple[int, str]:
    order = label_order()
    return order.index(labels) if labels in order else len(order), labels


def tuned_values(cells: list[Cell]) -> pd.DataFrame:
    """A row for each tuned cell, with the values that it kept."""
    return pd.DataFrame([{"Cell": cell.title, **cell.tuned} for cell in cells if cell.tuned])


def against_noise_rate(cells: list[Cell]) -> pd.DataFrame:
    """`kind`, `labels`, `rate`, `mean` and `std`. Each kind's line starts from the clean labels."""
    scored = [cell for cell in cells if len(cell.scores)]
    kinds = dict.fromkeys(cell.kind for cell in scored if cell.kind != "gold")
    rows = [
        (kind, cell.labels, cell.noise_rate, cell.scores.mean(), cell.scores.std())
        for kind in kinds
        for cell in scored
        if cell.kind in (kind, "gold")
    ]
    return pd.DataFrame(rows, columns=["kind", "labels", "rate", "mean", "std"]).sort_values("rate")
