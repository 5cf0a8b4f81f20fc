"""One item of the review queue, and the keys that decide it."""

from typing import Any

import streamlit as st

from noisyag_core.analysis.review import Card
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import checks
from noisyag_core.labels.checks import Check
from noisyag_core.views.ui.text import literal, say
from noisyag_core.wording import percent, shortened

_WHY = {
    "measure": (
        "Drawn at random, to measure. Nothing is suggested, so that your answer is your own."
    ),
    "fix": "Among the most suspect.",
    "train": "Among those whose class the model is least sure of.",
    "targeted": "",
}


def _own(dataset: Dataset) -> list[Check]:
    """This tab's answers that still stand. Undo takes no other."""
    return st.session_state.setdefault(f"answers {dataset.name} {dataset.lineage}", [])


def _refused(error: InputError) -> None:
    st.session_state["review refused"] = str(error)


def _answer(dataset: Dataset, card: Card, label: str | None) -> None:
    own, check = _own(dataset), card.request.answered(label)
    try:
        checks.record(dataset, check)
        own.append(check)
    except InputError as error:
        _refused(error)


def _undo(dataset: Dataset) -> None:
    """The answer is looked up as the key lands, so a press before the redraw takes the last."""
    if own := _own(dataset):
        try:
            checks.undo(dataset, own.pop().id)
        except InputError as error:
            _refused(error)


def draw(dataset: Dataset, card: Card) -> None:
    """Each button is tied to its item, so that a late key press cannot decide the next one."""
    classes, turn = dataset.classes, card.request.turn

    def button(title: str, label: str | None, key: str, **look: Any) -> None:
        answer = {"on_click": _answer, "args": (dataset, card, label), "shortcut": key}
        st.button(title, f"{key} {turn}", **answer, **look)  # type: ignore[arg-type]

    chance = "" if card.chance is None else f" {percent(card.chance, 0)} likely to be wrong."
    with st.container(border=True, key="card"):
        say(f"Item {card.request.item}. {_WHY[card.request.how]}{chance}", "note")
        say(card.text or "This item has no text.", "passage")
        left, right = st.columns(2)
        with left:
            say(f"Label: {classes[card.label]}", "finding")
            say(card.votes, "note")
        if card.suggested is not None:
            with right:
                say(f"Suggested: {classes[card.suggested]}", "finding")
                say(card.reason, "note")
    with st.container(horizontal=True):
        for number, code in enumerate(card.choices, 1):
            button(literal(shortened(classes[code])), classes[code], str(number))
    if len(card.choices) < len(classes):
        key = f"other {turn}"
        st.selectbox(
            "Or another class",
            classes,
            None,
            key=key,
            on_change=lambda: _answer(dataset, card, st.session_state[key]),
        )
    with st.container(horizontal=True, vertical_alignment="center"):
        look: dict[str, Any] = {} if card.suggested is None else {"type": "primary"}
        button("Keep the label", classes[card.label], "K", **look)
        if card.suggested is not None:
            button("Take the suggestion", classes[card.suggested], "T", **look)
        button("Skip", None, "S")
        undo_button(dataset)


def undo_button(dataset: Dataset) -> None:
    st.button("Undo", "undo", on_click=_undo, args=(dataset,), shortcut="U")
    if refusal := st.session_state.pop("review refused", None):
        say(refusal, "problem")
    elif own := _own(dataset):
        outcome = "skipped" if own[-1].label is None else f"is {own[-1].label}"
        say(f"Saved: item {own[-1].item} {outcome}.", "note")
