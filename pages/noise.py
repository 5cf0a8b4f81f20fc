import streamlit as st

from noisyag_core.analysis import noise
from noisyag_core.labels import label_sets
from noisyag_core.views.charts import noise as charts
from noisyag_core.views.ui import navigation, noise_views, review, widgets
from noisyag_core.views.ui.sidebar import begin, unsupported
from noisyag_core.views.ui.text import explained, how_to_read, notes, say


def draw() -> None:
    dataset, labels = begin("Noise")
    top, controls = st.container(), st.container()
    with controls:
        st.subheader("Synthetic noise", anchor=False)
        rate_place, seed_place = st.columns([3, 2], gap="large")
        with seed_place:
            seed = widgets.seed_slider()

    with top, st.spinner("Measuring the noise", show_time=True):
        own = noise.analyse_noise(dataset, labels, seed=seed)
        if len(dataset.classes) < 2:
            unsupported("noise", "Noise needs two classes or more.")
        say(own.finding, "finding")
        if own.estimate:
            review.invitation(own.estimate)
        notes(own.notes)
        shown = widgets.classes_to_draw(dataset, own.counts)
        given = [each for each in noise.given_noise(dataset, labels, seed) if each.counts.any()]
        cell = widgets.clickable(charts.matrices(given, shown), "given noise") if given else None
        notes([noise.coverage(given)] if given else [])
        if cell:
            noise_views.read(given[cell[0]], "cell", [shown[cell[1]], shown[cell[2]]])
        elif not given:
            st.caption("The transition matrix appears here once enough labels are checked.")
        elif "best" not in label_sets.label_set_names(dataset):
            st.caption(
                "Click a cell to read its texts. The best and worst cases need gold and several "
                "labels an item."
            )
            navigation.link("noise", "See all three on the simulated demo", data="demo")
        else:
            st.caption("Click a cell to read its texts.")

    rate = rate_place.slider(
        "Noise rate", 0.0, 1.0, own.rate_to_start_from, 0.01, key="rate", bind="query-params"
    )
    with st.spinner("Preparing the texts' features", show_time=True):
        synthetic = noise.synthetic_noise(dataset, labels, rate, seed)
    cell = noise_views.synthetic(synthetic, shown)
    notes(
        [
            *synthetic[0].label_set.notes,
            "The first copies the chosen label set's matrix, so only the seed moves it."
            * bool(own.counts.any()),
        ]
    )

    st.subheader("Read, edit and keep a label set", anchor=False)
    with explained():
        result = noise_views.pick(own, synthetic, shown, seed)
        noise_views.keep(result, seed)
        clicked = [shown[cell[1]], shown[cell[2]]] if cell and result is synthetic[cell[0]] else []
        noise_views.read(result, "flipped", clicked)


widgets.run_page(draw)
how_to_read(r"""
A **transition matrix** holds $T_{ij} = P(\tilde y = j \mid y = i)$: of the items of true class $i$,
the share labelled $j$. People confuse a few pairs of classes, and mostly in one direction.

| Kind | Where a flipped label goes |
|---|---|
| Synthetic twin (`ntm`) | As the chosen labels' matrix says, but on items picked at random |
| Text-dependent (`synth-idn`) | To a class that a random projection of the text favours |
| Single-flip | To the next class |
| Uniform | To any other class, equally |

A twin has the same matrix as the human labels. The Dependence page shows what it still lacks.
""")
