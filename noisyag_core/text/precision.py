"""Quicker arithmetic: bfloat16 on the hardware that has units for it, and 8-bit integers."""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

_FEWEST_TOKENS = 8
_OVERFLOWING = ("deberta",)
"""These mask attention with the least float32, which bfloat16 cannot hold."""


@cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def takes_bfloat16(model: Any) -> bool:
    return model.config.model_type not in _OVERFLOWING


def autocast(device: torch.device, enabled: bool = True) -> torch.autocast:
    enabled = enabled and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)


def has_int8(device: torch.device) -> bool:
    vectorised = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and vectorised and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """A linear layer in integers, for inference.

    Each token and each row of weights has a scale of its own, so a text's result does not depend on
    its batch. Weights keep to 7 bits, because AVX2 sums pairs of products in 16. A text of a few
    tokens is computed exactly, because their errors would not average out.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.exact, weight = layer, layer.weight.detach()
        self.scales = weight.abs().amax(1).clamp(min=1e-12) / 63
        self.zeros = torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach()
        integers = (weight / self.scales[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(integers, None)

    def forward(self, values: Tensor) -> Tensor:
        if values.shape[-2] < _FEWEST_TOKENS:
            return self.exact(values)
        rows = values.flatten(0, -2)
        step = torch.maximum(rows.amax(1, True), -rows.amin(1, True)).clamp_(min=1e-12) / 127
        # Unsigned, around 128. A direct cast to uint8 takes five times as long.
        integers = (rows * (1 / step)).round_().to(torch.int8).view(torch.uint8).add_(128)
        product = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, 128, self.packed, self.scales, self.zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        return torch.addcmul(self.bias, product, step, out=product).view(*values.shape[:-1], -1)


def for_inference(model: Any, device: torch.device, int8: bool) -> bool:
    """Convert the linear layers once, so that no batch has to. True if they need `autocast`."""
    int8 = int8 and has_int8(device)
    mixed = not int8 and has_bfloat16(device) and takes_bfloat16(model)
    for path, layer in [*model.named_modules()]:
        if isinstance(layer, nn.Linear) and (int8 or mixed):
            model.set_submodule(path, Int8Linear(layer) if int8 else layer.bfloat16())
    return mixed
