import streamlit as st

from noisyag_core.analysis import noise
from noisyag_core.data.store import shortest_address
from noisyag_core.labels import label_sets
from noisyag_core.views.charts import noise as charts
from noisyag_core.views.ui import navigation, review_views, widgets
from noisyag_core.views.ui.downloads import download_table
from noisyag_core.views.ui.sidebar import begin, unsupported
from noisyag_core.views.ui.text import explained, how_to_read, notes, say
from noisyag_core.workspace import access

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
        review_views.invitation(own.estimate)
    notes(own.notes)
    shown = widgets.classes_to_draw(dataset, own.counts)
    given = [each for each in noise.given_noise(dataset, labels, seed) if each.counts.any()]
    key = f"given {labels} {shown} {dataset.digest}"
    cell = widgets.clickable(charts.matrices(given, shown), key) if given else None
    if cell:
        result, true, label = given[cell[0]], shown[cell[1]], shown[cell[2]]
        heading = (
            f"{dataset.classes[true]}, labelled {dataset.classes[label]} in {result.label_set.name}"
        )
        likeliest = "Likeliest to be " * bool(result.estimated)
        widgets.texts(likeliest + heading, result.flipped(true, label), "cell")
    elif not given:
        st.caption("The transition matrix appears here once some labels are checked.")
    elif "best" not in label_sets.label_set_names(dataset):
        st.caption(
            "Click a cell to read its texts. Best and Worst need gold and several labels an item."
        )
        navigation.link("noise", "See all three on the simulated demo", data="demo")
    else:
        st.caption("Click a cell to read its texts.")

rate = rate_place.slider(
    "Noise rate", 0.0, 1.0, round(own.rate or 0.0, 2), 0.01, key="rate", bind="query-params"
)
with st.spinner("Preparing the texts' features", show_time=True):
    synthetic = noise.synthetic_noise(dataset, labels, rate, seed)
cell = widgets.clickable(charts.matrices(synthetic, shown), f"synthetic {shown} {dataset.digest}")
notes(
    [
        *synthetic[0].label_set.notes,
        "The first copies the chosen label set's matrix, so only the seed moves it."
        * bool(own.counts.any()),
    ]
)

st.subheader("Read, edit and keep a label set", anchor=False)
kinds = [label_sets.parse(result.label_set.name).kind for result in synthetic]
options = [*kinds, "the chosen labels", "my own matrix"]
choice = st.segmented_control(
    "Label set",
    options,
    default=options[cell[0] if cell else 0],
    required=True,
    label_visibility="collapsed",
)
with explained():
    if choice == options[-1]:
        left, right = st.columns([3, 1.9])
        left.caption(
            "Percentages, with a row for each true class. Each row is scaled to sum to 100."
        )
        headings = {
            str(n): st.column_config.NumberColumn(dataset.classes[c], min_value=0)
            for n, c in enumerate(shown)
        }
        cells = left.data_editor(
            own.percentages(shown),
            column_config=headings,
            disabled=["_index"],
            key=f"matrix {labels} {shown} {dataset.digest}",
        )
        result = noise.edited_noise(own, shown, cells.to_numpy(float) / 100, seed)
        with right:
            widgets.chart(charts.matrices([result], shown, across=1), "edited")
    else:
        result = [*synthetic, own][options.index(choice or options[0])]
    if cell and choice == options[cell[0]]:
        true, label = shown[cell[1]], shown[cell[2]]
        heading = f"{dataset.classes[true]}, labelled {dataset.classes[label]}"
        widgets.texts(heading, result.flipped(true, label), "flipped")
    else:
        widgets.texts(f"Flipped in {result.label_set.name}", result.flipped(), "flipped")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if save := access.may_write():
            name = st.text_input("Name", placeholder="my-noise", width=260).strip()
            save = st.button("Save the label set", type="primary")
        download_table("Download the label set", result.table, "labels")
    if save:
        label_sets.save(result.label_set, name, seed)
        say(f"Saved {name}. Every page and command now takes it as a label set.", "success")
        navigation.link("train", "Train on it", data=shortest_address(dataset), labels=name)

how_to_read(r"""
A **transition matrix** holds $T_{ij} = P(\tilde y = j \mid y = i)$: of the items of true class $i$,
the share labelled $j$. People confuse a few pairs of classes, and mostly in one direction.

| Kind | Where a flipped label goes |
|---|---|
| `ntm` | As the chosen labels' matrix says, but on items picked at random: its *synthetic twin* |
| `synth-idn` | To a class that a random projection of the text favours |
| `single-flip` | To the next class |
| `uniform` | To any other class, equally |

A twin has the same matrix as the human labels. The Dependence page shows what it still lacks.
""")
