"""Saved label sets. Formats 1 and 2 kept their provenance as sentences."""

import re
from pathlib import Path

from noisyag_core.data import store
from noisyag_core.labels.voting import main_labels
from noisyag_core.migration import keep_copy, rewrite
from noisyag_core.workspace import storage

_SAVED_FROM = re.compile(r"Saved from '(.*?)' with seed (\d+)\. ?")
_REVIEWED = "reviewed:"


def migrate(path: Path) -> None:
    """A set that was saved from a saved set has a sentence for each step, the first step last."""
    with storage.reading(path):
        old = storage.read_json(path)
        steps = [*_SAVED_FROM.finditer(old["origin"])]
        origin, seed, rest = steps[0][1], int(steps[0][2]), old["origin"][steps[0].end() :]
        kind = steps[-1][1].casefold().removeprefix(_REVIEWED)
        header = {"version": old.get("version", 1), "digest": old["digest"]}
    pooled = "votes" if old.get("pooled") or kind in ("med", "dawid-skene") else "no"
    if any(step[1].casefold().startswith(_REVIEWED) for step in steps):
        _add_blind(path.with_suffix(".safetensors"), f"{path.parts[-3]}@{header['version']}")
    provenance = {
        "origin": origin,
        "seed": seed,
        "notes": [rest] if rest else [],
        "pooled": "everything" if old.get("pooled") and kind == "consensus" else pooled,
        "simulated": "Simulated labels" in rest,
    }
    rewrite(path, header | provenance)


def _add_blind(path: Path, address: str) -> None:
    """Format 1 did not keep the labels from before the review. The majority stands in for them."""
    if "blind" not in (arrays := storage.read_arrays(path)):
        blind = main_labels(store.load_dataset(address))
        keep_copy(path)
        storage.write_arrays(path, arrays | {"blind": blind})
