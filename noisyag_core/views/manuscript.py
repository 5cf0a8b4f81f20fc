"""One sweep's table, figure and learning curves, written to files for a paper."""

import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from noisyag_core.labels.label_sets import parse
from noisyag_core.runs.cells import Cell
from noisyag_core.runs.run import assignments
from noisyag_core.runs.sweep import learning_curves
from noisyag_core.training.methods.registry import method_title
from noisyag_core.views.charts import style
from noisyag_core.views.comparison import Table, entries_of, marks, metric_title, protocol
from noisyag_core.workspace.exports import write_table
from noisyag_core.workspace.storage import staged

PRINT_STYLE: Any = {
    "font.size": 8,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MARKERS = "os^DvP<X>"
_MODELS = {"tfidf": "TF-IDF", "mlp": "MLP", "minilm": "MiniLM", "mpnet": "MPNet", "bert": "BERT"}
_MODELS |= {"roberta": "RoBERTa", "deberta": "DeBERTa", "bart": "BART", "xlnet": "XLNet"}
_HEADS = {"top": "{}, top block", "frozen": "Frozen {}", "frozen-mlp": "Frozen {} + MLP"}
_LABELS = {"gold": "Clean", "med": "Majority", "best": "Best", "worst": "Worst", "ntm": "NTM"}
_LABELS |= {"dawid-skene": "Dawid-Skene", "consensus": "Consensus", "reviewed": "Reviewed"}
_LABELS |= {"synth-idn": "Synth-IDN", "single-flip": "Single-flip", "uniform": "Uniform"}
_LABELS |= {"borderline": "Borderline"}


def _model(name: str) -> str:
    head, colon, rest = name.partition(":")
    pattern, encoder = (_HEADS[head], rest) if colon and head in _HEADS else ("{}", name)
    return pattern.format(_MODELS.get(encoder, encoder.rpartition("/")[2]))


def _labels(name: str, names: Mapping[str, str]) -> str:
    spec = parse(name)
    if name in names or not spec.source or "=" in name:
        return names.get(name) or _LABELS.get(name, name)
    return f"{_LABELS[spec.kind]} ({_labels(spec.source.name, names)})"


def manuscript_table(cells: list[Cell], names: Mapping[str, str]) -> Table:
    """Return the cells' scores as a table for a paper. `names` maps a dataset, model, method or
    label set to what the paper calls it.
    """
    records = [cell.first.record for cell in cells]
    by_version = len({r.address for r in records}) > len({r.data for r in records})
    stated = {
        cell: cell.settings
        | cell.first.config.model_dump(include={"label_seed"}, exclude_none=True)
        for cell in cells
    }
    shared = {
        k: v for k, v in stated[cells[0]].items() if all(s.get(k) == v for s in stated.values())
    }

    def place(cell: Cell) -> tuple[str, str, str, str]:
        record, method = cell.first.record, cell.first.config.method
        data = record.address if by_version else record.data
        apart = assignments({k: v for k, v in stated[cell].items() if k not in shared})
        title = (names.get(method) or method_title(method, record.kind)) + (
            f" ({apart})" if apart else ""
        )
        model = names.get(cell.model) or _model(cell.model)
        return names.get(data, data), _labels(cell.task, names), model, title

    places = {cell: place(cell) for cell in cells}
    if len(set(places.values())) < len(cells):  # Two display names are equal.
        places = {c: (place(c)[0], c.task, c.model, c.variant) for c in cells}
    settings = ", and ".join(filter(None, ["NoisyAG's defaults", assignments(shared)]))
    measure = metric_title("test", cells).lower()
    caption = [f"Test {measure} in %: mean ± standard deviation (seeds).", protocol(cells)]
    if simulated := {r.data for r in records if r.dataset().simulated}:
        caption.append(f"Simulated data: {', '.join(names.get(n, n) for n in sorted(simulated))}.")
    caption += [f"Settings are {settings}.", *marks(cells)]
    columns = [*dict.fromkeys(each[:2] for each in places.values())]
    datasets = [data for data, _ in columns]
    columns.sort(key=lambda column: datasets.index(column[0]))
    return Table(entries_of(places), columns, " ".join(caption))


def write_results(
    found: list[Cell],
    names: Mapping[str, str],
    tex: Path | None,
    figure: Path | None,
    curves: Path | None = None,
) -> list[str]:
    """Write the files that are named, and return notes on what they hold."""
    if not (cells := [cell for cell in found if cell.is_decided]):
        return ["Nothing was written: no cell has finished."]
    notes = ["Cells that did not finish are left out."] if len(cells) < len(found) else []
    if (tex or figure) and not any(len(cell.scores) for cell in cells):
        notes.append("No table or figure was written: no cell has a test set to be scored on.")
        tex = figure = None
    table, measure = manuscript_table(cells, names), metric_title("test", cells).lower()
    if tex:
        with staged(tex) as temporary:
            temporary.write_text(table.latex(), encoding="utf-8")
    with rc_context(PRINT_STYLE):
        if figure:
            save_figure(draw(table, measure), figure)
        if curves and curves.suffix.lower() == ".csv":
            write_table(learning_curves(cells), curves)
        elif curves:
            save_figure(draw_curves(table, measure), curves)
    return [*(f"Wrote {path}." for path in (tex, figure, curves) if path), *notes]


def save_figure(figure: Figure, path: Path) -> None:
    with staged(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower())


def panels_of(
    count: int, most_across: int, height: float, legend: list[str]
) -> tuple[Figure, list[Any]]:
    """Make a figure of a page's width, with rows of panels `height` inches tall and a legend."""
    across = min(count, most_across)
    down = -(-count // across)
    figure = Figure((6.5, height * down + 0.2 * -(-len(legend) // 3)), layout="constrained")
    return figure, [figure.add_subplot(down, across, n + 1) for n in range(count)]


def draw_curves(table: Table, measure: str) -> Figure:
    """Draw a panel for each dataset, model and label set, with each method's curve over its seeds.

    Without a test set, the curve is the agreement with the validation labels.
    """
    panels = table.entries.groupby(["data", "model", "labels"], sort=False)
    methods, handles = [*table.entries["method"].unique()], {}
    figure, places = panels_of(panels.ngroups, 4, 1.7, methods)
    for axes, ((data, model, labels), entries) in zip(places, panels, strict=True):
        axes.set_xlabel("Step")
        axes.set_title(f"{data}, {model}\n{labels}", size=8)
        for cell, method in zip(entries["cell"], entries["method"], strict=True):
            is_tested, colour = len(cell.scores), style.colour(methods.index(method))
            band = 100 * cell.band("test" if is_tested else "noisy_validation").set_index("step")
            (handles[method],) = axes.plot(band["mean"], color=colour, linewidth=1)
            axes.fill_between(band.index, band["low"], band["high"], color=colour, alpha=0.15, lw=0)
    shown = f"Test {measure}" if table.entries["seeds"].any() else "Validation agreement"
    figure.supylabel(f"{shown} in %, on a sample", size=8)
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=3, frameon=False)
    return figure


def draw(table: Table, measure: str) -> Figure:
    """A panel for each model and dataset: every method's mean and deviation on each label set."""
    panels = [*dict.fromkeys(zip(table.entries["model"], table.entries["data"], strict=True))]
    methods = [*dict.fromkeys(table.entries["method"])]
    widest = max(sum(data == other for other, _ in table.columns) for _, data in panels)
    figure, places = panels_of(len(panels), max(1, 6 // max(widest, 2)), 2.1, methods)
    handles: dict[str, Any] = {}
    for axes, (model, data) in zip(places, panels, strict=True):
        axes.set_title(f"{data}, {model}")
        columns = [column for column in table.columns if column[0] == data]
        for index, method in enumerate(methods):
            row = table.rows.get((model, method), {})
            drawn = {x: row[column] for x, column in enumerate(columns) if column in row}
            handles[method] = axes.errorbar(
                np.array([*drawn]) + 0.6 * ((index + 0.5) / len(methods) - 0.5),
                [each.mean for each in drawn.values()],
                np.nan_to_num([each.std for each in drawn.values()]),
                fmt=_MARKERS[index % len(_MARKERS)],
                color=style.colour(index),
                markersize=4,
                linewidth=1,
            )
        ticks = [textwrap.fill(labels, 14) for _, labels in columns]
        axes.set_xticks(range(len(columns)), ticks, rotation=90 * (len(columns) > 7))
        axes.set_xlim(-0.5, len(columns) - 0.5)
        axes.set_ylabel(f"Test {measure} in %, ± s.d.")
        axes.grid(axis="y", linewidth=0.3)
    figure.legend([*handles.values()], methods, loc="outside lower center", ncols=3, frameon=False)
    return figure
