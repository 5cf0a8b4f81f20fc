"""Up to format 3, answers to the lesson lay in a version's cache, in a folder for each label set.

Such a folder was named by a hash of the label set's name, and a task's answers were a list of
positions. So the label set is found by trying the usual names, and the texts by drawing them again.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import default_label_set, label_set, label_set_names
from noisyag_core.migration import keep_copy, old_demo
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import stream
from noisyag_core.workspace import storage


def migrate_notebook(path: Path) -> None:
    """Add one old notebook to its student's notebook for the dataset, and delete it."""
    dataset, (_, whose, hashed) = _dataset_of(path.parents[1].name), path.parent.name.split("-")
    plain = [default_label_set(dataset), *label_set_names(dataset)]
    names = (kind + name for kind in ("", "ntm:", "reviewed:") for name in plain)
    labels = next((name for name in names if storage.fingerprint(name) == hashed), "")
    target, asked_on = store.lesson_folder(dataset) / whose / path.name, [dataset.version, labels]
    with storage.reading(path):
        old = storage.read_json(path)
        new = {"seed": old["seed"], "part": old["part"], "asked_on": asked_on}
        new |= storage.read_json(target) if target.exists() else {"guesses": [], "answers": []}
        guesses = [
            {"step": step, "asked_on": asked_on, "guess": guess, "answer": old["answers"][step]}
            for step, guess in old["guesses"].items()
        ]
        new["guesses"] += [each for each in guesses if each not in new["guesses"]]
        with suppress(InputError):  # Without the label set, the texts cannot be drawn again.
            new["answers"] += _answers(dataset, labels, old) if labels else []
    storage.write_json(target, new)
    keep_copy(path)
    path.unlink()


def _dataset_of(digest: str) -> Dataset:
    for name in store.stored_names():
        for version in range(1, store.newest_version(name) + 1):
            with suppress(InputError):
                if store.read_header(name, version).digest == digest:
                    return store.load_dataset(f"{name}@{version}")
    if digest == old_demo.read().digest:
        return old_demo.stored()
    if digest == (judges := store.load_dataset("demo-judges")).digest:
        return judges
    raise InputError("The answers belong to no dataset of this workspace.")


def _answers(dataset: Dataset, labels: str, old: dict[str, Any]) -> Iterator[dict[str, str]]:
    """Yield the answers to both tasks, each with the item that format 3 drew for it."""
    given, (ids, texts) = label_set(dataset, labels), dataset.items[["item", "text"]].to_numpy().T
    true, usable = given.truth.labels, (given.labels != NONE) & (texts != "")

    def answer(row: int, label: str, option: str) -> dict[str, str]:
        text = storage.fingerprint(texts[row])
        return {"item": ids[row], "text": text, "label": label, "option": option}

    rng = stream(0, "exercise")
    rows = rng.permutation(np.flatnonzero(usable & (true != NONE)))
    turn = pd.Series(true[rows]).groupby(true[rows]).cumcount().to_numpy()
    rows = rng.permutation(rows[turn.argsort(kind="stable")[:10]])
    for row, option in zip(rows, old["chosen"].get("labelling", ()), strict=False):
        yield answer(row, "", dataset.classes[option])
    rows = stream(old["seed"], "spot check").permutation(np.flatnonzero(usable))
    for row, option in zip(rows, old["chosen"].get("rate", ()), strict=False):
        said = ("The label is right", "The label is wrong")[option]
        yield answer(row, dataset.classes[given.labels[row]], said)
