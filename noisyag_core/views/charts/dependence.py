"""The charts of the Dependence page."""

from collections.abc import Sequence

import numpy as np

from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.labels import label_sets
from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.patterns import Contrast, Pattern, Triggers
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import MOST_CLASSES, Panel, heatmaps
from noisyag_core.views.charts.label_colours import label_colour
from noisyag_core.wording import listed

_SHOWN = 8


def _by_pattern(
    classes: Sequence[str],
    patterns: Sequence[Pattern],
    bars: list[dict],
    title: str,
    starts: Sequence[str] = (),
) -> Chart:
    """Lay out horizontal bars with a row for each pattern, under its words and its kind."""
    names = [style.text(name, 15) for name in classes]
    y = style.named_axis(patterns) | {"autorange": "reversed"}
    y["ticktext"] = [
        f"<b>{style.text(each.first_words, 30)}</b><br>{start}{names[each.code]}, "
        f"labelled {names[each.label]}"
        for each, start in zip(patterns, starts or [""] * len(patterns), strict=True)
    ]
    x = {"title": {"text": title}, "automargin": True, "fixedrange": True}
    rows = {"type": "bar", "orientation": "h", "y": [*range(len(patterns))], "cliponaxis": False}
    return style.figure([rows | each for each in bars], 100 + 38 * len(patterns), xaxis=x, yaxis=y)


def patterns(found: Triggers) -> Chart:
    """Draw the texts of the largest patterns, with the mistakes set against the class's rate."""
    shown = found.patterns[:_SHOWN]
    wrong, texts = (np.array([len(getattr(p, name)) for p in shown]) for name in ("wrong", "rows"))
    usual = texts * [each.usual for each in shown]
    what = {"gold": "Mistakes", "checks": "Suspected mistakes", "votes": "Disagreements"}[
        found.basis
    ]
    shared = {"customdata": [[place] for place in range(len(shown))], "hoverinfo": "none"}
    bars = [
        {"x": usual, "name": "At the class's usual rate", "marker": {"color": style.GREY}} | shared,
        {
            "x": wrong - usual,
            "name": "Beyond it",
            "marker": {"color": style.ORANGE},
            "text": [f"{len(each.wrong):,} of {len(each.rows):,} texts" for each in shown],
        }
        | shared,
    ]
    chart = _by_pattern(found.classes, shown, bars, what).with_layout(
        barmode="stack", legend={"traceorder": "normal"}
    )
    return style.about(chart, f"{what} in the {len(shown)} largest patterns.")


def sides(contrast: Contrast, labels: str) -> Chart:
    """Draw both sides' rates on the largest patterns that they share, and on each side's own."""
    shown = contrast.sides.groupby("whose").head(4).sort_values("whose", kind="stable")
    bars = [
        {
            "x": shown[rate].to_numpy(),
            "name": style.text(side.name, 50),
            "marker": {"color": colour},
        }
        for side, rate, colour in (
            (contrast.own, "rate", label_colour(labels)),
            (contrast.other, "beside", style.GREY),
        )
    ]
    starts = ["Shared · " * (whose == "shared") for whose in shown["whose"]]
    chart = _by_pattern(
        contrast.own.classes,
        [*shown["pattern"]],
        bars,
        "Share of the texts with this mistake",
        starts,
    )
    return chart.with_layout(xaxis={"tickformat": ".0%"})


def label_columns(result: DependenceResult, codes: list[int]) -> list[int]:
    """Return the labels to draw: all, or else those that these classes get most often."""
    counts = result.tables[codes].sum(axis=(0, 1))
    return sorted(np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist())


def cluster_vectors(result: DependenceResult, codes: list[int]) -> Chart:
    """Draw two panels for each class: the tested labels, then the synthetic ones."""
    classes, shown = result.label_set.dataset.classes, label_columns(result, codes)
    sources = ((result.label_set.name, result.tables), (result.against, result.twin_tables))
    panels = [
        Panel(
            classes[code],
            label_sets.title(name)[:40],
            row_shares(tables[code])[:, shown],
            tables[code][:, shown],
        )
        for code in codes
        for name, tables in sources
    ]
    rows = [f"Cluster {number + 1}" for number in range(result.tables.shape[1])]
    figure = heatmaps(panels, rows, [classes[c] for c in shown], ("", "Label"), across=2)
    return style.about(figure, f"{listed(classes[code] for code in codes)}. {result.coverage}")


def among_twins(result: DependenceResult) -> Chart:
    """Draw where many synthetic twins fall, and where the tested labels lie beside them."""
    test, name = result.permutation, result.label_set.name
    effect = test.effect or 0.0
    edges = np.linspace(0, 1.15 * max(effect, test.twin_effects.max(), 0.01), 61)
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": np.histogram(test.twin_effects, edges)[0],
        "name": f"{len(test.twin_effects):,} simulated twins",
        "marker": {"color": label_colour(label_sets.twin_name(name))},
        "hoverinfo": "skip",
    }
    marker = {"color": label_colour(name), "size": 16, "symbol": "diamond"}
    own: dict[str, object] = {
        "type": "scatter",
        "mode": "markers",
        "x": [effect],
        "y": [0],
        "name": "These labels",
    }
    own |= {"marker": marker, "cliponaxis": False, "hovertemplate": "%{x:.2f}<extra></extra>"}
    x = {"title": {"text": "Dependence on the text (Cramér's V)"}, "automargin": True}
    return style.figure([bars, own], 200, xaxis=x, yaxis={"visible": False}, bargap=0.05)
