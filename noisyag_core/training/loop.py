"""The training loop: rounds of fits, each of steps, with curves and checkpoints on the way."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np
import torch

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import JobError
from noisyag_core.notes import stored
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.training import checkpoint
from noisyag_core.training.config import Schedule, TrainConfig, schedule_for, whole_fit
from noisyag_core.training.methods.base import Method, Selection
from noisyag_core.training.models import catalog
from noisyag_core.training.plan import KEPT, Plan
from noisyag_core.training.selection import selection_scores
from noisyag_core.training.sets import Scorer
from noisyag_core.training.stepper import Position, Stepper
from noisyag_core.training.trace import Trace
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import CHECKPOINT, REPLAY, Cancelled, RunningJob


@dataclass
class Progress(Position):
    """A run's position, and the best weights that it has found. A checkpoint holds it.

    `best_score` and `best_step` are of the present fit, and `kept_score` is the best of all fits.
    `stale` counts the scores since the last better one, for early stopping.
    """

    stale: int = 0
    best_score: float = -1.0
    best_step: int = 0
    kept_score: float = -1.0
    kept_round: int = 0
    seconds_training: float = 0.0
    seconds_watching: float = 0.0


class Loop:
    """Trains one method to its end, from its checkpoint if it has one.

    `probes` are the rows that the curves follow. `saved` holds the `best` weights of this fit and
    the `kept` weights of all fits, and on resuming also the `optimizer`'s state.
    """

    def __init__(
        self, config: TrainConfig, plan: Plan, dataset: Dataset, method: Method, running: RunningJob
    ) -> None:
        self.config, self.plan, self.method, self.running = config, plan, method, running
        family = catalog.model_of(config.model).family
        self.probes = Scorer(plan, dataset, family.probe_rows)
        self.trace = Trace(self.probes.rows, plan.labels)
        most = 1000 if family.has_blocks and not config.preset else 5000
        self.selection_sample = sample(
            np.arange(len(plan.selection)), most, stream(config.seed, "judges")
        )
        self.at = Progress()
        self.saved: dict[str, checkpoint.Tensors] = {"best": {}, "kept": {}, "optimizer": {}}
        self.clock = time.monotonic()
        self.next_save = self.clock + family.parameters / 5e6

    def run(self) -> Progress:
        """Train, and leave the chosen weights in the method's network."""
        self._resume()
        while True:
            self._fit()
            at, network = self.at, self.method.network
            if self.saved["best"]:
                checkpoint.restore(network, self.saved["best"])
            # The first of several fits is plain training, so it is never the one that is kept.
            is_kept = at.best_score >= at.kept_score or at.round == 1
            self.trace.end_fit(is_kept)
            if is_kept:
                at.kept_score, at.kept_step, at.kept_round = at.best_score, at.best_step, at.round
                self.saved["kept"] = self.saved["best"]
            selection = self.method.next_round(at.round)
            if selection is None:
                checkpoint.restore(network, self.saved["kept"])
                self.trace.write(self.running.job.folder / REPLAY)
                return at
            self._record(selection)
            self.at = replace(at, round=at.round + 1, fit_step=0, stale=0, best_score=-1.0)
            self.saved |= {"best": {}, "optimizer": {}}
            self._save(None)

    def _fit(self) -> None:
        """Take the steps of one fit, until its schedule ends or it stops early."""
        at, method = self.at, self.method
        method.begin_fit(at.round)
        schedule = schedule_for(self.config, len(method.rows))
        if method.chooses_rounds:
            schedule = whole_fit(schedule)
        stepper = Stepper(method, schedule.lr, self.config.fast)
        checkpoint.restore_optimizer(stepper.optimizer, self.saved.pop("optimizer"))
        stepper.total += at.loss_sum
        stage = f"Training, round {at.round}" if at.round else "Training"
        total = at.step - at.fit_step + schedule.steps
        self.running.report(stage, at.step, total)
        if not at.points:
            self._measure(stepper, select=False)

        batches = None
        while at.fit_step < schedule.steps and at.stale != schedule.patience:
            epoch, position = divmod(at.fit_step, schedule.per_epoch)
            if batches is None or position == 0:
                batches = self._batches(schedule, epoch)
            stepper(batches[position], at.fit_step / schedule.steps)
            at.step, at.fit_step, at.loss_steps = at.step + 1, at.fit_step + 1, at.loss_steps + 1

            last = at.fit_step == schedule.steps
            if last or position + 1 == schedule.per_epoch:
                method.end_epoch(epoch, -(-schedule.steps // schedule.per_epoch))
            if last or at.fit_step % schedule.point_every == 0:
                is_on = method.is_on((at.fit_step - 1) / schedule.steps)
                is_due = is_on and at.fit_step % schedule.select_every == 0
                self._measure(stepper, select=last or is_due)
                if not last and time.monotonic() > self.next_save:
                    self._save(stepper)
            try:
                self.running.report(stage, at.step, total)
            except Cancelled:
                self._save(stepper)
                raise

    def _batches(self, schedule: Schedule, epoch: int) -> torch.Tensor:
        """Return an epoch's rows, shaped (steps, batch size). The first fill the last batch."""
        rows = self.method.rows
        order = stream(self.config.seed, "order", self.at.round, epoch).permutation(len(rows))
        return rows[torch.from_numpy(np.resize(order, (schedule.per_epoch, schedule.batch_size)))]

    def _measure(self, stepper: Stepper, select: bool) -> None:
        """Add a point to the curves. With `select`, keep these weights if they are the best."""
        at, method = self.at, self.method
        loss = float(stepper.total) / at.loss_steps if at.loss_steps else None
        started = time.monotonic()
        probabilities = method.probabilities(self.probes.rows).cpu()
        if not math.isfinite((loss or 0) + float(probabilities.sum())):
            raise JobError(f"The loss is not finite at step {at.step}. Lower the learning rate.")
        score = self._selection_score() if select else None
        if select:
            at.stale = 0 if score is None or score > at.best_score else at.stale + 1
            if (score or 0) >= at.best_score:
                at.best_score, at.best_step = score or 0, at.step
                self.saved["best"] = checkpoint.copy_of(method.network)
        self.trace.add(at.points, probabilities)
        scores = self.probes.score(probabilities.argmax(1).numpy())
        self.running.job.append_metric(
            {"step": at.step, "round": at.round, **scores, "loss": loss, "selection": score}
        )
        stepper.total.zero_()
        at.points, at.loss_steps, at.loss_sum = at.points + 1, 0, 0.0
        self._account(started)

    def _selection_score(self) -> float | None:
        """Return the accuracy on the rows that choose the checkpoint, if there are any."""
        if not len(self.selection_sample):
            return None
        probabilities = self.method.probabilities(self.plan.selection[self.selection_sample])
        if self.plan.selected_on == "noisy validation":
            probabilities = self.method.as_noisy(probabilities)
        return float(
            (
                probabilities.argmax(1).cpu().numpy() == self.plan.answers[self.selection_sample]
            ).mean()
        )

    def _record(self, selection: Selection) -> None:
        """Store the next round's selection. Gold scores it here, out of the method's sight."""
        number, gold = self.at.round + 1, self.probes.gold[selection.rows]
        path, scored = self.running.job.folder / "rounds" / f"{number:03}.json", gold != NONE
        if selection.details:
            storage.write_arrays(path.with_suffix(".safetensors"), selection.details)
        else:
            choice = {"rows": selection.rows, "labels": selection.labels}
            narrow = {name: values.astype(np.int32) for name, values in choice.items()}
            storage.write_arrays(path.with_suffix(KEPT), narrow | {"kept": selection.kept})
        scores = selection_scores(selection.kept[scored], (selection.labels == gold)[scored])
        counts = {"selected": int(selection.kept.sum()), "candidates": len(gold)}
        storage.write_json(
            path, {"round": number, **scores, **counts, "note": stored(selection.note)}
        )

    def _account(self, started: float) -> None:
        """Count the time since `started` as watching, and the time before it as training."""
        self.at.seconds_training += started - self.clock
        self.clock = time.monotonic()
        self.at.seconds_watching += self.clock - started

    def _save(self, stepper: Stepper | None) -> None:
        started = time.monotonic()
        self.at.loss_sum = float(stepper.total) if stepper else 0.0
        path, optimizer = (
            self.running.job.folder / CHECKPOINT,
            stepper.optimizer if stepper else None,
        )
        checkpoint.save(path, self.method, optimizer, self.saved | self.trace.parts, vars(self.at))
        self._account(started)
        self.next_save = self.clock + max(1.0, 30 * (self.clock - started))

    def _resume(self) -> None:
        if (path := self.running.job.folder / CHECKPOINT).exists():
            parts, progress = checkpoint.load(path, self.method)
            self.at = Progress(**progress)
            self.saved = {name: parts[name] for name in self.saved}
            self.trace.restore(parts)
        self.running.job.keep_metrics(self.at.points)
