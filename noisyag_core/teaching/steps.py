"""The lesson's steps. Each poses a question whose answer is a share, computed from the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.annotators import AnnotatorsResult, analyse_annotators
from noisyag_core.analysis.dependence import DependenceResult, analyse_dependence
from noisyag_core.analysis.noise import NoiseResult, analyse_noise
from noisyag_core.analysis.playground import NEAR, Playground, near_a_border
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import label_set, phrase
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs.cells import Cell
from noisyag_core.runs.compare import difference
from noisyag_core.runs.run import Run
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import Interval, checks_needed
from noisyag_core.teaching import models
from noisyag_core.teaching.tasks import Answer, Exercise, SpotCheck, Task, exercise, spot_check
from noisyag_core.wording import percent, points, quoted


@dataclass(frozen=True)
class Material:
    """What the steps draw on. Each part is computed when a step first asks for it.

    Attributes:
        student_seed: The seed of the student's own sample of labels.
        answers: What the student has said in the two tasks.
    """

    dataset: Dataset
    labels: str
    student_seed: int = 0
    answers: Sequence[Answer] = ()

    @cached_property
    def annotators(self) -> AnnotatorsResult:
        return analyse_annotators(self.dataset, groups=True)

    @cached_property
    def exercise(self) -> Exercise:
        return exercise(label_set(self.dataset, self.labels), self.answers)

    @cached_property
    def spot_check(self) -> SpotCheck:
        return spot_check(self.noise.label_set, self.answers, self.student_seed)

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
    def playground(self) -> Playground:
        need_texts(self.dataset, "This step")
        if not gold_suffices(self.dataset):
            raise InputError("This step needs gold on most items, to know where the borders lie.")
        return Playground(self.noise)

    @cached_property
    def runs(self) -> dict[str, list[Run]]:
        """The runs of each role that `models.configs` names, with one for each seed."""
        return models.runs_for(self.dataset, self.noise.label_set.name)

    @property
    def unfinished(self) -> list[Run]:
        return [run for runs in self.runs.values() for run in runs if run.status != "done"]

    @cached_property
    def cells(self) -> dict[str, Cell]:
        """The finished runs of each role, if a test set with gold can rank them."""
        cells = {role: Cell.of(runs) for role, runs in self.runs.items()}
        if not len(cells["given"].scores):
            raise InputError(messages.compare.no_test_set())
        if not cells["given"].can_be_ranked:
            raise InputError(messages.compare.not_gold())
        return cells

    @cached_property
    def held_out(self) -> pd.DataFrame:
        """A row for each text that a seed held out from training, and that has gold.

        The columns are classes: its `gold` and its `label`, and what that seed's `given` and
        `clean` models predict.
        """
        if "clean" not in self.runs:
            raise InputError("This step needs gold on most items, to train a model on it.")
        dataset, tables = self.dataset, []
        for given, clean in zip(self.runs["given"], self.runs["clean"], strict=True):
            rows = np.intersect1d(given.plan.validation, clean.plan.validation)
            classes = {
                "gold": dataset.gold,
                "label": given.plan.labels,
                "given": given.predicted_classes(dataset),
                "clean": clean.predicted_classes(dataset),
            }
            tables.append(pd.DataFrame({name: each[rows] for name, each in classes.items()}, rows))
        if not len(table := pd.concat(tables).groupby(level=0).first().query(f"gold != {NONE}")):
            raise InputError("This step needs more texts, so that some can be held out.")
        return table


@dataclass(frozen=True)
class Riddle:
    """A step's question on one dataset and label set, and what its answer shows.

    Attributes:
        finding: The answer in words, with its evidence.
        learned: What it shows, in a sentence that can be read alone.
        is_clear: False where the step looks for an effect, and luck could explain what it found.
        page: The page that has more on it.
        runs: The runs that this page should open.
    """

    question: str
    answer: float
    finding: str
    learned: str
    page: str
    is_clear: bool = True
    runs: Sequence[Run] = ()


@dataclass(frozen=True)
class Step:
    """One step of the lesson. No step's answer or view gives a later one's away.

    Attributes:
        opening: Sets the scene, before the question.
        discussion: Says what to try or to talk about, after the answer.
        trains: Whether it waits for the lesson's runs.
        task: Gives what the student does before the guess.
    """

    name: str
    title: str
    minutes: int
    riddle: Callable[[Material], Riddle]
    opening: str
    discussion: str
    trains: bool = False
    task: Callable[[Material], Task] | None = None


def how_close(guess: float, answer: float, whose: str = "Your guess") -> str:
    off = round(100 * guess) - round(100 * answer)
    how = "close" if abs(off) <= 3 else f"{abs(off)} points too {'high' if off > 0 else 'low'}"
    return f"{whose} of {percent(guess, 0)} was {how}."


def _sign(gap: Interval, against: float = 0.0) -> int:
    """Return 1 or -1 if the whole interval lies above or below a value, and otherwise 0."""
    return int(gap.low > against) - int(gap.high < against)


def _own_labels(material: Material) -> Riddle:
    """Without a student's answers, as on the teacher's screen, there is only the question."""
    task = material.exercise
    question = f"On what share of the texts does your label match {task.truth}?"
    if task.truth == "gold":
        question = f"Gold is the class that a text really has. {question}"
    if not len(right := task.is_right):
        return Riddle(question, np.nan, "", "", "explore")
    learned = f"Your own labels matched {task.truth} on {right.sum()} of {len(right)} texts."
    return Riddle(question, right.mean(), "", learned, "explore")


def _agreement(material: Material) -> Riddle:
    agreed = material.annotators.agreement.figures["observed_agreement"]
    if agreed is None:
        return _agreement_with_gold(material)
    return Riddle(
        f"Two annotators each put one text into one of {len(material.dataset.classes)} classes. "
        "How often do they agree?",
        agreed,
        "",
        f"Two labels for one text agree {percent(agreed, 0)} of the time.",
        "annotators",
    )


def _agreement_with_gold(material: Material) -> Riddle:
    """With one label for each item, the only second opinion is the true class."""
    shares = material.noise.shares.diagonal()
    code, basis = int(np.nanargmin(shares)), material.noise.label_set.truth.name
    return Riddle(
        f"Here each text has one label, and its true class is from {basis}. How often do the two "
        "agree in the hardest class?",
        shares[code],
        "",
        f"Labels are right {percent(shares[code], 0)} of the time in the hardest class, "
        f"{quoted(material.dataset.classes[code])}, and {percent(np.nanmax(shares), 0)} in the "
        "easiest.",
        "noise",
    )


def _rate(material: Material) -> Riddle:
    task, rate = material.spot_check, material.noise.rate or 0.0
    return Riddle(
        f"What share of all the labels in {phrase(material.labels)} is wrong?",
        rate,
        task.finding(rate) if task.answered else "",
        f"Of these labels, {percent(rate)} are wrong. About "
        f"{checks_needed(rate, len(task.order)):,} random checks would measure that to ±5 points.",
        "noise",
    )


def _borders(material: Material) -> Riddle:
    own = material.playground.own
    share, mistakes = near_a_border(own.label_set), own.counts.sum() - own.counts.trace()
    sign = _sign(Interval.wilson(share * mistakes, mistakes), against=NEAR)
    return Riddle(
        f"Take the {percent(NEAR, 0)} of each class's texts that lie nearest to another class. "
        "What share of all the mistakes is among them?",
        share,
        f"Random flips would put {percent(NEAR, 0)} there.",
        messages.lesson.borders(share, NEAR, sign),
        "noise",
        bool(sign),
    )


def _topics(material: Material) -> Riddle:
    result = material.dependence
    if not (result.words and result.words.patterns and result.words.basis == "gold"):
        raise InputError(f"This step needs a pattern of words that gold shows. {result.finding}")
    pattern = result.words.patterns[0]
    true, label = (quoted(material.dataset.classes[c]) for c in (pattern.code, pattern.label))
    twins = (result.twin_labels[pattern.rows] == pattern.label).mean()
    return Riddle(
        f"Of the {true} texts, {percent(pattern.usual, 0)} are labelled {label}. What share is, of "
        f"those with words such as {quoted(pattern.first_words)}?",
        pattern.rate,
        f"It is {percent(pattern.rate, 0)}, against {percent(twins, 0)} in the synthetic twin.",
        result.finding,
        "dependence",
    )


def _gap(first: Cell, second: Cell) -> tuple[Interval, str]:
    """Return the first cell's test accuracy less the second's, and a sentence that gives it."""
    found = difference(first, second)
    # The gap is that of the two scores as they are printed, so that a student can check it.
    ours, theirs = (round(100 * float(c.scores.mean()), 1) / 100 for c in (first, second))
    gap = Interval(ours - theirs, *found.interval or (-1.0, 1.0))
    return gap, (
        f"It scores {percent(ours)}. Over {found.seeds} seeds and "
        f"{len(first.first.plan.test):,} test texts, the gap is {points(gap)}."
    )


def _harm(material: Material) -> Riddle:
    cells = material.cells
    given, twin = cells["given"], cells["twin"]
    gap, finding = _gap(given, twin)
    clean = f" On gold, it scores {percent(c.scores.mean())}." if (c := cells.get("clean")) else ""
    return Riddle(
        f"Trained on the synthetic twin, {given.model} scores {percent(twin.scores.mean())} on "
        f"clean test texts.{clean} What does it score when trained on {phrase(material.labels)}?",
        given.scores.mean(),
        finding,
        messages.lesson.harm(gap.value, _sign(gap)),
        "compare",
        bool(_sign(gap)),
    )


def _memory(material: Material) -> Riddle:
    """The figures are those of the first seed, whose run the step plays back."""
    runs = [material.runs[role][0] for role in ("given", "twin")]
    shares = [sets.shares["set6"] for run in runs if (sets := run.sets())]
    if len(shares) < 2 or any(each.value is None for each in shares):
        raise InputError("This step needs validation texts whose labels are known to be wrong.")
    given, twin = (Interval(*np.array(each[:3])) for each in shares)
    sign = _sign(given.minus(twin))
    return Riddle(
        "Take wrongly labelled texts that a model has never seen. In the twin, the model gives "
        f"{percent(twin.value, 0)} of them that same wrong label. How often does that happen in "
        f"{phrase(material.labels)}?",
        given.value,
        f"The model that the run kept does so with {percent(given.value, 0)} of "
        f"{shares[0].items:,} texts. At other steps of the replay below, the share differs.",
        messages.lesson.memory(given.value, twin.value, sign),
        "replay",
        sign > 0,
        runs[:1],
    )


def scores_on(held_out: pd.DataFrame) -> pd.DataFrame:
    """Score the `given` and the `clean` model (the rows) against `gold` and `label` (columns)."""
    predicted = held_out[["given", "clean"]]
    return pd.DataFrame({k: predicted.eq(held_out[k], axis=0).mean() for k in ("gold", "label")})


def _testing(material: Material) -> Riddle:
    """The flattery is the given model's lead against the labels, less its lead against gold.

    Each text adds between -2 and 2 to it, and an exact sign test on those terms decides.
    """
    from scipy.stats import binom

    table = material.held_out
    (given_by_gold, given), (clean_by_gold, clean) = scores_on(table).to_numpy()
    by_gold, by_label = (
        (table["given"] == table[key]).astype(int) - (table["clean"] == table[key])
        for key in ("gold", "label")
    )
    terms = by_label - by_gold
    is_clear = bool(binom.cdf((terms < 0).sum(), (terms != 0).sum(), 0.5) <= 0.025)
    return Riddle(
        f"The test texts have only gold, so take {len(table):,} other texts that have a label too, "
        "and that were held out from training. Against their labels, the model trained on gold "
        f"scores {percent(clean, 0)}. What does the one trained on the labels score?",
        given,
        f"It scores {percent(given, 0)}. Against gold it has {percent(given_by_gold, 0)}, and the "
        f"other {percent(clean_by_gold, 0)}. These are other texts than in step 6, so the scores "
        "can differ from those.",
        messages.lesson.flattery(terms.mean(), int(is_clear)),
        "train",
        is_clear,
        [material.runs[role][0] for role in ("given", "clean")],
    )


def _checking(material: Material) -> Riddle:
    given, guided = material.cells["given"], material.cells["guided"]
    if not guided.used_gold:
        raise InputError("This step needs some items with gold, and the dataset has none.")
    gap, finding = _gap(guided, given)
    checked = f"{guided.first.config.trusted:,} random labels"
    return Riddle(
        f"On the test texts, the model scores {percent(given.scores.mean())}. Now someone checks "
        f"{checked}, and it learns from those where the others go wrong. What does it score?",
        guided.scores.mean(),
        finding,
        messages.lesson.checking(checked, gap.value, _sign(gap)),
        "compare",
        bool(_sign(gap)),
    )


STEPS = (
    Step(
        "labelling", "Your turn", 7, _own_labels,
        "A model learns from labels, and people make the labels. Try it: work alone and quickly, "
        "as a paid annotator would.",
        "Find a neighbour who missed the same text as you. Did you choose the same wrong class? "
        "Would you defend it?",
        task=lambda material: material.exercise,
    ),
    Step(
        "agreement", "Annotators disagree", 3, _agreement,
        "Before we blame a model, let us ask how far the labels that it gets can be relied on.",
        "Which class is the hardest to label? What makes it so?",
    ),
    Step(
        "rate", "How wrong are the labels?", 7, _rate,
        "Training takes one label for each text. A project of your own has no gold, but you can "
        "check a few labels, drawn at random.",
        "Your neighbour drew other texts, so compare your estimates. To halve an interval takes "
        "four times the checks.",
        task=lambda material: material.spot_check,
    ),
    Step(
        "borders", "Noise made by a program", 5, _borders,
        "Most research on noisy labels flips clean ones at random. Is that where labels go wrong?",
        "At 0 the slider flips texts at random: that is the synthetic twin. Raise it, and the "
        "mistakes move to the borders. The matrix, which counts each kind of mistake, hardly "
        "moves.",
    ),
    Step(
        "topics", "Mistakes have topics", 4, _topics,
        "The twin has as many mistakes of each kind as the given labels, but on texts picked at "
        "random. Could you tell the two apart?",
        "Click a bar and read its texts. If mistakes ignored the text, as the twin's do, each bar "
        "would be nearly all grey.",
    ),
    Step(
        "harm", "Which noise hurts more?", 5, _harm,
        "We train one model twice, on the given labels and on their twin. Both have the same share "
        "of wrong labels.",
        "Random mistakes contradict each other, so a model can average them away. Mistakes that "
        "follow the text agree with each other. How much that costs depends on the model.",
        trains=True,
    ),
    Step(
        "memory", "Memorised, or learned?", 5, _memory,
        "A model can repeat a wrong label because it has memorised that one text, or because "
        "something in the text leads to it. Unseen texts tell which.",
        "Play the run. The mistakes that it has seen (Set3) can grow by memory alone. Those that "
        "it has not seen (Set6) cannot.",
        trains=True,
    ),
    Step(
        "testing", "A noisy test set", 4, _testing,
        "So far every model was scored against gold. Real projects seldom have that: their test "
        "labels come from the same annotators as their training labels.",
        "Which of the two models would you pick, if you had only the labels? To choose safely, "
        "check the texts on which they differ.",
        trains=True,
    ),
    Step(
        "checking", "A few checked labels help", 5, _checking,
        "From the noisy labels alone, a consistent mistake looks like the truth. It takes "
        "knowledge from outside to tell them apart. How much?",
        "Where mistakes follow a topic, one checked text can speak for its neighbours. How many "
        "labels could you afford to check in a project of your own?",
        trains=True,
    ),
)  # fmt: skip


def doubts(material: Material) -> dict[int, str]:
    """Return why a step will not be clear, by its number. The steps that will be are left out."""
    found = {}
    for number, step in enumerate(STEPS, 1):
        try:
            if step.trains and material.unfinished:
                raise InputError("Its models have not finished training.")
            if not (riddle := step.riddle(material)).is_clear:
                found[number] = f"{riddle.learned} {riddle.finding}"
        except InputError as error:
            found[number] = str(error)
    return found
