"""bfloat16, on the hardware that has units for it."""

from functools import cache
from typing import Any

import torch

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
