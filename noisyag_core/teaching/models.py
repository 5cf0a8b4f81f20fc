"""The runs that the lesson compares."""

from contextlib import suppress

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs import launch, listing
from noisyag_core.runs.run import Run
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog

QUICKEST = "tfidf"
CHECKED = 250
SEEDS = (0, 1, 2)
"""One seed cannot tell a kind of noise from the luck of one draw of it."""


def configs(dataset: Dataset, labels: str, model: str) -> dict[str, list[TrainConfig]]:
    """Return the settings of the lesson's runs, with one for each seed, by their role.

    The model is trained on the `given` labels, on their `twin`, `guided` by some checked labels,
    and on `clean` labels where there is enough gold. The number of checked labels is stated, so
    that a review's decisions do not replace them.
    """
    given = TrainConfig(data=dataset.address, labels=labels, model=model)
    checkable = (dataset.gold != NONE) & (label_set(dataset, labels).labels != NONE)
    guided = given.replace(method="guided", trusted=min(CHECKED, int(checkable.sum()) // 3))
    roles = {"given": given, "twin": listing.twin_of(given), "guided": guided}
    if gold_suffices(dataset):
        roles["clean"] = given.replace(labels="gold")
    # A `top:` run's weights are a whole encoder, so only the first seed keeps its own.
    return {
        role: [config.replace(seed=seed, keep_weights=seed == 0) for seed in SEEDS]
        for role, config in roles.items()
    }


def start(dataset: Dataset, labels: str, model: str, again: bool) -> dict[str, list[Run]]:
    """Return the runs of `configs`, and queue the missing ones, or `again` the stopped ones too."""
    wanted = configs(dataset, labels, model)
    drafts = (launch.draft(config) for each in wanted.values() for config in each)
    runs = iter(launch.start(*drafts, again=again))
    return {role: [next(runs) for _ in SEEDS] for role in wanted}


def runs_for(dataset: Dataset, labels: str) -> dict[str, list[Run]]:
    """Return the runs of the strongest model that has finished them all, or start the quickest's.

    No score has a part in the choice.
    """
    done = [run for run in listing.runs_to_draw(dataset, "train") if run.status == "done"]
    by_fingerprint, names = {r.record.fingerprint: r for r in done}, {r.config.model for r in done}
    for model in sorted(names, key=lambda name: (-catalog.model_of(name).family.strength, name)):
        with suppress(InputError, KeyError):  # The last attempt, below, says what the data lacks.
            return {
                role: [by_fingerprint[launch.draft(config).fingerprint] for config in each]
                for role, each in configs(dataset, labels, model).items()
            }
    if (dataset.gold == NONE).all() and not len(dataset.test):
        raise InputError("This step scores models against gold, and the dataset has none.")
    return start(dataset, labels, QUICKEST, again=False)
