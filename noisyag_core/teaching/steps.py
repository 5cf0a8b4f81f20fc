"""The lesson's steps. Each poses a question whose answer is a share, computed from the data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from noisyag_core.analysis.annotators import AnnotatorsResult, analyse_annotators
from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.analysis.noise import NoiseResult, analyse_noise
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import phrase
from noisyag_core.runs.compare import Cell, difference
from noisyag_core.runs.gain import gain_on_test
from noisyag_core.stats.counts import row_shares
from noisyag_core.teaching.exercise import Exercise, exercise
from noisyag_core.teaching.models import Models, models_for
from noisyag_core.teaching.spot_check import SpotCheck, spot_check
from noisyag_core.wording import percent, quoted


@dataclass(frozen=True)
class Material:
    """What the steps draw on. Each part is computed when a step first asks for it."""

    dataset: Dataset
    labels: str
    student_seed: int = 0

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


Task: TypeAlias = Exercise | SpotCheck


@dataclass(frozen=True)
class Riddle:
    """With a `task`, the answer and the finding come from the student's own work."""

    question: str
    answer: float = np.nan
    finding: str = ""
    task: Task | None = None


@dataclass(frozen=True)
class Step:
    """`opening` sets the scene and `moral` ends it. `page` has more on the subject."""

    name: str
    title: str
    minutes: int
    page: str
    riddle: Callable[[Material], Riddle]
    opening: str
    moral: str
    trains: bool = False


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
    return Riddle(question, agreed, result.finding)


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
    task = material.exercise
    question = f"You are about to label {len(task.rows)} texts. What share will you get right?"
    return Riddle(question, task=task)


def _estimating(material: Material) -> Riddle:
    task = material.spot_check
    return Riddle(
        f"You are about to check {len(task.texts)} labels of {phrase(material.labels)}, drawn at "
        "random. What share will you find wrong?",
        task=task,
    )


def _rate(material: Material) -> Riddle:
    noise, name = material.noise, phrase(material.labels)
    return Riddle(f"What share of the labels in {name} is wrong?", noise.rate or 0.0, noise.finding)


def _shape(material: Material) -> Riddle:
    counts = material.noise.counts
    wrong, kinds = counts * (1 - np.eye(len(counts))), len(counts) * (len(counts) - 1)
    share = float(wrong.max() / wrong.sum())
    return Riddle(
        f"There are {kinds:,} ways to put one class in place of another. What share of all the "
        "mistakes is of the commonest kind?",
        share,
        f"One kind makes up {percent(share, 0)} of the mistakes. Uniform noise would give each "
        f"kind {percent(1 / kinds, 0)}.",
    )


def _topics(material: Material) -> Riddle:
    result = material.dependence
    if not (codes := result.strongest(1)):
        raise InputError(result.finding)
    (code,), table = codes, result.tables[codes[0]]
    worst, twins = (
        float(1 - np.nanmin(row_shares(tables[code])[:, code]))
        for tables in (result.tables, result.twin_tables)
    )
    return Riddle(
        f"Of the {quoted(material.dataset.classes[code])} texts, "
        f"{percent(1 - table[:, code].sum() / table.sum(), 0)} have a wrong label. Sort them into "
        f"{len(table)} topics. What share is wrong in the worst topic?",
        worst,
        f"In the worst topic, {percent(worst, 0)} are wrong, against {percent(twins, 0)} in the "
        f"synthetic twin's. {result.finding}",
    )


def _test(cell: Cell) -> float:
    if not len(cell.scores):
        raise InputError(
            "This step needs a test file, or 500 items with gold. The data has neither."
        )
    return cell.scores.mean()


def _compared(first: Cell, second: Cell, other: str) -> str:
    """The gap with its interval: over the seeds, or for one seed over the test items."""
    gap = difference(first, second)
    (low, high), over = gap.interval or (0, 0), f"{gap.seeds} seeds"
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
        "agreement", "Annotators disagree", 4, "annotators", _agreement,
        "A model learns from labels, and people make the labels. Before we blame a model, let us "
        "ask how often two people would even give it the same answer.",
        "Each row is a true class, and shows where its labels went. Are the mistakes spread "
        "evenly, or do they gather in a few cells?",
    ),
    Step(
        "labelling", "Your turn", 7, "annotators", _own_labels,
        "Is that carelessness, or is the task harder than it looks? Work alone and quickly, as a "
        "paid annotator would.",
        "Find a neighbour who missed the same text as you. Did you choose the same wrong class? "
        "Would you defend it?",
    ),
    Step(
        "rate", "From votes to labels", 3, "noise", _rate,
        "Training takes one label for each text, usually the majority's. A vote cancels the "
        "mistakes that people make separately, but not those that they share.",
        "The best case takes a right label wherever anyone gave one, so no way of choosing among "
        "the votes can beat it. The worst case takes any wrong label.",
    ),
    Step(
        "shape", "Noise made by a program", 4, "noise", _shape,
        "Most research on noisy labels flips clean ones at random. Does that look like what "
        "people do?",
        "Move the slider. No rate makes uniform or single-flip noise lopsided. Only one kind "
        "copies the given matrix, so we call it the synthetic twin.",
    ),
    Step(
        "topics", "Mistakes have topics", 5, "dependence", _topics,
        "The twin has as many mistakes of each kind as the given labels, but on texts picked at "
        "random. Could you tell the two apart?",
        "Click a cell and read its texts. If mistakes ignored the text, the rows of a panel would "
        "all look alike, as the twin's do.",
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
        "memory", "Memorised, or learned?", 6, "replay", _memory,
        "A model can repeat a wrong label because it has memorised that one text, or because it "
        "has learned the rule behind the mistake. Unseen texts tell which.",
        "Play the run. Set3, the mistakes that it has seen, can grow by memory alone. Set6, those "
        "that it has not, grows only by learning. If that starts high, stopping early cannot help.",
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
    Step(
        "estimating", "How wrong are your labels?", 6, "review", _estimating,
        "A project of your own has no gold to count its mistakes against. But you can check a few "
        "labels, if you draw them at random and not because they look odd.",
        "Your neighbour drew other texts, so compare your estimates. To halve an interval takes "
        "four times the checks. A rate without its interval says little.",
    ),
)  # fmt: skip
