"""The live view that answers each step of the lesson."""

import secrets
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from noisyag_core.analysis.noise import coverage, given_noise, synthetic_noise
from noisyag_core.teaching.steps import STEPS, Material, Step, Task, verdict
from noisyag_core.views.charts import annotators, dependence, lesson, noise
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.ui import (
    dependence_views,
    navigation,
    noise_views,
    replay_view,
    tables,
    visitor,
    widgets,
)
from noisyag_core.views.ui.text import notes, say
from noisyag_core.wording import counted, percent


def _agreement(material: Material) -> None:
    result, classes = material.annotators, material.dataset.classes
    if not (result.agreement.items and result.scores.table["scored"].any()):
        _rate(material)
        return
    names, shown = result.dataset.annotators, most_confused(result.pooled_confusion())
    chosen = [*map(names.index, annotators.telling_annotators(result))]
    if cell := widgets.clickable(annotators.confusions(result, chosen, shown), "confusion"):
        who, true, given = chosen[cell[0]], shown[cell[1]], shown[cell[2]]
        heading = f"{classes[true]}, labelled {classes[given]} by {names[who]}"
        tables.texts(heading, result.mistakes(who, true, given), "confused")
    notes(["Click a cell to read its texts.", *result.notes])


def _own_labels(material: Material, answers: np.ndarray) -> None:
    widgets.chart(lesson.own_confusion(material, answers), "your-confusion")
    table = material.exercise.table(answers)
    tables.table(table, "table of your labels", height="content")


def _rate(material: Material) -> None:
    results, shown = given_noise(material.dataset, material.labels, 0), _shown(material)
    if cell := widgets.clickable(noise.matrices(results, shown), "given"):
        noise_views.read(results[cell[0]], "cell", [shown[cell[1]], shown[cell[2]]])
    notes([coverage(results), "Click a cell to read its texts.", *material.noise.notes])


@st.fragment
def _shape(material: Material) -> None:
    start = round(material.noise.rate or 0.0, 2)
    rate = st.slider("Noise rate", 0.0, 1.0, start, 0.01, **widgets.kept("rate"))
    twin, *_, flipped, uniform = synthetic_noise(material.dataset, material.labels, rate, 0)
    results = [material.noise, twin, flipped, uniform]
    widgets.chart(noise.matrices(results, _shown(material)), "synthetic")
    notes(["A program flipped the last three at random. The slider moves the last two."])


def _shown(material: Material) -> list[int]:
    return most_confused(material.noise.counts)


def _topics(material: Material) -> None:
    result = material.dependence
    codes = result.strongest(1)
    if cell := widgets.clickable(dependence.cluster_vectors(result, codes), "clusters"):
        dependence_views.cell_texts(result, codes, cell)
    notes([result.coverage, *result.notes])


def _harm(material: Material) -> None:
    _accuracies(material, "given", "twin", "clean")


def _accuracies(material: Material, *names: str) -> None:
    cells = {name: material.cells[name] for name in names if name in material.cells}
    widgets.chart(lesson.accuracies(cells), "test accuracy")
    seeds = counted(len(cells["given"].runs), "seed")
    notes([f"A dot is one run, and a bar is the mean of its dots. This shows {seeds}."])


def _memory(material: Material) -> None:
    replay_view.draw(material.dataset, material.models.runs[:2], st.container())


def _checking(material: Material) -> None:
    _accuracies(material, "given", "guided", "clean")
    notes(["The checked labels are gold labels, drawn at random."])


def _estimating(material: Material, answers: np.ndarray) -> None:
    found, rate = material.spot_check.estimates(answers), material.noise.rate or 0.0
    widgets.chart(lesson.estimates(found, rate), "estimates of the error rate")
    notes(
        ["The dotted line is the measured rate.", "Gold starts with your texts." * (len(found) > 1)]
    )


VIEWS: dict[str, Callable[..., None]] = {
    "agreement": _agreement,
    "labelling": _own_labels,
    "rate": _rate,
    "shape": _shape,
    "topics": _topics,
    "harm": _harm,
    "memory": _memory,
    "checking": _checking,
    "estimating": _estimating,
}
"""A step with a task also passes the student's answers."""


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
    view = partial(VIEWS[step.name], material)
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
