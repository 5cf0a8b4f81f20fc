"""Finished runs, pooled over their seeds and set side by side."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.labels.label_sets import SYNTHETIC, parse, twin_name
from noisyag_core.runs.history import history_of
from noisyag_core.runs.listing import list_runs
from noisyag_core.runs.run import Run
from noisyag_core.runs.sweeps.paper import label_order
from noisyag_core.training.methods.registry import METHODS
from noisyag_core.wording import counted, percent, quoted

_NAMED = {"data", "labels", "model", "method", "seed", "label_seed", "keep_weights", "options"}


@dataclass(frozen=True, eq=False)
class Cell:
    """The runs that differ only in their seeds. `variant` is the method and its settings."""

    runs: list[Run]
    variant: str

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
        return f"{self.labels} · {self.model} · {self.variant}{'' if self.is_fair else ' †'}"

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
        return self.results["test"].astype(float).dropna()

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
    """In the paper's order of methods and label sets. Of two equal runs, the newer counts."""
    groups: dict[str, dict[tuple[int, int], Run]] = defaultdict(dict)
    for run in list_runs(dataset, "train"):
        if run.status == "done":
            groups[run.record.cell].setdefault(run.config.seeds, run)
    pooled = [[runs[seeds] for seeds in sorted(runs)] for runs in groups.values()]
    cells = [Cell(runs, _variant(runs[0])) for runs in pooled]
    return sorted(cells, key=_position)


def _variant(run: Run) -> str:
    config = run.config
    changed = {k: v for k, v in config.stated().items() if k not in _NAMED} | config.options
    if version := run.record.version:
        changed["version"] = version[:4]
    settings = ", ".join(f"{name}={value}" for name, value in changed.items())
    return f"{config.method} ({settings})" if settings else config.method


def _position(cell: Cell) -> tuple[object, ...]:
    methods, method = [*METHODS], cell.runs[0].config.method
    rank = methods.index(method) if method in methods else len(methods)
    return cell.model, rank, cell.variant, label_position(cell.labels)


def label_position(labels: str) -> tuple[int, str]:
    order = label_order()
    return order.index(labels) if labels in order else len(order), labels


def finding(cells: list[Cell]) -> str:
    """The best method on the first noisy label set. One that used gold is never ranked with it."""
    noisy = [cell for cell in cells if len(cell.scores) and cell.labels != "gold"]
    if not noisy:
        return "No finished run on noisy labels has a test accuracy yet."
    labels = min(
        (cell.labels for cell in noisy), key=lambda name: (name != "med", label_position(name))
    )
    said = []
    for fair, kind in ((True, "without gold"), (False, "with help from gold")):
        if rivals := [cell for cell in noisy if cell.labels == labels and cell.is_fair == fair]:
            best = max(rivals, key=lambda cell: cell.scores.mean())
            said.append(
                f"{kind} is {best.variant} on {best.model}, at {percent(best.scores.mean())} "
                f"({counted(len(best.scores), 'seed')})"
            )
    return f"On {quoted(labels)}, the best {'. The best '.join(said)}."


@dataclass(frozen=True)
class Difference:
    """The first cell's test accuracy minus the second's, paired by seed, with a 95% t-interval."""

    first: Cell
    second: Cell
    seeds: int
    mean: float | None
    interval: tuple[float, float] | None

    @property
    def finding(self) -> str:
        if self.mean is None:
            return "These two cells share no seed, so they cannot be paired."
        side = "ahead" if self.mean >= 0 else "behind"
        gap = f"The first is {abs(self.mean) * 100:.1f} points {side}"
        if self.interval is None:
            return f"{gap} on one seed. That cannot be told from the seeds' spread: run more seeds."
        low, high = (100 * end for end in self.interval)
        verdict = "beyond" if low > 0 or high < 0 else "within"
        unequal = self.first.gold_used != self.second.gold_used
        return (
            f"{gap} (95% interval {low:+.1f} to {high:+.1f}, {self.seeds} paired seeds). "
            f"That is {verdict} the seeds' spread."
            f"{' They did not have the same gold, so this is no equal contest.' * unequal}"
        )


def difference(first: Cell, second: Cell) -> Difference:
    from scipy import stats

    gaps = (first.scores - second.scores).dropna()
    if len(gaps) < 2:
        return Difference(first, second, len(gaps), gaps.iloc[0] if len(gaps) else None, None)
    margin = stats.t.ppf(0.975, len(gaps) - 1) * gaps.std() / np.sqrt(len(gaps))
    return Difference(
        first, second, len(gaps), gaps.mean(), (gaps.mean() - margin, gaps.mean() + margin)
    )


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


def telling_pair(cells: list[Cell], labels: str) -> list[Cell]:
    """A cell on these labels, and its synthetic twin or else any other."""
    first = min(cells, key=lambda cell: cell.labels != labels)
    twin = (first.model, first.variant, twin_name(first.labels))
    others = [cell for cell in cells if cell is not first]
    return [first, *sorted(others, key=lambda c: (c.model, c.variant, c.labels) != twin)[:1]]
