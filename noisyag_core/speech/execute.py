"""A speech run, inside its worker: get the noisy transcripts, train, score and store."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
import torch

from noisyag_core.errors import JobError
from noisyag_core.speech import recogniser
from noisyag_core.speech.alignment import error_rate, laid_over, slots_of
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import ASSUMED_RATE, METHODS, MODELS, SpeechConfig
from noisyag_core.speech.corpus import Corpus
from noisyag_core.speech.corruption import corrupted
from noisyag_core.speech.sent import SpeechSent
from noisyag_core.speech.vocabulary import vocabulary_of
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.text.hardware import threads, use_device
from noisyag_core.training import checkpoint
from noisyag_core.training.methods.base import Method
from noisyag_core.training.record import RunRecord
from noisyag_core.training.stepper import Position, Stepper
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import CHECKPOINT, Cancelled, RunningJob, load


def execute(running: RunningJob) -> None:
    folder, record = running.job.folder, RunRecord.of(running.job)
    config, corpus = SpeechConfig(**record.config), Corpus(record.digest)
    device = use_device(running.device)
    banks = corpus.features(
        lambda share: running.report("Reading the clips", int(100 * share), 100)
    )
    train, (dev_select, dev_eval) = corpus.split("train"), corpus.dev_halves(config.seed)
    true = corpus.clips["text"].to_numpy(object)
    given = true.copy()
    if config.corrupt:
        given[train] = corrupted(corpus, banks, config.seed_of_labels, running)[config.corrupt]
    clips = Clips(
        banks,
        {clip: given[clip] for clip in (*train, *dev_select, *dev_eval)},
        (train, dev_select, dev_eval),
        vocabulary_of([*given[train], *true[dev_select]], config.units),
        MODELS[config.model].size,
        device,
    )
    torch.manual_seed(config.seed)
    method = _method(config, clips, true)
    scorer = Scorer(corpus, method, corrupted=bool(config.corrupt))
    noise = {"train_cer": scorer.error(train, given[train]), "units": clips.vocabulary.units}
    storage.write_json(folder / "noise.json", noise)

    with threads(shared=config.model != "small"):
        loop = Loop(config, method, scorer.point, running)
        kept_step, steps = loop.run().kept_step, loop.fits * loop.steps
        clips.alive = lambda: running.report("Transcribing every clip", steps, steps)
        rates, transcripts = scorer.final()
    with storage.staged(folder / "predictions.parquet") as temporary:
        transcripts.to_parquet(temporary, index=False, compression="zstd")
    recogniser.save(
        method.network, clips.size, clips.vocabulary, corpus.facts["rate"], folder / "model"
    )
    storage.write_json(folder / "result.json", {**rates, "kept_step": kept_step})
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _method(config: SpeechConfig, clips: Clips, true: np.ndarray) -> Method:
    entry = METHODS[config.method]
    options: dict[str, Any] = {**entry.filled(config.options), "drop": config.drop}
    if options.get("noise_rate", 0) is None:
        options["noise_rate"] = _wrong_share(clips, true) if config.corrupt else ASSUMED_RATE
    return load(entry.target)(clips.setting(), options)


def _wrong_share(clips: Clips, true: np.ndarray) -> float:
    """Return the number of slots that differ from the truth, over the tokens trained on."""
    encode = clips.vocabulary.encode
    pairs = [(encode(clips.texts[clip]), encode(true[clip])) for clip in clips.train]
    wrong = sum((slots_of(noisy) != laid_over(noisy, gold)).sum() for noisy, gold in pairs)
    return min(1.0, float(wrong / len(clips.rows_of(clips.train))))


Rates = dict[str, float | None]
_PROBES = 500


class Scorer:
    """Measures a run's error rates against true transcripts, which the method cannot read.

    The training clips' true transcripts are known only where they were `corrupted` by us.
    """

    def __init__(self, corpus: Corpus, method: Method, corrupted: bool) -> None:
        self.corpus, self.method = corpus, method
        self.clips = cast(Clips, method.setting.backbone)
        self.parts = {"dev_cer": self.clips.dev_eval, "test_cer": corpus.split("test")}
        self.true = corpus.clips["text"].to_numpy(object).copy()
        if not corrupted:
            self.true[self.clips.train] = None

    def error(self, part: np.ndarray, found: Iterable[str]) -> float | None:
        return None if None in self.true[part] else error_rate(self.true[part], [*found])

    def point(self) -> Rates:
        """Return the error rates for one point of the curves, measured on fixed samples."""
        rates = {}
        for name, part in self.parts.items():
            probe = sample(part, _PROBES, stream(0, "probe"))
            rates[name] = self.error(probe, self.clips.transcribe(self.method.network, probe))
        return rates | self._of_labels()

    def final(self) -> tuple[Rates, pd.DataFrame]:
        """Return the error rates on all clips, and a table of each clip's transcripts."""
        clips, every = self.clips, np.arange(len(self.true))
        predicted = np.array(clips.transcribe(self.method.network, every), object)
        noisy, corrected = np.full((2, len(every)), None)
        noisy[clips.train] = [clips.texts[clip] for clip in clips.train]
        if isinstance(self.method, SpeechSent):
            corrected[clips.train] = [*clips.transcripts(clips.train)]
        table = self.corpus.clips[["audio", "split"]].assign(
            true=self.true, noisy=noisy, corrected=corrected, predicted=predicted
        )
        rates = {name: self.error(part, predicted[part]) for name, part in self.parts.items()}
        return rates | self._of_labels(), table

    def _of_labels(self) -> Rates:
        """Return the error of the corrected transcripts, and the share of tokens dropped."""
        method, train = self.method, self.clips.train
        if not isinstance(method, SpeechSent):
            return {"corrected_cer": None, "dropped": None}
        return {
            "corrected_cer": self.error(train, self.clips.transcripts(train)),
            "dropped": int((~method.kept).sum()) / len(method.rows),
        }


_POINTS, _MOST_EPOCHS = 20, 100


@dataclass
class Progress(Position):
    """How far a run has come. `lowest` is the error on `dev_eval` at `kept_step`."""

    lowest: float = math.inf


class Loop:
    """The training loop for speech.

    `measure` gives a point of the curves, whose `dev_cer` chooses the checkpoint.
    """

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
        is_on = at.fit_step == self.steps or self.method.is_on(at.fit_step / (self.steps + 1))
        if is_on and point["dev_cer"] <= at.lowest:
            at.lowest, at.kept_step = point["dev_cer"], step
            self.saved["best"] = checkpoint.copy_of(self.method.network)
        self.running.job.append_metric({"step": step, "round": at.round, "loss": loss, **point})
        stepper.total.zero_()
        at.points, at.loss_steps, at.loss_sum = at.points + 1, 0, 0.0

    def _save(self, stepper: Stepper) -> None:
        started, self.at.loss_sum = time.monotonic(), float(stepper.total)
        self.at.step = self.at.round * self.steps + self.at.fit_step
        path = self.running.job.folder / CHECKPOINT
        checkpoint.save(path, self.method, stepper.optimizer, self.saved, vars(self.at))
        self.next_save = time.monotonic() + max(5.0, 30 * (time.monotonic() - started))

    def _resume(self) -> None:
        if (path := self.running.job.folder / CHECKPOINT).exists():
            parts, progress = checkpoint.load(path, self.method)
            self.at, self.saved = Progress(**progress), {name: parts[name] for name in self.saved}
        self.running.job.keep_metrics(self.at.points)
