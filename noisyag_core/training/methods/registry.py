"""Every method, with its options and the gold that it needs. Reading this loads no torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.training.config import OptionValue
from noisyag_core.wording import listed, quoted

BENCHMARK_RAMP = 10
"""The steps in which the benchmark's co-teaching reaches its full rate."""
_BENCHMARK_WARM_UP = 1_600 / 32 / 20_000
"""The benchmark's SelfMix warms up on 1,600 rows, which is this share of its preset's steps."""


@dataclass(frozen=True)
class Option:
    """One option of a method, with its range. The plan fills in a default of `None`."""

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
    """What is known of a method without loading it.

    Attributes:
        target: `file:Class` in this package.
        needs: What the method takes from gold. `rows` are trained on, and `dev` rows are not.
        networks: How many copies of the model it holds.
        is_own: Whether it is a user's, read from their file.
        follows_benchmark: Whether its ramp lasts `BENCHMARK_RAMP` steps, unless one is given.
        reads: What it takes from the dataset besides the labels: `votes`, or class `shares`.
        revision: Raised when its results change, so that no earlier run stands in for a new one.
    """

    title: str
    target: str
    options: Mapping[str, Option] = field(default_factory=dict)
    needs: Literal["none", "noise rate", "matrix", "rows", "dev"] = "none"
    networks: int = 1
    is_own: bool = False
    follows_benchmark: bool = False
    reads: tuple[str, ...] = ()
    revision: int = 0

    def filled(self, options: Mapping[str, OptionValue]) -> dict[str, OptionValue | None]:
        """Return every option, with its default where none is given."""
        return {**{name: option.default for name, option in self.options.items()}, **options}

    def stated(self, options: Mapping[str, OptionValue]) -> dict[str, OptionValue]:
        """Check each given option, and return those that differ from their defaults."""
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
_WARM_UP = {
    "warm_up": Option(0.25, 0, 1, "The share of the fit before the method's own rule starts")
}
_ROUNDS = {"rounds": Option(10, 1, 100, "The most fits after the first")}
_X = {**_ROUNDS, "x": Option(0.25, 0.01, 100, "The weight of recall in the threshold's F-score")}
_SENT = {**_X, "drop": Option(0, 0, 4, "How many signals to drop, in the order FLS, EMAL, IL, HE")}
_DROPOUT = {"dropout": Option(0.3, 0, 0.9, "The student's dropout")}
_MEMORY = {"memory": Option(0.7, 0, 0.999, "The weight of the past in each moving average")}
_SELF = {
    "rounds": Option(3, 1, 100, "The fits after the first"),
    "decay": Option(0.99, 0, 0.9999, "The weight of the past in the teacher's weights"),
    "consistency": Option(1.0, 0, 100, "The final weight of agreeing with the teacher"),
    **_MEMORY,
}
_SELFIE = {
    **_RATE,
    **_WARM_UP,
    "history": Option(3, 1, 50, "The predictions remembered for each row"),
    "uncertainty": Option(0.05, 0, 1, "The most entropy that a steady history has"),
}
_ROCL = {
    "sharpness": Option(1.0, 0, 100, "How strongly a low averaged loss is favoured"),
    "pseudo_share": Option(0.5, 0, 1, "The final weight of the pseudo-labels"),
    "warm_up": replace(_WARM_UP["warm_up"], default=0.0),
    **_MEMORY,
}
_TWO_PASSES = {"dropout": Option(0.1, 0, 0.9, "The dropout of a model that has none")}
_KL = "The weight of the KL term between two passes under dropout, which is summed over rows"
_SELFMIX = {
    **_WARM_UP,
    "threshold": Option(0.75, 0, 1, "A label is kept if its loss is low with this probability"),
    "by_class": Option(0, 0, 1, "With 1, the losses are standardised within each class"),
    "alpha": Option(0.5, 0.01, 100, "Mixup draws its share from Beta(alpha, alpha)"),
    "temperature": Option(0.5, 0.01, 1, "Below 1, it sharpens the model's own labels"),
    "pseudo_weight": Option(0.4, 0, 100, "The weight of the pseudo-label loss"),
    "kl_weight": Option(0.1, 0, 100, _KL),
    **_TWO_PASSES,
}
_DECAY = {
    "floor": Option(0.3, 0, 1, "The weight of the label that the decay tends to"),
    "rate": Option(4.0, 0, 100, "How fast the label's weight decays over the fit"),
    "kl_weight": Option(0.5, 0, 100, _KL),
    "prior_weight": Option(1.0, 0, 100, "The weight of the pull towards the class shares"),
    **_TWO_PASSES,
}

METHODS = {
    "wn": Entry("No noise handling", "cross_entropy:CrossEntropy"),
    "cm": Entry("Learned noise matrix", "noise_matrix:NoiseMatrix", _LAYER),
    "cmgt": Entry("True noise matrix", "true_matrix:TrueMatrix", needs="matrix"),
    "ct": Entry("Co-teaching", "co_teaching:CoTeaching", _RAMP, "noise rate", networks=2),
    "ls": Entry("Label smoothing", "smoothing:Smoothing", _RATE, "noise rate"),
    "nls": Entry("Negative label smoothing", "negative:NegativeSmoothing", _FLOOR, "noise rate"),
    "btls": Entry("Bi-tempered loss", "bi_tempered:BiTempered", _TEMPERED),
    "ct-plus": Entry(
        "Co-teaching+", "co_teaching_plus:CoTeachingPlus", _RAMP | _WARM_UP, "noise rate", 2
    ),
    "l2r": Entry("Learning to reweight", "reweighting:Reweighting", needs="dev"),
    "self": Entry(
        "Self-ensemble filtering", "self_ensemble:SelfEnsemble", _SELF, networks=2, revision=1
    ),
    "selfie": Entry("Refurbishing steady rows", "selfie:Selfie", _SELFIE, "noise rate"),
    "rocl": Entry("Robust curriculum", "curriculum:Curriculum", _ROCL),
    "selfmix": Entry("SelfMix", "selfmix:SelfMix", _SELFMIX, revision=1),
    "exp-decay": Entry(
        "Decaying labels", "exp_decay:ExpDecay", _DECAY, reads=("shares",), revision=1
    ),
    "soft": Entry("Shares of votes", "soft:SoftLabels", reads=("votes",)),
    "sent": Entry("Learned selection", "sent:Sent", _SENT, "dev"),
    "guided": Entry(
        "Soft labels from trusted rows",
        "guided:Guided",
        needs="rows",
        reads=("votes", "shares"),
        revision=1,
    ),
}


def _student(title: str, name: str, options: Mapping[str, Option], networks: int = 1) -> Entry:
    return Entry(title, f"self_training:{name}", options, "dev", networks)


SELF_TRAINING = {
    "supervised": _student("The labelled rows alone", "Supervised", {}),
    "self-train": _student("Every pseudo-label", "SelfTraining", _ROUNDS),
    "threshold": _student("Confident pseudo-labels", "Thresholded", _X),
    "noisy-student": _student("More dropout", "NoisyStudent", _ROUNDS | _DROPOUT),
    "ct-plus": _student(
        "Co-teaching+", "CoTeachingStudents", _ROUNDS | _WARM_UP | {"ramp": _RAMP["ramp"]}, 2
    ),
    "l2r": _student("Learning to reweight", "ReweightedStudent", _ROUNDS),
    "self": _student("Self-ensemble filtering", "FilteredStudent", _SELF | _ROUNDS, 2),
    "sent": _student("Learned selection", "SentStudent", _SENT),
    "sent-noisy": _student("Learned selection, more dropout", "NoisySentStudent", _SENT | _DROPOUT),
}


def entry_of(method: str, kind: str, preset: str | None = None) -> Entry:
    """Return the entry of a method of this kind of run, with a preset's defaults."""
    methods = METHODS if kind == "train" else SELF_TRAINING
    if method not in methods:
        raise InputError(
            messages.runs.no_method(method, known=[*methods], takes_own=kind == "train")
        )
    if preset and method == "ct":
        options = _RAMP | {"ramp": replace(_RAMP["ramp"], default=None, low=1e-9)}
        return replace(methods[method], options=options, follows_benchmark=True)
    if preset and method == "selfmix":
        options = _SELFMIX | {"warm_up": replace(_SELFMIX["warm_up"], default=_BENCHMARK_WARM_UP)}
        return replace(methods[method], options=options)
    return methods[method]


def method_title(method: str, kind: str = "train") -> str:
    """Return a method's name in words. A user's own goes by its class's name."""
    entry = (SELF_TRAINING if kind == "self-train" else METHODS).get(method)
    return entry.title if entry else method.rpartition(":")[2]
