"""Simulated crowds, whose true classes and whose members' true accuracies are known.

Each function returns a table of `item`, `annotator`, `label` and `gold`, all as numbers.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from noisyag_core import Dataset


def crowd(
    seed: int,
    accuracy: Sequence[float],
    *,
    shares: Sequence[float] = (1, 1, 1),
    items: int = 600,
    votes: int = 3,
    hard: float = 0.0,
    on_a_scale: bool = False,
    uneven: bool = False,
) -> pd.DataFrame:
    """Return the labels of annotators who err independently, each at their own rate.

    Args:
        accuracy: That of each annotator.
        shares: The classes' relative sizes.
        votes: How many annotators, drawn at random, label each item.
        hard: The share of items on which everyone is right only half of the time, and errs alike.
        on_a_scale: Whether a mistake goes to a neighbouring class.
        uneven: Whether the n-th annotator is drawn only 1/n as often as the first.
    """
    rng, classes, people = np.random.default_rng(seed), len(shares), len(accuracy)
    gold = rng.choice(classes, items, p=np.divide(shares, sum(shares)))
    keenness = rng.gumbel(size=(items, people)) - uneven * np.log1p(np.arange(people))
    who, item = np.argsort(-keenness)[:, :votes].ravel(), np.repeat(np.arange(items), votes)
    true, is_hard = gold[item], (rng.random(items) < hard)[item]
    slip = rng.integers(1, classes, len(item))
    slip = np.where(is_hard, rng.integers(1, classes, items)[item], slip)
    wrong = (true + slip) % classes
    if on_a_scale:
        step = rng.choice([-1, 1], len(item))
        wrong = np.where(np.isin(true + step, range(classes)), true + step, true - step)
    is_right = rng.random(len(item)) < np.where(is_hard, 0.5, np.asarray(accuracy)[who])
    label = np.where(is_right, true, wrong)
    return pd.DataFrame({"item": item, "annotator": who, "label": label, "gold": true})


def rules(
    seed: int,
    precision: Sequence[float],
    *,
    shares: Sequence[float] = (1, 1),
    items: int = 2000,
    topical: float = 0.0,
) -> pd.DataFrame:
    """Return the votes of rules that give one class or abstain. They take the classes in turn.

    Args:
        precision: The share of each rule's votes that are right.
        topical: How strongly rules fire together, on three hidden topics that ignore the class.
    """
    rng, prior = np.random.default_rng(seed), np.divide(shares, sum(shares))
    gold, topics = rng.choice(len(prior), items, p=prior), rng.normal(size=(items, 3))
    number, right = np.arange(len(precision)), np.asarray(precision)
    label, recall = number % len(prior), rng.uniform(0.05, 0.4, len(number))
    misfire = recall * prior[label] * (1 - right) / right / (1 - prior[label])
    chance = np.where(gold[:, None] == label, recall, misfire)
    chance = chance * np.exp(topical * topics[:, number % 3] - topical**2 / 2)
    item, who = np.nonzero(rng.random(chance.shape) < chance)
    return pd.DataFrame({"item": item, "annotator": who, "label": label[who], "gold": gold[item]})


def with_copies(table: pd.DataFrame, of: int, copies: int) -> pd.DataFrame:
    """Return the table with more annotators, each of whom repeats all the labels of one."""
    first, own = table["annotator"].max() + 1, table[table["annotator"] == of]
    return pd.concat([table, *(own.assign(annotator=first + n) for n in range(copies))])


def always(table: pd.DataFrame, annotators: Sequence[int], label: int = 0) -> pd.DataFrame:
    """Return the table in which these annotators give one label to everything."""
    return table.assign(label=table["label"].mask(table["annotator"].isin(annotators), label))


def quick_to_say_yes(seed: int) -> pd.DataFrame:
    """Return 48 careful raters on a rare class. Every third also says yes to borderline items."""
    table = crowd(seed, [0.998] * 48, shares=(99, 1), items=300, votes=12)
    rng = np.random.default_rng([seed, 1])
    is_borderline = (rng.random(300) < 0.25)[table["item"]] & (table["annotator"] % 3 == 0)
    return table.assign(
        label=table["label"].mask(is_borderline & (rng.random(len(table)) < 0.2), 1)
    )


def as_dataset(table: pd.DataFrame, gold: bool = False, **roles: object) -> Dataset:
    """Return a table as a dataset that is not stored, with every name a number in writing."""
    table = table.sort_values(["item", "annotator"], ignore_index=True)
    rows, ids = pd.factorize(table["item"])
    true = table.groupby("item")["gold"].first().to_numpy()
    return Dataset(
        name="crowd",
        classes=tuple(map(str, range(table[["label", "gold"]].max(axis=None) + 1))),
        items=pd.DataFrame({"item": ids.astype(str), "text": "", "gold": true if gold else -1}),
        annotators=tuple(map(str, range(table["annotator"].max() + 1))),
        annotations=table[["annotator", "label"]].assign(row=rows)[["row", "annotator", "label"]],
        **roles,
    )
