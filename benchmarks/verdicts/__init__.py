"""Every verdict, held to a hidden truth.

A verdict is a sentence that advises, accuses, names a winner or claims an effect. Its message is
marked `@verdict`. Each module here has the cases of one area. A case makes data on which the claim
is known to be true or false, asks the product, and returns whether the claim was made.
"""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Trial = Callable[[int], bool]
"""Takes a seed, and returns whether the claim was made."""


@dataclass(frozen=True)
class Case:
    """One claim, on one kind of data.

    Attributes:
        messages: The messages that make the claim.
        claim: What is claimed, in a few words.
        data: What the data is like, and whether it is simulated.
        holds: Whether the claim is true of that data.
        trials: How many seeds the benchmark tries.
        quick: How many seeds the tests try.
    """

    messages: tuple[Callable[..., Any], ...]
    claim: str
    data: str
    holds: bool
    trial: Trial
    trials: int
    quick: int

    @property
    def area(self) -> str:
        return self.trial.__module__.rpartition(".")[2]

    def times_said(self, trials: int) -> int:
        return sum(bool(self.trial(seed)) for seed in range(trials))


_CASES: list[Case] = []


def case(
    messages: Callable[..., Any] | tuple[Callable[..., Any], ...],
    claim: str,
    data: str,
    *,
    holds: bool,
    trials: int = 100,
    quick: int = 3,
) -> Callable[[Trial], Trial]:
    """Add the decorated trial to the suite."""

    def add(trial: Trial) -> Trial:
        several = messages if isinstance(messages, tuple) else (messages,)
        _CASES.append(Case(several, claim, data, holds, trial, trials, quick))
        return trial

    return add


def cases() -> list[Case]:
    """Return the cases of every area."""
    for module in pkgutil.iter_modules(__path__):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__name__}.{module.name}")
    return _CASES
