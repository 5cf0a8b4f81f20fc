"""How a run on texts divides its rows, and which gold its method gets.

The test rows are set aside before anything else is drawn.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from noisyag_core import messages
from noisyag_core.data.copies import copy_groups, every_group
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels import sampling, splits
from noisyag_core.labels.checks import Checks, read_checks
from noisyag_core.labels.label_sets import ANNOTATIONS, CONSENSUS, label_set, parse, unreviewed_name
from noisyag_core.labels.types import LabelSet, Variant
from noisyag_core.labels.voting import voters
from noisyag_core.stats.class_shares import as_array
from noisyag_core.stats.counts import NONE, complete_matrix, count_pairs, noise_rate
from noisyag_core.stats.seeds import sample
from noisyag_core.stats.votes import Votes
from noisyag_core.training.config import SelectOn, TrainConfig, schedule_for
from noisyag_core.training.methods.registry import BENCHMARK_RAMP, Entry
from noisyag_core.training.plan import Plan, all_gold, is_corrected, padded
from noisyag_core.wording import counted, quoted
from noisyag_core.workspace import storage

DEFAULT_DEV = 64


class _Material(NamedTuple):
    """What a kind of run divides. `usable` marks the items with a text that no test row has."""

    dataset: Dataset
    review: Checks
    given: LabelSet
    usable: np.ndarray


def make_plan(config: TrainConfig, dataset: Dataset, entry: Entry) -> Plan:
    """A kind of run divides only the `usable` items, so none can reach a test row or its copy."""
    divide = _divide_noisy if config.kind == "train" else _divide_for_self_training
    need_texts(dataset, "Training")
    review, groups = read_checks(dataset), copy_groups(dataset)
    held_out = splits.held_out_for_test(dataset, groups, config.seed)
    hidden = np.flatnonzero(held_out & (sampling.trusted(review) != NONE))
    given = label_set(
        dataset, config.labels, Variant(config.seed_of_labels, 0, (*hidden.tolist(),))
    )
    plan = divide(config, _Material(dataset, review, given, (groups != NONE) & ~held_out), entry)

    from_file = len(dataset) + len(dataset.dev) + np.arange(len(dataset.test))
    with_gold = np.flatnonzero(held_out & (dataset.gold != NONE))
    is_gold = dataset.held_out_is_gold or not len(from_file)
    plan = replace(plan, test=np.concatenate([with_gold, from_file]), test_is_gold=is_gold)
    if review.ledger.batches and is_corrected(given.name):
        plan = replace(plan, review=storage.fingerprint(review.edited(review.decided)))
    if "shares" in entry.reads:
        plan = replace(plan, class_shares=as_array(dataset.class_shares, dataset.classes))
    notes = [*given.notes, *_data_notes(dataset, plan), *plan.notes]
    if entry.reads == ("shares",):
        notes.append(messages.runs.class_shares(stated=plan.class_shares is not None))
    if entry.reads == ("votes",):
        votes = training_votes(config, dataset, plan.train)
        notes += [] if votes and votes.overlap else [messages.runs.no_votes()]
    return replace(plan, notes=notes)


def training_votes(config: TrainConfig, dataset: Dataset, train: np.ndarray) -> Votes | None:
    """The votes on the training rows, for a label set that pools the votes.

    Any other would leak through them: synthetic labels would get people's, and one annotator's
    would get their colleagues'.
    """
    spec = parse(unreviewed_name(config.labels))
    pools = spec.kind in ("med", "majority", ANNOTATIONS, "dawid-skene", CONSENSUS)
    if config.kind != "train" or not pools or not dataset.annotators:
        return None
    votes = voters(dataset)
    if is_corrected(config.labels):  # A reviewer's answer outranks the votes.
        train = train[read_checks(dataset).decided[train] == NONE]
    return votes.subset(np.isin(votes.rows, train))


def _data_notes(dataset: Dataset, plan: Plan) -> list[str]:
    """Whether the data is simulated, and where its test rows are from."""
    notes = list(dataset.notes) if dataset.simulated else []
    if not len(plan.test):
        notes.append(
            f"There is no test file and fewer than {splits.FEWEST_FOR_TEST} texts have gold, so "
            "the test accuracy is unknown."
        )
    elif not len(dataset.test):
        notes.append(
            f"With no test file, {counted(len(plan.test), 'checked item')} stood in for one."
        )
    elif not plan.test_is_gold:
        notes.append(messages.runs.test_is_not_gold())
    groups = every_group(dataset)
    trained = groups[np.append(plan.train, plan.pool)]
    if seen := int(np.isin(groups[plan.test], trained).sum()):
        notes.append(messages.runs.trained_on_test(seen, tested=len(plan.test)))
    return notes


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


def _divide_noisy(config: TrainConfig, material: _Material, entry: Entry) -> Plan:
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
            raise InputError(messages.runs.needs_gold(config.method, needs))
        if needs == "matrix":
            matrix = complete_matrix(counts)
        else:
            options["noise_rate"] = noise_rate(counts)
    if entry.follows_benchmark and options["ramp"] is None:
        options["ramp"] = BENCHMARK_RAMP / schedule_for(config, len(rows.train)).steps

    allowed = _allowed(config, dataset, rows, needs, entry.is_own)
    by_gold = allowed.selected_on in ("trusted", "dev")
    seen = len(np.union1d(allowed.reads, allowed.selection) if by_gold else allowed.reads)
    notes = []
    if len(allowed.reads):
        notes = splits.missing_classes(dataset, labels[rows.train], gold[allowed.reads])
    return Plan(
        labels=labels,
        known=splits.only(gold, allowed.reads),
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
        notes=notes,
    )


def _split(config: TrainConfig, material: _Material, needs: str) -> _Rows:
    """The trusted rows are drawn first, and then the validation rows.

    Unless a number of trusted rows is asked for, a reviewer's decisions are trusted rows too.
    """
    dataset, review, given, usable = material
    groups, usable = copy_groups(dataset), usable & (given.labels != NONE)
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
    if needs == "rows" and len(reads):  # It trains on their gold, so they cannot judge it.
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


def _divide_for_self_training(config: TrainConfig, material: _Material, entry: Entry) -> Plan:
    """No draw depends on the method, so that all methods get the same rows."""
    dataset, _, given, usable = material
    train, dev = _labelled_rows(config, material)
    groups = copy_groups(dataset)
    pool = np.flatnonzero(usable & ~np.isin(groups, groups[np.append(train, dev)]))
    if not len(pool) and "rounds" in entry.options:
        raise InputError(messages.runs.no_pool())
    if len(dataset.dev):
        in_file = len(dataset) + np.arange(len(dataset.dev))
        rng = dataset.stream(config.seed, "dev", over=in_file)
        dev = sample(in_file, config.dev_size or len(in_file), rng)

    truth = np.concatenate([given.labels, all_gold(dataset)[len(dataset) :]])
    dev_select, dev_eval = splits.halves(dev, config.seed, dataset)
    labels, known = (splits.only(truth, rows) for rows in (train, dev))
    return Plan(
        labels=labels,
        known=known,
        train=train,
        validation=train[:0],
        selection=dev_eval,
        answers=truth[dev_eval],
        pool=pool,
        dev_select=dev_select,
        dev_eval=dev_eval,
        options=entry.filled(config.options),
        selected_on="dev",
        gold_used=f"{len(train) + len(dev)} rows",
        notes=splits.missing_classes(dataset, truth[train], truth[dev]),
    )


def _labelled_rows(config: TrainConfig, material: _Material) -> tuple[np.ndarray, np.ndarray]:
    """The training rows, with every class among them, and development rows of other texts."""
    dataset, _, given, usable = material
    groups = copy_groups(dataset)
    order = dataset.stream(config.seed, "labelled").permutation(len(dataset))
    order = order[(usable & (given.labels != NONE))[order]]
    firsts = np.unique(given.labels[order], return_index=True)[1]
    if len(firsts) < 2:
        raise InputError("Self-training needs labelled texts of two classes or more. Add some.")
    order = np.concatenate([order[firsts], np.delete(order, firsts)])

    drawn = 0 if len(dataset.dev) else config.dev_size or DEFAULT_DEV
    spare = order[~np.isin(groups[order], groups[order[: len(firsts)]])][::-1]
    dev = spare[np.sort(np.unique(groups[spare], return_index=True)[1])][:drawn]
    free = order[~np.isin(groups[order], groups[dev])]
    count = config.labelled or len(free)
    if count > len(free) or len(dev) < drawn:
        raise InputError(messages.runs.few_labelled(have=len(order), labelled=count, dev=drawn))
    if count < len(firsts):
        raise InputError(messages.runs.class_unlabelled(len(firsts)))
    return np.sort(free[:count]), np.sort(dev)
