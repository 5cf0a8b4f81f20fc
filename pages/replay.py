import streamlit as st

from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs import launch, listing
from noisyag_core.runs.listing import runs_to_draw
from noisyag_core.training.config import TrainConfig
from noisyag_core.views.ui import replay_view, run_views, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, say

dataset, labels = begin("Replay")
top = st.container()

if every := runs_to_draw(dataset):
    (run,) = run_views.chosen_runs(every, [listing.headline_run(every, labels)], most=1)
    runs, config = listing.with_twin(run, listing.alive(every)), run.config
    done, has_gold = [each for each in runs if each.status == "done"], gold_suffices(dataset)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run_views.pick_one(every, run)
        view = has_gold and st.segmented_control(
            "View",
            ["Step by step", "Dataset map"],
            default="Step by step",
            required=True,
            label_visibility="collapsed",
            **widgets.kept("view"),
        )
    run_views.finished(runs)
    run_views.last_removal()
    with explained():
        if run.status != "done":
            with top:
                say("The replay starts when the run is done.", "finding")
        elif view == "Step by step":
            replay_view.draw(dataset, done, top)
        else:
            replay_view.dataset_map(dataset, done, top)
    lacks_twin = len(runs) == 1 and config.kind == "train" and listing.has_twin(config.labels)
    if lacks_twin and has_gold and st.button("Train its synthetic twin"):
        with explained():
            launch.start(launch.draft(listing.twin_of(config).replace(data=dataset.address)))
            st.rerun()
else:
    with top:
        say("No run has finished on this data. With tfidf, one takes seconds.", "finding")
    twin = listing.has_twin(labels) and gold_suffices(dataset)
    action = "Train on these labels" + (" and on their twin" if twin else "")
    if st.button(action, type="primary"):
        with explained():
            config = TrainConfig(data=dataset.address, labels=labels)
            launch.start(*launch.drafts_with_twin(config))
            st.rerun()

how_to_read(r"""
**Step by step** is Figure 3 of the NoisyAG-News paper, drawn from a real run. It needs gold, the
true class, for most items. Each dot is an item. Its row says
whether the model trains on it, and whether its label $\tilde y$ is right. Its column says what the
model predicts at this step: gold $y$, the given label, or neither. A large dot has just moved.

Six of the boxes are the paper's sets. For example, **Set3** is $P(\hat y = \tilde y \mid \tilde y
\ne y)$ on training items. An item that enters it has just been **memorised**. **Set6** is the same
on items that the model never trains on, so memory cannot explain it.

The **dataset map** (Swayamdipta et al., 2020) needs no gold. An item's **confidence** is the mean
probability that the model gave its label during training, and its **variability** the standard
deviation. Easy items lie at the top, ambiguous ones to the right, and hard ones at the bottom,
where wrong labels gather. With gold, a run follows right and wrong labels in equal numbers where it
can, so the map shows more wrong labels than the data has. The **twin** has as many mistakes of each
kind, on random items.
""")
