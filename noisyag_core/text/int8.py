"""Linear layers in 8-bit integers, for embedding on an x86 CPU."""

from typing import Any

import torch
from torch import Tensor, nn

_FEWEST_TOKENS = 12
_SAMPLE = (
    "On Monday, 3 of the city's banks raised their rates by 0.5%. Why? Nobody knows, lol, but I "
    "really loved the film and our team won!"
)
"""Shows which inputs of a layer run large. It is fixed, so that no vector depends on the data."""


def is_supported(device: torch.device) -> bool:
    vectorised = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and vectorised and torch.backends.mkldnn.is_available()


@torch.no_grad()
def quantise(model: Any, tokenizer: Any) -> None:
    """Replace each linear layer of a model that is applied to every token by an `Int8Linear`."""
    layers = {path: each for path, each in model.named_modules() if isinstance(each, nn.Linear)}
    seen: dict[nn.Module, Tensor] = {}
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: seen.update({layer: inputs[0]}))
        for layer in layers.values()
    ]
    model(**tokenizer(_SAMPLE, return_tensors="pt"))
    for hook in hooks:
        hook.remove()
    for path, layer in layers.items():
        if seen[layer].ndim == 3:
            model.set_submodule(path, Int8Linear(layer, seen[layer]))


class Int8Linear(nn.Module):
    """A linear layer whose product is taken in integers.

    Inputs that run large in the `sample` are scaled down and their weights up, as in SmoothQuant
    (Xiao et al., 2023). Each token and each row of weights then has a scale of its own, so a text's
    result does not depend on its batch. Weights keep to 7 bits, because AVX2 sums pairs of products
    in 16. A text of a few tokens is computed exactly, because their errors would not average out.
    """

    def __init__(self, layer: nn.Linear, sample: Tensor) -> None:
        super().__init__()
        self.exact, weight = layer, layer.weight.detach()
        reach = sample.abs().amax((0, 1))
        reach = reach.clamp(min=float(reach.median()) + 1e-6)
        self.smoothing = (weight.abs().amax(0).clamp(min=1e-6) / reach).sqrt()
        weight = weight / self.smoothing
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / 63
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        integers = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(integers, None)

    def forward(self, values: Tensor) -> Tensor:
        if values.shape[1] < _FEWEST_TOKENS:
            return self.exact(values)
        rows = values.flatten(0, 1) * self.smoothing
        step = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_(min=1e-12) / 127
        # Unsigned, around 128. A direct cast to uint8 takes five times as long.
        integers = rows.mul_(1 / step).round_().to(torch.int8).view(torch.uint8).add_(128)
        product = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, 128, self.packed, self.scales, self.zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.bias, product, step, out=product).unflatten(0, values.shape[:2])
