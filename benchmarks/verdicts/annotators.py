"""What is said of annotators, questions and drift, on simulated crowds.

A claim about "anyone" counts as made if it is made of even one member of the team.
"""

from collections.abc import Callable
from functools import partial
from uuid import uuid4

import numpy as np
import pandas as pd

from benchmarks import verdicts
from benchmarks.crowds import always, as_dataset, crowd, quick_to_say_yes, rules
from noisyag_core import (
    add_checks,
    add_dataset,
    analyse_annotators,
    compare_questions,
    load_dataset,
    next_checks,
)
from noisyag_core.analysis.advice import Advice
from noisyag_core.analysis.drift import Drift
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.slices import Slices
from noisyag_core.messages import annotators as said

case = partial(verdicts.case, trials=60)
Simulation = Callable[[int], pd.DataFrame]
ADVICE = (said.advice, said.reason, said.finding)
TWO, FIFTY, RARE = (1, 1), (1,) * 50, (97, 3)


def advice_on(table: pd.DataFrame, gold: bool, **roles: object) -> Advice:
    return analyse_annotators(as_dataset(table, gold, **roles)).advice


def stored(table: pd.DataFrame, **options: object) -> Dataset:
    """Store a table without its gold, and with a text for each item that says nothing."""
    table = table.drop(columns="gold").assign(text="Item " + table["item"].astype(str))
    return add_dataset(table.astype(str), uuid4().hex, **options)


def check(dataset: Dataset, table: pd.DataFrame, count: int, seed: int) -> None:
    """Answer some random checks with the table's gold."""
    truth = table.astype(str).groupby("item")["gold"].first()
    asked = next_checks(dataset, "med", count, goal="measure", seed=seed)
    add_checks(dataset, asked.assign(checked=asked["item"].map(truth)))


def in_batches_of_one_class(seed: int, second: float = 0.99) -> pd.DataFrame:
    """Six annotators label one class at 99%. Three others label the `second`, at that accuracy."""
    first = crowd(seed, [0.99] * 6, shares=(1, 0), items=200)
    other = crowd([seed, 1], [second] * 3, shares=(0, 1), items=100)
    return pd.concat(
        [first, other.assign(item=other["item"] + 200, annotator=other["annotator"] + 6)]
    )


EQUALS: dict[str, Simulation] = {
    "Five equals, two classes": lambda s: crowd(s, [0.8] * 5, shares=TWO),
    "100 equals with 20 labels each": lambda s: crowd(s, [0.8] * 100, items=670),
    "Ten equals, fifty classes": lambda s: crowd(s, [0.7] * 10, shares=FIFTY),
    "30 equals, a class of 3%": lambda s: crowd(s, [0.97] * 30, shares=RARE, votes=5),
    "30 equals, 1% of errors": lambda s: crowd(s, [0.99] * 30),
    "30 equals, a third of the items hard": lambda s: crowd(s, [0.95] * 30, hard=0.33),
    "Three equals on 40 items": lambda s: crowd(s, [0.75] * 3, items=40),
    "Batches of one class": in_batches_of_one_class,
    "Twelve equal rules that abstain": lambda s: rules(s, [0.85] * 12, shares=(3, 1, 1, 1, 1)),
}
for data, simulate in EQUALS.items():

    @case(ADVICE, "Anyone is to be dropped, retrained or looked at", data, holds=False, quick=2)
    def _(seed: int, simulate: Simulation = simulate) -> bool:
        return any(advice_on(simulate(seed), gold=seed % 2 == 0).flags)


@case(ADVICE, "Anyone is to be retrained", "A batch of one hard class, with gold", holds=False)
def _(seed: int) -> bool:
    return any(advice_on(in_batches_of_one_class(seed, 0.85), gold=True).flags)


@case(ADVICE, "Anyone is to be dropped", "A class of 1%, a third quick to say yes", holds=False)
def _(seed: int) -> bool:
    return bool(advice_on(quick_to_say_yes(seed), gold=seed % 2 == 0).named("drop"))


@case(ADVICE, "Anyone is to be dropped", "One at 80% among four at 90%", holds=False)
def _(seed: int) -> bool:
    return bool(advice_on(crowd(seed, [0.8, *[0.9] * 4], shares=TWO), seed % 2 == 0).named("drop"))


@case(ADVICE, "A model is to be retrained", "It is right where the people err alike", holds=False)
def _(seed: int) -> bool:
    people = crowd(seed, [0.97] * 3, shares=TWO)
    people.loc[(people["item"] % 4 == 0) & (people["gold"] == 1), "label"] = 0
    model = people.drop_duplicates("item").assign(annotator=3, label=lambda rows: rows["gold"])
    return any(advice_on(pd.concat([people, model]), gold=False, models=("3",)).flags)


GUESSERS: dict[str, Simulation] = {
    "two classes": lambda s: crowd(s, [0.5, *[0.9] * 5], shares=TWO),
    "fifty classes": lambda s: crowd(s, [0.02, *[0.7] * 9], shares=FIFTY),
    "a class of 3%": lambda s: crowd(s, [0.5, *[0.97] * 29], shares=RARE, votes=5),
    "20 labels each among 100": lambda s: crowd(s, [0.33, *[0.9] * 99], items=670),
}
for data, simulate in GUESSERS.items():

    @case(ADVICE, "Drop this one", f"A guesser, {data}", holds=True, quick=2)
    def _(seed: int, simulate: Simulation = simulate) -> bool:
        return "0" in advice_on(simulate(seed), gold=seed % 2 == 0).named("drop")


@case(ADVICE, "Drop this one", "A rule that fires at random, with gold", holds=True, quick=1)
def _(seed: int) -> bool:
    return "0" in advice_on(rules(seed, [0.5, *[0.9] * 11]), gold=True).named("drop")


@case(ADVICE, "Retrain this one", "One at 75% among five at 90%", holds=True, quick=2)
def _(seed: int) -> bool:
    return "0" in advice_on(crowd(seed, [0.75, *[0.9] * 5]), seed % 2 == 0).named("retrain")


@case(ADVICE, "Keep this one", "One at 70% among five at 90%", holds=False, quick=2)
def _(seed: int) -> bool:
    table = crowd(seed, [0.7, *[0.9] * 5], items=(60, 200, 600)[seed % 3])
    return "0" in advice_on(table, seed % 2 == 0).named("keep")


@case(ADVICE, "Keep this one", "Six equals at 90%", holds=True, quick=2)
def _(seed: int) -> bool:
    return "0" in advice_on(crowd(seed, [0.9] * 6), seed % 2 == 0).named("keep")


for data, shares in {"three classes": (1, 1, 1), "a class of 3%": RARE}.items():

    @case(
        ADVICE, "Nearly always one label", f"One of six never varies, {data}", holds=True, quick=2
    )
    def _(seed: int, shares: tuple[int, ...] = shares) -> bool:
        table = always(crowd(seed, [0.98] * 6, shares=shares, votes=5), [0])
        return "one label" in advice_on(table, seed % 2 == 0).flags[0]


@case(ADVICE, "A drop softens", "A guesser, after 40 checks", holds=False, trials=20, quick=1)
def _(seed: int) -> bool:
    table = crowd(seed, [0.33, 0.9, 0.9, 0.9], votes=4)
    check(dataset := stored(table), table, 40, seed)
    return "0" not in analyse_annotators(dataset).advice.named("drop")


def alone_on_texts(seed: int, first: float) -> Advice:
    """Six annotators share the demo's stories, mostly by class. All but the `first` are at 90%."""
    rng, demo = np.random.default_rng(seed), load_dataset("demo")
    rows = rng.choice(len(demo), 900, replace=False)
    gold = demo.gold[rows]
    who = np.where(rng.random(900) < 0.6, gold + 1, rng.integers(6, size=900))
    slip = (rng.random(900) > np.where(who == 0, first, 0.9)) * rng.integers(1, 4, 900)
    table = demo.items.iloc[rows][["item", "text"]].assign(annotator=who, label=(gold + slip) % 4)
    return analyse_annotators(add_dataset(table, uuid4().hex)).advice


@case(ADVICE, "Anyone is to be retrained", "Equals, texts alone", holds=False, trials=20, quick=0)
def _(seed: int) -> bool:
    return any(alone_on_texts(seed, 0.9).flags)


@case(ADVICE, "Drop this one", "A guesser, texts alone", holds=True, trials=20, quick=0)
def _(seed: int) -> bool:
    return "0" in alone_on_texts(seed, 0.25).named("drop")


def asked_eight_questions(seed: int, accuracy: list[float], items: int = 40) -> Dataset:
    tables = [
        crowd([seed, number], accuracy, shares=TWO, items=items, votes=4).assign(ask=f"q{number}")
        for number in range(8)
    ]
    return stored(pd.concat(tables), question="ask")


@case(ADVICE, "Anyone is to be retrained", "Equals, 8 questions", holds=False, trials=20, quick=0)
def _(seed: int) -> bool:
    return any(analyse_annotators(asked_eight_questions(seed, [0.9] * 4)).advice.flags)


@case(
    ADVICE, "Retrain this one", "75% among 92%, 8 questions of 40", holds=True, trials=20, quick=0
)
def _(seed: int) -> bool:
    return any(analyse_annotators(asked_eight_questions(seed, [0.75, *[0.92] * 3])).advice.flags)


def leaning(seed: int, harsher: float) -> list[str]:
    """Return the leans of 30 raters, of whom the first gives a step less on a share of items."""
    table = crowd(seed, [0.6] * 30, shares=(1,) * 5, votes=5, on_a_scale=True)
    lowered = (table["annotator"] == 0) & (np.random.default_rng(seed).random(3000) < harsher)
    table["label"] = (table["label"] - lowered).clip(lower=0)
    found = analyse_annotators(as_dataset(table, seed % 2 == 0, ordered=True))
    return [each.leans for each in found.steps]


@case(said.finding, "Anyone leans harsher or milder", "30 equal raters on a scale", holds=False)
def _(seed: int) -> bool:
    return any(leaning(seed, 0))


@case(said.finding, "This one leans harsher", "A step lower on half of the items", holds=True)
def _(seed: int) -> bool:
    return leaning(seed, 0.5)[0] == "harsher"


@case(said.questions, "One question is less agreed on", "8 equal", holds=False, trials=20, quick=1)
def _(seed: int) -> bool:
    return "clearly" in compare_questions(asked_eight_questions(seed, [0.88] * 4, 60)).finding


@case(
    said.questions, "One question is less agreed on", "75% and 92%", holds=True, trials=40, quick=1
)
def _(seed: int) -> bool:
    tables = [crowd(seed, [a] * 3, shares=TWO, items=150).assign(ask=f"q{a}") for a in (0.75, 0.92)]
    return "clearly" in compare_questions(stored(pd.concat(tables), question="ask")).finding


def ways_behind(table: pd.DataFrame, seed: int) -> list[str]:
    check(dataset := stored(table), table, 200, seed)
    return analyse_annotators(dataset).combining.behind


@case(
    said.combining, "The majority is beaten", "Equals, 200 checks", holds=False, trials=20, quick=1
)
def _(seed: int) -> bool:
    return "med" in ways_behind(crowd(seed, [0.7] * 30), seed)


@case(said.combining, "The majority is beaten", "Equals, with gold", holds=False)
def _(seed: int) -> bool:
    table = crowd(seed, [0.7] * 30, shares=(TWO, FIFTY)[seed % 2], votes=4)
    return "med" in analyse_annotators(as_dataset(table, gold=True)).combining.behind


@case(
    said.combining,
    "The majority is beaten",
    "Half guess, 200 checks",
    holds=True,
    trials=20,
    quick=1,
)
def _(seed: int) -> bool:
    return "med" in ways_behind(crowd(seed, [0.95, 0.33] * 5, items=1000), seed)


def alerts(table: pd.DataFrame, gold: bool) -> set[tuple[str, str | None]]:
    """Return the periods and annotators that alert, where the items are cut into six periods."""
    dataset = as_dataset(table, gold)
    period = dataset.items["item"].astype(int).to_numpy() * 6 // (table["item"].max() + 1)
    slices = Slices("week", (*"123456",), period, period[dataset.votes().rows], in_order=True)
    found = Drift(dataset, slices).alerts
    return set(zip(found["period"], found["annotator"], strict=True))


DRIFT = (said.alert, said.drift)
for data in [name for name in EQUALS if "Batches" not in name and "40 items" not in name]:

    @case(DRIFT, "Any drift alert", f"{data}, steady", holds=False, trials=40, quick=1)
    def _(seed: int, simulate: Simulation = EQUALS[data]) -> bool:
        return bool(alerts(simulate(seed), gold=seed % 2 == 0))


def worse_at_the_end(seed: int, later: list[float], shares: tuple[int, ...]) -> pd.DataFrame:
    steady = crowd(seed, [0.92] * 6, shares=shares, items=1000)
    last = crowd([seed, 1], later, shares=shares, items=200)
    return pd.concat([steady, last.assign(item=last["item"] + 1000)])


for data, shares in {"two classes": TWO, "fifty classes": FIFTY}.items():

    @case(DRIFT, "This one drifts", f"From 92% to 65%, {data}", holds=True, trials=40, quick=1)
    def _(seed: int, shares: tuple[int, ...] = shares) -> bool:
        table = worse_at_the_end(seed, [0.65, *[0.92] * 5], shares)
        return ("6", "0") in alerts(table, gold=seed % 2 == 0)


@case(DRIFT, "The team drifts", "All from 92% to 82%", holds=True, trials=40, quick=1)
def _(seed: int) -> bool:
    return ("6", None) in alerts(worse_at_the_end(seed, [0.82] * 6, TWO), gold=seed % 2 == 0)


@case(DRIFT, "Any one member drifts", "All from 92% to 82%", holds=False, trials=40, quick=1)
def _(seed: int) -> bool:
    found = alerts(worse_at_the_end(seed, [0.82] * 6, TWO), gold=seed % 2 == 0)
    return any(who is not None for _, who in found)
