"""A run on speech. Reading one does not need the extra."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from noisyag_core import messages
from noisyag_core.errors import InputError
from noisyag_core.runs.run import PREFIX, Run, removed_runs
from noisyag_core.speech.config import LEVELS, SpeechConfig, corpus_folder, need_extra
from noisyag_core.training.record import RunRecord
from noisyag_core.wording import percent
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import list_jobs

_SCORES = ("test_cer", "dev_cer", "corrected_cer", "dropped", "kept_step")


@dataclass(frozen=True, repr=False)
class SpeechRun(Run):
    """A run on speech.

    Its predictions have the columns `audio`, `split`, `true`, `noisy`, `corrected` and `predicted`.
    """

    facts = ("units", "train_cer", "dev_cer", "test_cer")
    measure = "character error"

    @cached_property
    def config(self) -> SpeechConfig:  # type: ignore[override]
        return SpeechConfig(**self.record.config)

    @property
    def title(self) -> str:
        config, name = self.config, self.record.data.removeprefix("speech:")
        dropped = [f"no {', '.join(config.drop)}"] if config.drop else []
        return " · ".join([name, config.corrupt or "as given", config.method, *dropped])

    @property
    def noise(self) -> dict[str, Any]:
        """The noisy transcripts' error (`train_cer`) and the tokens' `units`, once known."""
        path = self.job.folder / "noise.json"
        return storage.read_json(path) if path.exists() else dict.fromkeys(("train_cer", "units"))

    def table(self) -> pd.DataFrame:
        columns = ["step", "round", "loss", *_SCORES[:-1]]
        return pd.DataFrame(self.curves(), columns=columns).astype(float)

    @property
    def finding(self) -> str:
        result, points = self.result(), self.curves()
        if not points:
            return f"{self.config.method} has no result yet."
        last = result or points[-1]
        split = "dev" if last["test_cer"] is None else "test"
        return messages.speech.finding(
            self.config.method,
            noisy=self.noise["train_cer"],
            split=split,
            error=last[f"{split}_cer"],
            corrected=last["corrected_cer"] if points[-1]["round"] else None,
            final=bool(result),
        )

    @property
    def headline_score(self) -> float | None:
        return self.result().get("test_cer")

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag speech --json` prints them."""
        record, state, config, noise = self.record, self.job.state(), self.config, self.noise
        result = self.result() if state.status == "done" else {}
        notes, reached = list(record.notes), noise["train_cer"]
        if not result:
            notes.append(state.error or messages.runs.unfinished(state.status))
        if config.corrupt and reached is not None and abs(reached - LEVELS[config.corrupt]) > 0.02:
            notes.append(
                f"The weak model came no nearer to {percent(LEVELS[config.corrupt], 0)} error than "
                f"{percent(reached)}."
            )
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

    def remove(self, for_good: bool = False) -> None:
        """Remove the run, and any corpus that no other run needs.

        Another corpus of today stays, since its first run may be on its way.
        """
        digest = self.record.digest
        with storage.workspace_lock():
            super().remove(for_good)
            needed = {RunRecord.of(job).digest for job in list_jobs(PREFIX)}
            for path in removed_runs().glob("*/job.json"):
                with suppress(InputError):
                    needed.add(storage.read_json(path).get("digest", ""))
            for folder in storage.children(corpus_folder(digest).parent):
                is_stale = folder.stat().st_mtime < time.time() - 86_400
                if folder.name not in needed and (folder.name == digest or is_stale):
                    storage.discard(folder)

    def _need_data(self) -> None:
        need_extra()
