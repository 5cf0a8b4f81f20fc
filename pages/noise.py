import streamlit as st

from noisyag_core.analysis import noise
from noisyag_core.analysis.playground import Playground
from noisyag_core.labels import label_sets
from noisyag_core.views.charts import noise as charts
from noisyag_core.views.ui import noise_views, review, stored_datasets, widgets
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, literal, notes, say

HOW = r"""
A **transition matrix** holds $T_{ij} = P(\tilde y = j \mid y = i)$: of the items of true class $i$,
the share labelled $j$. People confuse a few pairs of classes, and mostly in one direction.

| Kind | Where a flipped label goes |
|---|---|
| Borderline | As the chosen labels' matrix says, on items near a border and in some topics |
| Synthetic twin (`ntm`) | As the chosen labels' matrix says, but on items picked at random |
| Text-dependent (`synth-idn`) | To a class that a random projection of the text favours |
| Single-flip | To the next class |
| Uniform | To any other class, equally |

At a strength of 0, borderline noise is the twin. Raising it leaves the matrix as it is, so a matrix
cannot tell the two apart. A model can: **Set6** is the share of unseen mistakes that it makes by
itself, and **Set5** the share that it sees through. The quick model that gives these scores is a
ridge regression on TF-IDF.
"""


def draw() -> None:
    dataset, labels = begin("Noise")
    top, (rate_place, strength_place, seed_place) = (
        st.container(),
        st.columns([3, 4, 3], gap="medium"),
    )
    with seed_place:
        seed = widgets.seed_slider()
    with top, st.spinner("Measuring the noise", show_time=True):
        own = noise.analyse_noise(dataset, labels, seed=seed)
    start = own.rate_to_start_from
    rate = rate_place.slider("Noise rate", 0.0, 1.0, start, 0.01, **widgets.per_view("rate", start))
    played, finding, middle = [], own.finding, st.container()
    playground = Playground(own, seed)
    shown = widgets.classes_to_draw(dataset, playground.confusions)
    if dataset.has_texts:
        with strength_place:
            strength = noise_views.strength_slider(playground, playground.strength_to_start_from)
        with middle:
            played = [playground.noise(rate, strength)]
            finding = noise_views.play(playground, played[0], shown)
    with top:
        say(finding, "finding")

    st.subheader("The given labels", anchor=False)
    if dataset.has_texts:
        say(own.finding)
    if own.estimate:
        review.invitation(own.estimate)
    given = [each for each in noise.given_noise(dataset, labels, seed) if each.counts.any()]
    if not given:
        st.caption("The transition matrix appears here once enough labels are checked.")
    elif cell := widgets.clickable(charts.matrices(given, shown), "given noise"):
        noise_views.read(given[cell[0]], "cell", [shown[cell[1]], shown[cell[2]]])
    else:
        notes([noise.coverage(given), "Click a cell to read its texts."])

    if "kind" in st.query_params:
        st.session_state.setdefault("kinds", True)
    others = st.expander(
        "Other kinds of noise, and your own matrix", key="kinds", on_change="rerun"
    )
    if others.open or not played:
        with others if played else st.container(), explained():
            synthetic = noise.synthetic_noise(dataset, labels, rate, seed)
            cell = noise_views.synthetic(synthetic, shown)
            result = noise_views.pick(own, [*synthetic, *played], shown, seed)
            with st.container(horizontal=True, vertical_alignment="bottom"):
                title = literal(label_sets.title(result.label_set.name))
                noise_views.keep(result, seed, title, "other")
                stored_datasets.remove_label_set(dataset)
            noise_views.say_saved(dataset, "other")
            is_clicked = cell and result is synthetic[cell[0]]
            noise_views.read(
                result, "flipped", [shown[n] for n in cell[1:]] if cell and is_clicked else []
            )
    how_to_read(HOW, own.notes)


widgets.run_page(draw)
