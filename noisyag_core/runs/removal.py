"""Removing a dataset, or its latest versions. None of this needs the data to be readable."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import forget_unused_texts
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.runs.listing import list_runs
from noisyag_core.runs.run import PREFIX
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE, Job, list_jobs
from noisyag_core.workspace.storage import DamagedError


@dataclass(frozen=True)
class Removal:
    """What goes and what stays, if the versions of some datasets are removed from `since` on."""

    names: tuple[str, ...]
    since: int = 1
    stray: Path | None = None

    @property
    def versions(self) -> list[tuple[str, int]]:
        return [(n, v) for n in self.names for v in range(self.since, store.newest_version(n) + 1)]

    @property
    def label_sets(self) -> list[tuple[str, str]]:
        return [(name, each) for name in self.names for each in saved.saved_since(name, self.since)]

    @property
    def runs(self) -> list[str]:
        runs = [run for name in self.names for run in list_runs(name)]
        return [run.id for run in runs if run.record.data_version >= self.since]

    @property
    def goes(self) -> list[str]:
        if self.stray:
            return [f"the stray file {self.stray}"]
        said = [f"{counted(len(self.versions), 'version')} of {listed(self.names)}"]
        if self.since > 1:
            numbers = ", ".join(dict.fromkeys(str(version) for _, version in self.versions))
            said = [f"version {numbers} of {listed(self.names)}"]
        if sets := [each for _, each in self.label_sets]:
            said.append(f"{counted(len(sets), 'saved label set')} ({listed(sets)})")
        if self.since == 1 and any(store.review_log(name).exists() for name in self.names):
            said.append("all checks from the review")
        return said

    @property
    def stays(self) -> list[str]:
        said = [f"version {self.since - 1} and any before it", "all checks"] * (self.since > 1)
        if runs := self.runs:
            said.append(f"{counted(len(runs), 'run')}, which can still predict and be exported")
        return [*said, "the files that you imported"] * (not self.stray)

    def describe(self, done: bool) -> list[str]:
        goes, stays = ("Removed", "Kept") if done else ("This will go", "This will stay")
        parts = {goes: self.goes, stays: self.stays}
        return [f"{title}: {'; '.join(said)}." for title, said in parts.items() if said]

    def carry_out(self) -> None:
        with storage.workspace_lock():
            if self.stray:
                storage.discard(self.stray)
            jobs = [job for job in list_jobs() if self._needs_it(job)]
            for job in jobs:
                if job.state().status in ACTIVE:
                    is_run = job.id.startswith(PREFIX)
                    remedy = "Cancel it first" if is_run else "Wait until it is done"
                    raise InputError(f"{quoted(job.record.data)} is in use by {job.id}. {remedy}.")
            for job in jobs:
                if not job.id.startswith(PREFIX):
                    queue.remove(job)
            digests, sets = _digests(), self.label_sets
            for name, version in self.versions[::-1]:
                if version == 1 or self.since > 1:
                    storage.discard(store.version_folder(name, version))
            for name, label_set in sets:
                storage.discard(store.saved_labels_folder(name) / label_set)
            for name in self.names * (self.since == 1):
                storage.discard(store.saved_labels_folder(name))
                storage.discard(store.review_log(name).parent)
            for digest in digests - _digests():
                storage.discard(storage.workspace() / "cache" / storage.check_name(digest))
        forget_unused_texts()

    def _needs_it(self, job: Job) -> bool:
        name, version = store.split_address(job.record.data)
        return (
            name in self.names and getattr(job.record, "data_version", version or 1) >= self.since
        )


def _digests() -> set[str]:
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
    if stray := next((path for path in store.strays() if path.name == data), None):
        return Removal((), stray=stray)
    name, version = store.split_address(data)
    names = [name] if name in store.list_datasets() else store.questions_of(name)
    if not names:
        store.load_dataset(name)  # This says which datasets there are.
    for each in names:
        store.check_stored(each)
        if version is not None:
            _check_latest(each, version)
    return Removal(tuple(names), version or 1)


def _check_latest(name: str, version: int) -> None:
    """A version is stored against the one before it, so a sound one may not go from the middle."""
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
    """Remove a dataset with its versions, saved label sets and checks. Its runs stay.

    Args:
        name: A dataset or its name, which may be that of a file that was split into questions.
            `NAME@3` removes only the newest version, and so takes an update back.

    Example:
        >>> noisyag.remove_dataset(noisyag.add_dataset(pd.DataFrame({"label": ["a"]}), "gone"))
        >>> "gone" in noisyag.list_datasets()
        False
    """
    plan_removal(name).carry_out()
