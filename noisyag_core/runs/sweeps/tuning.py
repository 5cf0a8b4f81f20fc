"""Choosing among a cell's settings by validation. No test score is read here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from noisyag_core.runs.run import Run


class Trial(NamedTuple):
    """A run of a sweep, with its `values` of the tuned settings and the `cell` it competes for."""

    run: Run
    cell: str
    values: Mapping[str, Any]


def validation_score(run: Run) -> float | None:
    """The score that kept the checkpoint. A run that keeps its last one is scored on the labels."""
    if not (result := run.result()):
        return None
    kept = [point for point in run.curves() if point["step"] == result["kept_step"]]
    score = kept[-1]["selection"] if kept else None
    return result["noisy_validation"] if score is None else score


@dataclass(frozen=True)
class Candidate:
    """One choice of values, over the seeds."""

    values: Mapping[str, Any]
    runs: list[Run]

    @cached_property
    def scores(self) -> list[float]:
        return [score for score in map(validation_score, self.runs) if score is not None]

    @property
    def validation(self) -> float | None:
        return float(np.mean(self.scores)) if self.scores else None


@dataclass(frozen=True)
class Contest:
    """The candidates for one cell. Where nothing is tuned, there is one."""

    candidates: list[Candidate]

    @cached_property
    def kept(self) -> Candidate:
        """The best mean among those with the most finished seeds. The first listed wins a tie."""
        if len(self.candidates) == 1:
            return self.candidates[0]
        return max(self.candidates, key=lambda c: (len(c.scores), round(c.validation or 0, 9)))

    @property
    def is_decided(self) -> bool:
        """A run that failed, as at too high a rate, has lost. One that was stopped has not."""
        return all(run.status in ("done", "failed") for c in self.candidates for run in c.runs)

    @property
    def tried(self) -> dict[str, list[Any]]:
        return {
            name: [*dict.fromkeys(each.values[name] for each in self.candidates)]
            for name in self.kept.values
        }

    @property
    def at_an_end(self) -> list[str]:
        """The settings whose kept value is the least or the greatest of three numbers or more."""
        return [
            name
            for name, values in self.tried.items()
            if len(values) > 2
            and all(isinstance(value, int | float) for value in values)
            and self.kept.values[name] in (min(values), max(values))
        ]


def contests(trials: Iterable[Trial]) -> list[Contest]:
    cells: dict[str, dict[tuple[Any, ...], list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run, cell, values in trials:
        cells[cell][*values.items()].append(run)
    return [
        Contest([Candidate(dict(values), runs) for values, runs in candidates.items()])
        for candidates in cells.values()
    ]
