"""The training loop for speech: one fit, or for `sent` a plain one and then its own."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

from noisyag_core.errors import JobError
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import MODELS, SpeechConfig
from noisyag_core.speech.sent import SpeechSent
from noisyag_core.stats.seeds import stream
from noisyag_core.training import checkpoint
from noisyag_core.training.methods.base import Method
from noisyag_core.training.stepper import Stepper
from noisyag_core.workspace.jobs.job import CHECKPOINT
from noisyag_core.workspace.jobs.running import Cancelled, RunningJob

_POINTS, _MOST_EPOCHS = 20, 100


@dataclass
class Progress:
    """`lowest` is the error on `dev_eval` of the weights from `kept_step`."""

    round: int = 0
    fit_step: int = 0
    points: int = 0
    loss_sum: float = 0.0
    loss_steps: int = 0
    lowest: float = math.inf
    kept_step: int = 0


class Loop:
    """`measure` gives a point of the curves. Its `dev_cer` chooses the checkpoint."""

    def __init__(
        self,
        config: SpeechConfig,
        method: Method,
        measure: Callable[[], dict[str, Any]],
        running: RunningJob,
    ) -> None:
        self.config, self.method, self.measure, self.running = config, method, measure, running
        self.clips, self.preset = cast(Clips, method.setting.backbone), MODELS[config.model]
        self.batch_size = config.batch_size or self.preset.batch_size
        self.per_epoch = -(-len(self.clips.train) // self.batch_size)
        default = max(self.preset.steps, self.preset.epochs * self.per_epoch)
        default = min(default, _MOST_EPOCHS * self.per_epoch)
        self.steps = config.steps or (config.epochs or 0) * self.per_epoch or default
        self.fits = 2 if isinstance(method, SpeechSent) else 1
        self.at, self.next_save = Progress(), time.monotonic() + 5
        self.saved: dict[str, checkpoint.Tensors] = {"best": {}, "optimizer": {}}

    def run(self) -> Progress:
        """Train, and leave the chosen weights in the method's network."""
        self._resume()
        self._fit()
        if self.at.round + 1 < self.fits:
            cast(SpeechSent, self.method).transfer_noise()
            self.at = replace(self.at, round=1, fit_step=0, lowest=math.inf)
            self.saved["optimizer"] = {}
            self._fit()
        checkpoint.restore(self.method.network, self.saved["best"])
        return self.at

    def _fit(self) -> None:
        at, method = self.at, self.method
        method.begin_fit(at.round)
        stepper = Stepper(method, self.config.lr or self.preset.lr, False, self.preset.ramp)
        checkpoint.restore_optimizer(stepper.optimizer, self.saved.pop("optimizer"))
        stepper.total += at.loss_sum
        stage = "Training" if at.round + 1 == self.fits else "Training, to transfer the noise"
        self.clips.alive = lambda: self.running.report(stage)

        batches = None
        while at.fit_step < self.steps:
            try:
                self.running.report(
                    stage, at.round * self.steps + at.fit_step, self.fits * self.steps
                )
            except Cancelled:
                self._save(stepper)
                raise
            epoch, position = divmod(at.fit_step, self.per_epoch)
            if batches is None or position == 0:
                rng = stream(self.config.seed, "order", at.round, epoch)
                batches = self.clips.batches(self.batch_size, rng)
            at.fit_step, at.loss_steps = at.fit_step + 1, at.loss_steps + 1
            stepper(self.clips.rows_of(batches[position]), at.fit_step / (self.steps + 1))

            if position + 1 == self.per_epoch:
                method.end_epoch(epoch, -(-self.steps // self.per_epoch))
            if at.fit_step == self.steps or at.fit_step % -(-self.steps // _POINTS) == 0:
                self._measure(stepper)
            if time.monotonic() > self.next_save:
                self._save(stepper)

    def _measure(self, stepper: Stepper) -> None:
        at, loss = self.at, float(stepper.total) / self.at.loss_steps
        step = at.round * self.steps + at.fit_step
        if not math.isfinite(loss):
            raise JobError(f"The loss is not finite at step {step}. Lower the learning rate.")
        point = self.measure()
        if point["dev_cer"] <= at.lowest:
            at.lowest, at.kept_step = point["dev_cer"], step
            self.saved["best"] = checkpoint.copy_of(self.method.network)
        self.running.job.append_metric({"step": step, "round": at.round, "loss": loss, **point})
        stepper.total.zero_()
        at.points, at.loss_steps, at.loss_sum = at.points + 1, 0, 0.0

    def _save(self, stepper: Stepper) -> None:
        started, self.at.loss_sum = time.monotonic(), float(stepper.total)
        path = self.running.job.folder / CHECKPOINT
        checkpoint.save(path, self.method, stepper.optimizer, self.saved, vars(self.at))
        self.next_save = time.monotonic() + max(5.0, 30 * (time.monotonic() - started))

    def _resume(self) -> None:
        if (path := self.running.job.folder / CHECKPOINT).exists():
            parts, progress = checkpoint.load(path, self.method)
            self.at, self.saved = Progress(**progress), {name: parts[name] for name in self.saved}
        self.running.job.keep_metrics(self.at.points)
