"""From a config to a queued run."""

import secrets
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.label_sets import default_label_set, reviewed_name
from noisyag_core.runs import visitors
from noisyag_core.runs.listing import Known, has_twin, twin_of
from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.stats.counts import NONE, count_pairs, noise_rate
from noisyag_core.text.encoders import revision
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods import own
from noisyag_core.training.methods.registry import BENCHMARK_RAMP, Entry, entry_of
from noisyag_core.training.models.catalog import model_of, queue_of
from noisyag_core.training.plan import Plan, all_gold
from noisyag_core.training.planner import make_plan
from noisyag_core.training.record import RunRecord, cell_of
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import check_device, probe
from noisyag_core.workspace.jobs.job import ACTIVE


@dataclass(frozen=True)
class Draft:
    """A checked config with its plan: a run that has no folder yet."""

    config: TrainConfig
    dataset: Dataset
    entry: Entry
    plan: Plan
    source: own.Source | None

    @cached_property
    def version(self) -> str:
        """A hash of the inputs that no setting names: own code, a model's files or a review."""
        entry, plan = self.entry, self.plan
        code = self.source.meaning if self.source else ""
        parts: list[object] = [code, revision(model_of(self.config.model).encoder), plan.review]
        if entry.follows_benchmark:
            parts.append(BENCHMARK_RAMP)
        if entry.revision or plan.options.get("warm_up"):
            parts.append(f"revision {entry.revision}")
        if plan.class_shares is not None:
            parts.append(plan.class_shares.tolist())
        if "votes" in entry.reads and self.dataset.models:  # Those do not vote.
            parts.append(self.dataset.models)
        return storage.fingerprint(*parts) if any(parts) else ""

    @cached_property
    def cell(self) -> str:
        """A hash that is equal for runs which differ only in their seeds."""
        return cell_of(self.config, self.dataset.digest, self.version)

    @cached_property
    def fingerprint(self) -> str:
        """A hash that is equal for two runs only if they would give the same result."""
        plan = self.plan
        rows = [plan.labels, plan.known, plan.test, *([plan.pool] if len(plan.pool) else [])]
        return storage.fingerprint(self.cell, self.config.seeds, *rows)

    def equal_run(self, known: Known) -> Run | None:
        """Return an existing run that is equal to this one, and has weights if they are wanted."""
        return known.same_as(self.dataset, self.fingerprint, self.config.keep_weights)

    @property
    def _queue(self) -> str:
        name = queue_of(self.config.model, self.config.device)
        is_small = name in ("auto", "cpu") and not model_of(self.config.model).family.fine_tuned
        return name + queue.ONE_CORE if is_small else name

    def create(self, visitor: bool = False) -> Run:
        """Write the run's folder, without queueing it."""
        run = Run(PREFIX + secrets.token_hex(4))
        counts = count_pairs(all_gold(self.dataset), self.plan.labels, len(self.dataset.classes))
        facts = self.plan.facts()
        if self.config.device == "auto" and model_of(self.config.model).encoder:
            facts["notes"] = [*facts["notes"], *probe().notes]
        record = RunRecord(
            kind=self.config.kind,
            data=self.dataset.name,
            digest=self.dataset.digest,
            data_version=self.dataset.version,
            lineage=self.dataset.lineage,
            config=self.config.recorded(),
            queue=self._queue,
            target=self.entry.target,
            cell=self.cell,
            fingerprint=self.fingerprint,
            version=self.version,
            noise_rate=noise_rate(counts),
            visitor=visitor,
            **facts,
        )
        with storage.workspace_lock():
            store.check_current(self.dataset)
            queue.create(run.job, record, self._fill)
        return run

    def _fill(self, folder: Path) -> None:
        self.plan.save(folder)
        if self.source:
            self.source.copy_to(folder)


def draft(config: TrainConfig, *, allow_code: bool = False) -> Draft:
    """Check a config against the data, and plan its run.

    Args:
        allow_code: Accept a method from any file. A page never passes this, and so can name only
            the copy of a method that an earlier run keeps.
    """
    source = None
    if own.is_own(config.method) and config.kind == "train":
        if not (allow_code or own.kept_copy(config.method)):
            raise InputError(
                "Only the command line, a sweep file or Python can name a method's file."
            )
        entry, source = own.read_own(config.method)
        config = config.replace(method=Path(config.method).name)
    else:
        config = config.replace(method=config.method.strip().casefold())
        entry = entry_of(config.method, config.kind, config.preset)
    config = config.replace(options=entry.stated(config.options))
    config = config.replace(keep_weights=config.keep_weights and access.may_write())
    dataset = store.load_dataset(config.data)
    config = config.replace(data=dataset.name)
    return Draft(config, dataset, entry, make_plan(config, dataset, entry), source)


def drafts_with_twin(config: TrainConfig) -> list[Draft]:
    """Draft the run, and its twin where the noise is measured well enough to be copied."""
    drafts = [draft(config)]
    with suppress(InputError):
        drafts += [draft(twin_of(config))] if has_twin(config.labels) else []
    return drafts


def start(*drafts: Draft, again: bool = True) -> list[Run]:
    """Return a run for each draft: an equal one that exists, or else a new one in the queue.

    Args:
        again: Also queue an equal run that has stopped.
    """
    visitor, wanted = access.is_classroom(), {each.fingerprint: each for each in drafts}
    for each in drafts:
        if visitor:
            visitors.check_size(each.config, each.entry, each.plan)
        else:
            check_device(each.config.device)
    with storage.workspace_lock():
        known = Known()
        runs = {key: run for key, each in wanted.items() if (run := each.equal_run(known))}
        due = [run for run in runs.values() if again and run.status != "done"]
        if visitor:
            due = [run for run in due if run.status not in ACTIVE]
            visitors.check_room(len(wanted) - len(runs) + len(due))
        new = {key: each.create(visitor) for key, each in wanted.items() if key not in runs}
        for run in [*due, *new.values()]:
            queue.enqueue(run.job, urgent=not visitor)
    started = [(runs | new)[each.fingerprint] for each in drafts]
    for run in started:
        if visitor and run.record.visitor:
            visitors.mark_of(run.job).touch()
    return started


def retrain(data: str, labels: str, model: str) -> list[Run]:
    """Train on a label set as it is, as it was corrected, and guided by the corrections."""
    original = TrainConfig(data=data, labels=labels, model=model)
    corrected = original.replace(labels=reviewed_name(labels))
    return start(*map(draft, (original, corrected, original.replace(method="guided"))))


def train(data: str | Dataset, labels: str, *, wait: bool = True, **settings: Any) -> Run:
    """Train in a background process.

    Args:
        data: A dataset, or its name.
        labels: The label set to train on.
        wait: Return when the run has ended, and not at once.
        settings: Any option of `noisyag train`, such as `model`, `method`, `options` or `seed`.

    Returns:
        The run, which is the existing one if an equal run was started before. If it fails,
        its `status` says so, and nothing is raised.

    Example:
        >>> noisyag.train("demo", "gold", steps=100).summary()["test_accuracy"] > 0.85
        True
    """
    store.check_current(dataset := store.load_dataset(data))
    config = TrainConfig(data=dataset.address, labels=labels, **settings)
    (run,) = start(draft(config, allow_code=True))
    return run.wait() if wait else run


def known_labels(dataset: Dataset) -> str:
    """Return the label set that self-training starts from: gold, or else the file's own labels."""
    return "gold" if (dataset.gold != NONE).any() else default_label_set(dataset)


def self_train(data: str | Dataset, method: str, *, wait: bool = True, **settings: Any) -> Run:
    """Train on a few labelled rows, and on a teacher's labels for the rest.

    Args:
        data: A dataset, or its name.
        method: `supervised`, `self-train`, `threshold`, `sent` or another self-training method.
        wait: Return when the run has ended, and not at once.
        settings: Any option of `noisyag self-train`, such as `labelled`, `model` or `dev_size`.

    Example:
        >>> run = noisyag.self_train("demo", "sent", labelled=40, steps=9, options={"rounds": 2})
        >>> len(run.rounds())
        2
    """
    dataset = store.load_dataset(data)
    labels = settings.pop("labels", None) or known_labels(dataset)
    return train(dataset, labels, wait=wait, kind="self-train", method=method, **settings)
