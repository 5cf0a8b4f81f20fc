"""The parts of the Quality page."""

import streamlit as st

from noisyag_core.analysis.advice import Advice
from noisyag_core.analysis.estimate import Estimate
from noisyag_core.analysis.quality import QualityResult
from noisyag_core.analysis.relabel import pick_for_relabelling
from noisyag_core.data import slices, tasks
from noisyag_core.data.dataset import Dataset
from noisyag_core.messages import annotators as words
from noisyag_core.messages.annotators import MEASURES
from noisyag_core.views.charts import quality as charts
from noisyag_core.views.charts.judges import shares_by_group
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.downloads import download, download_table
from noisyag_core.views.ui.text import notes, say

_PERCENTS = ["score", "low", "high", "peers", "guessing"]


def draw(advice: Advice) -> None:
    say(advice.finding, "finding")
    table = advice.table()
    widgets.chart(charts.advice(table), "advice")
    with st.expander("Every annotator, as a table"):
        worded = {
            "advice": table["advice"].map(words.ADVICE),
            "basis": table["basis"].map(words.REFERENCES),
        }
        tables.table(
            table.assign(**worded).rename(columns={"basis": "set against"}), "advice", _PERCENTS
        )
    if len(dropped := advice.named("drop")) > 1:
        change = words.dropping(advice.dropping(*dropped))
        say(f"The advice is to drop {len(dropped):,} annotators. {change}")

    name = st.selectbox("A closer look at", table["annotator"], key="advised", bind="query-params")
    say(f"{advice.reason(name)} {words.dropping(advice.dropping(name))}")
    if mistake := advice.mistake(name):
        say(words.mistake(mistake))
        shown = mistake.items if advice.dataset.has_texts else mistake.items[["item"]]
        tables.table(shown, f"typical mistakes of {name}")


_FITTING = "to suit the span"
_FORMATS = {"CSV": tasks.CSV} | {tool.title: name for name, tool in tasks.TOOLS.items()}


def choose_slices(dataset: Dataset) -> tuple[str, str | None]:
    """The column, and the period if it holds times."""
    left, right = st.columns(2)
    column = left.selectbox(
        "Slice by", slices.slice_columns(dataset), key="by", bind="query-params"
    )
    if column == slices.VERSION or not slices.slice_by(dataset, column).every:
        return column, None
    every = right.selectbox("Period", [_FITTING, *slices.PERIODS], key="every", bind="query-params")
    return column, None if every == _FITTING else every


def alerts(result: QualityResult) -> None:
    if len(result.alerts):
        st.subheader("Alerts", anchor=False)
        shown = result.alerts.assign(
            annotator=result.alerts["annotator"].fillna("(the whole team)"),
            measure=result.alerts["measure"].map(MEASURES),
        )
        p = st.column_config.NumberColumn("corrected p", format="%.2g")
        tables.table(shown, "alerts", ["value", "baseline"], column_config={"p": p})


def team(result: QualityResult) -> None:
    table, names = result.table(), result.drift.slices.names
    panels = [
        ("Agreement", charts.agreement, "agreement"),
        ("Error rate", charts.error_rate, "high"),
        ("Labels", charts.volume, "labels"),
    ]
    panels = [
        panel for panel in panels if table[panel[2]].fillna(-1).max() >= (panel[2] == "labels")
    ]
    clicks = []
    for place, (title, chart, name) in zip(st.columns(len(panels) or 1), panels, strict=False):
        with place:
            st.subheader(title, anchor=False)
            clicks.append(widgets.clickable(chart(result), name, shared="slice"))
    if clicked := next(filter(None, clicks), None):
        period = names[clicked[0]]
        tables.texts(f"In {result.drift.slices.title(period)}", result.items(period), "slice")
    elif panels:
        st.caption("Red marks an alert on the team. Click a mark to read its texts.")
    rate = "error rate"
    shown = table.dropna(axis=1, how="all").rename(columns={"error_rate": rate})
    tables.table(
        shown, "slices", [name for name in ("agreement", rate, "low", "high") if name in shown]
    )


def true_shares(found: Estimate) -> None:
    """What is really in each slice, where gold or checks can tell."""
    if not (found.is_measured and len(found.groups) > 1):
        return
    st.subheader("True class shares", anchor=False)
    say(found.widest_difference)
    table, classes = found.shares_by_group(), found.classes
    varied = table.groupby("class")["labels"].std().idxmax()
    name = widgets.select(
        "Class", dict(zip(classes, classes, strict=True)), "class", varied, width=360
    )
    widgets.chart(shares_by_group(table, name), f"share of {name}")
    with st.expander("Every class, and what a paper needs"):
        tables.table(table, "true class shares", ["labels", "value", "low", "high"])
        say(found.methods or "", "passage")
        tables.table(found.kappa_table(), "kappa with the checks")
        download_table("Download the weights and corrected outcomes", found.outcomes, "outcomes")


def annotators(result: QualityResult) -> None:
    dataset, slices, measures = result.drift.dataset, result.drift.slices, result.drift.marks
    if not measures or dataset.anonymous:
        return
    st.subheader("Each annotator", anchor=False)
    left, right = st.columns([2, 1])
    chosen = charts.telling_annotators(result)
    if len(dataset.annotators) > len(chosen):
        label = "Annotators to draw. At first, those with an alert and the busiest"
        most = charts.MOST_ANNOTATORS
        picked = left.multiselect(
            label, dataset.annotators, chosen, max_selections=most, key="who", bind="query-params"
        )
        chosen = picked or chosen
    measure = right.selectbox(
        "Measure", [*measures], format_func=MEASURES.__getitem__, key="measure", bind="query-params"
    )
    figure = charts.annotators(result, chosen, measure)
    if mark := widgets.clickable(figure, "annotators"):
        name, period = chosen[mark[0]], slices.names[mark[1]]
        tables.texts(
            f"By {name} in {slices.title(period)}", result.labels_of(name, period), "labels"
        )
    else:
        st.caption("A red ring is an alert. Click a mark to read its labels.")
    with st.expander("Every annotator in every slice, as a table"):
        tables.table(result.by_annotator(), "annotators by slice", [*measures])


def relabel(dataset: Dataset) -> None:
    st.subheader("Send work back", anchor=False)
    left, right = st.columns(2)
    count = left.number_input(
        "Items to label once more", 1, None, 100, 50, key="count", bind="query-params"
    )
    offered = [*_FORMATS] if dataset.has_texts else ["CSV"]
    format = _FORMATS[right.selectbox("File for", offered, key="tool", bind="query-params")]
    with st.spinner("Ranking the items", show_time=True):
        picks = pick_for_relabelling(dataset, count)
    say(picks.finding)
    notes(picks.notes)
    suffix = tasks.TOOLS[format].suffix if format in tasks.TOOLS else ".csv"
    download(
        "Download the file for the annotators", lambda: picks.content(format), "relabel", suffix
    )
    tables.table(picks.table(), "ranking of these items")
    if format == tasks.LABEL_STUDIO:
        with st.expander("The labeling interface, for a new Label Studio project"):
            st.code(tasks.labelling_interface(dataset), language="xml")
    st.caption("Give them to someone who has not labelled them. The file shows no earlier label.")
    navigation.link("data", "Bring the answers back with Update", data=dataset.name)
