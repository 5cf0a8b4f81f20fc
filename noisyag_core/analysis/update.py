"""`update_dataset`: adding a version, and saying what changed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.versions import Changes
from noisyag_core.errors import InputError
from noisyag_core.importing import description
from noisyag_core.importing.sources import Source
from noisyag_core.importing.spec import Columns
from noisyag_core.importing.updating import read_update, to_update, with_held_out
from noisyag_core.labels.checks import read_checks
from noisyag_core.project.update import Losses, Step, add_versions, amend
from noisyag_core.results import Result
from noisyag_core.wording import listed, quoted


@dataclass(frozen=True, repr=False)
class Update(Result):
    """What an update changed.

    Attributes:
        datasets: The newest version of the dataset, or of each of its questions.
        losses: What each that existed before has lost, with its `changes`.
        checks_kept: The checks that apply to the new version.
        checks_stale: Those that do not, because the item's text has changed or the class has gone.
        checks_removed: Those that do not, because the item has gone.
        checks_overruled: Those that do not, because a later version gave the item another label.
    """

    datasets: list[Dataset]
    losses: list[Losses]
    checks_kept: int
    checks_stale: int
    checks_removed: int
    checks_overruled: int

    @property
    def changes(self) -> list[Changes]:
        return [each.changes for each in self.losses]

    @property
    def dataset(self) -> Dataset:
        return self.datasets[0]

    @property
    def is_new(self) -> bool:
        """Whether anything was stored."""
        same = [each for each in self.changes if each.after is each.before]
        return len(same) < len(self.datasets)

    @cached_property
    def _table(self) -> pd.DataFrame:
        tables = [each.table() for each in self.changes]
        if not tables:
            return pd.DataFrame(columns=["item", "change", "text"], dtype="str")
        return pd.concat(tables).drop_duplicates("item", ignore_index=True)

    def table(self) -> pd.DataFrame:
        """Return `item`, `change` and `text` of each item that was changed, removed or added."""
        return self._table.copy()

    @property
    def counts(self) -> dict[str, int]:
        """How many items each kind of change befell. One that questions share counts once."""
        change = self._table["change"].str
        kinds = {kind: kind for kind in ("added", "removed", "changed")}
        kinds |= {f"changed_{part}": part for part in ("text", "gold", "labels")}
        return {name: int(change.contains(word).sum()) for name, word in kinds.items()}

    @property
    def finding(self) -> str:
        name = self.dataset.parent if len(self.datasets) > 1 else self.dataset.name
        if not self.is_new:
            return f"The file changes nothing, so {quoted(name)} stays at version {self._version}."
        return messages.updates.updated(
            name,
            version=self._version,
            counts=self.counts,
            kept=self.checks_kept,
            unapplied=self.checks_stale + self.checks_removed + self.checks_overruled,
        )

    @property
    def _version(self) -> int:
        return max(each.version for each in self.datasets)

    @property
    def notes(self) -> list[str]:
        if not self.is_new:
            return [self.finding]
        notes: list[str] = [note for each in self.losses for note in each.notes(done=True)]
        notes += description.notes(self.datasets)
        notes += [note for each in self.changes for note in each.notes()]
        if self.checks_overruled:
            notes.append(messages.review.overruled(self.checks_overruled))
        known = [each.after.name for each in self.changes]
        if fresh := [each.name for each in self.datasets if each.name not in known]:
            notes.append(f"New questions: {listed(fresh)}.")
        return [*dict.fromkeys(notes)]

    def summary(self) -> dict[str, Any]:
        """Return the figures, as `noisyag data update --json` prints them."""
        return {
            **description.summary(self.datasets, whole=len(self.datasets) > 1),
            "version": self._version,
            **self.counts,
            "renamed": {was: now for each in self.changes for was, now in each.renamed.items()},
            "labels_dropped": sum(each.dropped_labels for each in self.changes),
            "checks_kept": self.checks_kept,
            "checks_stale": self.checks_stale,
            "checks_removed": self.checks_removed,
            "checks_overruled": self.checks_overruled,
            "notes": self.notes,
        }


def update(
    data: Dataset | str,
    sources: Sequence[Source],
    given: Mapping[str, Any],
    *,
    append: bool = False,
    force: bool = False,
    **held_out: Source | None,
) -> Update:
    """Add a version from some sources, or with none from the `held_out` files alone.

    Args:
        given: The options of an import that differ from the first one's.
        held_out: The sources of the `dev` and `test` items.
    """
    if sources:
        found = read_update(data, sources, given, append, **held_out)
        steps = add_versions(found, append=append, force=force)
    else:
        steps = [_add_held_out(data, given, held_out)]
    checks = [read_checks(after) for _, after in steps]
    return Update(
        datasets=[after for _, after in steps],
        losses=[Losses(Changes.between(old, new)) for old, new in steps if old is not None],
        checks_kept=sum(each.applying for each in checks),
        checks_stale=sum(each.unapplied["text"] + each.unapplied["class"] for each in checks),
        checks_removed=sum(each.unapplied["removed"] for each in checks),
        checks_overruled=sum(len(each.overruled) for each in checks),
    )


def _add_held_out(
    data: Dataset | str, given: Mapping[str, Any], held_out: Mapping[str, Source | None]
) -> Step:
    old, *others = to_update(data)
    if not (sources := {part: each for part, each in held_out.items() if each is not None}):
        raise InputError("There is nothing to read. Give the next export, or a test file.")
    if others:
        names = listed(each.name for each in (old, *others))
        raise InputError(f"A test file is for one question. Give it to one of {names}.")
    return old, amend(old, with_held_out(old, given, sources))


def update_dataset(
    dataset: Dataset | str,
    source: Source | Sequence[Source] = (),
    *,
    append: bool = False,
    force: bool = False,
    columns: Columns | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    **choices: Any,
) -> Update:
    """Add a version to a dataset. Its checks and saved label sets follow the items.

    Args:
        dataset: A dataset or its name, which may be that of a file that was split into questions.
        source: What `add_dataset` takes. It is read with the first import's options. Leave it out
            to change only the dev or test file.
        append: The source holds only what is new, and not the whole dataset.
        force: Go on even if that drops more than a tenth of the items, labels or checks, or labels
            that were appended. A class that a check names then stays, unless `rename` names it.
        dev, test: New texts with gold, in place of those that the dataset has.
        columns, encoding, sheet, choices: Any options of `add_dataset` that have changed.

    Returns:
        What changed, with the new version as `dataset`. If nothing did, no version is added.

    Raises:
        InputError: If the update must be confirmed, it has `choices`. Pass the `options` of one as
            keywords.

    Example:
        >>> week = pd.DataFrame({"text": ["Stocks fall", "A goal"], "label": ["money", "sport"]})
        >>> weekly = noisyag.add_dataset(week, "weekly")
        >>> week.loc[2] = "Rates rise", "money"
        >>> noisyag.update_dataset(weekly, week)
        <Update: 'weekly' is now at version 2: 1 item added, 0 removed and 0 changed.>
    """
    sources = [*source] if isinstance(source, list | tuple) else [source]
    given = {**asdict(columns or Columns()), "encoding": encoding, "sheet": sheet, **choices}
    return update(dataset, sources, given, append=append, force=force, dev=dev, test=test)
