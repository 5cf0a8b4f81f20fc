"""The JSON records of datasets, runs and saved label sets, and the files that go with each."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from noisyag_core.data import store
from noisyag_core.errors import InputError
from noisyag_core.labels.voting import main_labels
from noisyag_core.migration import keep_copy, old_demo, rewrite
from noisyag_core.workspace import storage

_ON_TEXTS = ("train", "self-train")
_ON_GUESSES = ("Set1 to Set6 rest on a guess", "Without gold, Set1 to Set6")
_SAVED_FROM = re.compile(r"Saved from '(.*?)' with seed (\d+)\. ?")
_REVIEWED = "reviewed:"


def _lineage_of(name: str) -> str:
    """For the dataset of this name that began in format 1. Its versions and its runs all get it."""
    return storage.fingerprint("format 1", name)


def migrate_first_version(path: Path) -> None:
    """Format 1 had no lineage, and fewer tables."""
    header = storage.read_json(path)
    if not header.get("lineage"):
        _add_tables(path.parent)
    _migrate_header(path, path.parent.name)


def migrate_later_version(path: Path) -> None:
    _migrate_header(path, path.parents[2].name)


def _migrate_header(path: Path, name: str) -> None:
    """Until format 4, gold was taken as random without the user's word."""
    header = storage.read_json(path)
    is_said = header.get("import_options", {}).get("gold_is") or header.get("weights")
    if header.get("gold_is") == "random" and not is_said:
        header["gold_is"] = None
    rewrite(path, header | {"lineage": header.get("lineage") or _lineage_of(name)})


def _add_tables(folder: Path) -> None:
    with storage.reading(folder / "items.parquet"):
        items = pq.read_metadata(folder / "items.parquet").num_rows
    tables = dict.fromkeys(("slices", "annotation_slices", "vectors"), pa.table({}))
    tables["added_in"] = pa.table({"version": np.ones(items, np.int64)})
    for name, table in tables.items():
        if not (path := folder / f"{name}.parquet").exists():
            with storage.staged(path) as temporary:
                pq.write_table(table, temporary, write_page_checksum=True)


def migrate_job(path: Path) -> None:
    """Give a run of format 1 its version and lineage, and move the demo's to the old demo."""
    with storage.reading(path):
        record = storage.read_json(path)
        if record["kind"] in _ON_TEXTS:
            record.setdefault("data_version", 1)
            if not (record.setdefault("lineage", "") or store.is_built_in(record["data"])):
                record["lineage"] = _lineage_of(record["data"])
            if record["data"] == store.DEMO:
                old = old_demo.stored()
                record["data"] = record["config"]["data"] = old.name
                record["lineage"] = old.lineage
            record["notes"] = [n for n in record["notes"] if not str(n).startswith(_ON_GUESSES)]
            record.pop("reference", None)
    _drop_guesses(path.with_name("result.json"), path.with_name("metrics.jsonl"))
    rewrite(path, record)


def _drop_guesses(result: Path, metrics: Path) -> None:
    """Without gold, formats 1 and 2 also scored a run against a guess at it, as `estimated`."""
    with suppress(InputError):
        if (content := storage.read_json(result)).pop("estimated", None):
            rewrite(result, content)
    lines = metrics.read_bytes().split(b"\n") if metrics.exists() else []
    if (measured := [*map(_measured, lines)]) != lines:
        keep_copy(metrics)
        with storage.staged(metrics) as temporary:
            temporary.write_bytes(b"\n".join(measured))


def _measured(line: bytes) -> bytes:
    """A line that cannot be read stays as it is, since a checkpoint counts the lines."""
    with suppress(ValueError, AttributeError, TypeError):
        if (point := json.loads(line)).pop("estimated", None):
            return json.dumps(point).encode()
    return line


def migrate_label_set(path: Path) -> None:
    """Its provenance was a sentence for each time that it was saved, the first time last."""
    with storage.reading(path):
        old = storage.read_json(path)
        steps = [*_SAVED_FROM.finditer(old["origin"])]
        origin, seed, rest = steps[0][1], int(steps[0][2]), old["origin"][steps[0].end() :]
        kind = steps[-1][1].casefold().removeprefix(_REVIEWED)
        header = {"version": old.get("version", 1), "digest": old["digest"]}
    pooled = "votes" if old.get("pooled") or kind in ("med", "dawid-skene") else "no"
    if any(step[1].casefold().startswith(_REVIEWED) for step in steps):
        _add_out_of_sample(
            path.with_suffix(".safetensors"), f"{path.parts[-3]}@{header['version']}"
        )
    provenance = {
        "origin": origin,
        "seed": seed,
        "notes": [rest] if rest else [],
        "pooled": "everything" if old.get("pooled") and kind == "consensus" else pooled,
        "simulated": "Simulated labels" in rest,
    }
    rewrite(path, header | provenance)


def _add_out_of_sample(path: Path, address: str) -> None:
    """Format 1 did not keep the labels from before the review. The majority stands in for them."""
    if "blind" not in (arrays := storage.read_arrays(path)):
        out_of_sample = main_labels(store.load_dataset(address))
        keep_copy(path)
        storage.write_arrays(path, arrays | {"blind": out_of_sample})
