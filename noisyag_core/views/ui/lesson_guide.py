"""Leading a student through the lesson: the steps, a guess, and then the answer."""

import secrets
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from noisyag_core.teaching.steps import STEPS, Material, Step, Task, verdict
from noisyag_core.views.ui import lesson_views, navigation, visitor
from noisyag_core.views.ui.text import say
from noisyag_core.wording import percent

_NUMBERS = range(1, len(STEPS) + 1)


def _notebook() -> dict[str, Any]:
    """The student's answers, and the seed of their own sample."""
    return visitor.memory().setdefault("lesson", {"seed": secrets.randbits(32)})


def student_seed() -> int:
    return _notebook()["seed"]


def _go(number: int) -> None:
    """A bound widget would replace the browser's history entry. This adds one, for Back."""
    st.query_params["part"] = str(number)


def choose_step() -> Step:
    number = {str(each): each for each in _NUMBERS}.get(st.query_params.get("part", ""), 1)
    st.session_state["lesson step"], step = number, STEPS[number - 1]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.segmented_control(
            "Step of the lesson",
            _NUMBERS,
            required=True,
            key="lesson step",
            on_change=lambda: _go(st.session_state["lesson step"]),
            label_visibility="collapsed",
        )
        st.caption(f"Step {number} of {len(STEPS)} · about {step.minutes} minutes")
    return step


def onward(step: Step) -> None:
    number = STEPS.index(step) + 1
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, target in (("Back", number - 1), ("Next step", number + 1)):
            if target in _NUMBERS:
                st.button(label, on_click=_go, args=(target,))
        navigation.link(step.page, f"More on the {navigation.PAGES[step.page][0]} page")
        with st.popover("Start again", type="tertiary"):
            st.button("Erase my answers in every step", on_click=visitor.memory().clear)


def pose(step: Step, material: Material) -> None:
    key = f"{step.name} {material.dataset.digest} {material.labels} {student_seed()}"
    given = _notebook().setdefault(key, {})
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
                on_click=lambda: given.setdefault("guess", st.session_state[slider] / 100),
            )
        return
    answer, finding = riddle.answer, riddle.finding
    view = partial(lesson_views.VIEWS[step.name], material)
    if task := riddle.task:
        if "handed in" not in given:
            say(f"You guessed {percent(given['guess'], 0)}. {task.request}")
            _ask(task, given, key)
            return
        answers = given["handed in"]
        answer, finding, view = task.score(answers), task.finding(answers), partial(view, answers)
    say(f"{verdict(given['guess'], answer)} {finding}", "success")
    say(step.moral)
    view()


@st.fragment
def _ask(task: Task, given: dict[str, Any], key: str) -> None:
    """Each choice is kept as it is made, so leaving the step loses none."""
    chosen = given.setdefault("chosen", [None] * len(task.texts))

    def keep(number: int) -> None:
        chosen[number] = st.session_state[f"{key} {number}"]

    for number, (text, hint) in enumerate(zip(task.texts, task.hints, strict=True)):
        left, right = st.container(border=True).columns([3, 1], vertical_alignment="center")
        with left:
            say(text[:1500], "passage")
        with right:
            if hint:
                say(hint, "heading")
            st.session_state[f"{key} {number}"] = chosen[number]
            st.selectbox(
                f"Your answer for text {number + 1}",
                range(len(task.options)),
                None,
                task.options.__getitem__,
                f"{key} {number}",
                on_change=keep,
                args=(number,),
                placeholder="Choose",
                label_visibility="collapsed",
            )
    if st.button("Hand in my answers", type="primary"):
        if None in chosen:
            missing = chosen.index(None) + 1
            say(f"Text {missing} has no answer yet. Choose one, even if unsure.", "problem")
        else:
            given["handed in"] = np.array(chosen)
            st.rerun()
