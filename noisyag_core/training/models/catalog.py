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
        lr, epochs: The default learning rate and length of a fit.
        fewest_steps: A fit on few rows lasts at least this many steps, by default.
        parameters: About how many weights a trained model stores.
        hidden: The width of a hidden layer, where it has one.
        has_blocks: Whether it trains a transformer's blocks, and so has SENT's FLS signal.
        fine_tuned: Whether it trains the whole encoder. Any other model trains on one core.
        probe_rows: How many rows of each set its curves follow.
        points: About how many points its curves have.
        on_cpu: Whether `auto` trains it on the CPU, since a step is too small to repay a GPU.
    """

    backbone: str
    strength: int
    lr: float
    epochs: int
    fewest_steps: int
    parameters: int
    hidden: int | None = None
    has_blocks: bool = False
    fine_tuned: bool = False
    probe_rows: int = 1000
    points: int = 40
    on_cpu: bool = False


@dataclass(frozen=True)
class Model:
    """A family, with the pretrained `encoder` that it reads with. TF-IDF models have none."""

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
    "top:": Family(
        "top:TopBackbone", 4, 5e-4, 2, 300, 0, has_blocks=True, probe_rows=250, points=20
    ),
    "": Family(
        "transformer:TransformerBackbone", 5, 2e-5, 2, 100, 0,
        has_blocks=True, fine_tuned=True, probe_rows=72,
    ),
}  # fmt: skip
"""By a model's whole name, or by the prefix that comes before an encoder's."""
_TITLED = [alias for alias, model in encoders.ALIASES.items() if model.title]
_ON_ENCODERS = [prefix + alias for prefix in ("top:", "frozen:") for alias in _TITLED]
SUGGESTED = ("tfidf", "mlp", *_ON_ENCODERS, "frozen-mlp:minilm", *encoders.ALIASES)


def _split(name: str) -> tuple[str, str]:
    """Split a model's name into its key in `FAMILIES` and its encoder's canonical name."""
    name = name.strip()
    head, colon, rest = name.partition(":")
    prefix, rest = (
        (head.casefold() + colon, rest) if head.casefold() + colon in FAMILIES else ("", name)
    )
    if not (rest or prefix.isalpha()):
        raise InputError("Name a model, such as tfidf, top:minilm or minilm.")
    return prefix, encoders.canonical(rest)


def canonical(name: str) -> str:
    return "".join(_split(name))


def model_of(name: str) -> Model:
    prefix, encoder = _split(name)
    family, known = FAMILIES[prefix], encoders.pretrained(encoder)
    if family.has_blocks:
        lr = known.lr if family.fine_tuned else family.lr
        family = replace(family, lr=lr, parameters=known.parameters)
    return Model(family, encoder)


def queue_of(name: str, device: str) -> str:
    """Return the device that a run waits for. A run with no use for a GPU takes the CPU."""
    model = model_of(name)
    return "cpu" if device == "auto" and model.family.on_cpu and not model.encoder else device
