"""Doing beforehand all that a class would wait for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from noisyag_core.analysis.dependence import ON_SLIDER, analyse_dependence
from noisyag_core.analysis.suspects import find_suspects
from noisyag_core.analysis.text_map import start_umap
from noisyag_core.data import store
from noisyag_core.data.dataset import READY_MADE, Dataset
from noisyag_core.data.vectors import OFFERED, TFIDF, await_embedding, features, is_ready
from noisyag_core.errors import InputError, JobError
from noisyag_core.labels.label_sets import default_label_set, label_set, label_set_names, twin_name
from noisyag_core.project.catalog import CATALOG, get_dataset
from noisyag_core.runs import launch, visitors
from noisyag_core.runs.run import Run
from noisyag_core.teaching import models
from noisyag_core.teaching.steps import STEPS, Material, doubts
from noisyag_core.training.models import catalog
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import Job, State

Progress = Callable[[float, str], object]
MODELS = (models.QUICKEST, "frozen:minilm", "top:minilm")


@dataclass
class Preparation:
    """The work of `prepare` as it goes on. A part that cannot be done is skipped, with a note.

    Attributes:
        stage: The words that the progress bar shows now.
        parts: Whether each part was done, by its title.
        doubts: Why a step of the lesson will not be clear, by the step's number.
    """

    dataset: Dataset
    labels: str
    progress: Progress
    stage: str = ""
    parts: dict[str, bool] = field(default_factory=dict)
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: dict[int, str] = field(default_factory=dict)

    @property
    def failure(self) -> str | None:
        """Why the first run that did not finish stopped."""
        states = (run.job.state() for run in self.runs if run.status != "done")
        return next((state.error or f"A run was {state.status}." for state in states), None)

    def do_all(self, wanted: Sequence[str]) -> None:
        """Prepare these models, and the features that they read."""
        for name in OFFERED:
            if name != TFIDF and catalog.canonical(f"frozen:{name}") not in wanted:
                continue
            self.do(f"Computing the {name} features", partial(self.embed, name))
            if is_ready(self.dataset, name):
                self.do(f"Clustering and ranking by {name}", partial(self.analyse, name))
                self.do(f"Mapping by {name}", partial(self.map, name))
        self.do("Training SENT", self.train_sent)
        for model in wanted:
            # Where MiniLM could not be loaded for its features, it cannot for these runs either.
            if model not in MODELS[1:] or is_ready(self.dataset, catalog.model_of(model).encoder):
                self.do(f"Training {model}", partial(self.train, model))

    def do(self, part: str, work: Callable[[], object]) -> None:
        self.stage = f"{len(self.parts) + 1}. {part}"
        self.progress(0, self.stage)
        self.parts[part] = False
        try:
            work()
            self.parts[part] = True
        except (InputError, JobError) as error:
            self.notes.append(f"{part} was skipped. {error}")

    def embed(self, name: str) -> None:
        await_embedding(self.dataset, name, lambda state: self.progress(state.share, self.stage))
        features(self.dataset, name)

    def analyse(self, name: str) -> None:
        offered = label_set_names(self.dataset)
        find_suspects(self.dataset, self.labels, features=name)
        others = [*(n for n in READY_MADE if n in offered), twin_name(self.labels)]
        views: list[dict[str, Any]] = [
            *({"labels": self.labels, "clusters": count} for count in ON_SLIDER),
            *({"labels": self.labels, "seed": seed} for seed in visitors.SEEDS),
            *({"labels": labels} for labels in others),
        ]
        for done, view in enumerate(views):
            self.progress(done / len(views), self.stage)
            with suppress(InputError):  # The page says why a label set cannot be tested.
                analyse_dependence(self.dataset, features=name, **view)

    def map(self, name: str) -> None:
        if job := start_umap(self.dataset, name, again=True):
            self._finish([job])

    def train(self, model: str) -> None:
        started = models.start(self.dataset, self.labels, model, again=True)
        self._await([run for runs in started.values() for run in runs])

    def train_sent(self) -> None:
        self._await([launch.train(self.dataset, self.labels, wait=False, method="sent")])

    def _await(self, runs: Sequence[Run]) -> None:
        self.runs += runs
        self._finish([run.job for run in runs])

    def _finish(self, jobs: Sequence[Job]) -> None:
        def report(done: int, state: State) -> None:
            self.progress((done + state.share) / len(jobs), self.stage)

        states = [queue.wait(job, partial(report, done)) for done, job in enumerate(jobs)]
        for state in states:
            if state.status != "done":
                raise JobError(state.error or f"A job was {state.status}. Prepare again.")

    def summary(self) -> dict[str, Any]:
        """Return the outcome, as `noisyag prepare --json` prints it."""
        return {
            "data": self.dataset.name,
            "labels": self.labels,
            "parts": self.parts,
            "runs": [run.id for run in self.runs if run.status == "done"],
            "steps": [
                {"step": n, "title": step.title, "unclear": self.doubts.get(n)}
                for n, step in enumerate(STEPS, 1)
            ],
            "notes": [*self.dataset.notes, *self.notes],
        }


def prepare(
    data: str,
    labels: str | None = None,
    extra_models: Sequence[str] = (),
    mirror: str | None = None,
    progress: Progress = lambda share, stage: None,
) -> Preparation:
    """Compute what the lesson and the pages show, and then try each step of the lesson.

    What is there already is not done again.
    """
    wanted = [*dict.fromkeys(map(catalog.canonical, [*MODELS, *extra_models]))]
    if data in CATALOG and data not in store.list_datasets():
        get_dataset(data, mirror=mirror, progress=lambda share: progress(share, "Downloading"))
    dataset = store.load_dataset(data)
    labels = label_set(dataset, labels or default_label_set(dataset)).name
    work = Preparation(dataset, labels, progress)
    if dataset.has_texts:
        work.do_all(wanted)
    else:
        work.notes.append("The data has no texts, so there is nothing to embed, map or train.")
    work.doubts = doubts(Material(dataset, labels))
    return work
