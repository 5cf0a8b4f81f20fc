"""Reviews. Format 1 logged decisions by row. Format 2 logged checks, and kept hand-outs in files.

Neither recorded who answered, nor the label that a check met. The majority of its time stands in.
Format 3 did not record which versions a hand-out had seen. The clock tells that, once.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import checks, ledger, sampling
from noisyag_core.labels.ledger import Batch, Draw, HandOut, How, Request
from noisyag_core.labels.voting import main_labels
from noisyag_core.migration import keep_copy
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.inference import draw_weight
from noisyag_core.stats.seeds import stream
from noisyag_core.stats.selection import EVEN_SHARE
from noisyag_core.workspace import storage


class _Decision(BaseModel):
    """Of format 1. `label` is a class's position, or -1 for a skip."""

    id: str
    row: int = Field(ge=0)
    label: int = Field(ge=NONE)
    source: str


class _Chosen(BaseModel):
    """An item of format 2, as it was handed out. `turn` is the time, in nanoseconds."""

    item: str
    key: int
    how: How = "targeted"
    turn: int = 0
    chance: float | None = Field(default=None, gt=0)
    worth: float | None = None
    frame: str | None = None
    features: str | None = None


class _Check(_Chosen):
    id: str
    label: str | None


def migrate_log(log: Path) -> None:
    """Rewrite a log as a ledger, which also takes in what is unanswered of each sheet."""
    name, lines = log.parent.name, ledger.whole_lines(log.read_bytes() if log.exists() else b"")
    standing: dict[str, _Check | _Decision] = {}
    kept = []
    for line in lines:
        try:
            event = json.loads(line)
            if (version := int(event["format"])) >= 3:
                kept.append((_from_format_3(name, event) if version == 3 else line) + b"\n")
            elif "undo" in event:
                standing.pop(event["undo"], None)
            else:
                standing[event["id"]] = (_Decision if version == 1 else _Check)(**event)
        except (ValueError, LookupError, TypeError, AttributeError):
            damaged = {"format": storage.FORMAT, "damaged": line.decode(errors="replace")}
            kept.append(json.dumps(damaged).encode() + b"\n")
    old = [each for each in standing.values() if isinstance(each, _Check)]
    if decisions := [each for each in standing.values() if isinstance(each, _Decision)]:
        old = [*_from_format_1(store.load_dataset(f"{name}@1"), decisions), *old]
    handed = {r.key for each in ledger.read_ledger(name).hand_outs.values() for r in each.requests}
    events = _Review(name).events(old, _sheets(log.parent), handed)
    content = b"".join([*map(ledger.as_line, events), *kept])
    if content.split(b"\n")[:-1] != lines:
        if any(line + b"\n" not in kept for line in lines):
            keep_copy(log)
        with storage.staged(log) as temporary:
            temporary.write_bytes(content)


def _from_format_3(name: str, event: dict[str, Any]) -> bytes:
    for each in (*event.get("requests", ()), *event.get("answers", ())):
        each["label_when_asked"] = each.pop("met", None)
    if event.get("event") == "hand-out":
        event["digests"] = _digests_at(name, event["version"], event["at"])
    return json.dumps(event | {"format": storage.FORMAT}).encode()


def _digests_at(name: str, version: int, at: float) -> list[str]:
    """Return a hand-out's `digests`. A version stored after it has taken a removed one's number."""
    digests = [""] * version
    for number in range(1, version + 1):
        with suppress(storage.DamagedError):
            header = store.read_header(name, number)
            digests[number - 1] = header.digest[:8] if number == 1 or header.stored <= at else ""
    return digests


def migrate_hand_out(path: Path) -> None:
    """There may be sheets, and no log yet."""
    migrate_log(store.review_log(path.parts[-3]))
    keep_copy(path)
    path.unlink()
    with suppress(OSError):
        path.parent.rmdir()


def _sheets(folder: Path) -> list[list[_Chosen]]:
    """The newest first. A page's cards need no record until they are answered."""
    found = []
    for path in sorted(folder.glob("handed-out/file-*.json"), reverse=True):
        with suppress(storage.DamagedError), storage.reading(path):
            found.append([_Chosen(**each) for each in storage.read_json(path)["requests"]])
    return found


class _Review:
    """Turns one dataset's checks into events. A damaged version costs them only their texts."""

    def __init__(self, name: str) -> None:
        self.name, self.stored = name, {1: 0.0}
        for version in range(2, store.newest_version(name) + 1):
            with suppress(storage.DamagedError):
                self.stored[version] = store.read_header(name, version).stored
        self._versions: dict[int, Dataset | None] = {}
        self._sizes: dict[str, int] = {}

    def events(
        self, old: list[_Check], sheets: list[list[_Chosen]], handed: set[int]
    ) -> Iterator[ledger.Event]:
        """Each item's first check says how it was chosen. The open sheets come last, since the
        draws that followed them were not kept from their items."""
        first = sorted({each.key: each for each in reversed(old)}.values(), key=lambda c: c.turn)
        asked: dict[int, tuple[HandOut, Request]] = {}
        for _, run in groupby(first, lambda each: (self._version_at(each), each.features)):
            yield (hand_out := self._hand_out([*run], "page"))
            asked |= {each.key: (hand_out, each) for each in hand_out.requests}
        sheet_of: dict[int, int | str] = {
            each.turn: number for number, sheet in enumerate(sheets) for each in sheet
        }
        for place, run in groupby(old, lambda each: sheet_of.get(each.turn, each.id)):
            together, answers = [*run], []
            for each in together:
                hand_out, request = asked[each.key]
                classes = None if each.label is None else [each.label]
                answers.append(
                    checks.answer_to(request, self._shown(each)[0], classes, hand_out.id)
                )
            source: Any = "import" if isinstance(place, int) else "card"
            yield Batch(
                id=f"{source}-{together[0].id[:8]}",
                at=together[0].turn // 10**9,
                version=self._version_at(together[0]),
                source=source,
                answers=tuple(answers),
            )
        handed, waiting = handed | asked.keys(), []
        for sheet in sheets:
            if unanswered := [each for each in sheet if each.key not in handed]:
                waiting.append(self._hand_out(unanswered, "sheet"))
                handed |= {each.key for each in unanswered}
        yield from reversed(waiting)

    def _version_at(self, chosen: _Chosen) -> int:
        return max(n for n, stored in self.stored.items() if stored <= chosen.turn / 1e9)

    def _hand_out(self, chosen: list[Any], place: Any) -> HandOut:
        requests = [
            Request(
                **each.model_dump(), label_when_asked=self._shown(each)[1], draw=self._draw(each)
            )
            for each in chosen
        ]
        return HandOut(
            id=f"{place}-{storage.fingerprint(chosen[0].key, chosen[0].turn)[:8]}",
            at=chosen[0].turn / 1e9 if chosen[0].turn > 10**9 else 0,
            version=(version := self._version_at(chosen[0])),
            digests=tuple(_digests_at(self.name, version, chosen[0].turn / 1e9)),
            labels="",
            goal="mixed",
            place=place,
            features=chosen[0].features,
            requests=tuple(requests),
        )

    def _shown(self, chosen: _Chosen) -> tuple[str, str | None]:
        """The item's text and label."""
        if (version := self._version_at(chosen)) not in self._versions:
            self._versions[version] = None
            with suppress(InputError):
                self._versions[version] = store.load_dataset(f"{self.name}@{version}")
        dataset = self._versions[version]
        if dataset is None or (row := checks.rows_of(dataset, [chosen.key])[0]) == NONE:
            return "", None
        return dataset.items["text"].iloc[row], checks.targeted(dataset, row).label_when_asked

    def _draw(self, chosen: _Chosen) -> Draw | None:
        """`worth` was size / (left (left - 1)). Without a ranking, the draw was uniform."""
        if not (chosen.frame and chosen.chance and chosen.worth):
            return None
        if chosen.frame not in self._sizes:
            self._sizes[chosen.frame] = len(sampling.frame_keys(self.name, chosen.frame))
        if not (size := self._sizes[chosen.frame]):
            return None
        left = round((1 + (1 + 4 * size / chosen.worth) ** 0.5) / 2)
        least = min(chosen.chance, EVEN_SHARE / left) if chosen.features else chosen.chance
        return Draw(frame=chosen.frame, size=size, left=left, prob=chosen.chance, least_prob=least)


def _from_format_1(dataset: Dataset, decisions: list[_Decision]) -> Iterator[_Check]:
    """The random picks become uniform draws.

    They followed one fixed order of the items. What that order passed over shows their frame.
    """
    decisions = [d for d in decisions if d.row < len(dataset) and d.label < len(dataset.classes)]
    order = stream(0, "audit").permutation(len(dataset))
    picked = [each.row for each in decisions if each.source == "random"]
    reached = order[: np.flatnonzero(np.isin(order, picked)).max(initial=-1) + 1]
    passed = np.setdiff1d(reached, [each.row for each in decisions])
    fitting = (f for f in _reviewable(dataset) if f[picked].all() and not f[passed].any())
    frame = next(fitting, np.zeros(len(dataset), bool))
    name, left = sampling.keep_frame(dataset, frame), frame.copy()
    for turn, each in enumerate(decisions):
        how: dict[str, Any] = {"how": "fix"}
        if each.source == "random" and left[each.row]:
            worth = float(draw_weight(left.sum(), frame.sum()))
            how = {"how": "measure", "chance": 1 / left.sum(), "worth": worth, "frame": name}
        left[each.row] = False
        yield _Check(
            **checks.targeted(dataset, each.row).model_dump(include={"item", "key"}),
            **how,
            id=each.id,
            turn=turn,
            label=None if each.label == NONE else dataset.classes[each.label],
        )


def _reviewable(dataset: Dataset) -> Iterator[np.ndarray]:
    """The items that a reviewed label set may have covered: all, a group's or an annotator's."""
    yield main_labels(dataset) != NONE
    for data in (dataset.by_group, dataset):
        for number in range(len(data.annotators)):
            rows = data.votes().rows[data.votes().annotators == number]
            yield np.isin(np.arange(len(dataset)), rows)
