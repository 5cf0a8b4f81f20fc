import streamlit as st

from noisyag_core.runs import launch, listing
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.training.config import TrainConfig
from noisyag_core.views.ui import replay_view, run_views
from noisyag_core.views.ui.sidebar import begin, unsupported
from noisyag_core.views.ui.text import explained, how_to_read, say

dataset, labels = begin("Replay")
if not dataset.has_texts:
    unsupported("replay", f"Training needs texts, and {dataset.name} has only labels.")
top = st.container()

if every := runs_to_draw(dataset):
    suggested = listing.headline_run(every, labels)
    (run,) = run_views.pick_runs(every, [suggested], single=True)
    runs, config = listing.with_twin(run, listing.alive(every)), run.config
    run_views.finished(runs)
    if run.status == "done":
        replay_view.draw(dataset, [each for each in runs if each.status == "done"], top)
    else:
        with top:
            say("The replay starts when the run is done.", "finding")
    lacks_twin = len(runs) == 1 and config.kind == "train" and listing.has_twin(config.labels)
    if lacks_twin and st.button("Train its synthetic twin"):
        with explained():
            launch.start_or_share(
                launch.draft(listing.twin_of(config).replace(data=dataset.address))
            )
            st.rerun()
else:
    with top:
        say("No run has finished on this data. With tfidf, one takes seconds.", "finding")
    action = "Train on these labels" + " and on their twin" * listing.has_twin(labels)
    if st.button(action, type="primary"):
        with explained():
            config = TrainConfig(data=dataset.address, labels=labels)
            launch.start_or_share(*map(launch.draft, listing.and_twin(config)))
            st.rerun()

how_to_read(r"""
This is Figure 3 of the NoisyAG-News paper, drawn from a real run. Each dot is an item. Its row says
whether the model trains on it, and whether its label $\tilde y$ is right. Its column says what the
model predicts at this step: gold $y$, the given label, or neither. A large dot has just moved.

Six of the boxes are the paper's sets. For example, **Set3** is $P(\hat y = \tilde y \mid \tilde y
\ne y)$ on training items. An item that enters it has just been **memorised**. **Set6** is the same
on items that the model never trains on, so memory cannot explain it.
""")
