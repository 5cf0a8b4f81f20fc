"""What is fixed about a run when it is submitted, and what makes two runs the same."""

from typing import Any, Self

from pydantic import Field

from noisyag_core.training.config import SelectOn, TrainConfig
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import Job, JobRecord


class RunRecord(JobRecord):
    """A run's `job.json`.

    Attributes:
        digest: That of the data.
        target: The method's `file:Class`.
        options: The method's options, with every default filled in.
        version: A hash of the user's own inputs: a method's file, a model's folder or a review.
        cell: Equal for runs that differ only in their seeds.
        fingerprint: Equal only for runs that give the same result. Such runs are the same run.
        reference: The estimate that stands in for gold in the scores, if one does.
    """

    digest: str
    selected_on: SelectOn
    gold_used: str
    notes: list[str]
    target: str = ""
    options: dict[str, Any] = Field(default_factory=dict)
    version: str = ""
    review: str = ""
    cell: str = ""
    fingerprint: str = ""
    noise_rate: float | None = None
    reference: str | None = None

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(**dict(job.record))


def cell_of(config: TrainConfig, digest: str, version: str) -> str:
    settings = config.replace(keep_weights=True, seed=0, label_seed=None).stated()
    return storage.fingerprint(settings, digest, version)
