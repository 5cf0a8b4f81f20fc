"""What is known of each kind of model without loading it."""

from typing import Literal, NamedTuple

from noisyag_core.encoders import names
from noisyag_core.errors import InputError

Family = Literal["tfidf", "mlp", "frozen", "transformer"]
SUGGESTED = ("tfidf", "mlp", "frozen:minilm", *names.ALIASES)
_FROZEN = "frozen:"


class Defaults(NamedTuple):
    lr: float
    epochs: int
    fewest_steps: int
    parameters: int


def canonical(model: str) -> str:
    model = model.strip()
    if not model.casefold().removeprefix(_FROZEN):
        raise InputError("Name a model, such as tfidf, frozen:minilm or minilm.")
    if model.casefold() in ("tfidf", "mlp"):
        return model.casefold()
    if model.casefold().startswith(_FROZEN):
        return _FROZEN + names.canonical(model[len(_FROZEN) :])
    return names.canonical(model)


def family(model: str) -> Family:
    if model == "tfidf":
        return "tfidf"
    return "mlp" if model == "mlp" else "frozen" if model.startswith(_FROZEN) else "transformer"


def encoder_of(model: str) -> str:
    return model.removeprefix(_FROZEN)


def defaults(model: str) -> Defaults:
    match family(model):
        case "tfidf":
            return Defaults(0.03, 8, 200, 500_000)
        case "mlp":
            return Defaults(0.003, 6, 200, 1_400_000)
        case "frozen":
            return Defaults(0.03, 10, 300, 5_000)
    known = names.pretrained(model)
    return Defaults(known.lr, 2, 100, known.parameters)
