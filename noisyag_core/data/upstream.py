"""Reading NoisyAG-News in the forms in which its authors publish it."""

import io
import json
import pickle
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NoReturn

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.errors import InputError
from noisyag_core.stats.counts import NONE

CLASSES = ("World", "Sports", "Business", "Sci/Tech")
_PILOT_CLASSES = ("World", "Sports", "Business", "Science_Technology")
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

    notes: tuple[str, ...] = ()
    try:
        gold = ag_news_gold()[indices - 1]
    except OSError:
        gold = np.full(len(indices), NONE)
        notes = (
            "AG News could not be reached on Hugging Face, so the pilot has no gold. "
            "To add gold, remove this dataset and get it again when the Hub can be reached.",
        )
    items = _items([texts[index] for index in indices], gold).assign(item=indices.astype(str))
    return replace(
        _dataset(name, items), annotators=tuple(files), annotations=annotations, notes=notes
    )


def ag_news_gold() -> np.ndarray:
    import datasets

    return np.array(datasets.load_dataset("fancyzhx/ag_news", split="train")["label"][:])


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise InputError(f"A label file asks for {module}.{name}, but may hold integers only.")


def read_integers(content: bytes) -> np.ndarray:
    """A pickled list of integers. No class or function can be loaded, so no code can run."""
    return np.array(_PlainUnpickler(io.BytesIO(content)).load(), dtype=np.int64)


def _items(texts: Sequence[str], gold: np.ndarray) -> pd.DataFrame:
    ids = np.arange(1, len(gold) + 1).astype(str)
    return pd.DataFrame({"item": ids, "text": texts, "gold": gold})


def _dataset(name: str, items: pd.DataFrame) -> Dataset:
    nothing = pd.DataFrame(columns=["row", "annotator", "label"], dtype="int64")
    return Dataset(name=name, classes=CLASSES, items=items, annotators=(), annotations=nothing)
