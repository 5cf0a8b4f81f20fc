"""Reading a new export of a stored dataset as its first import was read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.importing import assemble
from noisyag_core.data.readers.sources import Source
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted

_CARRIED = ("models", "ordered", "gold_is")
"""The dataset itself holds these, and they may have been changed since the import."""
_FOR_ANY_FILE = ("missing", "rename", "classes", "rename_annotators")


def to_update(data: Dataset | str) -> list[Dataset]:
    """The newest version of a dataset, or of each question that a file was split into."""
    if isinstance(data, Dataset):
        store.check_current(data)
    elif store.name_of(data) != data:
        raise InputError(
            f"A version never changes. Update {quoted(store.name_of(data))} to add the next one."
        )
    name = store.name_of(data)
    names = [name] if name in store.list_datasets() else store.questions_of(name) or [name]
    datasets = [*map(store.load_dataset, names)]
    for each in names:
        store.check_stored(each)
    return datasets


def read_update(
    data: Dataset | str,
    sources: Sequence[Source],
    given: Mapping[str, Any],
    append: bool,
    **held_out: Source | None,
) -> list[Dataset]:
    """What the sources hold for each dataset that they update. Nothing is saved."""
    stored, name = to_update(data), store.name_of(data)
    found = _assemble(stored[0], sources, given, append, held_out)
    names = [each.name for each in found]
    if stored[0].name != name:  # All the questions of a file.
        if not found[0].parent:
            raise InputError(
                f"{quoted(name)} is split into questions, and the file holds only one. "
                f"Update one of {listed(each.name for each in stored)} with it."
            )
        absent = [each.name for each in stored if each.name not in names]
        notes = (f"Left as they were, since the file lacks them: {listed(absent)}.",) * bool(absent)
        return [replace(each, notes=(*each.notes, *notes)) for each in found]
    if name in names:
        return [found[names.index(name)]]
    if found[0].parent:
        raise InputError(
            f"The file holds the questions {listed(names)}, and none is {quoted(name)}. "
            "Name its label columns, or add it under a new name."
        )
    return [replace(found[0], name=name, parent=stored[0].parent)]


def _assemble(
    old: Dataset,
    sources: Sequence[Source],
    given: Mapping[str, Any],
    append: bool,
    held_out: Mapping[str, Source | None],
) -> list[Dataset]:
    """An appended file, such as the answers from a labelling tool, may have its own layout."""
    given = {name: value for name, value in given.items() if value is not None}
    stored = {name: value for name, value in old.import_options.items() if name not in _CARRIED}
    name = old.parent or old.name
    try:
        return assemble(sources, name, stored | given, **held_out)
    except InputError as error:
        general = {name: value for name, value in stored.items() if name in _FOR_ANY_FILE}
        if not append or general == stored:
            raise
        try:
            found = assemble(sources, name, general | given, **held_out)
        except InputError:
            raise error from None
    note = "The first import's columns do not fit this file, so it was read by its own."
    return [replace(each, notes=(note, *each.notes)) for each in found]
