"""The runs that the lesson compares."""

from contextlib import suppress
from dataclasses import dataclass

from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import label_set
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.runs import launch, listing
from noisyag_core.runs.compare import Cell
from noisyag_core.runs.listing import Known, runs_to_draw
from noisyag_core.runs.run import Run
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog

QUICKEST = "tfidf"
CHECKED = 250


@dataclass(frozen=True)
class Models:
    """One model, trained on the labels, on their twin, with checked labels, and on gold."""

    given: Run
    twin: Run
    guided: Run
    clean: Run | None = None

    @property
    def runs(self) -> list[Run]:
        return [run for run in vars(self).values() if run]

    def over_seeds(self, dataset: Dataset) -> dict[str, Cell]:
        """Each of the four by its name, pooled over the seeds that all of them have finished."""
        done = [run for run in runs_to_draw(dataset, "train") if run.status == "done"]
        found = {
            name: {r.config.seeds: r for r in [*done, run] if r.record.cell == run.record.cell}
            for name, run in vars(self).items()
            if run
        }
        seeds = sorted(set.intersection(*map(set, found.values())))
        return {name: Cell.of(runs[each] for each in seeds) for name, runs in found.items()}


def configs(dataset: Dataset, labels: str, model: str) -> list[TrainConfig]:
    """The number of checked labels is stated, so that a review's decisions do not replace them."""
    given = TrainConfig(data=dataset.address, labels=labels, model=model)
    checkable = (dataset.gold != NONE) & (label_set(dataset, labels).labels != NONE)
    guided = given.replace(method="guided", trusted=min(CHECKED, int(checkable.sum()) // 3))
    clean = [given.replace(labels="gold")] if gold_suffices(dataset) else []
    return [given, listing.twin_of(given), guided, *clean]


def models_for(dataset: Dataset, labels: str) -> Models:
    """Those of the strongest model that has them all. Otherwise the quickest's are started."""
    known, names = Known(), {run.config.model for run in runs_to_draw(dataset, "train")}
    for model in sorted(names, key=lambda name: (-catalog.model_of(name).family.strength, name)):
        with suppress(InputError):  # The last attempt, below, says why.
            wanted = map(launch.draft, configs(dataset, labels, model))
            found = [known.same_as(dataset, each.fingerprint) for each in wanted]
            if len(done := [run for run in found if run and run.status == "done"]) == len(found):
                return Models(*done)
    if (dataset.gold == NONE).all() and not len(dataset.test):
        raise InputError("This step scores models against gold, and the dataset has none.")
    drafts = map(launch.draft, configs(dataset, labels, QUICKEST))
    return Models(*launch.start(*drafts, again=False))
