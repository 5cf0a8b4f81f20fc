"""The tabs of the Quality page."""

import streamlit as st

from noisyag_core.analysis.advice import Advice
from noisyag_core.analysis.estimate import Estimate, estimate_of
from noisyag_core.analysis.quality import QualityResult, analyse_quality
from noisyag_core.analysis.relabel import pick_for_relabelling
from noisyag_core.data import slices, tasks
from noisyag_core.data.dataset import Dataset
from noisyag_core.messages import annotators as words
from noisyag_core.views.charts import quality as charts
from noisyag_core.views.charts.judges import shares_by_group
from noisyag_core.views.ui import navigation, tables, widgets
from noisyag_core.views.ui.downloads import download, download_table
from noisyag_core.views.ui.text import notes, say

_PERCENTS = ["score", "low", "high", "peers", "guessing"]


def advice(found: Advice) -> None:
    """Draw whom to keep, retrain or drop, with a closer look at one annotator."""
    say(found.finding, "finding")
    table = found.table()
    widgets.chart(charts.advice(table), "advice")
    names = table["annotator"].tolist()
    name = st.selectbox(
        "A closer look at", names, width=360, **widgets.per_view("advised", names[0])
    )
    say(f"{found.reason(name)} {words.dropping(found.dropping(name))}")
    if mistake := found.mistake(name):
        say(words.mistake(mistake))
        with st.expander("Read those items"):
            tables.table(mistake.items, f"items of {name}")
    with st.expander("Every annotator, as a table"):
        if len(dropped := found.named("drop")) > 1:
            change = words.dropping(found.dropping(*dropped))
            say(f"The advice is to drop {len(dropped):,} annotators. {change}")
        worded = table.replace({"advice": words.ADVICE, "basis": words.REFERENCES})
        tables.table(worded.rename(columns={"basis": "set against"}), "advice", _PERCENTS)


_MOST_SAID = 4
"""More alerts than this are left to the table."""
_FITTING = "to suit the span"
_FORMATS = {"CSV": tasks.CSV} | {tool.title: name for name, tool in tasks.TOOLS.items()}


def alerts(dataset: Dataset, labels: str) -> list[str]:
    """Draw the alerts above the slices that they compare, and return the result's notes."""
    top, (left, right) = st.container(), st.columns(2)
    columns, every = slices.slice_columns(dataset), None
    by = left.selectbox("Slice by", columns, **widgets.per_view("by", columns[0]))
    if by != slices.VERSION and slices.slice_by(dataset, by).every:
        every = right.selectbox("Period", [_FITTING, *slices.PERIODS], **widgets.kept("every"))
    with top, st.spinner("Comparing the slices", show_time=True):
        result = analyse_quality(dataset, labels, by=by, every=None if every == _FITTING else every)
        say(result.finding, "finding")
        for place in range(1, min(len(result.alerts), _MOST_SAID)):
            say(result.drift.describe(place))
    _team(result)
    _annotators(result)
    _true_shares(estimate_of(result.errors.label_set, by=result.drift.slices))
    with st.expander("Every alert, slice and annotator, as tables"):
        _tables(result)
    return result.notes


def _tables(result: QualityResult) -> None:
    if len(result.alerts):
        shown = result.alerts.fillna({"annotator": "(the whole team)"})
        p = st.column_config.NumberColumn("corrected p", format="%.2g")
        shown = shown.replace({"measure": words.MEASURES})
        tables.table(shown, "alerts", ["value", "baseline"], column_config={"p": p})
    shown = result.table().dropna(axis=1, how="all")
    shares = shown.columns.intersection(["agreement", "error_rate", "low", "high"])
    tables.table(shown, "slices", shares.tolist())
    if not result.drift.dataset.anonymous:
        tables.table(result.by_annotator(), "annotators by slice", [*result.drift.marks])


def _team(result: QualityResult) -> None:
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


def _true_shares(found: Estimate) -> None:
    """Draw what is really in each slice, where gold or checks can tell."""
    if not (found.is_measured and len(found.groups) > 1):
        return
    with st.expander("True class shares, and what a paper needs"):
        say(found.widest_difference)
        table, classes = found.shares_by_group(), found.classes
        varied = table.groupby("class")["labels"].std().idxmax()
        name = widgets.select(
            "Class", dict(zip(classes, classes, strict=True)), "class", varied, width=360
        )
        widgets.chart(shares_by_group(table, name), f"share of {name}")
        tables.table(table, "true class shares", ["labels", "value", "low", "high"])
        say(found.methods or "", "passage")
        tables.table(found.kappa_table(), "kappa with the checks")
        download_table("Download the weights and corrected outcomes", found.outcomes, "outcomes")


def _annotators(result: QualityResult) -> None:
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
            label,
            dataset.annotators,
            chosen,
            max_selections=most,
            **widgets.per_view("who", chosen),
        )
        chosen = picked or chosen
    measure = right.selectbox(
        "Measure", [*measures], format_func=words.MEASURES.__getitem__, **widgets.kept("measure")
    )
    figure = charts.annotators(result, chosen, measure)
    if mark := widgets.clickable(figure, "annotators"):
        name, period = chosen[mark[0]], slices.names[mark[1]]
        tables.texts(
            f"By {name} in {slices.title(period)}", result.labels_of(name, period), "labels"
        )
    else:
        st.caption("A red ring is an alert. Click a mark to read its labels.")


def relabel(dataset: Dataset) -> None:
    """Draw the items that one more label would help most, and offer them as a file."""
    top = st.container()
    left, right = st.columns(2)
    count = left.number_input("Items to label once more", 1, None, 100, 50, **widgets.kept("count"))
    offered = [*_FORMATS] if dataset.has_texts else ["CSV"]
    format = _FORMATS[right.selectbox("File for", offered, **widgets.kept("tool"))]
    with top, st.spinner("Ranking the items", show_time=True):
        picks = pick_for_relabelling(dataset, count)
        say(picks.finding, "finding")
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
