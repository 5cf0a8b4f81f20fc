"""What an import says. A remedy is a field of the spec: a flag, a page's control or an argument."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

from noisyag_core.messages.machine import command_line
from noisyag_core.notes import Note, Voice, said, verdict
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
    "quote": "Quote",
    "stray_quotes": "Quotes that join rows are stray",
    "plain": "Ignore the tool's conventions",
    "split": "Split",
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
CELLS_HOLD = {
    "label": "A cell is one label",
    "labels": "Several labels may apply, and each becomes a yes-or-no question",
    "votes": "A cell lists several people's votes",
    "lists": "A cell lists several people's labels, and each label becomes a yes-or-no question",
    "count": "A cell counts votes",
    "mark": "A mark is yes, and a blank is no",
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


class Outcome(TypedDict):
    """What a reading gives. `rows` is set where only so many of the file's rows were read."""

    items: int
    labels: int
    annotators: int
    classes: list[str]
    questions: list[str]
    alpha: float | None
    first_items: list[dict[str, str]]
    rows: int | None


def outcome(found: Outcome) -> str:
    parts = [
        counted(found["items"], "item"),
        counted(found["annotators"], "annotator"),
        counted(found["labels"], "label"),
        counted(len(found["classes"]), "class", "classes"),
    ]
    if found["questions"]:
        parts.append(counted(len(found["questions"]), "question"))
    if found["alpha"] is not None:
        parts.append(f"α {figure(found['alpha'], 2)}")
    return ", ".join(parts) + (f", in {found['rows']:,} of the rows" if found["rows"] else "")


def question(cause: str, choices: Sequence[tuple[str, Mapping[str, Any], Outcome | None]]) -> Note:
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


def label_columns(labels: Sequence[str], columns_are: str) -> str:
    if len(labels) < 2:
        return f"The labels are in {listed(labels)}" if labels else "There are no labels"
    return f"{COLUMNS_ARE[columns_are]}: {listed(labels, 4)}"


def loses_labels(count: int) -> str:
    return (
        f"An item comes again with the same annotator, which would lose {counted(count, 'label')}."
    )


def all_differ(classes: int) -> str:
    return f"Nearly all labels differ ({classes:,} classes), as free text or measurements would."


@verdict
def at_chance(alpha: float) -> str:
    return (
        f"The annotators agree no better than chance (α {alpha:.2f}), so they may not be answering "
        "one question about the same items."
    )


def vocabularies(pairs: Mapping[str, str], of_gold: bool) -> str:
    if of_gold:
        return "The gold shares no class with the labels, so every label would count as wrong."
    old, new = next(iter(pairs.items()))
    return f"{quoted(old)} and {quoted(new)} fall on the same items, but nobody uses both."


def table(name: str) -> str:
    return "Read them all, as so many files." if name == "(all)" else f"Read {quoted(name)}."


def sheet(name: str) -> Note:
    return _remedied(f"Read the sheet {quoted(name)}.", "For another, use {}.", sheet=...)


def no_tables(names: Iterable[str]) -> str:
    return f"Left out the files {listed(names)}. To read one, add it by itself."


def split(column: str) -> Note:
    cause = f"Held out the dev and test rows, by {quoted(column)}."
    return _remedied(cause, "To keep them as items, use {}.", split="")


def open_quote(row: int) -> Note:
    cause = f"Row {row} has a quote that is not closed at the end of its cell."
    remedy = "If the file is whole, double each quote inside a quoted text, or change {}."
    return _remedied(cause, remedy, quote=...)


def too_many_cells(row: int, cells: int, width: int) -> Note:
    cause = f"Row {row} has {cells} cells, but the header has {width}."
    remedy = "Put quotes around any text that holds the separator, or change {} or {}."
    return _remedied(cause, remedy, separator=..., quote=...)


def no_header_row(rows: Sequence[int], most: int) -> Note:
    cause = f"The header cannot be {_rows(rows)}: it must be among the first {most} filled rows."
    return _remedied(cause, "Check {}.", header_rows=...)


def _rows(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - 9:,} more" * (len(numbers) > 9)
    return f"{'rows' if len(numbers) > 1 else 'row'} {', '.join(map(str, numbers[:9]))}{more}"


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


def unused(columns: Sequence[str]) -> str:
    kept = "The first 100 are" if len(columns) > 100 else "They are"
    return f"Did not use these columns: {listed(columns)}. {kept} kept to slice the data by."


def tool_columns(columns: Sequence[str]) -> str:
    return f"Left out the tool's own columns {listed(columns, 3)}. Any can be given a role."


@verdict
def no_annotator(column: str) -> Note:
    cause = f"The column {quoted(column)} is the majority of the others, so it is no annotator."
    return _remedied(cause, "If it is one, list it in {}.", labels=...)


def left_out_rows(rows: Sequence[int], why: str) -> Note:
    if why == "tool":
        return dropped_by_tool(len(rows), "row")
    if why == "title":
        cause = f"Left out {_rows(rows)}: a title above the header."
        return _remedied(cause, "If the table starts there, use {}.", header_rows=[str(rows[0])])
    return _remedied(f"Left out {_rows(rows)}: {why}.", "To keep every row, use {}.", skip_rows=[])


def dropped_by_tool(count: int, what: str) -> Note:
    return _remedied(dropped(count, what), "To read the file as it stands, use {}.", plain=True)


def no_choices(names: Iterable[str]) -> Note:
    cause = f"Skipped {listed(names)}: only people's choices about a whole text are read."
    return _remedied(cause, "To read the file as it stands, use {}.", plain=True)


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


@verdict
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


def no_labels(columns: Sequence[str], texts: Sequence[str]) -> Note:
    cause = f"No labels and no gold were found among the columns {listed(columns, 20)}."
    start = [name for name in columns if name not in texts][-1:] or ["COLUMN"]
    remedy = "Give the columns their roles, starting from {} and {}."
    return _remedied(cause, remedy, text=[*texts] or ..., labels=start)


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
    cause = "The file is binary, or text in an encoding other than UTF-8."
    return _remedied(cause, "Save it as CSV in UTF-8, or name its encoding in {}.", encoding=...)


def no_encoding(name: str) -> Note:
    cause = f"{quoted(name)} is no text encoding."
    return _remedied(cause, "Give {} one of the names that Python knows.", encoding=...)


def other_encoding(tried: str, is_utf16: bool) -> Note:
    """Only a byte-order mark tells an encoding. A wrong one would garble the texts in silence."""
    if is_utf16 and tried != "utf-16":
        return _remedied("The file starts as UTF-16 text does.", "Use {}.", encoding="utf-16")
    remedy = "Save it as UTF-8, or name the encoding that it was saved in with {}."
    return _remedied(f"The file is not {tried.upper()} text.", remedy, encoding=...)
