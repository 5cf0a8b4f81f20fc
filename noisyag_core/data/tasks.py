"""Items as tasks for a labelling tool.

A tool gives each task an id of its own. So a task carries our id as `item`, and the dataset's name
as `noisyag`, in fields that the tool keeps. The readers know a returning task by the second.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.wording import listed, quoted
from noisyag_core.workspace.exports import to_csv

CSV, LABEL_STUDIO = "csv", "label-studio"
Task = dict[str, Any]


@dataclass(frozen=True)
class Tool:
    """A labelling tool's file format.

    `task` makes one task from the dataset, a text and the fields that identify its item.
    """

    title: str
    suffix: str
    task: Callable[[Dataset, str, Task], Task]


def _label_studio(dataset: Dataset, text: str, identity: Task) -> Task:
    """Make a task that has the text under the imported column's name too, as its project asks."""
    names = ["text", *(name for name, role in dataset.columns.items() if role == "text")]
    return {"data": {**dict.fromkeys(names, text), **identity}}


def _prodigy(dataset: Dataset, text: str, identity: Task) -> Task:
    options = [{"id": name, "text": name} for name in dataset.classes]
    return {"text": text, "options": options, "meta": identity}


def _doccano(dataset: Dataset, text: str, identity: Task) -> Task:
    """Make a task with an empty `label`, without which doccano's importer reports an error."""
    return {"text": text, "label": [], **identity}


TOOLS = {
    LABEL_STUDIO: Tool("Label Studio", ".json", _label_studio),
    "prodigy": Tool("Prodigy", ".jsonl", _prodigy),
    "doccano": Tool("doccano", ".jsonl", _doccano),
}
FORMATS = (CSV, *TOOLS)


def check_format(dataset: Dataset, name: str) -> None:
    if name not in FORMATS:
        raise InputError(f"There is no format {quoted(name)}. Use one of {listed(FORMATS)}.")
    if name in TOOLS:
        need_texts(dataset, f"A file for {TOOLS[name].title}")


def to_tasks(dataset: Dataset, items: pd.DataFrame, name: str) -> bytes:
    """Return the file in the format `name`. It shows no label, which would sway the next."""
    check_format(dataset, name)
    if name == CSV:
        return to_csv(items[["item", "text"]])
    tasks = [
        TOOLS[name].task(dataset, text, {"item": item, "noisyag": dataset.name})
        for item, text in zip(items["item"], items["text"], strict=True)
    ]
    lines = [json.dumps(task) for task in tasks]  # In ASCII, since doccano guesses the encoding.
    content = "[\n" + ",\n".join(lines) + "\n]" if name == LABEL_STUDIO else "\n".join(lines)
    return f"{content}\n".encode()


def labelling_interface(dataset: Dataset) -> str:
    """Return the XML that sets up a Label Studio project with the dataset's classes."""
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Text", name="text", value="$text")
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="text", choice="single")
    for name in dataset.classes:
        ElementTree.SubElement(choices, "Choice", value=name)
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode")
