"""From a table whose columns have their roles to a sheet of labels for each question."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import READY_MADE
from noisyag_core.data.limits import check_limit
from noisyag_core.data.spelling import key, merge_spellings, tidy
from noisyag_core.errors import InputError
from noisyag_core.importing import spread, wide
from noisyag_core.importing.cells import each
from noisyag_core.importing.infer import GRID, Roles
from noisyag_core.importing.spec import Doubt, Options
from noisyag_core.importing.table import SOLE_ANNOTATOR, Table
from noisyag_core.importing.times import read_times
from noisyag_core.wording import listed, quoted

_MOST_SLICES = 100


@dataclass(frozen=True, kw_only=True)
class Sheet:
    """One file's answers to one question, before rows about the same item are joined.

    Attributes:
        rows: `item` (or ""), `text`, `gold`, any ready-made label sets, and the row's `number`.
        timing: The rows' `time`, `revised` and `seconds`, where they are known.
        others: The rows' cells in the columns that have no role.
        labels: `row`, `annotator` and `label`.
        annotators: Their order, where each has a column.
    """

    rows: pd.DataFrame
    timing: pd.DataFrame
    others: pd.DataFrame
    vectors: Mapping[str, np.ndarray]
    labels: pd.DataFrame
    annotators: Sequence[str]
    roles: Roles
    file: str = ""


def with_times(table: Table, roles: Roles, given: Options) -> tuple[Roles, pd.DataFrame, list[str]]:
    """Read the times. A column that only its name suggested is given up if it does not hold any."""
    timing, notes, others = pd.DataFrame(index=pd.RangeIndex(len(table))), [], dict(roles.others)
    if roles.time:
        try:
            times = read_times(table[roles.time], given.get("dates"))
            unread = times.isna() & (table[roles.time] != "")
            if unread.any() and ("time" in given or unread.sum() > times.count() / 10):
                cell = table[roles.time][unread.idxmax()]
                raise InputError(
                    f"Row {table.numbers[unread.idxmax()]} has {quoted(cell)} in the column "
                    f"{quoted(roles.time)}, which is no date. Write times as 2026-01-31 14:05."
                )
            if times.count():
                timing["time"] = times
        except InputError as error:
            if "time" in given:
                raise
            notes += [f"The labels have no times yet. {error}"] * isinstance(error, Doubt)
        if "time" not in timing:
            roles = replace(roles, time="")
        elif "time" not in given and "time" not in table.tool.roles:
            notes.append(f"Took the column {quoted(roles.time)} as the time of each label.")
    if "revised" in others and "time" not in given and "time" in timing:
        timing["revised"] = read_times(table[others["revised"]], given.get("dates", "month-first"))
    if "seconds" in others:
        seconds = pd.to_numeric(table[others["seconds"]], errors="coerce").astype(float)
        if seconds.count():
            timing["seconds"] = seconds
        elif len(table.filled[others["seconds"]]):
            del others["seconds"]
    return replace(roles, others=others), timing, notes


def sheets(table: Table, roles: Roles, timing: pd.DataFrame) -> Iterator[tuple[str, Sheet]]:
    """Each question's name with its sheet. The name is "" where there is only one."""
    taken = {*roles.by_column(), *table.tool.answers, *table.tool.gold.values()}
    others = [name for name, cells in table.filled.items() if name not in taken and len(cells)]
    if roles.time and "time" not in table.tool.roles and key(roles.time) != "time":
        others.append(roles.time)
    others = others[:_MOST_SLICES]
    for question, rows in _question_rows(table, roles.question):
        part = table if rows is None else table.take(rows)
        timed = timing if rows is None else timing.iloc[rows].reset_index(drop=True)
        for column_question, own in _question_columns(table, roles):
            name = " ".join(filter(None, (question, column_question)))
            yield name, _sheet(part, own, timed, others)


def _question_rows(table: Table, column: str) -> Iterator[tuple[str, np.ndarray | None]]:
    if not column:
        yield "", None
        return
    cells = _required(table, column)
    spelled, _ = merge_spellings(cells.value_counts().to_dict(), "question")
    codes, names = pd.factorize(cells.map(spelled))
    check_limit("questions", len(names), f"Check that {quoted(column)} names the questions.")
    for code, name in enumerate(names):
        yield name, np.flatnonzero(codes == code)


def _question_columns(table: Table, roles: Roles) -> list[tuple[str, Roles]]:
    labels = roles.labels or ()
    if roles.layout in GRID:
        columns: dict[str, dict[str, str]] = {}
        for name, (who, question) in wide.grid(labels, roles.layout).items():
            columns.setdefault(question, {})[name] = who
        if not columns:
            raise InputError("No column's name has two parts, as ana_spam has. Change --layout.")
        found = [(question, _own_columns(roles, who)) for question, who in columns.items()]
    elif len(labels) > 1 and roles.layout == "wide" and (roles.annotator or table.tool.answers):
        found = [(_bare(name), _own_answer(table, roles, name)) for name in labels]
    else:
        return [("", roles)]
    check_limit("questions", len(found))
    return found


def _own_columns(roles: Roles, who: dict[str, str]) -> Roles:
    gold = next((name for name in who if wide.is_gold(who[name])), "")
    people = {name: annotator for name, annotator in who.items() if name != gold}
    return replace(roles, gold=gold, labels=tuple(people), names=people)


def _own_answer(table: Table, roles: Roles, name: str) -> Roles:
    gold = table.tool.gold.get(name, "")
    if roles.annotator:
        return replace(roles, gold=gold, label=name, labels=())
    return replace(roles, gold=gold, labels=(name,))


def _bare(answer: str) -> str:
    return answer.removeprefix("Answer.").removeprefix("OUTPUT:")


def _sheet(table: Table, roles: Roles, timing: pd.DataFrame, others: list[str]) -> Sheet:
    ready_made = {role: name for role, name in roles.others.items() if role in READY_MADE}
    fields = {"text": roles.text, "gold": roles.gold, **ready_made}
    rows = pd.DataFrame(
        {role: table[name] if name else "" for role, name in fields.items()},
        pd.RangeIndex(len(table)),
        dtype="str",
    )
    rows.insert(0, "item", _ids(table, roles))
    labels, annotators = _labels(table, roles)
    if starred := roles.others.get("starred"):
        is_gold = labels["row"].isin(table.filled[starred].index)
        rows["starred"] = (
            labels[is_gold].set_index("row")["label"].reindex(rows.index, fill_value="")
        )
        labels = labels[~is_gold]
    return Sheet(
        rows=rows.assign(number=table.numbers),
        timing=timing,
        others=table.frame(others),
        vectors=table.vectors,
        labels=labels,
        annotators=annotators,
        roles=roles,
    )


def _ids(table: Table, roles: Roles) -> pd.Series | str:
    if not roles.item:
        return ""
    if returned := roles.others.get("returned"):
        own = table[returned]
        table = table.having({roles.item: own.where(own != "", table[roles.item])})
    return _required(table, roles.item)


def _required(table: Table, name: str, among: np.ndarray | slice = slice(None)) -> pd.Series:
    cells = table[name].iloc[among].str.strip()
    if len(blank := cells.index[cells == ""]):
        raise InputError(
            f"Row {table.numbers[blank[0]]} has nothing in the column {quoted(name)}. "
            "Fill it in, or remove the row."
        )
    return cells


def _labels(table: Table, roles: Roles) -> tuple[pd.DataFrame, list[str]]:
    columns = list(roles.labels or ())
    if roles.layout in ("one-hot", "counts") and len(columns) < 2:
        raise InputError("This layout needs a column for each class. List them in --labels.")
    if roles.layout == "counts":
        return spread.counted_votes(table, spread.class_names(columns)), []
    if roles.layout == "one-hot":
        chosen = spread.chosen_classes(table, spread.class_names(columns))
        given = {SOLE_ANNOTATOR: chosen[chosen != ""]}
    elif roles.annotator:
        given = {SOLE_ANNOTATOR: table.filled[roles.label]} if roles.label else {}
    else:
        names = (roles.names.get(column, column) for column in columns)
        given = {
            SOLE_ANNOTATOR if key(name) == SOLE_ANNOTATOR else tidy(name): table.filled[column]
            for name, column in zip(names, columns, strict=True)
        }
    sizes = [len(cells) for cells in given.values()]
    check_limit("labels", sum(sizes))
    cells = pd.concat(given.values()) if given else pd.Series([], np.zeros(0, int), dtype="str")
    rows = cells.index.to_numpy()
    if roles.annotator:
        who = _required(table, roles.annotator, rows).array
    else:
        who = pd.array([*given], dtype="str").take(np.repeat(np.arange(len(given)), sizes))
    labels = pd.DataFrame({"row": rows, "annotator": who, "label": cells.array})
    return labels, [] if roles.annotator else [*given]


def unused_note(table: Table, roles: Roles) -> list[str]:
    taken = {*roles.by_column(), *table.tool.answers, *table.tool.gold.values()}
    unused = [name for name in table if name not in taken]
    if not unused:
        return []
    kept = f" The first {_MOST_SLICES} are" if len(unused) > _MOST_SLICES else " They are"
    return [f"Did not use these columns: {listed(unused)}.{kept} kept to slice the data by."]


def check_class_columns(table: Table, roles: Roles) -> None:
    """Refuse a column of free text that was named as labels or gold."""
    for name in filter(None, (roles.gold, roles.label, *(roles.labels or ()))):
        if len(cells := table.filled[name]) > 1000:
            check_limit(
                "classes",
                each(cells.iloc[:100_000].drop_duplicates(), key).nunique(),
                f"The column {quoted(name)} looks like free text. Choose one that holds class "
                "names, or list the classes in --classes.",
            )
