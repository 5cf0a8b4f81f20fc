"""The lesson's steps. Each poses a question whose answer is a share, computed from the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from noisyag_core.analysis.annotators import AnnotatorsResult, analyse_annotators
from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.analysis.noise import NoiseResult, analyse_noise
from noisyag_core.analysis.playground import NEAR, Playground, near_a_border
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import phrase
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs.compare import Cell, difference
from noisyag_core.runs.gain import gain_on_test
from noisyag_core.stats.counts import NONE
from noisyag_core.teaching.models import Models, models_for
from noisyag_core.teaching.tasks import Exercise, SpotCheck, exercise, spot_check
from noisyag_core.wording import percent, quoted


@dataclass(frozen=True)
class Material:
    """What the steps draw on. Each part is computed when a step first asks for it.

    Attributes:
        answers: The student's, in the step's task.
    """

    dataset: Dataset
    labels: str
    student_seed: int = 0
    answers: tuple[int, ...] = ()

    @cached_property
    def annotators(self) -> AnnotatorsResult:
        return analyse_annotators(self.dataset, groups=True)

    @cached_property
    def exercise(self) -> Exercise:
        return exercise(self.dataset, self.labels)

    @cached_property
    def noise(self) -> NoiseResult:
        result = analyse_noise(self.dataset, self.labels)
        if not result.counts.any():
            raise InputError(
                "This step needs a measured error rate to hold your guess against. Add gold, or "
                "check some labels in Review."
            )
        if not result.rate:
            raise InputError(f"{result.finding} Choose other labels in the sidebar.")
        return result

    @cached_property
    def dependence(self) -> DependenceResult:
        return analyse_dependence(self.dataset, self.noise.label_set.name)

    @cached_property
    def models(self) -> Models:
        return models_for(self.dataset, self.noise.label_set.name)

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return self.models.over_seeds(self.dataset)

    @cached_property
    def spot_check(self) -> SpotCheck:
        return spot_check(self.noise, self.student_seed)

    @cached_property
    def playground(self) -> Playground:
        need_texts(self.dataset, "This step")
        if not gold_suffices(self.dataset):
            raise InputError("This step needs gold on most items, to know where the borders lie.")
        return Playground(self.noise)

    @cached_property
    def on_noisy_test(self) -> pd.DataFrame:
        """Two models on texts that neither trained on, against `gold` and against the `labels`."""
        if not (clean := self.models.clean):
            raise InputError("This step needs gold on most items, to train a model on it.")
        runs = {"given": self.models.given, "clean": clean}
        rows = np.intersect1d(self.models.given.plan.validation, clean.plan.validation)
        if not len(rows := rows[self.dataset.gold[rows] != NONE]):
            raise InputError("This step needs more texts, so that some can be held out.")
        keys = {"gold": self.dataset.gold[rows], "labels": self.noise.label_set.labels[rows]}
        predicted = {name: run.predicted_classes(self.dataset)[rows] for name, run in runs.items()}
        scores = {
            n: {m: (p == key).mean() for m, p in predicted.items()} for n, key in keys.items()
        }
        return pd.DataFrame(scores)


Task: TypeAlias = Exercise | SpotCheck


@dataclass(frozen=True)
class Riddle:
    question: str
    answer: float
    finding: str


@dataclass(frozen=True)
class Step:
    """`opening` sets the scene and `moral` ends it. `page` has more on the subject.

    A `task` comes before the guess. No step's answer or view gives a later one's away.
    """

    name: str
    title: str
    minutes: int
    page: str
    riddle: Callable[[Material], Riddle]
    opening: str
    moral: str
    trains: bool = False
    task: Callable[[Material], Task] | None = None


def verdict(guess: float, answer: float) -> str:
    points = round(100 * guess) - round(100 * answer)
    side = "high" if points > 0 else "low"
    how = "close" if abs(points) <= 3 else f"{abs(points)} points too {side}"
    return f"Your guess of {percent(guess, 0)} was {how}."


def _agreement(material: Material) -> Riddle:
    result = material.annotators
    agreed, classes = result.agreement.figures["observed_agreement"], len(material.dataset.classes)
    if agreed is None:
        return _agreement_with_gold(material)
    question = (
        f"Two people each put one text into one of {classes} classes. How often do they agree?"
    )
    return Riddle(
        question, agreed, f"Two labels for one text agree {percent(agreed, 0)} of the time."
    )


def _agreement_with_gold(material: Material) -> Riddle:
    """With one label an item, the only second opinion is the true class."""
    shares = material.noise.shares.diagonal()
    code, basis = int(np.nanargmin(shares)), material.noise.label_set.truth.name
    return Riddle(
        f"Here each text has one label, and its true class is from {basis}. How often do the two "
        "agree in the hardest class?",
        float(shares[code]),
        f"In {quoted(material.dataset.classes[code])} they agree {percent(shares[code], 0)} of the "
        f"time, and in the easiest class {percent(np.nanmax(shares), 0)}.",
    )


def _own_labels(material: Material) -> Riddle:
    task, answers = material.exercise, np.array(material.answers)
    question = "Gold is the class that careful experts gave a text. What share did you get right?"
    return Riddle(question, task.score(answers), task.finding(answers))


def _rate(material: Material) -> Riddle:
    finding = material.spot_check.finding(np.array(material.answers))
    question = f"What share of all the labels in {phrase(material.labels)} is wrong?"
    return Riddle(question, material.noise.rate or 0.0, finding)


def _borders(material: Material) -> Riddle:
    share = near_a_border(material.playground.own.label_set)
    return Riddle(
        f"Take the {percent(NEAR, 0)} of each class's texts that lie nearest to another class. "
        "What share of all the mistakes is among them?",
        share,
        f"They hold {percent(share, 0)} of the mistakes. Random flips would put "
        f"{percent(NEAR, 0)} there.",
    )


def _topics(material: Material) -> Riddle:
    result = material.dependence
    if not (result.words and result.words.patterns and result.words.basis == "gold"):
        raise InputError(f"This step needs a pattern of words that gold shows. {result.finding}")
    pattern = max(result.words.patterns[:8], key=lambda each: each.rate - each.usual)
    true, label = (quoted(material.dataset.classes[c]) for c in (pattern.code, pattern.label))
    twins = float((result.twin_labels[pattern.rows] == pattern.label).mean())
    return Riddle(
        f"Of the {true} texts, {percent(pattern.usual, 0)} are labelled {label}. What share is, of "
        f"those with words such as {quoted(pattern.first_words)}?",
        pattern.rate,
        f"It is {percent(pattern.rate, 0)}, against {percent(twins, 0)} in the synthetic twin. "
        f"{result.finding}",
    )


def _test(cell: Cell) -> float:
    if not len(cell.scores):
        raise InputError(
            "This step needs a test file, or 500 items with gold. The data has neither."
        )
    return cell.scores.mean()


def _compared(first: Cell, second: Cell, other: str) -> str:
    """Say the gap between two cells' accuracies, with its interval."""
    gap = difference(first, second)
    (low, high), over = gap.interval or (0, 0), f"{gap.seeds} seeds and the test items"
    if gap.interval is None:
        by_item = gain_on_test(second.runs[0], first.runs[0])
        low, high, over = by_item.low or 0, by_item.high or 0, "the test items of one seed"
    points = round(100 * _test(first), 1) - round(100 * _test(second), 1)
    side = f"{abs(points):.1f} points {'above' if points > 0 else 'below'}"
    meaning = "That is more than luck explains."
    if low <= 0 <= high:
        meaning = (
            "The interval holds zero, so this is within the noise: luck alone could make such a "
            "gap, and it shows neither model to be better."
        )
    return (
        f"{side if points else 'level with'} {other} (95% interval {100 * low:+.1f} to "
        f"{100 * high:+.1f}, over {over}). {meaning}"
    )


def _harm(material: Material) -> Riddle:
    cells, name = material.cells, phrase(material.labels)
    given, twin = cells["given"], cells["twin"]
    clean = f" With gold, it scores {percent(_test(cells['clean']))}." if "clean" in cells else ""
    score, gap = _test(given), _compared(given, twin, "the twin's model")
    return Riddle(
        f"Trained on the synthetic twin, {given.model} scores {percent(_test(twin))} on clean test "
        f"texts.{clean} What does it score when trained on {name}?",
        score,
        f"Trained on {name}, it scores {percent(score)}, which is {gap}",
    )


def _memory(material: Material) -> Riddle:
    given, twin = (run.scores["set6"] for run in material.models.runs[:2])
    if given is None or twin is None:
        raise InputError("This step needs validation texts whose labels are known to be wrong.")
    return Riddle(
        "Take wrongly labelled texts that the model has never seen. The twin's model gives "
        f"{percent(twin, 0)} of them that same wrong label. What share does the model trained on "
        f"{phrase(material.labels)} give it?",
        given,
        f"It makes {percent(given, 0)} of those mistakes by itself, against the twin's "
        f"{percent(twin, 0)}.",
    )


def _testing(material: Material) -> Riddle:
    (given_by_gold, given), (clean_by_gold, clean) = material.on_noisy_test.to_numpy()
    is_misled = (given > clean) != (given_by_gold > clean_by_gold)
    return Riddle(
        "Most test sets are labelled by the same people. Against their labels, the model trained "
        f"on gold scores {percent(clean, 0)}. What does the one trained on their labels score?",
        given,
        f"It scores {percent(given, 0)}, so these labels prefer the "
        f"{'worse' if is_misled else 'better'} model. Against gold, it has "
        f"{percent(given_by_gold, 0)} and the other {percent(clean_by_gold, 0)}.",
    )


def _checking(material: Material) -> Riddle:
    cells = material.cells
    given, guided = _test(cells["given"]), _test(cells["guided"])
    checked = cells["guided"].gold_used
    if checked == "none":
        raise InputError("This step needs some items with gold, and the dataset has none.")
    return Riddle(
        f"The model scores {percent(given)}. Now someone checks the labels of {checked}, and it "
        "learns from those where the others go wrong. What does it score?",
        guided,
        f"With {checked} checked, it scores {percent(guided)}, which is "
        + _compared(cells["guided"], cells["given"], "the plain model"),
    )


STEPS = (
    Step(
        "labelling", "Your turn", 7, "annotators", _own_labels,
        "A model learns from labels, and people make the labels. Try it: work alone and quickly, "
        "as a paid annotator would.",
        "Find a neighbour who missed the same text as you. Did you choose the same wrong class? "
        "Would you defend it?",
        task=lambda material: material.exercise,
    ),
    Step(
        "agreement", "Annotators disagree", 3, "annotators", _agreement,
        "Before we blame a model, let us ask how often two people would even give it the same "
        "answer.",
        "A text scores 1 if all its labels agree, and 0 if all differ. Which class do people find "
        "hardest?",
    ),
    Step(
        "rate", "How wrong are the labels?", 7, "review", _rate,
        "Training takes one label for each text, usually the majority's. A project of your own has "
        "no gold, but you can check a few labels, drawn at random.",
        "Your neighbour drew other texts, so compare your estimates. To halve an interval takes "
        "four times the checks. A vote cancels separate mistakes, but not shared ones.",
        task=lambda material: material.spot_check,
    ),
    Step(
        "borders", "Noise made by a program", 5, "noise", _borders,
        "Most research on noisy labels flips clean ones at random. Is that where people go wrong?",
        "At 0 the slider flips texts at random: that is the synthetic twin. Raise it until the "
        "mistakes gather as people's do. The matrix, which counts each kind of mistake, hardly "
        "moves.",
    ),
    Step(
        "topics", "Mistakes have topics", 4, "dependence", _topics,
        "The twin has as many mistakes of each kind as the given labels, but on texts picked at "
        "random. Could you tell the two apart?",
        "Click a bar and read its texts. If mistakes ignored the text, as the twin's do, each bar "
        "would be nearly all grey.",
    ),
    Step(
        "harm", "Which noise hurts more?", 5, "train", _harm,
        "We train one model twice, on the given labels and on their twin. Both have the same share "
        "of wrong labels.",
        "Random mistakes contradict each other, so a model can average them away. Mistakes that "
        "follow the text agree with each other. How much that costs depends on the model.",
        trains=True,
    ),
    Step(
        "memory", "Memorised, or learned?", 5, "replay", _memory,
        "A model can repeat a wrong label because it has memorised that one text, or because it "
        "has learned the rule behind the mistake. Unseen texts tell which.",
        "Play the run. Set3, the mistakes that it has seen, can grow by memory alone. Set6, those "
        "that it has not, grows only by learning. If that starts high, stopping early cannot help.",
        trains=True,
    ),
    Step(
        "testing", "A noisy test set", 4, "judges", _testing,
        "So far every model was scored against gold. Real projects seldom have that.",
        "A model that has learned people's mistakes is rewarded for repeating them. To choose "
        "between two models, check the texts on which they differ.",
        trains=True,
    ),
    Step(
        "checking", "A few checked labels help", 5, "compare", _checking,
        "From the noisy labels alone, a consistent mistake looks like the truth. It takes "
        "knowledge from outside to tell them apart. How much?",
        "Where mistakes follow a topic, one checked text can speak for its neighbours. A small "
        "gain takes many test items and seeds to show, so read the interval before the bars.",
        trains=True,
    ),
)  # fmt: skip
