"""A review's history: who answered what, where reviewers differ, and taking work back."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.review.answers import parse_answer
from noisyag_core.analysis.review.handouts import wanting_a_second_look
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import find_ids
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import checks, ledger
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage


@dataclass(frozen=True, repr=False)
class History(Result):
    """The batches of answers that stand, the sheets that are out, and how far reviewers agree."""

    review: Checks

    def table(self) -> pd.DataFrame:
        """Return a row for each batch, the oldest first. `checks` leaves out its skips."""
        rows = []
        for name, own in self.review.ledger.batches.items():
            batch, count = own[0].batch, sum(each.answer.classes is not None for each in own)
            rows.append(
                (name, batch.reviewer or None, count, batch.source, ledger.moment(batch.at))
            )
        return pd.DataFrame(rows, columns=["batch", "reviewer", "checks", "source", "time"])

    def out(self) -> pd.DataFrame:
        """Return a row for each hand-out with items that are `waiting` for an answer."""
        rows = []
        for name, waiting in self.review.ledger.out.items():
            made = self.review.ledger.hand_outs[name]
            counts = len(made.requests), len(waiting)
            rows.append((name, made.reviewer or None, *counts, ledger.moment(made.at)))
        return pd.DataFrame(rows, columns=["handout", "reviewer", "items", "waiting", "time"])

    def conflicts(self) -> pd.DataFrame:
        """Return the items that reviewers differ on, the `answers`, and what stands `meanwhile`."""
        dataset, rows = self.review.dataset, self.review.conflicts
        verdicts = [self.review.verdicts[row] for row in rows]
        answers = [
            "; ".join(
                f"{check.batch.reviewer or 'unnamed'}: {ledger.written(check.answer.classes)}"
                for check, _ in each.voices
            )
            for each in verdicts
        ]
        table = dataset.shown(np.array(rows, int)).reset_index(drop=True)
        return table.assign(
            label=dataset.class_names(np.array([each.label_when_asked for each in verdicts], int)),
            answers=answers,
            meanwhile=[*map(self.review.written, rows)],
        )

    def agreement(self) -> dict[str, dict[str, int]]:
        """Count the `pairs` of answers to one item, and how many of them `agree`.

        Second looks go mostly to disputes, so the items whose first answer `disputed` the label
        are counted apart from those where it `accepted` it.
        """
        counts = {kind: {"pairs": 0, "agree": 0} for kind in ("disputed", "accepted")}
        for verdict in self.review.verdicts.values():
            answers = [said for c, said in verdict.voices if c.batch.source != "settlement"]
            for one, other in combinations(answers, 2):
                own = counts["accepted" if verdict.label_when_asked in answers[0] else "disputed"]
                own["pairs"] += 1
                own["agree"] += checks.agree(one, other)
        return counts

    @property
    def finding(self) -> str:
        review = self.review
        return messages.review.team(
            checked=review.applying,
            reviewers=review.reviewers,
            agreement=self.agreement(),
            unconfirmed=len(wanting_a_second_look(review)),
        )

    def summary(self) -> dict[str, Any]:
        """Return the history, as `noisyag review history --json` prints it."""
        review = self.review
        content = {
            "batches": self.table(),
            "handouts": self.out(),
            "checked": review.applying,
            "reviewers": review.reviewers,
            "agreement": self.agreement(),
            "conflicts": len(review.conflicts),
            "ambiguous": len(review.ambiguous),
            "out_of_scope": len(review.out_of_scope),
            "notes": review.notes,
        }
        return plain(content)


def review_history(dataset: Dataset | str) -> History:
    """Return who checked what, and how far the reviewers agree.

    Args:
        dataset: A dataset, or its name.

    Returns:
        A result whose `table()` has each batch of answers, and `conflicts()` each open conflict.

    Example:
        >>> noisyag.review_history("demo").table().columns.tolist()
        ['batch', 'reviewer', 'checks', 'source', 'time']
    """
    return History(read_checks(load_dataset(dataset)))


def undo_checks(dataset: Dataset | str, batch: str, *, item: str | None = None) -> int:
    """Take back a batch of answers, or a hand-out's unanswered items. The ledger keeps a record.

    Args:
        dataset: A dataset, or its name.
        batch: The id of a batch or of a hand-out.
        item: Take back only the batch's answer for this item.

    Returns:
        How many answers or items were taken back. It is 0 for a repeat.

    Example:
        >>> table = noisyag.next_checks("demo", "med", 2).assign(checked="World")
        >>> noisyag.undo_checks("demo", noisyag.add_checks("demo", table)["batch"])
        2
    """
    dataset, batch = load_dataset(dataset), batch.strip().casefold()
    with storage.workspace_lock():
        record = ledger.read_ledger(dataset)
        event = next((each for each in record.events if each.id == batch), None)
        if event is None or isinstance(event, ledger.Undo):
            raise InputError(messages.review.no_batch(dataset=dataset.name, batch=batch))
        standing = [each.answer.key for each in record.batches.get(batch, ())]
        count, item_key = len(standing or record.out.get(batch, ())), None
        if item is not None:
            answers = event.answers if isinstance(event, ledger.Batch) else ()
            ids = pd.Series([each.item for each in answers], dtype="str")
            if (place := find_ids(pd.Series([str(item)]), ids)[0]) == NONE:
                raise InputError(f"{quoted(batch)} holds no answer for the item {quoted(item)}.")
            item_key = answers[place].key
            count = standing.count(item_key)
        if count:
            ledger.undo(dataset, batch, item_key)
    return count


def settle_check(
    dataset: Dataset | str, item: str, answer: str, *, reviewer: str | None = None
) -> str:
    """Give an item its final answer, which overrules the earlier ones and keeps them on record.

    Args:
        dataset: A dataset, or its name.
        item: The item's id.
        answer: A class, several acceptable ones as `a|b`, or `(none)`.
        reviewer: Who decides.

    Returns:
        The batch by which to undo it.

    Example:
        >>> first = noisyag.load_dataset("demo").items["item"][0]
        >>> noisyag.undo_checks("demo", noisyag.settle_check("demo", first, "World|Business"))
        1
    """
    dataset = load_dataset(dataset)
    if (row := int(find_ids(pd.Series([str(item)]), dataset.items["item"])[0])) == NONE:
        raise InputError(f"{quoted(dataset.name)} has no item {quoted(item)}.")
    try:
        classes = parse_answer(str(answer), dataset.classes)
    except KeyError:
        classes = None
    if classes is None:
        raise InputError(messages.review.no_class(answer=str(answer), classes=[*dataset.classes]))
    with storage.workspace_lock():
        if verdict := read_checks(dataset).verdicts.get(row):
            last = verdict.voices[-1][0]
            if last.batch.source == "settlement" and last.answer.classes == classes:
                return last.batch.id
        return checks.record(dataset, [row], classes, "settlement", reviewer)
