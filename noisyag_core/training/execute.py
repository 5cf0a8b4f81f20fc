"""A run, inside its worker: build the model and the method, train, score and store."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd
import torch

from noisyag_core.data.dataset import PARTS, Dataset
from noisyag_core.data.vectors import features
from noisyag_core.errors import JobError
from noisyag_core.labels.splits import only
from noisyag_core.text.hardware import threads, use_device
from noisyag_core.training.config import TrainConfig, is_fine_tuned
from noisyag_core.training.loop import Loop
from noisyag_core.training.methods import own
from noisyag_core.training.methods.base import Method, Setting
from noisyag_core.training.models import building
from noisyag_core.training.models.catalog import model_of
from noisyag_core.training.plan import PROBABILITIES, Plan
from noisyag_core.training.planner import training_votes
from noisyag_core.training.record import RunRecord
from noisyag_core.training.sets import Scorer, scores_on_test
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import CHECKPOINT, Job, RunningJob, load


def execute(running: RunningJob) -> None:
    """Do one run on texts, and write its results into its job's folder."""
    job, record = running.job, RunRecord.of(running.job)
    config, plan = TrainConfig.from_record(record.config), Plan.load(job)
    dataset = record.dataset()
    use_device(running.device)
    backbone = building.for_training(config, dataset, plan.test, running)

    running.report("Loading the model")
    torch.manual_seed(config.seed)
    setting = Setting(
        backbone=backbone,
        labels=only(plan.labels, plan.train),
        train=plan.train,
        gold=plan.known,
        pool=plan.pool,
        dev_select=plan.dev_select,
        dev_eval=plan.dev_eval,
        matrix=plan.matrix,
        features=lambda: building.features_of(config, dataset, running),
        words=partial(features, dataset) if model_of(config.model).encoder else None,
        votes=training_votes(config, dataset, plan.train),
        class_shares=plan.class_shares,
    )
    gold, rows = plan.scoring_gold(dataset), np.concatenate(list(plan.parts.values()))
    with _method_class(job, record.target) as kind:
        method = kind(setting, plan.options)
        with threads(shared=is_fine_tuned(config)):
            at = Loop(config, plan, dataset, method, running).run()
            running.report("Scoring every row", at.step, at.step)
            pred_probs = method.probabilities(rows).cpu().numpy()

    confidence, predicted = pred_probs.max(1), pred_probs.argmax(1)
    on_test = pred_probs[len(rows) - len(plan.test) :]
    storage.write_arrays(job.folder / PROBABILITIES, {"test": on_test})
    scorer = Scorer(plan, dataset)
    by_row = np.zeros(len(gold), np.int64)
    by_row[rows] = predicted
    _write_predictions(job, dataset, plan, rows, predicted, confidence)
    if config.keep_weights:
        building.save(config, backbone, method.network, job.folder / "model")
    cut = backbone.truncated
    result = {
        **scorer.score(by_row[scorer.rows]),
        **scores_on_test(plan, on_test, gold, dataset.classes),
        "kept_step": at.kept_step,
        "kept_round": at.kept_round,
        "truncated": None if cut is None else float(cut[rows].mean()),
        "seconds_training": at.seconds_training,
        "seconds_watching": at.seconds_watching,
    }
    storage.write_json(job.folder / "result.json", result)
    (job.folder / CHECKPOINT).unlink(missing_ok=True)


def built_in(target: str) -> type[Method]:
    """Return the class of a built-in method, which is named as `file:Class`."""
    return load(f"training.methods.{target}")


@contextmanager
def _method_class(job: Job, target: str) -> Iterator[type[Method]]:
    """Yield a run's method: a built-in one, or the user's from its copy in the run."""
    file, _, name = target.partition(":")
    if file != own.COPY:
        yield built_in(target)
        return
    with own.executed(job.folder) as defined:
        if not (isinstance(found := defined[name], type) and issubclass(found, Method)):
            raise JobError(f"{name} is no method. Make it a subclass of noisyag_core.Method.")
        yield found


def _write_predictions(
    job: Job,
    dataset: Dataset,
    plan: Plan,
    rows: np.ndarray,
    predicted: np.ndarray,
    confidence: np.ndarray,
) -> None:
    columns = {
        "item": pd.concat([dataset.part(part)["item"] for part in PARTS]).iloc[rows].array,
        "split": np.repeat(list(plan.parts), [len(part) for part in plan.parts.values()]),
        "gold": dataset.class_names(plan.scoring_gold(dataset)[rows]),
        "label": dataset.class_names(plan.labels[rows]),
        "predicted": dataset.class_names(predicted),
        "confidence": confidence,
    }
    with storage.staged(job.folder / "predictions.parquet") as temporary:
        pd.DataFrame(columns).to_parquet(temporary, index=False, compression="zstd")
