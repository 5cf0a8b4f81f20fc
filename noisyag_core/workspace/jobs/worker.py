"""The process that does the jobs of one GPU or one core, one after another."""

import errno
import os
import re
import sys
import time
import traceback
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace

import psutil

from noisyag_core import messages
from noisyag_core.errors import InputError, UserError
from noisyag_core.notes import Note
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import is_out_of_memory
from noisyag_core.workspace.jobs.job import (
    CHECKPOINT,
    DISK_FULL,
    KINDS,
    Cancelled,
    RunningJob,
    Status,
    load,
)

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_IDLE = 180
"""Seconds for which a dashboard's worker waits for another job, with torch loaded."""


def main(lane: str, device: str, *queues: str) -> None:
    """Do the jobs of these queues. After one that does not finish, end: the next starts afresh."""
    with queue.process_lock(lane):
        deadline = 0.0
        while _has_work(queues, deadline):
            with ExitStack() as held:
                if running := _claim(queues, device, held):
                    if attempt(running) != "done":
                        return
                    deadline = time.monotonic() + _IDLE


def _has_work(queues: tuple[str, ...], deadline: float) -> bool:
    """Tell whether a job waits. While a dashboard is open, wait for one until the deadline."""
    dashboard = int(os.environ.get(queue.DASHBOARD, -1))
    while not queue.waiting(queues):
        if time.monotonic() > deadline or not psutil.pid_exists(dashboard):
            return False
        time.sleep(0.1)
    return True


def yield_to_pages() -> None:
    """Lower this process's priority, unless it is lower already."""
    if sys.platform == "win32":
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
    else:
        psutil.Process().nice(max(5, psutil.Process().nice()))


def _claim(queues: tuple[str, ...], device: str, held: ExitStack) -> RunningJob | None:
    """Take the first queued job, and leave its lock in `held`."""
    with storage.workspace_lock():
        for marker in queue.waiting(queues):
            job = queue.job_of(marker)
            try:
                if (state := job.state()).status == "queued":
                    held.enter_context(job.lock())
                    state = replace(state, status="running", device=device, pid=os.getpid())
                    job.set_state(state)
                    return RunningJob(job, state)
            except (OSError, InputError) as error:
                held.close()
                queue.fail(marker, explain(error))
            finally:
                marker.unlink(missing_ok=True)
    return None


def attempt(running: RunningJob) -> Status:
    """Do a job, with its output going to its log, and record how it ended."""
    folder = running.job.folder
    status: Status = "done"
    cause = None
    try:
        storage.clear_temporaries(folder)
        if not storage.is_whole(folder / CHECKPOINT):  # The run then starts from the beginning.
            (folder / CHECKPOINT).unlink(missing_ok=True)
        log = (folder / "log.txt").open("a", buffering=1, encoding="utf-8")
        with log, redirect_stdout(log), redirect_stderr(log):
            load(KINDS[running.job.record.kind].execute)(running)
    except Cancelled:
        status = "cancelled"
    except (Exception, SystemExit) as error:
        status, cause = "failed", explain(error)
        with suppress(OSError), (folder / "log.txt").open("a", encoding="utf-8") as log:
            traceback.print_exc(file=log)
    ended = replace(running.state, stage="", seconds=running.seconds, seconds_left=None, pid=None)
    running.job.end(replace(ended, status=status, error=cause))
    return status


def explain(error: BaseException) -> str:
    """Return a failure's cause, with the remedy where one is known."""
    text = " ".join(str(error).split())
    if isinstance(error, UserError):
        return error.args[0] if isinstance(error.args[0], Note) else text
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return messages.machine.no_torch()
    if _errno(error) in _NO_ROOM:
        return DISK_FULL
    if is_out_of_memory(error):
        return messages.machine.out_of_memory()
    return f"{type(error).__name__}: {text[:500]}"


def _errno(error: BaseException) -> int | None:
    """Return the system's error code. Rust libraries, such as safetensors, only print it."""
    if found := re.search(r"\(os error (\d+)\)", str(error)):
        return OSError(int(found[1]), "", None, int(found[1])).errno  # Windows translates its own.
    return getattr(error, "errno", None)


if __name__ == "__main__":
    yield_to_pages()
    main(*sys.argv[1:])
