"""From the tables of some files to a dataset for each question. Nothing here reads or writes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePath
from typing import cast

import pandas as pd

from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing import cleaning, layouts, reuse
from noisyag_core.importing.build import build_dataset
from noisyag_core.importing.cells import each
from noisyag_core.importing.gather import RawLabels, gather
from noisyag_core.importing.held_out import read_held_out
from noisyag_core.importing.infer import Roles, find_columns
from noisyag_core.importing.signs import examine
from noisyag_core.importing.sources import Files, naming
from noisyag_core.importing.spec import Options
from noisyag_core.importing.table import Table
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import storage

_LONGEST_NAME = 60
_SHOWN_AS = {"starred": "gold", "revised": "time", **dict.fromkeys(READY_MADE, "label set")}


@dataclass(frozen=True)
class _Read:
    """One file, once its columns have their roles."""

    roles: Roles
    sheets: dict[str, layouts.Sheet]
    columns: dict[str, str]
    notes: list[str]


def datasets_from(
    files: Files, name: str, given: Options, earlier: Dataset | None = None
) -> list[Dataset]:
    """Assemble the files, and examine the result for the signs of a misread.

    Args:
        earlier: The version that the files update. Its options and roles hold where they fit.
    """
    reads, several = [], len(files.tables) > 1
    stems = _short_names([path for path, _ in files.tables])
    for stem, (path, table) in zip(stems, files.tables, strict=True):
        with naming(path, several):
            reads.append(_read(table, stem * several, given, earlier))
    main = next((read for read in reads if _is_labelled(read.roles)), reads[0])
    if not (earlier or _is_labelled(main.roles)):
        raise _no_labels(files.tables[0][1], main.roles)
    options = cast(Options, {**reuse.options_of(earlier), **given})
    if main.roles.layout != "wide":
        options["layout"] = main.roles.layout  # type: ignore[typeddict-item]
    held_out, notes = read_held_out(files.held_out, main.roles, options)
    notes = [*files.notes, *dict.fromkeys(n for read in reads for n in read.notes), *notes]
    columns = {k: v for read in (*reads, main) for k, v in read.columns.items()}
    questions = list(_questions(reads, held_out, options))
    if options.get("multi_label"):
        options["known_labels"] = sorted(
            {label for *_, own in questions for label in own["known_labels"]}
        )
    names = _dataset_names(name, [question for question, *_ in questions])
    datasets = []
    for own_name, (question, raw, parts, own) in zip(names, questions, strict=True):
        dataset = build_dataset(own_name, raw, parts, own)
        settled = cast(Options, {**reuse.roles_of(earlier), **own})
        found = examine(dataset, raw, main.roles, settled)
        if several and len(dataset.annotators) > 1 and not dataset.votes().overlap:
            found.append(
                "No item has labels from two of the files. If they are parts of one annotator's "
                "work, merge their names with --rename-annotators."
            )
        datasets.append(
            replace(
                dataset,
                notes=(*notes, *dataset.notes, *found),
                columns=columns,
                import_options={**(earlier.import_options if earlier else {}), **options},
                parent=name if question else "",
            )
        )
    labelled = [dataset for dataset in datasets if _has_any_label(dataset)]
    if not (labelled or earlier):
        raise InputError("The data holds no label and no gold. Check that it is the labelled file.")
    return datasets if earlier else labelled


def _read(table: Table, file: str, given: Options, earlier: Dataset | None) -> _Read:
    given = cast(Options, {**reuse.options_for(table, earlier), **given}) if earlier else given
    roles, notes = find_columns(table, given, reuse.hints_from(earlier))
    roles, timing, more = layouts.with_times(table, roles, given)
    if not (given.get("classes") or given.get("multi_label")):
        layouts.check_class_columns(table, roles)
    sheets = {q: replace(sheet, file=file) for q, sheet in layouts.sheets(table, roles, timing)}
    by_column = {name: _SHOWN_AS.get(role, role) for name, role in roles.by_column().items()}
    by_column |= {sheet.roles.gold: "gold" for sheet in sheets.values() if sheet.roles.gold}
    columns = {name: by_column.get(name, "unused") for name in table}
    columns.pop(roles.others.get("returned", ""), None)
    columns |= dict.fromkeys(table.vectors, "vectors")
    notes = [*table.notes, *notes, *more, *layouts.unused_note(table, roles)]
    return _Read(roles, sheets, columns, notes)


def _is_labelled(roles: Roles) -> bool:
    return bool(roles.gold or roles.label or roles.labels or roles.others.keys() & READY_MADE)


def _has_any_label(dataset: Dataset) -> bool:
    sets = (dataset.gold, *dataset.ready_made.values())
    return bool(dataset.annotators) or any((codes != NONE).any() for codes in sets)


def _no_labels(table: Table, roles: Roles) -> InputError:
    if roles.annotator:
        return InputError("No column holds the labels. Name it with --label.")
    return InputError(
        f"None of the columns {listed(table)} holds class names. Name the label columns with "
        "--labels, or the true labels with --gold. For counts of votes, pass `--layout counts`."
    )


def _short_names(paths: Sequence[PurePath]) -> list[str]:
    """The files' own names, or their folders' where those alone differ."""
    namings: tuple[Callable[[PurePath], str], ...] = (
        lambda path: path.stem,
        lambda path: path.parent.name,
        lambda path: f"{path.parent.name} {path.stem}".strip(),
        lambda path: f"{path.parent.name} {path.name}".strip(),
    )
    for name in namings:
        if len(set(map(key, names := [name(path) for path in paths])) - {""}) == len(paths):
            return names
    raise InputError("Two of the files have the same name. Give each file once, or rename one.")


def _questions(
    reads: Sequence[_Read], held_out: dict[str, pd.DataFrame], given: Options
) -> Iterator[tuple[str, RawLabels, Mapping[str, pd.DataFrame], Options]]:
    """Each question's name, labels, held-out items and options."""
    sheets: dict[str, list[layouts.Sheet]] = defaultdict(list)
    spelled: dict[str, str] = {}
    for read in reads:
        for question, sheet in read.sheets.items():
            sheets[spelled.setdefault(key(question), question)].append(sheet)
    if len(sheets) > 1 and "" in sheets:
        raise InputError("Only some of the files name their questions. Give all the same columns.")
    for question, own in sheets.items():
        raw = cleaning.cleaned(gather(own), given)
        if question and held_out:
            left_out = f"Left out the {' and '.join(held_out)} data, which names no question."
            raw = replace(raw, notes=(*raw.notes, left_out))
        parts = {} if question else held_out
        if not given.get("multi_label"):
            yield question, raw, parts, given
            continue
        binary = cast(Options, {**given, "classes": cleaning.YES_OR_NO, "ordered": False})
        for label, answer in cleaning.yes_or_no(raw, given):
            answered = {
                p: rows.assign(gold=each(rows["gold"], answer)) for p, rows in parts.items()
            }
            own_label = cast(Options, {**binary, "known_labels": [label]})
            yield f"{question} {label}".strip(), cleaning.changed(raw, answer), answered, own_label


def _dataset_names(name: str, questions: Sequence[str]) -> list[str]:
    if questions == [""]:
        return [name]
    room = _LONGEST_NAME - len(name) - 1
    if room < 8:
        raise InputError(f"{quoted(name)} leaves no room for the questions' names. Shorten it.")
    names: dict[str, str] = {}
    for question in questions:
        short = own = storage.safe_name(question)[:room].strip("-") or "question"
        copies = count(2)
        while own.casefold() in names:
            own = f"{short[: room - 4]}-{next(copies)}"
        names[own.casefold()] = f"{name}.{own}"
    return list(names.values())
