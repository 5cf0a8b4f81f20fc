"""The chart of the SENT page's speech view."""

from collections.abc import Sequence

from noisyag_core.speech.run import SpeechRun
from noisyag_core.views.charts import style
from noisyag_core.views.charts.chart import Chart
from noisyag_core.views.charts.grid import Grid

_TITLES = {
    "test_cer": "Character error on test",
    "dev_cer": "Character error on dev_eval",
    "corrected_cer": "Error in the training transcripts",
}


def error_rates(runs: Sequence[SpeechRun]) -> Chart:
    """Draw the runs' error rates over their steps.

    The fit that only transfers the noise is dotted.
    """
    grid, traces = Grid(len(_TITLES), 3, 230, 75, 0.06, narrowest=290, x_title="Step"), []
    tables = [run.table() for run in runs]
    for index, metric in enumerate(_TITLES):
        axes = grid.axes(index)
        traces.append({"type": "scatter", "x": [], "y": [], "showlegend": False, **axes})
        for number, (run, table) in enumerate(zip(runs, tables, strict=True)):
            for fit, points in table.groupby("round"):
                transfers = run.config.method == "sent" and not fit
                values = points[metric]
                if metric == "corrected_cer" and run.noise["train_cer"] is not None:
                    values = values.fillna(run.noise["train_cer"])
                line = {"color": style.colour(number), "dash": "dot" if transfers else "solid"}
                trace = {
                    "type": "scatter",
                    "mode": "lines" if len(points) > 3 else "lines+markers",
                    "x": points["step"].tolist(),
                    "y": values.tolist(),
                    "line": line,
                    "name": style.text(run.title, 50),
                    "legendgroup": run.id,
                    "showlegend": index == 0 and bool(fit == table["round"].max()),
                    "hovertemplate": "Step %{x}: %{y:.1%}<extra></extra>",
                }
                traces.append(trace | axes)
    margin = {"l": 8, "r": 8, "t": 60 + 20 * ((len(runs) - 1) // 3), "b": 45}
    y = {"tickformat": ".0%", "rangemode": "tozero", "automargin": True}
    panels = [(title, {"rangemode": "tozero"}, y) for title in _TITLES.values()]
    return grid.figure(traces, panels, margin, showlegend=True)
