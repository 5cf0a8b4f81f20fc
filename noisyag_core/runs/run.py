"""The Run type."""

import io
import shutil
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from noisyag_core.data import store
from noisyag_core.errors import InputError
from noisyag_core.labels import label_sets
from noisyag_core.results import Result
from noisyag_core.runs import rounds
from noisyag_core.runs.history import history_of
from noisyag_core.runs.settings import changed
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.plan import PROBABILITIES
from noisyag_core.training.record import RunRecord
from noisyag_core.training.sets import ACCURACIES, SETS, TEST_SCORES
from noisyag_core.wording import percent
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import Job, State, Status

PREFIX = "run-"
_SELECTION = ("pseudo_accuracy", "selection_precision", "selection_recall", "selected")


@dataclass(frozen=True, repr=False)
class Run(Result):
    """A handle on one run in the workspace. Each call reads its present state.

    This is a run on texts. Another kind of run overrides what it reports, and names its subclass in
    `workspace.jobs.kinds`.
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
    def finding(self) -> str:
        return rounds.finding(self) if self.has_rounds else history_of(self).finding

    def table(self) -> pd.DataFrame:
        """The scores of each round, or else of the six sets."""
        return rounds.rounds_table(self) if self.has_rounds else history_of(self).table()

    def result(self) -> dict[str, Any]:
        """The scores of the kept checkpoint on every row. Empty until the run is done."""
        path = self.job.folder / "result.json"
        return storage.read_json(path) if path.exists() else {}

    def curves(self) -> list[dict[str, Any]]:
        """The points measured so far, on fixed samples of each set."""
        return self.job.metrics()

    def rounds(self) -> list[dict[str, Any]]:
        """What each round after the first fit selected, scored against gold where there is any."""
        return [storage.read_json(path) for path in sorted(self.job.folder.glob("rounds/*.json"))]

    def predictions(self) -> pd.DataFrame:
        """`item`, `split`, `gold`, `label`, `predicted` and `confidence` for every row."""
        self._need_done()
        with storage.reading(path := self.job.folder / "predictions.parquet"):
            return pd.read_parquet(path)

    def probabilities(self) -> pd.DataFrame:
        """Each test row's probability of each class, in the order of `predictions()`."""
        rows = self.predictions().query("split == 'test'")
        if "recall" not in (result := self.result()):
            raise InputError(f"{self.id} stored no probabilities. Train it again.")
        if not len(rows):
            raise InputError(f"{self.id} has no test rows. Add a test file, and train it again.")
        chances = storage.read_arrays(self.job.folder / PROBABILITIES)["test"]
        return pd.DataFrame(chances, pd.Index(rows["item"]), list(result["recall"]))

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag train --json` prints them."""
        record, state = self.record, self.job.state()
        result = self.result() if state.status == "done" else {}
        sets = {name: result.get(name) for name in SETS}
        estimated, has_gold = result.get("estimated"), record.noise_rate is not None
        notes = list(record.notes)
        if is_orphan := not store.is_stored(*record.trained_on):
            notes.append("The data that this run was trained on was removed, or is damaged.")
        if not result:
            notes.append(state.error or f"The run is {state.status}, so it has no final scores.")
        elif None in sets.values() and has_gold:
            notes.append("A set with no rows, such as the wrong labels of gold, has no accuracy.")
        if result and "macro_f1" not in result:
            notes.append(
                "This run stored no probabilities. Train it again for its macro-F1, its recall of "
                "each class and its calibration error."
            )
        elif None in (result.get("recall") or {}).values():
            notes.append("A class with no test rows has no recall.")
        selections = self.rounds()
        kept = selections[result["kept_round"] - 1] if result.get("kept_round") else {}
        notes += rounds.notes(selections)
        if result and record.kind == "self-train" and None in map(kept.get, _SELECTION):
            notes.append(
                "The selection's figures need pseudo-labels, and hidden gold to score them."
            )
        if result.get("truncated"):
            notes.append(f"The token limit cut {percent(result['truncated'])} of the texts.")
        return {
            "run": self.id,
            "kind": record.kind,
            **self.config.model_dump(include={"data", "labels", "model", "method", "seed"}),
            "version": record.data_version,
            "data_removed": is_orphan,
            **vars(state),
            "test_accuracy": result.get("test"),
            **{key: result.get(key) for key in TEST_SCORES},
            "sets": sets if has_gold else None,
            "accuracies": {name: result.get(name) for name in ACCURACIES},
            "estimated": estimated
            and {
                "reference": record.reference,
                "sets": {name: estimated[name] for name in SETS},
            },
            **{key: result.get(key) for key in ("kept_step", "kept_round", "truncated")},
            **record.model_dump(include={"selected_on", "gold_used", "options", "config"}),
            **{key: kept.get(key) for key in _SELECTION},
            "notes": notes,
        }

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

    def remove(self) -> None:
        queue.remove(self.job)

    def model_folder(self) -> Path:
        access.check_read()
        self._need_done()
        if not (self.job.folder / "model").exists():
            raise InputError(
                f"{self.id} kept no weights. Train it by hand, or set keep_weights in its sweep."
            )
        return self.job.folder / "model"

    def export(self, folder: str | PathLike[str]) -> None:
        """Copy the model to a new folder. A fine-tuned one loads with plain `transformers`."""
        source, target = self.model_folder(), Path(folder).expanduser().resolve()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"{target} exists already. Name a new or an empty folder.")
        with storage.staged(target) as temporary:
            shutil.copytree(source, temporary)

    def archive(self) -> bytes:
        """A zip of the folder that `export` writes."""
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
