"""The charts of the Models page."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.analysis.judges.class_shares import ClassShares
from noisyag_core.analysis.judges.ranking import Ranking
from noisyag_core.analysis.judges.replacement import Replacement
from noisyag_core.analysis.judges.shared_errors import SharedErrors
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart

MOST_CLASSES = 10


def by_row(traces: list, names: list[str], title: str, **axis: object) -> Chart:
    """Return a chart with a row for each name, and a share along it."""
    x = {"title": {"text": title}, "tickformat": ".1~%", "automargin": True, "fixedrange": True}
    y = style.named_axis(names, 24) | {"range": [len(names) - 0.5, -0.5]}
    return style.figure(traces, 110 + 34 * len(names), xaxis=x | axis, yaxis=y, showlegend=True)


def _spread(table: pd.DataFrame, value: str, colour: str) -> dict[str, object]:
    reach = {"array": table["high"] - table[value], "arrayminus": table[value] - table["low"]}
    return {**reach, "width": 0, "thickness": 2, "color": colour}


def winning_rates(result: Replacement) -> Chart:
    table = result.table()[: len(result.tested)]
    traces = [
        go.Bar(
            x=rows["winning_rate"],
            y=rows.index.tolist(),
            orientation="h",
            name="Passes" if passed else "Does not pass",
            marker={"color": style.BLUE if passed else style.ORANGE},
            text=[
                f"{round(row.winning_rate * row.people_tested)} of {row.people_tested}"
                for row in rows.itertuples()
            ],
            textposition="outside",
            cliponaxis=False,
            hoverinfo="skip",
        )
        for passed, rows in table.groupby("passed")
    ]
    title = "People it can replace. Half is a pass"
    ticks = {"range": [0, 1.2], "tickvals": [0, 0.25, 0.5, 0.75, 1]}
    figure = by_row(traces, result.tested, title, **ticks).with_layout(barmode="overlay")
    return figure.with_line("x", 0.5, line={"color": style.GREY, "dash": "dot"}, layer="below")


def accuracies(result: Ranking) -> Chart:
    """Draw each model's accuracy in its interval, beside its agreement with the given labels.

    Agreement alone ranks no model, so then none is marked as the best or as behind.
    """
    table, traces = result.table(), []
    scored = table.dropna(subset="low")
    if "accuracy" not in table:
        dots = dots_in_intervals(
            scored, scored["agreement"], [*scored.index], "With 95% interval", style.BLUE
        )
        return by_row([dots], table["model"].tolist(), "Agreement with the people")
    for behind, rows in scored.groupby(scored["model"].map(result.is_behind)):
        name = "Clearly behind" if behind else "The best" if result.winner else "May be the best"
        colour = style.GREY if behind else style.BLUE
        traces.append(dots_in_intervals(rows, rows["accuracy"], rows.index.tolist(), name, colour))
    if "agreement" in table:
        traces.append(
            crosses(table["agreement"], table.index.tolist(), "Agreement with the labels")
        )
    return by_row(traces, table["model"].tolist(), "Accuracy" if len(scored) else "Agreement")


def dots_in_intervals(
    rows: pd.DataFrame, value: pd.Series, y: list, name: str, colour: str
) -> go.Scatter:
    """Draw each row's interval, with a dot at its value unless it is too wide to have one."""
    rows = rows.assign(centre=value.fillna((rows["low"] + rows["high"]) / 2))
    return go.Scatter(
        x=rows["centre"],
        y=y,
        error_x=_spread(rows, "centre", colour),
        customdata=rows[["low", "high"]],
        mode="markers",
        marker={"color": colour, "size": np.where(value.notna(), 11, 1).tolist()},
        name=name,
        hovertemplate="%{customdata[0]:.1%} to %{customdata[1]:.1%}<extra></extra>",
    )


def crosses(x: pd.Series, y: list, name: str) -> go.Scatter:
    marker = {"color": style.ORANGE, "size": 10, "symbol": "x"}
    hover = "%{x:.1%}<extra></extra>"
    return go.Scatter(x=x, y=y, mode="markers", marker=marker, name=name, hovertemplate=hover)


def shares_by_group(table: pd.DataFrame, name: object) -> Chart:
    """Draw one class's true share in each group, beside its share of the labels."""
    rows = table[table["class"] == name].head(30).reset_index(drop=True)
    traces = [
        dots_in_intervals(
            rows, rows["value"], rows.index.tolist(), "True, with 95% interval", style.BLUE
        ),
        crosses(rows["labels"], rows.index.tolist(), "By the labels"),
    ]
    return by_row(
        traces, rows["group"].tolist(), f"Share of {style.text(name, 40)}", rangemode="tozero"
    )


def class_shares(result: ClassShares) -> Chart:
    """Draw the key's shares above each model's. Of many classes, the largest are drawn."""
    table = result.side_by_side()
    names, shares = table.iloc[:, 0].tolist(), table.iloc[:, 1:].to_numpy(float)
    traces = [
        go.Bar(
            x=shares[:, code],
            y=list(range(len(names))),
            orientation="h",
            name=style.text(result.dataset.classes[code], 24),
            marker={"color": style.colour(code)},
            text=[f"{share:.0%}" if share >= 0.025 else "" for share in shares[:, code]],
            textposition="inside",
            textangle=0,
            insidetextanchor="middle",
            hovertemplate="%{x:.1%}",
        )
        for code in sorted(np.argsort(-shares.sum(0))[:MOST_CLASSES].tolist())
    ]
    figure = by_row(traces, names, "Share of the items in each class", range=[0, 1])
    if len(names) > len(result.given):
        figure = figure.with_line("y", 0.5, line={"color": style.GREY, "width": 1})
    return figure.with_layout(barmode="stack", legend={"traceorder": "normal"})


def shared_errors(result: SharedErrors) -> Chart:
    table = result.table()
    bars = {"y": table.index.tolist(), "orientation": "h", "hovertemplate": "%{x:.1%}"}
    traces = [
        go.Bar(
            x=table[result.column],
            error_x=_spread(table, result.column, style.RED),
            name="Measured",
            marker={"color": style.BLUE},
            **bars,
        ),
        go.Bar(x=table["independent"], name="If independent", marker={"color": style.GREY}, **bars),
    ]
    names = [f"Two {group}" for group in table["among"]]
    what = "are wrong" if result.key.basis == "checks" else "differ from the referees"
    figure = by_row(traces, names, f"Items on which both {what}")
    return figure.with_layout(height=110 + 60 * len(names))
