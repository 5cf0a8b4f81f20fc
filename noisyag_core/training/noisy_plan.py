"""How a run on noisy labels divides its rows, and the gold that its method gets."""

from typing import NamedTuple

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import splits
from noisyag_core.labels.types import LabelSet, Truth
from noisyag_core.stats.counts import NONE, complete_matrix, count_pairs, noise_rate
from noisyag_core.training.config import SelectOn, TrainConfig
from noisyag_core.training.methods.registry import BENCHMARK_RAMP, Entry
from noisyag_core.training.plan import Material, Plan, all_gold, padded
from noisyag_core.training.schedule import schedule_for
from noisyag_core.wording import quoted
from noisyag_core.workspace import storage


class _Rows(NamedTuple):
    """`decided` are the trusted rows that a reviewer checked."""

    train: np.ndarray
    validation: np.ndarray
    trusted: np.ndarray
    dev: np.ndarray
    decided: np.ndarray


class _Allowed(NamedTuple):
    """The rows whose gold the method `reads`, and the `selection` rows that pick its checkpoint."""

    reads: np.ndarray
    selected_on: SelectOn
    selection: np.ndarray
    dev_select: np.ndarray
    dev_eval: np.ndarray


def divide(config: TrainConfig, material: Material, entry: Entry) -> Plan:
    dataset, review, given, _ = material
    rate_is_set = entry.needs == "noise rate" and "noise_rate" in config.options
    needs = "none" if rate_is_set else entry.needs
    rows = _split(config, material, needs)
    labels, gold = padded(dataset, given.labels), all_gold(dataset)
    gold[rows.decided] = review.decided[rows.decided]
    if len(np.unique(labels[rows.train])) < 2:
        raise InputError(
            f"Training needs labelled texts of two classes or more, and {quoted(given.name)} has "
            f"{'only one class' if len(rows.train) else 'none'}. Add data, or choose other labels."
        )

    options, matrix = entry.filled(config.options), None
    if needs in ("noise rate", "matrix"):
        counted_on = rows.train if config.trusted is None else rows.trusted
        counts = count_pairs(gold[counted_on], labels[counted_on], len(dataset.classes))
        if not counts.any():
            remedy = "Set it with --option noise_rate=0.2" if needs != "matrix" else "Use cm"
            raise InputError(
                f"{config.method} takes the true {needs} from gold, and may read none here. "
                f"{remedy}, or give it trusted rows."
            )
        if needs == "matrix":
            matrix = complete_matrix(counts)
        else:
            options["noise_rate"] = noise_rate(counts)
    if entry.follows_benchmark and options["ramp"] is None:
        options["ramp"] = BENCHMARK_RAMP / schedule_for(config, len(rows.train)).steps

    allowed = _allowed(config, dataset, rows, needs, entry.is_own)
    by_gold = allowed.selected_on in ("trusted", "dev")
    seen = len(np.union1d(allowed.reads, allowed.selection) if by_gold else allowed.reads)
    estimated = given.estimated
    notes = _scoring_notes(given, estimated)
    if len(allowed.reads):
        notes += splits.missing_classes(dataset, labels[rows.train], gold[allowed.reads])
    return Plan(
        labels=labels,
        known=splits.only(gold, allowed.reads),
        estimate=padded(dataset, estimated.labels if estimated else np.full(len(dataset), NONE)),
        train=rows.train,
        validation=rows.validation,
        selection=allowed.selection,
        answers=(gold if by_gold else labels)[allowed.selection],
        dev_select=allowed.dev_select,
        dev_eval=allowed.dev_eval,
        matrix=matrix,
        review=storage.fingerprint(review.decided) if len(rows.decided) else "",
        options=options,
        selected_on=allowed.selected_on,
        gold_used=f"{seen} rows" if seen else "none" if needs == "rows" else needs,
        reference=estimated.name if estimated else None,
        notes=notes,
    )


def _split(config: TrainConfig, material: Material, needs: str) -> _Rows:
    """The trusted rows are drawn first, and then the validation rows.

    Unless a number of trusted rows is asked for, a reviewer's decisions are trusted rows too.
    """
    dataset, review, given, usable = material
    groups, usable = dataset.text_groups, usable & (given.labels != NONE)
    validation = np.isin(np.arange(len(dataset)), dataset.validation)
    candidates = usable & ~validation & (dataset.gold != NONE)
    as_dev = needs == "dev" and not len(dataset.dev)
    count, decided = config.trusted, splits.no_rows()
    if count is None and (as_dev or needs == "rows" or config.select_on == "trusted"):
        decided = np.flatnonzero(usable & ~validation & (review.decided != NONE))
        count = splits.default_trusted(candidates, usable, len(decided), needs != "rows")
    trusted = np.union1d(splits.draw_trusted(candidates, count or 0, config.seed, dataset), decided)
    if not validation.any():
        validation = splits.draw_validation(groups, usable, trusted, config.seed, dataset)
    train = usable & ~validation & ~np.isin(groups, groups[trusted] if as_dev else [])
    dev = len(dataset) + np.arange(len(dataset.dev))
    return _Rows(np.flatnonzero(train), np.flatnonzero(usable & validation), trusted, dev, decided)


def _allowed(config: TrainConfig, dataset: Dataset, rows: _Rows, needs: str, own: bool) -> _Allowed:
    """A user's `own` method declares no needs, and reads whatever trusted rows it is given."""
    nothing = dev_select = dev_eval = splits.no_rows()
    reads = rows.trusted if needs != "none" or own else nothing
    choices = {"noisy validation": rows.validation, "trusted": rows.trusted, "dev": rows.dev}
    usual: SelectOn = "trusted" if len(reads) else "noisy validation"
    if needs == "rows":  # It trains on their gold, so they cannot judge it.
        usual = "last"
    elif needs == "dev":
        usual = "dev" if len(rows.dev) else "trusted"
        reads = choices[usual]
        dev_select, dev_eval = splits.halves(reads, config.seed, dataset)
        choices[usual] = dev_eval
    selected_on = config.select_on or usual
    selection = choices.get(selected_on, nothing)
    if not len(selection) and config.select_on not in (None, "last"):
        raise InputError(f"There are no {selected_on} rows to select on. Select on 'last'.")
    return _Allowed(
        reads, selected_on if len(selection) else "last", selection, dev_select, dev_eval
    )


def _scoring_notes(given: LabelSet, estimated: Truth | None) -> list[str]:
    notes = []
    if not given.measured.counts.any():
        notes.append("Without gold, Set1 to Set6 cannot be measured.")
    if estimated:
        notes.append(f"Set1 to Set6 rest on a guess at each item's true class ({estimated.name}).")
    return notes
