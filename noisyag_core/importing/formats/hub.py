"""Hugging Face datasets, by id or folder."""

from pathlib import Path
from typing import Any

from noisyag_core.data.limits import check_limit
from noisyag_core.errors import InputError
from noisyag_core.importing.table import Table
from noisyag_core.importing.tabulate import from_frame
from noisyag_core.wording import listed

_SPLITS = {"dev": ("validation", "valid", "dev"), "test": ("test",)}


def read_hub(source: str) -> dict[str, Table]:
    """The tables for `items`, and for `dev` and `test` where the dataset has those splits.

    `source` is a folder, an id, or `id:configuration`.
    """
    splits = _load(source)
    if "train" not in splits and len(splits) > 1:
        raise InputError(
            f"The dataset has no train split, only {listed(splits)}. "
            "Save the split that you want as a file, and add that."
        )
    tables = {"items": _table(splits.pop("train" if "train" in splits else next(iter(splits))))}
    for part, names in _SPLITS.items():
        if found := [name for name in names if name in splits]:
            tables[part] = _table(splits[found[0]])
    return tables


def _load(source: str) -> dict[str, Any]:
    import datasets

    datasets.disable_progress_bars()
    folder = Path(source)
    try:
        if (folder / "state.json").exists() or (folder / "dataset_dict.json").exists():
            loaded = datasets.load_from_disk(source)
        else:
            arguments = [source] if folder.is_dir() else source.split(":", 1)
            builder = datasets.load_dataset_builder(*arguments)
            if builder.name not in ("arrow", "csv", "json", "parquet"):  # Others may unpickle.
                raise ValueError("its files are not Arrow, CSV, JSON or Parquet")
            check_limit("bytes", builder.info.dataset_size or 0)
            loaded = datasets.load_dataset(*arguments)
    except InputError:
        raise
    except Exception as error:  # The library raises its own types, and those of each file reader.
        raise InputError(
            f"{source} is no file here, and could not be loaded as a Hugging Face dataset "
            f"({' '.join(str(error).split())[:300]}). Check the path, or the id and the connection."
        ) from error
    return dict(loaded) if isinstance(loaded, dict) else {"train": loaded}


def _table(split: Any) -> Table:
    check_limit("rows", len(split))
    split = split.flatten()
    frame = split.to_pandas()
    for name, feature in split.features.items():
        if hasattr(feature, "names"):
            frame[name] = frame[name].map(dict(enumerate(feature.names)))
    return from_frame(frame)
