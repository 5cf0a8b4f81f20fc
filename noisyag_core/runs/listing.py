"""Finding the runs of the workspace."""

from collections import defaultdict

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import twin_name
from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.record import cell_of
from noisyag_core.wording import quoted
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs import kinds, queue
from noisyag_core.workspace.jobs.job import ACTIVE, Job, list_jobs


def _run_of(job: Job) -> Run:
    run = kinds.load(kinds.KINDS[job.record.kind].run)(job.id)
    vars(run)["job"] = job  # It has read its record already.
    return run


def _is_shown(job: Job) -> bool:
    """A classroom shows its datasets' finished runs, and those that its visitors start."""
    public = access.may_write() or job.record.visitor or job.state().status == "done"
    return public and bool(access.readable([job.record.data]))


def load_run(run_id: str) -> Run:
    """Open a run of the workspace by its id.

    Example:
        >>> run = noisyag.train("demo", "med", steps=20)
        >>> noisyag.load_run(run.id).status
        'done'
    """
    if not (run_id.startswith(PREFIX) and Job(run_id).exists and _is_shown(Job(run_id))):
        raise InputError(f"There is no run {quoted(run_id)}. See `noisyag runs list`.")
    queue.wake()
    return _run_of(Job(run_id))


def list_runs(data: Dataset | str | None = None, kind: str | None = None) -> list[Run]:
    """The runs, the newest first.

    Args:
        data: Only those on this dataset.
        kind: Only those of this kind, such as `train` or `self-train`.

    Example:
        >>> noisyag.train("demo", "med", steps=20) == noisyag.list_runs("demo")[0]
        True
    """
    queue.wake()
    name = data.name if isinstance(data, Dataset) else data
    jobs = [job for job in list_jobs(PREFIX) if name in (None, job.record.data)]
    jobs = [job for job in jobs if kind in (None, job.record.kind) and _is_shown(job)]
    return [*map(_run_of, sorted(jobs, key=lambda job: -job.record.created))]


class Known:
    """The runs that exist now, so that none is done twice."""

    def __init__(self) -> None:
        self._runs = defaultdict(list)
        for run in list_runs():
            self._runs[run.record.data, run.record.fingerprint].append(run)

    def same_as(self, config: TrainConfig, fingerprint: str) -> Run | None:
        """The furthest such run. It has kept its weights if the config asks for them."""
        runs = self._runs[config.data, fingerprint]
        runs = [run for run in runs if run.config.keep_weights >= config.keep_weights]
        return max(runs, key=lambda r: (r.status == "done", r.status in ACTIVE), default=None)


def twin_of(config: TrainConfig) -> TrainConfig:
    """The same settings on synthetic labels with the same transition matrix."""
    return config.replace(labels=twin_name(config.labels))


def with_twin(run: Run, runs: list[Run]) -> list[Run]:
    """The run, and the first of the runs that is its synthetic twin with the same seeds."""
    cell = cell_of(twin_of(run.config), run.record.digest, run.record.version)
    twins = [r for r in runs if r.record.cell == cell and r.config.seeds == run.config.seeds]
    return [run, *twins[:1]]


def latest_pair(runs: list[Run], labels: str) -> list[Run]:
    """The newest run on these labels, or on any, with its synthetic twin if it has one."""
    return with_twin(next((run for run in runs if run.config.labels == labels), runs[0]), runs)


def worth_replaying(runs: list[Run], labels: str) -> Run:
    """The newest run, preferring one that is done, on these labels and with no noise handling."""
    return max(
        runs, key=lambda r: (r.config.labels == labels, r.status == "done", r.config.method == "wn")
    )


def alive(runs: list[Run]) -> list[Run]:
    """The runs that are done, and then those on their way."""
    return [run for wanted in (("done",), ACTIVE) for run in runs if run.status in wanted]


def selecting_runs(dataset: Dataset) -> list[Run]:
    """The runs that select rows in rounds, the newest first. Those of SENT itself lead."""
    runs = [r for r in list_runs(dataset) if r.record.digest == dataset.digest and r.has_rounds]
    return sorted(runs, key=lambda r: ("sent" not in r.config.method, not r.config.keep_weights))
