"""A speech run, inside its worker: get the noisy transcripts, train, score and store."""

from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import torch

from noisyag_core import storage
from noisyag_core.jobs.job import CHECKPOINT
from noisyag_core.jobs.work import Work
from noisyag_core.seeds import sample, stream
from noisyag_core.speech import listening
from noisyag_core.speech.alignment import error_rate, laid_over, slots_of
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import ASSUMED_RATE, METHODS, MODELS, SpeechConfig
from noisyag_core.speech.corpus import Corpus
from noisyag_core.speech.corruption import corrupted
from noisyag_core.speech.loop import Loop
from noisyag_core.speech.model import Recogniser
from noisyag_core.speech.sent import SpeechSent
from noisyag_core.speech.vocabulary import vocabulary_of
from noisyag_core.training.methods.base import Method
from noisyag_core.training.stepper import threads

_PROBES = 500


def execute(work: Work) -> None:
    folder, request = work.job.folder, work.job.request
    config, corpus = SpeechConfig(**request["config"]), Corpus(request["digest"])
    banks = corpus.features(lambda share: work.report("Reading the clips", int(100 * share), 100))
    train, test = corpus.split("train"), corpus.split("test")
    dev_select, dev_eval = corpus.dev_halves(config.seed)
    true = corpus.clips["text"].to_numpy(object)
    given = true.copy()
    if config.corrupt:
        given[train] = corrupted(corpus, banks, config.seed_of_labels, work)[config.corrupt]
    clips = Clips(
        banks,
        {clip: given[clip] for clip in (*train, *dev_select, *dev_eval)},
        (train, dev_select, dev_eval),
        vocabulary_of([*given[train], *true[dev_select]], config.units),
        MODELS[config.model].size,
        torch.device(work.device),
    )

    def error(part: np.ndarray, found: Any) -> float | None:
        """The truth of the training clips is known only where we corrupted it."""
        return None if part is train and not config.corrupt else error_rate(true[part], [*found])

    noise = {"train_cer": error(train, given[train]), "units": clips.vocabulary.units}
    storage.write_json(folder / "noise.json", noise)
    torch.manual_seed(config.seed)
    method = _method(config, clips, true)
    corrects = isinstance(method, SpeechSent)
    probes = {"dev_cer": dev_eval, "test_cer": test}
    probes = {name: sample(part, _PROBES, stream(0, "probe")) for name, part in probes.items()}

    def labels() -> dict[str, float | None]:
        if not isinstance(method, SpeechSent):
            return {"corrected_cer": None, "dropped": None}
        dropped = int((~method.kept).sum()) / len(method.rows)
        return {"corrected_cer": error(train, clips.transcripts(train)), "dropped": dropped}

    def measure() -> dict[str, float | None]:
        heard = {name: clips.transcribe(method.network, part) for name, part in probes.items()}
        return {name: error(part, heard[name]) for name, part in probes.items()} | labels()

    with threads(shared=config.model != "small"):
        loop = Loop(config, method, measure, work)
        at = loop.run()
        work.report("Transcribing every clip", *[loop.fits * loop.steps] * 2)
        clips.alive = lambda: work.report("Transcribing every clip")
        predicted = np.array(clips.transcribe(method.network, np.arange(len(true))), object)

    columns = {name: np.full(len(true), None) for name in ("noisy", "corrected")}
    columns["noisy"][train] = given[train]
    if corrects:
        columns["corrected"][train] = [*clips.transcripts(train)]
    table = corpus.clips[["audio", "split"]].assign(true=true, **columns, predicted=predicted)
    if not config.corrupt:
        table.loc[train, "true"] = None
    with storage.staged(folder / "predictions.parquet") as temporary:
        table.to_parquet(temporary, index=False, compression="zstd")
    network = cast(Recogniser, method.network)
    listening.save(network, clips.size, clips.vocabulary, corpus.facts["rate"], folder / "model")
    result = {
        "dev_cer": error(dev_eval, predicted[dev_eval]),
        "test_cer": error(test, predicted[test]),
        "kept_step": at.kept_step,
        **labels(),
    }
    storage.write_json(folder / "result.json", result)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _method(config: SpeechConfig, clips: Clips, true: np.ndarray) -> Method:
    entry = METHODS[config.method]
    options: dict[str, Any] = {**entry.filled(config.options), "drop": config.drop}
    if options.get("noise_rate", 0) is None:
        options["noise_rate"] = _wrong_share(clips, true) if config.corrupt else ASSUMED_RATE
    return resolve_name(f"noisyag_core.{entry.target}")(clips.setting(), options)


def _wrong_share(clips: Clips, true: np.ndarray) -> float:
    """The slots that differ from the truth, over the tokens that are trained on."""
    encode = clips.vocabulary.encode
    pairs = [(encode(clips.texts[clip]), encode(true[clip])) for clip in clips.train]
    wrong = sum((slots_of(noisy) != laid_over(noisy, gold)).sum() for noisy, gold in pairs)
    return min(1.0, float(wrong / len(clips.rows_of(clips.train))))
