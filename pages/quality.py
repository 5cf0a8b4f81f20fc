import streamlit as st

from noisyag_core.analysis.annotators import analyse_annotators
from noisyag_core.analysis.estimate import estimate_of
from noisyag_core.analysis.quality import analyse_quality
from noisyag_core.data.slices import LENGTH, slice_columns
from noisyag_core.views.ui import quality
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, say

dataset, labels = begin("Quality", shows_labels=True)
advice = analyse_annotators(dataset).advice
asides: list[str] = []
has_advice = bool(dataset.annotators) and not advice.obstacle
if has_advice:
    quality.draw(advice)
    st.subheader("Over time, and by any column", anchor=False)
if columns := slice_columns(dataset):
    top = st.container()
    with explained():
        by, every = quality.choose_slices(dataset)
        with top, st.spinner("Comparing the slices", show_time=True):
            result = analyse_quality(dataset, labels, by=by, every=every)
            say(result.finding, "plain" if has_advice else "finding")
        asides += result.notes
        quality.team(result)
        quality.alerts(result)
        quality.true_shares(estimate_of(result.errors.label_set, by=result.drift.slices))
        quality.annotators(result)
if not {*columns} - {LENGTH}:
    hint = (
        "To follow quality over time or by batch, keep such a column in the file, or add each new "
        "export with Update on the Data page."
    )
    say(hint, "note" if columns or has_advice else "finding")
if dataset.annotators:
    asides.append(advice.caveat if has_advice else advice.finding)
    with explained():
        quality.relabel(dataset)

how_to_read(
    """
An **alert** says that a slice's labels are worse than those of the other slices, or of the earlier
ones. The tests allow for their number: on a steady project, the chance of any false alert is at
most 5%. An annotator alerts only if they also fall behind the others on the same items, so a hard
batch alerts on the team alone.

**Agreement** is the share of an item's other labels that match. It cannot see a mistake that
annotators share. The **error rate** is that of the sidebar's label set, and has a 95% interval
where there is gold or there are checks.

**Advice** reads each annotator's whole interval. *Drop:* it lies nearer to guessing than to their
peers. *Retrain:* it lies more than 5 points behind their peers. *Keep:* it lies less than 15
behind.

**Sending work back** picks the items whose majority one more label is likeliest to put right.
""",
    asides,
)
