"""The charts of the Annotators page."""

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from noisyag_core.analysis.annotators import AnnotatorsResult
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import Panel, heatmaps, of_counts
from noisyag_core.wording import counted, percent

MOST_PAIRED = 25
MOST_BARS = 15
SCORE_TITLES = {
    "gold": "Accuracy",
    "checks": "Estimated accuracy",
    "others": "Match with the others",
}


def telling_annotators(result: AnnotatorsResult) -> list[str]:
    """Return all annotators, or else the two highest and two lowest scoring of the busier half."""
    table = result.named
    if len(table) <= 4:
        return table["annotator"].tolist()
    busy = table.nlargest(max(4, len(table) // 2), "scored").sort_values("share", ascending=False)
    return busy["annotator"].iloc[[0, 1, -2, -1]].tolist()


def confusion_panel(result: AnnotatorsResult, number: int, shown: list[int]) -> Panel:
    row = result.named.iloc[number]
    verb = "right" if result.scores.is_accuracy else "match"
    subtitle = f"{percent(row['share'])} of {counted(row['scored'], 'label')} {verb}"
    return of_counts(row["annotator"], subtitle, result.scores.confusion(number), shown)


def confusions(result: AnnotatorsResult, chosen: list[int], shown: list[int]) -> Chart:
    panels = [confusion_panel(result, number, shown) for number in chosen]
    names = [result.dataset.classes[code] for code in shown]
    rows = {"gold": "Gold", "checks": "Estimated class", "others": "The others' label"}[
        result.scores.basis
    ]
    return style.about(heatmaps(panels, names, names, (rows, "Label")), result.coverage)


def precision_and_recall(result: AnnotatorsResult, chosen: list[int], shown: list[int]) -> Chart:
    cut, dataset = np.ix_(chosen, shown), result.dataset
    panels = [
        Panel(
            "Precision",
            "Of the labels of a class, how many are right",
            result.scores.precision[cut],
        ),
        Panel("Recall", "Of the items of a class, how many get it", result.scores.recall[cut]),
    ]
    rows, columns = [dataset.annotators[n] for n in chosen], [dataset.classes[c] for c in shown]
    return style.about(heatmaps(panels, rows, columns, ("", ""), across=2), result.coverage)


def _mark(is_model: bool, annotators: int) -> dict[str, object]:
    return {
        "symbol": "diamond-open" if is_model else "circle",
        "size": 10 if annotators < 30 else 6,
    }


def leans(result: AnnotatorsResult) -> Chart:
    """Draw each annotator's mean error against their lean. Only the extremes are named."""
    table = result.table().assign(model=result.is_model).dropna(subset="lean")
    lean, error = table["lean"].astype(float), table["mean_error"].astype(float)
    named = table.index.isin([lean.idxmin(), lean.idxmax(), error.idxmax()] if len(table) else [])
    table["name"] = table["annotator"].map(lambda name: style.text(name, 24))
    traces = [
        go.Scatter(
            x=rows["lean"],
            y=rows["mean_error"],
            mode="markers+text",
            text=rows["shown"],
            textposition="top center",
            cliponaxis=False,
            marker={"color": style.BLUE, **_mark(model, len(table))},
            name="Model" if model else "Person",
            hovertext=rows["name"],
            hovertemplate="%{hovertext}: lean %{x:+.2f}, %{y:.2f} steps off<extra></extra>",
        )
        for model, rows in table.assign(shown=table["name"].where(named, "")).groupby("model")
    ]
    reach = max(0.25, 1.2 * lean.abs().max())
    x = {"title": {"text": "← harsher · lean · milder →"}, "range": [-reach, reach]}
    title = "Mean error" if result.scores.is_accuracy else "Mean distance from the others"
    y = {"title": {"text": f"{title}, in steps"}, "rangemode": "tozero", "automargin": True}
    legend = bool(result.dataset.models)
    return style.figure(traces, 300, xaxis=x | {"automargin": True}, yaxis=y, showlegend=legend)


def accuracies(result: AnnotatorsResult) -> Chart:
    table = result.named.assign(model=result.is_model).dropna(subset="share")
    table = table.sort_values(["model", "share"], ascending=[True, False], ignore_index=True)
    traces = []
    for (model, flag), rows in table.groupby(["model", "flag"]):
        kind = ("Model" if model else "Person") if result.dataset.models else ""
        colour = style.BLUE if not flag else style.RED if "chance" in flag else style.ORANGE
        hover = [
            f"{style.text(row.annotator)}: {percent(row.share)} of {row.scored:,} labels"
            for row in rows.itertuples()
        ]
        spread = {
            "array": rows["high"] - rows["share"],
            "arrayminus": rows["share"] - rows["low"],
        }
        trace = go.Scatter(
            x=rows.index.tolist(),
            y=rows["share"],
            error_y={**spread, "width": 0, "thickness": 1, "color": colour},
            mode="markers",
            marker={"color": colour, **_mark(model, len(table))},
            name=", ".join(filter(None, [kind, flag])).capitalize(),
            showlegend=bool(kind or flag),
            hovertext=hover,
            hoverinfo="text",
        )
        traces.append(trace)
    x = style.named_axis(table["annotator"].tolist()) | {"range": [-0.6, len(table) - 0.4]}
    if len(table) > 20:
        x |= {"showticklabels": False, "title": {"text": f"{len(table):,} annotators, best first"}}
    y = {
        "title": {"text": SCORE_TITLES[result.scores.basis]},
        "tickformat": ".0%",
        "automargin": True,
    }
    return style.figure(traces, 280, xaxis=x, yaxis=y)


def pairwise_kappa(result: AnnotatorsResult) -> Chart:
    """Draw each pair's kappa. Of too many annotators, those with the most labels are drawn."""
    names = result.named.nlargest(MOST_PAIRED, "labels").sort_index()["annotator"].tolist()
    place = {name: index for index, name in enumerate(names)}
    pairs = result.pairs()
    kappas, hover = np.full((len(names),) * 2, np.nan), np.full((len(names),) * 2, "", object)
    for pair in pairs[pairs["first"].isin(names) & pairs["second"].isin(names)].itertuples():
        cells = [place[pair.first], place[pair.second]], [place[pair.second], place[pair.first]]
        kappas[cells] = kappa = pair.weighted_kappa if result.dataset.ordered else pair.kappa
        hover[cells] = (
            f"{style.text(pair.first)} and {style.text(pair.second)}: "
            f"κ {kappa:.2f} on {counted(pair.items, 'item')}"
        )
    few = len(names) <= 8
    trace = go.Heatmap(
        z=kappas,
        x=list(place.values()),
        y=list(place.values()),
        text=np.where(np.isnan(kappas), "", np.char.mod("%.2f", kappas)) if few else None,
        texttemplate="%{text}" if few else None,
        colorscale=[[0, style.RED], [0.5, "#F5F5F5"], [1, style.SHARES[-1][1]]],
        zmin=-1,
        zmax=1,
        xgap=1,
        ygap=1,
        hovertext=hover,
        hoverinfo="text",
        hoverongaps=False,
        colorbar={"thickness": 10, "title": {"text": "κ"}},
    )
    axis = style.named_axis(names) | {"tickfont": {"size": 12 if few else 9}}
    return style.figure(
        [trace], 340 if few else 440, xaxis=axis, yaxis={**axis, "autorange": "reversed"}
    )


def consistency(result: AnnotatorsResult) -> Chart:
    """Draw the items' consistency in the largest classes. A click gives (class, score)."""
    table = result.consistency_by_class()
    sizes = table.groupby("class", sort=False)["items"].sum()
    names = [name for name in sizes.index if name in sizes.nlargest(MOST_BARS)]
    traces = []
    for score, rows in reversed(list(table[table["class"].isin(names)].groupby("score"))):
        shares = rows["items"] / rows["class"].map(sizes)
        trace = go.Bar(
            x=shares,
            y=[names.index(name) for name in rows["class"]],
            orientation="h",
            name=f"Score {score:g}",
            marker={"color": sample_colorscale([style.RED, "#F0D9A8", style.BLUE], score)[0]},
            text=[f"{share:.0%}" if share >= 0.06 else "" for share in shares],
            textposition="inside",
            insidetextanchor="middle",
            hovertext=[f"Score {score:g}: {counted(count, 'item')}" for count in rows["items"]],
            hoverinfo="text",
            customdata=[[result.dataset.classes.index(name), score] for name in rows["class"]],
        )
        traces.append(trace)
    return style.figure(
        traces,
        max(340, 28 * len(names)),
        barmode="stack",
        legend={**style.LEGEND, "traceorder": "normal"},
        xaxis={"tickformat": ".0%", "range": [0, 1], "automargin": True, "fixedrange": True},
        yaxis=style.named_axis(names, 22) | {"autorange": "reversed"},
    )
