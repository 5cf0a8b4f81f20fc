"""From the states of a text's tokens to one vector, by the model's recipe."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.errors import JobError
from noisyag_core.text.encoders import Recipe
from noisyag_core.text.published import model_file
from noisyag_core.wording import quoted


def _weighted(states: Tensor, weights: Tensor, power: float = 1.0) -> Tensor:
    return (states * weights[..., None]).sum(1) / weights.sum(1, True).clamp(min=1) ** power


def _at(states: Tensor, places: Tensor) -> Tensor:
    return states.take_along_dim(places[:, None, None], 1)[:, 0]


POOLINGS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mean": lambda states, places: _weighted(states, places > 0),
    "mean_sqrt_len_tokens": lambda states, places: _weighted(states, places > 0, 0.5),
    "weightedmean": _weighted,
    "max": lambda states, places: states.masked_fill(places[..., None] == 0, -1e9).amax(1),
    "cls": lambda states, places: _at(states, (places > 0).long().argmax(1)),
    "lasttoken": lambda states, places: _at(states, places.argmax(1)),
}
"""Each takes the states, and each token's place in its text: from 1, or 0 if it is left out."""


class Pooler:
    """Gives vectors of unit length. `skipped` leading tokens, those of a prompt, are left out."""

    def __init__(self, name: str, recipe: Recipe, skipped: int, device: torch.device) -> None:
        if unknown := [mode for mode in recipe.pooling if mode not in POOLINGS]:
            raise _unusable(name, f"the pooling {quoted(unknown[0])}")
        self.recipe, self.skipped = recipe, skipped
        self.layers = [
            _dense(name, folder).to(device) if kind == "Dense" else F.normalize
            for kind, folder in recipe.layers
        ]

    def __call__(self, states: Tensor, mask: Tensor) -> Tensor:
        places = mask.cumsum(1) * mask
        places = places * (places > self.skipped)
        vectors = torch.cat([POOLINGS[mode](states, places) for mode in self.recipe.pooling], 1)
        for layer in self.layers:
            vectors = layer(vectors)
        return F.normalize(vectors[:, : self.recipe.dimensions])


def _dense(name: str, folder: str) -> nn.Module:
    def need(file: str) -> Path:
        if path := model_file(name, f"{folder}/{file}", download=True):
            return path
        raise _unusable(name, f"a layer without {quoted(f'{folder}/{file}')}")

    config, weights = json.loads(need("config.json").read_bytes()), need("model.safetensors")
    kind = config.get("activation_function", "Tanh").rpartition(".")[2]
    if config.get("use_residual") or kind not in ("Identity", *nn.modules.activation.__all__):
        raise _unusable(name, f"the layer {quoted(folder)}")
    linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
    linear.load_state_dict({k.removeprefix("linear."): v for k, v in load_file(weights).items()})
    return nn.Sequential(linear, getattr(nn, kind)())


def _unusable(name: str, part: str) -> JobError:
    return JobError(
        f"The model {quoted(name, 200)} has {part}, which cannot be used here. "
        "Give its vectors as a .npy file."
    )
