"""One optimiser step: AdamW with linear decay, no weight decay, and gradients clipped at 1."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from noisyag_core.training.methods.base import Batch, Method

_WARM_UP = 3
_SCALER = -1
"""The loss scale's index in the optimiser's state, beside those of the parameters."""


@dataclass
class Position:
    """Where a run is, and the loss since the last point of its curves. A checkpoint holds it."""

    step: int = 0
    round: int = 0
    fit_step: int = 0
    points: int = 0
    loss_sum: float = 0.0
    loss_steps: int = 0
    kept_step: int = 0


class Stepper:
    """Takes the optimiser steps of one fit, and never waits for the device.

    On CUDA, a step that allows it is replayed as a graph. A parameter that has an `lr_factor`
    learns that many times as fast as its group.

    In float16 the loss is scaled up, so that small gradients do not round to zero. A step whose
    gradients overflow is skipped, and halves the scale.

    Attributes:
        total: The sum of the losses since it was last zeroed.
        ramp: The share of the fit over which the learning rate first rises, for a transformer that
            starts from random weights. Adam then also forgets old gradients sooner.
    """

    def __init__(self, method: Method, lr: float, fast: bool, ramp: float = 0.0) -> None:
        self.method, self.backbone, self.ramp = method, method.setting.backbone, ramp
        device = self.backbone.device
        self.graphed = fast and device.type == "cuda" and method.capturable and self.backbone.static
        self.total, self.progress = torch.zeros((), device=device), torch.zeros((), device=device)
        groups = [
            {
                "params": [parameter for parameter in alike if parameter.requires_grad],
                "lr": torch.tensor(rate, device=device) if self.graphed else rate,
                "initial_lr": rate * factor,
            }
            for parameters, rate in method.parameter_groups(lr)
            for factor, alike in groupby(parameters, lambda each: getattr(each, "lr_factor", 1))
        ]
        self.optimizer = torch.optim.AdamW(
            groups,
            betas=(0.9, 0.98 if ramp else 0.999),
            weight_decay=0.0,
            fused=True,
            capturable=self.graphed,
        )
        self.scaler = torch.amp.GradScaler(device.type, enabled=self.backbone.half == torch.float16)
        if self.scaler.is_enabled():
            # A hook that held `self` would make a cycle, and keep each finished fit in memory.
            self.optimizer.register_state_dict_post_hook(partial(_save_scale, self.scaler))
            self.optimizer.register_load_state_dict_pre_hook(partial(_restore_scale, self.scaler))
        self._graph: torch.cuda.CUDAGraph | None = None
        self._warm_ups = 0

    def __call__(self, rows: Tensor, progress: float) -> None:
        self.progress.fill_(progress)
        rising = progress < self.ramp
        factor = progress / self.ramp if rising else (1 - progress) / (1 - self.ramp)
        for group in self.optimizer.param_groups:
            rate = group["initial_lr"] * factor
            group["lr"] = group["lr"].fill_(rate) if self.graphed else rate
        if self.graphed:
            self._replay(rows)
        else:
            self._step(rows)

    def _step(self, rows: Tensor) -> None:
        method = self.method
        loss = method.loss(
            Batch(rows, self.backbone.inputs(rows), method.labels[rows], self.progress)
        )
        self.scaler.scale(loss).backward()
        self.scaler.unscale_(self.optimizer)
        for group in self.optimizer.param_groups:
            torch.nn.utils.clip_grad_norm_(group["params"], 1.0)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()
        method.after_step()
        self.total += loss.detach()

    def _replay(self, rows: Tensor) -> None:
        if self._warm_ups < _WARM_UP:  # Capture needs earlier steps on a stream of their own.
            self._warm_ups += 1
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                self._step(rows)
            torch.cuda.current_stream().wait_stream(side)
            return
        if self._graph is None:
            self._rows, self._graph = rows.clone(), torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._step(self._rows)
        self._rows.copy_(rows)
        self._graph.replay()


def _save_scale(scaler: torch.amp.GradScaler, _: object, saved: dict[str, Any]) -> None:
    """Add the loss scale to an optimiser's saved state, so that a checkpoint holds it."""
    state = scaler.state_dict()
    saved["state"][_SCALER] = {k: torch.tensor(state[k]) for k in ("scale", "_growth_tracker")}


def _restore_scale(scaler: torch.amp.GradScaler, _: object, saved: dict[str, Any]) -> None:
    scale = {name: value.item() for name, value in saved["state"].pop(_SCALER, {}).items()}
    scaler.load_state_dict(scaler.state_dict() | scale)
