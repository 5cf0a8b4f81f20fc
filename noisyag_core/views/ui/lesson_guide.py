"""Leading a student through the lesson: the steps, a guess, and then the answer."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from noisyag_core.teaching.steps import STEPS, Material, Step, verdict
from noisyag_core.views.ui import lesson_views, navigation
from noisyag_core.views.ui.text import say
from noisyag_core.wording import percent

_NUMBERS = range(1, len(STEPS) + 1)


def choose_step() -> Step:
    with st.container(horizontal=True, vertical_alignment="center"):
        number = st.segmented_control(
            "Step of the lesson",
            _NUMBERS,
            default=1,
            required=True,
            key="part",
            bind="query-params",
            label_visibility="collapsed",
        )
        step = STEPS[(number or 1) - 1]
        st.caption(f"Step {number} of {len(STEPS)} · about {step.minutes} minutes")
    return step


def onward(step: Step) -> None:
    number = STEPS.index(step) + 1
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, target in (("Back", number - 1), ("Next step", number + 1)):
            if target in _NUMBERS:
                st.button(label, on_click=st.session_state.update, kwargs={"part": target})
        navigation.link(step.page, f"More on the {navigation.PAGES[step.page][0]} page")


def pose(step: Step, material: Material) -> None:
    key = f"{step.name} {material.dataset.digest} {material.labels}"
    given = st.session_state.setdefault("lesson", {}).setdefault(key, {})
    with st.spinner("Working out the answer", show_time=True):
        riddle = step.riddle(material)
    say(riddle.question, "finding")
    if "guess" not in given:
        with st.form(f"guess {key}"):
            slider = f"slider {key}"
            st.slider("Your guess", 0, 100, 50, format="%d%%", key=slider)
            st.form_submit_button(
                "Make my guess",
                type="primary",
                on_click=lambda: given.update(guess=st.session_state[slider] / 100),
            )
        return
    if riddle.answer is not None:
        answer, finding = riddle.answer, riddle.finding
        view = partial(lesson_views.VIEWS[step.name], material)
    elif (labels := given.get("labels")) is not None:
        answer, finding = material.exercise.accuracy(labels), material.exercise.finding(labels)
        view = partial(lesson_views.own_labels, material, labels)
    else:
        say(f"You guessed {percent(given['guess'], 0)}. Now choose a class for each text.")
        _ask_for_labels(material, given, key)
        return
    say(f"{verdict(given['guess'], answer)} {finding}", "success")
    say(step.moral)
    view()


def _ask_for_labels(material: Material, given: dict[str, Any], key: str) -> None:
    classes, chosen = material.dataset.classes, []
    with st.form(f"labels {key}"):
        for number, text in enumerate(material.exercise.texts, 1):
            left, right = st.columns([4, 1], vertical_alignment="center")
            with left:
                say(text[:1500], "passage")
            chosen.append(
                right.selectbox(
                    f"Class of text {number}",
                    classes,
                    None,
                    placeholder="Class",
                    label_visibility="collapsed",
                )
            )
        handed_in = st.form_submit_button("Hand in my labels", type="primary")
    if handed_in and None in chosen:
        say(
            f"Text {chosen.index(None) + 1} has no class yet. Choose one, even if unsure.",
            "problem",
        )
    elif handed_in:
        given["labels"] = np.array([classes.index(name) for name in chosen])
        st.rerun()
