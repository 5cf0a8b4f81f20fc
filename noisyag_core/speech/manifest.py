"""Reading a manifest: a table of clips, their transcripts and their splits."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.sources import Reading, read_source
from noisyag_core.importing.table import header_key
from noisyag_core.speech.audio import read_clip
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
Progress = Callable[[float], object]


def spoken(text: str) -> str:
    """A transcript without what cannot be heard: letter case, and spaces beyond one."""
    return " ".join(unicodedata.normalize("NFC", text.lower()).split())


def read_columns(path: Path, reading: Reading, *wanted: str) -> pd.DataFrame:
    """These columns by row number, and the full `path` of each clip."""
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
    """`audio`, `path`, `text` and `split`, checked."""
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


def read_clips(
    paths: Sequence[tuple[str, Path]], progress: Progress | None = None
) -> Iterator[tuple[np.ndarray, int]]:
    """Each clip's samples and rate. At the end, one error names the clips that had a fault."""
    faults = []
    for done, (name, path) in enumerate(paths):
        if progress:
            progress(done / len(paths))
        try:
            yield read_clip(path)
        except InputError as error:
            faults.append(f"{name} {error}")
    if faults:
        more = f"; and {len(faults) - 10:,} more" * (len(faults) > 10)
        raise InputError(
            f"{counted(len(faults), 'clip')} cannot be used: {'; '.join(faults[:10])}{more}. "
            "Mend or remove them. A path in a manifest starts from the manifest's folder."
        )


def named_paths(clips: pd.DataFrame) -> list[tuple[str, Path]]:
    """Each clip of a manifest, as a message would name it."""
    return [
        (f"{quoted(name, 200)} in row {row}", Path(path))
        for row, name, path in clips[["audio", "path"]].itertuples()
    ]
