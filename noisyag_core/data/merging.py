"""The content of the next version, from the last one and a new file with the same ids."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.spelling import in_order
from noisyag_core.data.tables import positions
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import quoted


def merge(old: Dataset, new: Dataset, append: bool) -> Dataset:
    """The new file as the whole dataset, or added to it. What it does not say is carried over."""
    said = new.import_options
    held_out = [part for part in PARTS[1:] if new.part(part).empty]
    wanted = {*new.classes, *(old.classes if append or old.ordered else ())}
    wanted = wanted.union(*(old.class_names(old.part(p)["gold"].unique()) for p in held_out))
    classes = _in_order(wanted, *([new.classes] * ("classes" in said)), old.classes, new.classes)
    was, new = _recoded(old, classes), _recoded(new, classes)
    merged = _appended(was, new) if append else new
    groups = dict(zip(old.annotators, old.groups, strict=False))
    has_groups = groups and groups.keys() >= {*merged.annotators}
    overruled = new.annotators if "models" in said else ()
    models = dict.fromkeys([*(name for name in old.models if name not in overruled), *new.models])
    ids = merged.items["item"]
    validation = positions(old.items["item"].iloc[list(old.validation)], ids)
    return replace(
        merged,
        dev=(was if "dev" in held_out else new).dev,
        test=(was if "test" in held_out else new).test,
        groups=tuple(groups[name] for name in merged.annotators) if has_groups else (),
        validation=tuple(validation[validation != NONE].tolist()),
        models=tuple(name for name in models if name in merged.annotators),
        ordered=(new if "ordered" in said else old).ordered,
        gold_is=(new if "gold_is" in said else old).gold_is,
        credit=old.credit,
        simulated=old.simulated,
        has_ids=old.has_ids,
    )


def _in_order(names: Collection[str], *orders: Sequence[str]) -> tuple[str, ...]:
    """In the first of these orders that someone chose, with the other names sorted after them."""
    chosen = next((order for order in orders if tuple(order) != in_order(order)), ())
    return (*(name for name in chosen if name in names), *in_order({*names} - {*chosen}))


def _recoded(dataset: Dataset, classes: tuple[str, ...]) -> Dataset:
    code = np.append(positions(dataset.classes, classes), NONE)
    items, dev, test = (dataset.part(p).assign(gold=code[dataset.part(p)["gold"]]) for p in PARTS)
    return replace(
        dataset,
        classes=classes,
        items=items,
        dev=dev,
        test=test,
        annotations=dataset.annotations.assign(label=code[dataset.annotations["label"]]),
        ready_made={name: code[labels] for name, labels in dataset.ready_made.items()},
    )


def _appended(old: Dataset, new: Dataset) -> Dataset:
    """New items go last. A known one gains the file's labels, and keeps what the file omits."""
    rows = positions(new.items["item"], old.items["item"])
    count = len(old) + int((rows == NONE).sum())
    rows[rows == NONE] = np.arange(len(old), count)

    def overlaid(before: np.ndarray, after: np.ndarray, empty: object) -> np.ndarray:
        values = np.full(count, empty, np.result_type(before, after))
        values[: len(before)] = before
        given = np.flatnonzero(after != empty)
        values[rows[given]] = after[given]
        return values

    items = {
        name: overlaid(old.items[name].to_numpy(), new.items[name].to_numpy(), empty)
        for name, empty in {"item": "", "text": "", "gold": NONE}.items()
    }
    nothing = np.empty(0, np.int64)
    ready_made = {
        name: overlaid(old.ready_made.get(name, nothing), new.ready_made.get(name, nothing), NONE)
        for name in {**old.ready_made, **new.ready_made}
    }
    annotators, votes, kept = _votes(old, new, rows)
    slices, annotation_slices = _slices(old, new, rows, count)
    vectors, notes = _vectors(old, new, rows, count)
    return replace(
        old,
        items=pd.DataFrame(items).astype(old.items.dtypes),
        ready_made=ready_made,
        annotators=annotators,
        annotations=votes.iloc[kept].reset_index(drop=True),
        slices=slices,
        annotation_slices=annotation_slices.iloc[kept].reset_index(drop=True),
        vectors=vectors,
        columns={**new.columns, **old.columns},
        notes=(*new.notes, *notes),
    )


def _votes(
    old: Dataset, new: Dataset, rows: np.ndarray
) -> tuple[tuple[str, ...], pd.DataFrame, np.ndarray]:
    """The annotators, the old and the new votes, and those of them that stand, in order."""
    annotators = _in_order({*old.annotators, *new.annotators}, old.annotators)
    before, after = (
        each.annotations.assign(
            annotator=positions(each.annotators, annotators)[each.annotations["annotator"]]
        )
        for each in (old, new)
    )
    after["row"] = rows[after["row"]]
    votes = pd.concat([before, after], ignore_index=True)
    stands = ~votes.duplicated(["row", "annotator"], keep="last").to_numpy()
    if new.anonymous:  # A row of vote counts is the item's whole tally.
        stands[: len(before)] &= ~np.isin(before["row"], after["row"])
    return annotators, votes, votes[stands].sort_values(["row", "annotator"]).index.to_numpy()


def _slices(
    old: Dataset, new: Dataset, rows: np.ndarray, count: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A column that now varies within an item, such as the week, moves to its labels."""
    by_item, by_vote = {}, {}
    for name in dict.fromkeys(
        [*old.slices, *old.annotation_slices, *new.slices, *new.annotation_slices]
    ):
        if name not in old.annotation_slices and name not in new.annotation_slices:
            values = _joined([each.slices.get(name) for each in (old, new)], len(old), len(new))
            values = values.set_axis(np.concatenate([np.arange(len(old)), rows]))
            stated = values[values.notna() & (values != "")].groupby(level=0)
            if (stated.nunique() == 1).all() or not len(old.annotations):
                by_item[name] = stated.last().reindex(range(count))
                continue
        columns = [_by_vote(each, name) for each in (old, new)]
        by_vote[name] = _joined(columns, len(old.annotations), len(new.annotations))
    votes = pd.RangeIndex(len(old.annotations) + len(new.annotations))
    return pd.DataFrame(by_item, pd.RangeIndex(count)), pd.DataFrame(by_vote, votes)


def _by_vote(dataset: Dataset, name: str) -> pd.Series | None:
    if name in dataset.slices:
        return dataset.slices[name].iloc[dataset.annotations["row"]]
    return dataset.annotation_slices.get(name)


def _joined(columns: Sequence[pd.Series | None], *lengths: int) -> pd.Series:
    """One column after the other, with gaps for an absent one. Unlike types become text."""
    like = next(column for column in columns if column is not None)
    filled = [
        like.iloc[:0].reindex(range(length)) if column is None else column
        for column, length in zip(columns, lengths, strict=True)
    ]
    joined = pd.concat(filled, ignore_index=True)
    return joined.astype("str") if joined.dtype == object else joined


def _vectors(
    old: Dataset, new: Dataset, rows: np.ndarray, count: int
) -> tuple[dict[str, np.ndarray], list[str]]:
    vectors, notes = {}, []
    for name, latest in {**old.vectors, **new.vectors}.items():
        merged = np.full((count, latest.shape[1]), np.nan, np.float32)
        for each, at in ((old, np.arange(len(old))), (new, rows)):
            if name in each.vectors and each.vectors[name].shape[1] == latest.shape[1]:
                merged[at] = each.vectors[name]
        if np.isnan(merged).any():
            notes.append(f"Left out the vectors {quoted(name)}, which only some items have.")
        else:
            vectors[name] = merged
    return vectors, notes
