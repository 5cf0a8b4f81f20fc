"""Reading an update as the first import was read, as far as the new file allows."""

from typing import Any

from noisyag_core.data.dataset import Dataset
from noisyag_core.importing.infer import SINGLE_ROLES, Hints, locate
from noisyag_core.importing.table import ROLE_NAMES, Table


def roles_of(earlier: Dataset | None) -> dict[str, Any]:
    """The roles that the earlier version gave, so that no guess changes from week to week."""
    columns = earlier.columns if earlier else {}
    names = {role: [name for name in columns if columns[name] == role] for role in ROLE_NAMES}
    return {role: found[0] for role, found in names.items() if len(found) == 1}


def options_of(earlier: Dataset | None) -> dict[str, Any]:
    """The earlier options, without those that the dataset holds and that may have changed since."""
    if earlier is None:
        return {}
    held = ("models", "ordered", "gold_is")
    options = {name: value for name, value in earlier.import_options.items() if name not in held}
    return options | ({"models": list(earlier.models)} if earlier.models else {})


def options_for(table: Table, earlier: Dataset) -> dict[str, Any]:
    """The earlier options and roles, without those that this table's columns rule out."""
    tool = table.tool
    guessed = {
        role: name
        for role, name in roles_of(earlier).items()
        if not tool.answers or role == "text" or name in tool.answers
    }
    options = {**guessed, **options_of(earlier)}
    for role in options.keys() & SINGLE_ROLES:
        if options[role] and not locate(table, [options[role]])[0]:
            del options[role]
    if "returned" in tool.roles and len(table.filled[tool.roles["returned"]]) == len(table):
        options.pop("item", None)
    if labels := [name for name in locate(table, options.pop("labels", ())) if name]:
        options["labels"] = labels
        options.pop("label", None)
    names_annotators = not table.by_key().keys().isdisjoint(ROLE_NAMES["annotator"])
    if tool.answers or (names_annotators and not labels and "label" in table.by_key()):
        options.pop("layout", None)
        if options.get("annotator") == "" and (tool.answers or not earlier.slices.columns.size):
            del options["annotator"]
    return options


def hints_from(earlier: Dataset | None) -> Hints:
    if earlier is None:
        return Hints()
    is_plain = not earlier.parent and earlier.import_options.get("layout", "wide") == "wide"
    return Hints(
        classes=earlier.classes * is_plain,
        annotators={name for name, role in earlier.columns.items() if role == "labels"},
        unused={*earlier.slices, *earlier.annotation_slices},
    )
