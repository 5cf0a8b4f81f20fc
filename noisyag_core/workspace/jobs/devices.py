"""What this machine can train on, found without loading torch into the caller."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import NamedTuple

from noisyag_core import messages
from noisyag_core.errors import InputError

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
    if not has_torch():
        return Probe()
    causes = {} if version("torch").endswith("+cpu") else _try_gpus()
    notes = [
        messages.machine.gpu_failed(device, cause=cause.strip().partition("\n")[0][:200])
        for device, cause in causes.items()
        if cause
    ]
    if not causes and (card := _nvidia_card()):
        notes.append(messages.machine.gpu_unseen(card, torch=version("torch")))
    return Probe(tuple(device for device, cause in causes.items() if not cause), tuple(notes))


def _try_gpus() -> dict[str, str | None]:
    """Each GPU that torch lists, and why it fails, if it does."""
    try:
        return json.loads(_output(sys.executable, "-P", "-c", _PROBE)[-1])
    except subprocess.CalledProcessError as error:
        last = error.stderr.strip().rpartition("\n")[2]
        return {"cuda": last or f"its test ended with the code {error.returncode}"}
    except subprocess.TimeoutExpired:
        return {"cuda": f"it gave no answer in {_PATIENCE} s"}


def _nvidia_card() -> str | None:
    """The name of a card that NVIDIA's driver sees, unless the user has hidden it."""
    if not (program := shutil.which("nvidia-smi")) or "CUDA_VISIBLE_DEVICES" in os.environ:
        return None
    try:
        return next(iter(_output(program, "--query-gpu=name", "--format=csv,noheader")), None)
    except (OSError, subprocess.SubprocessError):
        return None


def _output(*command: str) -> list[str]:
    ended = subprocess.run(
        command, capture_output=True, errors="replace", check=True, timeout=_PATIENCE
    )
    return ended.stdout.splitlines()


def devices() -> tuple[str, ...]:
    """Every device that works, the best first: CUDA, then Apple's MPS, then the CPU."""
    return (*probe().working, "cpu")


def queues_of(device: str, present: tuple[str, ...]) -> list[str]:
    """The values of `--device` that a device serves. `auto` means any device of the best kind."""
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
    """Torch has a class for this only on CUDA, and otherwise words of its own."""
    words = ("out of memory", "DefaultCPUAllocator")
    return isinstance(error, MemoryError) or any(each in str(error) for each in words)


def drop_dask_settings() -> None:
    """Keep our workers from inheriting a Dask worker's one thread and its malloc setting.

    Its own libraries have read them by now.
    """
    import dask.config

    for name, value in dask.config.get("distributed.nanny.pre-spawn-environ", {}).items():
        if os.environ.get(name) == str(value):
            del os.environ[name]
