"""Reading a new export of a stored dataset as its first import was read."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.identity import recognise
from noisyag_core.data.spelling import key
from noisyag_core.data.tables import positions
from noisyag_core.data.versions import merge
from noisyag_core.errors import InputError
from noisyag_core.importing.answers import YES_OR_NO
from noisyag_core.importing.held_out import read_held_out
from noisyag_core.importing.importer import Importer
from noisyag_core.importing.sources import Source, naming
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.project.update import is_corrected, people_of
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted


def to_update(data: Dataset | str) -> list[Dataset]:
    """Return the newest version of a dataset, or of each question that a file was split into."""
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
    """Return what the sources hold for each dataset that they update. Nothing is saved."""
    stored, name = to_update(data), store.name_of(data)
    old, is_one = stored[0], stored[0].name == name

    def read(**said: str) -> list[Dataset]:
        return Importer(sources, held_out, old).datasets(old.parent or name, {**given, **said})

    found, spec = read(), ImportSpec.of(old.import_options)
    if spec.is_multi_label and not spec.question:
        answers = {key(f"{old.parent}.{answer}") for answer in YES_OR_NO}
        if is_one and {key(e.name) for e in found if e.votes().labels.any()} <= answers:
            found = read(cells_hold="label")  # The file answers this one question with yes or no.
        else:
            found = _with_every_label(found, stored, append)
    if not found:
        raise InputError("The file answers no question. Check that it is the labelled file.")
    if is_corrected(found[0]) and len(people := people_of(old)) == 1:
        found = [replace(each, annotators=people) for each in found]  # They replace that person's.
    return [_the_one(found, old)] if is_one else _all(found, stored)


def with_held_out(old: Dataset, given: Mapping[str, Any], sources: Mapping[str, Source]) -> Dataset:
    """Return a stored dataset with another `dev` or `test` file, or both. Nothing is saved."""
    said = ImportSpec.of(given)
    spec, classes = ImportSpec.of(old.import_options) | said, [*old.classes]
    parts, notes = {}, []
    are_gold = [old.held_out_is_gold for p in PARTS[1:] if p not in sources and len(old.part(p))]
    for part, source in sources.items():
        with naming(f"the {part} data"):
            rows, is_gold = read_held_out(source, spec)
        rows = rows[rows["gold"] != ""].reset_index(drop=True)
        names = {key(name): name for name in rows["gold"].unique()}
        if names.keys().isdisjoint(map(key, old.classes)):
            raise InputError(
                f"The {part} data shares no class with {quoted(old.name)}. Give it a column of "
                f"labels such as {listed(old.classes, 4)}."
            )
        classes += [name for own, name in names.items() if own not in map(key, classes)]
        parts[part] = rows.assign(gold=positions(rows["gold"].map(key), [*map(key, classes)]))
        are_gold.append(is_gold if said.held_out_is_gold is None else said.held_out_is_gold)
    if said.held_out_is_gold is None and not all(are_gold):
        notes.append(messages.importing.held_out_is_no_gold())
    new = replace(old, classes=(*classes,), held_out_is_gold=all(are_gold), blind=(), **parts)
    return merge(old, replace(new, notes=(*notes,)), append=False)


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
    absent = [messages.importing.absent_questions([*names.values()])] if names else []
    return [replace(each, notes=(*each.notes, *absent)) for each in found]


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
