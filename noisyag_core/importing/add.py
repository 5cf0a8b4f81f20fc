"""`add_dataset`: from a user's source to a dataset in the workspace."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.versions import add_or_update
from noisyag_core.errors import InputError
from noisyag_core.importing.assembly import datasets_from
from noisyag_core.importing.infer import AmbiguousColumns, Columns, Hints, Roles, find_columns
from noisyag_core.importing.layouts import check_class_columns
from noisyag_core.importing.sources import Files, Reading, Source, read_source, read_sources
from noisyag_core.importing.spec import Choices, Doubt, Options, checked
from noisyag_core.wording import listed, quoted

_LARGE_FILE = 50_000_000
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
    **choices: Unpack[Choices],
) -> Dataset:
    """Import labels into the workspace.

    Args:
        source: A file, a zip, a DataFrame, or a Hugging Face dataset's id or folder. Several
            files are one annotator each, unless they name their annotators.
        name: A name that no dataset has, unless `update` is set.
        columns: The roles of any columns whose names do not give them.
        dev, test: Further texts with gold.
        encoding: The encoding of text files that are not UTF-8.
        sheet: The sheet of a workbook that has several.
        update: Add a version to the dataset of this name, if there is one and it differs.
        separator: The separator of a CSV file, where it cannot be told.
        layout: What the label columns are: `wide` (annotators), `one-hot`, `counts`,
            `annotator-question` or `question-annotator`.
        question: The column that says which question a row answers.
        multi_label: What joins several labels in a cell. Each becomes a yes-or-no question.
        time, dates: The column of the labels' times, and `day-first` or `month-first`.
        missing: More spellings of no label.
        rename, rename_annotators: New names by old ones. An empty one leaves those labels out.
        classes, ordered: The classes in their order, and whether they are a scale.
        models: The annotators that are models, not people.
        gold_is: How the items with gold were chosen: `random` or `targeted`.

    Returns:
        The dataset. Several questions are stored as `NAME.QUESTION`, and the first is returned.

    Example:
        >>> table = pd.DataFrame({"text": ["Stocks fall", "A goal"], "label": ["money", "sport"]})
        >>> noisyag.add_dataset(table, "mine")
        Dataset('mine', 2 items, 2 classes)
    """
    sources = [source] if isinstance(source, str | PathLike | pd.DataFrame) else list(source)
    given = {**asdict(columns or Columns()), "encoding": encoding, "sheet": sheet, **choices}
    return add_datasets(sources, name, given, dev=dev, test=test, update=update)[0]


def add_datasets(
    sources: Sequence[Source],
    name: str,
    given: Mapping[str, Any],
    *,
    dev: Source | None = None,
    test: Source | None = None,
    update: bool = False,
) -> list[Dataset]:
    """Store the dataset that the sources hold, or one for each of their questions."""
    if update and (store.questions_of(name) or name in store.list_datasets()):
        earlier = store.load_dataset([*store.questions_of(name), name][0])
        return add_or_update(assemble(sources, name, given, dev=dev, test=test, earlier=earlier))
    store.check_free(name)
    return store.save_datasets(assemble(sources, name, given, dev=dev, test=test))


def assemble(
    sources: Sequence[Source],
    name: str,
    given: Mapping[str, Any],
    *,
    dev: Source | None = None,
    test: Source | None = None,
    earlier: Dataset | None = None,
) -> list[Dataset]:
    """The dataset that the sources hold, or one for each of their questions. Nothing is saved.

    Args:
        given: What the user says now, as `Options`.
        earlier: The version that the sources update. Its options and its columns' roles hold where
            they fit, its classes help to find the labels, and the sources may hold no label.
    """
    options = checked(given)
    if len(sources) == 1 and is_large_text(sources[0]) and not earlier:
        _first_look(read_files(sources, options, rows=FIRST_LOOK), options)
    files = _read_as_before(sources, options, earlier) if earlier else read_files(sources, options)
    for part, other in {"dev": dev, "test": test}.items():
        if other is not None:
            try:
                files.held_out[part] = read_source(other, Reading(options.get("encoding")))["items"]
            except InputError as error:
                raise InputError(f"In the {part} file: {error}") from error
    datasets = datasets_from(files, name, options, earlier)
    annotators = {key(who): who for dataset in datasets for who in dataset.annotators}
    known = {*annotators, *map(key, earlier.annotators if earlier else ())}
    if unknown := [who for who in options.get("models", ()) if key(who) not in known]:
        raise InputError(
            f"No annotator is named {quoted(unknown[0])}. "
            f"Choose --models among {listed(annotators.values(), 20)}."
        )
    return datasets


def read_files(
    sources: Sequence[Source], given: Mapping[str, Any], rows: int | None = None
) -> Files:
    reading = Reading(given.get("encoding"), given.get("sheet"), rows, given.get("separator"))
    return read_sources(sources, reading)


def _read_as_before(sources: Sequence[Source], given: Options, earlier: Dataset) -> Files:
    """The earlier sheet holds if there is one, and the rest if the file cannot do without it."""
    names = ("sheet", "encoding", "separator")
    if before := {
        name: earlier.import_options[name] for name in names if name in earlier.import_options
    }:
        for reused in ({"sheet": before.get("sheet")}, before):
            with suppress(InputError):
                files = read_files(sources, {**reused, **given})
                if all(len(table.filled) > 1 for _, table in files.tables):
                    return files
    return read_files(sources, given)


def read_table(
    source: Source, *, encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """A file's cells as text, with "" for an empty one. The index is the row's number."""
    return read_source(source, Reading(encoding, sheet))["items"].cells


def read_texts(source: Source, column: str | None, reading: Reading) -> pd.Series:
    """The texts of a file, for prediction."""
    table = read_source(source, reading)["items"]
    if column is None and len(table.filled) == 1:
        return table.cells.iloc[:, 0]
    text = find_columns(table, checked({"text": column, "labels": ()}), Hints())[0].text
    if not text:
        raise InputError(f"None of {listed(table)} holds texts. Name one with --text.")
    return table[text].set_axis(table.numbers)


def is_large_text(source: Source) -> bool:
    if isinstance(source, pd.DataFrame) or not Path(source).is_file():
        return False
    by_line = Path(source).suffix.lower() in (".csv", ".tsv", ".jsonl")
    return by_line and Path(source).stat().st_size > _LARGE_FILE


def roles_so_far(files: Files, given: Mapping[str, Any]) -> tuple[Roles, str]:
    """For a form: the first file's roles as far as they are clear, and any that is in doubt."""
    try:
        return find_columns(files.tables[0][1], checked(given), Hints())[0], ""
    except AmbiguousColumns as error:
        return error.found, error.role
    except InputError:
        return Roles(), ""


def _first_look(files: Files, given: Options) -> None:
    """Refuse a wrong choice of column before a large file is read in full."""
    for _, table in files.tables:
        with suppress(AmbiguousColumns, Doubt):
            roles, _ = find_columns(table, given, Hints())
            if not (given.get("classes") or given.get("multi_label")):
                check_class_columns(table, roles)
