"""A table of pooled figures, and that table as text, CSV, Markdown and LaTeX."""

import re
import textwrap
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import pandas as pd

from noisyag_core.wording import counted
from noisyag_core.workspace.exports import to_csv

_WIDEST = 3
"""The columns of figures that fit across a page. A wider table is folded."""
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"±": r"$\pm$", "†": r"$\dagger$", "–": "--", "<": "$<$", ">": "$>$", "|": "$|$"}
_LATEX |= {"[": "{[}", "*": "{*}"}


@dataclass(frozen=True)
class Entry:
    """One figure, in % or in points. Its column is `data` and `labels`, and its row the other two.

    Attributes:
        best, differs: Whether it is set in bold, and whether it has a star.
        tuned: The values that validation chose.
    """

    data: str
    labels: str
    model: str
    method: str
    mean: float
    std: float = np.nan
    seeds: int | None = None
    best: bool = False
    differs: bool = False
    tuned: str = ""

    @property
    def figure(self) -> str:
        spread = "" if np.isnan(self.std) else f" ± {self.std:.1f}"
        return "–" if np.isnan(self.mean) else f"{self.mean:.1f}{spread}"

    def text(self, with_seeds: bool = True) -> str:
        seeds = f" ({self.seeds})" if self.seeds and with_seeds else ""
        return self.figure + "*" * self.differs + seeds


@dataclass(frozen=True)
class Table:
    """A row for each model and method, and a column for each dataset and label set."""

    entries: list[Entry]
    columns: list[tuple[str, str]]
    caption: str

    @cached_property
    def rows(self) -> dict[tuple[str, str], dict[tuple[str, str], Entry]]:
        rows: dict[tuple[str, str], dict[tuple[str, str], Entry]] = defaultdict(dict)
        for each in self.entries:
            rows[each.model, each.method][each.data, each.labels] = each
        return dict(rows)

    @property
    def header(self) -> list[str]:
        several = len({data for data, _ in self.columns}) > 1
        return [f"{data}: {labels}" if several else labels for data, labels in self.columns]

    @property
    def frame(self) -> pd.DataFrame:
        rows = [
            [*row, *(found[c].text() if c in found else "–" for c in self.columns)]
            for row, found in self.rows.items()
        ]
        return pd.DataFrame(rows, columns=["Model", "Method", *self.header])

    @property
    def bold(self) -> np.ndarray:
        """Which cells of `frame` are set in bold."""
        rows = self.rows.values()
        best = [[False, False, *(c in row and row[c].best for c in self.columns)] for row in rows]
        return np.reshape(best, (len(rows), len(self.columns) + 2))

    @property
    def caption_with_bold(self) -> str:
        said = " Bold marks a model's best mean, and its best without gold."
        return self.caption + said * bool(self.bold.any())

    def csv(self) -> bytes:
        """Each label set has a column of means, one of deviations and one of seeds."""
        parts = {"mean": "", "std": " std", "seeds": " seeds"}
        rows = [
            [*row, *(getattr(found.get(c), part, None) for c in self.columns for part in parts)]
            for row, found in self.rows.items()
        ]
        header = [name + ending for name in self.header for ending in parts.values()]
        numbers = pd.DataFrame(rows, columns=["Model", "Method", *header]).round(4)
        return to_csv(numbers.assign(protocol=self.caption))

    def markdown(self) -> str:
        marks = r"\\`*_|<>[\]$"
        lines = [[_markdown(name, marks) for name in ("Model", "Method", *self.header)]]
        lines.append(["---"] * len(lines[0]))
        for texts, bold in zip(self.frame.to_numpy(), np.where(self.bold, "**", ""), strict=True):
            lines.append([b + _markdown(t, marks) + b for t, b in zip(texts, bold, strict=True)])
        caption = _markdown(self.caption_with_bold, r"\\`*_<>[\]$")
        return "".join(f"| {' | '.join(line)} |\n" for line in lines) + f"\n{caption}\n"

    def latex(self) -> str:
        """It needs no package. The tuned values follow as comments."""
        seeds = {each.seeds for each in self.entries if each.seeds}
        counts = f" over {counted(min(seeds), 'seed')}" if len(seeds) == 1 else ""
        caption = self.caption_with_bold.replace(" (seeds)", counts or " (seeds)")
        lines = [r"\begin{table}", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
        lines.append(rf"\caption{{{_latex(caption)}}}")
        for fold in self._folds():
            lines += [r"\smallskip", *self._tabular(fold, not counts), ""]
        lines[-1] = r"\end{table}"
        lines += [
            " ".join(f"% {e.data}, {e.labels}, {e.model}, {e.method}: {e.tuned}".split())
            for e in self.entries
            if e.tuned
        ]
        return "\n".join([*lines, ""])

    def _folds(self) -> list[list[tuple[str, str]]]:
        """The columns in runs that fit a page, with each dataset's together where they can be."""
        folds: list[list[tuple[str, str]]] = [[]]
        for _, group in groupby(self.columns, lambda column: column[0]):
            columns = [*group]
            for part in (columns[n : n + _WIDEST] for n in range(0, len(columns), _WIDEST)):
                folds += [[]] * (len(folds[-1]) + len(part) > _WIDEST)
                folds[-1] = folds[-1] + part
        return folds

    def _tabular(self, columns: list[tuple[str, str]], with_seeds: bool) -> list[str]:
        def line(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        def span(count: int, side: str, text: str) -> str:
            return rf"\multicolumn{{{count}}}{{{side}}}{{{text}}}"

        def figure(entry: Entry | None) -> str:
            text = _latex(entry.text(with_seeds)).replace("{*}", "$^{*}$") if entry else "--"
            return rf"\textbf{{{text}}}" if entry and entry.best else text

        spans = [span(len([*g]), "c", _latex(d)) for d, g in groupby(columns, lambda c: c[0])]
        lines = [rf"\begin{{tabular}}{{l{'c' * len(columns)}}}", r"\hline", line(["", *spans])]
        lines.append(line(["Method", *(_heading(labels) for _, labels in columns)]))
        for model in dict.fromkeys(model for model, _ in self.rows):
            lines += [r"\hline", line([span(len(columns) + 1, "l", rf"\emph{{{_latex(model)}}}")])]
            lines += [
                line([_latex(row[1]), *(figure(found.get(column)) for column in columns)])
                for row, found in self.rows.items()
                if row[0] == model
            ]
        return [*lines, r"\hline", r"\end{tabular}"]


def _markdown(text: str, marks: str) -> str:
    """The text on one line, with a backslash before each of these marks."""
    return re.sub(f"([{marks}])", r"\\\1", " ".join(text.split()))


def _heading(text: str) -> str:
    """A long one is stacked, so that its column is no wider than its figures."""
    lines = [_latex(line) for line in textwrap.wrap(text, 14, break_long_words=False)]
    return r"\shortstack{" + r"\\".join(lines) + "}" if len(lines) > 1 else _latex(text)


def _latex(text: str) -> str:
    return re.sub(
        r"[\\~^±†–<>|&%$#_{}[*]",
        lambda found: _LATEX.get(found[0], f"\\{found[0]}"),
        " ".join(text.split()),
    )
