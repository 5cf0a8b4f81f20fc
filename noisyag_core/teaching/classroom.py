"""What a classroom serves, and what its students have answered."""

import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.labels.label_sets import REVIEWED, label_set, parse
from noisyag_core.teaching.tasks import Answer
from noisyag_core.workspace import access, storage

MOST_STUDENTS = 2_000
_ONE_CLASS = 3600
"""Students who were last seen within this many seconds of the latest count as one class."""


def served(addresses: Sequence[str], labels: Sequence[str]) -> dict[str, str]:
    """Return a classroom server's environment. A wrong name is refused now, and not in class."""
    datasets = [store.load_dataset(address) for address in addresses]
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


class Basis(NamedTuple):
    """The version of the dataset, and the label set, from which a question was computed."""

    version: int
    labels: str

    def __str__(self) -> str:
        return f"{self.labels or 'other labels'}, version {self.version}"


class Guess(BaseModel):
    """A student's guess, with what the step asked and showed then. No later change alters it."""

    step: str
    asked_on: Basis
    guess: float
    answer: float
    question: str = ""
    learned: str = ""


class Notebook(BaseModel):
    """One student's way through the lesson on one dataset. It holds no name.

    Attributes:
        seed: The seed of their own sample of labels.
        part, asked_on: The step at which they were last seen, and its version and labels.
        answers: What they said of each text in the two tasks.
    """

    seed: int = Field(default_factory=lambda: secrets.randbits(32))
    part: int = 1
    asked_on: Basis | None = None
    answers: list[Answer] = []
    guesses: list[Guess] = []

    @property
    def latest(self) -> dict[str, Guess]:
        """The last guess in each finished step, by the step's name."""
        return {each.step: each for each in self.guesses}

    @classmethod
    def at(cls, path: Path) -> "Notebook":
        """Read a notebook. A missing or damaged one is blank."""
        with suppress(InputError, ValidationError):
            return cls(**storage.read_json(path))
        return cls()

    def save(self, path: Path) -> None:
        if not path.exists() and len(storage.children(path.parent)) >= MOST_STUDENTS:
            raise InputError(f"The class is full, at {MOST_STUDENTS:,} students.")
        storage.write_json(path, self.model_dump())


def notebook_path(dataset: Dataset, visitor: str) -> Path:
    """Return the file of a visitor's notebook. The full app's own lie apart from the class's."""
    whose = "class" if access.is_classroom() else "own"
    return store.lesson_folder(dataset) / whose / f"{storage.fingerprint(visitor)}.json"


def _class_folder(dataset: Dataset) -> Path:
    return store.lesson_folder(dataset) / "class"


def class_notebooks(dataset: Dataset) -> list[Notebook]:
    """Return the notebooks of a dataset's students, whatever version and labels they saw."""
    return [*map(Notebook.at, storage.children(_class_folder(dataset)))]


def forget_class(dataset: Dataset) -> None:
    with storage.workspace_lock():
        storage.discard(_class_folder(dataset))


def current_class(preferred: Dataset) -> tuple[str, str] | None:
    """Return the dataset's address and the labels that most of the latest class has open.

    Args:
        preferred: Where the class is spread over several datasets, the one to look at.
    """
    names = {name: name for name in store.BUILT_IN}  # By the name of the dataset's lesson folder.
    for name in store.stored_names():
        with suppress(InputError):
            names[store.read_header(name, 1).lineage] = name
    seen = {
        (name, path): path.stat().st_mtime
        for folder, name in names.items()
        for path in storage.workspace().glob(f"lessons/{folder}/class/[!.]*")
    }
    since = max(seen.values(), default=0) - _ONE_CLASS
    places = Counter(
        (name, basis)
        for (name, path), when in seen.items()
        if when > since and (basis := Notebook.at(path).asked_on)
    )
    if not places:
        return None
    name, basis = max(places, key=lambda place: (place[0] == preferred.name, places[place]))
    return f"{name}@{min(basis.version, store.newest_version(name))}", basis.labels
