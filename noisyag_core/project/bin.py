"""Removing a project or its latest versions to the bin, and restoring them from it.

Nothing needs to be readable to be removed, and nothing is deleted until the bin is emptied.
"""

import time
import uuid
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import forget_unused_texts
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.ledger import read_ledger
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE, Job, list_jobs
from noisyag_core.workspace.storage import DamagedError

MANIFEST = "noisyag-project.json"
_RUN = "run-"
"""Starts the id of a job that is a run, and that outlives its data."""


class Manifest(BaseModel):
    """What a bundle holds.

    Attributes:
        name: The name of the dataset, or of the file that was split into questions.
        since: The first of its versions. Above 1, it holds only versions that were taken back.
        follows: The `version_id` of each version that those are stored against.
        lineage: In an export, the lineage of its first dataset.
        paths: In the bin, the folders of the workspace that the removal set out to move.
    """

    name: str
    versions: int
    label_sets: int
    checks: int
    since: int = 1
    follows: list[tuple[str, str, str]] = []
    lineage: str = ""
    paths: list[str] = []
    created: float = Field(default_factory=time.time)

    @property
    def address(self) -> str:
        return f"{self.name}@{self.since}" if self.since > 1 else self.name

    def summary(self) -> dict[str, Any]:
        counts = self.model_dump(include={"versions", "label_sets", "checks"})
        when = datetime.fromtimestamp(self.created).isoformat(" ", "minutes")
        return {"name": self.address, **counts, "removed": when}


@dataclass(frozen=True)
class Bundle:
    """A project's files under the paths that they have in a workspace: in the bin, or unzipped."""

    folder: Path

    @cached_property
    def manifest(self) -> Manifest:
        with storage.reading(self.folder / MANIFEST):
            return Manifest(**storage.read_json(self.folder / MANIFEST))

    @property
    def datasets(self) -> list[Path]:
        return storage.children(self.folder / "datasets")

    @property
    def parts(self) -> list[Path]:
        """Its folders, in an order of moving that never shows a dataset without its checks."""
        if self.manifest.since == 1:
            return [p for kind in ("reviews", "labels", "datasets") for p in self._all(f"{kind}/*")]
        versions = sorted(self._all("datasets/*/versions/*"), key=lambda path: int(path.name))
        return [*versions, *self._all("labels/*/*")]

    def _all(self, pattern: str) -> list[Path]:
        return sorted(self.folder.glob(pattern))

    def lacks(self, paths: Sequence[Path]) -> bool:
        """Say whether its removal was cut short before it had moved any of these folders."""
        due = {Path(each) for each in self.manifest.paths if not (self.folder / each).exists()}
        return due.issuperset(paths)

    def renamed(self, own: str, name: str) -> str:
        """Return the name that its dataset `own` gets, if the project is called `name`."""
        return name + own.removeprefix(self.manifest.name)

    def _target(self, part: Path, name: str) -> Path:
        kind, own, *rest = part.relative_to(self.folder).parts
        return storage.workspace().joinpath(kind, self.renamed(own, name), *rest)

    def check_fits(self, name: str) -> None:
        """Refuse where moving in would replace anything, or put versions after other ones."""
        manifest, targets = self.manifest, [self._target(part, name) for part in self.parts]
        if manifest.since > 1:
            has_base = all(store.is_stored(*each) for each in manifest.follows)
            if name != manifest.name or not has_base or any(map(Path.exists, targets)):
                raise InputError(
                    f"Version {manifest.since} can only follow the version {manifest.since - 1} "
                    "that it was taken from. Restore that first, under its own name, and take "
                    f"back any later version of {quoted(name)}."
                )
        elif self.datasets:
            if name != manifest.name:
                store.check_free(name)
                for each in self.datasets:
                    storage.check_name(self.renamed(each.name, name))
            taken = {each.casefold() for each in store.list_datasets()}
            own = [name, *(self.renamed(each.name, name) for each in self.datasets)]
            if taken.intersection(map(str.casefold, own)):
                raise InputError(messages.storage.name_taken(name))
        elif name not in store.list_datasets() or any(map(Path.exists, targets)):
            raise InputError(
                "These checks and label sets need a dataset that has none of its own, and "
                f"{quoted(name)} is none such. Add the data under a new name, and restore them to "
                "that name."
            )

    def fits(self, name: str) -> bool:
        try:
            self.check_fits(name)
        except InputError:
            return False
        return True

    def move_in(self, name: str) -> Manifest:
        """Make it the workspace's project of this name. If cut short, it can be done again."""
        storage.check_writable(storage.workspace() / "datasets")
        with storage.workspace_lock():
            self.check_fits(name)
            for folder in self.datasets if self.manifest.since == 1 else ():
                if folder.name != self.manifest.name:
                    store.set_parent(folder, name)
                elif name != self.manifest.name:
                    store.set_parent(folder, "")  # One question of a file now stands alone.
            for part in self.parts:
                if (target := self._target(part, name)).exists():
                    put_leftovers(target.name, [target])
                target.parent.mkdir(parents=True, exist_ok=True)
                storage.move(part, target)
            storage.discard(self.folder)
            storage.migrate_again()
        return self.manifest.model_copy(update={"name": name})


def _put(manifest: Manifest, paths: Sequence[Path]) -> None:
    """Move files of the workspace to the bin, in this order. The caller holds the lock.

    What a killed removal left behind joins the rest of that removal, and is restored with it.
    """
    home = storage.workspace()
    names = [path.relative_to(home) for path in paths if path.exists()]
    begun = (each for each in in_bin() if each.lacks(names))
    if (bundle := next(begun, None)) is None:
        bundle = Bundle(home / "bin" / f"{time.time_ns()}-{uuid.uuid4().hex[:6]}")
        due = [name.as_posix() for name in names]
        storage.write_json(bundle.folder / MANIFEST, manifest.model_dump() | {"paths": due})
    for name in names:
        (bundle.folder / name).parent.mkdir(parents=True, exist_ok=True)
        storage.move(home / name, bundle.folder / name)


def put_leftovers(name: str, folders: Sequence[Path]) -> list[str]:
    """Move to the bin the checks or the label sets of a dataset whose own folder has gone."""
    checks = read_ledger(name).checked if store.review_folder(name) in folders else 0
    sets = len(saved.saved_names(name)) if store.saved_labels_folder(name) in folders else 0
    if not (folders := [each for each in folders if each.exists()]):
        return []
    _put(Manifest(name=name, versions=0, label_sets=sets, checks=checks), folders)
    return [messages.storage.leftovers_binned(name, checks, label_sets=sets)]


def settle_leftovers(dataset: Dataset) -> list[str]:
    """Move to the bin what a new dataset's earlier namesake left, unless it is for the same items.

    An id alone does not show that, so without texts the checks wait in the bin.
    """
    if not any(
        storage.children(f(dataset)) for f in (store.review_folder, store.saved_labels_folder)
    ):
        return []
    applying, checked = read_checks(dataset).applying, read_ledger(dataset.name).checked
    notes, foreign = [], []
    if dataset.has_texts and applying > checked / 2:
        notes.append(messages.storage.leftovers_kept(dataset.name, checks=applying))
    else:
        foreign.append(store.review_folder(dataset))
    if not saved.are_all_for(dataset):
        foreign.append(store.saved_labels_folder(dataset))
    return [*notes, *put_leftovers(dataset.name, foreign)]


def in_bin() -> list[Bundle]:
    """List the bin, the newest first. A bundle with a damaged manifest is left out, and stays."""
    found = []
    for folder in [] if access.is_classroom() else storage.children(storage.workspace() / "bin"):
        with suppress(DamagedError):
            if (bundle := Bundle(folder)).parts:
                found.append(bundle)
    return found[::-1]


def binned_as(name: str | None) -> list[Bundle]:
    """Return what the bin holds of `NAME` or of `NAME@3`, or all that it holds."""
    every = in_bin()
    found = [each for each in every if name in (None, each.manifest.name, each.manifest.address)]
    if name is not None and not found:
        names = dict.fromkeys(each.manifest.address for each in every)
        others = f"It holds {listed(names)}." if names else "It is empty."
        raise InputError(f"The bin holds nothing of {quoted(name)}. {others}")
    return found


def restore(name: str, new_name: str | None = None) -> Manifest:
    """Bring back the latest removal of this name that fits, and return its manifest."""
    storage.check_writable(storage.workspace() / "bin")
    with storage.workspace_lock():
        held = binned_as(name)
        bundle = next((b for b in held if b.fits(new_name or b.manifest.name)), held[0])
        return bundle.move_in(new_name or bundle.manifest.name)


def restore_dataset(name: str, *, new_name: str | None = None) -> Dataset:
    """Bring back from the bin what `remove_dataset` took, with its checks and label sets.

    Args:
        name: The name that was removed.
        new_name: Another name for it, where a new dataset has taken its own.

    Returns:
        The dataset, or the first of its questions.

    Example:
        >>> noisyag.remove_dataset(noisyag.add_dataset(pd.DataFrame({"label": ["a"]}), "missed"))
        >>> noisyag.restore_dataset("missed")
        Dataset('missed', 1 items, 1 classes)
    """
    return store.load_dataset(store.datasets_named(restore(name, new_name).name)[0])


def delete(bundles: Sequence[Bundle]) -> None:
    storage.check_writable(storage.workspace() / "bin")
    with storage.workspace_lock():
        for bundle in bundles:
            storage.discard(bundle.folder)


def empty_bin(name: str | None = None) -> None:
    """Delete for good what was removed, checks included.

    Args:
        name: Only what was removed under this name. By default, everything.

    Example:
        >>> noisyag.remove_dataset(noisyag.add_dataset(pd.DataFrame({"label": ["a"]}), "junk"))
        >>> noisyag.empty_bin("junk")
    """
    delete(binned_as(name))


@dataclass(frozen=True)
class Removal:
    """What goes and what stays, if the versions of some datasets are removed from `since` on.

    Attributes:
        name: What the user called them.
        names: The dataset, or each question of a file. There is none for a stray file.
    """

    name: str
    names: tuple[str, ...]
    since: int = 1

    @property
    def versions(self) -> list[tuple[str, int]]:
        stored = [name for name in self.names if store.dataset_folder(name).is_dir()]
        return [(n, v) for n in stored for v in range(self.since, store.newest_version(n) + 1)]

    @property
    def label_sets(self) -> list[tuple[str, str]]:
        return [(name, each) for name in self.names for each in saved.saved_since(name, self.since)]

    @property
    def checks(self) -> int:
        """How many checks go. A version that is taken back takes none with it."""
        return sum(read_ledger(name).checked for name in self.names) if self.since == 1 else 0

    @property
    def runs(self) -> list[str]:
        return [job.id for job in list_jobs(_RUN) if self._needs_it(job)]

    def facts(self) -> dict[str, Any]:
        """Return what goes and what stays, in JSON's types."""
        return {
            "name": self.name,
            "since": self.since,
            "versions": [version for _, version in self.versions],
            "label_sets": [each for _, each in self.label_sets],
            "checks": self.checks,
            "runs": self.runs,
        }

    def carry_out(self) -> None:
        with storage.workspace_lock():
            jobs = [job for job in list_jobs() if self._needs_it(job)]
            for job in jobs:
                if job.state().status in ACTIVE:
                    remedy = (
                        "Cancel it first" if job.id.startswith(_RUN) else "Wait until it is done"
                    )
                    raise InputError(f"{quoted(job.record.data)} is in use by {job.id}. {remedy}.")
            for job in jobs:
                if not job.id.startswith(_RUN):
                    queue.remove(job)
            digests = _digests()
            _put(self._manifest(), self._paths())
            for digest in digests - _digests():
                storage.discard(storage.workspace() / "cache" / digest)
        forget_unused_texts()

    def _manifest(self) -> Manifest:
        follows = []
        for name in self.names if self.since > 1 else ():
            with suppress(DamagedError):
                base = store.read_header(name, self.since - 1)
                follows.append((f"{name}@{self.since - 1}", base.lineage, base.digest))
        return Manifest(
            name=self.name,
            since=self.since,
            follows=follows,
            versions=len(self.versions),
            label_sets=len(self.label_sets),
            checks=self.checks,
        )

    def _paths(self) -> list[Path]:
        """Return the folders to move, in an order that is sound wherever it is cut short."""
        if not self.names:
            return [storage.workspace() / "datasets" / self.name]
        if self.since > 1:
            sets = [store.saved_labels_folder(name) / each for name, each in self.label_sets]
            return [*sets, *(store.version_folder(*each) for each in self.versions[::-1])]
        kinds = (store.dataset_folder, store.saved_labels_folder, store.review_folder)
        return [folder(name) for folder in kinds for name in self.names]

    def _needs_it(self, job: Job) -> bool:
        name, version = store.split_address(job.record.data)
        version = getattr(job.record, "data_version", version or 1)
        return name in self.names and version >= self.since


def _digests() -> set[str]:
    """Return the digest of every stored version. Each names a folder of the cache."""
    found = set()
    for name in store.stored_names():
        for version in range(1, store.newest_version(name) + 1):
            with suppress(DamagedError):
                found.add(store.read_header(name, version).digest)
    return found


def plan_removal(data: Dataset | str) -> Removal:
    if isinstance(data, Dataset):
        store.check_current(data)
        data = data.name
    storage.check_writable(storage.workspace() / "datasets")
    if any(path.name == data for path in store.strays()):
        return Removal(data, ())
    name, version = store.split_address(data)
    is_stored = name in store.list_datasets()
    left = [each for each in store.orphans() if f"{each}.".startswith(f"{data}.") and not is_stored]
    if left:  # A removal was killed, or a folder was deleted by hand.
        return Removal(data, (*store.questions_of(data), *left))
    names = store.datasets_named(name)
    for each in names:
        store.check_stored(each)
        if version is not None:
            _check_latest(each, version)
    return Removal(name, tuple(names), version or 1)


def _check_latest(name: str, version: int) -> None:
    """Refuse to remove a sound version from the middle, since the next is stored against it."""
    newest = store.newest_version(name)
    try:
        store.load_dataset(f"{name}@{version}")
    except DamagedError:
        return
    if version < newest:
        raise InputError(
            f"Later versions of {quoted(name)} build on version {version}. "
            f"Remove {quoted(f'{name}@{newest}')} first, or the whole dataset."
        )


def remove_dataset(name: Dataset | str) -> None:
    """Move a dataset to the bin, with its versions, saved label sets and checks. Its runs stay.

    Args:
        name: A dataset or its name, which may be that of a file that was split into questions.
            `NAME@3` removes only the newest version, and so takes an update back.

    Example:
        >>> noisyag.remove_dataset(noisyag.add_dataset(pd.DataFrame({"label": ["a"]}), "gone"))
        >>> "gone" in noisyag.list_datasets()
        False
    """
    plan_removal(name).carry_out()
