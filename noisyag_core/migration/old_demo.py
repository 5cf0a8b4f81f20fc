"""Up to format 3, `demo` was another simulated dataset, which `old_demo.parquet` holds.

A workspace that has checks, label sets or runs on it gets it as a stored dataset, `old-demo`, and
they move there.
"""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.migration import keep_copy
from noisyag_core.workspace import storage

_ITEMS, _GROUPS, _GROUP_SIZE = 6000, 3, 20


def read(name: str = "old-demo") -> Dataset:
    """Return the old demo. Its file has a row for each item, and then one for each test item."""
    table = pd.read_parquet(Path(__file__).with_suffix(".parquet"))
    items, test = (
        part[["text", "gold"]]
        .reset_index(drop=True)
        .assign(item=lambda t: (t.index + 1).astype(str))
        for part in (table[:_ITEMS], table[_ITEMS:])
    )
    votes = {
        column: table[:_ITEMS].filter(like=column).to_numpy(np.int64).ravel()
        for column in ("annotator", "label")
    }
    people = range(_GROUPS * _GROUP_SIZE)
    return Dataset(
        name=name,
        classes=("World", "Sports", "Business", "Sci/Tech"),
        items=items[["item", "text", "gold"]],
        test=test[["item", "text", "gold"]],
        annotators=tuple(f"annotator_{number + 1:02}" for number in people),
        groups=tuple(f"group_{number // _GROUP_SIZE + 1}" for number in people),
        annotations=pd.DataFrame({"row": np.arange(_ITEMS).repeat(_GROUPS), **votes}),
        notes=("Simulated data: the demo of earlier releases, kept for what was stored on it.",),
        simulated=True,
    )


def stored() -> Dataset:
    """Return the workspace's copy of the old demo. The first call stores it under a free name."""
    for number in count(1):
        old = read("old-demo" if number == 1 else f"old-demo-{number}")
        if not store.dataset_folder(old.name).exists():
            with store.scratch_folder() as scratch:
                (folder := scratch / old.address).mkdir()
                store.write_version(store.first_version(old), folder)
                store.commit(scratch)
        if store.read_header(old.name, 1).digest == old.digest:
            return store.load_dataset(f"{old.name}@1")
    raise AssertionError("The names never run out.")


def move_folder(path: Path) -> None:
    """Move the review, or the label set, that an old file of the demo belongs to."""
    home = storage.workspace()
    kind, _, *within = path.relative_to(home).parts
    inner = within[:1] if kind == "labels" else []
    folder, target = (home.joinpath(kind, name, *inner) for name in (store.DEMO, stored().name))
    for each in filter(Path.is_file, folder.rglob("*")):
        keep_copy(each)
    target.parent.mkdir(exist_ok=True)
    storage.move(folder, target)
