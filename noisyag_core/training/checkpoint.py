"""Everything that a run needs to go on exactly where it stopped, in one safetensors file."""

import json
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from noisyag_core.workspace import storage

Tensors = dict[str, Tensor]


def tensors_of(module: nn.Module) -> Tensors:
    """Return a module's parameters and buffers by name, with a shared one listed once."""
    named = chain(module.named_parameters(), module.named_buffers())
    return {name: tensor.detach() for name, tensor in named}


def copy_of(module: nn.Module) -> Tensors:
    """Copy a module's tensors to the CPU's memory, which leaves a GPU's to the training."""
    return {name: tensor.to("cpu", copy=True) for name, tensor in tensors_of(module).items()}


@torch.no_grad()
def restore(module: nn.Module, saved: Tensors) -> None:
    """Copy saved tensors into a module. A buffer takes the saved shape, so it may grow."""
    for name, buffer in module.named_buffers():
        if buffer.shape != saved[name].shape:
            buffer.data = buffer.new_empty(saved[name].shape)
    for name, tensor in tensors_of(module).items():
        tensor.copy_(saved[name])


def optimizer_tensors(optimizer: torch.optim.Optimizer) -> Tensors:
    """Return an optimiser's state, with keys of the form `PARAMETER_INDEX.NAME`."""
    state = optimizer.state_dict()["state"]
    return {f"{index}.{name}": value for index in state for name, value in state[index].items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, saved: Tensors) -> None:
    state: dict[int, Tensors] = defaultdict(dict)
    for key, value in saved.items():
        index, _, name = key.partition(".")
        state[int(index)][name] = value
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def random_state(device: torch.device) -> Tensors:
    own = {} if device.type == "cpu" else {device.type: getattr(torch, device.type).get_rng_state()}
    return {"cpu": torch.get_rng_state(), **own}


def restore_random_state(device: torch.device, saved: Tensors) -> None:
    torch.set_rng_state(saved["cpu"])
    if device.type != "cpu" and device.type in saved:
        getattr(torch, device.type).set_rng_state(saved[device.type])


def save(
    path: Path,
    method: nn.Module,
    optimizer: torch.optim.Optimizer | None,
    others: dict[str, Tensors],
    progress: dict[str, Any],
) -> None:
    """Write the method, the optimiser, the random state, `others` and the progress to one file."""
    parts = {
        **others,
        "method": tensors_of(method),
        "optimizer": optimizer_tensors(optimizer) if optimizer else {},
        "random": random_state(next(method.parameters()).device),
    }
    flat = {
        f"{part}/{k}": t.contiguous() for part, named in parts.items() for k, t in named.items()
    }
    with storage.staged(path) as temporary:
        save_file(
            flat, temporary, {"format": str(storage.FORMAT), "progress": json.dumps(progress)}
        )


def load(path: Path, method: nn.Module) -> tuple[dict[str, Tensors], dict[str, Any]]:
    """Restore the method and the random state, and return every saved part and the progress."""
    parts: dict[str, Tensors] = defaultdict(dict)
    with safe_open(path, "pt") as file:
        storage.check_format(file.metadata()["format"], path)
        for key in file.keys():  # noqa: SIM118
            part, _, name = key.partition("/")
            parts[part][name] = file.get_tensor(key).clone()
        progress = json.loads(file.metadata()["progress"])
    restore(method, parts["method"])
    restore_random_state(next(method.parameters()).device, parts["random"])
    return parts, progress
