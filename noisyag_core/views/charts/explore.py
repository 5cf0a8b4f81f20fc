"""The map of the items, and the mix of a selection's labels."""

import base64
import io

import numpy as np
import pandas as pd
from PIL import Image

from noisyag_core.analysis.text_map import Map
from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import stream
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart

_MOST_DOTS, _DOTS_OF_MANY = 1_500, 300
_WIDTH, _HEIGHT = 1200, 840
_Group = tuple[str, np.ndarray, str, float]
"""The name of some items, their mask, and their colour and opacity."""


def item_map(
    dataset: Dataset,
    found: Map,
    facet: pd.Categorical,
    kept: np.ndarray,
    topics: pd.Categorical | None,
) -> tuple[Chart, list[np.ndarray]]:
    """Draw the `kept` items in a facet's colours and the rest in grey. Also return the dataset's
    rows for each trace.

    A browser is slow to draw many dots. So of many items a random few are dots, which can be
    pointed at, over a picture of them all.
    """
    codes, is_kept = facet.codes[found.rows], kept[found.rows]
    sizes = np.bincount(codes[is_kept & (codes != NONE)], minlength=len(facet.categories))
    coloured = _colours(sizes)
    groups = [("", ~is_kept, style.GREY, 0.3)]
    groups.append(("Other", is_kept & ~np.isin(codes, [*coloured]), style.GREY, 0.45))
    for code, own in coloured.items():
        colour = style.RED if len(facet.categories) == 1 else own
        groups.append((facet.categories[code], is_kept & (codes == code), colour, 0.8))
    groups = [group for group in groups if group[1].any()]

    is_few = len(found.rows) <= _MOST_DOTS
    order = stream(0, "dots").permutation(len(found.rows))
    order = order[np.argsort(~is_kept[order], kind="stable")]
    is_dot = np.full(len(order), is_few)
    is_dot[order[: min(_DOTS_OF_MANY, is_kept.sum())]] = True
    traces, rows = [], []
    for name, members, colour, opacity in groups:
        is_dot[order[members[order].argmax()]] = True  # The legend needs one of each group.
        drawn = members & is_dot
        x, y = found.places[drawn].T.round(4).tolist()
        trace = {"type": "scatter", "mode": "markers", "x": x, "y": y, "hoverinfo": "skip"}
        trace |= {"name": style.text(name, 24), "showlegend": bool(name)}
        trace["marker"] = {"color": colour, "opacity": opacity, "size": 7}
        if name:
            texts = dataset.items["text"].iloc[found.rows[drawn]].str[:140]
            trace |= {"hoverinfo": "text", "hovertext": [style.paragraph(t, 70, 2) for t in texts]}
        traces.append(trace)
        rows.append(found.rows[drawn])
    axis = {"visible": False, "range": [-0.02, 1.02]}
    legend = {**style.LEGEND, "itemsizing": "constant"}
    legend |= {"itemclick": False, "itemdoubleclick": False}  # The picture would not follow.
    figure = style.figure(traces, 440, xaxis=axis, yaxis=axis, dragmode="lasso", legend=legend)
    figure = figure.with_layout(margin={"b": 24})  # Room for the chart's tools.
    if not is_few:
        figure.layout["images"] = [_picture(found.places, groups, order[::-1])]
    if topics is not None:
        figure.layout["annotations"] = _names(found.places, topics[found.rows])
    about = f"{found.projection} of {len(found.rows):,} of {len(dataset):,} items"
    return style.about(figure, about), rows


def _picture(places: np.ndarray, groups: list[_Group], order: np.ndarray) -> dict[str, object]:
    """Paint a speck for each item into one image. `order` is mixed, so that no colour always lies
    on top.
    """
    paints = np.select([members for _, members, *_ in groups], range(1, len(groups) + 1))[order]
    x, y = (places[order] * [_WIDTH, -_HEIGHT] + [0, _HEIGHT]).round().astype(int).T
    radius = np.clip(450 / len(order) ** 0.5, 1.5, 3)
    right, down = np.mgrid[-3:4, -3:4].reshape(2, -1)
    right, down = (steps[np.hypot(right, down) <= radius] for steps in (right, down))
    pixels = np.zeros((_HEIGHT, _WIDTH), np.uint8)
    at = (y[:, None] + down).clip(0, _HEIGHT - 1), (x[:, None] + right).clip(0, _WIDTH - 1)
    pixels[at] = paints[:, None]
    palette = "".join(f"{colour[1:]}{int(200 * opacity):02x}" for *_, colour, opacity in groups)
    picture, file = Image.fromarray(pixels), io.BytesIO()
    picture.putpalette(bytes.fromhex(f"00000000{palette}"), "RGBA")
    picture.save(file, "png", compress_level=1)
    source = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
    place = {"xref": "x", "yref": "y", "x": 0, "y": 1, "sizex": 1, "sizey": 1}
    return {"source": source, "sizing": "stretch", "layer": "below", **place}


def _colours(sizes: np.ndarray) -> dict[int, str]:
    """Return a colour for each value. Where the usual ones would repeat, only the commonest values
    get one.
    """
    if len(sizes) <= len(style.PALETTE):
        return {code: style.colour(code) for code in np.flatnonzero(sizes).tolist()}
    commonest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return dict(zip(commonest.tolist(), style.PALETTE, strict=False))


def _names(places: np.ndarray, topics: pd.Categorical) -> list[dict[str, object]]:
    """Place each topic's words where its items lie, unless a larger topic's words are there."""
    named: list[dict[str, object]] = []
    taken = np.empty((0, 2))
    for code in np.argsort(-np.bincount(topics.codes[topics.codes != NONE])):
        x, y = centre = np.median(places[topics.codes == code], axis=0)
        if not (abs(taken - centre) < [0.2, 0.055]).all(1).any():
            taken = np.vstack([taken, centre])
            look: dict[str, object] = {"bgcolor": "rgba(255,255,255,0.75)"}
            look["font"] = {"color": "#1A1A1A", "size": 11}
            look |= {"yanchor": "bottom", "yshift": 5}  # So that a small topic is not covered.
            words = style.text(topics.categories[code], 26)
            named.append({"x": float(x), "y": float(y), "text": words, "showarrow": False, **look})
    return named


def label_mix(classes: tuple[str, ...], counts: np.ndarray, in_colour: bool) -> Chart:
    """Draw the commonest labels as bars, in grey where the map's colours mean something else."""
    codes = [code for code in np.argsort(-counts, kind="stable")[:6].tolist() if counts[code]]
    colours = _colours(counts)
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": counts[codes].tolist(),
        "y": [*range(len(codes))],
        "marker": {"color": [colours[code] for code in codes] if in_colour else style.GREY},
        "text": [f"{count:,}" for count in counts[codes]],
        "hoverinfo": "skip",
    }
    y = style.named_axis([classes[code] for code in codes], 20) | {"autorange": "reversed"}
    layout = {"xaxis": {"visible": False}, "yaxis": y, "margin": {"l": 8, "r": 8, "t": 4, "b": 12}}
    return style.figure([bars], 24 + 26 * len(codes), **layout)
