"""`update_dataset`: adding a version, and saying what changed."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Unpack

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.versions import Changes, add_versions
from noisyag_core.importing import description
from noisyag_core.importing.sources import Source
from noisyag_core.importing.spec import Choices, Columns
from noisyag_core.importing.updating import read_update
from noisyag_core.labels.checks import read_checks
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE
from noisyag_core.wording import counted, listed, quoted


@dataclass(frozen=True, repr=False)
class Update(Result):
    """What an update changed.

    Attributes:
        datasets: The newest version of the dataset, or of each of its questions.
        changes: How each that existed before differs from its last version.
        checks_kept: The checks that apply to the new version.
        checks_stale: Those that do not, because the item's text has changed.
    """

    datasets: list[Dataset]
    changes: list[Changes]
    checks_kept: int
    checks_stale: int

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
        """`item`, `change` and `text`, for each item that was changed, removed or added."""
        return self._table.copy()

    @property
    def counts(self) -> dict[str, int]:
        """An item that several questions share counts once."""
        change = self._table["change"].str
        kinds = {kind: kind for kind in ("added", "removed", "changed")}
        kinds |= {f"changed_{part}": part for part in ("text", "gold", "labels")}
        return {name: int(change.contains(word).sum()) for name, word in kinds.items()}

    @property
    def finding(self) -> str:
        dataset, counts = self.dataset, self.counts
        name = quoted(dataset.parent if len(self.datasets) > 1 else dataset.name)
        if not self.is_new:
            return f"The file changes nothing, so {name} stays at version {dataset.version}."
        parts = ("labels", "text", "gold")
        how = ", ".join(f"{n:,} in their {p}" for p in parts if (n := counts[f"changed_{p}"]))
        said = (
            f"{name} is now at version {self._version}: {counted(counts['added'], 'item')} added, "
            f"{counts['removed']:,} removed and {counts['changed']:,} changed"
            f"{f' ({how})' if how else ''}."
        )
        if self.checks_kept or self.checks_stale:
            said += f" {counted(self.checks_kept, 'check')} kept, and {self.checks_stale:,} stale."
        return said

    @property
    def _version(self) -> int:
        return max(each.version for each in self.datasets)

    @property
    def notes(self) -> list[str]:
        if not self.is_new:
            return [self.finding]
        notes = description.notes(self.datasets)
        notes += [note for each in self.changes for note in each.notes()]
        known = [each.after.name for each in self.changes]
        if fresh := [each.name for each in self.datasets if each.name not in known]:
            notes.append(f"New questions: {listed(fresh)}.")
        if self.checks_stale:
            notes.append("A stale check was made on a text that has changed, and is not applied.")
        return [*dict.fromkeys(notes)]

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag data update --json` prints them."""
        return {
            **description.summary(self.datasets, whole=len(self.datasets) > 1),
            "version": self._version,
            **self.counts,
            "checks_kept": self.checks_kept,
            "checks_stale": self.checks_stale,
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
    """`given` holds the options of an import that differ from the first one's."""
    found = read_update(data, sources, given, append, **held_out)
    steps = add_versions(found, append=append, force=force)
    checks = [read_checks(after) for _, after in steps]
    return Update(
        datasets=[after for _, after in steps],
        changes=[Changes(before, after) for before, after in steps if before is not None],
        checks_kept=sum(int((each.decided != NONE).sum()) for each in checks),
        checks_stale=sum(each.stale for each in checks),
    )


def update_dataset(
    dataset: Dataset | str,
    source: Source | Sequence[Source],
    *,
    append: bool = False,
    force: bool = False,
    columns: Columns | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    **choices: Unpack[Choices],
) -> Update:
    """Add a version to a dataset. Its checks and saved label sets follow the items.

    Args:
        dataset: A dataset or its name, which may be that of a file that was split into questions.
        source: What `add_dataset` takes. It is read with the first import's options.
        append: The source holds only what is new, and not the whole dataset.
        force: Go on even if the source shares almost no items with the dataset.
        dev, test: New texts with gold, in place of those that the dataset has.
        columns, encoding, sheet, choices: Any options of `add_dataset` that have changed.

    Returns:
        What changed, with the new version as `dataset`. If nothing did, no version is added.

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
