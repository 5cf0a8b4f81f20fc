"""Verdicts on runs. No model is trained: each run's predictions are simulated."""

from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.metrics import f1_score

from benchmarks.verdicts import case
from noisyag_core import messages
from noisyag_core.runs import compare, sent
from noisyag_core.runs.cells import Cell, paper_table
from noisyag_core.runs.listing import plain_config
from noisyag_core.runs.run import Run, memorisation_onset
from noisyag_core.teaching.replay import GOLD, Replay
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.sets import Known, SetScores


@dataclass(frozen=True, eq=False)
class Simulated(Run):
    """A finished run whose test predictions are given. Nothing of it is stored."""

    settings: TrainConfig
    gold: np.ndarray
    predicted: np.ndarray
    facts_of_record: dict[str, Any] = field(default_factory=dict)
    status = "done"

    @property
    def config(self) -> TrainConfig:
        return self.settings

    @property
    def record(self) -> Any:
        usual = {"test_is_gold": True, "gold_used": "none", "selected_on": "noisy validation"}
        usual |= {"cell": self.settings.method, "review": "", "address": "simulated", "notes": []}
        return SimpleNamespace(**usual | self.facts_of_record)

    @property
    def plan(self) -> Any:
        return SimpleNamespace(test=np.arange(len(self.gold)), test_gold=np.zeros(0))

    def predictions(self) -> pd.DataFrame:
        return pd.DataFrame({"gold": self.gold, "predicted": self.predicted})

    def result(self) -> dict[str, float]:
        found = {"test": float(np.mean(self.gold == self.predicted))}
        if self.facts_of_record.get("with_f1"):
            found["macro_f1"] = f1_score(self.gold, self.predicted, average="macro")
        return found


class HeldOut:
    """Simulated test items, some of which are hard for every model and some for one method.

    A method's seeds share 90% of what makes an item hard for it, as seeds of a linear model do.
    """

    def __init__(
        self, seed: int, items: int = 2000, shares: tuple[float, ...] = (0.25,) * 4
    ) -> None:
        self.rng, self.classes = np.random.default_rng(seed), len(shares)
        self.gold = self.rng.choice(self.classes, items, p=shares)
        self.hardness = self.rng.normal(size=items)

    def runs(
        self,
        method: str | TrainConfig,
        accuracy: float,
        seeds: int = 3,
        spread: float = 0.002,
        **record: Any,
    ) -> list[Run]:
        """Return runs with this true mean accuracy, which varies over seeds by `spread`."""
        if isinstance(config := method, str):
            config = TrainConfig(data="simulated", labels="med", method=method)
        items, found = len(self.gold), []
        shared = 0.7**0.5 * self.hardness + 0.2**0.5 * self.rng.normal(size=items)
        for seed in range(seeds):
            limit = norm.ppf(np.clip(self.rng.normal(accuracy, spread), 0.01, 0.99))
            wrong = shared + 0.1**0.5 * self.rng.normal(size=items) > limit
            predicted = (
                self.gold + wrong * self.rng.integers(1, self.classes, items)
            ) % self.classes
            found.append(
                Simulated(uuid4().hex, config.replace(seed=seed), self.gold, predicted, record)
            )
        return found

    def cell(self, *arguments: Any, **options: Any) -> Cell:
        return Cell.of(self.runs(*arguments, **options))


def _names_a_winner(*cells: Cell, metric: str = "test") -> bool:
    return " beats " in compare.verdicts(cells, "med", metric)[0]


winner = partial(case, messages.compare.winner, "A method beats the runner-up", trials=200)


@winner("Simulated: 2 equal methods, 5 seeds, 500 test items", holds=False)
def two_equal_methods(seed: int) -> bool:
    test = HeldOut(seed, 500)
    return _names_a_winner(test.cell("wn", 0.8, 5), test.cell("btls", 0.8, 5))


@winner("Simulated: 2 equal methods whose 3 seeds vary by 3 points, 2 classes", holds=False)
def two_unsteady_methods(seed: int) -> bool:
    test = HeldOut(seed, 7600, (0.5, 0.5))
    return _names_a_winner(*(test.cell(name, 0.8, spread=0.03) for name in ("wn", "btls")))


@winner("Simulated: 7 equal methods, 3 seeds, 50 classes", holds=False)
def seven_equal_methods(seed: int) -> bool:
    test, methods = HeldOut(seed, shares=(0.02,) * 50), paper_table()["method"].unique()
    return _names_a_winner(*(test.cell(name, 0.8) for name in methods))


@winner("Simulated: 2 equal methods by macro-F1, with a class of 2%", holds=False)
def equal_on_a_rare_class(seed: int) -> bool:
    test = HeldOut(seed, 1000, (0.6, 0.38, 0.02))
    cells = (test.cell(name, 0.9, 5, with_f1=True) for name in ("wn", "btls"))
    return _names_a_winner(*cells, metric="macro_f1")


@winner("Simulated: the worse model agrees more with test labels that are not gold", holds=False)
def ahead_on_noisy_labels(seed: int) -> bool:
    test, agreement = HeldOut(seed), {"wn": 0.85, "btls": 0.78}
    return _names_a_winner(*(test.cell(*each, test_is_gold=False) for each in agreement.items()))


@winner("Simulated: a lead of 2 points, 3 seeds, 7,600 test items", holds=True)
def a_lead(seed: int) -> bool:
    test = HeldOut(seed, 7600)
    return _names_a_winner(test.cell("wn", 0.83), test.cell("btls", 0.85))


@winner("Simulated: a lead of 5 points, beside a weak method with 2 unsteady seeds", holds=True)
def a_lead_beside_a_weak_cell(seed: int) -> bool:
    test = HeldOut(seed, 7600)
    weak = test.cell("cm", 0.6, 2, 0.05)
    return _names_a_winner(test.cell("wn", 0.8), test.cell("btls", 0.85), weak)


def _pair(seed: int, gain: float) -> list[Cell]:
    test = HeldOut(seed)
    return [test.cell("btls", 0.8 + gain), test.cell("wn", 0.8)]


for gain, data in ((0, "equal methods"), (0.04, "a gap of 4 points")):
    about = {"data": f"Simulated: {data}, 3 seeds, 2,000 test items", "holds": gain > 0}

    @case(messages.compare.gap, "A gap is more than luck", **about, trials=200)
    def is_more_than_luck(seed: int, gain: float = gain) -> bool:
        return "more than luck" in compare.difference(*_pair(seed, gain)).finding

    @case(messages.compare.differs, "A table's star", **about, trials=200)
    def has_a_star(seed: int, gain: float = gain) -> bool:
        return compare.cells_table(_pair(seed, gain))["differs"].any()


def _sent_beats_plain(seed: int, by_selection: float, by_gold: float = 0, seeds: int = 3) -> bool:
    """Gold picks SENT's round, which is worth `by_gold` to any run whose checkpoint it picks."""
    test, gold = HeldOut(seed, 7600), {"selected_on": "trusted", "gold_used": "250 rows"}
    runs = test.runs("sent", 0.8 + by_gold + by_selection, seeds, 0.005, **gold)
    plain = plain_config(runs[0])
    has_gold = plain.select_on == "trusted"
    runs += test.runs(plain, 0.8 + by_gold * has_gold, seeds, 0.005, **gold) + test.runs("wn", 0.8)
    return " beat " in (sent.against_plain(runs[0], runs) or "")


beat_plain = partial(case, messages.runs.against_plain, "SENT beat plain training", trials=200)


@beat_plain("Simulated: gold for the checkpoint gains 3 points, and selection none", holds=False)
def only_gold_helps(seed: int) -> bool:
    return _sent_beats_plain(seed, 0, by_gold=0.03)


@beat_plain("Simulated: no gain, one seed", holds=False)
def one_lucky_seed(seed: int) -> bool:
    return _sent_beats_plain(seed, 0, seeds=1)


@beat_plain("Simulated: selection gains 3 points, 3 seeds", holds=True)
def selection_helps(seed: int) -> bool:
    return _sent_beats_plain(seed, 0.03)


def _takes_a_side(seed: int, corrects: float, repeats: float, checked: float) -> bool:
    """A fifth of 2,000 labels are wrong. A share of the items is `checked`, at random."""
    rng, rows = np.random.default_rng(seed), np.arange(2000)
    true = rng.integers(4, size=2000)
    labels = (true + (rng.random(2000) < 0.2)) % 4
    chance = rng.random(2000)
    predicted = np.select(
        [chance < corrects, chance < corrects + repeats], [true, labels], true - 1
    )
    known = rng.random(2000) < checked
    plan: Any = SimpleNamespace(train=rows[:1500], validation=rows[1500:], labels=labels)
    sets = SetScores(plan, Known(np.where(known, true, -1), known / checked), predicted)
    subject = messages.runs.Subject("the labels", "tfidf", "No noise handling", "")
    shares = sets.shares["set5"], sets.shares["set6"]
    return "It sides" in messages.runs.finding(
        subject, 0.8, 500, True, 0.8, sets.sides_with, *shares
    )


sides = partial(case, messages.runs.finding, "A model sides with gold or mistakes", trials=1000)


@sides("Simulated: it corrects and repeats equally, with gold", holds=False)
def neither_side(seed: int) -> bool:
    return _takes_a_side(seed, 0.45, 0.45, 1)


@sides("Simulated: it corrects and repeats equally, with 250 random checks", holds=False)
def neither_side_by_checks(seed: int) -> bool:
    return _takes_a_side(seed, 0.45, 0.45, 0.125)


@sides("Simulated: it repeats 60% and corrects 30% of 100 mistakes", holds=True)
def sides_with_mistakes(seed: int) -> bool:
    return _takes_a_side(seed, 0.3, 0.6, 1)


def _memorises(seed: int, excess: float, seen: int = 72, unseen: int = 40) -> bool:
    """The same few items are followed at every step, as in a run."""
    rng, steps = np.random.default_rng(seed), np.linspace(0, 1, 20)[:, None]
    curves = {
        "set3": (rng.random(seen) < 0.5 + excess * steps).mean(1),
        "set6": (rng.random(unseen) < 0.5 + 0 * steps).mean(1),
    }
    return memorisation_onset(pd.DataFrame(curves).assign(step=range(20)), seen, unseen) is not None


memorises = partial(case, messages.runs.memorises, "A model memorises", trials=1000)


@memorises("Simulated: it repeats 72 seen and 40 unseen mistakes equally", holds=False)
def repeats_equally(seed: int) -> bool:
    return _memorises(seed, 0)


@memorises("Simulated: it ends 35 points higher on the seen mistakes", holds=True)
def repeats_the_seen(seed: int) -> bool:
    return _memorises(seed, 0.35)


def _nothing_to_memorise(seed: int, kind: str, number: int) -> bool:
    """Replay a step of round `number`, in a run whose given labels are all right."""
    kept = {"selected": 900, "selection_precision": np.random.default_rng(seed).uniform(0.6, 0.95)}
    run: Any = SimpleNamespace(
        config=SimpleNamespace(kind=kind),
        subject=messages.runs.Subject("gold", "tfidf", "Every pseudo-label", ""),
        curves=lambda: [{"step": 10, "round": number}],
        rounds=lambda: [kept],
    )
    states, items = np.full((1, 40), GOLD), pd.DataFrame({"group": [0] * 40})
    replay = Replay(run, None, np.array([10]), [40, 0, 0, 0], items, states, states)
    return "nothing to memorise" in replay.finding(10)


replayed = partial(case, messages.runs.replay, "No training label is wrong", trials=20, quick=1)


@replayed("Simulated: a student that trains on wrong pseudo-labels", holds=False)
def a_student(seed: int) -> bool:
    return _nothing_to_memorise(seed, "self-train", 1)


@replayed("Simulated: a run on gold", holds=True)
def a_run_on_gold(seed: int) -> bool:
    return _nothing_to_memorise(seed, "train", 0)
