"""The ledger of a dataset's review: hand-outs, answers and undos, in a file that only grows.

It names items and classes, and never their positions. So it holds for every version of its dataset,
and can be read without any. `checks` applies it to one.
"""

import json
import os
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.spelling import key, tidy
from noisyag_core.workspace import access, storage

NO_CLASS, OR = "(none)", "|"
"""How an answer is written where no class fits, and what joins several that do."""
How = Literal["measure", "fix", "train", "confirm", "targeted"]
Source = Literal["card", "import", "settlement", "edit"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Draw(_Record):
    """How an item was drawn at random.

    Attributes:
        frame: The name under which the keys of the sampling frame's `size` items are stored.
        left: How many of those items were still free to be drawn.
        prob: The probability with which this item was sampled.
        least_prob: The lowest such probability that any free item had.
    """

    frame: str
    size: int = Field(gt=0)
    left: int = Field(gt=0)
    prob: float = Field(gt=0)
    least_prob: float = Field(gt=0)


class Request(_Record):
    """An item to check, and how it was chosen.

    Attributes:
        key: A hash of the item's id and text. An answer applies to no other text.
        label_when_asked: The item's label in the set under review, at the time of the hand-out.
    """

    item: str
    key: int
    how: How = "targeted"
    label_when_asked: str | None = None
    suggested: str | None = None
    draw: Draw | None = None


class Answer(_Record):
    """A reviewer's answer to a request, whose `item`, `key` and `label_when_asked` it repeats.

    Attributes:
        classes: The classes that fit the text, which may be none. `None` is a skip.
    """

    item: str
    key: int
    text: str
    label_when_asked: str | None
    classes: tuple[str, ...] | None
    handout: str = ""


class _Event(_Record):
    """One line of the ledger. A repeat of an `id` changes nothing.

    Attributes:
        at: The time, in seconds since 1970. No estimate reads it.
        seat: Stands for the browser of a reviewer who gave no name.
    """

    id: str
    at: float = Field(default_factory=time.time)
    reviewer: str = ""
    seat: str = ""


class HandOut(_Event):
    """Items given to a reviewer, in order.

    Attributes:
        labels: The label set under review, in this `version` of the dataset.
        digests: The start of the digest of each version up to that one. It shows which labels
            were there before these items were drawn, even if a version is later replaced.
        features: The features of the ranking that chose the items.
    """

    event: Literal["hand-out"] = "hand-out"
    version: int
    digests: tuple[str, ...] = ()
    labels: str
    goal: str
    place: Literal["sheet", "page"]
    features: str | None = None
    requests: tuple[Request, ...]


class Batch(_Event):
    """Answers that came in together. Their classes are named as in `version`.

    A `settlement` overrules the answers before it. An `edit` changes labels without a look at each
    item, so it holds no checks.
    """

    event: Literal["answers"] = "answers"
    version: int
    source: Source
    answers: tuple[Answer, ...]


class Undo(_Event):
    """Takes back a batch, or its answer for one `key`, or what is still out of a hand-out."""

    event: Literal["undo"] = "undo"
    target: str
    key: int | None = None


Event = HandOut | Batch | Undo
_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])


class Check(NamedTuple):
    """An answer that stands, with the request that it answers, if there was one."""

    answer: Answer
    batch: Batch
    request: Request | None

    @property
    def how(self) -> How:
        return self.request.how if self.request else "targeted"

    @property
    def voice(self) -> tuple[str, str]:
        """Who speaks. An answer replaces any earlier one of the same voice on its item.

        A second look is a voice of its own, whoever takes it, and so are the settlements.
        """
        if self.batch.source == "settlement":
            return "", "settlement"
        second_look = self.answer.handout if self.how == "confirm" else ""
        return key(self.batch.reviewer) or self.batch.seat, second_look


class Selection(NamedTuple):
    """An item's place in the order of choosing, and the event that gave it that place.

    Attributes:
        draw: How the item was drawn, or `None` if it was picked for a reason.
    """

    key: int
    draw: Draw | None
    event: HandOut | Batch


@dataclass(frozen=True, eq=False)
class Ledger:
    """The events in their order, and what stands after the undos.

    Attributes:
        bad_lines: How many lines of the file cannot be read.
        lost: How many lines were once written, and are no longer in the file.
    """

    events: tuple[Event, ...] = ()
    bad_lines: int = 0
    lost: int = 0

    @cached_property
    def undone(self) -> set[tuple[str, int | None]]:
        return {(each.target, each.key) for each in self.events if isinstance(each, Undo)}

    @cached_property
    def hand_outs(self) -> dict[str, HandOut]:
        return {each.id: each for each in self.events if isinstance(each, HandOut)}

    @cached_property
    def batches(self) -> dict[str, list[Check]]:
        """The answers that stand in each batch that has any, the oldest first."""
        requests = {(h.id, r.key): r for h in self.hand_outs.values() for r in h.requests}
        found = defaultdict(list)
        for batch in self.events:
            if isinstance(batch, Batch) and (batch.id, None) not in self.undone:
                for answer in batch.answers:
                    if (batch.id, answer.key) not in self.undone:
                        request = requests.get((answer.handout, answer.key))
                        found[batch.id].append(Check(answer, batch, request))
        return dict(found)

    @cached_property
    def log(self) -> tuple[Check, ...]:
        """The answers and skips that stand, the oldest first. Bulk edits are not among them."""
        return tuple(c for each in self.batches.values() for c in each if c.batch.source != "edit")

    @cached_property
    def edits(self) -> tuple[str, ...]:
        """The ids of the bulk edits that stand, the oldest first."""
        return tuple(name for name, own in self.batches.items() if own[0].batch.source == "edit")

    @cached_property
    def voices(self) -> dict[int, list[Check]]:
        """For each answered item, every voice's latest answer, the oldest first."""
        latest: dict[int, dict[tuple[str, str], Check]] = defaultdict(dict)
        for check in self.log:
            if check.answer.classes is not None:
                latest[check.answer.key].pop(check.voice, None)
                latest[check.answer.key][check.voice] = check
        return {item: [*voices.values()] for item, voices in latest.items()}

    @property
    def checked(self) -> int:
        """How many items have an answer."""
        return len(self.voices)

    @cached_property
    def _returned(self) -> set[tuple[str, int]]:
        return {(each.answer.handout, each.answer.key) for each in self.log}

    @cached_property
    def out(self) -> dict[str, list[Request]]:
        """The requests that await an answer, for each hand-out that has any."""
        waiting = {
            name: [each for each in hand_out.requests if self._awaits(name, each)]
            for name, hand_out in self.hand_outs.items()
            if (name, None) not in self.undone
        }
        return {name: requests for name, requests in waiting.items() if requests}

    def _awaits(self, hand_out: str, request: Request) -> bool:
        answered_elsewhere = request.how != "confirm" and request.key in self.voices
        return (hand_out, request.key) not in self._returned and not answered_elsewhere

    def reached(self, hand_out: HandOut) -> set[int]:
        """The keys that were answered, and the draws that were passed over before the last one.

        So leaving out the hard draws, or sending back only the errors, cannot bias an estimate.
        """
        requests = [each for each in hand_out.requests if each.how != "confirm"]
        answered = {each.key for each in requests if (hand_out.id, each.key) in self._returned}
        draws = [each.key for each in requests if each.draw]
        last = max((place for place, item in enumerate(draws) if item in answered), default=-1)
        return answered.union(draws[: last + 1])

    @cached_property
    def selections(self) -> list[Selection]:
        """Each item once, in the order of choosing, whatever the order of the answers.

        An item that is out, or whose answer was taken back, was kept from the draws meanwhile. If
        it had been drawn itself, they count as if it had been free. If it had been picked for a
        reason, they say nothing of it, and it counts as picked, with no answer.
        """
        found: dict[int, Selection] = {}
        unreached: dict[int, Selection] = {}
        withheld: dict[str, list[Selection]] = {}
        answered = {each.answer.key for each in self.log}
        for event in self.events:
            if isinstance(event, Undo):
                if event.key is None:
                    withheld.pop(event.target, None)
                continue
            new, reached = self._chosen_by(event)
            absent: Counter[str] = Counter()
            if any(selection.draw and selection.key in reached for selection in new):
                for selection in (
                    t for each in withheld.values() for t in each if t.key not in found
                ):
                    if selection.draw:
                        absent[selection.draw.frame] += 1
                    elif selection.key not in answered:
                        unreached.setdefault(selection.key, selection)
            for selection in new:
                if selection.key not in reached:
                    withheld.setdefault(event.id, []).append(selection)
                elif selection.key not in found:
                    draw = selection.draw and _with_more_free(
                        selection.draw, absent[selection.draw.frame]
                    )
                    found[selection.key] = selection._replace(draw=draw)
        return [*found.values(), *(t for t in unreached.values() if t.key not in found)]

    def _chosen_by(self, event: HandOut | Batch) -> tuple[list[Selection], set[int]]:
        """The items that an event took out of the next draws, and those of them that count."""
        if isinstance(event, HandOut):
            requests = [each for each in event.requests if each.how != "confirm"]
            return [Selection(r.key, r.draw, event) for r in requests], self.reached(event)
        if event.source == "edit":
            return [], set()
        standing = {each.answer.key for each in self.batches.get(event.id, ())}
        answers = [each for each in event.answers if each.key in standing or not each.handout]
        return [Selection(each.key, None, event) for each in answers], standing

    def spelled(self, reviewer: str | None) -> str:
        """A reviewer's name as it was first written, whatever its letter case now."""
        name = tidy(reviewer or "")
        return next(
            (each.reviewer for each in self.events if key(each.reviewer) == key(name)), name
        )

    def table(self, checks: Iterable[Check] | None = None) -> pd.DataFrame:
        """A row for each of these answers, or for every check that stands."""
        columns = ["item", "text", "label", "answer", "reviewer", "time", "chosen to", "batch"]
        rows = []
        for check in self.log if checks is None else checks:
            answer, batch = check.answer, check.batch
            said = answer.item, answer.text, answer.label_when_asked, written(answer.classes)
            rows.append((*said, batch.reviewer, moment(batch.at), check.how, batch.id))
        return pd.DataFrame(rows, columns=columns)


def _with_more_free(draw: Draw, more: int) -> Draw:
    """Return the draw as it would have been with `more` items free to be drawn."""
    if not more:
        return draw
    left, thinning = draw.left + more, draw.left / (draw.left + more)
    probs = {"prob": draw.prob * thinning, "least_prob": draw.least_prob * thinning}
    return draw.model_copy(update={"left": left, **probs})


def written(classes: Iterable[str] | None) -> str:
    """An answer as a sheet holds it."""
    return "skip" if classes is None else OR.join(classes) or NO_CLASS


def moment(seconds: float) -> str:
    """The local time, or nothing for an event whose time is not known."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)) if seconds else ""


def new_id(kind: str) -> str:
    """Make an event's id. It starts with a word, so that no spreadsheet takes it for a number."""
    return f"{kind}-{uuid.uuid4().hex[:8]}"


def read_ledger(dataset: Dataset | str) -> Ledger:
    """Return a dataset's ledger. It is the same object until the file changes."""
    if not access.serves_review():
        return _EMPTY
    path, written = store.review_log(dataset), _lines_written(dataset)
    if not path.is_file():
        return Ledger(lost=written) if written else _EMPTY
    file = path.stat()
    return _read(path, written, (file.st_ino, file.st_mtime_ns, file.st_size))


_EMPTY = Ledger()


def _count_path(dataset: Dataset | str) -> Path:
    return store.review_folder(dataset) / "written.json"


def _lines_written(dataset: Dataset | str) -> int:
    """Return the count that is kept beside the ledger, by which a cut in it is noticed."""
    with suppress(storage.DamagedError), storage.reading(path := _count_path(dataset)):
        return int(storage.read_json(path)["lines"])
    return 0


def whole_lines(content: bytes) -> list[bytes]:
    """Split a ledger's file. A killed writer's half line at the end was never confirmed to anyone.

    A last line that lacks only its line break, as some editors leave it, is whole.
    """
    *lines, rest = content.split(b"\n")
    with suppress(ValueError):
        json.loads(rest)
        lines.append(rest)
    return lines


@lru_cache(maxsize=8)
def _read(path: Path, written: int, _state_of_file: object) -> Ledger:
    events: dict[str, Event] = {}
    lines, bad_lines = whole_lines(path.read_bytes()), 0
    for line in lines:
        try:
            content = json.loads(line)
            version = int(content.pop("format"))
            if version <= storage.FORMAT:
                event = _EVENT.validate_python(content)
                events.setdefault(event.id, event)
        except (ValueError, LookupError, TypeError, AttributeError):
            bad_lines += 1
        else:
            storage.check_format(version, path)
    return Ledger(tuple(events.values()), bad_lines, max(0, written - len(lines)))


def as_line(event: Event) -> bytes:
    fields = event.model_dump(mode="json", exclude_defaults=True)
    content = {"format": storage.FORMAT, "event": event.event, **fields, "at": event.at}
    return json.dumps(content).encode() + b"\n"


def append(dataset: Dataset, event: Event) -> None:
    """Add an event, unless its id is there already. It is on the disk, whole, on return."""
    storage.check_writable(path := store.review_log(dataset))
    with storage.workspace_lock():
        store.check_current(dataset)
        record = read_ledger(dataset)
        if any(each.id == event.id for each in record.events):
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a+b") as file:
            file.seek(0)
            content = file.read()
            lines = whole_lines(content)
            end = sum(len(line) + 1 for line in lines)
            file.truncate(min(end, len(content)))
            file.write(b"\n" * (end > len(content)) + as_line(event))
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):  # The event is saved. A count that lags behind raises no alarm.
            storage.write_json(_count_path(dataset), {"lines": len(lines) + record.lost + 1})


def undo(dataset: Dataset, target: str, item_key: int | None = None) -> None:
    name = f"undo-{target}" if item_key is None else f"undo-{target}-{item_key}"
    append(dataset, Undo(id=name, target=target, key=item_key))
