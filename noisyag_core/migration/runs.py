"""The records of runs and of other jobs."""

from pathlib import Path

from noisyag_core.data import store
from noisyag_core.migration import rewrite
from noisyag_core.migration.datasets import lineage_of
from noisyag_core.workspace import storage

_ON_TEXTS = ("train", "self-train")


def migrate_job(path: Path) -> None:
    """A run of format 1 named no version, and a run on such a dataset no lineage."""
    with storage.reading(path):
        record = storage.read_json(path)
        if record["kind"] in _ON_TEXTS:
            record = {"data_version": 1, "lineage": ""} | record
            if not (record["lineage"] or store.is_built_in(record["data"])):
                record["lineage"] = lineage_of(record["data"])
    rewrite(path, record)
