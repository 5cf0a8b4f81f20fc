"""One item of the review queue, and the keys that decide it."""

from typing import Any

import streamlit as st

from noisyag_core.analysis.review import Card
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import decisions
from noisyag_core.labels.decisions import Review
from noisyag_core.stats.counts import NONE
from noisyag_core.views.ui.text import say
from noisyag_core.wording import percent


def draw(dataset: Dataset, card: Card) -> None:
    """Each button is tied to its item, so that a late key press cannot decide the next one."""

    def decide(label: int) -> None:
        made = decisions.decide(dataset, card.row, label, card.source)
        st.session_state.setdefault("decided", set()).add(made.id)

    def button(title: str, label: int, key: str, **look: Any) -> None:
        st.button(title, f"{key} {card.row}", on_click=decide, args=(label,), shortcut=key, **look)

    classes = dataset.classes
    with st.container(border=True):
        say(f"Item {card.item} · {percent(card.score, 0)} likely to be wrong", "note")
        with st.container(height=110, border=False):
            say(card.text or "This item has no text.", "passage")
        left, right = st.columns(2)
        with left:
            say(f"Label: {classes[card.label]}", "finding")
            say(card.votes, "note")
        with right:
            say(f"Suggested: {classes[card.suggested]}", "finding")
            say(card.reason, "note")
    with st.container(horizontal=True):
        button("Keep the label", card.label, "K", type="primary")
        button("Take the suggestion", card.suggested, "T", type="primary")
        button("Skip", NONE, "S")
    with st.container(horizontal=True, gap="medium"):
        for number, (code, chance) in enumerate(card.choices.items(), 1):
            with st.container(horizontal=True, vertical_alignment="center", width="content"):
                button("Set", code, str(number))
                say(f"{classes[code]} ({percent(chance, 0)})")
    if len(card.choices) < len(classes):
        key = f"other {card.row}"
        st.selectbox(
            "Or another class",
            classes,
            None,
            key=key,
            on_change=lambda: decide(classes.index(st.session_state[key])),
        )


def undo_button(review: Review) -> None:
    """Undoes this tab's last decision, or after a reload the last of all."""
    if not review.decisions:
        return
    own = [d for d in review.decisions if d.id in st.session_state.get("decided", ())]
    last, dataset = (own or review.decisions)[-1], review.dataset
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Undo", f"undo {last.id}", on_click=decisions.undo, args=(dataset, last), shortcut="U"
        )
        outcome = "skipped" if last.label == NONE else f"is {dataset.classes[last.label]}"
        say(f"Saved: item {dataset.items['item'].iloc[last.row]} {outcome}.", "note")
