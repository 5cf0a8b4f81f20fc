"""`self`: self-ensemble label filtering (Nguyen et al., 2020)."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from noisyag_core.training import checkpoint
from noisyag_core.training.methods.base import Batch, Selection
from noisyag_core.training.methods.co_teaching import mean_of
from noisyag_core.training.methods.rounds import Rounds


class SelfEnsemble(Rounds):
    """`network` is a mean teacher: the moving average of a student's weights.

    A label is kept while the teacher's predictions, averaged over epochs and rounds, agree with
    it. A row without its label still teaches the student to agree with the teacher.
    """

    decay: float
    memory: float
    consistency: float

    def setup(self) -> None:
        self.student = self.fresh_network()
        self.network.requires_grad_(False).eval()
        checkpoint.restore(self.network, checkpoint.tensors_of(self.student))
        self.kept = nn.Buffer(torch.ones(len(self.labels), dtype=torch.bool))
        self.ensemble = nn.Buffer(torch.zeros(len(self.labels), self.classes))
        self.steps = nn.Buffer(torch.zeros(()))

    def parameter_groups(self, lr: float) -> list[tuple[Iterable[nn.Parameter], float]]:
        return [(self.student.parameters(), lr)]

    def loss(self, batch: Batch) -> Tensor:
        logits = self.student(batch.inputs)
        apart = (logits.softmax(1) - self.network(batch.inputs).softmax(1)).square().sum(1)
        supervised = mean_of(self.criterion(logits, batch.labels), self.kept[batch.rows])
        return supervised + self.consistency * batch.progress * apart.mean()

    @torch.no_grad()
    def after_step(self) -> None:
        self.steps.add_(1)
        decay = (self.steps / (self.steps + 9)).clamp(max=self.decay)
        for teacher, student in zip(
            self.network.parameters(), self.student.parameters(), strict=True
        ):
            teacher.lerp_(student, 1 - decay)

    def end_epoch(self, epoch: int, epochs: int) -> None:
        now = self.probabilities(self.rows.cpu().numpy())
        self.ensemble[self.rows] = now.lerp(self.ensemble[self.rows], self.memory)

    def select(self, number: int) -> Selection:
        rows = self.setting.pool if len(self.setting.pool) else self.setting.train
        labels = self.labels[rows].cpu().numpy()
        return Selection(rows, labels, self.ensemble[rows].argmax(1).cpu().numpy() == labels)

    def train_on(self, selection: Selection) -> None:
        super().train_on(selection._replace(kept=selection.kept | True))
        self.kept[selection.rows] = torch.tensor(selection.kept).to(self.kept)

    def renew(self) -> None:
        super().renew()
        checkpoint.restore(self.network, checkpoint.tensors_of(self.student))
        self.steps.zero_()
