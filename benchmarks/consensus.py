"""Each way of combining votes, with no checks, against the plain majority.

The public crowds go through the workspace with their gold hidden, so `consensus` also reads the
texts where there are any. A tie in the majority counts in part. The simulated crowds have no texts,
and each row is the mean of ten seeds.

    python benchmarks/consensus.py
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from common import data_file, scratch_workspace, show
from crowds import always, as_dataset, crowd, quick_to_say_yes, rules, with_copies

from noisyag_core import Dataset, add_dataset
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.voting import safe_vote_of

VOTES = ("bluebird", "dog", "web", "relevance", "polarity", "entities", "products", "films")
PUBLIC = [*(f"votes/{n}" for n in VOTES), "crowd/weather", "crowd/question_rules"]
FURTHER = ["crowd/headlines_nl", "judges/refusals"]
SEEDS = range(10)


def mixed(count: int, low: float = 0.55, high: float = 0.95) -> np.ndarray:
    return np.random.default_rng(0).permutation(np.linspace(low, high, count))


SIMULATED: dict[str, Callable[[int], pd.DataFrame]] = {
    "Mixed skill": lambda s: crowd(s, mixed(30), votes=5),
    "Equal skill": lambda s: crowd(s, [0.7] * 30),
    "Two in five guess": lambda s: crowd(s, [*mixed(18), *[1 / 3] * 12], votes=5),
    "One in four never varies": lambda s: always(
        crowd(s, mixed(28, 0.7, 0.9), shares=(1, 1), votes=5), range(7)
    ),
    "Three labels an annotator": lambda s: crowd(s, mixed(300), items=300),
    "A few do most of the work": lambda s: crowd(s, mixed(200), uneven=True),
    "Sixty items": lambda s: crowd(s, mixed(5), items=60),
    "Two annotators": lambda s: crowd(s, [0.7, 0.9], votes=2),
    "Fifty classes": lambda s: crowd(s, mixed(30), shares=(1,) * 50),
    "A class of 3%": lambda s: crowd(s, mixed(30, 0.85, 0.99), shares=(97, 3), votes=5),
    "A class of 1%, some quick to say yes": quick_to_say_yes,
    "A third of the items hard": lambda s: crowd(s, mixed(30, 0.85), hard=0.33, votes=5),
    "A scale of five": lambda s: crowd(
        s, mixed(30, 0.45, 0.8), shares=(1,) * 5, votes=5, on_a_scale=True
    ),
    "Three copies of the worst, among four": lambda s: with_copies(
        crowd(s, [0.65, *[0.8] * 4], shares=(1, 1), votes=5), of=0, copies=2
    ),
    "Rules": lambda s: rules(s, mixed(12, 0.6)),
    "Rules for six classes": lambda s: rules(s, mixed(40, 0.6), shares=(1,) * 6),
    "Rules that fire together": lambda s: rules(s, mixed(12, 0.6), topical=1),
    "Rules on a class of 13%": lambda s: rules(
        s, mixed(30, 0.88, 0.99), shares=(87, 13), topical=0.7
    ),
    "Copied rules": lambda s: with_copies(rules(s, mixed(20, 0.6), shares=(1,) * 4), 0, 3),
}


def accuracies(dataset: Dataset, gold: np.ndarray) -> dict[str, float]:
    """Return the majority's accuracy in percent, and each other way's lead over it in points."""
    votes, scored = dataset.votes(), gold >= 0
    leads = votes.support == votes.largest_group[votes.rows]
    hits = np.bincount(votes.rows, leads & (votes.labels == gold[votes.rows]))
    majority = 100 * (hits / np.bincount(votes.rows, leads))[scored].mean()
    ways = {
        "dawid-skene": label_set(dataset, "dawid-skene").labels,
        "safe vote": safe_vote_of(dataset).labels,
        "consensus": label_set(dataset, "consensus").labels,
    }
    gains = {name: 100 * (each == gold)[scored].mean() - majority for name, each in ways.items()}
    return {"majority": majority, **gains}


def public(name: str) -> dict[str, float]:
    table = pd.read_csv(data_file(f"{name}.csv"), dtype=str)
    dataset = add_dataset(table.drop(columns="gold"), name.partition("/")[2])
    gold = table.groupby("item")["gold"].first()[dataset.items["item"]]
    return accuracies(dataset, pd.Index(dataset.classes).get_indexer(gold))


def simulated(simulate: Callable[[int], pd.DataFrame]) -> pd.Series:
    found = [
        accuracies(as_dataset(table), table.groupby("item")["gold"].first().to_numpy())
        for table in map(simulate, SEEDS)
    ]
    return pd.DataFrame(found).mean()


def report(title: str, rows: dict[str, object]) -> None:
    table = pd.DataFrame(rows).T
    table = pd.concat([table, table.agg(["mean", "min"])])
    show(title, table.reset_index(names="crowd"), 1)


if __name__ == "__main__":
    with scratch_workspace():
        report("Public crowds", {name: public(name) for name in PUBLIC})
        report("Further public sets", {name: public(name) for name in FURTHER})
        report("Simulated crowds", {name: simulated(each) for name, each in SIMULATED.items()})
