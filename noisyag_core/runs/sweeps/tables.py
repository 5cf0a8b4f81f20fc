"""Cells as a table in the paper's layout, and that table as CSV, Markdown and LaTeX."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.sweeps import paper
from noisyag_core.runs.sweeps.compare import Cell, label_position
from noisyag_core.training.plan import Plan
from noisyag_core.workspace.exports import to_csv

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"±": r"$\pm$", "†": r"$\dagger$", "–": "--", "<": "$<$", ">": "$>$", "|": "$|$"}


@dataclass(frozen=True)
class Table:
    """Text cells: a row for each model and method, and a column for each label set."""

    frame: pd.DataFrame
    caption: str

    def csv(self) -> bytes:
        return to_csv(self.frame.assign(protocol=self.caption))

    def markdown(self) -> str:
        header, *rows = self._rows()
        lines = [
            " | ".join(_markdown(cell, r"\\`*_|<>[\]$") for cell in r) for r in (header, *rows)
        ]
        lines.insert(1, " | ".join(["---"] * len(header)))
        caption = _markdown(self.caption, r"\\`*_<>[\]$")
        return "".join(f"| {line} |\n" for line in lines) + f"\n{caption}\n"

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in self._rows())
        columns = "ll" + "r" * (len(self.frame.columns) - 2)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex(self.caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *rows]
        return "\n".join([*lines, r"\hline", r"\end{tabular}", r"\end{table}", ""])

    def _rows(self) -> list[list[str]]:
        return [self.frame.columns.tolist(), *self.frame.to_numpy().tolist()]


def _markdown(text: str, marks: str) -> str:
    """The text on one line, with a backslash before each of these marks."""
    return re.sub(f"([{marks}])", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    return re.sub(r"[\\~^±†–<>|&%$#_{}]", lambda found: _LATEX.get(found[0], f"\\{found[0]}"), text)


def table_of(
    dataset: Dataset, cells: list[Cell], gap: bool = False, with_paper: bool = False
) -> Table:
    """With `gap`, each cell is the points lost against the same row's run on clean labels."""
    grouped: dict[tuple[str, str], dict[str, Cell]] = defaultdict(dict)
    for cell in cells:
        grouped[cell.model, cell.variant][cell.labels] = cell
    rows = []
    for (model, variant), by_labels in grouped.items():
        used = sorted({cell.gold_used for cell in by_labels.values()} - {"none"})
        row = {"Model": model, "Method": f"{variant} † {', '.join(used)}" if used else variant}
        clean = by_labels["gold"].scores if "gold" in by_labels else None
        for labels, cell in by_labels.items():
            if not gap or labels == "gold":
                row[labels] = _pooled(cell.scores)
            else:
                row[labels] = "–" if clean is None else _pooled((clean - cell.scores).dropna())
        rows.append(row)
    names = {cell.labels for cell in cells}
    if with_paper:
        rows += _paper_rows(cells, gap)
        names = names or set(paper.label_order())
    frame = pd.DataFrame(rows, columns=["Model", "Method", *sorted(names, key=label_position)])
    return Table(frame.fillna("–"), _caption(dataset, cells, gap, with_paper))


def _pooled(scores: pd.Series) -> str:
    if len(scores) < 2:
        return f"{scores.iloc[0] * 100:.1f} (1)" if len(scores) else "–"
    return f"{scores.mean() * 100:.1f} ± {scores.std() * 100:.1f} ({len(scores)})"


def _paper_rows(cells: list[Cell], gap: bool) -> list[dict[str, str]]:
    """The rows of the models and methods that were run here. BERT stands in for any other model."""
    table = paper.paper_table()
    if cells:
        models = {cell.model for cell in cells} & set(table["model"]) or {"bert"}
        methods = {cell.runs[0].config.method for cell in cells}
        table = table[table["model"].isin(models) & table["method"].isin(methods)]
    rows = []
    for entry in table.to_dict("records"):
        mark = "" if entry["method"] in ("wn", "cm", "btls") else " †"
        row = {"Model": f"Paper, Table {entry['table']}: {entry['model']}"}
        row["Method"] = entry["method"] + mark
        for labels in paper.label_order():
            value = entry["gold"] - entry[labels] if gap and labels != "gold" else entry[labels]
            row[labels] = "–" if pd.isna(value) else f"{value:.1f}"
        rows.append(row)
    return rows


def _caption(dataset: Dataset, cells: list[Cell], gap: bool, with_paper: bool) -> str:
    said = []
    if cells:
        measure = (
            "Points of test accuracy lost against gold labels" if gap else "Test accuracy in %"
        )
        kind = "simulated items" if dataset.simulated else "items"
        sizes = sorted({len(Plan.load(cell.runs[0].job).test) for cell in cells})
        span = " to ".join(dict.fromkeys(f"{size:,}" for size in (sizes[0], sizes[-1])))
        test = (
            f"{span} {'test' if len(dataset.test) else 'held-out checked'} items"
            if sizes[-1]
            else "no test items"
        )
        selected = sorted({cell.runs[0].record.selected_on for cell in cells})
        said.append(
            f"{measure} on {dataset.name} ({len(dataset):,} {kind}, scored on {test}): mean ± "
            f"standard deviation (seeds). Checkpoints were selected on: {', '.join(selected)}. "
            "Settings are NoisyAG's defaults unless stated."
        )
    said.append("† used gold, and is no equal rival of a method that did not.")
    return " ".join([*said, paper.NOTE] if with_paper else said)
