"""How often drift finds three good annotators who start to guess, and how often it cries wolf.

The weather tweets are cut into three weeks by their ids. The guesses are simulated.

    python benchmarks/drift.py [TRIALS]
"""

import sys
from dataclasses import replace

import numpy as np
from common import ensure, scratch_workspace, show

from noisyag_core import Dataset, load_dataset
from noisyag_core.analysis.drift import Drift
from noisyag_core.data.slices import Slices
from noisyag_core.stats.counts import NONE

WEEKS = ("1", "2", "3")
GOOD, FEWEST = 0.75, 30
"""A good annotator has this accuracy, and this many labels both in the third week and before."""


def alerts(dataset: Dataset, week: np.ndarray) -> set[tuple[str, str | None]]:
    """`week` is that of each label."""
    of_items = week[dataset.votes().by_item(np.arange(len(week)))]
    found = Drift(dataset, Slices("week", WEEKS, of_items, week, in_order=True)).alerts
    return set(zip(found["period"], found["annotator"], strict=True))


def main(trials: int) -> None:
    ensure("weather", "crowd/weather.csv")
    weather = load_dataset("weather")
    rows, who, labels = weather.votes()
    week_of_item = (
        weather.items["item"].astype(int).rank().sub(1).astype(int).to_numpy() * 3 // len(weather)
    )
    week, gold = week_of_item[rows], weather.gold[rows]
    accuracy = np.bincount(who, labels == gold) / np.bincount(who, gold != NONE).clip(1)
    fewest = np.minimum(np.bincount(who, week == 2), np.bincount(who, week < 2))
    good = np.flatnonzero((accuracy >= GOOD) & (fewest >= FEWEST))

    results = []
    hidden = replace(weather, items=weather.items.assign(gold=NONE))
    for name, dataset in {"with gold": weather, "without gold": hidden}.items():
        found, by_item, by_label = [], [], []
        for seed in range(trials):
            rng = np.random.default_rng(seed)
            three = rng.choice(good, 3, replace=False)
            guesses = rng.integers(len(weather.classes), size=len(rows))
            answers = np.where(np.isin(who, three) & (week == 2), guesses, labels)
            spoiled = replace(dataset, annotations=dataset.annotations.assign(label=answers))
            found.append({("3", weather.annotators[n]) for n in three} <= alerts(spoiled, week))
            by_item.append(bool(alerts(spoiled, rng.permutation(week_of_item)[rows])))
            by_label.append(bool(alerts(spoiled, rng.permutation(week))))
        results.append(
            {
                "data": name,
                "all three alert": sum(found),
                "any alert, weeks shuffled by item": sum(by_item),
                "by label": sum(by_label),
                "alerts on the untouched weeks": len(alerts(dataset, week)),
            }
        )
    show(f"Trials of {trials}, each with three of {len(good)} good annotators", results)


if __name__ == "__main__":
    with scratch_workspace():
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
