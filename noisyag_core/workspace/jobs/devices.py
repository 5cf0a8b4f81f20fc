"""The devices of this machine, found without loading torch into the caller."""

import json
import os
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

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
    """The GPUs that work, and for each of the others a sentence on why it is not used."""

    working: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


@cache
def probe() -> Probe:
    if version("torch").endswith("+cpu"):
        return Probe()
    command = [sys.executable, "-P", "-c", _PROBE]
    try:
        ended = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=_PATIENCE
        )
        found = json.loads(ended.stdout.splitlines()[-1])
    except subprocess.CalledProcessError as error:
        last = error.stderr.strip().rpartition("\n")[2]
        found = {"cuda": last or f"its test ended with the code {error.returncode}"}
    except subprocess.TimeoutExpired:
        found = {"cuda": f"it gave no answer in {_PATIENCE} s"}
    notes = [_explain(device, cause) for device, cause in found.items() if cause]
    return Probe(tuple(device for device, cause in found.items() if not cause), tuple(notes))


def _explain(device: str, cause: str) -> str:
    first = cause.strip().partition("\n")[0][:200].rstrip(". ")
    remedy = " Install a build of torch that supports this GPU." * ("no kernel image" in cause)
    return f"The GPU ({device}) is not used: {first}.{remedy}"


def devices() -> tuple[str, ...]:
    """Every device that works, the best first: CUDA, then Apple's MPS, then the CPU."""
    return (*probe().working, "cpu")


def queues_of(device: str, present: tuple[str, ...]) -> list[str]:
    """The values of `--device` that a device serves. `auto` means any device of the best kind."""
    kind = device.partition(":")[0]
    return list(dict.fromkeys([device, kind, *(["auto"] * present[0].startswith(kind))]))


def drop_dask_settings() -> None:
    """Keep our workers from inheriting a Dask worker's one thread and its malloc setting.

    Its own libraries have read them by now.
    """
    import dask.config

    for name, value in dask.config.get("distributed.nanny.pre-spawn-environ", {}).items():
        if os.environ.get(name) == str(value):
            del os.environ[name]
