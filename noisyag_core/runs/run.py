"""A run: a handle on one training job, from which its state, curves and scores are read."""

import io
import json
import shutil
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import safetensors

from noisyag_core import messages
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels import label_sets
from noisyag_core.labels.sampling import gold_suffices
from noisyag_core.messages.runs import Subject
from noisyag_core.notes import restored
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE, Z
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods.registry import method_title
from noisyag_core.training.plan import FEWEST_TO_SCORE, PROBABILITIES, Plan
from noisyag_core.training.record import RunRecord
from noisyag_core.training.sets import (
    ACCURACIES,
    SETS,
    TEST_SCORES,
    Known,
    Sets,
    SetScores,
    Share,
    followed_gold,
)
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE, CHECKPOINT, REPLAY, Job, State, Status

PREFIX = "run-"
_SELECTION = ("pseudo_accuracy", "selection_precision", "selection_recall", "selected")
PLAIN = "wn"
NAMED = ("labels", "model", "method")
_UNSAID = {*NAMED, "data", "kind", "keep_weights", "options", "label_seed"}
_MEMORISED = 0.1
"""Memorisation has begun once Set3 stays this far above Set6."""
_KEPT_FOR = 7 * 86_400
"""Seconds for which a removed run can be restored."""


def changed(config: TrainConfig) -> dict[str, Any]:
    """Return the settings and options that are not at their default."""
    return {k: v for k, v in config.stated().items() if k not in _UNSAID} | config.options


def assignments(settings: Mapping[str, Any]) -> str:
    """Write settings as in "lr=0.01, steps=20"."""
    return ", ".join(f"{name}={value}" for name, value in settings.items())


def memorisation_onset(points: pd.DataFrame, seen: int, unseen: int) -> int | None:
    """Return the step from which Set3 stays above Set6, if their last gap is beyond chance.

    Args:
        points: The curves, with the columns `step`, `set3` and `set6`.
        seen, unseen: How many wrong training and validation labels those two are measured on.
    """
    gap = points["set3"] - points["set6"]
    ahead = (gap >= _MEMORISED)[::-1].cummin()[::-1]
    if ahead.sum() < 2 or min(seen, unseen) < FEWEST_TO_SCORE:
        return None
    pooled = np.average(points[["set3", "set6"]].iloc[-1], weights=[seen, unseen])
    chance = Z * np.sqrt(pooled * (1 - pooled) * (1 / seen + 1 / unseen))
    return int(points["step"][ahead].iloc[0]) if gap.iloc[-1] > chance else None


def removed_runs() -> Path:
    """Return the folder from which a removed run can be restored."""
    return storage.workspace() / "removed-runs"


@dataclass(frozen=True, repr=False)
class Run(Result):
    """A handle on one run in the workspace. Each call reads its present state.

    This is a run on texts. Another kind of run overrides what it reports, and names its subclass in
    `workspace.jobs.job.KINDS`.
    """

    id: str
    facts: ClassVar[tuple[str, ...]] = (
        "test_accuracy",
        *TEST_SCORES,
        "kept_step",
        "selected_on",
        "gold_used",
    )
    """The keys of `summary()` that the command prints for this kind of run."""

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    @cached_property
    def job(self) -> Job:
        return Job(self.id)

    @cached_property
    def record(self) -> RunRecord:
        return RunRecord.of(self.job)

    @cached_property
    def config(self) -> TrainConfig:
        return TrainConfig.from_record(self.record.config)

    @property
    def plan(self) -> Plan:
        return Plan.load(self.job)

    @property
    def dataset(self) -> Dataset | None:
        """The version of the dataset that it was trained on, or `None` if that was removed."""
        with suppress(InputError):
            return self.record.dataset()
        return None

    @property
    def status(self) -> Status:
        return self.job.state().status

    @property
    def title(self) -> str:
        config = self.config
        labels = f"{config.labelled or 'all'} labelled"
        if config.kind == "train":
            labels = label_sets.title(config.labels)
        settings = [f"{k}={v}" for k, v in changed(config).items() if k != "labelled"]
        return " · ".join([labels, config.model, config.method, *settings])

    @property
    def has_rounds(self) -> bool:
        return self.record.kind == "self-train" or "rounds" in self.record.options

    @property
    def subject(self) -> Subject:
        config = self.config
        return Subject(
            labels=label_sets.phrase(config.labels) if config.kind == "train" else "",
            model=config.model,
            method=method_title(config.method, config.kind),
            settings=assignments(changed(config)),
        )

    @property
    def measure(self) -> str:
        """The name of its test score: "accuracy" against gold, and otherwise "agreement"."""
        return "accuracy" if self.record.test_is_gold else "agreement"

    @property
    def headline_score(self) -> float | None:
        return self.result().get("test")

    @property
    def finding(self) -> str:
        if self.has_rounds:
            return self._finding_of_rounds()
        if not (result := self.result()):
            return messages.runs.no_result(self.subject)
        tested, sets = len(self.plan.test), self.sets()
        return messages.runs.finding(
            self.subject,
            test=result["test"] if tested >= FEWEST_TO_SCORE else None,
            tested=tested,
            test_is_gold=self.record.test_is_gold,
            validation=result["noisy_validation"],
            sides_with=sets.sides_with if sets else None,
            corrects=sets.shares["set5"] if sets else Share(),
            repeats=sets.shares["set6"] if sets else Share(),
        )

    def _finding_of_rounds(self) -> str:
        rounds, result = self.rounds(), self.result()
        return messages.runs.selection(
            self.subject,
            kept=rounds[(result.get("kept_round") or len(rounds)) - 1] if rounds else None,
            final=bool(result),
            test=result.get("test"),
            test_is_gold=self.record.test_is_gold,
        )

    def table(self) -> pd.DataFrame:
        """Tabulate the scores of each round, or of the six sets, or else on the given labels."""
        if self.has_rounds:
            return self._table_of_rounds()
        if sets := self.sets():
            rows = [(name.capitalize(), SETS[name], *sets.shares[name]) for name in SETS]
            table = pd.DataFrame(rows, columns=["set", "rows", "accuracy", "low", "high", "items"])
            return table.astype(dict.fromkeys(["accuracy", "low", "high"], float))
        scores = self.scores
        given = [(ACCURACIES[name], scores[name]) for name in ("noisy_train", "noisy_validation")]
        return pd.DataFrame(given, columns=["rows", "agreement"])

    def _table_of_rounds(self) -> pd.DataFrame:
        """Make a row for each fit so far. Round 0 is the first fit, which selects nothing."""
        rows = {entry["round"]: entry for entry in self.rounds()}
        for point in self.curves():
            if point["selection"] is not None:
                scores = {"round": point["round"], "dev": point["selection"], "test": point["test"]}
                rows[point["round"]] = rows.get(point["round"], {}) | scores
        shares = [*_SELECTION[:-1], "dev", "test"]
        table = pd.DataFrame(
            [rows[n] for n in sorted(rows)], columns=["round", "selected", *shares]
        )
        return table.astype({"selected": "Int64", **dict.fromkeys(shares, float)})

    @property
    def points(self) -> pd.DataFrame:
        """`curves()` as a table. Scarce gold gives no curves: its few rows are scored by `sets`."""
        columns = ["step", "round", "test", "loss", "noisy_train", "noisy_validation"]
        every = [*dict.fromkeys([*columns, *SETS, *ACCURACIES])]
        has_gold = (dataset := self.dataset) is not None and gold_suffices(dataset)
        points = pd.DataFrame(self.curves(), columns=every if has_gold else columns)
        return points.reindex(columns=every).astype(float)

    @property
    def scores(self) -> dict[str, Any]:
        """The scores of the kept checkpoint on every row. Each is `None` until the run is done."""
        result, sets = self.result(), self.sets()
        result |= {name: sets.shares[name].value if sets else None for name in SETS}
        return {k: result.get(k) for k in ("test", "kept_step", *TEST_SCORES, *SETS, *ACCURACIES)}

    @property
    def memorises_from(self) -> int | None:
        """The step from which the model repeats the mistakes it saw more than those it did not."""
        if not (path := self.job.folder / REPLAY).exists() or (dataset := self.dataset) is None:
            return None
        plan, followed = self.plan, storage.read_arrays(path)["rows"]
        wrong = Sets(plan, followed_gold(plan, dataset)).rows[1::2]
        return memorisation_onset(self.points, *(np.isin(w, followed).sum() for w in wrong))

    def sets(self) -> SetScores | None:
        """Score Set1 to Set6 at the kept step, by gold and by the checks as they stand now.

        It returns `None` until the run is done, or if none of its rows was checked at random.
        """
        if self.status != "done" or (dataset := self.dataset) is None:
            return None
        known = Known.of(dataset, plan := self.plan, self.config.labels)
        if not known.weights.any():
            return None
        sets = SetScores(plan, known, self.predicted_classes(dataset))
        return sets if any(share.low is not None for share in sets.shares.values()) else None

    def predicted_classes(self, dataset: Dataset) -> np.ndarray:
        """Return the predicted class code of each row of the plan, or -1 where there is none."""
        plan, names = self.plan, self.predictions()["predicted"]
        rows, predicted = np.concatenate([*plan.parts.values()]), np.full(len(plan.labels), NONE)
        codes, found = pd.factorize(names)
        predicted[rows] = pd.Index(dataset.classes).get_indexer(found)[codes]
        return predicted

    def result(self) -> dict[str, Any]:
        """Return the stored scores of the kept checkpoint. It is empty until the run is done."""
        path = self.job.folder / "result.json"
        return storage.read_json(path) if path.exists() else {}

    def curves(self) -> list[dict[str, Any]]:
        """Return the points measured so far, on fixed samples of each set."""
        return self.job.metrics()

    def rounds(self) -> list[dict[str, Any]]:
        """Return what each round after the first fit selected, scored against any gold."""
        entries = map(storage.read_json, sorted(self.job.folder.glob("rounds/*.json")))
        return [entry | {"note": restored(entry["note"])} for entry in entries]

    def predictions(self) -> pd.DataFrame:
        """Return `item`, `split`, `gold`, `label`, `predicted` and `confidence` for every row."""
        self._need_done()
        with storage.reading(path := self.job.folder / "predictions.parquet"):
            return pd.read_parquet(path)

    def probabilities(self) -> pd.DataFrame:
        """Return each test row's probability of each class, in the order of `predictions()`."""
        rows = self.predictions().query("split == 'test'")
        if "recall" not in (result := self.result()):
            raise InputError(f"{self.id} stored no probabilities. Remove it, and train again.")
        if not len(rows):
            raise InputError(f"{self.id} has no test rows. Add a test file, and train it again.")
        pred_probs = storage.read_arrays(self.job.folder / PROBABILITIES)["test"]
        return pd.DataFrame(pred_probs, pd.Index(rows["item"]), list(result["recall"]))

    def dynamics(self) -> pd.DataFrame:
        """Tabulate how the model came to fit each training item that the run followed.

        Over the points of the kept fit, `confidence` is the mean probability of the item's `label`,
        `variability` its standard deviation, and `margin` its mean logit less the best other's.
        """
        rows, path = self.predictions(), self.job.folder / REPLAY
        stored = storage.read_arrays(path) if path.exists() else {}
        if "dynamics" not in stored:
            raise InputError(f"{self.id} has no training dynamics. Remove it, and train again.")
        _, own, followed = np.intersect1d(self.plan.train, stored["rows"], return_indices=True)
        table = rows.iloc[own][["item", "label", "gold"]].reset_index(drop=True)
        table[["confidence", "variability", "margin"]] = stored["dynamics"][followed]
        return table

    def summary(self) -> dict[str, Any]:
        """Return the figures, as `noisyag train --json` prints them."""
        record, state, sets = self.record, self.job.state(), self.sets()
        result = self.result() if state.status == "done" else {}
        kept = self.rounds()[result["kept_round"] - 1] if result.get("kept_round") else {}
        shares = sets.shares if sets else {}
        if self.dataset is None and result.get("set1") is not None:  # As its gold scored it.
            shares = {name: Share(result[name]) for name in SETS}
        return {
            "run": self.id,
            "kind": record.kind,
            **self.config.model_dump(include={"data", "labels", "model", "method", "seed"}),
            "version": record.data_version,
            "data_removed": not store.is_stored(*record.trained_on),
            **vars(state),
            "test_accuracy": result.get("test"),
            "test_is_gold": record.test_is_gold,
            **{key: result.get(key) for key in TEST_SCORES},
            "sets": {name: share.value for name, share in shares.items()} or None,
            "set_intervals": {name: share._asdict() for name, share in shares.items()} or None,
            "sides_with": sets.sides_with if sets else None,
            "accuracies": {name: result.get(name) for name in ACCURACIES},
            "estimated": None,
            **{key: result.get(key) for key in ("kept_step", "kept_round", "truncated")},
            **record.model_dump(include={"selected_on", "gold_used", "options", "config"}),
            **{key: kept.get(key) for key in _SELECTION},
            "notes": [*record.notes, *self._notes(state, result, shares, kept)],
        }

    def _notes(
        self, state: State, result: dict[str, Any], shares: dict[str, Share], kept: dict[str, Any]
    ) -> Iterator[str]:
        if is_orphan := not store.is_stored(*self.record.trained_on):
            yield "The data that this run was trained on was removed, or is damaged."
        rounds = self.rounds()
        for note in dict.fromkeys(entry["note"] for entry in rounds if entry["note"]):
            numbers = [entry["round"] for entry in rounds if entry["note"] == note]
            yield messages.runs.in_rounds(numbers, note)
        if not result:
            yield state.error or messages.runs.unfinished(state.status)
            if state.status not in ACTIVE:
                yield messages.runs.resumes(reached=state.step, kept=self.checkpoint_step)
            return
        if result["kept_step"] < state.step:
            step, rows = result["kept_step"], self.record.selected_on
            yield messages.runs.kept_step(step, last=state.step, selected_on=rows)
        if self.record.kind == "self-train":
            if None in map(kept.get, _SELECTION):
                yield messages.runs.selection_unscored()
        elif not (shares or is_orphan):
            yield messages.runs.no_sets()
        elif any(share.value is None for share in shares.values()):
            is_vague = any(share.items and share.value is None for share in shares.values())
            yield messages.runs.few_checks() if is_vague else messages.runs.empty_set()
        if "macro_f1" not in result:
            yield messages.runs.no_probabilities()
        elif None in (result["recall"] or {}).values():
            yield "A class with no test rows has no recall."
        if result.get("truncated"):
            yield messages.runs.truncated(result["truncated"])

    @property
    def checkpoint_step(self) -> int:
        """The step from which a run that has stopped goes on."""
        if not storage.is_whole(path := self.job.folder / CHECKPOINT):
            return 0
        with storage.reading(path), safetensors.safe_open(path, "np") as file:
            return json.loads(file.metadata()["progress"]).get("step", 0)

    def wait(self, progress: Callable[[State], object] | None = None) -> "Run":
        """Block until the run has ended, in any way."""
        queue.wait(self.job, progress)
        return self

    def cancel(self) -> None:
        queue.cancel(self.job)

    def resume(self) -> "Run":
        """Queue a run that has stopped. It goes on from its last checkpoint."""
        if self.status == "done":
            raise InputError(f"{self.id} is done, so there is nothing to resume. Start a new run.")
        with storage.workspace_lock():
            self._need_data()
            queue.enqueue(self.job)
        return self

    def remove(self, for_good: bool = False) -> None:
        """Remove a run that has ended. Unless `for_good`, it can be restored for a week."""
        with storage.workspace_lock():
            if for_good or self.status in ACTIVE:  # The queue refuses one that is going.
                queue.remove(self.job)
            elif self.job.exists:
                storage.check_writable(target := removed_runs() / self.id)
                target.parent.mkdir(exist_ok=True)
                self.job.folder.rename(target).touch()
            for folder in storage.children(removed_runs()):
                if folder.stat().st_mtime < time.time() - _KEPT_FOR:
                    storage.discard(folder)

    def model_folder(self) -> Path:
        """Return the folder of a finished run's weights, or explain why there is none."""
        access.check_read()
        self._need_done()
        if not (self.job.folder / "model").exists():
            raise InputError(messages.runs.no_weights(self.id))
        return self.job.folder / "model"

    def export(self, folder: str | PathLike[str]) -> None:
        """Copy the model to a new folder. A fine-tuned one loads with plain `transformers`."""
        source, target = self.model_folder(), Path(folder).expanduser().resolve()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"{target} exists already. Name a new or an empty folder.")
        with storage.staged(target) as temporary:
            shutil.copytree(source, temporary)

    def archive(self) -> bytes:
        """Return a zip of the folder that `export` writes."""
        folder, content = self.model_folder(), io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for path in sorted(folder.rglob("*")):
                archive.write(path, self.id / path.relative_to(folder))
        return content.getvalue()

    def _need_data(self) -> None:
        self.record.dataset()

    def _need_done(self) -> None:
        if (status := self.status) != "done":
            raise InputError(f"{self.id} is {status}, not done. Wait for it, or resume it.")
