"""The charts of the Dependence page."""

import numpy as np

from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.labels import label_sets
from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.significance import Permutation
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import MOST_CLASSES, Panel, heatmaps
from noisyag_core.wording import listed


def label_columns(result: DependenceResult, codes: list[int]) -> list[int]:
    """All labels, or else those that the items of these classes get most often."""
    counts = result.tables[codes].sum(axis=(0, 1))
    return sorted(np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist())


def cluster_vectors(result: DependenceResult, codes: list[int]) -> Chart:
    """Two panels for each class: the tested labels, then the synthetic ones."""
    classes, shown = result.label_set.dataset.classes, label_columns(result, codes)
    sources = ((result.label_set.name, result.tables), (result.against, result.twin_tables))
    panels = [
        Panel(
            classes[code],
            label_sets.title(name)[:40],
            row_shares(tables[code])[:, shown],
            tables[code][:, shown],
            rows=result.cluster_names(code),
        )
        for code in codes
        for name, tables in sources
    ]
    figure = heatmaps(panels, panels[0].rows, [classes[c] for c in shown], ("", "Label"), across=2)
    return style.about(figure, f"{listed(classes[code] for code in codes)}. {result.coverage}")


def among_twins(test: Permutation) -> Chart:
    """Where many synthetic twins fall, and where the tested labels lie beside them."""
    effect = test.effect or 0.0
    edges = np.linspace(0, 1.15 * max(effect, test.twin_effects.max(), 0.01), 61)
    bars = {
        "type": "bar",
        "x": (edges[1:] + edges[:-1]) / 2,
        "y": np.histogram(test.twin_effects, edges)[0],
        "name": f"{len(test.twin_effects):,} simulated twins",
        "marker": {"color": style.BLUE},
        "hoverinfo": "skip",
    }
    marker = {"color": style.ORANGE, "size": 16, "symbol": "diamond"}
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
