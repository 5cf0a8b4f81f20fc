"""Making the most of a device: its threads, its precision and its memory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch

from noisyag_core.workspace.jobs.devices import is_out_of_memory

T = TypeVar("T")
Rows = TypeVar("Rows", np.ndarray, torch.Tensor)

_OVERFLOW_BFLOAT16 = ("deberta",)
"""These mask attention with the least float32, which bfloat16 cannot hold."""
_FIT_FLOAT16 = ("bart", "bert", "deberta-v2", "distilbert", "mpnet", "roberta", "xlm-roberta")
"""Float16 ends at 65,504, which the activations of other models, such as T5, can pass."""


def use_device(name: str) -> torch.device:
    """Make a device the current one, where CUDA's streams, graphs and random draws go."""
    device = torch.device(name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    return device


@contextmanager
def threads(shared: bool) -> Iterator[int]:
    """Keep each operation to one thread, unless `shared`. Yields the usual number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(before if shared else 1)
    try:
        yield before
    finally:
        torch.set_num_threads(before)


@cache
def half_precision(device: torch.device) -> torch.dtype | None:
    """Return the 16-bit type that a device has units for, or `None`."""
    if device.type != "cuda":
        # oneDNN alone would emulate the units, and ONEDNN_MAX_CPU_ISA can hide them from it.
        has_units = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
        return (
            torch.bfloat16 if has_units and torch.ops.mkldnn._is_mkldnn_bf16_supported() else None
        )
    capability = torch.cuda.get_device_capability(device)
    if capability >= (8, 0):
        return torch.bfloat16
    return torch.float16 if capability >= (7, 0) else None


def mixed_precision(model: Any, device: torch.device) -> torch.dtype | None:
    """Return the 16-bit type in which a model can compute on a device, or `None`."""
    half, kind = half_precision(device), model.config.model_type
    fits = kind in _FIT_FLOAT16 if half == torch.float16 else kind not in _OVERFLOW_BFLOAT16
    return half if fits else None


def autocast(device: torch.device, half: torch.dtype | None) -> torch.autocast:
    return torch.autocast(device.type, half, enabled=half is not None, cache_enabled=False)


@dataclass
class BatchLimit:
    """The largest size of a batch. It is halved for good whenever the memory runs out."""

    most: int

    def map(self, work: Callable[[Rows], T], rows: Rows, width: int = 1) -> Iterator[T]:
        """Yield `work` of each batch of `rows`, in order. Each row has the size `width`."""
        while len(rows):
            batch = rows[: max(1, self.most // width)]
            try:
                result = work(batch)
            except (RuntimeError, MemoryError) as error:
                if len(batch) == 1 or not is_out_of_memory(error):
                    raise
                self.most = len(batch) // 2 * width
            else:
                rows = rows[len(batch) :]
                yield result
