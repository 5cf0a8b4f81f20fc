"""The sentences of the finding about annotators. Each function gives none, one or two."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from noisyag_core.stats.accuracy import StepsOff
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.knowledge import Knowledge
from noisyag_core.stats.reliability import Agreement
from noisyag_core.wording import counted, figure, percent


def of_agreement(agreement: Agreement, within: Mapping[str, Agreement]) -> Iterator[str]:
    if not agreement.items:
        return
    figures, alpha = agreement.figures, figure(agreement.headline[1], 2)
    observed = percent(figures["observed_agreement"], 0)
    if "ordinal_alpha" in figures:
        yield (
            f"On this scale, ordinal α is {alpha} and weighted κ is "
            f"{figure(figures['weighted_kappa'], 2)}. Two ratings of an item are equal "
            f"{observed} of the time."
        )
    else:
        yield (
            f"Two labels for the same item agree {observed} of the time (Krippendorff's α {alpha})."
        )
    apart = [
        f"{figure(value, 2)} among the {kind}"
        for kind, each in within.items()
        if (value := each.headline[1]) is not None
    ]
    if apart:
        yield f"α is {' and '.join(apart)}."


def of_accuracy(
    accuracy: pd.Series, is_model: np.ndarray, known: Knowledge, who: str
) -> Iterator[str]:
    accuracy, sample = accuracy.dropna(), known.sample
    if not (len(accuracy) and sample):
        return
    kinds = np.where(
        is_model, " for the models", " for the people" if is_model.any() else f" for {who}"
    )
    spans = [
        " to ".join(dict.fromkeys(percent(end, 0) for end in each.agg(["min", "max"]))) + kind
        for kind, each in accuracy.groupby(kinds[accuracy.index])
    ]
    checks = counted(int((sample.known != NONE).sum()), "check")
    opening = {
        "gold": "Accuracy against gold is",
        "checks": f"By {checks}, accuracy is about",
        "disagreement": "Accuracy is not measured, but the disagreement suggests",
        "model": "Accuracy is not measured, but a model suggests",
    }
    yield f"{opening[known.basis]} {', and '.join(reversed(spans))}."


def of_leans(steps: Sequence[StepsOff]) -> Iterator[str]:
    sides = Counter(each.leans for each in steps if each.leans)
    if said := [f"{counted(n, 'leans', 'lean')} {side}" for side, n in sides.most_common()]:
        yield f"Of the annotators, {' and '.join(said)}."
