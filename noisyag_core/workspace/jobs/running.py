"""A job as the code that does it sees it."""

import time
from dataclasses import replace

from noisyag_core.workspace.jobs.job import Job, State


class Cancelled(Exception):
    """Raised inside a job that the user has cancelled."""


class RunningJob:
    """Publishes a running job's progress, and tells it when to stop."""

    def __init__(self, job: Job, state: State) -> None:
        self.job, self.state = job, state
        self.device = state.device or "cpu"
        self._started = time.monotonic() - state.seconds
        self._published = 0.0
        self._stages: dict[str, tuple[float, int]] = {}

    def report(self, stage: str, step: int | None = None, steps: int | None = None) -> None:
        """Note the progress. Raises `Cancelled` if the job should stop."""
        now = time.monotonic()
        news = stage != self.state.stage
        left = None
        if step is not None and steps is not None:
            since, first = self._stages.setdefault(stage, (now, step))
            if step > first:
                left = (now - since) / (step - first) * (steps - step)
            self.state = replace(self.state, step=step, steps=steps)
        if news or now - self._published > 0.25:
            self._published = now
            self.state = replace(self.state, stage=stage, seconds=self.seconds, seconds_left=left)
            self.job.set_state(self.state)
            if self.job.cancel_flag.exists():
                raise Cancelled

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started
