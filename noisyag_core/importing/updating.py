"""Reading a new export of a stored dataset as its first import was read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from noisyag_core.data import store
from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.identity import recognise
from noisyag_core.data.spelling import key
from noisyag_core.data.versions import merge
from noisyag_core.errors import InputError
from noisyag_core.importing.add import assemble
from noisyag_core.importing.cleaning import YES_OR_NO
from noisyag_core.importing.sources import Source
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted

_CARRIED = ("models", "ordered", "gold_is")
"""The dataset itself holds these, and they may have been changed since the import."""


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
    old, is_one = stored[0], stored[0].name == name

    def read(*forgotten: str) -> list[Dataset]:
        options = {k: v for k, v in old.import_options.items() if k not in _CARRIED + forgotten}
        earlier = replace(old, import_options=options)
        return assemble(sources, old.parent or name, given, earlier=earlier, **held_out)

    found = read()
    if old.import_options.get("multi_label") and "question" not in old.import_options:
        answers = {f"{old.parent}.{answer}" for answer in YES_OR_NO}
        if is_one and {key(each.name) for each in found} <= {*map(key, answers)}:
            found = read("multi_label")  # The file answers this one question with yes or no.
        else:
            found = _with_every_label(found, stored, append)
    if not found:
        raise InputError("The file answers no question. Check that it is the labelled file.")
    return [_the_one(found, old)] if is_one else _all(found, stored)


def _the_one(found: list[Dataset], old: Dataset) -> Dataset:
    by_name = {each.name: each for each in found}
    if old.name in by_name:
        return by_name[old.name]
    if found[0].parent:
        raise InputError(
            f"The file holds the questions {listed(by_name.keys())}, and not {quoted(old.name)}. "
            "Name its label columns, or add it under a new name."
        )
    return replace(found[0], name=old.name, parent=old.parent)


def _all(found: list[Dataset], stored: list[Dataset]) -> list[Dataset]:
    names = {key(each.name): each.name for each in stored}
    if not found[0].parent:
        raise InputError(
            f"{quoted(found[0].name)} is split into questions, and the file holds only one. "
            f"Update one of {listed(names.values())} with it."
        )
    found = [replace(each, name=names.pop(key(each.name), each.name)) for each in found]
    absent = f"Left as they were, since the file lacks them: {listed(names.values())}."
    return [replace(each, notes=(*each.notes, *[absent] * bool(names))) for each in found]


def _with_every_label(found: list[Dataset], stored: list[Dataset], append: bool) -> list[Dataset]:
    """Where several labels may be chosen, one that a file never names is answered with no."""
    given, known = ({key(each.name) for each in some} for some in (found, stored))
    unnamed = [
        _all_no(f, each.name) for each in stored for f in found[:1] if key(each.name) not in given
    ]

    def completed(new: Dataset) -> Dataset:
        if key(new.name) in known or not append:
            return new
        before = _all_no(stored[0], new.name)
        return merge(before, recognise(new, before, (), append), append)

    return [*map(completed, found), *unnamed]


def _all_no(like: Dataset, name: str) -> Dataset:
    no = like.classes.index(YES_OR_NO[0])
    items, dev, test = (
        part.assign(gold=np.where(part["gold"] == NONE, NONE, no)) for part in map(like.part, PARTS)
    )
    votes = like.annotations.assign(label=no)
    return replace(like, name=name, items=items, dev=dev, test=test, annotations=votes)
