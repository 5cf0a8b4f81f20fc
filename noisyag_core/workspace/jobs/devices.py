"""What this machine can train on, found without loading torch into the caller."""

import json
import os
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

import psutil

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.workspace.jobs.torch_builds import INDEX, nvidia_card

_PROBE = """
import json, warnings, torch
found = {}
with warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always")
    names = [f"cuda:{n}" for n in range(torch.cuda.device_count() * torch.cuda.is_available())]
if warned and not names:
    found["cuda"] = str(warned[0].message)
for name in names + ["mps"] * torch.backends.mps.is_available():
    try:
        (torch.ones(2, device=name) * 2).sum().item()
        found[name] = None
    except Exception as error:
        found[name] = str(error) or repr(error)
print(json.dumps(found))
"""
"""A GPU that is listed may still have no kernels in this build of torch, so each one runs some."""
_PATIENCE = 120
"""Seconds that the probe may take."""
_WORKER_MEMORY = 2 << 30
"""Bytes of the machine's memory that are allowed for each worker on a CPU."""


class Probe(NamedTuple):
    """The GPUs that work, and for each of the others a note on why it is not used."""

    working: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def has_torch() -> bool:
    return find_spec("torch") is not None


def check_torch() -> None:
    if not has_torch():
        raise InputError(messages.machine.no_torch())


@cache
def probe() -> Probe:
    """Try each GPU in a process of its own, and say how to mend an NVIDIA card that fails."""
    if not has_torch():
        return Probe()
    causes = {} if version("torch").endswith("+cpu") else _try_gpus()
    notes = [
        messages.machine.gpu_failed(device, cause=cause.strip().partition("\n")[0][:200])
        for device, cause in causes.items()
        if cause
    ]
    working = tuple(device for device, cause in causes.items() if not cause)
    if not working and "CUDA_VISIBLE_DEVICES" not in os.environ and (card := nvidia_card()):
        notes.append(messages.machine.gpu_unseen(card.name, card.build, version("torch"), INDEX))
    return Probe(working, tuple(notes))


def _try_gpus() -> dict[str, str | None]:
    """Return each GPU that torch lists, with the cause of its failure or `None`."""
    command = [sys.executable, "-P", "-c", _PROBE]
    try:
        ended = subprocess.run(
            command, capture_output=True, errors="replace", check=True, timeout=_PATIENCE
        )
    except subprocess.CalledProcessError as error:
        last = error.stderr.strip().rpartition("\n")[2]
        return {"cuda": last or f"its test ended with the code {error.returncode}"}
    except subprocess.TimeoutExpired:
        return {"cuda": f"it gave no answer in {_PATIENCE} s"}
    return json.loads(ended.stdout.splitlines()[-1])


def cpu_workers() -> int:
    """Return how many one-core runs go side by side: one to a core, as far as the memory allows.

    joblib counts the cores that this process may use, up to any `LOKY_MAX_CPU_COUNT`.
    """
    from joblib import cpu_count

    room = psutil.virtual_memory().total // _WORKER_MEMORY
    return max(1, min(cpu_count(only_physical_cores=True), room))


def devices() -> tuple[str, ...]:
    """Return every device that works, the best first: CUDA, then Apple's MPS, then the CPU."""
    return (*probe().working, "cpu")


def queues_of(device: str, present: tuple[str, ...]) -> list[str]:
    """Return the values of `--device` that a device serves. The best kind also serves `auto`."""
    kind = device.partition(":")[0]
    names = list(dict.fromkeys([device, kind]))
    return [*names, "auto"] if present[0].startswith(kind) else names


def no_such_device(device: str) -> str:
    return messages.machine.no_device(device, present=devices(), causes=probe().notes)


def check_device(device: str) -> None:
    """Refuse work that this machine has no torch or no such device for."""
    check_torch()
    if device in ("auto", "cpu"):  # These need no probe, which takes seconds.
        return
    if not any(device in queues_of(present, devices()) for present in devices()):
        raise InputError(no_such_device(device))


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether a device ran out of memory. Off CUDA, torch says so only in the message."""
    words = ("out of memory", "DefaultCPUAllocator", "Invalid buffer size")  # The last is MPS's.
    return isinstance(error, MemoryError) or any(each in str(error) for each in words)


def drop_dask_settings() -> None:
    """Keep our workers from inheriting a Dask worker's one thread and its malloc setting.

    The Dask worker itself is unaffected, because its libraries have read them by now.
    """
    import dask.config

    for name, value in dask.config.get("distributed.nanny.pre-spawn-environ", {}).items():
        if os.environ.get(name) == str(value):
            del os.environ[name]
