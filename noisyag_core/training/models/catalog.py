"""Every family of models, and what is known of one without loading it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from noisyag_core.errors import InputError
from noisyag_core.text import encoders
from noisyag_core.workspace import storage


@dataclass(frozen=True)
class Family:
    """One way to build a model, with its defaults.

    Attributes:
        backbone: Its class in this package, which has `for_training` and `for_prediction`.
        strength: Its rank among the families, by the accuracy that it usually reaches.
        hidden: The width of a hidden layer, where it has one.
        on_cpu: Whether `auto` trains it on the CPU, since a step is too small to repay a GPU.
    """

    backbone: str
    strength: int
    lr: float
    epochs: int
    fewest_steps: int
    parameters: int
    hidden: int | None = None
    fine_tuned: bool = False
    on_cpu: bool = False


@dataclass(frozen=True)
class Model:
    """`encoder` is the pretrained model that it reads with, or empty for TF-IDF."""

    family: Family
    encoder: str = ""


class Card(BaseModel):
    """What a trained model's folder says of it, in the file `CARD`.

    Attributes:
        text_names: Where it reads several texts for an item, their names.
    """

    model: str
    max_length: int | None
    fast: bool
    classes: tuple[str, ...]
    text_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: Path) -> Self:
        with storage.reading(folder / CARD):
            return cls(**storage.read_json(folder / CARD))


CARD = "noisyag.json"
FAMILIES = {
    "tfidf": Family("heads:SparseBackbone", 1, 0.03, 8, 200, 500_000, on_cpu=True),
    "mlp": Family("heads:SparseBackbone", 0, 0.003, 6, 200, 1_400_000, hidden=64, on_cpu=True),
    "frozen:": Family("heads:FrozenBackbone", 2, 0.03, 10, 300, 5_000, on_cpu=True),
    "frozen-mlp:": Family("heads:FrozenBackbone", 3, 0.001, 8, 300, 400_000, hidden=512),
    "": Family("transformer:TransformerBackbone", 4, 2e-5, 2, 100, 0, fine_tuned=True),
}
"""By a model's whole name, or by the prefix that comes before an encoder's."""
_FROZEN = [f"frozen:{alias}" for alias, model in encoders.ALIASES.items() if model.title]
SUGGESTED = ("tfidf", "mlp", *_FROZEN, "frozen-mlp:minilm", *encoders.ALIASES)


def _split(name: str) -> tuple[str, str]:
    name = name.strip()
    head, colon, rest = name.partition(":")
    prefix, rest = (
        (head.casefold() + colon, rest) if head.casefold() + colon in FAMILIES else ("", name)
    )
    if not (rest or prefix.isalpha()):
        raise InputError("Name a model, such as tfidf, frozen:minilm or minilm.")
    return prefix, encoders.canonical(rest)


def canonical(name: str) -> str:
    return "".join(_split(name))


def model_of(name: str) -> Model:
    prefix, encoder = _split(name)
    family, known = FAMILIES[prefix], encoders.pretrained(encoder)
    if family.fine_tuned:
        family = replace(family, lr=known.lr, parameters=known.parameters)
    return Model(family, encoder)


def queue_of(name: str, device: str) -> str:
    """The device that a run waits for. One with no use for a GPU leaves it to the others."""
    model = model_of(name)
    return "cpu" if device == "auto" and model.family.on_cpu and not model.encoder else device
