"""How self-training divides its rows: a few labelled, some for development, and the pool."""

import numpy as np

from noisyag_core.errors import InputError
from noisyag_core.labels import splits
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.seeds import sample
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.registry import Entry
from noisyag_core.training.plan import Material, Plan, all_gold, padded

DEFAULT_DEV = 64


def divide(config: TrainConfig, material: Material, entry: Entry) -> Plan:
    """No draw depends on the method, so that all methods get the same rows."""
    dataset, _, given, usable = material
    train, dev = _labelled_rows(config, material)
    groups = dataset.text_groups
    pool = np.flatnonzero(usable & ~np.isin(groups, groups[np.append(train, dev)]))
    if not len(pool) and "rounds" in entry.options:
        raise InputError("No unlabelled text is left. Lower --labelled, or add unlabelled texts.")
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
        estimate=padded(dataset, np.full(len(dataset), NONE)),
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
        reference=None,
        notes=splits.missing_classes(dataset, truth[train], truth[dev]),
    )


def _labelled_rows(config: TrainConfig, material: Material) -> tuple[np.ndarray, np.ndarray]:
    """The training rows, with every class among them, and development rows of other texts."""
    dataset, _, given, usable = material
    groups = dataset.text_groups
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
        raise InputError(
            f"Only {len(order):,} items have a label, too few for {count:,} labelled and "
            f"{drawn:,} development rows with other texts. Lower --labelled or --dev-size."
        )
    if count < len(firsts):
        raise InputError(
            f"Every class needs a labelled row. Give --labelled {len(firsts)} or more."
        )
    return np.sort(free[:count]), np.sort(dev)
