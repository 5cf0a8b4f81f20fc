"""Of adding a model's predictions to a dataset."""

from collections.abc import Sequence

from noisyag_core.notes import Note
from noisyag_core.wording import counted, listed, quoted


def added(model: str, answered: int, items: int, is_replaced: bool) -> str:
    replaced = " They replace its earlier answers." if is_replaced else ""
    return f"{quoted(model)} answered {answered:,} of the {counted(items, 'item')}.{replaced}"


def name_of_a_person(name: str) -> Note:
    return Note(
        f"{quoted(name)} is a person's name here.",
        terminal="Give the model another, with --name.",
        page="Type another under “The model's name”.",
        python="Give the model another, with name=.",
    )


def several_models(names: Sequence[str]) -> str:
    return (
        f"The file holds the models {listed(names)}, so one name does not fit. Give none, or the "
        "name of the one column to add."
    )


def other_texts(ids: int, dataset: str) -> str:
    return (
        f"The file gives {counted(ids, 'known id')} a text that no item of {quoted(dataset)} has, "
        "so nothing was added. Check that it is for this version. If the texts were only cut or "
        "cleaned for the model, leave their column out."
    )


def numbered_otherwise(theirs: int, ours: int) -> str:
    return (
        f"The file's ids start at {theirs:,} and would all fit if they started at {ours:,}, so its "
        "rows may be off by one. Nothing was added. Give the file the items' own ids, or add a "
        "column of their texts."
    )


def no_ids(dataset: str, column: str) -> str:
    return (
        f"{quoted(dataset)} was added without ids, so the column {quoted(column)} may count other "
        "rows. Add a column of the texts, or name it `item` if it holds our tables' numbers."
    )
