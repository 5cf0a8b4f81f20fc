"""What is said of models as annotators, on simulated people and models."""

from collections.abc import Callable

import pandas as pd

from benchmarks.crowds import as_dataset, crowd, with_copies
from benchmarks.verdicts import case
from benchmarks.verdicts.annotators import FIFTY, RARE, TWO, check, stored
from noisyag_core import analyse_judges
from noisyag_core.analysis.judges.analyse import JudgesResult
from noisyag_core.messages import judges as said

Simulation = Callable[[int], pd.DataFrame]


def everyone(seed: int, accuracy: list[float], **options: object) -> pd.DataFrame:
    return crowd(seed, accuracy, votes=len(accuracy), **options)


def judged(table: pd.DataFrame, models: str, gold: bool = True) -> JudgesResult:
    """Analyse a table in which each digit of `models` is an annotator that is a model."""
    return analyse_judges(as_dataset(table, gold, models=tuple(models)))


def after_checks(table: pd.DataFrame, models: str, seed: int) -> JudgesResult:
    check(dataset := stored(table, models=[*models]), table, 150, seed)
    return analyse_judges(dataset)


# Each of these models loses to a person on just over a share ε = 0.1 more items than it wins.
REPLACES = (said.replacement, said.verdicts)
JUST_TOO_WEAK: dict[str, Simulation] = {
    "two classes, 40 items": lambda s: everyone(s, [0.77, *[0.9] * 3], shares=TWO, items=40),
    "two classes, 600 items": lambda s: everyone(s, [0.77, *[0.9] * 3], shares=TWO),
    "fifty classes": lambda s: everyone(s, [0.69, *[0.8] * 3], shares=FIFTY, items=200),
    "a class of 3%, 1% of errors": lambda s: everyone(
        s, [0.885, *[0.99] * 3], shares=RARE, items=40
    ),
}
for data, simulate in JUST_TOO_WEAK.items():

    @case(REPLACES, "It can replace a person", f"Just over ε behind, {data}", holds=False, quick=2)
    def _(seed: int, simulate: Simulation = simulate) -> bool:
        return "can replace" in judged(simulate(seed), "0", gold=False).replacement.finding


@case(REPLACES, "It can replace a person", "It never gives a class of 3%", holds=False, quick=2)
def _(seed: int) -> bool:
    table = everyone(seed, [0.99] * 4, shares=RARE)
    table.loc[table["annotator"] == 0, "label"] = 0
    return "can replace" in judged(table, "0", gold=False).replacement.finding


@case(REPLACES, "It can replace a person", "As good as the people, 200 items", holds=True)
def _(seed: int) -> bool:
    table = everyone(seed, [0.9] * 4, shares=(TWO, FIFTY)[seed % 2], items=200)
    return "can replace" in judged(table, "0", gold=False).replacement.finding


@case(REPLACES, "It can replace a person", "As good as the people, a class of 3%", holds=True)
def _(seed: int) -> bool:
    table = everyone(seed, [0.99] * 4, shares=RARE, items=1000)
    return "can replace" in judged(table, "0", gold=False).replacement.finding


SHARES = (said.bends, said.bending)
UNBIASED: dict[str, Simulation] = {
    "two classes": lambda s: everyone(s, [0.8] * 4, shares=TWO),
    "fifty classes": lambda s: everyone(s, [0.7] * 4, shares=FIFTY),
    "1% of errors": lambda s: everyone(s, [0.99] * 4),
}
for data, simulate in UNBIASED.items():

    @case(SHARES, "A model bends the shares", f"Three unbiased, {data}", holds=False, quick=1)
    def _(seed: int, simulate: Simulation = simulate) -> bool:
        return " bend" in judged(simulate(seed), "012").class_shares.finding


@case(SHARES, "A model bends the shares", "Unbiased, 150 checks", holds=False, trials=40, quick=1)
def _(seed: int) -> bool:
    table = everyone(seed, [0.8] * 4, shares=(1,) * 10, items=3000)
    return " bend" in after_checks(table, "012", seed).class_shares.finding


@case(
    SHARES, "A model bends the shares", "Right on its own part of the items", holds=False, quick=1
)
def _(seed: int) -> bool:
    table = everyone(seed, [1, 0.9, 0.9], shares=TWO)
    is_left_out = (table["annotator"] == 0) & (table["gold"] == 1) & (table["item"] % 2 == 0)
    return " bend" in judged(table[~is_left_out], "01").class_shares.finding


def with_biased(table: pd.DataFrame, annotators: list[int]) -> pd.DataFrame:
    """Return the table in which these annotators put a quarter of the items in the first class."""
    is_biased = table["annotator"].isin(annotators) & (table["item"] % 4 == 0)
    return table.assign(label=table["label"].mask(is_biased, 0))


@case(
    SHARES, "A model bends the shares", "Right, with biased people, no gold", holds=False, quick=1
)
def _(seed: int) -> bool:
    table = with_biased(everyone(seed, [1, 1, 0.9, 0.9], shares=TWO), [2, 3])
    return " bend" in judged(table, "01", gold=False).class_shares.finding


@case(SHARES, "A model bends the shares", "A quarter go to one class", holds=True, quick=1)
def _(seed: int) -> bool:
    table = with_biased(everyone(seed, [0.9] * 3, shares=(TWO, FIFTY)[seed % 2]), [0])
    return " bend" in judged(table, "01").class_shares.finding


def share_mistakes(result: JudgesResult) -> bool:
    return "weaker evidence" in result.shared_errors.finding


SHARING = "The models share mistakes"
for data, simulate in (
    UNBIASED | {"a class of 3%": lambda s: everyone(s, [0.95] * 4, shares=RARE)}
).items():

    @case(said.overlap, SHARING, f"Independent, {data}", holds=False, quick=1)
    def _(seed: int, simulate: Simulation = simulate) -> bool:
        return share_mistakes(judged(simulate(seed), "012"))


@case(said.overlap, SHARING, "Independent, people at 80%, no gold", holds=False, quick=1)
def _(seed: int) -> bool:
    return share_mistakes(judged(everyone(seed, [0.9, 0.9, 0.8, 0.8]), "01", gold=False))


@case(said.overlap, SHARING, "Independent, 150 checks", holds=False, trials=40, quick=1)
def _(seed: int) -> bool:
    return share_mistakes(after_checks(everyone(seed, [0.8] * 3, items=3000), "01", seed))


@case(said.overlap, SHARING, "One copies the other on half of the items", holds=True, quick=1)
def _(seed: int) -> bool:
    table = with_copies(everyone(seed, [0.85] * 3), of=0, copies=1)
    is_own = (table["annotator"] == 3) & (table["item"] % 2 == 0)
    table.loc[is_own, "label"] = table.loc[table["annotator"] == 1, "label"].to_numpy()[::2]
    return share_mistakes(
        judged(table[table["annotator"] != 1].replace({"annotator": {3: 1}}), "01")
    )
