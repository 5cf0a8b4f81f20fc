"""Running a sweep on a Dask cluster whose workers share no disk with the client.

A task unpacks its dataset and its run into the worker's own workspace, queues the run there and
sends the folder back. A task that Dask runs twice finds its run done, or resumes it.
"""

import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.runs.run import Run
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import drop_dask_settings
from noisyag_core.workspace.jobs.job import ACTIVE, CHECKPOINT, Job, State

Files = Mapping[str, bytes]
_LOCAL = ("job.json", "state.json", "lock", "cancel", CHECKPOINT)


def run_on_cluster(
    address: str, create: Callable[[], list[Run]], progress: Callable[[int, int], object]
) -> list[Run]:
    """Do the missing runs on the workers of the Dask scheduler at `address`, and return all runs.

    `create` makes the runs' folders here. It is called only once the scheduler has answered.
    """
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError("A scheduler needs Dask. Run: pip install 'noisyag[cluster]'") from error
    from dask import delayed

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Check the address.") from error
    with client:
        runs = create()
        missing = [run for run in runs if run.status not in ("done", *ACTIVE)]
        own = {r.record.address: r.record for r in missing if not store.is_built_in(r.record.data)}
        data = {key: delayed(_pack_version(r.dataset()), traverse=False) for key, r in own.items()}
        tasks = [
            delayed(do_run)(run.id, _pack(run.job.folder), data.get(run.record.address))
            for run in missing
        ]
        futures = dict(zip(client.compute(tasks), missing, strict=True))
        progress(len(runs) - len(futures), len(runs))
        for future in as_completed(list(futures)):
            job = futures.pop(future).job
            try:
                _receive(job, future.result())
            except Exception as error:  # Whatever one worker raises, the other runs go on.
                job.set_state(State("failed", error=f"On the cluster: {error!r}"[:500]))
            future.release()
            progress(len(runs) - len(futures), len(runs))
    return [run.wait() for run in runs]


def do_run(run_id: str, files: Files, data: Files | None) -> tuple[State, Files]:
    """Do one run on a Dask worker, and return its last state and its files.

    The dataset is stored there under its digest, so that it cannot meet another of its name.
    """
    drop_dask_settings()
    job = Job(run_id)
    with storage.workspace_lock():
        if not job.exists:
            with storage.staged(job.folder) as folder:
                _unpack(files, folder)
                record = storage.read_json(folder / "job.json")
                if data:
                    record.update(data=record["digest"] + record.get("lineage", ""), data_version=1)
                storage.write_json(folder / "job.json", record)
        if data and not (target := store.dataset_folder(job.record.data)).exists():
            with storage.staged(target) as folder:
                _unpack(data, folder)
        queue.enqueue(job, urgent=False)
    return queue.wait(job), _pack(job.folder, _LOCAL)


def _receive(job: Job, outcome: tuple[State, Files]) -> None:
    """Write a finished run's files and state into the client's folder of that run."""
    state, files = outcome
    _unpack(files, job.folder)
    job.set_state(replace(state, pid=None))


def _pack_version(dataset: Dataset) -> Files:
    """Return the files of a dataset that has this version as its only one."""
    with tempfile.TemporaryDirectory() as folder:
        store.write_version(dataset, Path(folder))
        return _pack(Path(folder))


def _pack(folder: Path, without: tuple[str, ...] = ("lock", CHECKPOINT)) -> Files:
    """Return a folder's files by their relative paths, leaving out the names in `without`."""
    paths = [path for path in folder.rglob("[!.]*") if path.is_file() and path.name not in without]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def _unpack(files: Files, folder: Path) -> None:
    for name, content in files.items():
        with storage.staged(folder.joinpath(*map(storage.check_name, name.split("/")))) as path:
            path.write_bytes(content)
