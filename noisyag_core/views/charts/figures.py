"""Each result's main chart, which its `figure()` gives."""

from functools import singledispatch

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from noisyag_core.analysis.annotators import AnnotatorsResult
from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.analysis.judges.ranking import Ranking
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.results import Result
from noisyag_core.runs.run import Run
from noisyag_core.stats import outcomes
from noisyag_core.stats.counts import row_shares
from noisyag_core.stats.estimator import Estimate
from noisyag_core.stats.patterns import Triggers
from noisyag_core.stats.reliability import Agreement
from noisyag_core.views.charts import (
    annotators,
    dependence,
    judges,
    noise,
    review,
    sent,
    style,
    training,
)
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.heatmaps import (
    MOST_CLASSES,
    Panel,
    heatmaps,
    most_confused,
    of_counts,
)


@singledispatch
def figure_of(result: Result) -> Chart:
    """Return a result's main chart.

    One that has no chart is drawn as the first rows of its table.
    """
    table = result.table().head(20).round(3)
    cells = [[*map(style.text, table[name])] for name in table]
    drawn = go.Table(header={"values": [*map(style.text, table.columns)]}, cells={"values": cells})
    return style.figure([drawn], 90 + 24 * len(table))


@figure_of.register
def _(result: Estimate) -> Chart:
    if result.groups and result.is_measured:
        table = result.shares_by_group()
        return judges.shares_by_group(table, table.groupby("class")["labels"].std().idxmax())
    return review.intervals(result.table())


figure_of.register(Ranking, judges.accuracies)


@figure_of.register
def _(result: Agreement) -> Chart:
    table = (
        result.table().set_axis(["figure", "value", "low", "high"], axis=1).dropna(subset="value")
    )
    drawn = review.intervals(table.assign(of=""))
    lowest = min([0, *table["low"].dropna()])
    return drawn.with_layout(xaxis={"tickformat": ".1f", "range": [lowest, 1]})


@figure_of.register
def _(result: AnnotatorsResult) -> Chart:
    return (
        annotators.accuracies(result)
        if result.named["share"].notna().any()
        else figure_of.dispatch(Result)(result)
    )


@figure_of.register
def _(result: NoiseResult) -> Chart:
    return noise.matrices([result], most_confused(result.counts), across=1)


@figure_of.register
def _(result: outcomes.Consensus) -> Chart:
    table, names = result.table().dropna(), pd.Index(result.classes)
    counts = (
        pd.crosstab(table["label"], table["given"])
        .reindex(index=names, columns=names, fill_value=0)
        .to_numpy()
    )
    shown = most_confused(counts)
    titles = [str(names[code]) for code in shown]
    return heatmaps(
        [of_counts("Given labels", "", counts, shown)], titles, titles, ("Consensus", "Label"), 1
    )


@figure_of.register
def _(result: outcomes.Suspects) -> Chart:
    """How the unchecked labels' scores are spread, apart by whether another class is suggested."""
    changed, edges = result.suggested_codes != result.labels, np.linspace(0, 1, 21)
    groups = {
        "The label is suggested": (~changed, style.BLUE),
        "Another class is": (changed, style.RED),
    }
    bars = [
        go.Bar(
            x=edges[1:] - 0.025,
            y=np.histogram(result.scores[kept & result.is_unchecked], edges)[0],
            name=name,
            marker={"color": colour},
        )
        for name, (kept, colour) in groups.items()
    ]
    x = {"title": {"text": f"Score ({result.score_is})"}, "automargin": True}
    return style.figure(
        bars, 300, barmode="stack", xaxis=x, yaxis={"title": {"text": "Labels"}, "automargin": True}
    )


@figure_of.register
def _(result: DependenceResult) -> Chart:
    if result.words and result.words.patterns:
        return dependence.patterns(result.words)
    codes = result.strongest(4)
    return (
        dependence.cluster_vectors(result, codes) if codes else figure_of.dispatch(Result)(result)
    )


figure_of.register(Triggers, dependence.patterns)


@figure_of.register
def _(result: outcomes.Dependence) -> Chart:
    strongest = np.sort(np.argsort(-result.table()["effect"].fillna(-1).to_numpy())[:4])
    shown = np.sort(np.argsort(-result.tables[strongest].sum(axis=(0, 1)))[:MOST_CLASSES])
    panels = [
        Panel(
            str(result.classes[code]),
            "",
            row_shares(result.tables[code])[:, shown],
            result.tables[code][:, shown],
        )
        for code in strongest
    ]
    rows = [f"Cluster {number + 1}" for number in range(result.tables.shape[1])]
    return heatmaps(panels, rows, [*map(str, result.classes[shown])], ("", "Label"))


@figure_of.register
def _(result: Run) -> Chart:
    if type(result) is not Run:
        return figure_of.dispatch(Result)(result)
    if result.has_rounds:
        return sent.rounds(result.table(), result.measure)
    return training.curves([result])
