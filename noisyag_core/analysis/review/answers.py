"""Taking in a table of answers, as it comes back from a spreadsheet."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, NamedTuple

import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.review.sheets import is_corrected
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import find_ids, letters
from noisyag_core.data.spelling import key
from noisyag_core.data.store import load_dataset
from noisyag_core.errors import InputError
from noisyag_core.importing.add import read_table
from noisyag_core.labels import checks, ledger
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.ledger import NO_CLASS, OR, Answer, Batch, Check, HandOut, Request
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed
from noisyag_core.workspace import storage

_SKIPS = ("skip", "?")


class _Row(NamedTuple):
    """A row of the table that has an answer. `number` is its row in the file."""

    number: int
    item: str
    cell: str
    handout: str
    text: str


def add_checks(
    dataset: Dataset | str,
    table: pd.DataFrame | str | PathLike[str],
    *,
    reviewer: str | None = None,
) -> dict[str, Any]:
    """Store the answers in a table's `checked` column. A table with a mistake adds nothing.

    Args:
        dataset: A dataset, or its name.
        table: A DataFrame or a file with `item` and `checked`. An answer is a class, several
            acceptable ones as `a|b`, or `(none)`. An item that `next_checks` did not hand out
            is corrected and learned from, but measures nothing.
        reviewer: Who answered. By default, whoever the table was handed to.

    Returns:
        The counts `added` and `skipped`, the `batch` by which to undo them, how many of the items
        are now in `conflicts` between reviewers, and `notes`. A row is skipped if it is empty, or
        was added before.

    Example:
        >>> table = noisyag.next_checks("demo", "med", 3).assign(checked=["World", "Sports", None])
        >>> noisyag.add_checks("demo", table)["added"]
        2
    """
    dataset = load_dataset(dataset)
    if not isinstance(table, pd.DataFrame):
        return add_table(dataset, read_table(table), reviewer)
    table = table.reset_index(drop="item" in table or "item" not in table.index.names)
    return add_table(dataset, table.set_axis(table.index + 1), reviewer)


def add_table(dataset: Dataset, table: pd.DataFrame, reviewer: str | None) -> dict[str, Any]:
    """Do the work of `add_checks`, for a table whose index is the rows' numbers in their file."""
    rows, total = _filled_rows(dataset, table)
    with storage.workspace_lock():
        matching = _Matching(read_checks(dataset), rows, reviewer)
        answers, batch = matching.new_answers(), None
        if answers:
            batch = ledger.new_id("import")
            made: dict[str, Any] = {"reviewer": matching.reviewer, "version": dataset.version}
            ledger.append(dataset, Batch(**made, id=batch, source="import", answers=answers))
        review = read_checks(dataset)
    given = checks.rows_of(dataset, (each.key for each in answers if each.classes is not None))
    added, conflicts = int((given != NONE).sum()), len({*review.conflicts} & {*given.tolist()})
    matching.tally[messages.review.passed_over] = len(
        {*review.skipped} - {*matching.review.skipped}
    )
    matching.tally[messages.review.conflicts] = conflicts
    notes = [say(count) for say, count in matching.tally.items() if count]
    counts = {"added": added, "skipped": total - added}
    return {**counts, "batch": batch, "conflicts": conflicts, "notes": notes}


def _filled_rows(dataset: Dataset, table: pd.DataFrame) -> tuple[list[_Row], int]:
    """Return the rows that have an answer, and how many rows there are."""
    names = {key(str(name)): name for name in table.columns}
    item = names.get("item", names.get("id"))
    if item is None or "checked" not in names:
        raise InputError(
            f"The table needs the columns item and checked, and has {listed(table.columns)}. Write "
            "each item's true class under checked."
        )
    if len(table) and is_corrected(table):
        raise InputError(
            "This is a table of corrected labels, whose checked column holds 0 or 1. Give the "
            "table of items to check, with the true class under checked."
        )

    def cells(name: object) -> list[str]:
        if name is None:
            return [""] * len(table)
        return table[name].astype("str").fillna("").str.strip().tolist()

    fields = [names.get(key(name)) for name in dataset.text_names or ["text"]]
    texts = ["\n".join(each).strip() for each in zip(*map(cells, fields), strict=True)]
    columns = cells(item), cells(names["checked"]), cells(names.get("handout"))
    shown = texts if all(fields) else cells(None)
    rows = [_Row(*each) for each in zip(table.index, *columns, shown, strict=True)]
    return [row for row in rows if row.cell], sum(bool(row.item or row.cell) for row in rows)


def parse_answer(cell: str, classes: Sequence[str]) -> tuple[str, ...] | None:
    """Return the classes that an answer accepts, in their order, or `None` for a skip.

    Raises:
        KeyError: It names something that is no class.

    Example:
        >>> parse_answer("SPORT | money", ["money", "sport"]), parse_answer("(none)", ["money"])
        (('money', 'sport'), ())
    """
    spelled = pd.Series([*map(key, classes)], dtype="str")
    for parts in ([cell], cell.split(OR)):
        codes = find_ids(pd.Series([*map(key, parts)], dtype="str"), spelled)
        if NONE not in codes:
            return tuple(classes[code] for code in sorted({*codes}))
    return {NO_CLASS: (), **dict.fromkeys(_SKIPS)}[key(cell)]


def _settled_before(count: int) -> str:
    return f"{counted(count, 'item was', 'items were')} settled before, and the settlement stands."


class _Matching:
    """Matches a table's rows with what was handed out, and with what the ledger has already.

    Attributes:
        tally: How many rows each message is about.
    """

    def __init__(self, review: Checks, rows: list[_Row], reviewer: str | None) -> None:
        self.review, self.dataset, self.ledger = review, review.dataset, review.ledger
        self.rows, self.tally = rows, Counter[Callable[[int], str]]()
        self.problems: list[tuple[str, int, str, str]] = []
        self.asked: dict[str, list[tuple[HandOut, Request]]] = defaultdict(list)
        self._second_looks: set[tuple[str, int]] = set()
        items = {row.item for row in rows}
        for hand_out in sorted(
            self.ledger.hand_outs.values(), key=lambda h: sum(r.item in items for r in h.requests)
        ):
            for request in hand_out.requests:
                self.asked[request.item].append((hand_out, request))
                if request.how == "confirm":
                    self._second_looks.add((hand_out.id, request.key))
        self.named = self.reviewer = self.ledger.spelled(reviewer)
        self._parsed: dict[tuple[str, int], tuple[str, ...] | None] = {}

    def new_answers(self) -> tuple[Answer, ...]:
        """Return the table's answers that the ledger lacks. All mistakes are raised at once."""
        if strange := {key(row.handout) for row in self.rows} - {"", *self.ledger.hand_outs}:
            raise InputError(messages.review.other_dataset(self.dataset.name, sorted(strange)))
        present = self.dataset.items["item"]
        ids = pd.concat([present, pd.Series([*self.asked], dtype="str")]).drop_duplicates()
        places = find_ids(pd.Series([row.item for row in self.rows], dtype="str"), ids)
        answers: dict[tuple[int, str], Answer] = {}
        for row, place in zip(self.rows, places.tolist(), strict=True):
            if place == NONE:
                self.problems.append(("item", row.number, row.item, row.cell))
            elif answer := self._answer(row, ids.iloc[place], place):
                first = answers.setdefault((answer.key, answer.handout), answer)
                if first.classes != answer.classes:
                    self.problems.append(("twice", row.number, row.item, row.cell))
        if self.problems:
            classes = [*self.dataset.classes]
            raise InputError(
                messages.review.bad_cells(cells=sorted(self.problems), classes=classes)
            )
        if self.tally[messages.review.other_text] and not answers:
            raise InputError(messages.review.other_texts(self.dataset.name))
        self.reviewer = self.named or self._holder([*answers.values()])
        return self._unrecorded([*answers.values()])

    def _answer(self, row: _Row, item: str, place: int) -> Answer | None:
        """Return a row's answer, or `None` if it is a mistake or was given on another text.

        Args:
            place: The item's row in the dataset. It lies past the last one if the item has gone.
        """
        today = checks.targeted(self.dataset, place) if place < len(self.dataset) else None
        text = self.dataset.items["text"].iloc[place] if today else ""
        has_current_text = bool(row.text) and (
            row.text == text or letters(pd.Series([row.text, text])).nunique() == 1
        )
        hand_out, request = self._request(row, item, today if has_current_text else None)
        request = request or today
        is_current = today is not None and request is not None and request.key == today.key
        if request is None or (is_current and row.text and not has_current_text):
            if request is None or not row.handout:
                self.tally[messages.review.other_text] += 1
                return None
            if self._is_some_item(row.text):
                self.problems.append(("text", row.number, row.item, row.cell))
        try:
            classes = self._classes(
                row.cell, hand_out.version if hand_out else self.dataset.version
            )
        except KeyError:
            self.problems.append(("class", row.number, row.item, row.cell))
            return None
        shown = text if is_current else row.text
        return checks.answer_to(request, shown, classes, hand_out.id if hand_out else "")

    def _request(
        self, row: _Row, item: str, shown: Request | None
    ) -> tuple[HandOut, Request] | tuple[None, None]:
        """Return the request that a row answers, in the hand-out that the row names.

        If it names none, that is the sheet with most of the table's items, and of those the latest.

        Args:
            shown: Stands for the item as it is today, if the row has today's text.
        """
        for hand_out, request in reversed(self.asked.get(item, ())):
            if row.handout:
                if hand_out.id == key(row.handout):
                    return hand_out, request
            elif (
                hand_out.place == "sheet"
                and (hand_out.id, None) not in self.ledger.undone
                and (shown is None or shown.key == request.key)
            ):
                return hand_out, request
        return None, None

    def _is_some_item(self, text: str) -> bool:
        """Say whether a text is some item's. One that an encoding has only garbled does no harm."""
        return bool((self.dataset.items["text"] == text).any())

    def _classes(self, cell: str, version: int) -> tuple[str, ...] | None:
        """Parse a cell of a sheet from some version, and return its classes' names of today."""
        if (cell, version) not in self._parsed:
            codes = checks.class_codes(self.dataset, version)
            names = parse_answer(cell, [*codes])
            self._parsed[cell, version] = names and tuple(
                self.dataset.classes[code] for code in sorted({codes[name] for name in names})
            )
        return self._parsed[cell, version]

    def _holder(self, answers: list[Answer]) -> str:
        """Return who was handed these rows, if they name their hand-out or are still awaited."""
        awaited = {(name, each.key) for name, out in self.ledger.out.items() for each in out}
        held = {each.handout for each in answers if (each.handout, each.key) in awaited}
        held |= {key(row.handout) for row in self.rows if row.handout}
        names = sorted({self.ledger.hand_outs[name].reviewer for name in held} - {""})
        if len(names) > 1:
            raise InputError(
                f"The table joins the sheets of {listed(names)}. Import each reviewer's rows apart."
            )
        return max(names, default="")

    def _unrecorded(self, answers: list[Answer]) -> tuple[Answer, ...]:
        """Leave out the answers that were given before, even those that were corrected since."""
        earlier: dict[int, list[Check]] = defaultdict(list)
        for check in self.ledger.log:
            earlier[check.answer.key].append(check)
        pairs = [(answer, each) for answer in answers for each in earlier[answer.key]]
        same_table = {each.batch.id for _, each in pairs if not each.batch.reviewer}
        same_table -= {e.batch.id for answer, e in pairs if answer.classes != self._names_today(e)}
        new = []
        for answer in answers:
            own = [e for e in earlier[answer.key] if self._may_repeat(answer, e, same_table)]
            given = [self._names_today(each) for each in own]
            if answer.classes in given or (given and answer.classes is None):
                self.tally[messages.review.corrected_since] += answer.classes not in (
                    given[-1],
                    None,
                )
            else:
                new.append(answer)
                self._count(answer, own)
        return tuple(new)

    def _may_repeat(self, answer: Answer, earlier: Check, same_table: set[str]) -> bool:
        """Say whether an answer and an earlier one on its item may be a single look.

        Args:
            same_table: The batches with no reviewer's name that this table agrees with throughout.
        """
        if earlier.batch.source == "settlement":
            return False
        is_own = earlier.batch.reviewer == self.reviewer
        if earlier.answer.handout != answer.handout:
            is_second_look = (answer.handout, answer.key) in self._second_looks
            return is_own and not is_second_look and earlier.how != "confirm"
        return (
            is_own or not self.named or self._is_settled(answer) or earlier.batch.id in same_table
        )

    def _is_settled(self, answer: Answer) -> bool:
        return any(c.batch.source == "settlement" for c in self.ledger.voices.get(answer.key, ()))

    def _names_today(self, check: Check) -> tuple[str, ...] | None:
        classes = self.review.classes_of(check) if check.answer.classes is not None else None
        return None if classes is None else tuple(self.dataset.classes[c] for c in sorted(classes))

    def _count(self, answer: Answer, own: list[Check]) -> None:
        """Tally what a new answer needs a note for. `own` are its reviewer's earlier ones."""
        if answer.key not in checks.item_keys(self.dataset):
            self.tally[messages.review.earlier_text] += 1
        elif self._is_settled(answer):
            self.tally[_settled_before] += 1
        elif any(c.batch.reviewer == self.reviewer and c.answer.classes is not None for c in own):
            self.tally[messages.review.replaced] += 1
        elif not answer.handout and answer.key not in self.ledger.voices:
            self.tally[messages.review.targeted] += 1
