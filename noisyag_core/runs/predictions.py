"""Adding a model's predictions to a dataset, from a file or from a finished run."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import find_ids, letters
from noisyag_core.data.spelling import key
from noisyag_core.data.tables import positions
from noisyag_core.errors import InputError
from noisyag_core.importing.importer import Importer
from noisyag_core.importing.sources import Reading, Source, read_source
from noisyag_core.importing.table import ROLE_NAMES, Table
from noisyag_core.importing.updating import to_update
from noisyag_core.labels.draws import draws_of
from noisyag_core.labels.voting import labels_of_models
from noisyag_core.project.update import amend
from noisyag_core.runs.listing import load_run
from noisyag_core.runs.predict import predict_in_subprocess
from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted

Predictions = dict[str, np.ndarray]
"""By a model's name, its class code for each of the dataset's items, or -1."""

_OF_TRUTH = {"true", "truth", "gold", "gt", "target", "actual", "reference", "expected", "correct"}
_OF_TRUTH |= {"original", "checked", "file"}
"""A column with one of these words in its name holds what a model was scored against."""
_OF_ANY_MODEL = {"label", "class", "category", "answer", "output", "response", "result", "guess"}
_OF_ANY_MODEL |= {"pred", "predict", "predicted", "prediction", "y", "hat", "yhat", "model"}
"""A column whose name has only these words does not say which model it is from."""
_MOST_REWORDED = 0.1
"""With other texts under a larger share of the known ids, a file is taken to be for other data."""


def add_predictions(
    dataset: Dataset | str, source: Run | Source, name: str | None = None, *, blind: bool = False
) -> Dataset:
    """Add a version in which a model is one more annotator, or has new labels. It never votes.

    Args:
        dataset: A stored dataset, or its name.
        source: A finished run or its id, or a file or DataFrame with the items' ids or texts and a
            column of predictions for each model. A run leaves out the texts that it was trained on.
        name: That of a lone model. By default it is that of its run or its column, and for a column
            such as `prediction` that of its file.
        blind: The model saw none of the checks so far, which may then measure it. Otherwise only
            later checks do, because it may have been trained or tuned on the answers.

    Returns:
        The new version, which `evaluate` takes. Its `notes` say how many items each model answered.

    Example:
        >>> table = pd.DataFrame({"id": [1, 2], "text": ["Stocks", "Goal"], "label": ["a", "b"]})
        >>> tested = noisyag.add_dataset(table, "tested")
        >>> noisyag.add_predictions(tested, pd.DataFrame({"id": [2, 1], "bot": ["b", "b"]})).models
        ('bot',)
    """
    dataset, name = to_update(dataset)[0], (name or "").strip()
    if isinstance(source, str) and source.startswith(PREFIX) and not Path(source).exists():
        source = load_run(source)
    if isinstance(source, Run):
        found, notes = {name or source.id: _of_run(dataset, source)}, list[str]()
        blind = blind or _saw_no_check(dataset, source)
    else:
        found, notes = _of_file(dataset, source, name)
    spelled = {key(each): each for each in dataset.annotators}
    found = {spelled.get(key(model), model): labels for model, labels in found.items()}
    if people := found.keys() & {*dataset.annotators} - {*dataset.models}:
        raise InputError(messages.predictions.name_of_a_person(min(people)))
    earlier = labels_of_models(dataset)
    for model, labels in reversed(found.items()):
        is_replaced = model in earlier and not np.array_equal(earlier[model], labels)
        answered = int((labels != NONE).sum())
        notes.insert(0, messages.predictions.added(model, answered, len(dataset), is_replaced))
    changed = replace(_with_models(dataset, found), blind=(*found,) if blind else ())
    return replace(amend(dataset, replace(changed, notes=(*notes,))), notes=(*notes,))


def _of_run(dataset: Dataset, run: Run) -> np.ndarray:
    texts, trained = dataset.items["text"], run.record.dataset()
    seen = trained.items["text"].iloc[np.append(run.plan.train, run.plan.pool)]
    unseen = np.flatnonzero((texts != "") & ~texts.isin(seen))
    if not len(unseen):
        raise InputError(f"{run.id} was trained on every text here, so it has none to predict.")
    labels = np.full(len(dataset), NONE)
    predicted = predict_in_subprocess(run, texts.iloc[unseen].tolist())["label"]
    codes, names = pd.factorize(predicted)
    labels[unseen] = _codes(dataset, names)[codes]
    return labels


def _saw_no_check(dataset: Dataset, run: Run) -> bool:
    """Say whether the run read no check, nor a version that may hold corrections from one."""
    is_later = draws_of(dataset).made_before(run.record.data_version)
    return run.record.lineage == dataset.lineage and not (run.record.review or is_later)


def _codes(dataset: Dataset, names: Iterable[str]) -> np.ndarray:
    """Return the code of each predicted class, and refuse one that the dataset lacks."""
    codes = {key(own): code for code, own in enumerate(dataset.classes)}
    if unknown := [name for name in names if key(name) not in codes]:
        raise InputError(
            f"The model predicts {listed(unknown)}. The classes are {listed(dataset.classes, 20)}. "
            "Leave the cell empty where it gave no answer."
        )
    return np.array([codes[key(name)] for name in names], np.int64)


def _of_file(dataset: Dataset, source: Source, name: str) -> tuple[Predictions, list[str]]:
    """Import the file, and return its models' labels for the dataset's items, with notes."""
    table = read_source(source, Reading())["items"]
    options, notes = _options(dataset, table, name)
    used = [*options["item"], *options["text"], *options["annotator"], *options["labels"]]
    (file,) = Importer([table.frame(used)]).datasets("predictions", options)
    rows, left_out = _rows_in(file, dataset, options["item"])
    codes = np.append(_codes(dataset, file.classes), NONE)
    models = labels_of_models(replace(file, models=file.annotators))
    found = {model: codes[np.append(labels, NONE)[rows]] for model, labels in models.items()}
    if len(found) == 1:
        ((column, labels),) = found.items()
        if not name and _words(column) <= _OF_ANY_MODEL:
            stem = "model" if isinstance(source, pd.DataFrame) else Path(source).stem
            name = _free_name(dataset, stem, labels)
        found = {name or column: labels}
    elif name:
        raise InputError(messages.predictions.several_models([*found]))
    if left_out:
        notes.append(f"Left out {counted(left_out, 'row')} whose id or text no item has.")
    return found, [*notes, *file.notes]


def _words(column: str) -> set[str]:
    """Return the words of a column's name in the singular, as `{"y", "pred"}` for `y_preds`."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", column).casefold()
    return {re.sub("(?<!s)s$", "", word) for word in re.split(r"[\W_]+", spaced) if word}


def _columns_of(role: str, dataset: Dataset, table: Table) -> list[str]:
    """Return the columns named as the dataset's own of this role were, or else as is usual."""
    own = [table.named([column]) for column, its in dataset.columns.items() if its == role]
    return own if own and all(own) else [*filter(None, [table.named(ROLE_NAMES[role])])]


def _options(dataset: Dataset, table: Table, name: str) -> tuple[dict[str, Any], list[str]]:
    """Return the columns' roles for the importer, and a note on any that hold true classes."""
    ids = _columns_of("item", dataset, table)
    texts = _columns_of("text", dataset, table) if dataset.has_texts else []
    if not (ids or texts):
        raise InputError("The predictions need a column of the items' ids, or of their texts.")

    stored = {each: dataset.import_options.get(each) for each in ("rename", "missing")}
    classes = {*map(key, [*dataset.classes, *(stored["rename"] or ())])}
    not_models = {*ids, *texts, *dataset.columns} - {"label", *dataset.models}
    fitting = [
        column
        for column, cells in table.without(not_models).filled.items()
        if cells.head(1000).map(key).isin(classes).mean() > 0.5
    ]
    labels = [column for column in fitting if not _words(column) & _OF_TRUTH]
    beside_others = [column for column in labels if _words(column) not in ({"label"}, {"y"})]
    labels = [name] if name in fitting else beside_others or labels
    if not labels:
        raise InputError(
            f"No column predicts one of {listed(dataset.classes)}. Add one named after the model."
        )
    who = table.named(["model", "model_name", *ROLE_NAMES["annotator"]], fitting)
    people = {*map(key, dataset.annotators)} - {*map(key, dataset.models)}
    is_long = who and len(labels) == 1 and people.isdisjoint(map(key, table[who].unique()))
    options = {"item": ids, "text": texts, "annotator": [who] if is_long else [], "labels": labels}
    layout: dict[str, Any] = {
        "cells_hold": "label",
        "gold": [],
        "columns_are": None if is_long else "annotators",
    }
    unused = [column for column in fitting if column not in labels]
    notes = [f"Took no predictions from {listed(unused)}."] if unused else []
    return options | layout | stored, notes


def _rows_in(file: Dataset, dataset: Dataset, id_columns: list[str]) -> tuple[np.ndarray, int]:
    """Match the file's items with the dataset's. A text decides, where an id contradicts it.

    Returns:
        For each of the dataset's items its row in the file or -1, and how many rows match no item.
    """
    by_id = np.full(len(file), NONE)
    if id_columns:
        by_id = find_ids(file.items["item"], dataset.items["item"])
    rows, is_matched = np.full(len(dataset), NONE), by_id != NONE
    if file.has_texts:
        theirs, ours = (letters(each.items["text"]).to_numpy() for each in (file, dataset))
        is_matched &= (theirs == ours[by_id]) | (theirs == "")
        by_text = pd.Series(np.arange(len(file)), theirs)[~is_matched & (theirs != "")]
        by_text = by_text[~by_text.index.duplicated(keep="last")]
        rows = np.append(by_text, NONE)[positions(ours, by_text.index)]
        is_known = is_matched | (pd.Series(theirs).isin(ours).to_numpy() & (theirs != ""))
        if (reworded := int((~is_known & (by_id != NONE)).sum())) > _MOST_REWORDED * len(file):
            raise InputError(messages.predictions.other_texts(reworded, dataset.name))
    else:
        _check_numbering(file.items["item"], by_id, dataset, id_columns[0])
        is_known = is_matched
    if not is_known.any():
        raise InputError(f"The file has no id or text of {quoted(dataset.name)}. Check the file.")
    rows[by_id[is_matched]] = np.flatnonzero(is_matched)
    return rows, int((~is_known).sum())


def _check_numbering(ids: pd.Series, rows: np.ndarray, dataset: Dataset, column: str) -> None:
    """Refuse ids that may be counted from another start, where no text would show it.

    Args:
        rows: The dataset's row for each of the `ids`, or -1.
    """
    numbers = pd.to_numeric(ids, errors="coerce")
    if (rows == NONE).any() and (numbers % 1 == 0).all():
        for step in (1, -1):
            shifted = (numbers + step).astype("int64").astype("str")
            if (find_ids(shifted, dataset.items["item"]) != NONE).all():
                first = int(numbers.min())
                raise InputError(messages.predictions.numbered_otherwise(first, first + step))
    if not dataset.has_ids and key(column) != "item" and len(ids) != len(dataset):
        raise InputError(messages.predictions.no_ids(dataset.name, column))


def _free_name(dataset: Dataset, stem: str, labels: np.ndarray) -> str:
    """Return the first name from `stem`, `stem-2` and so on under which nothing is replaced."""
    same = {key(m) for m, own in labels_of_models(dataset).items() if np.array_equal(own, labels)}
    taken = {*map(key, dataset.annotators)} - same
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if key(name) not in taken)


def _with_models(dataset: Dataset, found: Predictions) -> Dataset:
    """Return the dataset with these models as annotators, in place of their earlier labels."""
    names = [*dict.fromkeys([*dataset.annotators, *found])]
    labels, annotators = np.array([*found.values()]), np.array([*map(names.index, found)])
    models, rows = np.nonzero(labels != NONE)
    new = pd.DataFrame(
        {"row": rows, "annotator": annotators[models], "label": labels[models, rows]}
    )
    is_kept = ~dataset.annotations["annotator"].isin(annotators)
    votes = pd.concat([dataset.annotations[is_kept], new], ignore_index=True).astype("int64")
    order = votes.sort_values(["row", "annotator"]).index
    details = dataset.annotation_slices[is_kept].reset_index(drop=True).reindex(order)
    return replace(
        dataset,
        annotators=tuple(names),
        annotations=votes.loc[order].reset_index(drop=True),
        annotation_slices=details.reset_index(drop=True),
        groups=dataset.groups and (*dataset.groups, *names[len(dataset.groups) :]),
        models=tuple(dict.fromkeys([*dataset.models, *found])),
    )
