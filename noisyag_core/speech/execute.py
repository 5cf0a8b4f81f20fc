"""A speech run, inside its worker: get the noisy transcripts, train, score and store."""

from typing import Any

import numpy as np
import torch

from noisyag_core.speech import recogniser
from noisyag_core.speech.alignment import laid_over, slots_of
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import ASSUMED_RATE, METHODS, MODELS, SpeechConfig
from noisyag_core.speech.corpus import Corpus
from noisyag_core.speech.corruption import corrupted
from noisyag_core.speech.loop import Loop
from noisyag_core.speech.scoring import Scorer
from noisyag_core.speech.vocabulary import vocabulary_of
from noisyag_core.text.hardware import threads, use_device
from noisyag_core.training.methods.base import Method
from noisyag_core.training.record import RunRecord
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import CHECKPOINT
from noisyag_core.workspace.jobs.kinds import load
from noisyag_core.workspace.jobs.running import RunningJob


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
    """The slots that differ from the truth, over the tokens that are trained on."""
    encode = clips.vocabulary.encode
    pairs = [(encode(clips.texts[clip]), encode(true[clip])) for clip in clips.train]
    wrong = sum((slots_of(noisy) != laid_over(noisy, gold)).sum() for noisy, gold in pairs)
    return min(1.0, float(wrong / len(clips.rows_of(clips.train))))
