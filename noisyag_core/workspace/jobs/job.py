"""A job's folder: what was asked, how far it is, and what it has measured."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, Timeout
from pydantic import BaseModel, ConfigDict, Field

from noisyag_core.workspace import storage

Status = Literal["queued", "running", "done", "failed", "cancelled", "interrupted"]
ACTIVE = ("queued", "running")
CHECKPOINT = "checkpoint.safetensors"
REPLAY = "replay.safetensors"


class JobRecord(BaseModel):
    """What was asked of a job. A kind of job may add fields.

    Attributes:
        kind: A key of `KINDS`.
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
    """`seconds` is the time worked so far. `stage`, `step` and `steps` describe the progress."""

    status: Status
    stage: str = ""
    step: int = 0
    steps: int = 0
    seconds: float = 0.0
    seconds_left: float | None = None
    device: str | None = None
    pid: int | None = None
    error: str | None = None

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
        return storage.is_safe_name(self.id) and (self.folder / "job.json").exists()

    @cached_property
    def record(self) -> JobRecord:
        return JobRecord(**storage.read_json(self.folder / "job.json"))

    @property
    def cancel_flag(self) -> Path:
        return self.folder / "cancel"

    def lock(self) -> BaseFileLock:
        """Held by the worker for as long as it works on this job."""
        return storage.lock(self.folder / "lock")

    def state(self) -> State:
        state = self._stored_state()
        if state.status != "running":
            return state
        try:
            with self.lock().acquire(timeout=0.01, poll_interval=0.005):
                state = self._stored_state()  # It may have ended since the first look.
        except Timeout:
            return state
        if state.status != "running":
            return state
        return State("interrupted", step=state.step, steps=state.steps, seconds=state.seconds)

    def _stored_state(self) -> State:
        return State(**storage.read_json(self.folder / "state.json"))

    def set_state(self, state: State) -> None:
        storage.write_json(self.folder / "state.json", vars(state))

    def metrics(self) -> list[dict[str, Any]]:
        """Every whole line. The last one may still be on its way."""
        path = self.folder / "metrics.jsonl"
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    def append_metric(self, point: dict[str, Any]) -> None:
        with (self.folder / "metrics.jsonl").open("a") as file:
            file.write(json.dumps(point, allow_nan=False) + "\n")

    def keep_metrics(self, count: int) -> None:
        """Forget the points that were measured after a checkpoint."""
        with storage.staged(self.folder / "metrics.jsonl") as temporary:
            temporary.write_text("".join(json.dumps(p) + "\n" for p in self.metrics()[:count]))


def jobs_folder() -> Path:
    return storage.workspace() / "jobs"


def list_jobs(prefix: str = "") -> list[Job]:
    return [Job(f.name) for f in storage.children(jobs_folder()) if f.name.startswith(prefix)]
