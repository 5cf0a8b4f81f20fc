"""Finding the runs of the workspace."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import GOLD, TWIN, is_served, parse, twin_name
from noisyag_core.runs import visitors
from noisyag_core.runs.run import PLAIN, PREFIX, Run, changed, removed_runs
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.own import is_own
from noisyag_core.training.models.catalog import model_of
from noisyag_core.training.record import cell_of
from noisyag_core.training.sets import TEST_SCORES
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import (
    ACTIVE,
    CHECKPOINT,
    KINDS,
    METRICS,
    Job,
    State,
    Status,
    every_job,
    list_jobs,
    load,
)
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
    if run.job.stored_state().status == "done":
        if "kept_step" not in run.result():
            raise DamagedError(folder / "result.json")
        with storage.reading(path := folder / "predictions.parquet"):
            pq.read_metadata(path)
    if (path := folder / "plan.safetensors").exists() and not storage.is_whole(path):
        raise DamagedError(path)
    for path in [*folder.glob("noise.json"), *folder.glob("rounds/*.json")]:
        storage.read_json(path)


def check_files(run: Run) -> None:
    """Raise `DamagedError` for a damaged large file. A run can do without its checkpoint."""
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


@dataclass(frozen=True, repr=False)
class DamagedRun(Run):
    """A run with a file, at `path`, that cannot be read.

    It can be shown and removed. If only its state is damaged, it can also be resumed.
    """

    path: Path
    facts = ()
    measure = "accuracy"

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
        if not self._lost_only_its_state:
            raise DamagedError(self.path, f"Remove the run {self.id}, and start a new one.")
        with storage.workspace_lock():
            is_done = (self.job.folder / "result.json").exists()
            step = max((point["step"] for point in self.curves()), default=0)
            self.job.set_state(State("done" if is_done else "interrupted", step=step, steps=step))
        return load_run(self.id) if is_done else load_run(self.id).resume()

    def remove(self, for_good: bool = False) -> None:
        """Remove the run for good, since a damaged one is not worth restoring."""
        with storage.workspace_lock():
            if self.job.state().status == "queued":
                queue.cancel(self.job)
            queue.remove(self.job)

    def _need_done(self) -> None:
        raise DamagedError(self.path, f"The run {self.id} cannot be used.")


def _run_of(job: Job) -> Run:
    """Return a job as its kind of run. Raise `DamagedError` if it cannot be summed up."""
    with storage.reading(job.folder / "job.json"):
        run: Run = load(KINDS[job.record.kind].run)(job.id)
    vars(run)["job"] = job  # It has read its record already.
    check_records(run)
    return run


def _is_served(run: Run) -> bool:
    """Tell whether a run keeps to the versions, label sets and review that a class was given."""
    if not access.is_classroom():
        return True
    record = run.record
    return (
        (record.visitor or run.status == "done")
        and store.is_stored(*record.trained_on)
        and store.is_default(record.address)
        and is_served(store.load_dataset(record.address), run.config.labels)
        and (access.serves_review() or not record.review)
    )


def _is_shown(run: Run) -> bool:
    """Tell whether the one who asks may see a run. No visitor sees another's."""
    anothers = (
        run.record.visitor and access.is_classroom() and not visitors.mark_of(run.job).exists()
    )
    return not anothers and _is_served(run)


def _key(run_id: str) -> str:
    return PREFIX + run_id.strip().lower().removeprefix(PREFIX)


def load_run(run_id: str) -> Run:
    """Open a run of the workspace by its id, with or without its `run-`.

    Example:
        >>> run = noisyag.train("demo", "med", steps=20)
        >>> noisyag.load_run(run.id).status
        'done'
    """
    key = _key(run_id)
    if storage.is_safe_name(key) and Job(key).exists:
        queue.wake()
        try:
            if _is_shown(run := _run_of(Job(key))):
                return run
        except DamagedError as error:
            if not access.is_classroom():
                return DamagedRun(key, error.path)
    raise InputError(messages.runs.no_run(run=run_id, is_removed=_is_removed(key)))


def _is_removed(key: str) -> bool:
    return access.may_write() and storage.is_safe_name(key) and (removed_runs() / key).is_dir()


def restore_run(run_id: str) -> Run:
    """Bring back a run that was removed within the last week. Doing so twice does no harm."""
    key = _key(run_id)
    with storage.workspace_lock():
        if _is_removed(key) and not Job(key).exists:
            (removed_runs() / key).rename(Job(key).folder)
    return load_run(run_id)


def list_runs(data: Dataset | str | None = None, kind: str | None = None) -> list[Run]:
    """Return the runs, the newest first. A damaged one is left out.

    Args:
        data: Only those on this version of a dataset, or for a plain name on any of its versions.
            The runs of a removed dataset go by its name until another dataset takes it.
        kind: Only those of this kind, such as `train` or `self-train`.

    Example:
        >>> noisyag.train("demo", "med", steps=20) in noisyag.list_runs("demo")
        True
    """
    return [run for run in _stored_runs(data, kind) if _is_shown(run)]


def runs_to_draw(dataset: Dataset, kind: str | None = None) -> list[Run]:
    """Return the runs that a page or a report shows. A teacher's pages leave out visitors'."""
    runs = list_runs(dataset, kind)
    return runs if access.is_classroom() else [run for run in runs if not run.record.visitor]


def _stored_runs(data: Dataset | str | None = None, kind: str | None = None) -> list[Run]:
    queue.wake()
    name, runs = None if data is None else store.name_of(data), []
    for job in list_jobs(PREFIX):
        if name in (None, job.record.data) and kind in (None, job.record.kind):
            with suppress(DamagedError):
                runs.append(_run_of(job))
    if data is not None and data != name:
        version_id = store.load_dataset(data).version_id
        runs = [run for run in runs if run.record.trained_on == version_id]
    elif name in store.list_datasets():
        runs = [run for run in runs if store.is_stored(*run.record.trained_on)]
    return sorted(runs, key=lambda run: -run.record.created)


def damaged_runs() -> list[DamagedRun]:
    """Return the runs with a file that cannot be read. `list_runs` may show some of them too."""
    found = []
    for job in [] if access.is_classroom() else every_job(PREFIX):
        try:
            check_files(_run_of(job))
        except DamagedError as error:
            found.append(DamagedRun(job.id, error.path))
    return found


class Known:
    """An index of the existing runs by their fingerprints, so that none is done twice."""

    def __init__(self) -> None:
        self._runs = defaultdict(list)
        for run in filter(_is_served, _stored_runs()):
            if access.is_classroom() or not run.record.visitor:
                self._runs[run.record.trained_on, run.record.fingerprint].append(run)

    def same_as(self, dataset: Dataset, fingerprint: str, weights: bool = False) -> Run | None:
        """Return the most advanced run with this fingerprint, and with `weights` if asked for."""
        runs = self._runs[dataset.version_id, fingerprint]
        runs = [run for run in runs if run.config.keep_weights >= weights]
        return max(runs, key=lambda r: (r.status == "done", r.status in ACTIVE), default=None)


def has_twin(labels: str) -> bool:
    """Tell whether a label set has a synthetic twin.

    Gold has no mistakes to copy, and a twin's twin is only another draw of the same noise.
    """
    return parse(labels).kind not in (GOLD, TWIN)


def twin_of(config: TrainConfig) -> TrainConfig:
    """Return the same settings on synthetic labels with the same transition matrix."""
    return config.replace(labels=twin_name(config.labels))


def with_twin(run: Run, runs: list[Run]) -> list[Run]:
    """Return the run, and the first of the runs that is its synthetic twin with the same seeds."""
    cell = cell_of(twin_of(run.config), run.record.digest, run.record.version)
    twins = [r for r in runs if r.record.cell == cell and r.config.seeds == run.config.seeds]
    return [run, *twins[:1]]


def headline_run(runs: list[Run], labels: str, method: str = PLAIN) -> Run:
    """Return the run that a page opens on. No score has a part in the choice.

    It is the plainest on these labels: with this method, the fewest changed settings, the strongest
    model and the lowest seed.
    """

    def rank(run: Run) -> tuple[object, ...]:
        config, status = run.config, run.status
        return (
            config.labels.casefold() != labels.casefold(),
            status not in ("done", *ACTIVE),
            config.method != method,
            len(changed(config).keys() - {"seed"}),
            status != "done",
            -model_of(config.model).family.strength,
            config.seed,
            -run.record.created,
        )

    return min(runs, key=rank)


def alive(runs: list[Run]) -> list[Run]:
    """Return the runs that are done, and then those on their way."""
    return [run for wanted in (("done",), ACTIVE) for run in runs if run.status in wanted]


def selecting_runs(dataset: Dataset) -> list[Run]:
    """Return the runs that select rows in rounds, the newest first."""
    return [run for run in runs_to_draw(dataset) if run.has_rounds]


def own_methods() -> dict[str, str]:
    """Return the user's own methods that have run here, each as its latest run keeps it.

    A key is a method's name, such as `my_loss.py:GCE`. Its value names the copy for a new run.
    """
    jobs = sorted(list_jobs(PREFIX), key=lambda job: job.record.created)
    return {
        name: f"{job.id}/{name}"
        for job in jobs
        if is_own(name := job.record.config.get("method", "")) and job.state().status == "done"
    }


def seeds_of(config: TrainConfig, review: str, runs: list[Run]) -> list[Run]:
    """Return one run with these settings for each seed, under one state of the review.

    Args:
        review: The hash of the reviewer's decisions, as a run's record holds it.
    """
    wanted, found = config.replace(seed=0, keep_weights=True), {}
    for run in reversed(alive(runs)):  # So a newer run, or a finished one, replaces an equal.
        if run.record.review == review and run.config.replace(seed=0, keep_weights=True) == wanted:
            found[run.config.seed] = run
    return [*found.values()]


def plain_config(run: Run) -> TrainConfig:
    """Return the settings of a run's baseline: no noise handling, or no student.

    Gold that chose the run's checkpoint chooses the baseline's too. Otherwise a gain might come
    from that choice alone.
    """
    if (config := run.config).kind == "self-train":
        return config.replace(method="supervised", options={})
    by_gold = run.record.selected_on in ("trusted", "dev")
    select_on = run.record.selected_on if by_gold else config.select_on
    return config.replace(method=PLAIN, options={}, select_on=select_on)
