"""Verdicts of the lesson's steps. No model is trained: each run's predictions are simulated."""

from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.verdicts import case
from benchmarks.verdicts.runs import HeldOut
from noisyag_core import load_dataset, messages
from noisyag_core.analysis.noise import NoiseResult
from noisyag_core.analysis.playground import Playground
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.inference import Interval
from noisyag_core.teaching.steps import STEPS
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.sets import Share


def _is_clear(name: str, **material: Any) -> bool:
    """Pose a step on a stand-in for its material, and return whether it claims an effect."""
    stand_in: Any = SimpleNamespace(labels="med", **material)
    return next(step for step in STEPS if step.name == name).riddle(stand_in).is_clear


_demo = cache(partial(load_dataset, "demo"))

for labels, holds in (("uniform:0.2", False), ("uniform:0.01", False), ("borderline:0.05", True)):
    claim, data = (
        "Mistakes gather at the borders, or avoid them",
        f"Simulated: {labels} on the demo",
    )

    @case(messages.lesson.borders, claim, data, holds=holds, trials=200, quick=2)
    def gathers(seed: int, labels: str = labels) -> bool:
        noise = NoiseResult(label_set(_demo(), labels, seed), None)
        return _is_clear("borders", playground=Playground(noise))


for gap in (0, 0.04):
    data = f"Simulated: a gap of {100 * gap:.0f} points, 3 seeds, 2,000 test items"

    @case(messages.lesson.harm, "One noise hurts more", data, holds=gap > 0, trials=200)
    def hurts(seed: int, gap: float = gap) -> bool:
        test = HeldOut(seed)
        cells = {"given": test.cell("wn", 0.8, spread=0.005), "twin": test.cell("wn", 0.8 + gap)}
        return _is_clear("harm", cells=cells)

    @case(messages.lesson.checking, "Checks change the model", data, holds=gap > 0, trials=200)
    def helps(seed: int, gap: float = gap) -> bool:
        test = HeldOut(seed)
        config = TrainConfig(data="simulated", labels="med", method="guided", trusted=250)
        guided = test.cell(config, 0.8 + gap, spread=0.005, gold_used="250 rows")
        return _is_clear("checking", cells={"given": test.cell("wn", 0.8), "guided": guided})


def _repeating(rng: np.random.Generator, chance: float, items: int = 40) -> list[Any]:
    """Return a stand-in for a run that repeats each unseen mistake with this chance."""
    found = Interval.wilson(rng.binomial(items, chance), items)
    sets = SimpleNamespace(shares={"set6": Share(found.value, found.low, found.high, items)})
    return [SimpleNamespace(sets=lambda: sets)]


for chance in (0.15, 0.55):
    data = f"Simulated: a model repeats {chance:.0%} of 40 unseen mistakes, and its twin's 15%"

    @case(messages.lesson.memory, "It is not memory", data, holds=chance > 0.15, trials=1000)
    def is_not_memory(seed: int, chance: float = chance) -> bool:
        rng = np.random.default_rng(seed)
        runs = {"given": _repeating(rng, chance), "twin": _repeating(rng, 0.15)}
        return _is_clear("memory", runs=runs)


for copied in (0, 0.3):
    data = f"Simulated: 550 texts, and a model that copies {copied:.0%} of their wrong labels"

    @case(messages.lesson.flattery, "Noisy labels flatter", data, holds=copied > 0, trials=500)
    def flatters(seed: int, copied: float = copied) -> bool:
        """A fifth of the labels are wrong, and each model errs on 15% of the texts, at random."""
        rng = np.random.default_rng(seed)
        gold = rng.integers(4, size=550)
        label, given, clean = (
            (gold + (rng.random(550) < rate) * rng.integers(1, 4, 550)) % 4
            for rate in (0.2, 0.15, 0.15)
        )
        given = np.where((label != gold) & (rng.random(550) < copied), label, given)
        table = pd.DataFrame({"gold": gold, "label": label, "given": given, "clean": clean})
        return _is_clear("testing", held_out=table, runs={"given": [None], "clean": [None]})
