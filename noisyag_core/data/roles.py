"""What a user declares about a dataset: its models, its scale, its class shares and its gold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key
from noisyag_core.data.store import (
    check_current,
    check_stored,
    load_dataset,
    version_folder,
    write_header,
)
from noisyag_core.data.tables import positions
from noisyag_core.errors import InputError
from noisyag_core.stats.class_shares import check_bearable, stated_shares
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace import storage


def with_weights(dataset: Dataset, column: str) -> Dataset:
    """Declare the gold a stratified random sample. Weights that cannot serve are refused."""
    column = next((name for name in dataset.slices if key(name) == key(column)), column)
    changed = replace(dataset, weights=column, gold_is="random" if column else dataset.gold_is)
    if column:
        changed.weights_of(np.flatnonzero(dataset.gold != NONE))
    return changed


def with_shares(dataset: Dataset, given: str | Mapping[str, float]) -> Dataset:
    """State the classes' true shares. Shares that the labels cannot bear are refused."""
    stated = stated_shares(given, dataset.classes)
    labels = np.concatenate([dataset.votes().labels, *dataset.ready_made.values()])
    check_bearable(stated, dataset.classes, labels)
    return replace(dataset, class_shares=stated)


def _with_the_same_gold(dataset: Dataset) -> Iterator[Dataset]:
    """Yield the earlier versions, back to the last one that gave gold to items already there.

    How gold was chosen is a fact about the version that brought it, before any row was deleted.
    """
    while dataset.version > 1:
        earlier = load_dataset(f"{dataset.name}@{dataset.version - 1}")
        rows = positions(dataset.items["item"], earlier.items["item"])
        if ((dataset.gold != NONE) & (rows != NONE) & (earlier.gold[rows] == NONE)).any():
            return
        yield (dataset := earlier)


def set_roles(
    dataset: Dataset | str,
    *,
    models: Sequence[str] | None = None,
    ordered: bool | None = None,
    class_shares: str | Mapping[str, float] | None = None,
    weights: str | None = None,
    gold_is: Literal["random", "targeted"] | None = None,
) -> Dataset:
    """Mark annotators as models or the classes as a scale, or state their shares. Updates keep it.

    Args:
        dataset: A stored dataset, or its name.
        models: The annotators that are models. All others are then people.
        ordered: Whether the classes are a scale. An argument left out changes nothing.
        class_shares: The true shares of the classes: `equal`, a mapping, or `none` to forget them.
        weights: The column with the sampling weights of the items that have gold, or "" for none.
        gold_is: How the items with gold were chosen. Only `random` ones stand for the others.

    Returns:
        The dataset as it now is.

    Example:
        >>> table = pd.DataFrame({"item": [1, 1], "annotator": ["ana", "bot"], "label": [4, 5]})
        >>> noisyag.set_roles(noisyag.add_dataset(table, "rated"), models=["bot"]).models
        ('bot',)
    """
    dataset = load_dataset(dataset)
    check_stored(dataset.name)
    spelled = {key(name): name for name in dataset.annotators}
    if unknown := [name for name in models or () if key(name) not in spelled]:
        raise InputError(
            f"{quoted(dataset.name)} has no annotator {listed(unknown)}. "
            f"Use some of {listed(dataset.annotators)}."
        )
    if gold_is not in (None, "random", "targeted"):
        raise InputError(f"Gold is chosen at 'random' or is 'targeted', not {quoted(gold_is)}.")
    with storage.workspace_lock():
        check_current(dataset)
        dataset = load_dataset(dataset.address)
        named = dataset.models if models is None else models
        models = tuple(dict.fromkeys(spelled[key(name)] for name in named))
        ordered = dataset.ordered if ordered is None else ordered
        changed = replace(dataset, models=models, ordered=ordered)
        if class_shares is not None:
            changed = with_shares(changed, class_shares)
        if gold_is:
            for earlier in _with_the_same_gold(dataset):
                write_header(
                    replace(earlier, gold_is=gold_is), version_folder(dataset.name, earlier.version)
                )
            options = {
                name: value for name, value in dataset.import_options.items() if name != "gold_is"
            }
            changed = replace(changed, gold_is=gold_is, import_options=options)
        if weights is not None:
            changed = with_weights(changed, weights)
        write_header(changed, version_folder(dataset.name, dataset.version))
    return changed
