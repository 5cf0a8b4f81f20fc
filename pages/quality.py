import streamlit as st

from noisyag_core.analysis.annotators import analyse_annotators
from noisyag_core.analysis.quality import analyse_quality
from noisyag_core.data.slices import LENGTH, slice_columns
from noisyag_core.views.ui import quality
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, notes, say

dataset, labels = begin("Quality", shows_labels=True)
columns = slice_columns(dataset)
hint = (
    "To follow quality over time or by batch, keep such a column in the file, "
    "or add each new export with Update on the Data page."
)
if columns:
    top = st.container()
    with explained():
        by, every = quality.choose_slices(dataset)
        with st.spinner("Comparing the slices", show_time=True):
            result = analyse_quality(dataset, labels, by=by, every=every)
            with top:
                say(result.finding, "finding")
                notes([*result.notes, hint * (columns == [LENGTH])])
        quality.alerts(result)
        quality.team(result)
        quality.annotators(result)
else:
    say(f"This dataset has nothing to slice by. {hint}", "finding")

if dataset.annotators:
    quality.draw(analyse_annotators(dataset).advice)
    with explained():
        quality.relabel(dataset)

how_to_read("""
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
""")
