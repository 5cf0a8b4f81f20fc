"""The advice for each annotator, as the Annotators and Quality pages show it."""

import streamlit as st

from noisyag_core.analysis.advice import WORDS, Advice
from noisyag_core.stats.advice import DROP
from noisyag_core.views.ui import tables
from noisyag_core.views.ui.text import notes, say

_PERCENTS = ["accuracy", "low", "high", "peers", "guessing"]


def draw(advice: Advice) -> None:
    st.subheader("Advice", anchor=False)
    say(advice.finding)
    notes([advice.caveat])
    if advice.obstacle:
        return
    table = advice.table()
    tables.table(table.assign(advice=table["advice"].map(WORDS)), "advice", _PERCENTS)
    if len(dropped := advice.named(DROP)) > 1:
        say(f"The advice is to drop {len(dropped):,} annotators. {advice.dropping(*dropped)}")

    name = st.selectbox("A closer look at", table["annotator"], key="advised", bind="query-params")
    say(f"{advice.reason(name)} {advice.dropping(name)}")
    if mistake := advice.mistake(name):
        say(str(mistake))
        shown = mistake.items if advice.dataset.has_texts else mistake.items[["item"]]
        tables.table(shown, f"typical mistakes of {name}")
