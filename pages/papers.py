import streamlit as st

from noisyag_core.runs.claims import judged, tally
from noisyag_core.runs.papers import PAPERS, Study, exhibits_named
from noisyag_core.runs.recipe import first_model
from noisyag_core.training.models.catalog import canonical
from noisyag_core.views.reproduction import HOW_CLAIMS_ARE_JUDGED, STYLE, claims_html
from noisyag_core.views.ui import launcher, papers, real_labels
from noisyag_core.views.ui.sidebar import begin
from noisyag_core.views.ui.text import explained, how_to_read, notes, say

dataset, _ = begin("Papers")
st.html(f"<style>{STYLE}</style>")
real_labels.missing_gold(dataset)
headline = st.empty()
controls = st.container(horizontal=True, vertical_alignment="bottom")
with controls, st.container(width=220):
    study = Study(dataset, canonical(launcher.model_choice(first=first_model(dataset))))
progress = st.container()

exhibits_tab, claims_tab = st.tabs(["Figures and tables", "Claims"])
with exhibits_tab:
    for source, title in PAPERS.items():
        st.subheader(title, anchor=False)
        for exhibit in exhibits_named([source]):
            papers.exhibit(study, exhibit)
with headline, st.spinner("Judging the claims"):
    claims = judged(study)
    say(tally(claims, dataset), "finding")
with claims_tab:
    notes([HOW_CLAIMS_ARE_JUDGED])
    for source, title in PAPERS.items():
        st.subheader(title, anchor=False)
        st.html(claims_html(claims, source))
with controls, explained():
    going = papers.start_button(study)
    real_labels.offer(dataset)
    with progress:
        papers.follow(study, going)

how_to_read("""
Every figure and table with a result in **NoisyAG-News** (arXiv 2407.06579) and **SENT**
(arXiv 2212.13767) is made again from the chosen dataset. Figures marked *The paper's* are copied
from it, and were measured on its own data and models.

**Best**, **Med** and **Worst** combine an item's votes: right if any vote is, by majority, and
wrong if any vote is. In the paper, 10%, 20% and 38% of them are wrong. Each kind of synthetic noise
flips gold at the same rate, and **Flip by NTM**, the twin, also with the same transition matrix.

`top:minilm` suits a laptop. On a GPU, choose the papers' own models: `bert`, `roberta`, `deberta`,
`bart` or `xlnet`. They train by the benchmark's recipe. `noisyag reproduce` writes all of this as
PDF, LaTeX and CSV.
""")
