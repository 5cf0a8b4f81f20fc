"""The charts of the Quality page."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.analysis.quality import QualityResult
from noisyag_core.messages.annotators import ADVICE, REFERENCES
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.judges import by_row, crosses, dots_in_intervals
from noisyag_core.wording import counted, percent

MOST_ANNOTATORS = 8
_MOST_TICKS = 12
_FEW = 10
"""A mean of fewer labels is not drawn."""


def advice(table: pd.DataFrame) -> Chart:
    """Draw the first annotators of the advice's table, each beside the score of their peers."""
    table = table.dropna(subset="low").head(12).reset_index(drop=True)
    colours = {"drop": style.RED, "retrain": style.PALETTE[6], "keep": style.BLUE}
    traces = [
        dots_in_intervals(
            rows,
            rows["score"],
            [*rows.index],
            ADVICE[name].capitalize(),
            colours.get(name, style.GREY),
        )
        for name, rows in table.groupby("advice", sort=False)
    ]
    peers = crosses(table["peers"], [*table.index], "Their peers").update(
        marker={"color": style.GREY}
    )
    basis = REFERENCES[table["basis"].mode()[0]] if len(table) else ""
    return by_row(
        [*traces, peers], table["annotator"].tolist(), f"Share of labels that match {basis}"
    )


def _axis(result: QualityResult) -> dict[str, object]:
    """Return an axis that places slices by position, since a name may look like a number
    or a date.
    """
    slices = result.drift.slices
    step = -(-len(slices.names) // _MOST_TICKS)
    ticks = {
        "tickvals": list(range(0, len(slices.names), step)),
        "ticktext": [style.text(name, 18) for name in slices.names[::step]],
    }
    look = {"showgrid": False, "zeroline": False, "automargin": True, "fixedrange": True}
    return {**ticks, **look, "range": [-0.5, len(slices.names) - 0.5]}


def _share_axis(**more: object) -> dict[str, object]:
    return {
        "tickformat": ".0%",
        "rangemode": "tozero",
        "automargin": True,
        "fixedrange": True,
        **more,
    }


def _small(result: QualityResult, trace: object, y: dict[str, object]) -> Chart:
    """Draw one trace over the slices, with a margin that has room for slanted names."""
    x = {**_axis(result), "tickangle": -35}
    return style.figure([trace], 280, xaxis=x, yaxis=y, margin={"l": 8, "r": 8, "t": 20, "b": 85})


def _shares(result: QualityResult, column: str, alerted: pd.Series) -> Chart:
    table = result.table()
    hover = [
        f"{style.text(name)}: {percent(value)}"
        for name, value in zip(table["period"], table[column], strict=True)
    ]
    trace = go.Scatter(
        x=table.index.tolist(),
        y=table[column],
        customdata=[[code] for code in table.index],
        mode="lines+markers" if result.drift.slices.in_order else "markers",
        line={"color": style.BLUE},
        marker={
            "size": 10,
            "color": np.where(table["period"].isin(alerted), style.RED, style.BLUE).tolist(),
        },
        hovertext=hover,
        hoverinfo="text",
        cliponaxis=False,
    )
    return _small(result, trace, _share_axis())


def agreement(result: QualityResult) -> Chart:
    """Draw each slice's agreement. A click gives `customdata` of the slice's position, as in the
    next two charts.
    """
    team = result.alerts["period"][result.alerts["annotator"].isna()]
    return _shares(result, "agreement", team).with_layout(yaxis={"range": [0, 1]})


def error_rate(result: QualityResult) -> Chart:
    """Draw each slice's error rate.

    One whose interval is wide has only that interval, and no mark.
    """
    table = result.table()
    middle = (table["low"] + table["high"]) / 2
    spans = go.Scatter(
        x=table.index.tolist(),
        y=middle,
        error_y={"array": table["high"] - middle, "color": style.GREY, "thickness": 1.5},
        mode="none",
        hoverinfo="skip",
    )
    marks = _shares(result, "error_rate", pd.Series([]))
    return Chart([*marks.data, spans.to_plotly_json()], marks.layout).with_layout(showlegend=False)


def volume(result: QualityResult) -> Chart:
    table = result.table()
    trace = go.Bar(
        x=table.index.tolist(),
        y=table["labels"],
        customdata=[[code] for code in table.index],
        marker_color=style.GREY,
        hovertext=[
            f"{style.text(row.period)}: {counted(row.labels, 'label')}"
            for row in table.itertuples()
        ],
        hoverinfo="text",
    )
    return _small(result, trace, {"automargin": True, "fixedrange": True})


def telling_annotators(result: QualityResult) -> list[str]:
    """Return the annotators to draw at first: those with an alert, and then the busiest."""
    busiest = result.by_annotator().groupby("annotator")["labels"].sum().nlargest(MOST_ANNOTATORS)
    alerted = [*dict.fromkeys(result.alerts["annotator"].dropna())]
    return [*dict.fromkeys([*alerted, *busiest.index])][
        : np.clip(len(alerted) + 2, 5, MOST_ANNOTATORS)
    ]


def annotators(result: QualityResult, chosen: list[str], measure: str) -> Chart:
    """Draw a line for each chosen annotator, with alerts ringed. A click gives `customdata` of
    (place in `chosen`, slice).
    """
    table, slices = result.by_annotator(), result.drift.slices
    table = table[table["labels"] >= _FEW].dropna(subset=measure)
    table = table.assign(place=pd.Index(slices.names).get_indexer(table["period"]))
    traces = []
    for number, name in enumerate(chosen):
        own = table[table["annotator"] == name]
        alerted = own["period"].isin(result.alerts["period"][result.alerts["annotator"] == name])
        hover = [
            f"{style.text(name)}, {style.text(period)}: {percent(value)}, {labels:,} labels"
            for period, value, labels in own[["period", measure, "labels"]].to_numpy()
        ]
        ring = {"color": style.RED, "width": np.where(alerted, 3, 0).tolist()}
        trace = go.Scatter(
            x=own["place"].tolist(),
            y=own[measure],
            name=style.text(name, 24),
            customdata=[[number, place] for place in own["place"]],
            mode="lines+markers" if slices.in_order else "markers",
            line={"color": style.colour(number)},
            marker={"size": np.where(alerted, 15, 8).tolist(), "line": ring, "opacity": 1},
            hovertext=hover,
            hoverinfo="text",
            cliponaxis=False,
        )
        traces.append(trace)
    return style.figure(
        traces, 360, xaxis=_axis(result), yaxis=_share_axis(range=[0, 1]), showlegend=True
    )
