"""Every method, with its options and the gold that it needs. Reading this loads no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from noisyag_core.errors import InputError
from noisyag_core.training.config import OptionValue
from noisyag_core.wording import listed, quoted


@dataclass(frozen=True)
class Option:
    """A default of `None` stands for the true noise rate."""

    default: OptionValue | None
    low: float = -math.inf
    high: float = math.inf
    about: str = ""

    def check(self, name: str, value: OptionValue) -> OptionValue:
        kind = float if self.default is None else type(self.default)
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind:
            wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
            raise InputError(f"The option {name} cannot be {quoted(value)}. Give {wanted[kind]}.")
        if not isinstance(value, str) and not self.low <= value <= self.high:
            raise InputError(f"The option {name} cannot be {value}. Use {self.low} to {self.high}.")
        return value


@dataclass(frozen=True)
class Entry:
    """Attributes:
    target: `file:Class` in this package.
    needs: What the method takes from gold.
    networks: How many copies of the model it holds.
    """

    title: str
    target: str
    options: Mapping[str, Option] = field(default_factory=dict)
    needs: Literal["none", "noise rate", "matrix", "rows"] = "none"
    networks: int = 1

    def stated(self, options: Mapping[str, OptionValue]) -> dict[str, OptionValue]:
        """The options that differ from their defaults, after a check of each."""
        for name in options.keys() - self.options.keys():
            known = f"Use {listed(self.options)}." if self.options else "It takes none."
            raise InputError(f"The method has no option {quoted(name)}. {known}")
        checked = {name: self.options[name].check(name, options[name]) for name in sorted(options)}
        return {
            name: value for name, value in checked.items() if value != self.options[name].default
        }


_RATE = {"noise_rate": Option(None, 0, 1, "The share of labels that are wrong")}
_RAMP = {
    **_RATE,
    "ramp": Option(0.3, 0.001, 1, "The share of the fit until the full rate is dropped"),
}
_LAYER = {
    "penalty": Option(0.01, 0, 10, "The weight of the matrix's squared norm"),
    "leak": Option(0.05, 0, 0.9, "The share that the matrix moves to other classes at the start"),
    "matrix_lr": Option(0.01, 0, 1, "The matrix's own learning rate"),
}
_FLOOR = {**_RATE, "floor": Option(0.001, 1e-9, 0.5, "No probability is pushed below this")}
_TEMPERED = {
    "t1": Option(0.5, 0, 1, "Below 1, it bounds the loss"),
    "t2": Option(2.0, 1, 4, "Above 1, it gives the softmax a heavy tail"),
}

METHODS = {
    "wn": Entry("No noise handling", "cross_entropy:CrossEntropy"),
    "cm": Entry("Learned noise matrix", "noise_matrix:NoiseMatrix", _LAYER),
    "cmgt": Entry("True noise matrix", "true_matrix:TrueMatrix", needs="matrix"),
    "ct": Entry("Co-teaching", "co_teaching:CoTeaching", _RAMP, "noise rate", networks=2),
    "ls": Entry("Label smoothing", "smoothing:Smoothing", _RATE, "noise rate"),
    "nls": Entry("Negative label smoothing", "negative:NegativeSmoothing", _FLOOR, "noise rate"),
    "btls": Entry("Bi-tempered loss", "bi_tempered:BiTempered", _TEMPERED),
}


def entry_of(method: str) -> Entry:
    if method not in METHODS:
        raise InputError(
            f"There is no method {quoted(method)}. Use one of {listed(METHODS, 20)}, "
            "or your own as FILE.py:Class."
        )
    return METHODS[method]
