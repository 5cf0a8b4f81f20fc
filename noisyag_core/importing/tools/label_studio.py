"""Label Studio: JSON, JSON-MIN and CSV, as `label_studio_sdk.converter` writes them."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import Record, as_json, as_text, each, flatten
from noisyag_core.importing.formats.records import Records, spread_objects
from noisyag_core.importing.spec import ImportSpec
from noisyag_core.importing.table import SOLE_ANNOTATOR, Table, from_records
from noisyag_core.importing.tools.common import as_export, dropped, skipped
from noisyag_core.wording import quoted

_KINDS = ("choices", "taxonomy", "rating", "number", "selected")
_ROLES = {
    "item": "id",
    "annotator": "annotator",
    "time": "created_at",
    "revised": "updated_at",
    "seconds": "lead_time",
}
_STAR = "(ground truth)"
_DATA = "_data_"
"""Label Studio puts this before a field of the task that has an answer's name."""

_LEVEL = " > "


def wrote_record(task: Record) -> bool:
    annotations = task.get("annotations", task.get("completions"))
    return isinstance(task.get("data"), dict) and isinstance(annotations, list)


def read_records(records: Records) -> Table:
    tasks = [
        (n, task, task.get("annotations") or task.get("completions", [])) for n, task in records
    ]
    results = [r for _, _, given in tasks for a in given for r in a.get("result") or ()]
    kinds = {r["from_name"]: _kind(r["value"]) for r in results if "from_name" in r}
    answers = [name for name, kind in kinds.items() if kind]
    others = {r["from_name"]: r.get("type") for r in results if kinds.get(r.get("from_name")) == ""}
    if others and not answers:
        named = ", ".join(f"{quoted(name)} ({kind})" for name, kind in list(others.items())[:8])
        raise InputError(
            f"The export's only answers are {named}. Choices, taxonomies, ratings and comparisons "
            "are read where they are about the whole text, and not about a span or region of it."
        )
    taken = set(map(key, [*answers, *_ROLES.values()]))
    tally: Counter[str] = Counter()

    def rows() -> Iterator[tuple[int, Record]]:
        for number, task, annotations in tasks:
            kept = [a for a in annotations if not (a.get("was_cancelled") or a.get("skipped"))]
            tally.update(cancelled=len(annotations) - len(kept), kept=len(kept))
            tally.update(predicted=len(task.get("predictions") or ()))
            data = {_DATA * (key(k) in taken) + k: v for k, v in flatten(task["data"]).items()}
            for annotation in kept or [{}]:
                yield number, {"id": task.get("id", number), **data, **_annotation(annotation)}

    table = _short_paths(from_records(rows()), [n for n in answers if kinds[n] == "taxonomy"])
    stars = len(table.filled[_STAR])
    if stars in (0, tally["kept"]):
        table = table.without([_STAR])
    if 0 < stars == tally["kept"]:
        table = table.noting(
            "Every annotation is starred, as Label Studio does with imported ones, so none is gold."
        )
    table = table.noting(
        *dropped(tally["cancelled"], "cancelled annotation"),
        *dropped(tally["predicted"], "prediction"),
        *skipped(others),
    )
    return as_export(table, answers, **_ROLES, starred=_STAR)


def _annotation(annotation: Record) -> Record:
    who = annotation.get("completed_by")
    who = who.get("email") or who.get("id") if isinstance(who, dict) else who
    answers: dict[str, list[Any]] = {}
    for result in annotation.get("result") or ():
        if _kind(result.get("value", {})):
            answers.setdefault(result["from_name"], []).extend(_picked(result["value"]))
    return {
        "annotator": SOLE_ANNOTATOR if who is None else who,
        **answers,
        **{name: annotation.get(name) for name in ("created_at", "updated_at", "lead_time")},
        _STAR: "yes" if annotation.get("ground_truth") else None,
    }


def _kind(value: object) -> str:
    """Return the kind of an answer about the whole text, or "" for one about a span or a region."""
    if not isinstance(value, dict) or {"start", "x", "points"} & value.keys():
        return ""
    return next((kind for kind in _KINDS if kind in value), "")


def _picked(value: Record) -> list[str]:
    picked = value[_kind(value)]
    entries = picked if isinstance(picked, list) else [picked]
    return [_LEVEL.join(map(as_text, e)) if isinstance(e, list) else as_text(e) for e in entries]


def _short_paths(table: Table, taxonomies: list[str]) -> Table:
    """Shorten a taxonomy's classes to their last level, unless two paths end alike."""

    def shortened(name: str) -> Any:
        paths = {cell: as_json(cell) or [cell] for cell in table.filled[name].unique()}
        last = {path: path.rpartition(_LEVEL)[2] for some in paths.values() for path in some}
        if len(set(last.values())) < len(last):
            return table.filled[name]
        return each(table.filled[name], lambda cell: as_text([last[p] for p in paths[cell]]))

    return table.having({name: shortened(name) for name in taxonomies if name in table})


def wrote_table(columns: Collection[str]) -> bool:
    return {"id", "annotation_id", "annotator"} <= set(columns)


def read_table(table: Table, said: ImportSpec) -> Table:
    """Read CSV or JSON-MIN, in which an answer's column looks like one of the task's data."""
    columns = table.by_key()
    roles = {role: columns.get(name) for role, name in _ROLES.items()}
    table = table.setting_aside({*table} & {"annotation_id", "agreement", "history"})
    table = _with_several_choices(table)
    taxonomies, regions = [], []
    for name in list(table.without([*filter(None, roles.values()), *table.aside])):
        cells = table.filled[name]
        if not cells.str.match(r"[\[{]").any():
            continue
        values = [value for cell in cells.unique()[:1000] for value in _values(cell)]
        if kind := next(filter(None, map(_kind, values)), ""):
            table = table.having({name: each(cells, _answer)})
            if kind == "taxonomy":
                taxonomies.append(name)
        elif values and all("labels" in value or "start" in value for value in values):
            regions.append(name)
        else:
            table = spread_objects(table, name, f"{name}.", as_json)
    table = _short_paths(table.without(regions), taxonomies).noting(*skipped(regions))
    return as_export(table, None, (), **roles)


def _with_several_choices(table: Table) -> Table:
    """Join `NAME.choices` to `NAME`, since JSON-MIN writes several choices as an object."""
    for name in [name for name in table if name.endswith(".choices")]:
        answer, several = name.removesuffix(".choices"), table[name]
        cells = several.where(several != "", table[answer]) if answer in table else several
        table = table.without([name]).having({answer: cells})
    return table


def _values(cell: str) -> list[Record]:
    content = as_json(cell)
    values = content if isinstance(content, list) else [content]
    return [value for value in values if isinstance(value, dict)]


def _answer(cell: str) -> str:
    values = [value for value in _values(cell) if _kind(value)]
    return as_text([entry for value in values for entry in _picked(value)]) if values else cell
