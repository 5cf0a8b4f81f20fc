"""Transcribing new clips with a trained recogniser."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.importing.sources import SUFFIXES as TABLES
from noisyag_core.importing.sources import Reading
from noisyag_core.runs.listing import load_run
from noisyag_core.runs.run import Run
from noisyag_core.speech import audio, manifest, recogniser
from noisyag_core.wording import quoted
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs.devices import devices

Place = str | PathLike[str]


def transcribe(
    run: Run | Place,
    clips: Place | Iterable[Place],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Transcribe clips. Returns `audio`, `text` and `confidence`, in the order given.

    Args:
        run: A finished speech run, its id, or the folder that it was exported to.
        clips: WAV or FLAC files, folders of them, or manifests with a column `audio`.
        encoding, sheet: How to open a manifest.

    Example:
        >>> soundfile.write("hiss.wav", np.random.default_rng(0).normal(0, 0.1, 8000), 8000)
        >>> noisyag.transcribe(noisyag.train_speech("demo", steps=2), "hiss.wav").columns.tolist()
        ['audio', 'text', 'confidence']
    """
    access.check_read()
    if not isinstance(run, Run) and not (Path(run) / recogniser.CARD).exists():
        run = load_run(str(run))
    folder = run.model_folder() if isinstance(run, Run) else Path(run)
    if not (folder / recogniser.CARD).exists():
        raise InputError(messages.speech.trained_on_texts())
    network, vocabulary, rate = recogniser.load(folder)
    places = [clips] if isinstance(clips, str | PathLike) else clips
    found = [
        clip
        for place in places
        for clip in _clips_in(Path(place).expanduser(), Reading(encoding, sheet))
    ]
    paths = [(quoted(name, 200), path) for name, path in found]
    banks = [audio.filter_banks(*sound, rate) for sound in audio.read_clips(paths)]
    heard = recogniser.listen(network.to(devices()[0]), banks)
    rows = [
        (name, vocabulary.decode(each.tokens), float(each.probs[:, 0].prod()))
        for (name, _), each in zip(found, heard, strict=True)
    ]
    return pd.DataFrame(rows, columns=["audio", "text", "confidence"])


def _clips_in(place: Path, reading: Reading) -> list[tuple[str, Path]]:
    if place.is_dir():
        paths = sorted(p for p in place.rglob("[!.]*") if p.suffix.lower() in audio.SUFFIXES)
        if not paths:
            raise InputError(f"{place} holds no WAV or FLAC file. Name a folder that does.")
        return [(str(path), path) for path in paths]
    if place.suffix.lower() in TABLES:
        listed = manifest.read_columns(place, reading, "audio")
        return [*zip(listed["audio"], map(Path, listed["path"]), strict=True)]
    return [(str(place), place)]
