"""Whether a paper's claim holds or fails. No model is trained: the predictions are simulated."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace

import numpy as np

from benchmarks.verdicts import case
from benchmarks.verdicts.runs import HeldOut
from noisyag_core.messages.papers import fails, holds
from noisyag_core.runs.claims import CLAIMS, decide, gaps_of, lead_of_set


def by_accuracy(name: str, accuracies: Sequence[float], seed: int, **noise: float) -> bool | None:
    """Judge a claim whose cells, in the order in which it lists them, have these accuracies."""
    claim, test = CLAIMS[name], HeldOut(seed, int(noise.pop("items", 7600)))
    keys = [key for group in claim.order for key in group]
    cells = {k: test.cell("wn", a, **noise) for k, a in zip(keys, accuracies, strict=True)}
    return decide(claim, [*gaps_of(claim, cells).values()])


def by_precision(lead: float, seed: int) -> bool | None:
    """Judge SENT's precision, where it varies by a point between seeds and leads by `lead`."""
    claim, rng = CLAIMS["precise"], np.random.default_rng(seed)

    def cell(mean: float) -> SimpleNamespace:
        scores = [partial(dict, selection_precision=each) for each in rng.normal(mean, 0.01, 3)]
        return SimpleNamespace(runs=[SimpleNamespace(summary=each) for each in scores])

    cells = {"sent 15": cell(0.8 + lead), "self-train 15": cell(0.8), "threshold 15": cell(0.7)}
    return decide(claim, [*gaps_of(claim, cells).values()])


def by_sets(repeated: float, seed: int) -> bool | None:
    """Judge Set6 against Set5, where each of three seeds validates on a fifth of 400 mistakes."""
    rng = np.random.default_rng(seed)
    is_repeated, drawn = rng.random(400) < repeated, [rng.permutation(400)[:80] for _ in range(3)]
    scores = [
        SimpleNamespace(rows={"set6": rows[is_repeated[rows]], "set5": rows[~is_repeated[rows]]})
        for rows in drawn
    ]
    return decide(CLAIMS["repeats"], [lead_of_set(scores, "set6", "set5")])


def cases_of(data: str, judge: Callable[[int], bool | None], is_true: bool, clear: bool) -> None:
    """Add the case of the wrong outcome. Where the truth is `clear`, add that of the right one."""

    def add(message: Callable[[], str], outcome: bool) -> None:
        claim = f"A paper's claim {message().lower()}"
        added = case(
            message, claim, f"Simulated: {data}", holds=outcome == is_true, trials=60, quick=2
        )
        added(lambda seed: judge(seed) is outcome)

    for message, outcome in ((holds, True), (fails, False)):
        if clear or outcome != is_true:
            add(message, outcome)


harder, little = partial(by_accuracy, "harder"), partial(by_accuracy, "little")
cases_of("four kinds of noise cost 4 points less", partial(harder, [0.86] * 4 + [0.82]), True, True)
cases_of("four kinds cost 0.1 points less", partial(harder, [0.821] * 4 + [0.82]), True, False)
cases_of(
    "one of four kinds costs as much, 800 test items",
    partial(harder, [0.82, 0.9, 0.9, 0.9, 0.82], items=800),
    is_true=False,
    clear=False,
)
cases_of("one of four kinds costs more", partial(harder, [0.78, 0.9, 0.9, 0.9, 0.82]), False, True)
cases_of(
    "three of six methods gain 2.1 points, and seeds vary by 1",
    partial(little, [0.8] + [0.821] * 3 + [0.75] * 3, spread=0.01),
    is_true=False,
    clear=False,
)
cases_of("six methods gain 1.9 points", partial(little, [0.8] + [0.819] * 6), True, False)
cases_of("two of six methods gain", partial(little, [0.8] * 5 + [0.86] * 2), True, True)
cases_of("a selection is no more precise", partial(by_precision, 0.0), False, False)
cases_of("a selection is 8 points more precise", partial(by_precision, 0.08), True, True)
cases_of("half of the mistakes are repeated", partial(by_sets, 0.5), False, False)
cases_of("65% of the mistakes are repeated", partial(by_sets, 0.65), True, True)
