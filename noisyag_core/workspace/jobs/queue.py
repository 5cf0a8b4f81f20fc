"""Submitting, cancelling, resuming and awaiting jobs.

A queue is a folder of empty files, named so that they sort into the order of service.
"""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
from filelock import BaseFileLock, Timeout

from noisyag_core.errors import InputError
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs.devices import check_torch
from noisyag_core.workspace.jobs.job import (
    ACTIVE,
    KINDS,
    STOPPING,
    Job,
    JobRecord,
    State,
    list_jobs,
)

BACKGROUND = "background"
"""The queue of embeddings and maps, which never wait behind a training run."""

ONE_CORE = "-one-core"
"""Ends the name of a queue whose jobs keep to one thread, so that each core can take one."""

DASHBOARD = "NOISYAG_DASHBOARD_PID"
"""The variable that names a dashboard's process. While that lives, idle workers wait for a job."""

WORKER_ENVIRONMENT = {
    # A thread that waits for another sleeps. If it spins, it holds the core that the other needs
    # whenever a second program is busy, and each operation then lasts a whole time slice.
    "OMP_WAIT_POLICY": "PASSIVE",
    # glibc reuses freed memory. Otherwise each step faults its large tensors in page by page.
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "PYTHONUTF8": "1",
}
"""A worker's defaults, which the user's own variables override."""

_MARKER = re.compile(r"[01]_\d+_\w[\w-]{0,59}")
"""A marker is named by 0 if it is urgent and else 1, the time when it was queued, and its job."""
_PATIENCE = 3.0
"""Seconds that a cancelled job gets to notice, beyond twice its longest step."""
_SAVING = 60.0
"""Seconds that it then gets to save a checkpoint, before its process is ended."""


def create(job: Job, record: JobRecord, fill: Callable[[Path], None] | None = None) -> None:
    """Make a job's folder. `fill` adds the files that its kind needs."""
    if KINDS[record.kind].needs_torch:
        check_torch()
    with access.starting_a_job(record.visitor), storage.staged(job.folder) as folder:
        storage.write_json(folder / "job.json", record.model_dump(mode="json"))
        storage.write_json(folder / "state.json", vars(State("interrupted")))
        if fill:
            fill(folder)


def enqueue(job: Job, *, urgent: bool = True) -> None:
    """Queue a job that is new or has stopped. An urgent job goes ahead of those that are not."""
    with access.starting_a_job(job.record.visitor), storage.workspace_lock():
        state = job.state()
        if state.status not in (*ACTIVE, "done"):
            job.cancel_flag.unlink(missing_ok=True)
            marker = _folder(job.record.queue) / f"{1 - urgent}_{time.time_ns()}_{job.id}"
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
            job.set_state(State("queued", "", state.step, state.steps, state.seconds))
        elif urgent:  # It may be waiting as a sweep's run.
            for marker in _markers_of(job):
                marker.rename(marker.with_name(f"0{marker.name[1:]}"))
    wake()


def waiting(queues: Iterable[str] | None = None) -> list[Path]:
    """Return the markers in these queues, or in all, in the order of service."""
    folders = storage.children(_folder("")) if queues is None else map(_folder, queues)
    markers = [m for f in folders for m in storage.children(f) if _MARKER.fullmatch(m.name)]
    return sorted(markers, key=lambda marker: marker.name)


def _markers_of(job: Job) -> list[Path]:
    return [*_folder("").glob(f"*/*_{job.id}")]


def fail(marker: Path, error: str) -> None:
    """Fail a job that cannot be started. It leaves the queue whether or not that can be noted."""
    with storage.workspace_lock():
        marker.unlink(missing_ok=True)
        with suppress(OSError, InputError):
            if (job := job_of(marker)).state().status == "queued":
                job.fail(error)


def job_of(marker: Path) -> Job:
    return Job(marker.name.split("_", 2)[2])


def _folder(queue: str) -> Path:
    return storage.workspace() / "queue" / queue.replace(":", "-")


def process_lock(name: str) -> BaseFileLock:
    """Return the lock that the dispatcher, or the worker of this name, holds while it lives."""
    return storage.lock(storage.workspace() / "locks" / name.replace(":", "-"))


def is_held(lock: BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True


def spawn(module: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Start one of our modules so that it outlives this process and its terminal."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        flags = 0
    home = storage.workspace()
    inherited = {name: value for name, value in os.environ.items() if name != access.VARIABLE}
    with (home / "workers.log").open("ab") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={**WORKER_ENVIRONMENT, **inherited, "NOISYAG_HOME": str(home)},
            start_new_session=sys.platform != "win32",
            creationflags=flags,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def wake() -> None:
    """Make sure that waiting jobs have a dispatcher, as after a restart of the machine."""
    if waiting() and not is_held(process_lock("dispatcher")):
        starting = storage.workspace() / "locks" / "dispatcher-starting"
        with storage.workspace_lock():
            if not starting.exists() or abs(time.time() - starting.stat().st_mtime) > 10:
                starting.touch()
                spawn("noisyag_core.workspace.jobs.dispatcher")


def cancel(job: Job) -> None:
    """Stop a job, and return once it has stopped."""
    storage.check_writable(job.folder)
    with storage.workspace_lock():
        state = job.state()
        if state.status == "queued":
            job.end(replace(state, status="cancelled"))
            for marker in _markers_of(job):
                marker.unlink()
        if state.status == "interrupted":
            storage.clear_temporaries(job.folder)
        if state.status != "running":
            return
        job.cancel_flag.touch()
    asked = time.monotonic()
    while (state := job.state()).status == "running":
        patience = _PATIENCE + 2 * state.longest_step + (_SAVING if state.stage == STOPPING else 0)
        if time.monotonic() - asked > patience and state.pid:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(state.pid).kill()
        time.sleep(0.05)
    with storage.workspace_lock():
        if (state := job.state()).status == "interrupted":
            storage.clear_temporaries(job.folder)  # Such as the checkpoint that it was saving.
            job.end(replace(state, status="cancelled"))


def wait(job: Job, progress: Callable[[State], object] | None = None) -> State:
    """Block until a job has ended, and return its last state."""
    while (state := job.state()).status in ACTIVE:
        if state.status == "queued":
            _check_queued(job)
            wake()
        if progress:
            progress(state)
        time.sleep(0.1)
    return state


def _check_queued(job: Job) -> None:
    """Fail a queued job that has lost its marker, since no worker would ever come for it."""
    if not _markers_of(job):
        with storage.workspace_lock():
            if job.state().status == "queued" and not _markers_of(job):
                job.fail("It lost its place in the queue. Resume it.")


def remove(job: Job) -> None:
    with storage.workspace_lock():
        if (status := job.state().status) in ACTIVE:
            raise InputError(f"{job.id} is {status}. Cancel it first.")
        storage.discard(job.folder)


def in_background(kind: str, data: str, config: dict[str, Any], *, again: bool = False) -> Job:
    """Start a job that fills a cache, unless an equal one is under way.

    One that failed stays failed, so that its cause can be shown, until it is asked for `again`.
    """
    job = Job(f"{kind}-{storage.fingerprint(data, config)}")
    with storage.workspace_lock():
        if job.exists and (job.state().status == "done" or job not in list_jobs(job.id)):
            storage.discard(job.folder)
        if not job.exists:
            create(job, JobRecord(kind=kind, data=data, config=config, queue=BACKGROUND))
    if again or job.state().status != "failed":
        enqueue(job)
    return job
