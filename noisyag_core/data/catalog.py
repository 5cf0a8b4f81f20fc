"""The published NoisyAG-News datasets, and `get_dataset`, which downloads one."""

import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from noisyag_core.data import store, upstream
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.download import Published, fetch
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted

TERMS = (
    "NoisyAG-News is by the authors of arXiv 2407.06579 and their 60 annotators, under "
    "CC BY-NC-SA 4.0. Its texts are from AG News (A. Gulli; Zhang, Zhao and LeCun, 2015), "
    "for non-commercial use."
)


class Entry(NamedTuple):
    about: str
    read: Callable[[str, upstream.Files], Dataset]
    files: Mapping[str, Published]

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())


def _entry(about: str, reader: str, owner: str, commit: str, files: dict[str, Any]) -> Entry:
    published = {role: Published(owner, commit, **file) for role, file in files.items()}
    return Entry(about, getattr(upstream, reader), published)


_LISTED = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
CATALOG = {name: _entry(**entry) for name, entry in _LISTED.items()}


def terms_for(name: str) -> str:
    """The line to show before this name is downloaded, if it is going to be."""
    return f"{TERMS}\n" if name in CATALOG and name not in store.list_datasets() else ""


def get_dataset(
    name: str, *, mirror: str | None = None, progress: Callable[[float], object] | None = None
) -> Dataset:
    """Download a dataset of the catalog into the workspace.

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
    store.check_free(name)
    entry, mirror = CATALOG[name], mirror or os.environ.get("NOISYAG_MIRROR")
    files: dict[str, bytes] = {}

    def on_bytes(count: int) -> None:
        if progress:
            progress(min(1.0, (sum(map(len, files.values())) + count) / entry.size))

    for role, file in entry.files.items():
        files[role] = fetch(file, mirror, on_bytes)
    dataset = replace(entry.read(name, files), credit=TERMS)
    return store.save_datasets([dataset])[0]
