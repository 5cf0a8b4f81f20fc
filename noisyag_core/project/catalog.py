"""The published NoisyAG-News datasets, and `get_dataset`, which downloads one."""

import hashlib
import io
import json
import os
import pickle
import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
import pooch

from noisyag_core.data import store
from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.errors import InputError
from noisyag_core.project.update import amend, save_datasets
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted


class Published(NamedTuple):
    """A file in one of the authors' repositories. Its pin is `sha256:HEX` or `git:BLOB_ID`."""

    owner: str
    commit: str
    path: str
    pin: str
    size: int

    def url(self, mirror: str | None) -> str:
        if mirror:
            return f"{mirror.rstrip('/')}/{self.owner}/{self.path}"
        repository = f"https://raw.githubusercontent.com/{self.owner}/NoisyAG-News"
        return f"{repository}/{self.commit}/{self.path}"


class _Receiver(io.BytesIO):
    """Collects a download in memory, so that a broken one leaves no file."""

    def __init__(self, file: Published, on_bytes: Callable[[int], None]) -> None:
        super().__init__()
        self.file, self.on_bytes = file, on_bytes

    def write(self, chunk: object, /) -> int:
        written = super().write(chunk)  # type: ignore[arg-type]
        if self.tell() > 2 * self.file.size:
            raise _altered(self.file)
        self.on_bytes(self.tell())
        return written


def fetch(file: Published, mirror: str | None, on_bytes: Callable[[int], None]) -> bytes:
    receiver = _Receiver(file, on_bytes)
    try:
        pooch.HTTPDownloader(chunk_size=1 << 17, timeout=30)(file.url(mirror), receiver, None)
    except OSError as error:
        raise InputError(
            f"Could not download {file.url(mirror)} ({error}). Nothing was added. "
            "Check the connection and try again, or name a mirror with --from."
        ) from error
    content = receiver.getvalue()
    if file.pin not in _pins(content):
        raise _altered(file)
    return content


def _pins(content: bytes) -> tuple[str, str]:
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content)
    return f"sha256:{hashlib.sha256(content).hexdigest()}", f"git:{blob.hexdigest()}"


def _altered(file: Published) -> InputError:
    return InputError(
        f"{file.path} does not match its pinned hash: it was cut short or altered. "
        "Nothing was added. Try again, or name another mirror with --from."
    )


CLASSES = ("World", "Sports", "Business", "Sci/Tech")
_PILOT_CLASSES = ("World", "Sports", "Business", "Science_Technology")
PILOT = "noisyag-pilot"
NO_GOLD = (
    "AG News could not be reached on Hugging Face, so the pilot has no gold. "
    f"Getting {PILOT} again tries to add it, and noisyag-10k has its own."
)
Files = Mapping[str, bytes]


def read_10k(name: str, files: Files) -> Dataset:
    train, test = (pd.read_csv(io.BytesIO(files[part])) for part in ("train", "test"))
    return replace(
        _dataset(name, _items(train["text"], train["gt"])),
        ready_made={"med": train["label"].to_numpy()},
        test=_items(test["text"], test["gt"]),
    )


def read_50k(name: str, files: Files) -> Dataset:
    def part(texts: str, gold: str) -> pd.DataFrame:
        lines = files[texts].decode().removesuffix("\n").split("\n")
        return _items(lines, read_integers(files[gold]))

    return replace(
        _dataset(name, part("texts", "gold")),
        ready_made={labels: read_integers(files[labels]) for labels in READY_MADE},
        test=part("test_texts", "test_gold"),
        validation=tuple(read_integers(files["validation"]).tolist()),
    )


def read_pilot(name: str, files: Files) -> Dataset:
    """Join the groups' files on the sample index, which is also the row in AG News."""
    texts, votes = {}, []
    for group, content in enumerate(files.values()):
        for record in json.loads(content):
            lines = record["content"].split("\n")[-3:]
            title, description, index = (line.split("：", 1)[1] for line in lines)
            texts[int(index)] = f"{title}. {description}"
            label = _PILOT_CLASSES.index(record["labels"][0].split("_", 1)[1])
            votes.append((int(index), group, label))
    indices = np.array(sorted(texts))
    annotations = pd.DataFrame(sorted(votes), columns=["row", "annotator", "label"])
    annotations["row"] = np.searchsorted(indices, annotations["row"])

    items = _items([texts[index] for index in indices], np.full(len(indices), NONE))
    items = items.assign(item=indices.astype(str))
    pilot = replace(_dataset(name, items), annotators=tuple(files), annotations=annotations)
    try:
        return _with_gold(pilot)
    except InputError:
        return replace(pilot, notes=(NO_GOLD,))


def _with_gold(pilot: Dataset) -> Dataset:
    """Return the pilot with AG News' classes as its gold. An item's id is its row there."""
    try:
        gold = ag_news_gold()[pilot.items["item"].astype(int) - 1]
    except OSError as error:
        raise InputError(
            f"AG News still cannot be reached on Hugging Face ({error}). Nothing was changed. "
            "Check the connection and try again, or get noisyag-10k, which has its own gold."
        ) from error
    return replace(pilot, items=pilot.items.assign(gold=gold), notes=())


def awaits_gold(name: str) -> bool:
    """Tell whether a name is the downloaded pilot's, and its gold could not be fetched."""
    if name != PILOT or name not in store.list_datasets():
        return False
    pilot = store.load_dataset(name)
    return pilot.credit == TERMS and pilot.version == 1 and bool((pilot.gold == NONE).all())


def ag_news_gold() -> np.ndarray:
    import datasets

    return np.array(datasets.load_dataset("fancyzhx/ag_news", split="train")["label"][:])


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise InputError(f"A label file asks for {module}.{name}, but may hold integers only.")


def read_integers(content: bytes) -> np.ndarray:
    """Read a pickled list of integers. No class or function can be loaded, so no code can run."""
    return np.array(_PlainUnpickler(io.BytesIO(content)).load(), dtype=np.int64)


def _items(texts: Sequence[str], gold: np.ndarray) -> pd.DataFrame:
    ids = np.arange(1, len(gold) + 1).astype(str)
    return pd.DataFrame({"item": ids, "text": texts, "gold": gold})


def _dataset(name: str, items: pd.DataFrame) -> Dataset:
    nothing = pd.DataFrame(columns=["row", "annotator", "label"], dtype="int64")
    return Dataset(name=name, classes=CLASSES, items=items, annotators=(), annotations=nothing)


TERMS = (
    "NoisyAG-News is by the authors of arXiv 2407.06579 and their 60 annotators, under "
    "CC BY-NC-SA 4.0. Its texts are from AG News (A. Gulli; Zhang, Zhao and LeCun, 2015), "
    "for non-commercial use."
)


class Entry(NamedTuple):
    about: str
    read: Callable[[str, Files], Dataset]
    files: Mapping[str, Published]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())


_READERS = {each.__name__: each for each in (read_pilot, read_10k, read_50k)}


def _entry(about: str, reader: str, owner: str, commit: str, files: dict[str, Any]) -> Entry:
    published = {role: Published(owner, commit, **file) for role, file in files.items()}
    return Entry(about, _READERS[reader], published)


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CATALOG = {name: _entry(**entry) for name, entry in _LISTED.items()}


def terms_for(name: str) -> str:
    """Return the line to show before this name is downloaded, if it is going to be."""
    return f"{TERMS}\n" if name in CATALOG and name not in store.list_datasets() else ""


def get_dataset(
    name: str, *, mirror: str | None = None, progress: Callable[[float], object] | None = None
) -> Dataset:
    """Download a dataset of the catalog into the workspace.

    A pilot that arrived without its gold gets it now, as a new version that keeps the checks.

    Args:
        name: `noisyag-pilot`, `noisyag-10k` or `noisyag-50k`.
        mirror: A URL that serves the files as `OWNER/PATH`, in place of GitHub. By default,
            the one in `NOISYAG_MIRROR`.
        progress: Called with the share of the download that is done.

    Example:
        >>> noisyag.get_dataset("noisyag-10k")
        Dataset('noisyag-10k', 10000 items, 4 classes)
    """
    if name not in CATALOG:
        raise InputError(f"The catalog has no {quoted(name)}. Use one of {listed(CATALOG)}.")
    if awaits_gold(name):
        return amend(pilot := store.load_dataset(name), _with_gold(pilot))
    store.check_free(name)
    entry, mirror = CATALOG[name], mirror or os.environ.get("NOISYAG_MIRROR")
    files: dict[str, bytes] = {}

    def on_bytes(count: int) -> None:
        if progress:
            progress(min(1.0, (sum(map(len, files.values())) + count) / entry.size))

    for role, file in entry.files.items():
        files[role] = fetch(file, mirror, on_bytes)
    dataset = replace(entry.read(name, files), credit=TERMS)
    return save_datasets([dataset])[0]
