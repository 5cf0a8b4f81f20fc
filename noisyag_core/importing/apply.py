"""Applying a whole spec to a table, which gives a dataset for each question.

No column gets its role here. What is still decided is noted: which spellings are one class, and
which of an annotator's repeated labels counts.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.limits import LIMITS, check_limit
from noisyag_core.data.spelling import in_order, is_number, key, merge_spellings, tidy
from noisyag_core.errors import InputError
from noisyag_core.importing.answers import (
    Answers,
    answers_to,
    by_label,
    cleaned,
    questions_in,
    tally,
)
from noisyag_core.importing.cells import as_list, each
from noisyag_core.importing.items import Items, items_of, required
from noisyag_core.importing.spec import FILE, Choice, ImportSpec, Question
from noisyag_core.importing.table import RETURNED, SOLE_ANNOTATOR, Table, bare
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import stream
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage

_LONGEST_NAME = 60


def datasets_from(
    table: Table, spec: ImportSpec, name: str, held_out: Mapping[str, pd.DataFrame]
) -> list[Dataset]:
    """Return the dataset that a whole spec gives, or one for each question.

    Args:
        held_out: The `text` and `gold` of the `dev` and `test` items.
    """
    if spec.columns_are == "items":
        table, spec = _items_in_rows(table, spec)
    found: list[tuple[str, Items, Answers, ImportSpec]] = []
    questions = questions_in(spec)
    check_limit("questions", len(questions))
    for value, part in _by_question(table, spec.question):
        items = items_of(part, spec)
        for question, columns in questions.items():
            answers = answers_to(part, spec, items, question, columns)
            title = f"{value} {question if len(questions) > 1 else ''}".strip()
            answers = cleaned(answers, spec)
            if title and held_out:
                left_out = "Left out the dev and test data, which name no question."
                answers = replace(answers, notes=[*answers.notes, left_out])
            elif held_out:
                gold = {part: rows["gold"] for part, rows in held_out.items()}
                answers = replace(answers, cells={**answers.cells, **gold})
            for label, own, own_spec in by_label(answers, spec):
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
    """Return the datasets quickly, without the columns that change no label."""
    spec = spec.but(seconds="", revised="", dates=spec.dates or "month-first")
    used = {*spec.roles(), spec.voters, FILE, RETURNED}
    return datasets_from(replace(table.without({*table} - used), vectors={}), spec, "outline", {})


def _by_question(table: Table, column: str | None) -> Iterator[tuple[str, Table]]:
    """Yield each question's rows. A row that names none, as in a file of texts, is in each."""
    if not column:
        yield "", table
        return
    cells = table[column] if FILE in table else required(table, table[column].str.strip(), column)
    codes, names = pd.factorize(cells.map(merge_spellings(tally(cells), "question")[0]))
    check_limit("questions", len(names), f"Check that {quoted(column)} names the questions.")
    for code, name in enumerate(names):
        yield name, table.take(np.flatnonzero((codes == code) | (codes == NONE)))


def _items_in_rows(table: Table, spec: ImportSpec) -> tuple[Table, ImportSpec]:
    """Turn a table with a column for each item into one with a row for each label."""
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


def _dataset(
    name: str,
    items: Items,
    answers: Answers,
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
            notes.append(messages.importing.dropped(count=dropped, what=f"unlabelled {part} item"))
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
        gold_is=spec.gold_is,
        slices=items.slices,
        annotation_slices=details.reset_index(drop=True),
        vectors=items.vectors,
        has_ids=items.has_ids,
        anonymous=anonymous,
        **parts,
    )


def _classes(answers: Answers, spec: ImportSpec, notes: list[str]) -> tuple[str, ...]:
    """Return the classes in order.

    An answer outside the listed classes is left out if a model gave it, and refused if a person
    did.
    """
    counts = answers.tally()
    if several := [cell for cell in counts if as_list(cell)]:
        choices = [Choice(messages.importing.CELLS_HOLD["labels"] + ".", {"cells_hold": "labels"})]
        choices += [Choice("Leave those cells out.", {"missing": several})] * (len(several) < 4)
        raise Question(
            f"This is multi-label data, with cells such as {quoted(several[0])}.", choices
        )
    if not spec.classes and len(counts) > LIMITS["classes"]:
        check_limit("classes", len({*map(key, counts)}), messages.importing.free_text())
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
        commonest = strays.most_common(6)
        if not names or strays.keys() & tally(*people.values()):
            if is_unsorted:
                raise InputError(messages.importing.no_scale(commonest))
            raise InputError(messages.importing.unlisted(commonest))
        notes.append(messages.importing.left_out_strays(commonest))
    return tuple(names)


def _codes(cells: pd.Series, names: Sequence[str]) -> np.ndarray:
    position = {key(name): index for index, name in enumerate(names)}
    return each(cells, lambda cell: position.get(key(cell), NONE), np.int64).to_numpy()


def _annotations(
    items: Items, answers: Answers, labels: np.ndarray, spec: ImportSpec, notes: list[str]
) -> tuple[tuple[str, ...], pd.DataFrame, bool]:
    """Return the annotators, the annotations indexed by table row, and whether they are unnamed."""
    rows, who = answers.rows[labels != NONE], answers.annotators[labels != NONE]
    votes = pd.DataFrame({"row": items.of_row[rows], "annotator": 0}, rows)
    votes["label"] = labels[labels != NONE]
    are_pooled = spec.columns_are == "slots" and spec.is_multi_label
    are_several = spec.has_votes or spec.cells_hold == "count" or votes["row"].duplicated().any()
    if len(votes) and (who == "").all() and are_several and not are_pooled:
        return *_numbered(votes), True
    who = who.mask(who == "", SOLE_ANNOTATOR)
    spelled, merges = merge_spellings(tally(who), "annotator")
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
            notes.append(messages.importing.repeats(int(repeats.sum()), differing, bool(when)))
        votes = votes.iloc[order].drop_duplicates(["row", "annotator"], keep="last")
    return annotators, votes.sort_values(["row", "annotator"]).astype("int64"), False


def _numbered(votes: pd.DataFrame) -> tuple[tuple[str, ...], pd.DataFrame]:
    """Number each item's unnamed votes at random, so that a number stands for no person."""
    votes = votes.sort_values(["row", "label"], kind="stable")
    rows = votes["row"].to_numpy()
    votes = votes.iloc[np.lexsort((stream(0, "counted votes").random(len(rows)), rows))]
    nth = np.arange(len(rows)) - np.searchsorted(rows, rows)
    most = int(nth.max()) + 1
    voters = tuple(f"vote {n:0{len(str(most))}}" for n in range(1, most + 1))
    return voters, votes.assign(annotator=nth).astype("int64")


def _dataset_names(name: str, questions: Sequence[str]) -> list[str]:
    """Return a safe and distinct name, `NAME.QUESTION`, for each question."""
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
