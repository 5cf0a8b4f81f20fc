"""A finished speech run's clips, with their transcripts side by side."""

import pandas as pd

from noisyag_core.speech.alignment import marked
from noisyag_core.speech.corpus import Corpus, Sound
from noisyag_core.speech.run import SpeechRun
from noisyag_core.speech.vocabulary import pieces

Stretches = list[tuple[str, bool]]
_TITLES = {"noisy": "Noisy", "corrected": "Corrected", "true": "True", "predicted": "Model"}


def groups(run: SpeechRun) -> dict[str, pd.DataFrame]:
    """Return the clips that are worth hearing, grouped by what happened to them."""
    clips = run.predictions()
    noisy, corrected, true, heard = (clips[name] for name in _TITLES)
    train, known = clips["split"] == "train", true.notna()
    changed = corrected.notna() & (corrected != noisy)
    chosen = {
        "Mended by the correction": changed & (corrected == true),
        "Spoilt by the correction": changed & (noisy == true),
        "Changed by the correction": changed,
        "Noisy, and not mended": train & known & (noisy != true) & (corrected != true),
        "Disputed by the model": train & (heard != noisy),
        "Test clips that the model got wrong": (clips["split"] == "test") & (heard != true),
        "All clips": pd.Series(True, clips.index),
    }
    return {
        name: clips[rows].dropna(axis=1, how="all") for name, rows in chosen.items() if any(rows)
    }


def sound(run: SpeechRun, clip: int) -> Sound:
    return Corpus(run.record.digest).sound(clip)


def compared(run: SpeechRun, clip: pd.Series) -> dict[str, Stretches]:
    """Split each of a clip's transcripts into stretches, and mark those that differ.

    They are compared with the true transcript, or else with the noisy one.
    """
    texts, units = clip.reindex([*_TITLES]).dropna(), run.noise["units"]
    reference = pieces(texts.get("true", texts.get("noisy")), units)
    space = " " if units == "words" else ""
    return {
        _TITLES[name]: [
            part
            for stretch, differs in marked(reference, pieces(text, units))
            for part in ((space.join(stretch), differs), (space, False))
        ]
        for name, text in texts.items()
    }
