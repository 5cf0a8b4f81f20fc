"""The runs that the lesson compares."""

from dataclasses import dataclass

from noisyag_core.data.dataset import NONE, Dataset
from noisyag_core.errors import InputError
from noisyag_core.noise.label_sets import label_set
from noisyag_core.reference.choice import gold_suffices
from noisyag_core.runs import launch
from noisyag_core.runs.listing import list_runs
from noisyag_core.runs.reading import find
from noisyag_core.runs.run import Run
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models import catalog

QUICKEST = "tfidf"
CHECKED = 250
_STRENGTH = ("mlp", "tfidf", "frozen", "transformer")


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


def configs(dataset: Dataset, labels: str, model: str) -> list[TrainConfig]:
    """The number of checked labels is stated, so that a review's decisions do not replace them."""
    given = TrainConfig(data=dataset.name, labels=labels, model=model)
    checkable = (dataset.gold != NONE) & (label_set(dataset, labels).labels != NONE)
    guided = given.replace(method="guided", trusted=min(CHECKED, int(checkable.sum()) // 3))
    clean = [given.replace(labels="gold")] * gold_suffices(dataset)
    return [given, launch.twin_of(given), guided, *clean]


def models_for(dataset: Dataset, labels: str) -> Models:
    """Those of the strongest model that has them all. Otherwise the quickest's are started."""
    runs = list_runs(dataset.name, "train")
    runs = [run for run in runs if run.job.request["digest"] == dataset.digest]
    done = [run for run in runs if run.status == "done"]
    names = sorted({run.config.model for run in done})
    for model in sorted(names, key=lambda name: -_STRENGTH.index(catalog.family(name))):
        wanted = configs(dataset, labels, model)
        found = [run for config in wanted if (run := find(done, config))]
        if len(found) == len(wanted):
            return Models(*found)
    if (dataset.gold == NONE).all() and not len(dataset.test):
        raise InputError("This step scores models against gold, and the dataset has none.")
    drafts = map(launch.draft, configs(dataset, labels, QUICKEST))
    return Models(*launch.start_or_share(*drafts, again=False))
