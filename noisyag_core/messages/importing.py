"""Of imports. A remedy is a field of the spec: a flag, a page's control or an argument."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from noisyag_core.messages.machine import command_line
from noisyag_core.notes import Note, Voice, said
from noisyag_core.wording import counted, figure, listed, quoted

CONTROLS = {
    "item": "Item id",
    "text": "Text",
    "gold": "Gold",
    "labels": "Labels",
    "annotator": "Annotator",
    "question": "Question",
    "columns_are": "Label columns are",
    "cells_hold": "A cell holds",
    "joined_by": "Joined by",
    "voters": "Number of voters",
    "missing": "No label",
    "rename": "Rename or merge a class",
    "classes": "Classes in order",
    "ordered": "The classes are a scale",
    "class_shares": "True class shares",
    "rename_annotators": "Rename or merge an annotator",
    "models": "Models",
    "gold_by": "Gold by",
    "gold_is": "Gold was chosen",
    "weights": "Sampling weights",
    "held_out_is_gold": "Their labels are gold",
    "time": "Time",
    "dates": "Order of dates",
    "sheet": "Sheet",
    "header": "The first row is a header",
    "header_rows": "Rows of the header",
    "skip_rows": "Rows to skip",
    "separator": "Separator",
    "encoding": "Encoding",
}
_VOICES: tuple[Voice, ...] = ("terminal", "page", "python")
COLUMNS_ARE = {
    "annotators": "A column for each annotator",
    "questions": "A column for each question",
    "annotator-question": "Columns named by annotator, then question",
    "question-annotator": "Columns named by question, then annotator",
    "classes": "A column for each class",
    "items": "A column for each item",
    "slots": "Columns whose names mean nothing",
}
_CELLS_HOLD = {
    "labels": "Several labels may apply, and each becomes a yes-or-no question.",
    "votes": "A cell lists several people's votes.",
    "count": "A cell counts votes.",
}


def flags(options: Mapping[str, Any]) -> list[str]:
    """The words of a command that set these fields."""
    words: list[str] = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool):
            words.append(flag if value else f"--no-{flag[2:]}")
            continue
        if isinstance(value, list):
            parts = map(str, value)
            value = ",".join('"' + v.replace('"', '""') + '"' if "," in v else v for v in parts)
        for one in (
            [f"{old}={new}" for old, new in value.items()]
            if isinstance(value, dict) and value
            else [value or ""]
        ):
            words += [f"{flag}={one}"] if one.startswith("-") else [flag, one]
    return words


def spelled(options: Mapping[str, Any], voice: Voice) -> str:
    """`...` stands for a value that is the user's to choose."""
    (name, value), *_ = options.items()
    if voice == "python":
        return f"`{name}`" if value is ... else ", ".join(f"{n}={v!r}" for n, v in options.items())
    if voice == "page":
        control = f"“{CONTROLS.get(name, name)}”"
        if value is ... or isinstance(value, bool):
            return control
        return f"{control} with {listed([value] if isinstance(value, str) else value) or 'nothing'}"
    if value is ...:
        return "--" + name.replace("_", "-")
    return "`" + " ".join(command_line([word]) if word else '""' for word in flags(options)) + "`"


def _remedied(cause: str, remedy: str, **options: Any) -> Note:
    """Each `{}` of the remedy is one of the options."""
    parts = ([spelled({n: v}, voice) for n, v in options.items()] for voice in _VOICES)
    return Note(cause, *(remedy.format(*words) for words in parts))


def outcome(content: Mapping[str, Any]) -> str:
    parts = [counted(content[f"{noun}s"], noun) for noun in ("item", "annotator", "label")]
    parts.append(counted(len(content["classes"]), "class", "classes"))
    if content["questions"]:
        parts.append(counted(len(content["questions"]), "question"))
    if content["alpha"] is not None:
        parts.append(f"α {figure(content['alpha'], 2)}")
    return ", ".join(parts) + (f", in {content['rows']:,} of the rows" if content["rows"] else "")


def question(cause: str, choices: Sequence[Any]) -> Note:
    def asked(voice: Voice) -> str:
        ways = (
            f"({n}) {about} {f'That gives {outcome(found)}. ' if found else ''}"
            f"Pass {spelled(options, voice)}."
            for n, (about, options, found) in enumerate(choices, 1)
        )
        return " ".join([said(cause, voice), *(ways if voice != "page" else ())])

    return Note("", *map(asked, _VOICES))


def within(place: str, note: str) -> Note:
    return Note(f"In {place}:", *(said(note, voice) for voice in _VOICES))


def reading(labels: Sequence[str], columns_are: str, cells_hold: str, **keys: Any) -> str:
    is_plain = columns_are == "slots" or (columns_are == "questions" and len(labels) == 1)
    title = "The labels" if is_plain else COLUMNS_ARE[columns_are]
    parts = [f"{title}: {listed(labels, 4) or 'none'}.", _CELLS_HOLD.get(cells_hold, "")]
    if columns_are == "slots" and not keys["annotator"] and cells_hold == "label":
        parts.append("Each is an unnamed person's vote.")
    for role, names in keys.items():
        if names:
            names = [names] if isinstance(names, str) else names
            place = "the file" if names == ["(file)"] else f"in {listed(names, 4)}"
            parts.append(f"The {role} is {place}.")
    if not (keys["item"] or keys["annotator"] or columns_are == "items"):
        parts.append("Each row is an item.")
    return " ".join(filter(None, parts))


def loses_labels(count: int) -> str:
    return (
        f"An item comes again with the same annotator, which would lose {counted(count, 'label')}."
    )


def all_differ(classes: int) -> str:
    return f"Nearly all labels differ ({classes:,} classes), as free text or measurements would."


def at_chance(alpha: float) -> str:
    return (
        f"The annotators agree no better than chance (α {alpha:.2f}), so they may not be answering "
        "one question about the same items."
    )


def texts_in_doubt(texts: Sequence[str], ids: Sequence[str]) -> str:
    about_texts = f"Several columns could hold the text: {listed(texts)}. " if texts else ""
    return (about_texts + (f"{listed(ids)} could hold your own ids." if ids else "")).strip()


def texts_and_ids(text: Sequence[str] = (), item: Sequence[str] | None = None) -> str:
    sentences = [f"An item shows {listed(text)}."] if text else []
    if item is not None:
        sentences.append(f"The ids are in {listed(item)}." if item else "The items are numbered.")
    return " ".join(sentences)


def vocabularies(pairs: Mapping[str, str], of_gold: bool) -> str:
    if of_gold:
        return "The gold shares no class with the labels, so every label would count as wrong."
    old, new = next(iter(pairs.items()))
    return f"Some annotators write {quoted(old)} and others {quoted(new)}, but none writes both."


def vocabulary(rename: Mapping[str, str] | None = None, gold: object = None) -> str:
    if not rename:
        return "They are different classes." if gold is None else "The column is no gold."
    return " ".join(f"{quoted(old)} is {quoted(new)}." for old, new in rename.items())


def several(leave_out: bool) -> str:
    return "Leave those cells out." if leave_out else _CELLS_HOLD["labels"]


def table(name: str) -> str:
    return "Read them all, as so many files." if name == "(all)" else f"Read {quoted(name)}."


def header_in_doubt(cells: Sequence[str]) -> str:
    return f"The first row, {listed(cells)}, looks like the rows below it."


def header(has: bool) -> str:
    return "It names the columns." if has else "It is data, and the file has no header."


def headings(row: int, cells: Sequence[str]) -> str:
    return f"Row {row}, with {listed(cells)}, is unlike the rows below it."


def heading(header_rows: object = None, skip_rows: Sequence[int] = (), header: bool = False) -> str:
    if header:
        return "It is data."
    joined = "It names the columns, with the row above it. " if header_rows else ""
    return (joined + (f"Leave out {_rows(skip_rows)}." if skip_rows else "")).strip()


def no_header_row(rows: Sequence[int], most: int) -> Note:
    cause = f"The header cannot be {_rows(rows)}: it must be among the first {most} filled rows."
    return _remedied(cause, "Check {}.", header_rows=...)


def _rows(numbers: Sequence[int]) -> str:
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(map(str, numbers))}"


def date_in_doubt(column: str, date: str) -> str:
    return (
        f"The column {quoted(column)} has the date {quoted(date)}, which can be read in two ways."
    )


def numbered_in_doubt(columns: Sequence[str]) -> str:
    return f"{listed(columns)} may be two items, or one pair with two questions."


def numbered(are_items: bool) -> str:
    return "They are two items." if are_items else "They are one pair."


def took(column: str, role: str) -> str:
    return f"Took the column {quoted(column)} as the {role}."


def unused(columns: Sequence[str], count: int) -> str:
    kept = "The first 100 are" if count > 100 else "They are"
    return f"Did not use these columns: {listed(columns)}. {kept} kept to slice the data by."


def no_annotator(column: str, why: str) -> Note:
    reason = "numbers the rows in batches" if why == "batches" else "is the majority of the others"
    cause = f"The column {quoted(column)} {reason}, so it is no annotator."
    return _remedied(cause, "If it is one, list it in {}.", labels=...)


def left_out_rows(rows: Sequence[int], kind: str) -> Note:
    reason = {"header": "a repeat of the header", "as asked": kind}.get(kind, f"{kind}, not data")
    cause = f"Left out {_rows(rows)}: {reason}."
    return _remedied(cause, "To keep every row, use {}.", skip_rows=[])


def dropped(count: int, what: str) -> str:
    return f"Dropped {counted(count, what)}."


def repeats(count: int, differing: int, timed: bool) -> str:
    return (
        f"Dropped {counted(count, 'repeated row')}, {differing:,} with another label: an "
        f"annotator's {'latest' if timed else 'last'} label for an item counts."
    )


def renamed(old: str, new: str, count: int) -> str:
    return (
        f"Read {counted(count, 'cell')} of {quoted(old)} as {quoted(new) if new else 'no label'}."
    )


def gold_votes(by: str | None, torn: int) -> Note:
    cause = (
        f"{f'The labels of {quoted(by)}' if by else 'Starred labels'} are gold, and do not vote."
    )
    cause += f" They disagree on {counted(torn, 'item')}, which got none." if torn else ""
    return _remedied(cause, "To let them vote, use {}.", gold=[])


def control_questions() -> Note:
    cause = "Test questions and stars are picked for being clear, so they measure no error rate."
    return _remedied(cause, "If they were drawn at random, use {}.", gold_is="random")


def sessions(count: int) -> Note:
    cause = f"Joined {count} sessions that differ only in their dataset or their starting time."
    return _remedied(cause, "To keep them apart, use {}.", annotator="_session_id")


def verdicts() -> Note:
    cause = "Each task asks whether a text has a label, so the classes are accept and reject."
    return _remedied(cause, "For a dataset on each label, use {}.", question="asked")


def no_times(cause: str) -> Note:
    return _remedied(f"The labels have no times yet. {cause}", "Say which with {}.", dates=...)


def held_out_is_no_gold() -> Note:
    cause = "The dev or test labels are not named gold, so a score on them is agreement with them."
    return _remedied(cause, "If they are right, use {}.", held_out_is_gold=True)


def absent_questions(names: Sequence[str]) -> str:
    return f"Left as they were, since the file lacks them: {listed(names)}."


def files_apart() -> Note:
    cause = "No item has labels from two of the files."
    return _remedied(cause, "If they are one annotator's, use {}.", annotator=[])


def texts_under_two_ids(count: int) -> Note:
    cause = f"{count:,} texts occur under two ids or more, as when projects are joined."
    return _remedied(cause, "To join them by their text, use {}.", item=[])


def never_outvoted(name: str) -> Note:
    cause = f"{quoted(name)} always sides with the majority of the others, and may be derived."
    return _remedied(cause, "If so, leave it out with {}.", rename_annotators={name: ""})


def no_label(names: list[str], count: int) -> Note:
    cause = f"Took {listed(names)} as a class, in {counted(count, 'cell')}."
    return _remedied(cause, "If that means no label, use {}.", missing=names)


def _with_counts(strays: Sequence[Any]) -> str:
    shown = ", ".join(f"{quoted(name)} ({count:,})" for name, count in strays[:5])
    return f"{shown} and more" if len(strays) > 5 else shown


def strays(strays: Sequence[Any]) -> Note:
    cause = f"These classes occur once, or only from models: {_with_counts(strays)}."
    return _remedied(cause, "If one is no class, use {} or {}.", missing=..., rename=...)


def left_out_strays(strays: Sequence[Any]) -> Note:
    cause = f"Left out the models' answers that are no class: {_with_counts(strays)}."
    return _remedied(cause, "To count one as a class, use {}.", rename=...)


def unlisted(strays: Sequence[Any]) -> Note:
    cause = f"Some labels are none of the listed classes: {_with_counts(strays)}."
    return _remedied(
        cause, "Add them to {}, or use {} or {}.", classes=..., rename=..., missing=...
    )


def no_scale(strays: Sequence[Any]) -> Note:
    cause = f"The classes are a scale, but {_with_counts(strays)} cannot be sorted as numbers."
    return _remedied(cause, "List them in their order in {}, or use {}.", classes=..., missing=...)


def free_text() -> str:
    return "The labels look like free text. Choose a column of class names, or list the classes."


def bad_option(option: str, problem: str) -> Note:
    return _remedied("", f"{{}} cannot be used so: {re.sub('[{}]', '', problem)}.", **{option: ...})


def label_and_labels() -> Note:
    return _remedied("The labels are named twice.", "Give {} or {}.", label=..., labels=...)


def no_labels(columns: Sequence[str]) -> Note:
    cause = f"The data holds no label and no gold, as far as {listed(columns)} show."
    return _remedied(cause, "Name their columns with {} or {}.", labels=..., gold=...)


def no_texts(columns: Sequence[str]) -> Note:
    return _remedied(f"None of {listed(columns)} holds texts.", "Name one with {}.", text=...)


def no_item() -> Note:
    return _remedied("No column says which item a label is for.", "Name it with {}.", item=...)


def no_model(name: str, annotators: Sequence[str]) -> Note:
    cause = f"No annotator is named {quoted(name)}, only {listed(annotators, 20)}."
    return _remedied(cause, "Change {}.", models=...)


def no_grid(column: str) -> Note:
    cause = f"The name {quoted(column)} does not have two parts, as ana_spam has."
    return _remedied(cause, "Change {} or {}.", columns_are=..., labels=...)


def one_class_column() -> Note:
    return _remedied("This needs a column for each class.", "List them in {}.", labels=...)


def no_voters() -> Note:
    cause = "Shares, and counts of yes votes, need the number of voters, which no count may pass."
    return _remedied(cause, "Give it, or its column, in {}.", voters=...)


def clash(place: str, item: str, role: str, cell: str) -> Note:
    cause = f"{place} repeats the id {quoted(item)} with a second {role}: {quoted(cell)}."
    return _remedied(cause, "Make its rows agree, or change {}.", item=...)


def binary() -> Note:
    cause = "The file is binary, not text. Use CSV, TSV, Excel, Parquet, JSON or JSON Lines."
    return _remedied(cause, "If it was saved as Unicode text, use {}.", encoding="utf-16")


def bad_separator(separator: str) -> Note:
    cause = f"{quoted(separator)} cannot separate cells."
    return _remedied(cause, "Give {} one character, or tab.", separator=...)


def no_encoding(name: str) -> Note:
    cause = f"{quoted(name)} is no text encoding."
    return _remedied(cause, "Give {} a name such as cp1252, utf-16 or gb18030.", encoding=...)


def other_encoding(name: str) -> Note:
    remedy = "Name its encoding in {}: cp1252 for Excel on Windows, or utf-16 for Unicode text."
    return _remedied(f"The file is not {name.upper()} text.", remedy, encoding=...)
