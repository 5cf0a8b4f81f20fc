"""What a classroom serves, and what its students have answered."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pandas as pd
from pydantic import BaseModel, Field, ValidationError

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import cache_folder, load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.labels.label_sets import REVIEWED, label_set, parse
from noisyag_core.workspace import access, storage

MOST_STUDENTS = 2_000


def served(addresses: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """The server's environment. A wrong name is refused now, and not in front of the class."""
    datasets = [load_dataset(address) for address in addresses]
    for name in labels:
        refusals = []
        for dataset in datasets:
            try:
                label_set(dataset, name)
            except InputError as error:
                refusals.append(error)
        if len(refusals) == len(datasets):
            raise refusals[0]
    named = [part for name in labels for part in parse(name).parts]
    found = (saved.find(dataset, part.name) for dataset in datasets for part in named)
    review = any(part.kind == REVIEWED for part in named)
    return access.environment(
        [each.address for each in datasets], [each.name for each in found if each], review
    )


class Notebook(BaseModel):
    """One student's way through the lesson. It holds no name.

    Attributes:
        seed: Draws their own sample.
        part: The step that they were at.
        chosen: For each step with a task, their answers so far.
        guesses, answers: For each finished step, their guess and the right answer.
    """

    seed: int = Field(default_factory=lambda: secrets.randbits(32))
    part: int = 1
    chosen: dict[str, list[int]] = {}
    guesses: dict[str, float] = {}
    answers: dict[str, float] = {}

    @classmethod
    def at(cls, path: Path) -> "Notebook":
        with suppress(InputError, ValidationError):
            return cls(**storage.read_json(path)) if path.exists() else cls()
        return cls()

    def save(self, path: Path) -> None:
        if not path.exists() and len(storage.children(path.parent)) >= MOST_STUDENTS:
            raise InputError(f"The class is full, at {MOST_STUDENTS:,} students.")
        storage.write_json(path, self.model_dump())


def _folder(dataset: Dataset, labels: str, of_class: bool) -> Path:
    whose = "class" if of_class else "own"
    return cache_folder(dataset) / f"lesson-{whose}-{storage.fingerprint(labels)}"


def notebook_path(dataset: Dataset, labels: str, visitor: str) -> Path:
    return _folder(dataset, labels, access.is_classroom()) / f"{storage.fingerprint(visitor)}.json"


def class_notebooks(dataset: Dataset, labels: str) -> list[Notebook]:
    return [*map(Notebook.at, sorted(_folder(dataset, labels, True).glob("[!.]*.json")))]


def forget_class(dataset: Dataset, labels: str) -> None:
    with storage.workspace_lock():
        if (folder := _folder(dataset, labels, True)).exists():
            storage.discard(folder)


def guesses_of(notebooks: Sequence[Notebook]) -> pd.DataFrame:
    """A row for each `step` that a student has finished, with their `guess` and the `answer`."""
    rows = [(s, guess, n.answers.get(s)) for n in notebooks for s, guess in n.guesses.items()]
    return pd.DataFrame(rows, columns=["step", "guess", "answer"]).astype({"answer": float})
