"""Noisy transcripts from weak models, at the paper's three error rates."""

from itertools import count

import numpy as np
import pandas as pd
import torch

from noisyag_core.labels.splits import no_rows
from noisyag_core.speech.alignment import error_rate
from noisyag_core.speech.backbone import Clips
from noisyag_core.speech.config import LEVELS, WEAK
from noisyag_core.speech.corpus import Corpus
from noisyag_core.speech.vocabulary import vocabulary_of
from noisyag_core.stats.seeds import sample, stream
from noisyag_core.text.hardware import threads
from noisyag_core.training import checkpoint
from noisyag_core.training.methods.base import Method
from noisyag_core.training.stepper import Stepper
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import RunningJob

_STAGE = "Training the weak model"


def corrupted(
    corpus: Corpus, banks: list[np.ndarray], seed: int, running: RunningJob
) -> pd.DataFrame:
    """Return noisy transcripts of the training clips, in a column for each level of noise.

    They are made once for each seed, and cached.
    """
    path = corpus.folder / f"corrupted-{seed}.parquet"
    with storage.lock(path.with_suffix(".lock")):
        if not path.exists():
            with threads(shared=False), storage.staged(path) as temporary:
                _corrupt(corpus, banks, seed, running).to_parquet(temporary, index=False)
    return pd.read_parquet(path)


def _corrupt(
    corpus: Corpus, banks: list[np.ndarray], seed: int, running: RunningJob
) -> pd.DataFrame:
    """Make noisy transcripts with snapshots of a small model that trains on the true ones.

    Each level mixes the transcripts of the first snapshot that is better than that level with those
    of the snapshot before it.
    """
    train = corpus.split("train")
    true = corpus.clips["text"].to_numpy(object)
    clips = Clips(
        banks,
        dict(zip(train, true[train], strict=True)),
        (train, no_rows(), no_rows()),
        vocabulary_of(true[train].tolist()),
        WEAK.size,
        torch.device(running.device),
    )
    clips.alive = lambda: running.report(_STAGE)
    torch.manual_seed(int(stream(seed, "weak weights").integers(2**62)))
    method = Method(clips.setting(), {})
    network, stepper = method.network, Stepper(method, WEAK.lr, False, WEAK.ramp)
    steps = max(WEAK.steps, WEAK.epochs * len(train) // WEAK.batch_size)
    batches = (b for n in count() for b in clips.batches(WEAK.batch_size, stream(seed, "weak", n)))
    probe, rng = sample(train, 256, stream(seed, "weak probe")), stream(seed, "weak mix")

    found: dict[str, list[str]] = {}
    wanted = sorted(LEVELS, key=LEVELS.__getitem__)
    worse = checkpoint.copy_of(network)
    for step in range(1, steps + 1):
        running.report(_STAGE, len(found), len(LEVELS))
        stepper(clips.rows_of(next(batches)), step / (steps + 1))
        if step % (steps // 120) and step < steps:
            continue
        now = checkpoint.copy_of(network)
        rate = error_rate(true[probe], clips.transcribe(network, probe)) or 0
        if step == steps or rate <= LEVELS[wanted[-1]]:
            better = clips.transcribe(network, train)
            rate = error_rate(true[train], better) or 0
            while wanted and (step == steps or rate <= LEVELS[wanted[-1]]):
                checkpoint.restore(network, worse)
                sources = better, clips.transcribe(network, train)
                level = wanted.pop()
                found[level] = mixed(true[train], *sources, LEVELS[level], rng)
            checkpoint.restore(network, now)
        if not wanted:
            break
        worse = now
    return pd.DataFrame(found)


def mixed(
    true: np.ndarray, better: list[str], worse: list[str], rate: float, rng: np.random.Generator
) -> list[str]:
    """Swap in the worse transcripts, in a random order, until the error is nearest to the rate."""
    sizes, order = np.array([*map(len, true)]), rng.permutation(len(true))
    low, high = (
        sizes * [error_rate([t], [text]) for t, text in zip(true, texts, strict=True)]
        for texts in (better, worse)
    )
    errors = np.cumsum([low.sum(), *(high - low)[order]])
    swapped = order[: abs(errors - rate * sizes.sum()).argmin()]
    return np.where(np.isin(np.arange(len(true)), swapped), worse, better).tolist()
