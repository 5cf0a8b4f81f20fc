"""The second built-in dataset: simulated reviews, rated by simulated people and two such models.

Each person errs alone, and leans harsh or mild. Both models take sarcasm and understatement at
face value, so their mistakes are shared and tied to the text. The small one also shuns both ends
of the scale.
"""

import tomllib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.seeds import stream

STARS = ("1", "2", "3", "4", "5")
ITEMS, TEST_ITEMS = 1500, 500
LEANS = (-0.35, -0.1, 0.0, 0.0, 0.1, 0.35)
"""How far above a review's true rating each person reads it, in stars."""
RATERS_AN_ITEM = 3
MODELS = ("simulated_large", "simulated_small")
_PHRASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@cache
def judges_demo() -> Dataset:
    rng = stream(0, "demo-judges")
    items, twist = _reviews(ITEMS, rng)
    return Dataset(
        name="demo-judges",
        classes=STARS,
        items=items,
        test=_reviews(TEST_ITEMS, rng)[0],
        annotators=(*(f"rater_{number + 1}" for number in range(len(LEANS))), *MODELS),
        annotations=_rate(items["gold"].to_numpy(), twist, rng),
        ordered=True,
        models=MODELS,
        notes=("Simulated data: a program wrote the texts, and played the people and the models.",),
        simulated=True,
    )


def _reviews(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """The items, and the stars by which each one's wording misleads a literal reader."""
    gold = rng.choice(len(STARS), count, p=[0.16, 0.2, 0.22, 0.22, 0.2])
    twist = np.select([gold < 2, gold > 2], [2, -1]) * (rng.random(count) < 0.2)
    service = (gold + rng.choice([-1, 0, 0, 0, 1], count)).clip(0, len(STARS) - 1)
    endings = {2: _PHRASES["sarcastic"], -1: _PHRASES["understated"]}

    def pick(options: list[str]) -> str:
        return options[rng.integers(len(options))]

    texts = [
        f"{pick(_PHRASES['visits'])}. The {pick(_PHRASES['dishes'])} "
        f"{pick(_PHRASES['food'][stars])}. {pick(_PHRASES['service'][served])}."
        + (f" {pick(endings[twisted])}." if twisted else "")
        for stars, served, twisted in zip(gold, service, twist, strict=True)
    ]
    ids = [str(number + 1) for number in range(count)]
    return pd.DataFrame({"item": ids, "text": texts, "gold": gold}), twist


def _rate(gold: np.ndarray, twist: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    count, middle = len(gold), len(STARS) // 2
    raters = np.sort(rng.random((count, len(LEANS))).argsort(1)[:, :RATERS_AN_ITEM])
    people = rng.normal(gold[:, None] + np.array(LEANS)[raters], 0.48)
    large = rng.normal(gold + twist * (rng.random(count) < 0.6), 0.3)
    small = rng.normal(middle + 0.7 * (gold - middle) + twist * (rng.random(count) < 0.9), 0.38)
    annotators = np.column_stack([raters, np.tile([len(LEANS), len(LEANS) + 1], (count, 1))])
    labels = np.column_stack([people, large, small]).round().clip(0, len(STARS) - 1)
    rows = np.repeat(np.arange(count), annotators.shape[1])
    return pd.DataFrame(
        {"row": rows, "annotator": annotators.ravel(), "label": labels.ravel().astype(np.int64)}
    )
