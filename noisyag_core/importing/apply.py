"""Applying a spec to a table, which gives a dataset for each question. Nothing here is guessed."""

import hashlib
import itertools
import json
import os.path
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.identity import loosely
from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.data.spelling import in_order, is_number, key, merge_spellings, tidy
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import (
    NAMED_VOTE,
    NO_CHOICE,
    as_json,
    as_list,
    each,
    entries,
    read_times,
)
from noisyag_core.importing.profiles import PERSON, varies_within, words
from noisyag_core.importing.spec import FILE, GRIDS, RECORD, Choice, ImportSpec, Question
from noisyag_core.importing.table import RETURNED, SOLE_ANNOTATOR, Table, bare
from noisyag_core.notes import Note
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import stream
from noisyag_core.text import FIELD_BREAK
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage

YES_OR_NO = ("no", "yes")
TIMING = ("time", "revised", "seconds")
MOST_SLICES = 100
_LONGEST_NAME = 60
_BRACKETS = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")
_TWO_PARTS = (
    _BRACKETS,
    re.compile(r"(.+?)[\s_.:/-]+([^\s_.:/-]+)"),
    re.compile(r"([^\s_.:/-]+)[\s_.:/-]+(.+)"),
    re.compile(rf"(.+?)[\s_.:/-]+((?:{PERSON})[\s_]?\w+)", re.IGNORECASE),
    re.compile(rf"((?:{PERSON})[\s_]?[^\W_]+)[\s_.:/-]+(.+)", re.IGNORECASE),
    re.compile(r"(.*\D)(\d+)"),
)
_GOLD_WORD = re.compile(r"(^|_)(gold|golden|true|truth|gt)($|_)")


@dataclass(frozen=True)
class _Items:
    """A table's rows, joined into items.

    Attributes:
        of_row: Each row's item.
        frame: Each item's `item` and `text`.
        details: For each row, its timing and the unused columns that vary within an item.
    """

    of_row: np.ndarray
    frame: pd.DataFrame
    has_ids: bool
    slices: pd.DataFrame
    details: pd.DataFrame
    vectors: Mapping[str, np.ndarray]
    notes: Sequence[str]


@dataclass(frozen=True)
class _Answers:
    """One question's labels as they were typed.

    Attributes:
        rows, annotators: For each label, its row of the table and who gave it, or "" for nobody.
        cells: The class names of each `label`, of each item's `gold` and label sets, and of each
            `dev` and `test` item.
        order: The annotators in the order of their columns, if they have columns.
    """

    rows: np.ndarray
    annotators: pd.Series
    cells: Mapping[str, pd.Series]
    order: Sequence[str]
    notes: Sequence[str]

    def changed(self, change: Callable[[str], str]) -> "_Answers":
        return replace(self, cells={name: each(c, change) for name, c in self.cells.items()})

    def tally(self) -> Counter[str]:
        return _tally(*self.cells.values())


def datasets_from(
    table: Table, spec: ImportSpec, name: str, held_out: Mapping[str, pd.DataFrame]
) -> list[Dataset]:
    """The dataset that a whole spec gives, or one for each question.

    Args:
        held_out: The `text` and `gold` of the `dev` and `test` items.
    """
    if spec.columns_are == "items":
        table, spec = _items_in_rows(table, spec)
    found: list[tuple[str, _Items, _Answers, ImportSpec]] = []
    for value, part in _by_question(table, spec.question):
        items = _items(part, spec)
        for question, columns in questions_in(spec).items():
            answers = _answers(part, spec, items, question, columns)
            title = f"{value} {question if len(questions_in(spec)) > 1 else ''}".strip()
            if title and held_out:
                answers = replace(answers, notes=[*answers.notes, Note("importing.no_held_out")])
            elif held_out:
                gold = {part: rows["gold"] for part, rows in held_out.items()}
                answers = replace(answers, cells={**answers.cells, **gold})
            for label, own, own_spec in _by_label(_cleaned(answers, spec), spec):
                found.append((f"{title} {label}".strip(), items, own, own_spec))
            check_limit("questions", len(found))
    known = sorted({label for *_, own in found for label in own.known_labels or ()})
    datasets = []
    for own_name, (title, items, answers, own_spec) in zip(
        _dataset_names(name, [title for title, *_ in found]), found, strict=True
    ):
        dataset = _dataset(own_name, items, answers, own_spec, held_out)
        options = {"known_labels": known} if known else {}
        datasets.append(replace(dataset, parent=name if title else "", import_options=options))
    return datasets


def outline(table: Table, spec: ImportSpec) -> list[Dataset]:
    """The datasets without the columns that change no label, which is quicker."""
    spec = spec.but(seconds="", revised="", dates=spec.dates or "month-first")
    used = {*spec.roles(), spec.voters, FILE, RETURNED}
    return datasets_from(replace(table.without({*table} - used), vectors={}), spec, "outline", {})


def grid(columns: Sequence[str], order: str) -> dict[str, tuple[str, str]]:
    """The annotator and question in names such as `ana_spam`, cut where the parts recur most."""

    def parts(pattern: re.Pattern[str]) -> dict[str, tuple[str, str]]:
        found = {n: m.groups() for n in columns if len(n) < 200 and (m := pattern.fullmatch(n))}
        return {n: (a, b) if order == GRIDS[0] else (b, a) for n, (a, b) in found.items()}

    def economy(found: Mapping[str, tuple[str, str]]) -> tuple[bool, float]:
        sides = [len({*side}) for side in zip(*found.values(), strict=True)]
        return min(sides, default=0) > 1, len(found) - sum(sides) / 2

    return max(map(parts, _TWO_PARTS), key=economy)


def questions_in(spec: ImportSpec) -> dict[str, dict[str, str]]:
    """For each question that the header names: its columns, with their annotators or classes."""
    labels = spec.labels or ()
    if spec.columns_are in GRIDS:
        questions: dict[str, dict[str, str]] = {}
        parts = grid(labels, spec.columns_are)
        if unread := [name for name in labels if name not in parts]:
            raise InputError(Note("importing.no_grid", column=unread[0]))
        for name, (who, question) in parts.items():
            questions.setdefault(question, {})[name] = who
        return questions or {"": {}}
    if spec.columns_are == "questions" and labels:
        return {bare(name): {name: ""} for name in labels}
    if spec.columns_are == "classes":
        start = re.sub(r"[^\W_]*$", "", os.path.commonprefix([*labels]).rstrip("-"))  # noqa: RUF071
        end = re.sub(r"[^\W_]*$", "", os.path.commonprefix([n[::-1] for n in labels]))  # noqa: RUF071
        return {"": {name: name[len(start) : len(name) - len(end)] or name for name in labels}}
    if spec.columns_are != "annotators" or spec.cells_hold == "votes":
        return {"": dict.fromkeys(labels, "")}
    bracketed = [found for name in labels if (found := _BRACKETS.fullmatch(name[:200]))]
    if 1 < len(bracketed) == len(labels) and len({found[1] for found in bracketed}) == 1:
        return {"": {found[0]: found[2] for found in bracketed}}
    return {"": {n: SOLE_ANNOTATOR if key(n) == SOLE_ANNOTATOR else tidy(n) for n in labels}}


def gold_of(question: str, columns: Sequence[str]) -> str:
    """The column that is named as this question's gold, such as `gold_spam`."""
    names = {_GOLD_WORD.sub("", words(name)): name for name in columns}
    return names.get(words(question), "") if question else ""


def item_codes(table: Table, spec: ImportSpec) -> np.ndarray:
    """Each row's item, numbered as they first occur."""
    if _has_ids(table, spec):
        return pd.factorize(_ids(table, spec))[0]
    texts = spec.names("item") or spec.names("text")
    by_file = FILE in table and (spec.annotator == (FILE,) or _are_joined(table, spec))
    by_text = spec.item or (len(spec.annotator or ()) == 1 and spec.cells_hold != "votes")
    if not (by_file or (by_text and texts)):
        return np.arange(len(table))
    codes = pd.factorize(_joined(table, texts, FIELD_BREAK).str.strip())[0]
    if by_file:  # The copies of a text in one file, or rows without texts, are joined in turn.
        turn = pd.Series(codes).groupby([codes, pd.factorize(table[FILE])[0]]).cumcount()
        codes = pd.factorize(codes * len(table) + turn.to_numpy())[0]
    return codes


def _are_joined(table: Table, spec: ImportSpec) -> bool:
    """Whether the files hold other columns of the same items, and not more rows."""
    if spec.annotator or spec.question == FILE:
        return False
    return all(len(_files_of(table, name)) < 2 for name in (spec.labels or ())[:100])


def _files_of(table: Table, name: str) -> list[str]:
    return table.filled[FILE].iloc[table.filled[name].index].unique().tolist()


def _has_ids(table: Table, spec: ImportSpec) -> bool:
    if RETURNED in table and len(table.filled[RETURNED]) == len(table):
        return True
    return not {*spec.names("item")} <= {*spec.names("text"), RECORD}


def _joined(table: Table, names: Sequence[str], joiner: str) -> pd.Series:
    """The columns' cells as one, which is empty where all are."""
    if len(names) < 2:
        return table[names[0]] if names else pd.Series("", range(len(table)), dtype="str")
    cells = table[names[0]].str.cat([table[name] for name in names[1:]], joiner)
    return cells.mask(cells == joiner * (len(names) - 1), "")


def _ids(table: Table, spec: ImportSpec) -> pd.Series:
    """Several columns give an id such as `7/gpt/llama`, with a digest in place of a text."""
    names = spec.names("item")
    if len(names) > 1:
        table = table.having({name: each(table[name], _id_part) for name in names})
    ids = _joined(table, names, "/").str.strip()
    return table[RETURNED].where(table[RETURNED] != "", ids) if RETURNED in table else ids


def _id_part(cell: str) -> str:
    short = cell.strip().replace("/", "\\/")
    return short if len(short) <= 60 else hashlib.sha256(short.encode()).hexdigest()[:12]


def _required(table: Table, cells: pd.Series, name: str) -> pd.Series:
    if len(blank := cells.index[cells == ""]):
        raise InputError(
            f"{_place(table, blank[0])} has nothing in the column {quoted(name)}. "
            "Fill it in, or remove the row."
        )
    return cells


def _place(table: Table, row: int) -> str:
    return f"Row {table.numbers[row]}" + (
        f" of {quoted(table[FILE][row])}" if FILE in table else ""
    )


def _by_question(table: Table, column: str | None) -> Iterator[tuple[str, Table]]:
    """A row that names no question, as one from a file of texts, belongs to each."""
    if not column:
        yield "", table
        return
    cells = table[column] if FILE in table else _required(table, table[column].str.strip(), column)
    codes, names = pd.factorize(cells.map(merge_spellings(_tally(cells), "question")[0]))
    check_limit("questions", len(names), f"Check that {quoted(column)} names the questions.")
    for code, name in enumerate(names):
        yield name, table.take(np.flatnonzero((codes == code) | (codes == NONE)))


def _items_in_rows(table: Table, spec: ImportSpec) -> tuple[Table, ImportSpec]:
    """The table with a row for each cell of the items' columns."""
    names = spec.names("labels")
    check_limit("labels", sum(len(table.filled[name]) for name in names))
    cells = pd.concat({name: table.filled[name] for name in names}).swaplevel()
    cells = cells.iloc[np.argsort(cells.index.get_level_values(0), kind="stable")]
    rows, headers = (cells.index.get_level_values(level) for level in (0, 1))
    role = "text" if np.median([name.count(" ") for name in names]) > 1 else "item"
    who = table[spec.annotator[0]].to_numpy() if spec.annotator else table.numbers
    columns = {f"({role})": headers, "(label)": cells.array, "(annotator)": who[rows]}
    table = table.without([*names, *spec.names("annotator"), FILE]).take(rows.to_numpy())
    roles = {"item": (), "text": (), "labels": ("(label)",), "annotator": ("(annotator)",)}
    return (
        table.having({name: pd.Series(own).astype("str") for name, own in columns.items()}),
        spec.but(**roles | {role: (f"({role})",)}, columns_are="questions"),
    )


def _items(table: Table, spec: ImportSpec) -> _Items:
    of_row, has_ids, notes = item_codes(table, spec), _has_ids(table, spec), []
    fields = spec.names("text")
    if has_ids:
        ids = _required(table, _ids(table, spec), "".join(spec.names("item")[:1]))
        loose = pd.factorize(loosely(pd.Series(ids.unique())))[0][of_row]
        are_apart = any(varies_within(loose, table.filled[name]) for name in fields)
        if (merged := of_row.max() - loose.max()) and spec.annotator and not are_apart:
            of_row = loose
            notes.append(Note("importing.joined_ids", count=int(merged)))
    elif spec.annotator and spec.annotator != (FILE,) and spec.cells_hold != "votes":
        if len(spec.annotator) == 1 and not (fields or spec.item):
            raise InputError(Note("importing.no_item"))
        if fields and not spec.item:
            _required(table, _joined(table, fields, ""), fields[0])
    elif not (fields or spec.item) and of_row.max() + 1 < len(table):
        if table[FILE].value_counts().nunique() > 1:
            raise InputError(Note("importing.no_item"))
        notes.append(Note("importing.joined_in_order"))
    first = np.unique(of_row, return_index=True)[1]
    check_limit("items", len(first))
    own = ids.array[first] if has_ids else np.arange(1, len(first) + 1).astype(str)
    frame = pd.DataFrame({"item": own}, dtype="str")
    texts = {n: _one_each(table, n, "text", of_row, frame["item"]) for n in fields}
    frame["text"] = joined_texts(Table({}, first).having(texts), fields)
    # The parts of an id, and a time that the user named, also serve to slice the data by.
    used = {*spec.but(item=spec.item if len(spec.names("item")) == 1 else (), time="").roles()}
    if table.tool or key(spec.time or "") == "time":
        used.add(spec.time or "")
    others = [n for n, c in table.without([*used, RECORD, RETURNED]).filled.items() if len(c)]
    others = [name for name in others if name != FILE or not _are_joined(table, spec)]
    details, slices = _timing(table, spec), {}
    for name in others[:MOST_SLICES]:
        title = f"{name} (as typed)" if name in TIMING else name
        if len(first) < len(table) and varies_within(of_row, table.filled[name]):
            details[title] = table[name]
        else:
            slices[title] = _per_item(table.filled[name], of_row)[0]
    rows = pd.DataFrame(details, pd.RangeIndex(len(table)))
    vectors = {name: array[first] for name, array in table.vectors.items()}
    return _Items(of_row, frame, has_ids, pd.DataFrame(slices, frame.index), rows, vectors, notes)


def joined_texts(table: Table, fields: Sequence[str]) -> pd.Series:
    """Each row's texts as one. A list of tokens or of a chat's turns is written out."""

    def written(cell: str) -> str:
        parts = as_json(cell)
        if not (parts and isinstance(parts, list)):
            return cell
        if all(isinstance(part, dict) and {"role", "content"} <= part.keys() for part in parts):
            return "\n\n".join(f"{part['role']}: {part['content']}" for part in parts)
        return " ".join(parts) if all(isinstance(part, str) for part in parts) else cell

    lists = (n for n in fields if len(c := table.filled[n]) and c.str.startswith("[").all())
    return _joined(table.having({n: each(table[n], written) for n in lists}), fields, FIELD_BREAK)


def _timing(table: Table, spec: ImportSpec) -> dict[str, pd.Series]:
    timing = {}
    if spec.time:
        timing["time"] = read_times(table[spec.time], spec.dates)
    if spec.revised:
        timing["revised"] = read_times(table[spec.revised], spec.dates or "month-first")
    if spec.seconds:
        timing["seconds"] = pd.to_numeric(table[spec.seconds], errors="coerce").astype(float)
    return timing


def _per_item(stated: pd.Series, of_row: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """The value that each item's filled cells share, and the rows that differ."""
    codes, values = pd.factorize(stated)
    items = of_row[stated.index]
    chosen = np.full(of_row.max() + 1, -1)
    chosen[items[::-1]] = codes[::-1]
    rivals = np.flatnonzero(chosen[items] != codes)
    pairs = zip(values[codes[rivals]], values[chosen[items[rivals]]], strict=True)
    differ = np.array([key(one) != key(other) for one, other in pairs], bool)
    shared = values.array.take(chosen, allow_fill=True, fill_value="")
    return pd.Series(shared, dtype="str"), stated.index[rivals[differ]].to_numpy()


def _one_each(table: Table, name: str, role: str, of_row: np.ndarray, ids: pd.Series) -> pd.Series:
    if of_row[-1] + 1 == len(table):
        return table[name]
    shared, clashes = _per_item(table.filled[name], of_row)
    for row in clashes[:1]:
        found = {"item": ids[of_row[row]], "role": role, "cell": table.filled[name][row]}
        raise InputError(Note("importing.clash", place=_place(table, row), **found))
    return shared


def _answers(
    table: Table, spec: ImportSpec, items: _Items, question: str, columns: Mapping[str, str]
) -> _Answers:
    if FILE in table and spec.columns_are == "annotators":
        files = {name: _files_of(table, name) for name in columns}
        sizes = Counter(file for own in files.values() for file in own)
        alone = {name: own[0] for name, own in files.items() if [*map(sizes.get, own)] == [1]}
        columns = {**columns, **alone}  # A file with one column of labels gives it its name.
    given = _labels(table, spec, columns)
    gold = spec.names("gold")
    gold_column = gold[0] if len(gold) == len(questions_in(spec)) == 1 else gold_of(question, gold)
    truths = {"gold": gold_column, **{key(name): name for name in spec.names("label_sets")}}
    ids, of_row, notes = items.frame["item"], items.of_row, []
    cells = {
        role: _one_each(table, name, role, of_row, ids) if name else pd.Series("", ids.index)
        for role, name in truths.items()
    }
    is_gold = given["row"].isin(table.filled[spec.starred].index if spec.starred else ())
    if spec.gold_by:
        is_gold |= each(given["annotator"], key) == key(spec.gold_by)
    if is_gold.any():
        true, clashes = _per_item(given[is_gold].set_index("row")["label"], of_row)
        true.iloc[of_row[clashes]] = ""
        cells["gold"], given = true.where(true != "", cells["gold"]), given[~is_gold]
        notes.append(Note("importing.gold_votes", by=spec.gold_by, torn=len({*of_row[clashes]})))
    given = given.reset_index(drop=True)
    order = [] if spec.columns_are == "classes" else [*filter(None, columns.values())]
    if spec.annotator == (FILE,):
        order = table.filled[FILE].unique().tolist()
    cells = {"label": given["label"], **cells}
    return _Answers(given["row"].to_numpy(), given["annotator"], cells, order, notes)


def _labels(table: Table, spec: ImportSpec, columns: Mapping[str, str]) -> pd.DataFrame:
    """The `row`, `annotator` and `label` of each label in these columns."""
    by_class = spec.columns_are == "classes"
    if by_class and len(columns) < 2:
        raise InputError(Note("importing.one_class_column"))
    if by_class and spec.cells_hold in ("label", "labels"):
        cells = {"": table.marked(columns)[lambda chosen: chosen != ""]}
    elif spec.cells_hold == "count":
        cells = _counted(table, spec, columns)
    else:
        cells = {name: table.filled[name] for name in columns}
    sizes = [len(own) for own in cells.values()]
    check_limit("labels", sum(sizes))
    labels = pd.concat(cells.values()) if cells else pd.Series([], np.zeros(0, int), dtype="str")
    rows, column = labels.index.to_numpy(), np.repeat(np.arange(len(cells)), sizes)
    headers = pd.array([columns.get(name, "") for name in cells], dtype="str").take(column)
    given = pd.DataFrame({"row": rows, "annotator": "" if by_class else headers})
    given["label"] = labels.array
    if people := spec.names("annotator"):
        if len(people) not in (1, len(spec.names("labels"))):
            raise InputError("Give one column of annotators, or one for each column of labels.")
        beside = dict(zip(spec.names("labels"), people, strict=False)) if len(people) > 1 else {}
        names = (_people(table, beside.get(n, people[0]), own.index) for n, own in cells.items())
        given["annotator"] = pd.concat(names).array if cells else ""
    if spec.cells_hold != "votes":
        return given
    votes = _split(table, given, spec.joined_by or "")
    if by_class:
        return votes.assign(annotator=votes["label"], label=headers.take(votes.index))
    return votes


def _people(table: Table, name: str, rows: pd.Index) -> pd.Series:
    """A file that names no annotators is one's own."""
    names = table[name].iloc[rows].str.strip()
    if FILE in table and (names == "").any():
        files = table[FILE].iloc[rows]
        names = names.where(files.isin(_files_of(table, name)), files)
    return _required(table, names, name)


def _counted(table: Table, spec: ImportSpec, columns: Mapping[str, str]) -> dict[str, pd.Series]:
    """A cell for each vote. Under a question, a count is of the yes votes among the voters."""
    counts = {columns[name] or "yes": table.amounts(name) for name in sorted(columns)}
    is_share = any((own % 1).any() for own in counts.values())
    if is_share or spec.columns_are != "classes":
        if spec.voters in table:
            voters = table.amounts(spec.voters or "").reindex(range(len(table)), fill_value=0)
        elif (spec.voters or "").isdecimal():
            voters = pd.Series(int(spec.voters or 0), range(len(table)))
        else:
            raise InputError(Note("importing.no_voters"))
        if is_share:
            counts = {name: (own * voters[own.index]).round() for name, own in counts.items()}
        if spec.columns_are != "classes":
            counts["no"] = voters[next(iter(counts.values())).index] - next(iter(counts.values()))
            if (counts["no"] < 0).any():
                raise InputError(Note("importing.no_voters"))
    check_limit("labels", int(sum(own.sum() for own in counts.values())))
    return {
        f"({name})": pd.Series(name, own.index.repeat(own.astype(int)), dtype="str")
        for name, own in counts.items()
    }


def _split(table: Table, given: pd.DataFrame, joiner: str) -> pd.DataFrame:
    """A row for each vote in a cell. Its annotator is in a list beside it, or before it."""
    votes, names = (
        each(given[name], lambda cell: entries(cell, joiner), object)
        for name in ("label", "annotator")
    )
    is_named = (given["annotator"] != "").any()
    if is_named and len(unequal := given["row"][votes.map(len) != names.map(len)]):
        raise InputError(
            f"{_place(table, unequal.iloc[0])} does not have one name for each of its votes."
        )
    check_limit("labels", int(votes.map(len).sum()))
    split = given.assign(label=votes, annotator=names if is_named else "")
    split = split.explode(["label", "annotator"] if is_named else "label").dropna()
    split = split.astype({"label": "str", "annotator": "str"})
    if len(split) and not is_named and all(map(NAMED_VOTE.fullmatch, split["label"].unique())):
        split[["annotator", "label"]] = split["label"].str.extract(f"^{NAMED_VOTE.pattern}$")
    return split[split["label"] != ""]


def _tally(*columns: pd.Series) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cells in columns:
        counts.update(cells.value_counts().to_dict())
    counts.pop("", None)
    return counts


def _cleaned(answers: _Answers, spec: ImportSpec) -> _Answers:
    """Apply what the user said about names. Several labels in a cell become a JSON list."""
    new = {key(old): name for old, name in (spec.rename or {}).items()}
    new |= dict.fromkeys(map(key, spec.names("missing")), "")
    are_several = spec.cells_hold == "labels"
    joiner = (spec.joined_by or "") if are_several else ""

    def clean(cell: str) -> str:
        if not cell or new.get(key(cell)) == "":
            return ""
        parts = [cell] if key(cell) in new else entries(cell, joiner)
        names = [name for part in parts if (name := new.get(key(part), part)).strip()]
        is_list = (are_several and (names or not parts)) or len(names) > 1
        return json.dumps(names, ensure_ascii=False) if is_list else "".join(names)

    counts = answers.tally()
    notes = [
        Note("importing.renamed", old=cell, new=new[key(cell)], count=count)
        for cell, count in (counts.items() if new else ())
        if key(cell) in new
    ][:20]
    if counts[NO_CHOICE] and not are_several:
        notes.append(Note("importing.no_choice", count=counts[NO_CHOICE]))
    answers = replace(answers.changed(clean), notes=[*answers.notes, *notes])
    if not (people := {key(old): name for old, name in (spec.rename_annotators or {}).items()}):
        return answers
    who = each(answers.annotators, lambda name: people.get(key(name or SOLE_ANNOTATOR), name))
    is_left_out = each(answers.annotators, lambda name: people.get(key(name)) == "", bool)
    cells = {**answers.cells, "label": answers.cells["label"].mask(is_left_out, "")}
    order = [people.get(key(name), name) for name in answers.order]
    return replace(answers, annotators=who, cells=cells, order=order)


def _by_label(answers: _Answers, spec: ImportSpec) -> Iterator[tuple[str, _Answers, ImportSpec]]:
    """Where several labels may apply, each is a question that is answered with yes or no."""
    if spec.cells_hold != "labels":
        yield "", answers, spec
        return
    counts = Counter(dict.fromkeys(spec.names("known_labels"), LIMITS["labels"]))
    for cell, count in answers.tally().items():
        counts.update(dict.fromkeys(json.loads(cell), count))
    names = spec.classes or in_order(merge_spellings(counts, "label")[0].values())
    check_limit("questions", len(names), "Check what joins the labels, or list the classes.")
    for name in names:

        def answer(cell: str, wanted: str = key(name)) -> str:
            return cell and YES_OR_NO[wanted in map(key, json.loads(cell))]

        binary = spec.but(classes=YES_OR_NO, ordered=False, known_labels=(name,))
        yield name, answers.changed(answer), binary


def _dataset(
    name: str,
    items: _Items,
    answers: _Answers,
    spec: ImportSpec,
    held_out: Mapping[str, pd.DataFrame],
) -> Dataset:
    notes = [*items.notes, *answers.notes]
    classes = _classes(answers, spec, notes)
    codes = {role: _codes(cells, classes) for role, cells in answers.cells.items()}
    parts = {part: held_out[part].assign(gold=codes.pop(part)) for part in held_out.keys() & codes}
    used = {*np.concatenate([np.unique(own) for own in codes.values()])} - {NONE}
    for part, rows in parts.items():
        parts[part] = rows[rows["gold"] != NONE].reset_index(drop=True)
        if used and used.isdisjoint(rows["gold"]):
            raise InputError(
                f"The {part} data shares no class with the main data. Use the same names in both."
            )
        if dropped := len(rows) - len(parts[part]):
            notes.append(Note("importing.dropped", count=dropped, what=f"unlabelled {part} item"))
    annotators, votes, anonymous = _annotations(items, answers, codes.pop("label"), spec, notes)
    details = items.details.drop(columns="revised", errors="ignore").iloc[votes.index]
    models, fields = set(map(key, spec.names("models"))), spec.names("text")
    return Dataset(
        name=name,
        classes=classes,
        items=items.frame.assign(gold=codes.pop("gold")),
        annotators=annotators,
        annotations=votes.reset_index(drop=True),
        ready_made=codes,
        notes=tuple(notes),
        text_names=tuple(map(bare, fields)) if len(fields) > 1 else (),
        ordered=bool(spec.ordered),
        models=tuple(name for name in annotators if key(name) in models),
        gold_is=spec.gold_is or "random",
        slices=items.slices,
        annotation_slices=details.reset_index(drop=True),
        vectors=items.vectors,
        has_ids=items.has_ids,
        anonymous=anonymous,
        **parts,
    )


def _classes(answers: _Answers, spec: ImportSpec, notes: list[str]) -> tuple[str, ...]:
    """The classes in order. A model's answer that is none is left out, and a person's refused."""
    counts = answers.tally()
    if several := [cell for cell in counts if cell[0] == "[" and as_list(cell)]:
        ways: list[dict[str, Any]] = [{"cells_hold": "labels"}]
        if len(several) < 4:
            ways.append({"missing": several})
        raise Question(
            Note("importing.several_labels", example=several[0]),
            [Choice(Note("importing.several", leave_out="missing" in w), w) for w in ways],
        )
    if not spec.classes and len(counts) > LIMITS["classes"]:
        check_limit("classes", len({*map(key, counts)}), Note("importing.free_text"))
    spelled, merges = merge_spellings(counts, "class")
    notes += merges
    names = [tidy(name) for name in spec.classes or in_order(spelled.values())]
    if twice := [name for name, count in Counter(map(key, names)).items() if count > 1]:
        raise InputError(f"The classes list {quoted(twice[0])} twice. List each class once.")
    is_unsorted = spec.ordered and not spec.classes and len(names) > 2
    if is_unsorted:
        names = list(in_order(filter(is_number, names)))
    check_limit("classes", len(names))
    known = {*map(key, names)}
    if strays := Counter({c: n for c, n in counts.items() if c in spelled and key(c) not in known}):
        by_model = each(answers.annotators, key).isin([*map(key, spec.names("models"))])
        people = {**answers.cells, "label": answers.cells["label"][~by_model]}
        found = {"strays": [[cell, n] for cell, n in strays.most_common(6)]}
        if not names or strays.keys() & _tally(*people.values()):
            raise InputError(
                Note("importing.no_scale" if is_unsorted else "importing.unlisted", **found)
            )
        notes.append(Note("importing.left_out_strays", **found))
    return tuple(names)


def _codes(cells: pd.Series, names: Sequence[str]) -> np.ndarray:
    position = {key(name): index for index, name in enumerate(names)}
    return each(cells, lambda cell: position.get(key(cell), NONE), np.int64).to_numpy()


def _annotations(
    items: _Items, answers: _Answers, labels: np.ndarray, spec: ImportSpec, notes: list[str]
) -> tuple[tuple[str, ...], pd.DataFrame, bool]:
    """The annotators, the annotations by their rows of the table, and whether they are unnamed."""
    rows, who = answers.rows[labels != NONE], answers.annotators[labels != NONE]
    votes = pd.DataFrame({"row": items.of_row[rows], "annotator": 0}, rows)
    votes["label"] = labels[labels != NONE]
    are_pooled = spec.columns_are == "slots" and spec.cells_hold == "labels"
    are_several = spec.cells_hold in ("votes", "count") or votes["row"].duplicated().any()
    if len(votes) and (who == "").all() and are_several and not are_pooled:
        return *_numbered(votes), True
    who = who.mask(who == "", SOLE_ANNOTATOR)
    spelled, merges = merge_spellings(_tally(who), "annotator")
    notes += merges
    in_file = dict.fromkeys(spelled[name] for name in answers.order if name in spelled)
    annotators = tuple(in_file) or in_order(spelled.values())
    votes["annotator"] = _codes(who, annotators)
    if (repeats := votes.duplicated(["row", "annotator"])).any():
        when = [name for name in ("revised", "time") if name in items.details]
        if are_pooled:  # A label applies if any slot names it.
            order = np.argsort(votes["label"].to_numpy(), kind="stable")
        else:
            timed = items.details[when].iloc[rows].assign(row=rows).reset_index(drop=True)
            order = timed.sort_values([*when, "row"], na_position="first", kind="stable").index
            differing = int(repeats.sum() - votes.duplicated().sum())
            found = {"count": int(repeats.sum()), "differing": differing, "timed": bool(when)}
            notes.append(Note("importing.repeats", **found))
        votes = votes.iloc[order].drop_duplicates(["row", "annotator"], keep="last")
    return annotators, votes.sort_values(["row", "annotator"]).astype("int64"), False


def _numbered(votes: pd.DataFrame) -> tuple[tuple[str, ...], pd.DataFrame]:
    """An item's votes are numbered at random, so that a number stands for no person."""
    votes = votes.sort_values(["row", "label"], kind="stable")
    rows = votes["row"].to_numpy()
    votes = votes.iloc[np.lexsort((stream(0, "counted votes").random(len(rows)), rows))]
    nth = np.arange(len(rows)) - np.searchsorted(rows, rows)
    most = int(nth.max()) + 1
    voters = tuple(f"vote {n:0{len(str(most))}}" for n in range(1, most + 1))
    return voters, votes.assign(annotator=nth).astype("int64")


def _dataset_names(name: str, questions: Sequence[str]) -> list[str]:
    if questions == [""]:
        return [name]
    room = _LONGEST_NAME - len(name) - 1
    if room < 8:
        raise InputError(f"{quoted(name)} leaves no room for the questions' names. Shorten it.")
    names: dict[str, str] = {}
    for question in questions:
        short = own = storage.safe_name(question)[:room].strip("-") or "question"
        copies = itertools.count(2)
        while own.casefold() in names:
            own = f"{short[: room - 4]}-{next(copies)}"
        names[own.casefold()] = f"{name}.{own}"
    return list(names.values())
