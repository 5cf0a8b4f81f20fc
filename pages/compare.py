import pandas as pd
import streamlit as st

from noisyag_core.runs import compare
from noisyag_core.runs.cells import Cell, cells_on, filtered
from noisyag_core.views import comparison
from noisyag_core.views.charts import training as charts
from noisyag_core.views.ui import results_grid, sweep_form, widgets
from noisyag_core.views.ui.downloads import download
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.tables import table as show_table
from noisyag_core.views.ui.text import how_to_read, notes, say
from noisyag_core.workspace import access

dataset, labels = begin("Compare")
every = cells_on(dataset)
headline = st.empty()
with st.container():
    sweep_form.progress(dataset)
if access.may_write():
    sweep_form.form(dataset, labels, not every)
with st.container(horizontal=True, vertical_alignment="center"):
    models, methods, tasks = results_grid.filters(every) if every else ([], [], [])
    score = st.segmented_control(
        "Score",
        comparison.METRICS,
        default="test",
        format_func=lambda metric: comparison.metric_title(metric, every),
        required=True,
        label_visibility="collapsed",
        disabled=not every,
        **widgets.kept("score"),
    )
    gap = st.toggle("Gap to clean labels", **widgets.kept("gap"))
    with_paper = st.toggle("The paper's figures", **widgets.kept("paper")) if every else True
if gap and tasks:  # A gap is measured against gold, so a filter does not take that column away.
    tasks = [*tasks, "gold"]
score = score if every else "test"
measure = f"Test {comparison.metric_title(score, every).lower()}".replace("f1", "F1")


def results(latest: list[Cell]) -> None:
    """Draw all that changes as runs finish: the verdicts, the grid and the table's exports."""
    shown = filtered(latest, models, methods, tasks)
    verdict, *more = compare.verdicts([cell for cell in shown if cell.runs], labels, score)
    with headline:
        say(verdict if shown or not latest else "No result passes this filter.", "finding")
    if latest and not shown:
        return
    table = comparison.table_of(dataset, shown, gap, with_paper, score)
    with st.container():
        results_grid.draw(table, "Points lost" if gap else f"{measure}, %")
    for verdict in more:
        say(verdict)
    with st.container(horizontal=True):
        name = f"comparison of {measure}{' gap' if gap else ''}".lower()
        download("This table as CSV", table.csv, name, ".csv")
        download("As Markdown", table.markdown, name, ".md")
        download("As LaTeX", table.latex, name, ".tex")
    with st.expander("The table, with deviations, seeds and protocol"):
        st.dataframe(table.frame, hide_index=True)
        say(table.caption, "note")
    notes(compare.caveats(shown))


results_grid.live(dataset, every, results)
cells = [cell for cell in filtered(every, models, methods, tasks) if cell.runs]
if tuned := [{"Cell": cell.title, **cell.tuned} for cell in cells if cell.tuned]:
    with st.expander("The values that validation chose"):
        show_table(pd.DataFrame(tuned).astype(str), "tuned values")

if cells:
    by_title = {cell.title: cell for cell in cells}
    suggested = [cell.title for cell in compare.opening_pair(cells, labels, score)]
    if len(cells) > 1:
        st.subheader("Is the gap real?", anchor=False)
        first, second = (
            by_title[
                column.selectbox(
                    name,
                    by_title,
                    [*by_title].index(title),
                    **widgets.per_view(name.lower(), title, score),
                )
            ]
            for column, name, title in zip(
                st.columns(2), ("First", "Second"), suggested, strict=True
            )
        )
        say(compare.difference(first, second, score).finding, "finding")

    left, right = st.columns(2, gap="large")
    with left:
        st.subheader("Curves, with bands over seeds", anchor=False)
        drawn = st.multiselect(
            "Cells",
            by_title,
            suggested,
            max_selections=6,
            wrap=True,
            **widgets.per_view("cells", suggested, score),
        )
        metric = st.selectbox(
            "Curve",
            charts.METRICS,
            format_func=charts.METRICS.__getitem__,
            key="curve",
            bind="query-params",
        )
        widgets.chart(
            charts.bands([by_title[title] for title in drawn], metric), f"{metric} over seeds"
        )
    with right:
        st.subheader(f"{measure} against noise rate", anchor=False)
        noisy = [cell for cell in cells if not cell.is_self_training] or cells
        model = widgets.select("Model", {cell.model: cell.model for cell in noisy}, "model")
        variants = {cell.variant: cell.variant for cell in noisy if cell.model == model}
        variant = widgets.select("Method", variants, "method")
        row = [cell for cell in noisy if (cell.model, cell.variant) == (model, variant)]
        chart = charts.against_rate(compare.against_noise_rate(row, score), measure)
        widgets.chart(chart, f"{model} {variant} by noise rate")

how_to_read(r"""
A **cell** pools the runs that differ only in their seed. The seed decides the splits, the order of
the rows, the first weights and any synthetic labels, so two cells are compared seed by seed. With
$n$ differences $d$, the interval is $\bar d \pm \sqrt{t^2 s_d^2 / n + z^2 v}$. The first term is
the luck of the seeds, and $v$ is the variance that the choice of test items adds. The headline says
that the leader beats the runner-up only if this interval excludes zero, and counts any other
results that the leader is not shown to beat. A cell with one seed has no interval, and is not
ranked. Self-training is ranked apart, for each number of labelled rows.

Test labels that are not gold rank nothing, since they favour a model that shares their mistakes.

A **tuned** cell tried several values, and kept the one with the best mean validation score. The
test scores of the others are not shown.

**\*** marks a difference from `wn` whose interval excludes zero, with no correction for the many
comparisons. **†** marks a method that was told the noise rate or the matrix, or read trusted rows.
A project without gold cannot use it as it stands, so it is never ranked with the others.
""")
