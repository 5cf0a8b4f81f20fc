"""The charts of the Overview and Noise pages."""

from collections.abc import Sequence

import plotly.graph_objects as go

from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.views.charts import style
from noisyag_core.views.charts.heatmaps import heatmaps, of_counts
from noisyag_core.wording import percent

MOST_BARS = 15


def matrices(results: Sequence[NoiseResult], shown: list[int], across: int = 4) -> go.Figure:
    panels = []
    for result in results:
        labels = result.label_set
        subtitle = f"{percent(result.rate)} wrong"
        if labels.requested_rate is not None:
            subtitle += f", {percent(labels.requested_rate)} asked"
        elif labels.estimated:
            subtitle += ", estimated"
        panels.append(of_counts(labels.name, subtitle, result.counts, shown))
    first = results[0].label_set
    names = [first.dataset.classes[code] for code in shown]
    return heatmaps(
        panels, names, names, ("Estimated class" if first.estimated else "Gold", "Label"), across
    )


def class_sizes(result: NoiseResult) -> go.Figure:
    """The largest classes, each with its wrong labels. A click gives `customdata` of (class,)."""
    table = result.by_class()
    scored = table["items"].any()
    table = table.nlargest(MOST_BARS, "items" if scored else "labels").sort_index()
    shared = {
        "y": list(range(len(table))),
        "orientation": "h",
        "customdata": [[code] for code in table.index],
        "hovertemplate": "%{x:,} items<extra></extra>",
    }
    colours = [style.colour(code) for code in table.index]
    right = table["items"] - table["wrong"] if scored else table["labels"]
    traces = [go.Bar(x=right, marker={"color": colours}, **shared)]
    if scored:
        shares = table["wrong"] / table["items"].clip(lower=1)
        marker = {
            "color": [style.faint(c) for c in colours],
            "line": {"color": colours, "width": 1},
        }
        texts = [f"{share:.0%} wrong" for share in shares]
        traces.append(
            go.Bar(x=table["wrong"], marker=marker, text=texts, textposition="outside", **shared)
        )
    longest = table["items" if scored else "labels"].max()
    return style.figure(
        traces,
        70 + 36 * len(table),
        barmode="stack",
        showlegend=False,
        margin={"l": 8, "r": 8, "t": 8, "b": 8},
        xaxis={"title": {"text": "Items"}, "range": [0, 1.15 * longest], "automargin": True},
        yaxis=style.named_axis(table["class"].tolist(), 30) | {"autorange": "reversed"},
    )
