"""A grid of methods by label sets, which fills while its runs finish. A cell opens its curves."""

from collections.abc import Callable, Sequence

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.cells import Cell, cells_on
from noisyag_core.views.charts import training
from noisyag_core.views.charts.results_grid import mark_of, results_grid
from noisyag_core.views.comparison import Table
from noisyag_core.views.ui import browser, navigation, run_views, widgets
from noisyag_core.views.ui.text import say
from noisyag_core.workspace.jobs.job import ACTIVE


def filters(cells: Sequence[Cell]) -> list[list[str]]:
    """Offer a choice of models, methods and label sets, as `filtered` takes them."""
    offered = {
        "Models": [cell.model for cell in cells],
        "Methods": [cell.method for cell in cells],
        "Label sets": [cell.task for cell in cells],
    }
    keys = {name: f"only-{name.split()[0].lower()}" for name in offered}
    is_on = any(key in st.query_params for key in keys.values())
    with st.popover("Filtered" if is_on else "Filter", icon=":material/filter_list:", key="filter"):
        return [
            st.multiselect(
                name,
                dict.fromkeys(values),
                placeholder="All",
                wrap=True,
                **widgets.kept(keys[name]),
            )
            for name, values in offered.items()
        ]


def live(dataset: Dataset, cells: list[Cell], show: Callable[[list[Cell]], None]) -> None:
    """Call `show` with a dataset's `cells`, and again with the latest while any awaits a run.

    Only that part of the page is redrawn, until the last run has ended.
    """

    @st.fragment(run_every=3 if any(cell.pending for cell in cells) else None)
    def redraw() -> None:
        nonlocal cells
        if any(run.status not in ACTIVE for cell in cells for run in cell.pending):
            cells = cells_on(dataset)
            if not any(cell.pending for cell in cells):
                st.rerun()
        show(cells)

    redraw()


def draw(table: Table, measure: str, name: str = "results") -> None:
    """Draw a table's grid, and under it the curves of a cell that was clicked."""
    cells = [cell for cell in table.entries["cell"] if cell]
    charts = results_grid(table, measure, browser.width())
    clicks = [widgets.clickable(c, f"{name} {n}", shared=name) for n, c in enumerate(charts, 1)]
    if clicked := next((cell for cell in cells if mark_of(cell) in clicks), None):
        _curves(clicked, name)
    elif cells:
        legend = "Bold marks a column's best mean, and its best without gold (†). … awaits runs."
        say(f"Click a cell for its curves. {legend}", "note")


def _curves(cell: Cell, name: str) -> None:
    say(cell.title, "listed")
    if cell.tuned and cell.pending:
        say("Its curves are shown once validation has chosen among the tuned values.", "note")
        return
    runs = cell.kept["run"].tolist()[: run_views.MOST_SHOWN]
    widgets.chart(training.curves(runs), f"curves of {name}")
    page = "sent" if cell.is_self_training else "train"
    navigation.link(page, "Open these runs", runs=[run.id for run in runs])
