"""What an import claims: that an annotator is derived, or that the annotators are at chance."""

import numpy as np
import pandas as pd

from benchmarks.verdicts import case
from noisyag_core import messages
from noisyag_core.importing.importer import Importer

_CLASSES = np.array(["billing", "login", "shipping"])
_DERIVED = (messages.importing.no_annotator, messages.importing.never_outvoted)


def _raters(seed: int, wrong: list[float]) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=100)
    slips = {f"p{chr(97 + n)}": rng.random(100) < rate for n, rate in enumerate(wrong)}
    return pd.DataFrame(
        {who: _CLASSES[(truth + own * rng.integers(1, 3, 100)) % 3] for who, own in slips.items()}
    )


def _says(frame: pd.DataFrame, words: str) -> bool:
    long = frame.reset_index(names="item").melt("item", var_name="annotator", value_name="label")
    return words in " ".join(Importer([long]).datasets("trial", {})[0].notes)


@case(_DERIVED, "An annotator may be derived", "Simulated: one 5% wrong, three 25%", holds=False)
def a_careful_annotator(seed: int) -> bool:
    return _says(_raters(seed, [0.05, 0.25, 0.25, 0.25]), "may be derived")


@case(_DERIVED, "An annotator may be derived", "Simulated: the majority of three", holds=True)
def a_majority(seed: int) -> bool:
    frame = _raters(seed, [0.25] * 3)
    return _says(frame.assign(pd=frame.mode(axis=1)[0]), "may be derived")


@case(messages.importing.at_chance, "At chance", "Simulated: three, 30% wrong", holds=False)
def careless_annotators(seed: int) -> bool:
    return _says(_raters(seed, [0.3] * 3), "than chance")


@case(messages.importing.at_chance, "At chance", "Simulated: three at random", holds=True)
def random_annotators(seed: int) -> bool:
    return _says(_raters(seed, [2 / 3] * 3), "than chance")
