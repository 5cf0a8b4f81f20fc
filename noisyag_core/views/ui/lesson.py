"""A student's way through the lesson, and the view that answers each step."""

from collections.abc import Callable, Container
from dataclasses import dataclass
from math import isclose
from pathlib import Path

import streamlit as st

from noisyag_core.analysis.noise import coverage, given_noise
from noisyag_core.analysis.playground import near_a_border
from noisyag_core.data.dataset import Dataset
from noisyag_core.teaching import classroom
from noisyag_core.teaching.classroom import Basis, Guess, Notebook
from noisyag_core.teaching.steps import STEPS, Material, Riddle, Step, how_close, scores_on
from noisyag_core.teaching.tasks import Answer, Task
from noisyag_core.views.charts import annotators, lesson, noise
from noisyag_core.views.charts.heatmaps import most_confused
from noisyag_core.views.ui import (
    navigation,
    noise_views,
    pattern_views,
    replay_view,
    run_views,
    tables,
    visitor,
    widgets,
)
from noisyag_core.views.ui.text import explained, literal, notes, say
from noisyag_core.wording import percent, shortened

RECAP = len(STEPS) + 1
_MOST_BUTTONS = 12
_UNREAD = "unread"
"""Starts the key of a button that appears under the finger, and so ignores taps for a moment."""


def _own_misses(material: Material) -> None:
    if len(misses := material.exercise.misses()):
        tables.show(misses, height="content")


def _agreement(material: Material) -> None:
    result = material.annotators
    if not result.agreement.items:
        widgets.chart(noise.class_sizes(material.noise), "classes")
        return
    notes(["A text scores 1 if all its labels agree, and 0 if all differ."])
    if bar := widgets.clickable(annotators.consistency(result), "consistency"):
        heading = f"{material.dataset.classes[bar[0]]}, score {bar[1]:g}"
        tables.texts(heading, result.items(*bar), "consistency")


def _rate(material: Material) -> None:
    if found := material.spot_check.estimates():
        widgets.chart(lesson.estimates(found, material.noise.rate or 0.0), "error rate")
    notes(["In the matrix, each row shows where a class's labels went."])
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
    notes(["A dot is one seed's run, and a bar is the mean of its dots."])


def _memory(material: Material) -> None:
    replay_view.draw(
        material.dataset, [material.runs[r][0] for r in ("given", "twin")], st.container()
    )


def _checking(material: Material) -> None:
    _accuracies(material, "given", "guided", "clean")


def _testing(material: Material) -> None:
    widgets.chart(lesson.noisy_test(scores_on(material.held_out)), "scores on a noisy test set")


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


def _go(number: int) -> None:
    """A bound widget would replace the browser's history entry. This adds one, for Back."""
    st.query_params["part"] = str(number)


def choose_part(start: int, finished: Container[str] = ()) -> int:
    """Draw the row of steps, and return the number that the URL holds, or else `start`."""
    numbers = {str(n): n for n in range(1, RECAP + 1)}
    number = numbers.get(st.query_params.get("part", ""), min(start, RECAP))
    if "part" not in st.query_params:
        _go(number)  # So that Back finds this part, and not the student's latest.
    st.session_state["lesson step"] = number
    titles = {n: f"{n} ✓" if s.name in finished else str(n) for n, s in enumerate(STEPS, 1)}
    st.segmented_control(
        "Step of the lesson",
        numbers.values(),
        format_func=lambda n: titles.get(n, "Recap"),
        required=True,
        key="lesson step",
        on_change=lambda: _go(st.session_state["lesson step"]),
        label_visibility="collapsed",
    )
    title = "What we learned" if number == RECAP else STEPS[number - 1].title
    st.subheader(title, anchor=False)
    return number


def onward(number: int) -> None:
    for label, target in (("Back", number - 1), ("Next step", number + 1)):
        if 1 <= target <= RECAP:
            st.button(label, f"{_UNREAD} {label} {number}", on_click=_go, args=(target,))


def riddle_of(step: Step, material: Material) -> Riddle | None:
    """Return a step's riddle. While its models train, show their progress and return None."""
    if step.trains and (unfinished := material.unfinished):
        say(f"This step waits for its models. Still to train: {len(unfinished)}.", "note")
        run_views.finished(unfinished[:1])
        return None
    with st.spinner("Working out the answer", show_time=True):
        return step.riddle(material)


@dataclass
class Student:
    """This visitor's notebook. Each change is saved at once, so it outlives the server."""

    path: Path
    notebook: Notebook
    material: Material
    basis: Basis

    @classmethod
    def of(cls, dataset: Dataset, labels: str) -> "Student":
        path = classroom.notebook_path(dataset, visitor.identify())
        notebook = Notebook.at(path)
        material = Material(dataset, labels, notebook.seed, notebook.answers)
        return cls(path, notebook, material, Basis(dataset.version, labels))

    def draw(self) -> None:
        notebook = self.notebook
        number = choose_part(notebook.part, notebook.latest)
        if (number, self.basis) != (notebook.part, notebook.asked_on):
            notebook.part, notebook.asked_on = number, self.basis
            notebook.save(self.path)
        if number == RECAP:
            self._recap()
        else:
            say(STEPS[number - 1].opening)
            with explained():
                self._pose(STEPS[number - 1])
        with st.container(horizontal=True, vertical_alignment="center"):
            onward(number)
            with st.popover("Start again", type="tertiary"):
                erase = Notebook().save
                st.button("Erase my answers in every step", on_click=erase, args=(self.path,))

    def _pose(self, step: Step) -> None:
        """Show the step's task, or its question, or the answer to the student's guess.

        A guess is never held against another question than the one that it was made on.
        """
        again = f"guess again {step.name} {self.basis}"
        made = [each for each in self.notebook.guesses if each.step == step.name]
        here = [each for each in made if each.asked_on == self.basis]
        if made and not here and again not in st.session_state:
            return self._recall(made[-1], again)
        if step.task and (task := step.task(self.material)).waiting:
            return self._ask(task)
        if not (riddle := riddle_of(step, self.material)):
            return None
        if here and isclose(here[-1].answer, riddle.answer):
            return self._reveal(step, riddle, here[-1].guess)
        if here and again not in st.session_state:  # Checks or better models changed the answer.
            return self._recall(here[-1], again)
        return self._take_guess(step, riddle)

    def _recall(self, old: Guess, again: str) -> None:
        say(old.question, "finding")
        said = f"{how_close(old.guess, old.answer)} The answer was {percent(old.answer, 0)}."
        say(f"{said} {old.learned}", "success")
        notes([f"You answered on {old.asked_on}. The data, labels or models have changed since."])
        st.button("Take this step again", on_click=st.session_state.update, args=({again: True},))

    def _reveal(self, step: Step, riddle: Riddle, guess: float) -> None:
        say(riddle.question, "finding")
        say(f"{how_close(guess, riddle.answer)} {riddle.finding} {riddle.learned}", "success")
        VIEWS[step.name](self.material)
        say(step.discussion)
        more = f"More on the {navigation.PAGES[riddle.page].title} page"
        navigation.link(riddle.page, more, runs=[run.id for run in riddle.runs])

    def _take_guess(self, step: Step, riddle: Riddle) -> None:
        def keep() -> None:
            made = Guess(
                step=step.name,
                asked_on=self.basis,
                guess=st.session_state[slider] / 100,
                answer=riddle.answer,
                question=riddle.question,
                learned=riddle.learned,
            )
            if made not in (notebook := Notebook.at(self.path)).guesses:
                notebook.guesses.append(made)
                notebook.save(self.path)

        say(riddle.question, "finding")
        with st.form(f"guess {step.name}"):
            slider, key = f"slider {step.name}", f"{_UNREAD} guess {step.name}"
            st.slider("Your guess", 0, 100, 50, format="%d%%", key=slider)
            st.form_submit_button("Make my guess", key=key, type="primary", on_click=keep)

    def _ask(self, task: Task) -> None:
        """Show a task's next text. Each button acts on the text that it was drawn for."""
        row, done = task.waiting[0], [*task.answered.values()]

        def choose(option: str) -> None:
            self._replace([task.answer(row, o) for o in task.options], task.answer(row, option))

        count = f"Text {len(done) + 1} of {len(done) + len(task.waiting)}."
        say(f"{task.request} {count}", "finding")
        with st.container(border=True):
            say(task.text(row)[:1500], "passage")
            if label := task.label(row):
                say(f"Label: {label}", "heading")
        key = f"{_UNREAD} {self.basis} {task.size} {row}"
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if len(task.options) > _MOST_BUTTONS:
                st.selectbox(
                    "Its class",
                    task.options,
                    None,
                    key=key,
                    on_change=lambda: choose(st.session_state[key]),
                )
            else:
                for n, option in enumerate(task.options):
                    title = literal(shortened(option))
                    st.button(title, f"{key} {n}", on_click=choose, args=(option,), type="primary")
            if done:
                undo = f"{key} undo"
                st.button("Undo", undo, on_click=self._replace, args=(done[-1:],), type="tertiary")

    def _replace(self, old: list[Answer], *new: Answer) -> None:
        """Change some answers. The file is read again, since another tab may have written to it."""
        notebook = Notebook.at(self.path)
        notebook.answers = [*(each for each in notebook.answers if each not in old), *new]
        notebook.save(self.path)

    def _recap(self) -> None:
        if not (latest := self.notebook.latest):
            say("You have made no guess yet. Start at step 1.", "finding")
            return
        worst = max(latest.values(), key=lambda each: abs(each.guess - each.answer))
        title = next(step.title for step in STEPS if step.name == worst.step)
        say(
            f"Your biggest surprise was “{title}”. {how_close(worst.guess, worst.answer)}",
            "finding",
        )
        list_learned(latest)
        with st.expander("Your guesses beside the answers"):
            rows = {step.title: [latest[step.name]] for step in STEPS if step.name in latest}
            widgets.chart(lesson.guesses(rows), "your guesses")


def list_learned(guesses: dict[str, Guess]) -> None:
    """List what each step showed, from a guess for each finished step, by the step's name."""
    for number, step in enumerate(STEPS, 1):
        if each := guesses.get(step.name):
            said = each.learned or f"{step.title}: the answer was {percent(each.answer, 0)}."
            say(f"{number}. {said}", "passage")
