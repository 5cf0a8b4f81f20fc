"""The plan of a self-training run: a few labelled rows, development rows and an unlabelled pool."""

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.errors import InputError
from noisyag_core.labels import splits
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.registry import Entry
from noisyag_core.training.plan import Plan, all_gold, data_notes, padded, test_rows

DEFAULT_DEV = 64


def make_self_plan(config: TrainConfig, dataset: Dataset, entry: Entry) -> Plan:
    """No draw depends on the method, so that all methods get the same rows."""
    need_texts(dataset, "Self-training")
    given = label_set(dataset, config.labels, config.seed_of_labels)
    groups = dataset.text_groups
    held_out = splits.held_out_for_test(dataset, groups, config.seed)
    usable = (groups != NONE) & ~held_out
    order = dataset.stream(config.seed, "labelled").permutation(len(dataset))
    order = order[(usable & (given.labels != NONE))[order]]

    drawn = 0 if len(dataset.dev) else config.dev_size or DEFAULT_DEV
    count = config.labelled or len(order) - drawn
    firsts = np.unique(given.labels[order], return_index=True)[1]
    if len(firsts) < 2:
        raise InputError("Self-training needs labelled texts of two classes or more. Add some.")
    if count + drawn > len(order) or count < 1:
        raise InputError(
            f"Only {len(order):,} items have a label, too few for {max(count, 0):,} labelled "
            f"and {drawn:,} development rows. Lower --labelled or --dev-size."
        )
    if count < len(firsts):
        raise InputError(
            f"Every class needs a labelled row. Give --labelled {len(firsts)} or more."
        )
    order = np.concatenate([order[firsts], np.delete(order, firsts)])
    train, dev = np.sort(order[:count]), np.sort(order[len(order) - drawn :])
    truth = np.concatenate([given.labels, all_gold(dataset)[len(dataset) :]])
    if not drawn:
        in_file = len(dataset) + np.arange(len(dataset.dev))
        rng = dataset.stream(config.seed, "dev", over=in_file)
        dev = sample(in_file, config.dev_size or len(in_file), rng)
    pool = np.setdiff1d(np.flatnonzero(usable), np.union1d(train, dev))
    if not len(pool) and "rounds" in entry.options:
        raise InputError("No unlabelled text is left. Lower --labelled, or add unlabelled texts.")

    dev_select, dev_eval = splits.halves(dev, config.seed, dataset)
    labels, known = (splits.only(truth, rows) for rows in (train, dev))
    test = test_rows(dataset, held_out)
    notes = [
        *data_notes(dataset, test),
        *splits.missing_classes(dataset, truth[train], truth[dev]),
    ]
    return Plan(
        labels=labels,
        known=known,
        estimate=padded(dataset, np.full(len(dataset), NONE)),
        train=train,
        validation=train[:0],
        test=test,
        selection=dev_eval,
        answers=truth[dev_eval],
        pool=pool,
        dev_select=dev_select,
        dev_eval=dev_eval,
        options=entry.filled(config.options),
        selected_on="dev",
        gold_used=f"{len(train) + len(dev)} rows",
        reference=None,
        notes=notes,
    )
