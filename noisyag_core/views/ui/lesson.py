"""A student's way through the lesson, the view that answers each step, and the teacher's view."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import streamlit as st

from noisyag_core.analysis.noise import coverage, given_noise
from noisyag_core.analysis.playground import near_a_border
from noisyag_core.data.dataset import Dataset
from noisyag_core.teaching import classroom
from noisyag_core.teaching.classroom import Notebook
from noisyag_core.teaching.steps import STEPS, Material, Step, Task, verdict
from noisyag_core.views.charts import annotators, lesson, noise
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.ui import (
    navigation,
    noise_views,
    pattern_views,
    replay_view,
    tables,
    visitor,
    widgets,
)
from noisyag_core.views.ui.text import literal, notes, say
from noisyag_core.wording import counted, percent, shortened

RECAP = len(STEPS) + 1
_MOST_BUTTONS = 12


def _own_misses(material: Material) -> None:
    if len(misses := material.exercise.misses(np.array(material.answers))):
        tables.show(misses, height="content")


def _agreement(material: Material) -> None:
    result = material.annotators
    if not result.agreement.items:
        widgets.chart(noise.class_sizes(material.noise), "classes")
    elif bar := widgets.clickable(annotators.consistency(result), "consistency"):
        heading = f"{material.dataset.classes[bar[0]]}, score {bar[1]:g}"
        tables.texts(heading, result.items(*bar), "consistency")


def _rate(material: Material) -> None:
    found = material.spot_check.estimates(np.array(material.answers))
    widgets.chart(
        lesson.estimates(found, material.noise.rate or 0.0), "estimates of the error rate"
    )
    notes(
        ["The dotted line is the measured rate. Below, each row shows where a class's labels went."]
    )
    results = given_noise(material.dataset, material.labels, 0)
    shown = most_confused(material.noise.counts)
    if cell := widgets.clickable(noise.matrices(results, shown), "given"):
        noise_views.read(results[cell[0]], "cell", [shown[cell[1]], shown[cell[2]]])
    notes([coverage(results), "Click a cell to read its texts."])


@st.fragment
def _borders(material: Material) -> None:
    playground = material.playground
    strength = noise_views.strength_slider(playground, 0.0)
    result = playground.noise(material.noise.rate_to_start_from, strength)
    say(f"Near a border: {percent(near_a_border(result.label_set), 0)} of the simulated mistakes.")
    flips = {"map of the flips": noise.flips(playground.points(result))}
    noise_views.with_matrix(result, most_confused(playground.confusions), flips)


def _topics(material: Material) -> None:
    if words := material.dependence.words:
        pattern_views.browse(words)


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


def _testing(material: Material) -> None:
    widgets.chart(lesson.noisy_test(material.on_noisy_test), "scores on a noisy test set")


VIEWS: dict[str, Callable[[Material], None]] = {
    "labelling": _own_misses,
    "agreement": _agreement,
    "rate": _rate,
    "borders": _borders,
    "topics": _topics,
    "harm": _harm,
    "memory": _memory,
    "testing": _testing,
    "checking": _checking,
}


@dataclass
class Student:
    """This visitor's notebook. Each change is saved at once, so it outlives the server."""

    path: Path
    notebook: Notebook

    @classmethod
    def of(cls, dataset: Dataset, labels: str) -> "Student":
        path = classroom.notebook_path(dataset, labels, visitor.identify())
        return cls(path, Notebook.at(path))

    def go(self, number: int) -> None:
        """A bound widget would replace the browser's history entry. This adds one, for Back."""
        st.query_params["part"] = str(number)

    def choose_part(self) -> int:
        """Without a part in the URL, the one that the student was at."""
        numbers, notebook = {str(n): n for n in range(1, RECAP + 1)}, self.notebook
        number = numbers.get(st.query_params.get("part", ""), min(notebook.part, RECAP))
        if "part" not in st.query_params:
            self.go(number)  # So that Back finds this part, and not the student's latest.
        if number != notebook.part or not self.path.exists():
            notebook.part = number
            notebook.save(self.path)
        st.session_state["lesson step"] = number
        titles = {
            n: f"{n} ✓" if s.name in notebook.guesses else str(n) for n, s in enumerate(STEPS, 1)
        }
        st.segmented_control(
            "Step of the lesson",
            numbers.values(),
            format_func=lambda n: titles.get(n, "Recap"),
            required=True,
            key="lesson step",
            on_change=lambda: self.go(st.session_state["lesson step"]),
            label_visibility="collapsed",
        )
        return number

    def onward(self, number: int) -> None:
        with st.container(horizontal=True, vertical_alignment="center"):
            for label, target in (("Back", number - 1), ("Next step", number + 1)):
                if 1 <= target <= RECAP:
                    st.button(label, on_click=self.go, args=(target,))
            if number < RECAP and (step := STEPS[number - 1]).name in self.notebook.guesses:
                navigation.link(step.page, f"More on the {navigation.PAGES[step.page].title} page")
            with st.popover("Start again", type="tertiary"):
                st.button(
                    "Erase my answers in every step", on_click=Notebook().save, args=(self.path,)
                )

    def pose(self, step: Step, material: Material) -> None:
        notebook = self.notebook
        if step.task:
            task, chosen = step.task(material), notebook.chosen.setdefault(step.name, [])
            if len(chosen) < len(task.texts):
                self._ask(task, step.name, len(chosen))
                return
            material = replace(material, answers=tuple(chosen))
        with st.spinner("Working out the answer", show_time=True):
            riddle = step.riddle(material)
        say(riddle.question, "finding")
        if step.name in notebook.guesses:
            say(
                f"{verdict(notebook.guesses[step.name], riddle.answer)} {riddle.finding}", "success"
            )
            VIEWS[step.name](material)
            say(step.moral)
            return

        def guess() -> None:
            notebook.guesses.setdefault(step.name, st.session_state[slider] / 100)
            notebook.answers[step.name] = riddle.answer
            notebook.save(self.path)

        with st.form(f"guess {step.name}"):
            st.slider(
                "Your guess", 0, 100, 50, format="%d%%", key=(slider := f"slider {step.name}")
            )
            st.form_submit_button("Make my guess", type="primary", on_click=guess)

    def _ask(self, task: Task, name: str, number: int) -> None:
        """Each button is tied to its text, so a doubled click answers no other."""

        def choose(option: int | None) -> None:
            """`None` takes the last answer back."""
            chosen = self.notebook.chosen[name][:number]
            self.notebook.chosen[name] = chosen[:-1] if option is None else [*chosen, option]
            self.notebook.save(self.path)

        say(f"{task.request} Text {number + 1} of {len(task.texts)}.", "finding")
        with st.container(border=True):
            say(task.texts[number][:1500], "passage")
            if hint := task.hints[number]:
                say(hint, "heading")
        key, options = f"{name} {number}", range(len(task.options))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if len(options) > _MOST_BUTTONS:
                st.selectbox(
                    "Its class",
                    options,
                    None,
                    task.options.__getitem__,
                    key,
                    on_change=lambda: choose(st.session_state[key]),
                )
            for option in options if len(options) <= _MOST_BUTTONS else ():
                title = literal(shortened(task.options[option]))
                st.button(title, f"{key} {option}", on_click=choose, args=(option,), type="primary")
            if number:
                st.button("Undo", f"{key} undo", on_click=choose, args=(None,), type="tertiary")

    def recap(self) -> None:
        if (table := classroom.guesses_of([self.notebook])).empty:
            say("You have made no guess yet. Start at step 1.", "finding")
            return
        worst = table.loc[(table["guess"] - table["answer"]).abs().idxmax()]
        title = next(step.title for step in STEPS if step.name == worst["step"])
        say(
            f"Your biggest surprise was “{title}”. {verdict(worst['guess'], worst['answer'])}",
            "finding",
        )
        widgets.chart(lesson.guesses(table), "your guesses")


@st.fragment(run_every=5)
def class_view(dataset: Dataset, labels: str) -> None:
    """For the teacher to project. An answer shows only when asked for."""
    notebooks = classroom.class_notebooks(dataset, labels)
    table, finished = (
        classroom.guesses_of(notebooks),
        sum(len(n.guesses) == len(STEPS) for n in notebooks),
    )
    say(
        f"{counted(len(notebooks), 'student has', 'students have')} begun, and {finished:,} "
        "finished.",
        "finding",
    )
    is_revealed = st.toggle("Show the answers", **widgets.kept("answers"))
    if len(table):
        widgets.chart(
            lesson.guesses(table if is_revealed else table.assign(answer=np.nan)),
            "the class's guesses",
        )
        st.caption("A dot is one student's guess. In brackets: how many have finished the step.")
    with st.popover("Start a new class", type="tertiary"):
        st.button(
            "Erase every student's answers", on_click=classroom.forget_class, args=(dataset, labels)
        )
