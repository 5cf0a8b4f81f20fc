"""Cells as a table in the paper's layout, with its caption, as text, CSV, Markdown and LaTeX."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.cells import Cell, paper_labels, paper_table, task_position
from noisyag_core.runs.compare import caveats, cells_table
from noisyag_core.runs.run import assignments
from noisyag_core.runs.tables import measure_of
from noisyag_core.training.methods.registry import METHODS, method_title
from noisyag_core.wording import counted
from noisyag_core.workspace.exports import to_csv

_WIDEST = 3
"""The columns of figures that fit across a page. A wider table is folded."""
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"±": r"$\pm$", "†": r"$\dagger$", "–": "--", "<": "$<$", ">": "$>$", "|": "$|$"}
_LATEX |= {"[": "{[}", "*": "{*}"}


METRICS = {"test": "Accuracy", "macro_f1": "Macro-F1", "calibration_error": "Calibration error"}
NOT_A_GAP = "not a gap"
"""Ends the name of the column of gold labels, in a table of gaps to that column."""
_PLACE = ["data", "labels", "model", "method"]
_USED_GOLD = "† used gold, and is no equal rival of a method that did not."
PAPER_NOTE = (
    "The paper's rows are its own, on 45,000 training rows and without error bars. RoBERTa's wn "
    "row is from Table 3, because Table 5 repeats BERT's there. Table 14 prints the same row for "
    "LS and BTLS. Its NLS rows are not comparable with ours: the benchmark's code passes a "
    "negative label_smoothing, which torch ignores."
)


def metric_title(metric: str, cells: Sequence[Cell]) -> str:
    if metric != "test":
        return METRICS[metric]
    return measure_of([cell.first for cell in cells]).capitalize()


def entry_text(entry: Any, with_seeds: bool = True) -> str:
    """Write a row of `Table.entries` as in "82.6 ± 0.3* (3)"."""
    if entry is None or np.isnan(entry.mean):
        return "–"
    spread = "" if np.isnan(entry.std) else f" ± {entry.std:.1f}"
    seeds = f" ({entry.seeds})" if entry.seeds and with_seeds else ""
    return f"{entry.mean:.1f}{spread}{'*' if entry.differs else ''}{seeds}"


@dataclass(frozen=True, eq=False)
class Table:
    """A row for each model and method, and a column for each dataset and label set.

    Attributes:
        entries: `cells_table`, with each `cell` and its `data`, `labels`, `model`, `method` and
            `tuned` values. A figure of the paper's has no cell.
    """

    entries: pd.DataFrame
    columns: list[tuple[str, str]]
    caption: str

    @cached_property
    def rows(self) -> dict[tuple[str, str], dict[tuple[str, str], Any]]:
        rows: dict[tuple[str, str], dict[tuple[str, str], Any]] = defaultdict(dict)
        for each in self.entries.itertuples():
            rows[each.model, each.method][each.data, each.labels] = each
        return dict(rows)

    @property
    def header(self) -> list[str]:
        several = len({data for data, _ in self.columns}) > 1
        return [f"{data}: {labels}" if several else labels for data, labels in self.columns]

    @property
    def frame(self) -> pd.DataFrame:
        rows = [
            [*row, *(entry_text(found.get(c)) for c in self.columns)]
            for row, found in self.rows.items()
        ]
        return pd.DataFrame(rows, columns=["Model", "Method", *self.header])

    @property
    def bold(self) -> np.ndarray:
        """Mark the cells of `frame` that are set in bold."""
        rows = self.rows.values()
        best = [[False, False, *(c in row and row[c].best for c in self.columns)] for row in rows]
        return np.reshape(best, (len(rows), len(self.columns) + 2))

    @property
    def caption_with_bold(self) -> str:
        said = " Bold marks a model's best mean, and its best without gold."
        return self.caption + said if self.bold.any() else self.caption

    def csv(self) -> bytes:
        """Return the table as CSV. Each label set has a column of means, one of deviations and one
        of seeds.
        """
        parts = {"mean": "", "std": " std", "seeds": " seeds"}
        rows = [
            [*row, *(getattr(found.get(c), part, None) for c in self.columns for part in parts)]
            for row, found in self.rows.items()
        ]
        header = [name + ending for name in self.header for ending in parts.values()]
        numbers = pd.DataFrame(rows, columns=["Model", "Method", *header]).round(4)
        return to_csv(numbers.assign(protocol=self.caption))

    def markdown(self) -> str:
        special = r"\\`*_|<>[\]$"
        lines = [[_markdown(name, special) for name in ("Model", "Method", *self.header)]]
        lines.append(["---"] * len(lines[0]))
        for texts, bold in zip(self.frame.to_numpy(), np.where(self.bold, "**", ""), strict=True):
            lines.append([b + _markdown(t, special) + b for t, b in zip(texts, bold, strict=True)])
        caption = _markdown(self.caption_with_bold, r"\\`*_<>[\]$")
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{caption}\n"

    def latex(self) -> str:
        """Return the table as LaTeX that needs no package. The tuned values follow as comments."""
        seeds = set(self.entries["seeds"]) - {0}
        counts = f" over {counted(min(seeds), 'seed')}" if len(seeds) == 1 else ""
        caption = self.caption_with_bold.replace(" (seeds)", counts or " (seeds)")
        lines = [r"\begin{table}", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines.append(rf"\caption{{{latex_text(caption)}}}")
        for fold in self._folds():
            lines += [r"\smallskip", *self._tabular(fold, not counts), ""]
        lines[-1] = r"\end{table}"
        lines += [
            " ".join(f"% {e.data}, {e.labels}, {e.model}, {e.method}: {e.tuned}".split())
            for e in self.entries.itertuples()
            if e.tuned
        ]
        return "\n".join([*lines, ""])

    def _folds(self) -> list[list[tuple[str, str]]]:
        """Split the columns into parts that each fit a page, keeping a dataset's columns together
        where they can be.
        """
        folds: list[list[tuple[str, str]]] = [[]]
        for _, group in groupby(self.columns, lambda column: column[0]):
            columns = [*group]
            for part in (columns[n : n + _WIDEST] for n in range(0, len(columns), _WIDEST)):
                if len(folds[-1]) + len(part) > _WIDEST:
                    folds.append([])
                folds[-1] += part
        return folds

    def _tabular(self, columns: list[tuple[str, str]], with_seeds: bool) -> list[str]:
        def line(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        def span(count: int, side: str, text: str) -> str:
            return rf"\multicolumn{{{count}}}{{{side}}}{{{text}}}"

        def figure(entry: Any) -> str:
            text = (
                latex_text(entry_text(entry, with_seeds)).replace("{*}", "$^{*}$")
                if entry
                else "--"
            )
            return rf"\textbf{{{text}}}" if entry and entry.best else text

        spans = [span(len([*g]), "c", latex_text(d)) for d, g in groupby(columns, lambda c: c[0])]
        lines = [rf"\begin{{tabular}}{{l{'c' * len(columns)}}}", r"\hline", line(["", *spans])]
        lines.append(line(["Method", *(_heading(labels) for _, labels in columns)]))
        for model in dict.fromkeys(model for model, _ in self.rows):
            lines += [
                r"\hline",
                line([span(len(columns) + 1, "l", rf"\emph{{{latex_text(model)}}}")]),
            ]
            lines += [
                line([latex_text(row[1]), *(figure(found.get(column)) for column in columns)])
                for row, found in self.rows.items()
                if row[0] == model
            ]
        return [*lines, r"\hline", r"\end{tabular}"]


def entries_of(
    places: Mapping[Cell, tuple[str, str, str, str]], metric: str = "test", gap: bool = False
) -> pd.DataFrame:
    """Return `cells_table`, with each cell at its place: its data, labels, model and method.

    Cells that used gold get a row of their own, whose name has a dagger and says which gold.
    """
    entries = pd.DataFrame([*places.values()], columns=_PLACE).assign(cell=[*places])
    entries["tuned"] = [assignments(cell.tuned) for cell in places]
    used: dict[tuple[str, str], set[str]] = defaultdict(set)
    for cell, place in places.items():
        used[place[2:]] |= {cell.gold_used} - {"none"}
    entries["method"] = [
        f"{place[3]} † {', '.join(sorted(used[place[2:]]))}" if cell.used_gold else place[3]
        for cell, place in places.items()
    ]
    return entries.join(cells_table([*places], metric, gap))


def table_of(
    dataset: Dataset,
    cells: list[Cell],
    gap: bool = False,
    with_paper: bool = False,
    metric: str = "test",
) -> Table:
    """Lay out one dataset's cells. With `gap`, a figure is the points lost against gold labels."""
    places = {cell: (dataset.name, cell.task, cell.model, cell.variant) for cell in cells}
    parts, with_paper = [entries_of(places, metric, gap)], with_paper and metric == "test"
    if with_paper:
        parts.append(_paper_entries(dataset.name, cells, gap))
    entries = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    tasks = sorted(set(entries["labels"]), key=task_position)
    if gap:
        title = {"gold": f"gold: {metric_title(metric, cells).lower()}, {NOT_A_GAP}"}
        entries, tasks = entries.replace({"labels": title}), [title.get(t, t) for t in tasks]
    caption = _caption(dataset, cells, gap, metric) + ([PAPER_NOTE] if with_paper else [])
    return Table(entries, [(dataset.name, task) for task in tasks], " ".join(caption))


def _paper_entries(data: str, cells: list[Cell], gap: bool) -> pd.DataFrame:
    """Return the paper's figures for the models, methods and labels that were run here. BERT stands
    in for a model that it lacks.
    """
    table, columns = paper_table(), paper_labels()
    if cells:
        models = {cell.model for cell in cells} & set(table["model"]) or {"bert"}
        methods = {cell.method for cell in cells}
        table = table[table["model"].isin(models) & table["method"].isin(methods)]
        columns = [name for name in columns if any(cell.task == name for cell in cells)]
    rows = [
        (
            data,
            labels,
            f"Paper, Table {row['table']}: {row['model']}",
            f"{method_title(method)} ({method}){'' if METHODS[method].needs == 'none' else ' †'}",
            row["gold"] - row[labels] if gap and labels != "gold" else row[labels],
        )
        for row in table.to_dict("records")
        for method in [row["method"]]
        for labels in columns
    ]
    unmarked = {"std": np.nan, "seeds": 0, "best": False, "differs": False, "tuned": ""}
    return pd.DataFrame(rows, columns=[*_PLACE, "mean"]).assign(**unmarked, cell=None)


def protocol(cells: list[Cell]) -> str:
    """Say which rows were the test set, and what chose the checkpoints and any tuned settings."""
    sizes: dict[str, set[int]] = defaultdict(set)
    tried: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        sizes[cell.first.record.data].add(len(cell.first.plan.test))
        for name, values in cell.tried.items():
            tried[name] |= dict.fromkeys(map(str, values))
    spans = [
        " to ".join(dict.fromkeys(f"{size:,}" for size in (min(found), max(found))))
        + (f" in {name}" if len(sizes) > 1 else "")
        for name, found in sizes.items()
    ]
    selected = sorted({cell.first.record.selected_on for cell in cells})
    said = f"Test items: {', '.join(spans)}. Checkpoints were selected on: {', '.join(selected)}."
    if grids := "; ".join(f"{name} from {', '.join(values)}" for name, values in tried.items()):
        said += f" Tuned for each cell on validation: {grids}."
    return " ".join([said, *caveats(cells)])


def marks(cells: list[Cell]) -> list[str]:
    """Explain the dagger and the star, as far as a table of these cells can have them."""
    said = [_USED_GOLD] if any(cell.used_gold for cell in cells) else []
    return [*said, messages.compare.differs()] if any(c.can_be_ranked for c in cells) else said


def _caption(dataset: Dataset, cells: list[Cell], gap: bool, metric: str) -> list[str]:
    if not cells:
        return [_USED_GOLD]
    name = metric_title(metric, cells).lower().replace("f1", "F1")
    measure = f"Points of test {name} lost against gold labels" if gap else f"Test {name} in %"
    kind = "simulated items" if dataset.simulated else "items"
    said = [
        f"{measure} on {dataset.name} ({len(dataset):,} {kind}): mean ± standard deviation "
        f"(seeds). {protocol(cells)} Settings are NoisyAG's defaults unless stated."
    ]
    if not len(dataset.test) and any(len(cell.scores) for cell in cells):
        said.append("With no test file, checked items were held out.")
    if any(cell.pending for cell in cells):
        said.append("Some runs have not finished.")
    if any(len(cell.scored(metric)) < len(cell.scores) for cell in cells):
        said.append("Runs that stored no probabilities are left out.")
    return [*said, *([_USED_GOLD] if gap else marks(cells))]


def _markdown(text: str, special: str) -> str:
    """Return the text on one line, with a backslash before each of the `special` characters."""
    return re.sub(f"([{special}])", r"\\\1", " ".join(text.split()))


def _heading(text: str) -> str:
    """Return a column's heading. A long one is stacked, so that the column is no wider than its
    figures.
    """
    lines = [latex_text(line) for line in textwrap.wrap(text, 14, break_long_words=False)]
    return r"\shortstack{" + r"\\".join(lines) + "}" if len(lines) > 1 else latex_text(text)


def latex_text(text: str) -> str:
    """Return a text on one line, with nothing left that LaTeX would obey."""
    return re.sub(
        r"[\\~^±†–<>|&%$#_{}[*]",
        lambda found: _LATEX.get(found[0], f"\\{found[0]}"),
        " ".join(text.split()),
    )
