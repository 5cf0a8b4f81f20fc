"""Finding the runs of the workspace."""

from noisyag_core import classroom
from noisyag_core.errors import InputError
from noisyag_core.jobs import queue
from noisyag_core.jobs.job import Job, list_jobs
from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.runs.speech_run import SpeechRun
from noisyag_core.wording import quoted


def _run_of(job: Job) -> Run:
    run = SpeechRun(job.id) if job.request["kind"] == "speech" else Run(job.id)
    vars(run)["job"] = job  # It has read its request already.
    return run


def _is_shown(job: Job) -> bool:
    """A classroom shows its datasets' finished runs, and those that its visitors start."""
    if not classroom.is_on():
        return True
    served = classroom.served([job.request["data"]])
    return bool(served and (job.request.get("visitor") or job.state().status == "done"))


def load_run(run_id: str) -> Run:
    """Open a run of the workspace by its id."""
    if not (run_id.startswith(PREFIX) and Job(run_id).exists and _is_shown(Job(run_id))):
        raise InputError(f"There is no run {quoted(run_id)}. See `noisyag runs list`.")
    queue.wake()
    return _run_of(Job(run_id))


def list_runs(data: str | None = None, kind: str | None = None) -> list[Run]:
    """The runs, the newest first: all, or those on one dataset or of one kind."""
    queue.wake()
    jobs = [job for job in list_jobs(PREFIX) if data in (None, job.request["data"])]
    jobs = [job for job in jobs if kind in (None, job.request["kind"]) and _is_shown(job)]
    return [*map(_run_of, sorted(jobs, key=lambda job: -job.request["created"]))]
