"""The process that does one device's jobs, one after another."""

import errno
import os
import sys
import traceback
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace

from noisyag_core.errors import InputError, JobError
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import CHECKPOINT, DISK_FULL, Status
from noisyag_core.workspace.jobs.kinds import KINDS, load
from noisyag_core.workspace.jobs.running import Cancelled, RunningJob


def main(lane: str, device: str, *queues: str) -> None:
    """Stop at the first job that does not finish, so that the next one gets a fresh process."""
    os.nice(5)  # Pages come first.
    with queue.process_lock(lane):
        while True:
            with ExitStack() as held:
                running = _claim(queues, device, held)
                if running is None or attempt(running) != "done":
                    return


def _claim(queues: tuple[str, ...], device: str, held: ExitStack) -> RunningJob | None:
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
    folder = running.job.folder
    status: Status = "done"
    cause = None
    try:
        storage.clear_temporaries(folder)
        if not storage.is_whole(folder / CHECKPOINT):  # The run then starts from the beginning.
            (folder / CHECKPOINT).unlink(missing_ok=True)
        log = (folder / "log.txt").open("a", buffering=1)
        with log, redirect_stdout(log), redirect_stderr(log):
            load(KINDS[running.job.record.kind].execute)(running)
    except Cancelled:
        status = "cancelled"
    except (Exception, SystemExit) as error:
        status, cause = "failed", explain(error)
        with suppress(OSError), (folder / "log.txt").open("a") as log:
            traceback.print_exc(file=log)
    ended = replace(running.state, stage="", seconds=running.seconds, seconds_left=None, pid=None)
    running.job.end(replace(ended, status=status, error=cause))
    return status


def explain(error: BaseException) -> str:
    """A failure's cause, with the remedy where one is known."""
    text = " ".join(str(error).split())
    if isinstance(error, InputError | JobError):
        return text
    if any(os.strerror(code) in text for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
        return DISK_FULL
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return "The device ran out of memory. Lower the batch size or the token limit."
    return f"{type(error).__name__}: {text[:500]}"


if __name__ == "__main__":
    main(*sys.argv[1:])
