"""The map of the items, and the mix of a selection's labels."""

import base64

import numpy as np
import pandas as pd

from noisyag_core.analysis.text_map import Map
from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.counts import NONE
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart

_MOST_HOVERED, _MOST_AS_SVG = 3_000, 1_500


def item_map(
    dataset: Dataset,
    found: Map,
    facet: pd.Categorical,
    kept: np.ndarray,
    topics: pd.Categorical | None,
) -> tuple[Chart, list[np.ndarray]]:
    """The `kept` items in a facet's colours, and the rest in grey. Also each trace's rows."""
    codes, is_kept = facet.codes[found.rows], kept[found.rows]
    sizes = np.bincount(codes[is_kept & (codes != NONE)], minlength=len(facet.categories))
    coloured = _colours(sizes)
    groups = [("", ~is_kept, style.GREY, 0.12)]
    groups.append(("Other", is_kept & ~np.isin(codes, [*coloured]), style.GREY, 0.45))
    for code, own in coloured.items():
        colour = style.RED if len(facet.categories) == 1 else own
        groups.append((facet.categories[code], is_kept & (codes == code), colour, 0.8))
    groups = [group for group in groups if group[1].any()]

    low, high = np.quantile(found.places, [0.001, 0.999], axis=0)
    places = ((found.places - low) / (high - low).clip(1e-9) * 10_000).clip(-500, 10_500)
    traces = []
    for name, members, colour, opacity in groups:
        size = float(np.clip(400 / len(found.rows) ** 0.5, 2.5, 8))
        trace: dict[str, object] = {
            "type": "scatter" if len(found.rows) <= _MOST_AS_SVG else "scattergl",
            "mode": "markers",
            "name": style.text(name, 24),
            "showlegend": bool(name),
            **{axis: _packed(places[members, n]) for n, axis in enumerate("xy")},
            "marker": {"color": colour, "opacity": opacity, "size": size},
            "hoverinfo": "none" if name else "skip",
        }
        if name and is_kept.sum() <= _MOST_HOVERED:
            texts = dataset.items["text"].iloc[found.rows[members]].str[:140]
            trace |= {"hoverinfo": "text", "hovertext": [style.paragraph(t, 70, 2) for t in texts]}
        traces.append(trace)
    axis = {"visible": False, "range": [-600, 10_600]}
    figure = style.figure(
        traces,
        440,
        xaxis=axis,
        yaxis=axis,
        dragmode="lasso",
        legend={**style.LEGEND, "itemsizing": "constant"},
    )
    if topics is not None:
        figure.layout["annotations"] = _names(places, topics[found.rows])
    about = f"{found.projection} of {len(found.rows):,} of {len(dataset):,} items"
    return style.about(figure, about), [found.rows[members] for _, members, *_ in groups]


def _colours(sizes: np.ndarray) -> dict[int, str]:
    """Each value's usual colour. Where those would repeat, the commonest get one each."""
    if len(sizes) <= len(style.PALETTE):
        return {code: style.colour(code) for code in np.flatnonzero(sizes).tolist()}
    commonest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return dict(zip(commonest.tolist(), style.PALETTE, strict=False))


def _packed(values: np.ndarray) -> dict[str, str]:
    """Plotly's typed array, which is a quarter of the size of a list."""
    return {"dtype": "i2", "bdata": base64.b64encode(values.astype("<i2").tobytes()).decode()}


def _names(places: np.ndarray, topics: pd.Categorical) -> list[dict[str, object]]:
    """Each topic's words where its items lie, unless a larger topic's are there."""
    named: list[dict[str, object]] = []
    taken = np.empty((0, 2))
    for code in np.argsort(-np.bincount(topics.codes[topics.codes != NONE])):
        x, y = centre = np.median(places[topics.codes == code], axis=0)
        if not (abs(taken - centre) < [2200, 600]).all(1).any():
            taken = np.vstack([taken, centre])
            look = {"bgcolor": "rgba(255,255,255,0.75)", "font": {"color": "#1A1A1A", "size": 11}}
            words = style.text(topics.categories[code], 26)
            named.append({"x": float(x), "y": float(y), "text": words, "showarrow": False, **look})
    return named


def label_mix(classes: tuple[str, ...], counts: np.ndarray) -> Chart:
    codes = [code for code in np.argsort(-counts, kind="stable")[:6].tolist() if counts[code]]
    colours = _colours(counts)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": counts[codes].tolist(),
        "y": [*range(len(codes))],
        "marker": {"color": [colours[code] for code in codes]},
        "text": [f"{count:,}" for count in counts[codes]],
        "hoverinfo": "skip",
    }
    y = style.named_axis([classes[code] for code in codes], 20) | {"autorange": "reversed"}
    layout = {"xaxis": {"visible": False}, "yaxis": y, "margin": {"l": 8, "r": 8, "t": 4, "b": 12}}
    return style.figure([bars], 24 + 26 * len(codes), **layout)
