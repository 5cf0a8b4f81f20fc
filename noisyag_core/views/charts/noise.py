"""The charts of the Overview and Noise pages."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from noisyag_core.analysis.noise import NoiseResult, coverage
from noisyag_core.labels.label_sets import kind_title
from noisyag_core.stats.inference import Interval
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import heatmaps, of_counts
from noisyag_core.wording import percent, spanned

MOST_BARS = 15


def matrices(results: Sequence[NoiseResult], shown: list[int], across: int = 4) -> Chart:
    panels = []
    for result in results:
        labels = result.label_set
        title = kind_title(labels.name)
        panel = of_counts(title, _subtitle(result), result.counts, shown)
        aid = labels.name if title != labels.name else ""
        panels.append(panel._replace(intervals=_among(result.cell_intervals, shown), aid=aid))
    first = results[0].label_set
    names = [first.dataset.classes[code] for code in shown]
    rows = {"gold": "Gold", "checks": "Estimated class"}.get(results[0].truth.name, "Given label")
    figure = heatmaps(panels, names, names, (rows, "Label"), across)
    return style.about(figure, coverage(results))


def _subtitle(result: NoiseResult) -> str:
    found, asked = result.estimate, result.label_set.requested_rate
    if found is None or (found.basis == "gold" and asked is not None):
        return f"{percent(result.rate)} flipped, {percent(asked)} asked"
    if not (rate := found.noise_rate):
        return "not measured"
    if not rate.is_precise:
        return f"{spanned(rate, 0)} wrong"
    return f"{percent(rate.value)} wrong" + (f" ({spanned(rate, 0)})" if result.estimated else "")


def _among(cells: list[list[Interval | None]] | None, shown: list[int]) -> np.ndarray | None:
    return None if cells is None else np.array(cells, object)[np.ix_(shown, shown)]


def class_sizes(result: NoiseResult) -> Chart:
    """The largest classes, each with its wrong labels. A click gives `customdata` of (class,)."""
    table = result.by_class()
    scored = table["items"].any()
    table = table.nlargest(MOST_BARS, "items" if scored else "labels").sort_index()
    shared = {
        "y": list(range(len(table))),
        "orientation": "h",
        "customdata": [[code] for code in table.index],
        "hovertemplate": "%{x:,} items<extra></extra>",
        "unselected": {"marker": {"opacity": 0.6}, "textfont": {"color": style.GREY}},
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
        word = "wrong, estimated" if result.estimated else "wrong"
        texts = [f"{share:.0%} {word}" for share in shares]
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
        xaxis={"title": {"text": "Items"}, "range": [0, 1.25 * longest], "automargin": True},
        yaxis=style.named_axis(table["class"].tolist(), 30) | {"autorange": "reversed"},
    )
