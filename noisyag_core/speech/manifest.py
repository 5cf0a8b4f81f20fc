"""Manifests, which are tables of clips, their transcripts and their splits."""

import os
import unicodedata
from pathlib import Path

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.sources import Reading, read_source
from noisyag_core.importing.table import header_key
from noisyag_core.wording import counted, listed, quoted

COLUMNS = {
    "audio": ("audio", "path", "file", "audio_filepath", "wav", "clip"),
    "text": ("text", "transcript", "transcription", "sentence"),
    "split": ("split", "set"),
}
LONGEST_TEXT = 600
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def spoken(text: str) -> str:
    """Return a transcript without what cannot be heard: letter case, and repeated spaces."""
    return " ".join(unicodedata.normalize("NFC", text.lower()).split())


def read_columns(path: Path, reading: Reading, *wanted: str) -> pd.DataFrame:
    """Read a manifest's `wanted` columns, indexed by row number, and add each clip's `path`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path of the manifest.")
    cells = read_source(path, reading)["items"].cells
    present, columns = {header_key(name): name for name in cells}, {}
    for role in wanted:
        if not (names := [present[name] for name in COLUMNS[role] if name in present]):
            raise InputError(
                f"The manifest has no column {role}, only {listed(cells)}. "
                f"Its header needs {', '.join(wanted)}."
            )
        columns[role] = cells[names[0]].str.strip()
        if len(empty := cells.index[columns[role] == ""]):
            raise InputError(f"Row {empty[0]} has no {role}. Fill it in, or remove the row.")
    folder = path.absolute().parent
    paths = [str(folder / name.replace("\\", "/")) for name in columns["audio"]]
    return pd.DataFrame(columns).assign(path=paths)


def read_manifest(path: Path, reading: Reading) -> pd.DataFrame:
    """Read and check a manifest. Returns the columns `audio`, `path`, `text` and `split`."""
    clips = read_columns(path, reading, *COLUMNS)
    given = clips["split"]
    clips = clips.assign(text=clips["text"].map(spoken), split=given.map(key).map(_SPLITS))
    for row in clips.index[clips["split"].isna()][:1]:
        raise InputError(f"Row {row} has the split {quoted(given[row])}. Use train, dev or test.")
    for row in clips.index[clips["text"].str.len() > LONGEST_TEXT][:1]:
        raise InputError(
            f"The transcript in row {row} is past the limit of {LONGEST_TEXT} characters. "
            "Cut the clip and its transcript into shorter ones."
        )
    for name in clips["audio"][clips.groupby("path")["split"].transform("nunique") > 1][:1]:
        raise InputError(f"The clip {quoted(name, 200)} is in two splits. Keep it in one.")
    for split in ("train", "dev"):
        if (count := int((clips["split"] == split).sum())) < 2:
            raise InputError(
                f"The {split} split has {counted(count, 'clip')}, and needs at least two. "
                "Training uses train, and the checked transcripts of dev choose the checkpoint."
            )
    return clips


def named_paths(clips: pd.DataFrame) -> list[tuple[str, Path]]:
    """Return each clip's name for a message, with its path."""
    return [
        (f"{quoted(name, 200)} in row {row}", Path(path))
        for row, name, path in clips[["audio", "path"]].itertuples()
    ]


_TRANSCRIPT = "transcript/aishell_transcript_v0.8.txt"


def aishell_manifest(folder: Path, beside: Path) -> tuple[pd.DataFrame, list[str]]:
    """A manifest for AISHELL-1 (Bu et al., 2017), and notes on what was left out.

    Its paths start from the folder `beside`. The spaces between words go, since the corpus is
    scored by characters.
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
    left_out = {"clip": len(found) - len(rows), "transcript": len(texts) - len(rows)}
    notes: list[str] = [
        messages.speech.unmatched(kind, count) for kind, count in left_out.items() if count > 0
    ]
    return pd.DataFrame(rows, columns=["audio", "text", "split"]), notes
