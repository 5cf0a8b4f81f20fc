"""The dev and test files: texts with gold."""

from collections.abc import Mapping

import pandas as pd

from noisyag_core.errors import InputError
from noisyag_core.importing import cleaning, layouts
from noisyag_core.importing.cells import each
from noisyag_core.importing.infer import Hints, Roles, find_columns, locate
from noisyag_core.importing.spec import Options, checked
from noisyag_core.importing.spread import chosen_classes, class_names
from noisyag_core.importing.table import Table


def read_held_out(
    tables: Mapping[str, Table], main: Roles, given: Options
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The `item`, `text` and `gold` of each dev or test table. Its one label counts as gold."""
    parts, notes = {}, []
    for part, table in tables.items():
        try:
            rows = _with_gold(table, main)
        except InputError as error:
            raise InputError(f"In the {part} data: {error}") from error
        gold = each(rows["gold"], cleaning.cleaner(given))
        if (gold == "").all():
            notes.append(f"Left out the {part} data, which has no gold.")
        else:
            parts[part] = rows[["item", "text"]].assign(gold=gold)
    return parts, notes


def _with_gold(table: Table, main: Roles) -> pd.DataFrame:
    def like_main(*names: str | None) -> str | None:
        return next(filter(None, locate(table, [name for name in names if name])), None)

    columns = main.labels or ()
    gold = like_main(main.gold, "gold", main.label, *columns[: len(columns) == 1], "label")
    if not gold and main.layout == "one-hot" and all(name in table for name in columns):
        gold = "(gold)"
        table = table.having({gold: chosen_classes(table, class_names(columns))})
    said = {"text": like_main(main.text), "gold": gold, "labels": (), "item": "", "annotator": ""}
    roles, _ = find_columns(table, checked(said), Hints())
    if not (roles.text and roles.gold):
        raise InputError("It needs texts and true labels. Name those columns text and gold.")
    layouts.check_class_columns(table, roles)
    numbers = pd.RangeIndex(1, len(table) + 1).astype("str")
    return pd.DataFrame({"item": numbers, "text": table[roles.text], "gold": table[roles.gold]})
