"""The charts of the Overview and Noise pages."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.analysis.noise import NoiseResult, coverage
from noisyag_core.labels.label_sets import BORDERLINE, NAMED, kind_title
from noisyag_core.stats.inference import Interval
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import heatmaps, of_counts
from noisyag_core.views.charts.label_colours import kind_colour
from noisyag_core.wording import percent, spanned

MOST_BARS = 15
_MOST_NAMED = 4


def matrices(results: Sequence[NoiseResult], shown: list[int], across: int = 4) -> Chart:
    panels = []
    for result in results:
        labels = result.label_set
        title = kind_title(labels.name)
        panel = of_counts(title, _subtitle(result), result.counts, shown)
        aid = labels.name if title != labels.name and "=" not in labels.name else ""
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
    """Draw the largest classes, each with its wrong labels.

    A click gives `customdata` of (class,).
    """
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


def flips(points: pd.DataFrame) -> Chart:
    """Draw the items between their classes. A flipped one is large, in its new label's colour.

    Where colours would repeat, the classes that take the most flips have them. The rest are grey.
    """
    flipped = (points["label"] != points["true"]) & (points["label"] >= 0)
    names = points[points["label"] >= 0].groupby("label")["name"].first()
    others = []
    if names.index.map(style.colour).has_duplicates:
        commonest = points["label"][flipped].value_counts().index
        names = names[commonest[~commonest.map(style.colour).duplicated()][:_MOST_NAMED]]
        others = [("Other classes", style.GREY)]
    colours = {code: style.colour(code) for code in names.index}
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "x": rows["x"].round(3).tolist(),
            "y": rows["y"].round(3).tolist(),
            "marker": {"color": [colours.get(code, style.GREY) for code in rows[column]], **look},
            "hoverinfo": "skip",
            "showlegend": False,
        }
        for rows, column, look in (
            (points[~flipped], "true", {"size": 4, "opacity": 0.2}),
            (points[flipped], "label", {"size": 7, "line": {"width": 0.5, "color": "#1A1A1A"}}),
        )
    ]
    key = {"type": "scatter", "mode": "markers", "x": [None], "y": [None]}
    traces += [
        key | {"name": style.text(name, 24), "marker": {"color": colour, "size": 8}}
        for name, colour in [*zip(names, colours.values(), strict=True), *others]
    ]
    legend = {"orientation": "h", "y": 0, "yanchor": "top", "font": {"size": 11}}
    legend |= {"itemclick": False, "itemdoubleclick": False}
    hidden = {"visible": False, "fixedrange": True}
    ends = {axis: [points[axis].min() - 0.03, points[axis].max() + 0.03] for axis in "xy"}
    axes = {f"{axis}axis": hidden | {"range": span} for axis, span in ends.items()}
    title = {"text": "Large dots were flipped", "font": {"size": 13}, "x": 0.5, "xanchor": "center"}
    return style.about(style.figure(traces, 290, legend=legend, title=title, **axes), "Simulated")


def learned(scores: pd.DataFrame) -> Chart:
    """Draw the quick model's scores on the simulated labels, beside those on the given ones."""
    looks = {"simulated": ("This noise", BORDERLINE), "given": ("The given labels", NAMED)}
    traces = [
        {
            "type": "bar",
            "x": [*range(len(scores))],
            "y": values.fillna(0).tolist(),
            "name": looks[name][0],
            "marker": {"color": kind_colour(looks[name][1])},
            "text": [percent(value, 0) if pd.notna(value) else "" for value in values],
            "textposition": "outside",
            "hoverinfo": "skip",
        }
        for name, values in scores.items()
    ]
    names = [style.paragraph(name, 13) for name in scores.index]
    x = style.named_axis(names) | {"ticktext": names, "tickangle": 0, "tickfont": {"size": 11}}
    y = {"visible": False, "range": [0, 1.1], "fixedrange": True}
    margin = {"l": 8, "r": 8, "t": 36, "b": 40}
    figure = style.figure(traces, 290, xaxis=x, yaxis=y, showlegend=True, margin=margin)
    return style.about(figure, "Ridge regression on TF-IDF, on a held-out quarter")
