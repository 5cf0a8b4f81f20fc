"""Runs with a file that cannot be read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from noisyag_core.runs.run import Run
from noisyag_core.training.sets import TEST_SCORES
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE, CHECKPOINT, METRICS, State, Status
from noisyag_core.workspace.storage import DamagedError

_UNKNOWN = ("kind", "data", "labels", "model", "method", "seed", "test_accuracy", "sets")


def check_records(run: Run) -> None:
    """Raise `DamagedError` unless the small files behind a run's summary can be read."""
    folder = run.job.folder
    with storage.reading(folder / "job.json"):
        try:
            _ = run.config
        except ValueError as error:
            raise DamagedError(folder / "job.json") from error
    if run.job.stored_state().status == "done" and "kept_step" not in run.result():
        raise DamagedError(folder / "result.json")
    for path in [*folder.glob("noise.json"), *folder.glob("rounds/*.json")]:
        storage.read_json(path)


def check_files(run: Run) -> None:
    """The same for its large files. A run can start again without its checkpoint."""
    if run.status in ACTIVE:
        return
    for path in run.job.folder.rglob("[!.]*.safetensors"):
        if path.name != CHECKPOINT and not storage.is_whole(path):
            raise DamagedError(path)
    for path in run.job.folder.glob("model/*.json"):  # A vocabulary is too slow to parse here.
        if not path.read_bytes().rstrip().endswith((b"}", b"]")):
            raise DamagedError(path)
    if run.status == "done":
        with storage.reading(path := run.job.folder / METRICS):
            if len(run.curves()) != max(1, len(path.read_bytes().splitlines())):
                raise DamagedError(path)
        with storage.reading(path := run.job.folder / "predictions.parquet"):
            pq.read_metadata(path)


@dataclass(frozen=True, repr=False)
class DamagedRun(Run):
    """It can be shown and removed. If only its state is damaged, it can also be resumed."""

    path: Path
    facts = ()

    @property
    def status(self) -> Status:
        return "failed"

    @property
    def title(self) -> str:
        return self.id

    @property
    def finding(self) -> str:
        remedy = "Resume or remove" if self._lost_only_its_state else "Remove"
        return str(DamagedError(self.path, f"{remedy} the run {self.id}."))

    @property
    def _lost_only_its_state(self) -> bool:
        return self.path == self.job.folder / "state.json"

    def table(self) -> pd.DataFrame:
        return pd.DataFrame()

    def rounds(self) -> list[dict[str, Any]]:
        return []

    def summary(self) -> dict[str, Any]:
        return {
            "run": self.id,
            **dict.fromkeys((*_UNKNOWN, "selected_on", "gold_used", *TEST_SCORES)),
            **vars(State("failed", error=self.finding)),
            "notes": [self.finding],
        }

    def resume(self) -> Run:
        from noisyag_core.runs.listing import load_run

        if not self._lost_only_its_state:
            raise DamagedError(self.path, f"Remove the run {self.id}, and start a new one.")
        with storage.workspace_lock():
            is_done = (self.job.folder / "result.json").exists()
            step = max((point["step"] for point in self.curves()), default=0)
            self.job.set_state(State("done" if is_done else "interrupted", step=step, steps=step))
        return load_run(self.id) if is_done else load_run(self.id).resume()

    def remove(self) -> None:
        with storage.workspace_lock():
            if self.job.state().status == "queued":
                queue.cancel(self.job)
            queue.remove(self.job)

    def _need_done(self) -> None:
        raise DamagedError(self.path, f"The run {self.id} cannot be used.")
