"""Prodigy, as `prodigy db-out` writes it."""

import re
from collections.abc import Iterator

from noisyag_core.data.spelling import key
from noisyag_core.errors import InputError
from noisyag_core.importing.cells import NO_CHOICE, Record, as_text, flatten
from noisyag_core.importing.formats.records import Records
from noisyag_core.importing.table import SOLE_ANNOTATOR, Table
from noisyag_core.importing.tabulate import from_records
from noisyag_core.importing.tools import common
from noisyag_core.wording import listed

_SITTING = re.compile(r"(.*-)?\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d")
"""A session without a name is called after the time at which the server started."""

_OTHER_ANSWERS = ("spans", "relations", "audio_spans", "user_input")
_NOT_DATA = {"answer", "accept", "options", "config", "tokens", "versions", "sessions", "label"}


def wrote_record(task: Record) -> bool:
    return "answer" in task and ("_input_hash" in task or "_task_hash" in task)


def read_records(records: Records) -> Table:
    """A choice gives its option's id. A yes-or-no task on a label gives `accept` or `reject`."""
    tasks = list(records)
    binary = [task for _, task in tasks if "options" not in task and "accept" not in task]
    asked = {as_text(task.get("label")) for task in binary}
    others = [name for name in _OTHER_ANSWERS if any(task.get(name) for _, task in tasks)]
    if others and len(binary) == len(tasks) and asked == {""}:
        raise InputError(
            f"The export's only answers are {listed(others)}. Choices and yes-or-no tasks are read."
        )
    verdicts = len(asked) == 1 or any(_verdict(task) == "reject" for task in binary)
    pairs = {(task.get("_input_hash"), as_text(task.get("label"))) for task in binary}
    by_task = verdicts and len(pairs) > len({text for text, _ in pairs})
    unnamed, ignored = set(), 0

    def rows() -> Iterator[tuple[int, Record]]:
        nonlocal ignored
        for number, task in tasks:
            label = _label(task, verdicts)
            ignored += label is None
            who = as_text(task.get("_annotator_id") or task.get("_session_id") or SOLE_ANNOTATOR)
            if _SITTING.fullmatch(who):
                unnamed.add(who)
            data = {k: v for k, v in task.items() if k not in _NOT_DATA and k[:1] != "_"}
            hashes = [task[name] for name in ("_input_hash", "_task_hash") if name in task]
            yield (
                number,
                {
                    "_task_hash" if by_task else "_input_hash": hashes[-by_task],
                    **flatten({k: v for k, v in data.items() if k not in _OTHER_ANSWERS}),
                    **({"asked": task.get("label")} if verdicts and len(asked) > 1 else {}),
                    "_annotator_id": SOLE_ANNOTATOR if who in unnamed else who,
                    "_timestamp": task.get("_timestamp"),
                    "label": label,
                },
            )

    table = from_records(rows())
    table = table.noting(
        common.dropped(ignored, "ignored or rejected answer"),
        f"Skipped {listed(others)}: only choices and yes-or-no tasks are read." * bool(others),
        f"Took {len(unnamed)} sessions as one annotator: they are named after their starting "
        "times, and not after people." * (len(unnamed) > 1),
        "Each task asks whether a text has a label, so the classes are accept and reject. Pass "
        "`--question asked` for a dataset on each label." * (verdicts and len(asked) > 1),
    )
    return common.with_tool(
        table,
        ["label"],
        item="_task_hash" if by_task else "_input_hash",
        annotator="_annotator_id",
        time="_timestamp",
    )


def _verdict(task: Record) -> str:
    return key(as_text(task.get("answer")))


def _label(task: Record, verdicts: bool) -> object:
    verdict = _verdict(task)
    if "options" in task or "accept" in task:
        return task.get("accept") or NO_CHOICE if verdict == "accept" else None
    if verdicts:
        return verdict if verdict in ("accept", "reject") else None
    return task.get("label") if verdict == "accept" else None
