"""Taking a device, and sharing work between a CPU's cores."""

from collections.abc import Iterator
from contextlib import contextmanager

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
