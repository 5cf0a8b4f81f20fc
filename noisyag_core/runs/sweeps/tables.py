"""Cells as a table in the paper's layout, with its marks and its caption."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.settings import assignments
from noisyag_core.runs.sweeps import paper
from noisyag_core.runs.sweeps.compare import Cell, label_position
from noisyag_core.runs.sweeps.layout import Entry, Table
from noisyag_core.runs.sweeps.verdicts import difference

METRICS = {"test": "Accuracy", "macro_f1": "Macro-F1", "calibration_error": "Calibration error"}
MARKS = (
    "† used gold, and is no equal rival of a method that did not.",
    "* differs from the model's baseline by a paired t-test over seeds, at 5% with no correction.",
)
_BASELINES = ("wn", "supervised")


def entries_of(places: Mapping[Cell, tuple[str, ...]], metric: str = "test") -> list[Entry]:
    """Each cell at its data, labels, model and method, marked against its model's other methods."""
    rivals: dict[tuple[str, ...], list[Cell]] = defaultdict(list)
    used: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for cell, place in places.items():
        rivals[place[:3]] += [cell] * bool(len(cell.scored(metric)))
        used[place[2:]] |= {cell.gold_used} - {"none"}
    sign = -1 if metric == "calibration_error" else 1
    entries = []
    for cell, place in places.items():
        scores, others = 100 * cell.scored(metric), rivals[place[:3]]
        peers = [other for other in others if other.is_fair or not cell.is_fair]
        lead = max((sign * 100 * other.scored(metric).mean() for other in peers), default=np.nan)
        plain = [other for other in others if other.runs[0].config.method in _BASELINES]
        baseline = max(plain, key=lambda other: other.scores.mean(), default=cell)
        gold = ", ".join(sorted(used[place[2:]]))
        entry = Entry(
            place[0],
            place[1],
            place[2],
            f"{place[3]} † {gold}" if gold else place[3],
            scores.mean(),
            scores.std(),
            len(scores),
            best=len(others) > 1 and bool(np.isclose(sign * scores.mean(), lead)),
            differs=baseline is not cell and difference(cell, baseline, metric).excludes_zero,
            tuned=assignments(cell.tuned),
        )
        entries.append(entry)
    return entries


def table_of(
    dataset: Dataset,
    cells: list[Cell],
    gap: bool = False,
    with_paper: bool = False,
    metric: str = "test",
) -> Table:
    """With `gap`, each figure is the points lost against the same row's run on clean labels."""
    entries = entries_of({c: (dataset.name, c.labels, c.model, c.variant) for c in cells}, metric)
    if gap:
        clean = {(cell.model, cell.variant): cell for cell in cells if cell.labels == "gold"}
        entries = [
            _lost(entry, cell, clean.get((cell.model, cell.variant)), metric)
            for entry, cell in zip(entries, cells, strict=True)
        ]
    with_paper = with_paper and metric == "test"
    entries += _paper_entries(dataset.name, cells, gap) if with_paper else []
    if gap:
        title = f"gold: {METRICS[metric].lower()}, not a gap"
        entries = [replace(e, labels=title) if e.labels == "gold" else e for e in entries]
    names = {cell.labels for cell in cells} or set(paper.label_order())
    order = {each.labels for each in entries if each.labels not in names}
    columns = [*order, *sorted(names - ({"gold"} if gap else set()), key=label_position)]
    caption = _caption(dataset, cells, gap, with_paper, metric)
    return Table(entries, [(dataset.name, name) for name in columns], caption)


def _lost(entry: Entry, cell: Cell, clean: Cell | None, metric: str) -> Entry:
    if cell is clean:
        return replace(entry, best=False, differs=False)
    lost = 100 * (clean.scored(metric) - cell.scored(metric)).dropna() if clean else pd.Series()
    lost = -lost if metric == "calibration_error" else lost
    figures = {"mean": lost.mean(), "std": lost.std(), "seeds": len(lost)}
    return replace(entry, **figures, best=False, differs=False)


def _paper_entries(data: str, cells: list[Cell], gap: bool) -> list[Entry]:
    """For the models, methods and labels that were run here. BERT stands in for any other model."""
    table, columns = paper.paper_table(), paper.label_order()
    if cells:
        models = {cell.model for cell in cells} & set(table["model"]) or {"bert"}
        methods = {cell.runs[0].config.method for cell in cells}
        table = table[table["model"].isin(models) & table["method"].isin(methods)]
        columns = [name for name in columns if any(cell.labels == name for cell in cells)]
    return [
        Entry(
            data,
            labels,
            f"Paper, Table {row['table']}: {row['model']}",
            row["method"] + " †" * (row["method"] not in ("wn", "cm", "btls")),
            row["gold"] - row[labels] if gap and labels != "gold" else row[labels],
        )
        for row in table.to_dict("records")
        for labels in columns
    ]


def protocol(cells: list[Cell]) -> str:
    """The test rows, and what chose the checkpoints and any tuned settings."""
    sizes: dict[str, set[int]] = defaultdict(set)
    tried: dict[str, dict[str, None]] = defaultdict(dict)
    for cell in cells:
        sizes[cell.runs[0].record.data].add(cell.test_size)
        for name, values in cell.tried.items():
            tried[name] |= dict.fromkeys(map(str, values))
    spans = [
        " to ".join(dict.fromkeys(f"{size:,}" for size in (min(found), max(found))))
        + f" in {name}" * (len(sizes) > 1)
        for name, found in sizes.items()
    ]
    selected = sorted({cell.runs[0].record.selected_on for cell in cells})
    said = f"Test items: {', '.join(spans)}. Checkpoints were selected on: {', '.join(selected)}."
    grids = "; ".join(f"{name} from {', '.join(values)}" for name, values in tried.items())
    return said + f" Tuned for each cell on validation: {grids}." * bool(grids)


def _caption(dataset: Dataset, cells: list[Cell], gap: bool, with_paper: bool, metric: str) -> str:
    said = []
    if cells:
        name = f"test {METRICS[metric].lower()}".replace("f1", "F1")
        measure = f"Points of {name} lost against gold labels" if gap else f"T{name[1:]} in %"
        kind = "simulated items" if dataset.simulated else "items"
        said.append(
            f"{measure} on {dataset.name} ({len(dataset):,} {kind}): mean ± standard deviation "
            f"(seeds). {protocol(cells)} Settings are NoisyAG's defaults unless stated."
        )
        if not len(dataset.test) and any(cell.test_size for cell in cells):
            said.append("With no test file, checked items were held out.")
        if any(len(cell.scored(metric)) < len(cell.scores) for cell in cells):
            said.append("Runs that stored no probabilities are left out.")
    return " ".join([*said, *MARKS[: 2 if cells and not gap else 1], *[paper.NOTE] * with_paper])
