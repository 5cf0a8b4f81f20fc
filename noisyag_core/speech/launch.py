"""Starting a run on speech."""

import secrets
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.importing.sources import Reading
from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.speech.config import ASSUMED_RATE, METHODS, SpeechConfig, need_extra
from noisyag_core.speech.run import SpeechRun
from noisyag_core.speech.vocabulary import pieces, vocabulary_of
from noisyag_core.training.record import RunRecord
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import check_device

MOST_CELLS = 1_000_000_000


def create(
    config: SpeechConfig,
    reading: Reading | None = None,
    progress: Callable[[float], object] | None = None,
) -> SpeechRun:
    """Check the settings, the manifest and every clip, and make the run's folder."""
    access.check_read()
    need_extra()
    from noisyag_core.speech.corpus import open_corpus

    entry = METHODS[config.method]
    config = config.replace(options=entry.stated(config.options))
    check_device(config.device)
    corpus = open_corpus(config.data, reading or Reading(), progress)
    if config.method == "rocl":
        _check_ensemble(corpus.clips["text"].tolist(), config.units)
    dev_select, dev_eval = corpus.dev_halves(config.seed)
    takes_rate = entry.needs == "noise rate" and "noise_rate" not in config.options
    notes = [messages.speech.transcripts(bool(config.corrupt))]
    if corpus.facts["simulated"]:
        notes.insert(0, "The demo is simulated: tunes, and the names of their notes.")
    if not len(corpus.split("test")):
        notes.append("The manifest has no test clips, so the test error is unknown.")
    if takes_rate:
        notes.append(messages.speech.noise_rate(None if config.corrupt else ASSUMED_RATE))
    gold_used = len(dev_eval) + (len(dev_select) if entry.needs == "dev" else 0)
    run = SpeechRun(PREFIX + secrets.token_hex(4))
    record = RunRecord(
        kind="speech",
        data=f"speech:{Path(config.data).name}",
        digest=corpus.digest,
        config=config.replace(data=corpus.facts["source"]).stated(),
        queue=config.device,
        selected_on="dev",
        gold_used=f"{gold_used} rows",
        notes=[*notes],
    )
    queue.create(run.job, record)
    return run


def _check_ensemble(texts: list[str], units: str) -> None:
    vocabulary = vocabulary_of(texts, units)
    if len(vocabulary) * sum(len(pieces(text, vocabulary.units)) for text in texts) > MOST_CELLS:
        raise InputError(
            "rocl keeps a distribution for every token, and tokens times vocabulary is past its "
            f"limit of {MOST_CELLS:,}. Use fewer clips, or another method."
        )


def latest_pair(runs: list[SpeechRun]) -> list[SpeechRun]:
    """Return the newest run of a method, and then plain training on the same transcripts."""

    def plain(run: SpeechRun) -> SpeechConfig:
        return run.config.replace(method="wn", drop=(), options={})

    alike = [run for run in runs if plain(run) == plain(runs[0])]
    first = [run for run in alike if run.config.method != "wn"][:1]
    return [*first, *[run for run in alike if run.config.method == "wn"][:1]]


def train_speech(
    manifest: str | PathLike[str], method: str = "wn", *, wait: bool = True, **settings: Any
) -> Run:
    """Train a speech recogniser in a background process.

    Args:
        manifest: A table of `audio`, `text` and `split`, or `demo` for simulated tunes.
        method: `wn`, `ct-plus`, `l2r`, `rocl`, `selfie` or `sent`.
        wait: Return when the run has ended, and not at once.
        settings: Any option of `noisyag speech`, such as `corrupt`, `model`, `drop` or `seed`.

    Example:
        >>> noisyag.train_speech("demo", steps=2).status
        'done'
    """
    reading = Reading(settings.pop("encoding", None), settings.pop("sheet", None))
    run = create(SpeechConfig(data=str(manifest), method=method, **settings), reading).resume()
    return run.wait() if wait else run
