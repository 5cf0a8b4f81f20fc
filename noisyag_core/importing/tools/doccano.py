"""doccano, as its `data_export` writes it: a file for each member, or one with user numbers."""

from collections.abc import Collection, Iterator

from noisyag_core.errors import InputError
from noisyag_core.importing.cells import Record, flatten
from noisyag_core.importing.formats.records import Records
from noisyag_core.importing.table import ROLE_NAMES, Table
from noisyag_core.importing.tabulate import from_records
from noisyag_core.importing.tools import common


def wrote_record(example: Record) -> bool:
    """In early versions, each example lists its annotations with their users."""
    return {"id", "text", "annotations", "annotation_approver"} <= example.keys()


def read_records(records: Records) -> Table:
    def rows() -> Iterator[tuple[int, Record]]:
        for number, example in records:
            labels: dict[object, list[object]] = {}
            for annotation in example["annotations"]:
                if "start_offset" in annotation:
                    raise _spans()
                labels.setdefault(annotation["user"], []).append(annotation["label"])
            data = flatten({name: example.get(name) for name in ("id", "text", "meta")})
            for user, label in labels.items() or [(None, [])]:
                yield number, {**data, "user": user, "label": label}

    return common.with_tool(from_records(rows()), ["label"], item="id", annotator="user")


def wrote_table(columns: Collection[str]) -> bool:
    """The order is fixed: the id, the text, the user's own fields, the labels and the comments."""
    names = list(columns)
    starts = names[:2] in (["id", "text"], ["id", "data"], ["id", "filename"])
    ends = names[-1:] == ["comments"] and (names[-2:-1] == ["label"] or "cats" in names[-3:])
    return starts and ends and set(names).isdisjoint(ROLE_NAMES["annotator"])


def read_table(table: Table) -> Table:
    columns = table.by_key()
    answer = columns.get("cats") or columns["label"]
    if table.filled[answer].str.match(r'\["(\[\\")?\d+\\?", \\?"\d+\\?", \\?"\D').any():
        raise _spans()
    spans = [columns[n] for n in ("label", "entities") if "cats" in columns and n in columns]
    table = table.without([columns["comments"], *spans]).noting(common.skipped(spans, "a span"))
    return common.with_tool(table, [answer], item=columns["id"], text=list(table)[1])


def _spans() -> InputError:
    return InputError("The export's labels are spans. Export a text classification project.")
