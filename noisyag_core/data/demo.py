"""The built-in dataset: simulated news, labelled by simulated annotators.

Its mistakes depend on the text in the way the benchmark's do. Some topics resemble another
class, and most annotators are drawn to that class on those topics.
"""

import tomllib
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.seeds import stream

CLASSES = ("World", "Sports", "Business", "Sci/Tech")
ITEMS, TEST_ITEMS = 6000, 2000
GROUPS, GROUP_SIZE = 3, 20
_PHRASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_TOPICS = [SimpleNamespace(**topic) for topic in _PHRASES["topics"]]
_GOLD = np.array([CLASSES.index(topic.gold) for topic in _TOPICS])


@cache
def demo_dataset() -> Dataset:
    rng = stream(0, "demo")
    items, topics = _stories(ITEMS, rng)
    test, _ = _stories(TEST_ITEMS, rng)
    count = GROUPS * GROUP_SIZE
    return Dataset(
        name="demo",
        classes=CLASSES,
        items=items,
        test=test,
        annotators=tuple(f"annotator_{number + 1:02}" for number in range(count)),
        groups=tuple(f"group_{number // GROUP_SIZE + 1}" for number in range(count)),
        annotations=_annotate(topics, rng),
        notes=("Simulated data: a program wrote the texts and the labels.",),
        simulated=True,
    )


def _stories(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    weights = 1 / np.bincount(_GOLD)[_GOLD]
    topics = rng.choice(len(_GOLD), count, p=weights / weights.sum())
    texts = [_story(_TOPICS[topic], rng.random(16)) for topic in topics]
    ids = [str(number + 1) for number in range(count)]
    return pd.DataFrame({"item": ids, "text": texts, "gold": _GOLD[topics]}), topics


def _story(topic: SimpleNamespace, draws: np.ndarray) -> str:
    draw = iter(draws.tolist())

    def pick(options: list[str]) -> str:
        return options[int(next(draw) * len(options))]

    def place() -> str:
        return "".join(
            pick(_PHRASES[part]) for part in ("syllables", "syllables", "endings")
        ).title()

    times = _PHRASES["times"]
    lead = f"{pick(topic.subjects)} in {place()} {pick(topic.actions)} {pick(times)}"
    detail = pick(topic.details) if next(draw) < 0.75 else pick(_PHRASES["asides"])
    return f"{lead}. {detail}, reports from {place()} say."


def _annotate(topics: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """One label from each group for every item, with an equal share of items for each member."""
    shares = [rng.permutation(len(topics)) % GROUP_SIZE + g * GROUP_SIZE for g in range(GROUPS)]
    annotators = np.column_stack(shares).ravel()
    rows = np.repeat(np.arange(len(topics)), GROUPS)
    topic = topics[rows]

    lure = logit([t.lure for t in _TOPICS])
    resembles = np.array([CLASSES.index(t.resembles) for t in _TOPICS])
    leaning = rng.normal(0, 0.7, (GROUPS * GROUP_SIZE, len(CLASSES)))
    ambiguity = rng.normal(0, 1.2, len(topics))
    lured = expit(lure[topic] + ambiguity[rows] + leaning[annotators, resembles[topic]])
    labels = np.where(rng.random(len(rows)) < lured, resembles[topic], _GOLD[topic])

    slips = rng.random(len(rows)) < rng.uniform(0.01, 0.06, GROUPS * GROUP_SIZE)[annotators]
    labels[slips] = rng.integers(len(CLASSES), size=slips.sum())
    return pd.DataFrame({"row": rows, "annotator": annotators, "label": labels})
