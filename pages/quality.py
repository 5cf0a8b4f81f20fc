import streamlit as st

from noisyag_core.analysis.annotators import analyse_annotators
from noisyag_core.data.slices import LENGTH, slice_columns
from noisyag_core.views.ui import quality, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, say

dataset, labels = begin("Quality", shows_labels=True)
advice = analyse_annotators(dataset).advice
columns, has_advice = slice_columns(dataset), bool(dataset.annotators) and not advice.obstacle
has_slices = bool({*columns} - {LENGTH})
asides = [advice.caveat if has_advice else advice.finding] if dataset.annotators else []

offered = {"Alerts": columns, "Advice": has_advice, "Send work back": dataset.annotators}
names = [name for name, is_offered in offered.items() if is_offered]
if has_advice and not has_slices:  # The texts' lengths alone seldom raise an alert.
    names.sort(key=lambda name: name != "Advice")
tabs = dict(zip(names, st.tabs(names, **widgets.kept("tab")), strict=True)) if names else {}
if columns:
    with tabs["Alerts"], explained():
        asides += quality.alerts(dataset, labels)
if has_advice:
    with tabs["Advice"]:
        quality.advice(advice)
if dataset.annotators:
    with tabs["Send work back"], explained():
        quality.relabel(dataset)
if not has_slices:
    hint = (
        "To follow quality over time or by batch, keep such a column in the file, or add each new "
        "export with Update on the Data page."
    )
    say(hint, "note" if columns or has_advice else "finding")

how_to_read(
    """
An **alert** says that a slice's labels are worse than those of the other slices, or of the earlier
ones. The tests allow for their number: on a steady project, the chance of any false alert is at
most 5%. An annotator alerts only if they also fall behind the others on the same items, so a hard
batch alerts on the team alone.

**Agreement** is the share of an item's other labels that match. It cannot see a mistake that
annotators share. The **error rate** is that of the sidebar's label set, and has a 95% interval
where there is gold or there are checks.

**Advice** reads each annotator's whole interval, and allows for the size of the team. *Drop:* it
lies nearer to guessing than to their peers, and 10 points behind them. *Retrain:* it lies 5 points
behind their peers, or nearer to guessing. *Keep:* it lies less than 15 behind. Where a file has
several questions, all of them count together.

**Sending work back** picks the items whose majority one more label is likeliest to put right.
""",
    asides,
)
