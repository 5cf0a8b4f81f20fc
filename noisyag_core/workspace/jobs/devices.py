"""The devices of this machine, found without loading torch into the caller."""

import subprocess
import sys
from functools import cache
from importlib.metadata import version

_PROBE = """
import torch
print(*(f"cuda:{n}" for n in range(torch.cuda.device_count() * torch.cuda.is_available())))
print("mps" * torch.backends.mps.is_available())
"""


@cache
def devices() -> tuple[str, ...]:
    """Every device, the best first: CUDA, then Apple's MPS, then the CPU."""
    if version("torch").endswith("+cpu"):
        return ("cpu",)
    probe = subprocess.run([sys.executable, "-P", "-c", _PROBE], capture_output=True, text=True)
    return (*probe.stdout.split(), "cpu")


def queues_of(device: str, present: tuple[str, ...]) -> list[str]:
    """The values of `--device` that a device serves. `auto` means any device of the best kind."""
    kind = device.partition(":")[0]
    return list(dict.fromkeys([device, kind, *(["auto"] * present[0].startswith(kind))]))
