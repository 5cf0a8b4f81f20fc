"""The base of every method."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.labels.splits import no_rows
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.votes import Votes
from noisyag_core.training.models.backbone import Backbone


class Batch(NamedTuple):
    """The rows of one step, with their inputs and their given labels.

    `rows` index any per-row state, and `progress` runs from 0 to 1 over a fit.
    """

    rows: Tensor
    inputs: Any
    labels: Tensor
    progress: Tensor


class Selection(NamedTuple):
    """The `labels` that some `rows` get for the next round, and which of them are `kept`.

    `details` are further arrays that are stored with the round.
    """

    rows: np.ndarray
    labels: np.ndarray
    kept: np.ndarray
    note: str = ""
    details: Mapping[str, np.ndarray] | None = None


@dataclass(frozen=True, kw_only=True)
class Setting:
    """All that a method may know. Gold is in it only as far as the run's `gold_used` says.

    Attributes:
        labels: The given label of each training row, and -1 for every other row.
        gold: The gold of the trusted and development rows, and -1 for every other row.
        pool: The unlabelled rows of self-training.
        dev_select, dev_eval: The halves of the development rows: to learn from, and to choose by.
        features: Gives a vector for each item, from the model's own encoder or from TF-IDF.
        words: Gives those from TF-IDF, where the features are an encoder's.
        votes: The votes on the training rows, where the label set pools the annotators' votes.
        class_shares: The true share of each class, where the user has stated them.
    """

    backbone: Backbone
    labels: np.ndarray
    train: np.ndarray
    gold: np.ndarray
    pool: np.ndarray = field(default_factory=no_rows)
    dev_select: np.ndarray = field(default_factory=no_rows)
    dev_eval: np.ndarray = field(default_factory=no_rows)
    matrix: np.ndarray | None = None
    features: Callable[[], np.ndarray] = no_rows
    words: Callable[[], np.ndarray] | None = None
    votes: Votes | None = None
    class_shares: np.ndarray | None = None


class Method(nn.Module):
    """A way to train on noisy labels. Override `criterion`, or `loss` for more control.

    Options are class attributes, which `--option NAME=VALUE` overrides. Parameters, buffers and
    networks that `setup` adds are moved to the device, trained and checkpointed.

    Attributes:
        network: Turns `batch.inputs` into logits. Its predictions are the run's.
        classes: The number of classes.
        warm_up: The share of a fit before the method's own rule starts. No checkpoint is kept
            from that time.
    """

    rows: Tensor
    labels: Tensor
    warm_up: float = 0.0

    def __init__(self, setting: Setting, options: Mapping[str, Any]) -> None:
        super().__init__()
        for name, value in options.items():
            setattr(self, name, value)
        self.setting, self.classes = setting, len(setting.backbone.classes)
        self.network = self.fresh_network()
        self.rows = nn.Buffer(torch.tensor(setting.train))
        self.labels = nn.Buffer(torch.tensor(setting.labels))
        self.setup()
        self.to(setting.backbone.device)

    def setup(self) -> None:
        """Create the method's own parameters, buffers and further networks."""

    def criterion(self, logits: Tensor, labels: Tensor) -> Tensor:
        """Return each row's loss, from logits shaped (rows, classes)."""
        return F.cross_entropy(logits, labels, reduction="none")

    def loss(self, batch: Batch) -> Tensor:
        """Return the number that one step minimises."""
        return self.criterion(self.network(batch.inputs), batch.labels).mean()

    def end_epoch(self, epoch: int, epochs: int) -> None:
        """Called after each pass over the rows. `epoch` counts from 0 within a fit."""

    def probabilities(self, rows: np.ndarray) -> Tensor:
        """Return predictions shaped (rows, classes), made without dropout or gradients."""
        return self.setting.backbone.probabilities(self.network, rows)

    def fresh_network(self) -> nn.Module:
        """Return another untrained network. Assigned in `setup`, it is trained and saved too."""
        return self.setting.backbone.network()

    def vote_shares(self) -> Tensor:
        """Return each row's share of votes for each class. One without votes has its label."""
        labels, votes = self.setting.labels, self.setting.votes
        counts = np.zeros((len(labels), self.classes), np.float32)
        if votes is not None:
            np.add.at(counts, (votes.rows, votes.labels), 1)
        alone = np.flatnonzero((labels != NONE) & ~counts.any(1))
        counts[alone, labels[alone]] = 1
        return F.normalize(torch.from_numpy(counts), p=1).to(self.setting.backbone.device)

    # The loop also calls the hooks below. They are no part of the public API.

    capturable = False
    """Whether a step is the same kernels each time, so that CUDA can replay it as a graph."""

    chooses_rounds = False
    """Whether each fit runs to its end, and the choice is among the fits after the first."""

    def is_on(self, progress: float) -> bool:
        """Return whether a step at this point of a fit follows the method's own rule."""
        return progress >= self.warm_up

    def parameter_groups(self, lr: float) -> list[tuple[Iterable[nn.Parameter], float]]:
        """Return groups of parameters with their learning rates. Each is clipped by itself."""
        return [(self.parameters(), lr)]

    def as_noisy(self, probabilities: Tensor) -> Tensor:
        """Turn probabilities of the true class into those of the given label, for validation."""
        return probabilities

    def begin_fit(self, number: int) -> None:
        """Called before each fit, and again when it is resumed."""

    def after_step(self) -> None:
        """Called after each optimiser step."""

    def next_round(self, number: int) -> Selection | None:
        """After a fit, prepare `rows`, `labels` and `network` for another, or return nothing."""
        return None
