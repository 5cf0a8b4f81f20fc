"""A speech run's error rates. The truth scores a method here, out of its sight."""

from collections.abc import Iterable
from typing import cast

import numpy as np
import pandas as pd

from noisyag_core.speech.alignment import error_rate
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.corpus import Corpus
from noisyag_core.speech.sent import SpeechSent
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.training.methods.base import Method

Rates = dict[str, float | None]
_PROBES = 500


class Scorer:
    """The training clips' true transcripts are known only where they were `corrupted` by us."""

    def __init__(self, corpus: Corpus, method: Method, corrupted: bool) -> None:
        self.corpus, self.method = corpus, method
        self.clips = cast(Clips, method.setting.backbone)
        self.parts = {"dev_cer": self.clips.dev_eval, "test_cer": corpus.split("test")}
        self.true = corpus.clips["text"].to_numpy(object).copy()
        if not corrupted:
            self.true[self.clips.train] = None

    def error(self, part: np.ndarray, found: Iterable[str]) -> float | None:
        return None if None in self.true[part] else error_rate(self.true[part], [*found])

    def point(self) -> Rates:
        """The rates now, on fixed samples."""
        rates = {}
        for name, part in self.parts.items():
            probe = sample(part, _PROBES, stream(0, "probe"))
            rates[name] = self.error(probe, self.clips.transcribe(self.method.network, probe))
        return rates | self._of_labels()

    def final(self) -> tuple[Rates, pd.DataFrame]:
        """The rates on every clip, and each clip's transcripts."""
        clips, every = self.clips, np.arange(len(self.true))
        predicted = np.array(clips.transcribe(self.method.network, every), object)
        noisy, corrected = np.full((2, len(every)), None)
        noisy[clips.train] = [clips.texts[clip] for clip in clips.train]
        if isinstance(self.method, SpeechSent):
            corrected[clips.train] = [*clips.transcripts(clips.train)]
        table = self.corpus.clips[["audio", "split"]].assign(
            true=self.true, noisy=noisy, corrected=corrected, predicted=predicted
        )
        rates = {name: self.error(part, predicted[part]) for name, part in self.parts.items()}
        return rates | self._of_labels(), table

    def _of_labels(self) -> Rates:
        method, train = self.method, self.clips.train
        if not isinstance(method, SpeechSent):
            return {"corrected_cer": None, "dropped": None}
        return {
            "corrected_cer": self.error(train, self.clips.transcripts(train)),
            "dropped": int((~method.kept).sum()) / len(method.rows),
        }
