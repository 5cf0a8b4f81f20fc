"""Labelling a file with a trained model, and adding a model's predictions to a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.add import read_texts
from noisyag_core.importing.sources import Reading, Source, read_source
from noisyag_core.importing.table import ROLE_NAMES, header_key
from noisyag_core.importing.updating import to_update
from noisyag_core.project.update import add_versions
from noisyag_core.runs.listing import load_run
from noisyag_core.runs.predict import predict_in_subprocess
from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.text import FIELD_BREAK
from noisyag_core.training.models.catalog import CARD, Card
from noisyag_core.wording import listed, quoted

_ADDED = ["label", "confidence"]


def text_names(run: str) -> tuple[str, ...]:
    """The names of the texts that a model reads, if it reads several. `run` may be its folder."""
    folder = Path(run) if (Path(run) / CARD).exists() else load_run(run).model_folder()
    return Card.of(folder).text_names if (folder / CARD).exists() else ()


def label_file(
    file: str,
    predict: Callable[[list[str]], pd.DataFrame],
    names: Sequence[str] = (),
    columns: str = "",
    reading: Reading | None = None,
) -> pd.DataFrame:
    """The file's table with `label` and `confidence`, which are empty where a row has no text.

    A column that had one of those names becomes `file_label` or `file_confidence`.

    Args:
        names: Those of the model's `text_names`.
        columns: The column of texts, or those of several with commas between them.
    """
    reading = reading or Reading()
    table = read_source(file, reading)["items"].cells.reset_index(drop=True)
    texts = table[_text_columns(file, reading, table.columns.tolist(), names, columns)]
    texts = texts[texts.apply(lambda cells: cells.str.strip() != "").any(axis=1)]
    found = predict([FIELD_BREAK.join(row) for row in texts.to_numpy()]).set_axis(texts.index)
    for name in _ADDED:
        renamed = name
        while renamed in table:
            renamed = f"file_{renamed}"
        table = table.rename(columns={name: renamed})
    return table.join(found[_ADDED])


def _text_columns(
    file: str, reading: Reading, header: list[str], names: Sequence[str], columns: str
) -> list[str]:
    present = {header_key(name): name for name in header} | {name: name for name in header}
    if not (columns or names):
        try:
            return [str(read_texts(file, None, reading).name)]
        except InputError as error:
            raise InputError(messages.runs.which_texts(header, names=[])) from error
    wanted = [columns] if header_key(columns) in present else columns.split(",")
    found = [present.get(n) or present.get(header_key(n)) for n in (wanted if columns else names)]
    if None in found or len(found) != max(1, len(names)):
        raise InputError(messages.runs.which_texts(header, names=[*names]))
    return [*map(str, found)]


def add_predictions(
    dataset: Dataset | str, source: Run | Source, name: str | None = None
) -> Dataset:
    """Add a version in which a model is one more annotator, or has new labels. It never votes.

    Args:
        dataset: A stored dataset, or its name.
        source: A finished run or its id, or a file or DataFrame with the items' ids or texts and a
            column of predictions for each model. A run leaves out the texts that it was trained on.
        name: That of a lone model. By default, that of its run, its column or its file.

    Returns:
        The new version, which `evaluate` takes.

    Example:
        >>> table = pd.DataFrame({"id": [1, 2], "text": ["Stocks", "Goal"], "label": ["a", "b"]})
        >>> tested = noisyag.add_dataset(table, "tested")
        >>> noisyag.add_predictions(tested, pd.DataFrame({"id": [2, 1], "bot": ["b", "b"]})).models
        ('bot',)
    """
    dataset = to_update(dataset)[0]
    if isinstance(source, str) and source.startswith(PREFIX) and not Path(source).exists():
        source = load_run(source)
    found = _of_run(dataset, source) if isinstance(source, Run) else _of_table(dataset, source)
    if name and found.shape[1] == 1:
        found.columns = [name.strip()]
    people = {*map(key, dataset.annotators)} - {*map(key, dataset.models)}
    if taken := [model for model in found if key(model) in people]:
        raise InputError(f"{quoted(taken[0])} is a person's name here. Give the model another.")
    codes = {key(own): code for code, own in enumerate(dataset.classes)}
    cells = found.rename_axis(index="row", columns="model").stack().dropna().loc[lambda c: c != ""]
    if cells.empty or len(unknown := cells[~cells.map(key).isin(codes)].unique()):
        said = f"predicts {listed(unknown)}" if len(cells) else "has no prediction for these items"
        raise InputError(f"The model {said}. The classes are {listed(dataset.classes, 20)}.")
    return add_versions([_with_models(dataset, cells.map(key).map(codes))], force=True)[0][1]


def _of_run(dataset: Dataset, run: Run) -> pd.DataFrame:
    texts, trained = dataset.items["text"], run.record.dataset()
    seen = trained.items["text"].iloc[np.append(run.plan.train, run.plan.pool)]
    unseen = texts[(texts != "") & ~texts.isin(seen)]
    labels = predict_in_subprocess(run, unseen.tolist())["label"].to_numpy()
    return pd.DataFrame({run.id: labels}, unseen.index)


def _of_table(dataset: Dataset, source: Source) -> pd.DataFrame:
    """A column for each model, and the dataset's rows as the index."""
    table = read_source(source, Reading())["items"]
    own_ids = [name for name, role in dataset.columns.items() if role == "item"]
    ids, texts = table.named([*own_ids, *ROLE_NAMES["item"]]), table.named(ROLE_NAMES["text"])
    if not (by := ids if dataset.has_ids or not texts else texts):
        raise InputError("The predictions need a column of the items' ids, or of their texts.")
    cells = table.cells.drop_duplicates(by, keep="last").set_index(by)
    cells = cells.reindex(dataset.items["item" if by == ids else "text"]).reset_index(drop=True)
    classes, theirs = {*map(key, dataset.classes)}, {*dataset.columns} - {"label"}
    names = [n for n in cells if n not in theirs and cells[n].dropna().map(key).isin(classes).any()]
    if not names:
        raise InputError(f"No column predicts one of {listed(dataset.classes)} for these items.")
    names = [name for name in names if name not in ("label", "file_label")] or ["label"]
    stem = "model" if isinstance(source, pd.DataFrame) else Path(source).stem
    return cells[names].rename(columns={"label": stem})


def _with_models(dataset: Dataset, labels: pd.Series) -> Dataset:
    """`labels` are class codes, under an index of rows and models' names."""
    rows, models = (labels.index.get_level_values(level) for level in (0, 1))
    names = pd.Index(dict.fromkeys([*dataset.annotators, *models]).keys())
    new = pd.DataFrame({"row": rows, "annotator": names.get_indexer(models), "label": labels.array})
    is_kept = ~dataset.annotations["annotator"].isin(new["annotator"])
    votes = pd.concat([dataset.annotations[is_kept], new], ignore_index=True).astype("int64")
    order = votes.sort_values(["row", "annotator"]).index
    details = dataset.annotation_slices[is_kept].reset_index(drop=True).reindex(order)
    return replace(
        dataset,
        annotators=tuple(names),
        annotations=votes.loc[order].reset_index(drop=True),
        annotation_slices=details.reset_index(drop=True),
        groups=dataset.groups and (*dataset.groups, *names[len(dataset.groups) :]),
        models=tuple(dict.fromkeys([*dataset.models, *models])),
        notes=(messages.judges.added(models=[*models.unique()], items=rows.nunique()),),
        stamp=None,
    )
