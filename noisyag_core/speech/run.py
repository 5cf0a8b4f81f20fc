"""A run on speech. Reading one does not need the extra."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from noisyag_core.runs.run import PREFIX, Run
from noisyag_core.speech.config import LEVELS, SpeechConfig, corpus_folder, need_extra
from noisyag_core.training.record import RunRecord
from noisyag_core.wording import percent
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import list_jobs

_SCORES = ("test_cer", "dev_cer", "corrected_cer", "dropped", "kept_step")


@dataclass(frozen=True, repr=False)
class SpeechRun(Run):
    """Its predictions have `audio`, `split`, `true`, `noisy`, `corrected` and `predicted`."""

    facts = ("units", "train_cer", "dev_cer", "test_cer")

    @cached_property
    def config(self) -> SpeechConfig:  # type: ignore[override]
        return SpeechConfig(**self.record.config)

    @property
    def title(self) -> str:
        config, name = self.config, self.record.data.removeprefix("speech:")
        dropped = [f"no {', '.join(config.drop)}"] * bool(config.drop)
        return " · ".join([name, config.corrupt or "as given", config.method, *dropped])

    @property
    def noise(self) -> dict[str, Any]:
        """`train_cer` and `units`, once the noisy transcripts exist."""
        path = self.job.folder / "noise.json"
        return storage.read_json(path) if path.exists() else dict.fromkeys(("train_cer", "units"))

    def table(self) -> pd.DataFrame:
        columns = ["step", "round", "loss", *_SCORES[:-1]]
        return pd.DataFrame(self.curves(), columns=columns).astype(float)

    @property
    def finding(self) -> str:
        result, points, noisy = self.result(), self.curves(), self.noise["train_cer"]
        if not points:
            return f"{self.config.method} has no result yet."
        last, wrong = result or points[-1], "" if noisy is None else f" with {percent(noisy)} error"
        split = "dev" if last["test_cer"] is None else "test"
        said = (
            f"Trained on transcripts{wrong or ' as given'}, {self.config.method} gets "
            f"{percent(last[f'{split}_cer'])} of the {split} characters wrong"
            f"{'' if result else ' so far'}."
        )
        if last["corrected_cer"] is not None and points[-1]["round"]:
            said += f" Its corrected transcripts have {percent(last['corrected_cer'])} error."
        return said

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag speech --json` prints them."""
        record, state, config, noise = self.record, self.job.state(), self.config, self.noise
        result = self.result() if state.status == "done" else {}
        notes, reached = list(record.notes), noise["train_cer"]
        if not result:
            notes.append(state.error or f"The run is {state.status}, so it has no final scores.")
        if config.corrupt and reached is not None and abs(reached - LEVELS[config.corrupt]) > 0.02:
            aim = percent(LEVELS[config.corrupt], 0)
            notes.append(f"The weak model came no nearer to {aim} error than {percent(reached)}.")
        return {
            "run": self.id,
            "kind": "speech",
            "labels": config.corrupt or "as given",
            **{key: getattr(config, key) for key in ("model", "method", "corrupt", "seed")},
            **vars(state),
            **noise,
            **{key: result.get(key) for key in _SCORES},
            **dict.fromkeys(("test_accuracy", "sets")),
            **record.model_dump(include={"data", "selected_on", "gold_used", "config"}),
            "notes": notes,
        }

    def remove(self) -> None:
        """The last run on a corpus takes its filter banks and corrupted transcripts with it."""
        digest = self.record.digest
        with storage.workspace_lock():
            super().remove()
            if all(RunRecord.of(job).digest != digest for job in list_jobs(PREFIX)):
                storage.discard(corpus_folder(digest))

    def _need_data(self) -> None:
        need_extra()
