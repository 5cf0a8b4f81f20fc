"""A whole project as one zip file, which another workspace reads."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.limits import check_limit
from noisyag_core.errors import InputError
from noisyag_core.labels import saved
from noisyag_core.labels.ledger import Ledger, read_ledger
from noisyag_core.project.bin import MANIFEST, Bundle, Manifest, put_leftovers
from noisyag_core.wording import quoted
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.exports import to_csv
from noisyag_core.workspace.storage import DamagedError

_KINDS = ("datasets", "labels", "reviews")
_PIECE = 2**24


def export_dataset(dataset: Dataset | str, path: str | PathLike[str]) -> dict[str, Any]:
    """Write a dataset's versions, checks and saved label sets to a file that `add_dataset` reads.

    Args:
        dataset: A dataset or its name, which may be that of a file that was split into questions.
        path: Ends in `.zip`. A file that is there is replaced only if it is this project's export.

    Returns:
        How many `versions`, `checks` and `label_sets` it holds, and `notes` on what was damaged.

    Example:
        >>> import tempfile
        >>> noisyag.export_dataset("demo", f"{tempfile.mkdtemp()}/demo.zip")["versions"]
        1
    """
    if isinstance(dataset, Dataset):
        store.check_current(dataset)
    elif (name := store.name_of(dataset)) != dataset:
        raise InputError(f"An export holds every version. Name {quoted(name)} alone.")
    if (path := Path(path)).suffix.lower() != ".zip" or path.is_dir():
        raise InputError(f"Cannot write {path}. Name a file ending in .zip.")
    with storage.staged(path) as temporary:
        with temporary.open("wb") as file:
            manifest, notes = write_archive(store.name_of(dataset), file)
        if path.exists() and not _is_earlier_export(path, manifest):
            raise InputError(
                f"{path} holds something else, or more, and was left as it is. Name a new file."
            )
    counts = manifest.model_dump(include={"name", "versions", "checks", "label_sets"})
    return {**counts, "out": str(path), "notes": notes}


def write_archive(name: str, file: IO[bytes]) -> tuple[Manifest, list[str]]:
    """Write a project as a zip, and return its manifest and notes on what had to be left out.

    The checks are copied as they lie, so no damage to a version keeps them back.
    """
    access.check_read()
    names = [name] if name in store.orphans() else store.datasets_named(name)
    notes, versions, label_sets, lineage = [], 0, 0, ""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for each in names:
            newest = store.newest_readable(each) if each in store.list_datasets() else None
            kept = newest.version if newest else 0
            if kept < store.newest_version(each):
                notes.append(messages.storage.versions_left_out(name=each, since=kept + 1))
            if newest:
                _write_versions(archive, newest)
                versions, lineage = versions + kept, lineage or newest.lineage
            for label_set in {*saved.saved_names(each)} - {*saved.saved_since(each, kept + 1)}:
                _write_folder(archive, store.saved_labels_folder(each) / label_set)
                label_sets += 1
            _write_folder(archive, store.review_folder(each))
            archive.writestr(f"{each} checks.csv", _as_sheet(read_ledger(each)))
        checks = sum(read_ledger(each).checked for each in names)
        manifest = Manifest(
            name=name, lineage=lineage, versions=versions, label_sets=label_sets, checks=checks
        )
        archive.writestr(MANIFEST, storage.as_json(manifest.model_dump()))
    return manifest, notes


def _as_sheet(ledger: Ledger) -> bytes:
    """Return the standing answers as CSV, for a reader without the data or for `add_checks`."""
    table = ledger.table(check for voices in ledger.voices.values() for check in voices)
    return to_csv(table.rename(columns={"answer": "checked"}))


def _write_versions(archive: zipfile.ZipFile, newest: Dataset) -> None:
    if not store.is_built_in(newest.name):
        for version in range(1, newest.version + 1):
            _write_folder(archive, store.version_folder(newest.name, version))
        return
    with tempfile.TemporaryDirectory() as home:
        (folder := Path(home, "datasets", newest.name)).mkdir(parents=True)
        store.write_version(store.first_version(newest, stored=newest.stored), folder)
        _write_folder(archive, folder, Path(home))


def _write_folder(archive: zipfile.ZipFile, folder: Path, home: Path | None = None) -> None:
    for path in filter(Path.is_file, storage.children(folder)):
        archive.write(path, path.relative_to(home or storage.workspace()))


def _manifest_in(archive: zipfile.ZipFile) -> PurePosixPath | None:
    """Find the manifest. It lies one folder down in an export that was zipped again by hand."""
    paths = map(PurePosixPath, archive.namelist())
    return next((each for each in paths if each.name == MANIFEST and len(each.parts) <= 2), None)


def _is_earlier_export(path: Path, manifest: Manifest) -> bool:
    """Say whether a file is this project's export, with no more versions or checks than now."""
    with suppress(DamagedError), storage.reading(path), zipfile.ZipFile(path) as archive:
        earlier = Manifest.model_validate_json(archive.read(MANIFEST))
        is_same = (earlier.name, earlier.lineage) == (manifest.name, manifest.lineage)
        return (
            is_same and earlier.versions <= manifest.versions and earlier.checks <= manifest.checks
        )
    return False


def is_archive(source: object) -> bool:
    """Say whether a source of an import is a file that `export_dataset` wrote."""
    if not isinstance(source, str | PathLike) or Path(source).suffix.lower() != ".zip":
        return False
    access.check_read()
    with suppress(DamagedError), storage.reading(Path(source)), zipfile.ZipFile(source) as archive:
        return _manifest_in(archive) is not None
    return False


def read_archive(path: str | PathLike[str], name: str, *, dry_run: bool = False) -> list[Dataset]:
    """Store an exported project under a free name. Return its dataset, or each question."""
    if not dry_run:
        store.check_free(name)
    with store.scratch_folder() as scratch:
        try:
            _unzip(Path(path), scratch / "project")
            with storage.reading(Path(path)):
                bundle = Bundle(scratch / "project")
                datasets = [*_verified(bundle, name)]
        except DamagedError as error:
            remedy = "Nothing was added. Export the project again."
            raise DamagedError(Path(path), remedy) from error
        if not datasets:
            raise InputError(
                f"No version of {quoted(bundle.manifest.name)} could be read when this file was "
                "written. Add the data from its own file, then unzip this one and import its "
                "table of checks as answers."
            )
        notes = [messages.storage.added(bundle.manifest.model_dump())]
        if not dry_run:
            with storage.workspace_lock():
                bundle.check_fits(name)
                for each in datasets:
                    folders = [store.review_folder(each), store.saved_labels_folder(each)]
                    notes += put_leftovers(each.name, folders)
                bundle.move_in(name)
                datasets = [store.load_dataset(each.name) for each in datasets]  # As migrated.
    return [replace(d, notes=(*notes, *d.notes), known_digest=d.digest) for d in datasets]


def _unzip(path: Path, folder: Path) -> None:
    """Unpack an export. A failure to write, as on a full disk, is no damage to the export."""
    for parts, piece in _pieces(path):
        (target := folder.joinpath(*parts)).parent.mkdir(parents=True, exist_ok=True)
        with target.open("ab") as copy:
            copy.write(piece)


def _pieces(path: Path) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Yield the parts of each file's path with one piece after another of its content.

    Only the files that a project can hold are read, so that none leads out of its folder.
    """
    with storage.reading(path), zipfile.ZipFile(path) as archive:
        check_limit("bytes when expanded", sum(each.file_size for each in archive.infolist()))
        top = len((_manifest_in(archive) or PurePosixPath(MANIFEST)).parent.parts)
        for member in map(archive.getinfo, dict.fromkeys(archive.namelist())):
            parts = PurePosixPath(member.filename).parts[top:]
            is_ours = parts == (MANIFEST,) or (len(parts) > 2 and parts[0] in _KINDS)
            if is_ours and not member.is_dir() and all(map(storage.is_safe_name, parts)):
                with archive.open(member) as source:
                    while piece := source.read(_PIECE):
                        yield parts, piece


def _verified(bundle: Bundle, name: str) -> Iterator[Dataset]:
    """Yield the newest version of each dataset, under the project's new name.

    Caches are shared by digest, so each version is hashed again.
    """
    manifest, datasets = bundle.manifest, [each.name for each in bundle.datasets]
    is_one_project = all(f"{each}.".startswith(f"{manifest.name}.") for each in datasets)
    if manifest.since != 1 or not is_one_project:
        raise DamagedError(bundle.folder)
    for part in bundle.parts:
        if part.name not in datasets:  # Those of a question that had no readable version.
            storage.discard(part)
    for folder in bundle.datasets:
        newest = store.read_version(folder, store.newest_in(folder))
        for version in range(1, newest.version + 1):
            try:
                dataset = store.read_version(folder, version)
            except DamagedError:
                continue  # It was damaged where it came from, and is listed as such here.
            if replace(dataset).digest != dataset.digest:
                raise DamagedError(folder)
        own = bundle.renamed(folder.name, name)
        yield replace(newest, name=own, parent="" if own == name else name)
