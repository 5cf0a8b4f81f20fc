"""Taking a device, and sharing work between a CPU's cores."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch


def use_device(name: str) -> torch.device:
    """The device, made current. CUDA's streams, graphs and random draws go to the current one."""
    device = torch.device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


@contextmanager
def threads(shared: bool) -> Iterator[int]:
    """Unless `shared`, each operation keeps to one thread. Yields the threads that there are."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if shared else 1)
    try:
        yield before
    finally:
        torch.set_num_threads(before)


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
