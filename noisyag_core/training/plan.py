"""A config, resolved against the data: the labels, the splits and the gold that a method gets.

Rows count through the items, then the dev file, then the test file.
"""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from noisyag_core import splits, storage
from noisyag_core.data.dataset import NONE, PARTS, Dataset
from noisyag_core.data.decisions import FEWEST_FOR_TEST, Review, read_review
from noisyag_core.errors import InputError
from noisyag_core.features.vectors import need_texts
from noisyag_core.noise.label_sets import REVIEWED, LabelSet, label_set
from noisyag_core.noise.synthesis import noise_rate, row_shares
from noisyag_core.reference import choice
from noisyag_core.training.config import SelectOn, TrainConfig
from noisyag_core.training.methods.registry import Entry
from noisyag_core.wording import counted, quoted


@dataclass(frozen=True, kw_only=True)
class Plan:
    """Attributes:
    labels: The given label of every row, or -1.
    known: The gold that the method may read, and -1 elsewhere.
    estimate: What stands in for gold when scoring, and -1 elsewhere.
    selection, answers: The rows that choose the checkpoint, and what counts as right on them.
    test_gold: A reviewer's classes for the test rows, where they come from a review.
        options: The method's options, with every default filled in.
        review: A hash of the reviewer's decisions, if the run depends on them.
    """

    labels: np.ndarray
    known: np.ndarray
    estimate: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    selection: np.ndarray
    answers: np.ndarray
    pool: np.ndarray = field(default_factory=splits.no_rows)
    dev_select: np.ndarray = field(default_factory=splits.no_rows)
    dev_eval: np.ndarray = field(default_factory=splits.no_rows)
    test_gold: np.ndarray = field(default_factory=splits.no_rows)
    matrix: np.ndarray | None = None
    options: dict[str, Any]
    selected_on: SelectOn
    gold_used: str
    reference: str | None
    review: str = ""
    notes: list[str]

    @property
    def parts(self) -> dict[str, np.ndarray]:
        """The rows that a finished run predicts."""
        return {
            "train": self.train,
            "validation": self.validation,
            "unlabelled": self.pool,
            "test": self.test,
        }

    def scoring_gold(self, dataset: Dataset) -> np.ndarray:
        gold = all_gold(dataset)
        gold[self.test[: len(self.test_gold)]] = self.test_gold
        return gold

    def facts(self) -> dict[str, Any]:
        return {
            k: v for k, v in vars(self).items() if k != "matrix" and not isinstance(v, np.ndarray)
        }

    def save(self, folder: Path) -> None:
        """Each array takes the narrowest signed type that holds it, since a sweep has thousands."""
        arrays = {
            k: a if k == "matrix" else a.astype(np.min_scalar_type(-a.max(initial=0) - 1))
            for k, a in vars(self).items()
            if isinstance(a, np.ndarray)
        }
        storage.write_arrays(folder / "plan.safetensors", arrays)

    @classmethod
    def load(cls, folder: Path, request: dict[str, Any]) -> "Plan":
        stored = storage.read_arrays(folder / "plan.safetensors")
        arrays: dict[str, Any] = {
            k: a if k == "matrix" else a.astype(np.int64) for k, a in stored.items()
        }
        return cls(**{f.name: request[f.name] for f in fields(cls) if f.name in request}, **arrays)


def all_gold(dataset: Dataset) -> np.ndarray:
    return np.concatenate([dataset.part(part)["gold"] for part in PARTS])


def padded(dataset: Dataset, values: np.ndarray) -> np.ndarray:
    """Values for the items, with -1 for the dev and test rows."""
    return np.pad(values, (0, len(dataset.dev) + len(dataset.test)), constant_values=NONE)


def test_rows(dataset: Dataset, held_out: np.ndarray) -> np.ndarray:
    from_file = len(dataset) + len(dataset.dev) + np.arange(len(dataset.test))
    return np.concatenate([np.flatnonzero(held_out & (dataset.gold != NONE)), from_file])


def make_plan(config: TrainConfig, dataset: Dataset, entry: Entry, own: bool = False) -> Plan:
    need_texts(dataset, "Training")
    given = label_set(dataset, config.labels, config.seed_of_labels)
    labels, gold = padded(dataset, given.labels), all_gold(dataset)
    needs = (
        "none" if entry.needs == "noise rate" and "noise_rate" in config.options else entry.needs
    )
    review = read_review(dataset)
    rows = _split(config, review, given.labels, needs)
    gold[rows.decided] = review.checked[rows.decided]
    if len(np.unique(labels[rows.train])) < 2:
        raise InputError(
            f"Training needs labelled texts of two classes or more, and {quoted(given.name)} has "
            f"{'only one class' if len(rows.train) else 'none'}. Add data, or choose other labels."
        )

    options, matrix = entry.filled(config.options), None
    if needs in ("noise rate", "matrix"):
        counted_on = rows.train if config.trusted is None else rows.trusted
        counts = choice.count_pairs(gold[counted_on], labels[counted_on], len(dataset.classes))
        if not counts.any():
            remedy = "Set it with --option noise_rate=0.2" if needs != "matrix" else "Use cm"
            raise InputError(
                f"{config.method} takes the true {needs} from gold, and may read none here. "
                f"{remedy}, or give it trusted rows."
            )
        if needs == "matrix":
            matrix = row_shares(np.where(counts.any(1, keepdims=True), counts, np.eye(len(counts))))
        else:
            options["noise_rate"] = noise_rate(counts)

    reads = rows.trusted if needs != "none" or own else splits.no_rows()
    choices = {
        "noisy validation": rows.validation,
        "trusted": rows.trusted,
        "dev": rows.dev,
        "last": reads[:0],
    }
    usual: SelectOn = "last" if needs == "rows" else "trusted" if len(reads) else "noisy validation"
    dev_select = dev_eval = splits.no_rows()
    if needs == "dev":
        usual = "dev" if len(rows.dev) else "trusted"
        reads = choices[usual]
        dev_select, dev_eval = splits.halves(reads, config.seed)
        choices[usual] = dev_eval
    selected_on = config.select_on or usual
    selection, by_gold = choices[selected_on], selected_on in ("trusted", "dev")
    if not len(selection) and config.select_on not in (None, "last"):
        raise InputError(f"There are no {selected_on} rows to select on. Select on 'last'.")
    seen = len(np.union1d(reads, selection if by_gold else reads))

    depends_on_review = len(rows.decided) or len(review.reserved) or f"{REVIEWED}:" in given.name
    estimated = _estimate(given)
    notes = [*given.notes, *split_notes(dataset, rows.test), *_scoring_notes(given, estimated)]
    if len(reads):
        notes += splits.missing_classes(dataset, labels[rows.train], gold[reads])
    return Plan(
        labels=labels,
        known=splits.only(gold, reads),
        estimate=padded(dataset, estimated.labels if estimated else np.full(len(dataset), NONE)),
        train=rows.train,
        validation=rows.validation,
        test=rows.test,
        selection=selection,
        answers=(gold if by_gold else labels)[selection],
        dev_select=dev_select,
        dev_eval=dev_eval,
        test_gold=review.checked[review.reserved],
        matrix=matrix,
        review=storage.fingerprint(review.checked) if depends_on_review else "",
        options=options,
        selected_on=selected_on if len(selection) else "last",
        gold_used=f"{seen} rows" if seen else "none" if needs == "rows" else needs,
        reference=estimated.name if estimated else None,
        notes=notes,
    )


class _Rows(NamedTuple):
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    trusted: np.ndarray
    dev: np.ndarray
    decided: np.ndarray


def _split(config: TrainConfig, review: Review, labels: np.ndarray, needs: str) -> _Rows:
    """The test rows are drawn first, then the trusted rows, and then the validation rows.

    Unless a number of trusted rows is asked for, a reviewer's decisions are trusted rows too.
    """
    dataset = review.dataset
    groups = splits.text_groups(dataset)
    held_out = splits.held_out_for_test(dataset, groups, config.seed)
    test = np.concatenate([review.reserved, test_rows(dataset, held_out)])
    usable = (
        (labels != NONE) & (groups != NONE) & ~held_out & ~np.isin(groups, groups[review.reserved])
    )
    validation = np.isin(np.arange(len(dataset)), dataset.validation)
    candidates = usable & ~validation & (dataset.gold != NONE)
    as_dev = needs == "dev" and not len(dataset.dev)
    count, decided = config.trusted, splits.no_rows()
    if count is None and (as_dev or needs == "rows" or config.select_on == "trusted"):
        decided = review.trusted[(usable & ~validation)[review.trusted]]
        count = splits.default_trusted(candidates, usable, len(decided))
    trusted = np.union1d(splits.draw_trusted(candidates, count or 0, config.seed), decided)
    if not validation.any():
        validation = splits.draw_validation(groups, usable, trusted, config.seed)
    train = usable & ~validation & ~np.isin(groups, groups[trusted] if as_dev else [])
    dev = len(dataset) + np.arange(len(dataset.dev))
    return _Rows(
        np.flatnonzero(train), np.flatnonzero(usable & validation), test, trusted, dev, decided
    )


def _estimate(given: LabelSet) -> choice.Reference | None:
    return None if given.name == "dawid-skene" else given.estimated


def split_notes(dataset: Dataset, test: np.ndarray) -> list[str]:
    if len(dataset.test):
        return []
    if len(test):
        return [f"There is no test file, so {counted(len(test), 'checked item')} stood in for one."]
    return [
        f"There is no test file and fewer than {FEWEST_FOR_TEST} texts have gold, "
        "so the test accuracy is unknown."
    ]


def _scoring_notes(given: LabelSet, estimated: choice.Reference | None) -> list[str]:
    notes = (
        [] if given.measured.counts.any() else ["Without gold, Set1 to Set6 cannot be measured."]
    )
    if estimated:
        notes.append(choice.caveat(estimated.name))
    elif given.estimated:
        notes.append(
            "These labels are the consensus itself, so their mistakes cannot be estimated."
        )
    return notes
