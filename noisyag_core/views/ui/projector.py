"""The teacher's view of the lesson: one question at a time, with the class's guesses."""

from collections import defaultdict
from statistics import fmean, median

import streamlit as st

from noisyag_core.data.dataset import Dataset
from noisyag_core.teaching import classroom
from noisyag_core.teaching.classroom import Basis, Guess, Notebook
from noisyag_core.teaching.steps import STEPS, Material, Step, how_close
from noisyag_core.views.charts import lesson as charts
from noisyag_core.views.ui import lesson, sidebar, widgets
from noisyag_core.views.ui.text import explained, say
from noisyag_core.wording import counted, percent


def draw(dataset: Dataset, labels: str) -> None:
    """Draw one step, whose answer stays hidden until the teacher reveals it."""
    _progress(dataset)
    number = lesson.choose_part(1)
    if number == lesson.RECAP:
        notebooks = classroom.class_notebooks(dataset)
        basis = Basis(dataset.version, labels)
        made = [each for notebook in notebooks for each in notebook.guesses]
        made.sort(key=lambda each: each.asked_on == basis)
        lesson.list_learned({each.step: each for each in made if each.step != STEPS[0].name})
    else:
        with explained():
            _question(STEPS[number - 1], Material(dataset, labels))
    with st.container(horizontal=True, vertical_alignment="center"):
        lesson.onward(number)
        with st.popover("Start a new class", type="tertiary"):
            erase = classroom.forget_class
            st.button("Erase every student's answers", on_click=erase, args=(dataset,))


@st.fragment(run_every=3)
def _progress(dataset: Dataset) -> None:
    """Count the students. When the class opens other data or labels, the sidebar follows it."""
    found = classroom.current_class(dataset)
    if found and found != st.session_state.get("class followed"):
        st.session_state["class followed"] = found
        sidebar.choose(*found)
        st.rerun()
    notebooks = classroom.class_notebooks(dataset)
    finished = sum(STEPS[-1].name in each.latest for each in notebooks)
    begun = counted(len(notebooks), "student has", "students have")
    say(f"{begun} begun, and {finished:,} finished.", "finding")


def _question(step: Step, material: Material) -> None:
    question, guesses = st.container(key="projected"), st.container()
    shown = st.toggle("Reveal the answer", **widgets.kept(f"reveal-{step.name}"))
    with guesses:  # They are shown even if the step can no longer be computed.
        _guesses(step, material.dataset, shown)
    if riddle := lesson.riddle_of(step, material):
        with question:
            say(riddle.question, "finding")
        if shown and riddle.learned:
            say(f"{riddle.finding} {riddle.learned}", "success")
            lesson.VIEWS[step.name](material)
        if shown:
            say(step.discussion)


@st.fragment(run_every=3)
def _guesses(step: Step, dataset: Dataset, is_revealed: bool) -> None:
    """Draw the class's guesses. Those made on other versions or labels have rows of their own."""
    notebooks: list[Notebook] = classroom.class_notebooks(dataset)
    rows: dict[str, list[Guess]] = defaultdict(list)
    for each in (each for notebook in notebooks for each in notebook.guesses):
        if each.step == step.name:
            rows[str(each.asked_on)].append(each)
    guessed = sum(step.name in notebook.latest for notebook in notebooks)
    said = f"{counted(guessed, 'student has', 'students have')} guessed."
    if rows and is_revealed:
        most = max(rows.values(), key=len)
        answer = fmean(each.answer for each in most)
        middle = how_close(median(each.guess for each in most), answer, "The median guess")
        mean = "mean " if step is STEPS[0] else ""  # There each student has an answer of their own.
        said += f" The {mean}answer is {percent(answer, 0)}. {middle}"
    say(said, "heading")
    if rows:
        widgets.chart(charts.guesses(rows, is_revealed), "the class's guesses")
