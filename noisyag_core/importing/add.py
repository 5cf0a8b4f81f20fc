"""`add_dataset`: from a user's source to a dataset in the workspace."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv as pa_csv
import pyarrow.json as pa_json

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.importing import apply
from noisyag_core.importing.held_out import texts_in
from noisyag_core.importing.importer import Importer
from noisyag_core.importing.sources import Reading, Source, read_source
from noisyag_core.importing.spec import Columns, ImportSpec, Question
from noisyag_core.importing.table import Table
from noisyag_core.importing.updating import read_update
from noisyag_core.project import archive
from noisyag_core.project.update import add_versions, save_datasets

_LARGE_FILE = 15_000_000
FIRST_LOOK = 20_000


def add_dataset(
    source: Source | Sequence[Source],
    name: str,
    *,
    columns: Columns | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    update: bool = False,
    **choices: Any,
) -> Dataset:
    """Import labels into the workspace.

    Args:
        source: A file, a folder, a zip, a DataFrame, or a Hugging Face dataset's id or folder.
            Several files are one annotator each, unless they name their annotators.
        name: A name that no dataset has, unless `update` is set.
        columns: The roles of any columns whose names do not give them.
        dev, test: Further labelled texts, which are never trained on.
        encoding: The encoding of text files that are not UTF-8.
        sheet: The sheet of a workbook that has several.
        update: Add a version to the dataset of this name, if there is one and it differs.
        choices: The flags of `data add`, such as `text=["premise", "hypothesis"]`, `missing="NA"`
            or `class_shares="equal"`. Each sets a field of the `ImportSpec`. `spec` gives a whole
            one, or the path of a saved one.

    Returns:
        The dataset. Several questions are stored as `NAME.QUESTION`, and the first is returned.

    Raises:
        InputError: If the source can be read in several ways, it has `choices`. Pass the `options`
            of one as keywords.

    Example:
        >>> table = pd.DataFrame({"text": ["Stocks fall", "A goal"], "label": ["money", "sport"]})
        >>> noisyag.add_dataset(table, "mine")
        Dataset('mine', 2 items, 2 classes)
    """
    sources = [*source] if isinstance(source, list | tuple) else [source]
    given = {**asdict(columns or Columns()), "encoding": encoding, "sheet": sheet, **choices}
    if update and (store.questions_of(name) or name in store.list_datasets()):
        return add_versions(read_update(name, sources, given, False, dev=dev, test=test))[0][1]
    return add_datasets(sources, name, given, dev=dev, test=test)[0]


def add_datasets(
    sources: Sequence[Source],
    name: str,
    given: Mapping[str, Any],
    dry_run: bool = False,
    **held_out: Source | None,
) -> list[Dataset]:
    """Store the dataset that the sources hold, or one for each of their questions."""
    if len(sources) == 1 and archive.is_archive(sources[0]):
        return archive.read_archive(str(sources[0]), name, dry_run=dry_run)
    if not dry_run:
        store.check_free(name)
    if len(sources) == 1 and is_large_text(sources[0]):
        with suppress(Question):  # Refuse a wrong column, or too many items, before all is read.
            first, said = Importer(sources, rows=FIRST_LOOK), ImportSpec.of(given)
            table, spec = first.opened(said)[0]["items"], first.spec(said)[0]
            apply.outline(table, spec)
            check_limit("items", _count_items(Path(str(sources[0])), table, spec))
    datasets = Importer(sources, held_out).datasets(name, given)
    return datasets if dry_run else save_datasets(datasets)


def read_table(
    source: Source, *, encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Return a file's cells as text, with "" for an empty one, indexed by the row's number."""
    return read_source(source, Reading(encoding, sheet))["items"].cells


def read_texts(source: Source, column: str | None, reading: Reading) -> pd.Series:
    """Return the texts of a file, for prediction. `column` may list several, as `A,B`."""
    table = read_source(source, reading)["items"]
    return texts_in(table, [column] if column else None).set_axis(table.numbers)


def _count_items(path: Path, first_rows: Table, spec: ImportSpec) -> int:
    """Count a large file's items with Arrow's reader. It is 0 where that cannot read them."""
    if first_rows.tool or spec.split or spec.columns_are == "items":
        return 0
    keys = [*(spec.names("item") or (spec.names("text") if spec.annotator else ()))]
    try:
        if path.suffix.lower() == ".jsonl":
            rows = pa_json.read_json(path).flatten()
        else:
            tab = "\t" if path.suffix.lower() == ".tsv" else ","
            parse = pa_csv.ParseOptions(delimiter=tab, newlines_in_values=True)
            names = pa_csv.ConvertOptions(include_columns=keys or [*first_rows][-1:])
            rows = pa_csv.read_csv(path, parse_options=parse, convert_options=names)
        return len(
            rows.group_by(keys).aggregate([]) if keys and len(rows) > LIMITS["items"] else rows
        )
    except (pa.ArrowException, KeyError):
        return 0


def is_large_text(source: Source) -> bool:
    """Return whether a source is a text file that is worth a look at its first rows alone."""
    if isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return False
    by_line = Path(source).suffix.lower() in (".csv", ".tsv", ".jsonl")
    return by_line and Path(source).stat().st_size > _LARGE_FILE
