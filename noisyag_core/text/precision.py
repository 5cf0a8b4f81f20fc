"""bfloat16, on the hardware that has units for it."""

from functools import cache

import torch


@cache
def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(device: torch.device, enabled: bool = True) -> torch.autocast:
    enabled = enabled and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled, cache_enabled=False)
