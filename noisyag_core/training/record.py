"""What is fixed about a run when it is submitted, and what makes two runs the same."""

from typing import Any, Self

from pydantic import Field

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.store import is_stored, load_dataset
from noisyag_core.errors import InputError
from noisyag_core.notes import StoredNote
from noisyag_core.training.config import SelectOn, TrainConfig
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import Job, JobRecord


class RunRecord(JobRecord):
    """A run's `job.json`.

    Attributes:
        digest, data_version, lineage: Those of the dataset, which `data` names.
        target: The method's `file:Class`.
        options: The method's options, with every default filled in.
        version: A hash of the user's own inputs: a method's file, a model's folder or a review.
        cell: Equal for runs that differ only in their seeds.
        fingerprint: Equal only for runs that give the same result. Such runs are the same run.
        test_is_gold: Whether the test rows' labels are known to be right.
    """

    digest: str
    selected_on: SelectOn
    gold_used: str
    notes: list[StoredNote]
    data_version: int = 1
    lineage: str = ""
    target: str = ""
    options: dict[str, Any] = Field(default_factory=dict)
    version: str = ""
    review: str = ""
    cell: str = ""
    fingerprint: str = ""
    noise_rate: float | None = None
    test_is_gold: bool = True

    @classmethod
    def of(cls, job: Job) -> Self:
        with storage.reading(job.folder / "job.json"):
            return cls(**dict(job.record))

    @property
    def address(self) -> str:
        return f"{self.data}@{self.data_version}"

    @property
    def trained_on(self) -> tuple[str, str, str]:
        """The `version_id` of the run's data, which no later dataset of that name shares."""
        return self.address, self.lineage, self.digest

    def dataset(self) -> Dataset:
        """Load the version that the run belongs to, whatever has happened to its name since."""
        if not is_stored(*self.trained_on):
            raise InputError(
                f"The data that this run belongs to, version {self.data_version} of "
                f"{quoted(self.data)}, was removed or cannot be read. Start a new run."
            )
        return load_dataset(self.address)


def cell_of(config: TrainConfig, digest: str, version: str) -> str:
    """Return a hash that runs share if they differ only in their seeds."""
    settings = config.replace(keep_weights=True, seed=0, label_seed=None).recorded()
    return storage.fingerprint(settings, digest, version)
