"""A manifest for AISHELL-1 (Bu et al., 2017), the corpus of the SENT paper."""

import os
from pathlib import Path

import pandas as pd

from noisyag_core.errors import InputError
from noisyag_core.wording import counted

_TRANSCRIPT = "transcript/aishell_transcript_v0.8.txt"


def aishell_manifest(folder: Path, beside: Path) -> tuple[pd.DataFrame, list[str]]:
    """The clips, with paths that start from the folder `beside`, and notes on what was left out.

    The spaces between words go, since the corpus is scored by characters.
    """
    root = next((f for f in (folder, folder / "data_aishell") if (f / _TRANSCRIPT).is_file()), None)
    if root is None:
        raise InputError(f"{folder} has no {_TRANSCRIPT}. Name the folder data_aishell.")
    try:
        lines = (root / _TRANSCRIPT).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeError as error:
        raise InputError(f"{_TRANSCRIPT} is not UTF-8 text. Unpack it again.") from error
    texts = {words[0]: "".join(words[1:]) for words in map(str.split, lines) if words}
    found = [
        (os.path.relpath(clip.resolve(), beside.resolve()), texts.get(clip.stem, ""), split)
        for split in ("train", "dev", "test")
        for clip in sorted(root.glob(f"wav/{split}/*/[!.]*.wav"))
    ]
    rows = [row for row in found if row[1]]
    if not rows:
        raise InputError(
            f"{root / 'wav'} has no transcribed clip under train, dev or test. "
            "Unpack each speaker's .tar.gz there first."
        )
    left_out = {
        "clip": (len(found) - len(rows), "with no transcript"),
        "transcript": (len(texts) - len(rows), "with no clip"),
    }
    notes = [f"Left out {counted(n, noun)} {why}." for noun, (n, why) in left_out.items() if n > 0]
    return pd.DataFrame(rows, columns=["audio", "text", "split"]), notes
