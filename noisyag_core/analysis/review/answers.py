"""Taking in a table of answers, as it comes back from a spreadsheet."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.analysis.review.handouts import files_handed_out
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import find_ids
from noisyag_core.data.spelling import key
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.importing.add import read_table
from noisyag_core.labels import checks
from noisyag_core.labels.checks import Checks, Request
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted
from noisyag_core.workspace import storage

_UNSURE = ("", "skip", "?")


def add_checks(dataset: Dataset | str, table: pd.DataFrame | str | PathLike[str]) -> dict[str, Any]:
    """Store the true classes in a table's `checked` column. A table with a mistake adds nothing.

    Args:
        dataset: A dataset, or its name.
        table: A DataFrame or a file with `item` and `checked`. An item that `next_checks` did not
            hand out counts as targeted: it is corrected and learned from, but measures nothing.

    Returns:
        The counts `added` and `skipped`, and `notes`. A row is skipped if it is empty, or was
        added before.

    Example:
        >>> table = noisyag.next_checks("demo", "med", 3).assign(checked=["World", "Sports", None])
        >>> noisyag.add_checks("demo", table)["added"]
        2
    """
    dataset = load_dataset(dataset)
    items, answers = _columns(table if isinstance(table, pd.DataFrame) else read_table(table))
    with storage.workspace_lock():
        review, handouts = checks.read_checks(dataset), files_handed_out(dataset)
        rows, gone = _rows(dataset, items, handouts)
        codes = _codes(dataset, answers[rows != NONE], items[rows != NONE])
        given = pd.DataFrame({"row": rows[rows != NONE], "code": codes})
        found = given[given["code"] != NONE].drop_duplicates()
        if len(twice := found["row"][found["row"].duplicated()]):
            raise InputError(
                f"The item {quoted(dataset.items['item'].iloc[twice.iloc[0]])} has two different "
                "answers. Keep one. Nothing was added."
            )
        answered = dict(found.to_numpy().tolist())
        requests, skips = _requests(review, handouts, {*given["row"]}, answered)
        new = [row for row, code in answered.items() if review.decided[row] != code]
        made = [
            (requests.get(row) or checks.targeted(dataset, row)).answered(
                dataset.classes[answered[row]]
            )
            for row in new
        ]
        if made or skips:
            checks.record(dataset, *made, *(each.answered(None) for each in skips))
    counts = {
        "not handed out as part of this table, so {} cannot measure the error rate": sum(
            row not in requests for row in new
        ),
        "left empty before the last answer, so the interval counts {} as both right and wrong": sum(
            bool(each.chance) for each in skips
        ),
        "removed or given another text since the table was made, so we left {} out": gone,
    }
    notes = [
        f"{counted(count, 'item was', 'items were')} {said.format('it' if count == 1 else 'them')}."
        for said, count in counts.items()
        if count
    ]
    return {"added": len(made), "skipped": len(items) - len(made), "notes": notes}


def _columns(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    names = {key(str(name)): name for name in table.columns}
    item = names.get("item", names.get("id"))
    if item is None or "checked" not in names:
        raise InputError(
            f"The table needs the columns item and checked, and has {listed(table.columns)}. Write "
            "each item's true class under checked."
        )
    cells = table[[item, names["checked"]]].astype("str").fillna("").reset_index(drop=True)
    items, answers = (cells[name].str.strip() for name in cells)
    if "original" in names and answers.isin(["0", "1"]).all():
        raise InputError(
            "This is a table of corrected labels, whose checked column holds 0 or 1. Give the "
            "table "
            "of items to check, with the true class under checked."
        )
    kept = (items != "") | (answers != "")
    return items[kept], answers[kept]


def _rows(
    dataset: Dataset, items: pd.Series, handouts: list[list[Request]]
) -> tuple[np.ndarray, int]:
    """Each item's row, or -1 if it has gone or changed since its handout, and how many have."""
    rows = find_ids(items, dataset.items["item"])
    last = [*{each.item: each for handout in reversed(handouts) for each in handout}.values()]
    lost = [
        each.item
        for each, row in zip(last, checks.rows_of(dataset, last), strict=True)
        if row == NONE
    ]
    gone = find_ids(items, pd.Series(lost, dtype="str")) != NONE
    if len(unknown := items[(rows == NONE) & ~gone]):
        raise InputError(
            f"{quoted(dataset.name)} has no item {listed(unknown, 5)}. Check that the table is for "
            "this dataset. Nothing was added."
        )
    return np.where(gone, NONE, rows), int(gone.sum())


def _codes(dataset: Dataset, answers: pd.Series, items: pd.Series) -> np.ndarray:
    classes, spelled = pd.Series([*map(key, dataset.classes)]), answers.map(key)
    codes = find_ids(spelled, classes)
    if (unknown := (codes == NONE) & ~spelled.isin(_UNSURE).to_numpy()).any():
        raise InputError(
            f"The answer {quoted(answers[unknown].iloc[0])} for the item "
            f"{quoted(items[unknown].iloc[0])} is no class. Use one of "
            f"{listed(dataset.classes, 20)}, "
            "or leave it empty. Nothing was added."
        )
    return codes


def _requests(
    review: Checks, handouts: list[list[Request]], present: set[int], answered: dict[int, int]
) -> tuple[dict[int, Request], list[Request]]:
    """How each row was chosen, and the items that were passed over.

    A handout counts if the table holds most of it, up to its last answer. The rest of it was not
    reached. A table that only shares a few items with a handout was chosen some other way.
    """
    dataset, skips = review.dataset, []
    requests: dict[int, Request] = {}
    with_rows = [
        dict(zip(checks.rows_of(dataset, each).tolist(), each, strict=True)) for each in handouts
    ]
    for handout in sorted(with_rows, key=lambda rows: (-len(rows.keys() & present), len(rows))):
        rows = [row for row in handout if row != NONE]
        places = [n for n, row in enumerate(rows) if row in answered and row not in requests]
        reached = rows[: max(places, default=-1) + 1]
        if 2 * sum(row in present or review.seen[row] for row in reached) >= len(reached):
            fresh = {row: handout[row] for row in reached if row not in requests}
            skips += [r for row, r in fresh.items() if row not in answered and not review.seen[row]]
            requests |= fresh
    return requests, skips
