"""A job: its kinds, its folder, and how the code that does it reports its progress."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from filelock import BaseFileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field

from noisyag_core import messages
from noisyag_core.notes import restored, stored
from noisyag_core.workspace import storage
from noisyag_core.workspace.storage import DamagedError

Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
ACTIVE = ("queued", "running")
CHECKPOINT = "checkpoint.safetensors"
METRICS = "metrics.jsonl"
REPLAY = "replay.safetensors"
DISK_FULL = messages.machine.disk_full()
STOPPING = "Stopping"
"""The stage of a cancelled job, which may be saving its checkpoint."""
_STATE, _LAST_STATE = "state.json", "state-before-full-disk.json"


class Kind(NamedTuple):
    """A kind of job: the function that does it in a worker, and for a run its class of `Run`."""

    execute: str
    run: str = ""
    needs_torch: bool = True


KINDS = {
    "train": Kind("training.execute:execute", "runs.run:Run"),
    "self-train": Kind("training.execute:execute", "runs.run:Run"),
    "speech": Kind("speech.execute:execute", "speech.run:SpeechRun"),
    "embed": Kind("data.embedding:execute"),
    "map": Kind("analysis.text_map:execute", needs_torch=False),
}
"""A kind's code is named here and loaded on use, so the queue imports none of it."""


def load(name: str) -> Any:
    """Return the object at `module:name` within this package."""
    return resolve_name(f"noisyag_core.{name}")


class JobRecord(BaseModel):
    """What was asked of a job. A kind of job may add fields.

    Attributes:
        kind: A key of `KINDS`.
        data: The name of its dataset, which may have a version.
        queue: The queue that it waits in, which decides the workers that may take it.
        config: The settings that differ from their defaults.
        visitor: Whether a classroom's visitor started it, within the visitors' limits.
    """

    model_config = ConfigDict(frozen=True, extra="allow")

    kind: str
    data: str
    queue: str
    config: dict[str, Any]
    visitor: bool = False
    created: float = Field(default_factory=time.time)


@dataclass(frozen=True)
class State:
    """How far a job is.

    Attributes:
        seconds: The time worked so far.
        longest_step: The most seconds that have passed between two reports of one stage.
    """

    status: Status
    stage: str = ""
    step: int = 0
    steps: int = 0
    seconds: float = 0.0
    seconds_left: float | None = None
    device: str | None = None
    pid: int | None = None
    error: str | None = None
    longest_step: float = 0.0

    @property
    def share(self) -> float:
        return min(1.0, self.step / self.steps) if self.steps else 0.0


@dataclass(frozen=True)
class Job:
    id: str

    @property
    def folder(self) -> Path:
        return jobs_folder() / storage.check_name(self.id)

    @property
    def exists(self) -> bool:
        return storage.is_safe_name(self.id) and self.folder.is_dir()

    @cached_property
    def record(self) -> JobRecord:
        with storage.reading(path := self.folder / "job.json"):
            return JobRecord(**storage.read_json(path))

    @property
    def cancel_flag(self) -> Path:
        return self.folder / "cancel"

    def lock(self) -> BaseFileLock:
        """Return the lock that a worker holds for as long as it works on this job."""
        return storage.lock(self.folder / "lock")

    def state(self) -> State:
        """Return the stored state, corrected for a job that no worker holds.

        Such a job was interrupted if it claims to be running. It failed if its state is damaged.
        """
        with suppress(DamagedError):
            if (state := self.stored_state()).status != "running":
                return state
            return self._checked_against_lock(state)
        return self._checked_against_lock(State("running"))

    def _checked_against_lock(self, state: State) -> State:
        if not self.exists:  # Taking the lock would make the folder again.
            return State("failed", error=f"{self.id} was removed.")
        try:
            with self.lock().acquire(timeout=0.01, poll_interval=0.005):
                state = self.stored_state()  # It may have ended since the first look.
        except Timeout:
            return state
        except DamagedError as error:
            return State("failed", error=str(error))
        if state.status != "running":
            return state
        return State("interrupted", step=state.step, steps=state.steps, seconds=state.seconds)

    def stored_state(self) -> State:
        path, last = self.folder / _STATE, self.folder / _LAST_STATE
        is_full = not path.exists() and last.exists()
        with storage.reading(path):
            state = State(**storage.read_json(last if is_full else path))
            if is_full:
                return replace(state, status="failed", stage="", pid=None, error=DISK_FULL)
            return replace(state, error=state.error and restored(state.error))

    def set_state(self, state: State) -> None:
        storage.write_json(
            self.folder / _STATE, {**vars(state), "error": state.error and stored(state.error)}
        )
        (self.folder / _LAST_STATE).unlink(missing_ok=True)

    def end(self, state: State) -> None:
        """Record how a job ended. A full disk has no room for that, but still allows a rename."""
        try:
            self.set_state(state)
        except OSError:
            if (self.folder / _STATE).exists():
                storage.move(self.folder / _STATE, self.folder / _LAST_STATE)

    def fail(self, error: str) -> None:
        self.end(replace(self.state(), status="failed", error=error))

    def metrics(self) -> list[dict[str, Any]]:
        """Return the points of the curves, without a damaged line or a half-written last one."""
        path, points = self.folder / METRICS, []
        for line in path.read_bytes().split(b"\n")[:-1] if path.exists() else []:
            with suppress(ValueError):
                points.append(json.loads(line))
        return [point for point in points if isinstance(point, dict) and "step" in point]

    def append_metric(self, point: dict[str, Any]) -> None:
        with (self.folder / METRICS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(point, allow_nan=False) + "\n")

    def keep_metrics(self, count: int) -> None:
        """Keep the first `count` points, and forget those measured after the checkpoint."""
        lines = "".join(json.dumps(point) + "\n" for point in self.metrics()[:count])
        with storage.staged(self.folder / METRICS) as temporary:
            temporary.write_text(lines, encoding="utf-8")


class Cancelled(Exception):
    """Raised inside a job that the user has cancelled."""


class RunningJob:
    """Publishes a running job's progress, and tells it when to stop."""

    def __init__(self, job: Job, state: State) -> None:
        self.job, self.state = job, state
        self.device = state.device or "cpu"
        self._reported = time.monotonic()
        self._started = self._reported - state.seconds
        self._published = 0.0
        self._stages: dict[str, tuple[float, int]] = {}

    def report(self, stage: str, step: int | None = None, steps: int | None = None) -> None:
        """Publish the progress. Raises `Cancelled` if the job should stop."""
        now = time.monotonic()
        is_new = stage != self.state.stage
        pause, self._reported = 0.0 if is_new else now - self._reported, now
        left = None
        if step is not None and steps is not None:
            since, first = self._stages.setdefault(stage, (now, step))
            if step > first:
                left = (now - since) / (step - first) * (steps - step)
            self.state = replace(self.state, step=step, steps=steps)
        if is_new or now - self._published > 0.25:
            self._published = now
            is_cancelled = self.job.cancel_flag.exists()
            self.state = replace(
                self.state,
                stage=STOPPING if is_cancelled else stage,
                seconds=self.seconds,
                seconds_left=left,
                longest_step=max(pause, self.state.longest_step),
            )
            self.job.set_state(self.state)
            if is_cancelled:
                raise Cancelled

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started


def jobs_folder() -> Path:
    return storage.workspace() / "jobs"


def every_job(prefix: str = "") -> list[Job]:
    """Return all jobs, including those whose records cannot be read."""
    jobs = [Job(each.name) for each in storage.children(jobs_folder())]
    return [job for job in jobs if job.id.startswith(prefix) and job.exists]


def list_jobs(prefix: str = "") -> list[Job]:
    """Return the jobs whose records can be read."""
    jobs = []
    for job in every_job(prefix):
        with suppress(DamagedError):
            if job.record:
                jobs.append(job)
    return jobs
