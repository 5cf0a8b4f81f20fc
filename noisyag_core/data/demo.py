"""The built-in dataset: simulated news, labelled by simulated annotators.

It is made to behave as the benchmark's real labels do. A story mixes two topics in any proportion,
so the classes meet at borders. An annotator gives the class c with the highest score

    reading · share[c]  +  lure · lures[c]  +  story[c]  +  leaning[c]  +  a Gumbel draw

where share[c] is the share of the story's sentences that are of class c, and lures[c] says whether
it has a word that draws readers to c. All readers of a story share its normal term story[c], and
each reader has a normal leaning[c] of their own. Now and then one slips, and gives any class.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.stats.seeds import stream

CLASSES = ("World", "Sports", "Business", "Sci/Tech")
ITEMS, TEST_ITEMS = 6000, 2000
GROUPS, GROUP_SIZE = 3, 20
_SENTENCES = 4
_MIX = (0.6, 2.9)
"""The share of a story's second topic is drawn from a beta distribution with these parameters."""
_READING, _LURE, _STORY, _LEANING = 6.7, 5.4, 1.0, 0.5
"""The weights of the first two terms of a class's score, and the deviations of the next two."""
_SLIPS = (0.01, 0.06)
"""The least and the most that an annotator slips."""
_PHRASES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_TOPICS = _PHRASES["topics"]


@cache
def demo_dataset() -> Dataset:
    rng = stream(0, "demo")
    items, shares = _stories(ITEMS, rng)
    test, _ = _stories(TEST_ITEMS, rng)
    count = GROUPS * GROUP_SIZE
    return Dataset(
        name="demo",
        classes=CLASSES,
        items=items,
        test=test,
        annotators=tuple(f"annotator_{number + 1:02}" for number in range(count)),
        groups=tuple(f"group_{number // GROUP_SIZE + 1}" for number in range(count)),
        annotations=_annotate(items["text"], shares, rng),
        notes=("Simulated data: a program wrote the texts and the labels.",),
        simulated=True,
    )


def _stories(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the items, and each class's share of their sentences, shaped (items, classes).

    A story's gold is the class of its first topic, even if it drifts far into the second.
    """
    of_class = [[each for each in _TOPICS.values() if each["gold"] == name] for name in CLASSES]
    gold = rng.integers(len(CLASSES), size=count)
    is_second = rng.random((count, _SENTENCES)) < rng.beta(*_MIX, (count, 1))
    texts, shares = [], np.zeros((count, len(CLASSES)))
    for row, draws in enumerate(rng.random((count, 20)).tolist()):
        first = _pick(of_class[gold[row]], draws)
        second = _TOPICS[_pick(first["beside"], draws)]
        topics = [second if drifts else first for drifts in is_second[row]]
        texts.append(_story(topics, draws))
        for topic in topics:
            shares[row, CLASSES.index(topic["gold"])] += 1 / _SENTENCES
    ids = [str(number + 1) for number in range(count)]
    return pd.DataFrame({"item": ids, "text": texts, "gold": gold}), shares


def _pick(options: list[Any], draws: list[float]) -> Any:
    """Choose an option with the last of some uniform draws, and use that draw up."""
    return options[int(draws.pop() * len(options))]


def _story(topics: list[dict[str, Any]], draws: list[float]) -> str:
    """Write a sentence on each of four topics: an event, a detail, an event and a detail."""
    parts = ("syllables", "syllables", "endings")
    place = "".join(_pick(_PHRASES[part], draws) for part in parts).title()
    used: list[str] = []

    def phrase(source: dict[str, Any], kind: str) -> str:
        used.append(_pick([each for each in source[kind] if each not in used], draws))
        return used[-1]

    lead, detail, later, ending = topics
    return (
        f"{phrase(lead, 'subjects')} in {place} {phrase(lead, 'actions')} "
        f"{phrase(_PHRASES, 'times')}. {phrase(detail, 'details')}. "
        f"{phrase(later, 'subjects')} {phrase(later, 'actions')}. "
        f"{phrase(ending, 'details')}. {phrase(_PHRASES, 'asides')}."
    )


def _annotate(texts: pd.Series, shares: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Give every item one label from each group, whose members take equal shares of the items."""
    members = [rng.permutation(len(texts)) % GROUP_SIZE + g * GROUP_SIZE for g in range(GROUPS)]
    annotators = np.column_stack(members).ravel()
    rows = np.repeat(np.arange(len(texts)), GROUPS)

    of_story = _READING * shares + rng.normal(0, _STORY, shares.shape)
    for name, words in _PHRASES["lures"].items():
        has_lure = texts.str.contains(rf"\b(?:{'|'.join(words)})\b", flags=re.IGNORECASE)
        of_story[:, CLASSES.index(name)] += _LURE * has_lure.to_numpy()
    leanings = rng.normal(0, _LEANING, (GROUPS * GROUP_SIZE, len(CLASSES)))
    scores = of_story[rows] + leanings[annotators]
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(1)

    slips = rng.random(len(rows)) < rng.uniform(*_SLIPS, GROUPS * GROUP_SIZE)[annotators]
    labels[slips] = rng.integers(len(CLASSES), size=slips.sum())
    return pd.DataFrame({"row": rows, "annotator": annotators, "label": labels})
