"""Whether mistakes depend on the text, and on which words. All data here is simulated.

A text has twelve words from a Zipf distribution, of which half are typical of its class. Where the
claim is true, one text in eight of the class c0 holds a planted word and two that are typical of
c1, and most of those are labelled c1.
"""

import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import noisyag_core as noisyag
from benchmarks.verdicts import case
from noisyag_core import stats
from noisyag_core.analysis.dependence import DependenceResult
from noisyag_core.analysis.patterns import patterns_of
from noisyag_core.data.dataset import Dataset
from noisyag_core.labels import checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.messages import dependence as said

SCRIPTS = {
    "Latin": ("bcdfghjklmnpqrstvwxz", " "),
    "Arabic": ("بتثجحخدذرزسشصضطظعغفق", " "),
    "Chinese": ([chr(0x4E00 + number) for number in range(400)], ""),
    "Japanese": ("あいうえおかきくけこアイウエオカキクケコ東京株価山川", ""),
    "Thai": ([letter + mark for letter in "กขคงจชดตทนบปมยรลวสห" for mark in ("", "ิ", "ู")], ""),
    "Korean": ([chr(0xAC00 + 28 * number) for number in range(300)], ""),
}
_NAMES = (f"patterns-{number}" for number in itertools.count())


def planted(
    seed: int,
    *,
    items: int = 1200,
    classes: int = 3,
    noise: ArrayLike = 0.15,
    lure: ArrayLike = 0.7,
    script: str = "Latin",
    raters: Sequence[str] = ("label",),
) -> tuple[pd.DataFrame, str]:
    """Return a table of texts, gold and each rater's labels, and the planted word.

    Args:
        noise: The rate of random flips: one for all classes, or one for each.
        lure: How often the planted word draws the wrong label: one for all raters, or one for each.
    """
    rng, (letters, space) = np.random.default_rng(seed), SCRIPTS[script]
    *words, word = ("".join(each) for each in rng.choice([*letters], (60 * classes + 61, 4)))
    gold, zipf = rng.integers(classes, size=items), 1 / np.arange(2, 62)
    codes = rng.choice(60, (items, 12), p=zipf / zipf.sum())
    codes[:, ::2] += 60 * (gold[:, None] + 1)
    holds = (gold == 0) & (rng.random(items) < 1 / 8)
    codes[holds, 5], codes[holds, :3:2] = len(words), 120 + codes[holds, :3:2] % 60
    frame = pd.DataFrame({"text": [*map(space.join, np.array([*words, word])[codes])]})
    frame = frame.assign(id=frame.index, gold=[f"c{code}" for code in gold])
    for name, pull in zip(raters, np.broadcast_to(lure, len(raters)), strict=True):
        is_flipped = rng.random(items) < np.broadcast_to(noise, classes)[gold]
        labels = (gold + is_flipped * rng.integers(1, classes, items)) % classes
        frame[name] = [
            f"c{code}" for code in np.where(holds & (rng.random(items) < pull), 1, labels)
        ]
    return frame, word


def added(frame: pd.DataFrame, *, gold: bool = True) -> Dataset:
    return noisyag.add_dataset(frame if gold else frame.drop(columns="gold"), next(_NAMES))


def checked(frame: pd.DataFrame, goal: str, count: int = 250) -> Dataset:
    """Return the data without its gold, after a reviewer who knows it has checked some labels."""
    dataset = added(frame, gold=False)
    for _ in range(2):
        sheet = noisyag.next_checks(dataset, "label", count // 2, goal=goal)
        noisyag.add_checks(
            dataset, sheet.assign(checked=[*frame["gold"][sheet["item"].astype(int)]])
        )
    return dataset


def _finds_words(seed: int, **data: Any) -> bool:
    frame, word = planted(seed, **data)
    words = stats.triggers(frame["label"], frame["gold"], texts=frame["text"]).table()["word"]
    return word in {*words} if data.get("lure", True) else len(words) > 0


def _depends(result: DependenceResult) -> bool:
    return bool(result.words.patterns) or result.permutation.rejects


def _by_gold(seed: int, **data: Any) -> bool:
    return _depends(noisyag.analyse_dependence(added(planted(seed, **data)[0]), "label"))


def _has_strength(seed: int, **data: Any) -> bool:
    found = noisyag.analyse_dependence(added(planted(seed, **data)[0]), "label")
    return any("has a strength" in each for each in found.findings)


def _by_checks(seed: int, goal: str, **data: Any) -> bool:
    return _depends(noisyag.analyse_dependence(checked(planted(seed, **data)[0], goal), "label"))


def _by_votes(seed: int, labels: str = "med", **data: Any) -> bool:
    dataset = added(planted(seed, **data)[0], gold=False)
    return _depends(noisyag.analyse_dependence(dataset, labels))


def _sides(seed: int, whose: list[str], **data: Any) -> bool:
    dataset = added(planted(seed, raters=("ann", "bob"), **data)[0])
    sides = patterns_of(label_set(dataset, "ann")).beside("bob").sides
    return sides["whose"].isin(whose).any()


def _confirms(seed: int, real: float) -> bool:
    """A reviewer checks a sample of a pattern, of whose suspects the share `real` are mistakes."""
    dataset = added(planted(seed, items=3000, lure=0.5, raters="abc")[0], gold=False)
    if not (patterns := (found := patterns_of(label_set(dataset, "med"))).patterns):
        return False
    pattern, rng = patterns[0], np.random.default_rng(seed)
    mistakes = rng.permutation(pattern.wrong)[: int(real * len(pattern.wrong))]
    for row in found.sample(pattern).fix.order[:10]:
        code = pattern.code if row in mistakes else pattern.label
        checks.record(dataset, [row], [dataset.classes[code]], "card")
    return found.sample(pattern).confirms


def _add(
    messages: Any,
    claim: str,
    trial: Callable[..., bool],
    trials: int,
    where_false: dict[str, dict],
    where_true: dict[str, dict],
) -> None:
    """Add a case for each description, with the arguments that make such data."""
    for holds, kinds in ((False, where_false), (True, where_true)):
        for place, (data, arguments) in enumerate(kinds.items()):

            def run(seed: int, arguments: dict = arguments) -> bool:
                return trial(seed, **arguments)

            count = trials // 2 if holds else trials
            add = case(messages, claim, data, holds=holds, trials=count, quick=2 * (place == 0))
            add(run)


_RANDOM = {"lure": 0}
_UNEVEN = {"lure": 0, "noise": (0.4, 0.02, 0.1)}
_add(
    said.patterns,
    "A word goes with a mistake",
    _finds_words,
    100,
    {
        "Random flips, two classes": _RANDOM | {"classes": 2},
        "Random flips, fifty classes": _RANDOM | {"classes": 50, "items": 5000},
        "Random flips, 1% wrong": _RANDOM | {"noise": 0.01},
        "Random flips at a rate for each class": _UNEVEN,
        "Random flips, 100 items": _RANDOM | {"items": 100},
        "Random flips, Chinese characters": _RANDOM | {"script": "Chinese"},
    },
    {f"A planted word, {script} script": {"script": script} for script in SCRIPTS}
    | {
        "A planted word, fifty classes": {"classes": 50, "items": 5000},
        "A planted word, 1% wrong elsewhere": {"noise": 0.01, "lure": 0.2},
    },
)
_DEPENDS = (said.patterns, said.tested, said.evidence), "The mistakes depend on the text"
_add(*_DEPENDS, _by_gold, 60, {"Gold, random flips": _UNEVEN}, {"Gold, a planted word": {}})
_add(
    *_DEPENDS,
    _by_checks,
    60,
    {
        "250 mixed checks, random flips": _RANDOM | {"goal": "mixed"},
        "250 random checks, flips at a rate for each class": _UNEVEN | {"goal": "measure"},
    },
    {"250 random checks, a planted word": {"goal": "measure", "lure": 0.95, "noise": 0.03}},
)
_add(
    said.patterns,
    "Annotators disagree on some words",
    _by_votes,
    60,
    {
        "Three raters flip at random": _RANDOM | {"raters": "abc"},
        "Three raters, a rate for each class": _UNEVEN | {"raters": "abc", "items": 6000},
        "Two raters, a rate for each class": _UNEVEN | {"raters": "ab", "items": 6000},
        "Three raters who err one way": _RANDOM
        | {"raters": "abc", "items": 6000, "classes": 2, "noise": (0.3, 0.02)},
        "One of three such raters": _UNEVEN | {"raters": "abc", "items": 6000, "labels": "a"},
    },
    {
        "Three raters, a planted word": {"raters": "abc", "items": 3000, "lure": 0.5},
        "Two raters, a planted word": {"raters": "ab", "items": 3000, "lure": 0.5, "noise": 0.05},
    },
)
_add(
    said.strength,
    "The mistakes lean to the borders",
    _has_strength,
    60,
    {"Gold, random flips": _RANDOM},
    {"Gold, a planted word with two words of the other class": {}},
)
_add(
    said.contrast,
    "A pattern is one side's own",
    partial(_sides, whose=["own", "other"]),
    60,
    {"Both follow a planted word alike": {"lure": 0.5}, "Both flip at random": _RANDOM},
    {"One follows a planted word": {"lure": (0.7, 0)}},
)
_add(
    said.contrast,
    "Both sides share a pattern",
    partial(_sides, whose=["shared"]),
    60,
    {"One follows a planted word": {"lure": (0.7, 0)}},
    {"Both follow a planted word alike": {}},
)
_add(
    said.measured,
    "A sample confirms a suspicion",
    _confirms,
    60,
    {"A third of the suspects are real": {"real": 1 / 3}},
    {"Nine in ten are real": {"real": 0.9}},
)
