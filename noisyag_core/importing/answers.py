"""The questions that a spec finds in a table, and who answered what to each."""

import json
import os.path
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.data.spelling import in_order, key, merge_spellings, tidy
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import (
    NAMED_VOTE,
    NO_CHOICE,
    amount,
    each,
    entries,
)
from noisyag_core.importing.items import (
    Items,
    files_of,
    one_each,
    per_item,
    place_of,
    required,
)
from noisyag_core.importing.profiles import PERSON, words
from noisyag_core.importing.spec import FILE, GRIDS, POSITION, ImportSpec
from noisyag_core.importing.table import SOLE_ANNOTATOR, Table, bare
from noisyag_core.wording import counted

YES_OR_NO = ("no", "yes")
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
class Answers:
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

    def changed(self, change: Callable[[str], str]) -> "Answers":
        return replace(self, cells={name: each(c, change) for name, c in self.cells.items()})

    def tally(self) -> Counter[str]:
        """Return how often each filled cell occurs in these columns."""
        return tally(*self.cells.values())


def grid(columns: Sequence[str], order: str) -> dict[str, tuple[str, str]]:
    """Return the annotator and the question in each name such as `ana_spam`.

    The names are cut in whichever way leaves the fewest distinct parts.
    """

    def parts(pattern: re.Pattern[str]) -> dict[str, tuple[str, str]]:
        found = {n: m.groups() for n in columns if len(n) < 200 and (m := pattern.fullmatch(n))}
        return {n: (a, b) if order == GRIDS[0] else (b, a) for n, (a, b) in found.items()}

    def economy(found: Mapping[str, tuple[str, str]]) -> tuple[bool, float]:
        sides = [len({*side}) for side in zip(*found.values(), strict=True)]
        return min(sides, default=0) > 1, len(found) - sum(sides) / 2

    return max(map(parts, _TWO_PARTS), key=economy)


def questions_in(spec: ImportSpec) -> dict[str, dict[str, str]]:
    """Return each question that the header names, with its columns' annotators or classes."""
    labels = spec.labels or ()
    if spec.columns_are in GRIDS:
        questions: dict[str, dict[str, str]] = {}
        parts = grid(labels, spec.columns_are)
        if unread := [name for name in labels if name not in parts]:
            raise InputError(messages.importing.no_grid(unread[0]))
        for name, (who, question) in parts.items():
            questions.setdefault(question, {})[name] = who
        return questions or {"": {}}
    if spec.columns_are == "questions" and labels:
        return {bare(name): {name: ""} for name in labels}
    if spec.columns_are == "classes":
        start = re.sub(r"[^\W_]*$", "", os.path.commonprefix([*labels]).rstrip("-"))  # noqa: RUF071
        end = re.sub(r"[^\W_]*$", "", os.path.commonprefix([n[::-1] for n in labels]))  # noqa: RUF071
        return {"": {name: name[len(start) : len(name) - len(end)] or name for name in labels}}
    if spec.columns_are != "annotators" or spec.has_votes:
        return {"": dict.fromkeys(labels, "")}
    bracketed = [found for name in labels if (found := _BRACKETS.fullmatch(name[:200]))]
    if 1 < len(bracketed) == len(labels) and len({found[1] for found in bracketed}) == 1:
        return {"": {found[0]: found[2] for found in bracketed}}
    return {"": {n: SOLE_ANNOTATOR if key(n) == SOLE_ANNOTATOR else tidy(n) for n in labels}}


def gold_of(question: str, columns: Sequence[str]) -> str:
    """Return the column that is named as this question's gold, such as `gold_spam`, or ""."""
    names = {_GOLD_WORD.sub("", words(name)): name for name in columns}
    return names.get(words(question), "") if question else ""


def answers_to(
    table: Table, spec: ImportSpec, items: Items, question: str, columns: Mapping[str, str]
) -> Answers:
    """Collect one question's labels, gold and label sets from its columns."""
    if FILE in table and spec.columns_are == "annotators":
        files = {name: files_of(table, name) for name in columns}
        sizes = Counter(file for own in files.values() for file in own)
        alone = {name: own[0] for name, own in files.items() if [*map(sizes.get, own)] == [1]}
        columns = {**columns, **alone}  # A file with one column of labels gives it its name.
    given = _labels(table, spec, columns)
    gold = spec.names("gold")
    gold_column = gold[0] if len(gold) == 1 == len(questions_in(spec)) else gold_of(question, gold)
    truths = {"gold": gold_column, **{key(name): name for name in spec.names("label_sets")}}
    ids, of_row, notes = items.frame["item"], items.of_row, []
    cells = {
        role: one_each(table, name, role, of_row, ids) if name else pd.Series("", ids.index)
        for role, name in truths.items()
    }
    if gold_column and spec.cells_hold == "mark" and table.filled[gold_column].nunique() == 1:
        cells["gold"] = each(cells["gold"], lambda cell: YES_OR_NO[bool(cell)])
    is_gold = given["row"].isin(table.filled[spec.starred].index if spec.starred else ())
    if spec.gold_by:
        is_gold |= each(given["annotator"], key) == key(spec.gold_by)
    if is_gold.any():
        true, clashes = per_item(given[is_gold].set_index("row")["label"], of_row)
        true.iloc[of_row[clashes]] = ""
        cells["gold"], given = true.where(true != "", cells["gold"]), given[~is_gold]
        notes.append(messages.importing.gold_votes(by=spec.gold_by, torn=len({*of_row[clashes]})))
    given = given.reset_index(drop=True)
    order = [] if spec.columns_are == "classes" else [*filter(None, columns.values())]
    if spec.annotator == (FILE,):
        order = table.filled[FILE].unique().tolist()
    cells = {"label": given["label"], **cells}
    return Answers(given["row"].to_numpy(), given["annotator"], cells, order, notes)


def _labels(table: Table, spec: ImportSpec, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return the `row`, `annotator` and `label` of each label in these columns."""
    by_class = spec.columns_are == "classes"
    if by_class and len(columns) < 2:
        raise InputError(messages.importing.one_class_column())
    if by_class and spec.cells_hold in ("label", "labels"):
        cells = {"": table.marked(columns)[lambda chosen: chosen != ""]}
    elif spec.cells_hold == "count":
        cells = _counted(table, spec, columns)
    elif spec.cells_hold == "mark":
        cells = {name: _yes_or_no(table, name) for name in columns}
    else:
        cells = {name: table.filled[name] for name in columns}
    sizes = [len(own) for own in cells.values()]
    check_limit("labels", sum(sizes))
    labels = pd.concat(cells.values()) if cells else pd.Series([], np.zeros(0, int), dtype="str")
    rows, column = labels.index.to_numpy(), np.repeat(np.arange(len(cells)), sizes)
    headers = pd.array([columns.get(name, "") for name in cells], dtype="str").take(column)
    given = pd.DataFrame({"row": rows, "annotator": "" if by_class else headers})
    given["label"] = labels.array
    if (people := spec.names("annotator")) not in ((), (POSITION,)):
        if len(people) not in (1, len(spec.names("labels"))):
            raise InputError("Give one column of annotators, or one for each column of labels.")
        beside = dict(zip(spec.names("labels"), people, strict=False)) if len(people) > 1 else {}
        names = (_people(table, beside.get(n, people[0]), own.index) for n, own in cells.items())
        given["annotator"] = pd.concat(names).array if cells else ""
    if not spec.has_votes:
        return given
    votes = _split(table, given, spec)
    if by_class:
        return votes.assign(annotator=votes["label"], label=headers.take(votes.index))
    return votes


def _yes_or_no(table: Table, name: str) -> pd.Series:
    """Return yes for each mark, and no for each blank in the files that have the column."""
    cells = table[name][table[FILE].isin(files_of(table, name))] if FILE in table else table[name]
    return each(cells, lambda cell: YES_OR_NO[bool(cell) and amount(cell) != 0])


def _people(table: Table, name: str, rows: pd.Index) -> pd.Series:
    """Return these rows' annotators. In a file that names none, it is the file's name."""
    names = table[name].iloc[rows].str.strip()
    if FILE in table and (names == "").any():
        files = table[FILE].iloc[rows]
        names = names.where(files.isin(files_of(table, name)), files)
    return required(table, names, name)


def _counted(table: Table, spec: ImportSpec, columns: Mapping[str, str]) -> dict[str, pd.Series]:
    """Return a cell for each counted vote. Under a question, a count is of the yes votes."""
    counts = {columns[name] or "yes": table.amounts(name) for name in sorted(columns)}
    is_share = any((own % 1).any() for own in counts.values())
    if is_share or spec.columns_are != "classes":
        if spec.voters in table:
            voters = table.amounts(spec.voters or "").reindex(range(len(table)), fill_value=0)
        elif (spec.voters or "").isdecimal():
            voters = pd.Series(int(spec.voters or 0), range(len(table)))
        else:
            raise InputError(messages.importing.no_voters())
        if is_share:
            counts = {name: (own * voters[own.index]).round() for name, own in counts.items()}
        if spec.columns_are != "classes":
            counts["no"] = voters[next(iter(counts.values())).index] - next(iter(counts.values()))
            if (counts["no"] < 0).any():
                raise InputError(messages.importing.no_voters())
    check_limit("labels", int(sum(own.sum() for own in counts.values())))
    return {
        f"({name})": pd.Series(name, own.index.repeat(own.astype(int)), dtype="str")
        for name, own in counts.items()
    }


def _split(table: Table, given: pd.DataFrame, spec: ImportSpec) -> pd.DataFrame:
    """Return a row for each vote in a cell, named by a list beside it, its place or its prefix."""
    votes, names = (
        each(given[name], lambda cell: entries(cell, spec.joined_by or ""), object)
        for name in ("label", "annotator")
    )
    if is_by_place := spec.annotator == (POSITION,):
        names = votes.map(lambda some: [str(place) for place in range(1, len(some) + 1)])
    is_named = is_by_place or (given["annotator"] != "").any()
    if is_named and len(unequal := given["row"][votes.map(len) != names.map(len)]):
        raise InputError(
            f"{place_of(table, unequal.iloc[0])} does not have one name for each of its votes."
        )
    check_limit("labels", int(votes.map(len).sum()))
    split = given.assign(label=votes, annotator=names if is_named else "")
    split = split.explode(["label", "annotator"] if is_named else "label").dropna()
    split = split.astype({"label": "str", "annotator": "str"})
    if len(split) and not is_named and all(map(NAMED_VOTE.fullmatch, split["label"].unique())):
        split[["annotator", "label"]] = split["label"].str.extract(f"^{NAMED_VOTE.pattern}$")
    return split[split["label"] != ""]


def tally(*columns: pd.Series) -> Counter[str]:
    counts: Counter[str] = Counter()
    for cells in columns:
        counts.update(cells.value_counts().to_dict())
    counts.pop("", None)
    return counts


def _new_names(spec: ImportSpec) -> dict[str, str]:
    """Return the new name of each renamed class by its key, or "" where it means no label."""
    new = {key(old): name for old, name in (spec.rename or {}).items()}
    return new | dict.fromkeys(map(key, spec.names("missing")), "")


def class_cleaner(spec: ImportSpec) -> Callable[[str], str]:
    """Return a function that renames a cell's classes, and writes several as a JSON list."""
    new, are_several = _new_names(spec), spec.is_multi_label
    joiner = (spec.joined_by or "") if are_several else ""

    def clean(cell: str) -> str:
        if not cell or new.get(key(cell)) == "":
            return ""
        parts = [cell] if key(cell) in new else entries(cell, joiner)
        names = [name for part in parts if (name := new.get(key(part), part)).strip()]
        is_list = (are_several and (names or not parts)) or len(names) > 1
        return json.dumps(names, ensure_ascii=False) if is_list else "".join(names)

    return clean


def cleaned(answers: Answers, spec: ImportSpec) -> Answers:
    """Apply the spec's new names for classes and annotators, and note what that changed."""
    new, are_several = _new_names(spec), spec.is_multi_label
    counts = answers.tally()
    notes = [
        messages.importing.renamed(old=cell, new=new[key(cell)], count=count)
        for cell, count in (counts.items() if new else ())
        if key(cell) in new
    ][:20]
    if counts[NO_CHOICE] and not are_several:
        notes.append(f"Took {counted(counts[NO_CHOICE], 'answer')} with no class as no label.")
    answers = replace(answers.changed(class_cleaner(spec)), notes=[*answers.notes, *notes])
    if not (people := {key(old): name for old, name in (spec.rename_annotators or {}).items()}):
        return answers
    who = each(answers.annotators, lambda name: people.get(key(name or SOLE_ANNOTATOR), name))
    is_left_out = each(answers.annotators, lambda name: people.get(key(name)) == "", bool)
    cells = {**answers.cells, "label": answers.cells["label"].mask(is_left_out, "")}
    order = [people.get(key(name), name) for name in answers.order]
    return replace(answers, annotators=who, cells=cells, order=order)


def by_label(answers: Answers, spec: ImportSpec) -> Iterator[tuple[str, Answers, ImportSpec]]:
    """Yield the answers as they are or, for multi-label data, as yes or no for each label."""
    if not spec.is_multi_label:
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
