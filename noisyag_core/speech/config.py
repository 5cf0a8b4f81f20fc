"""The settings of a speech run. Reading this needs neither torch nor the extra."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from noisyag_core.errors import InputError
from noisyag_core.training.config import Config
from noisyag_core.training.methods import registry
from noisyag_core.training.methods.registry import Entry, Option
from noisyag_core.workspace import storage

LEVELS = {"easy": 0.16, "medium": 0.26, "hard": 0.37}
"""The character error rates of the paper's three training sets."""
SIGNALS = ("EMAL", "IL", "HE", "IE")
ASSUMED_RATE = 0.1
"""The share of wrong tokens in a user's transcripts, unless the user gives it."""


@dataclass(frozen=True)
class Size:
    """The shape of a recogniser: its width, its numbers of layers and their heads."""

    width: int
    encoders: int
    decoders: int
    feed_forward: int
    heads: int = 4
    dropout: float = 0.0


@dataclass(frozen=True)
class Preset:
    """A model's size and its training settings.

    A fit lasts `steps`, or `epochs` if that is longer. The learning rate rises over the first
    `ramp` of it.
    """

    size: Size
    lr: float
    batch_size: int
    steps: int
    epochs: int
    ramp: float


MODELS = {
    "small": Preset(Size(96, 2, 1, 192), 3e-3, 16, 2000, 12, 0.1),
    "paper": Preset(Size(256, 12, 6, 2048, dropout=0.1), 3e-4, 100, 50_000, 1, 0.4),
}
WEAK = Preset(Size(64, 1, 1, 128), 2e-3, 16, 3000, 12, 0.03)


def _like_text(name: str, target: str, **defaults: float) -> Entry:
    """Return the entry of a method for texts, with other defaults for its options."""
    entry = registry.METHODS[name]
    own = {key: replace(entry.options[key], default=value) for key, value in defaults.items()}
    return replace(entry, target=target, options={**entry.options, **own})


_L2R = {"warm_up": replace(registry.METHODS["rocl"].options["warm_up"], default=0.4)}
_SENT = {
    "x": registry.METHODS["sent"].options["x"],
    "history": Option(12, 2, 50, "The predictions remembered for each token"),
}
METHODS = {
    "wn": _like_text("wn", "training.methods.cross_entropy:CrossEntropy"),
    "ct-plus": _like_text(
        "ct-plus", "training.methods.co_teaching_plus:CoTeachingPlus", warm_up=0.6, ramp=1.0
    ),
    "l2r": Entry("Learning to reweight", "speech.backbone:ClipReweighting", _L2R, "dev"),
    "rocl": _like_text("rocl", "training.methods.curriculum:Curriculum", warm_up=0.4),
    "selfie": _like_text("selfie", "training.methods.selfie:Selfie", warm_up=0.5),
    "sent": Entry("Learned correction", "speech.sent:SpeechSent", _SENT, "dev"),
}


class SpeechConfig(Config):
    """The settings of a speech run.

    `data` is a manifest's path, or `demo`. `drop` names the signals that `sent` leaves out.
    """

    method: Literal["wn", "ct-plus", "l2r", "rocl", "selfie", "sent"] = "wn"
    model: Literal["small", "paper"] = "small"
    corrupt: Literal["easy", "medium", "hard"] | None = None
    units: Literal["auto", "characters", "words"] = "auto"
    drop: tuple[Literal["EMAL", "IL", "HE", "IE"], ...] = ()
    batch_size: int | None = Field(default=None, ge=1, le=10**4)

    @field_validator("method", "model", "corrupt", "units", mode="before")
    @classmethod
    def _in_lower_case(cls, value: object) -> object:
        return value.strip().casefold() if isinstance(value, str) else value

    @field_validator("drop", mode="before")
    @classmethod
    def _each_once(cls, value: str | list[str]) -> list[str]:
        names = value if isinstance(value, str) else ",".join(value)
        return sorted(set(names.upper().replace(",", " ").split()))

    def __init__(self, **settings: object) -> None:
        super().__init__(**settings)
        if self.drop and self.method != "sent":
            raise InputError("Only sent has signals to drop. Remove drop, or choose that method.")
        if len(self.drop) == len(SIGNALS):
            raise InputError("sent needs at least one signal. Drop fewer.")


def corpus_folder(digest: str) -> Path:
    return storage.workspace() / "speech" / digest


def need_extra() -> None:
    if not all(map(find_spec, ("jiwer", "rapidfuzz", "soundfile"))):
        raise InputError("Speech needs an extra. Install it: pip install 'noisyag[speech]'")
