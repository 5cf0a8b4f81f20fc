"""The one planner of runs on texts. It sets the test rows aside before anything else is drawn."""

from dataclasses import replace

import numpy as np

from noisyag_core.data.dataset import Dataset
from noisyag_core.data.vectors import need_texts
from noisyag_core.labels import sampling, splits
from noisyag_core.labels.checks import read_checks
from noisyag_core.labels.label_sets import CONSENSUS, REVIEWED, label_set, parse, unreviewed_name
from noisyag_core.labels.types import Draw
from noisyag_core.labels.voting import voters
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes
from noisyag_core.training import noisy_plan, self_plan
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.registry import Entry
from noisyag_core.training.plan import FEWEST_TO_SCORE, Material, Plan
from noisyag_core.wording import counted
from noisyag_core.workspace import storage

_KINDS = {
    "train": ("Training", noisy_plan.divide),
    "self-train": ("Self-training", self_plan.divide),
}


def make_plan(config: TrainConfig, dataset: Dataset, entry: Entry) -> Plan:
    """A kind of run divides only the `usable` items, so none can reach a test row or its copy."""
    purpose, divide = _KINDS[config.kind]
    need_texts(dataset, purpose)
    review, groups = read_checks(dataset), dataset.text_groups
    reserved = sampling.reserved(review)
    held_out = splits.held_out_for_test(dataset, groups, config.seed)
    hidden = np.union1d(reserved, np.flatnonzero(held_out & (sampling.trusted(review) != NONE)))
    given = label_set(dataset, config.labels, Draw(config.seed_of_labels, 0, (*hidden.tolist(),)))
    usable = (groups != NONE) & ~held_out & ~np.isin(groups, groups[reserved])
    plan = divide(config, Material(dataset, review, given, usable), entry)

    if len(reserved) >= FEWEST_TO_SCORE:
        weights = sampling.reserved_weights(review)
        plan = replace(
            plan, test=reserved, test_gold=review.decided[reserved], test_weights=weights
        )
    else:
        from_file = len(dataset) + len(dataset.dev) + np.arange(len(dataset.test))
        with_gold = np.flatnonzero(held_out & (dataset.gold != NONE))
        plan = replace(plan, test=np.concatenate([with_gold, from_file]))
    corrected = review.log and any(map(parse(given.name).contains, (REVIEWED, CONSENSUS)))
    if len(reserved) or corrected:
        plan = replace(plan, review=storage.fingerprint(review.decided))
    notes = [*given.notes, *_data_notes(dataset, plan.test, len(reserved)), *plan.notes]
    return replace(plan, notes=notes)


def training_votes(config: TrainConfig, dataset: Dataset, train: np.ndarray) -> Votes | None:
    """The votes on the training rows, for a label set that pools the votes.

    Any other would leak through them: synthetic labels would get people's, and one annotator's
    would get their colleagues'.
    """
    spec = parse(unreviewed_name(config.labels))
    pools = spec.kind in ("med", "majority", "dawid-skene", CONSENSUS)
    if config.kind != "train" or not pools or not dataset.annotators:
        return None
    votes = voters(dataset)
    return votes.subset(np.isin(votes.rows, train))


def _data_notes(dataset: Dataset, test: np.ndarray, reserved: int) -> list[str]:
    """Whether the data is simulated, and where its test rows are from."""
    notes = list(dataset.notes) if dataset.simulated else []
    if reserved and not len(test):
        notes.append(
            f"There are too few test items: the review has set aside {reserved}, and a test "
            f"accuracy needs {FEWEST_TO_SCORE}. Every second check to measure adds one."
        )
    elif not len(test):
        notes.append(
            f"There is no test file and fewer than {splits.FEWEST_FOR_TEST} texts have gold, "
            "so the test accuracy is unknown."
        )
    elif not len(dataset.test):
        notes.append(f"With no test file, {counted(len(test), 'checked item')} stood in for one.")
    return notes
