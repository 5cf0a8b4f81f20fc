"""The charts of the Dependence page."""

from collections.abc import Sequence

import numpy as np

from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.analysis.text_map import Map
from noisyag_core.labels import label_sets
from noisyag_core.stats.counts import row_shares
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import MOST_CLASSES, Panel, heatmaps
from noisyag_core.wording import listed, quoted

COLOURINGS = ("Class", "Cluster", "Neighbourhood noise")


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


def item_map(
    found: Map,
    classes: tuple[str, ...],
    colouring: str,
    focus: str = "",
    clusters: Sequence[str] = (),
) -> Chart:
    """Clusters are found within a class, so only the named `clusters` of `focus` are coloured."""
    points = found.points
    hover = [
        f"<b>{style.text(true)}</b>, labelled {style.text(label)}<br>"
        + style.paragraph(text, 70, 2)
        for true, label, text in zip(
            points["class"], points["label"].fillna("nothing"), points["text"], strict=True
        )
    ]
    points = points.assign(hover=hover)

    def dots(kept: np.ndarray, name: str, **marker: object) -> dict[str, object]:
        rows = points[kept]
        place = {
            "x": rows["x"].to_numpy(),
            "y": rows["y"].to_numpy(),
            "hovertext": rows["hover"].tolist(),
        }
        look = {
            "mode": "markers",
            "marker": {"size": 5, "opacity": 0.8, **marker},
            "hoverinfo": "text",
        }
        return {"type": "scatter", "name": style.text(name, 30), **place, **look}

    if colouring == "Class":
        largest = points["class"].value_counts().index[:MOST_CLASSES]
        rest = ~points["class"].isin(largest)
        traces = [
            dots(points["class"] == name, name, color=style.colour(code))
            for code, name in enumerate(classes)
            if name in largest
        ]
    elif colouring == "Cluster":
        rest = (points["class"] != focus) | (points["cluster"] == 0)
        traces = [
            dots(~rest & (points["cluster"] == n), clusters[n - 1], color=style.colour(n - 1))
            for n in sorted(points["cluster"][~rest].unique())
        ]
    else:
        noise = points["neighbourhood noise"]
        rest = noise.isna()
        bar = {"thickness": 10, "tickformat": ".0%", "title": {"text": "Wrong"}}
        scale = [[0, "#9CC6E4"], [0.4, style.ORANGE], [1, "#A02C00"]]
        traces = [
            dots(~rest, "", color=noise[~rest].to_numpy(), colorscale=scale, cmin=0, colorbar=bar)
        ]
    if rest.any():
        traces.insert(0, dots(rest, "Other", color=style.GREY, opacity=0.25))
    hidden = {"visible": False}
    legend = {
        "showlegend": colouring != COLOURINGS[2],
        "legend": {**style.LEGEND, "itemsizing": "constant"},
    }
    figure = style.figure(traces, 480, xaxis=hidden, yaxis=hidden, **legend)
    of_class = f" of {quoted(focus)}" * (colouring == "Cluster")
    about = f"{found.projection} of {len(points):,} items, coloured by {colouring.lower()}"
    return style.about(figure, about + of_class)
