"""`guided`: our own method, which trains on the classes that a few trusted rows make likely."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.stats.evidence import from_texts, weigh
from noisyag_core.stats.ranking import training_targets
from noisyag_core.training.methods.base import Batch, Method


class Guided(Method):
    """The targets are the suspect ranking's class chances, and gold on the trusted rows."""

    capturable = True

    def setup(self) -> None:
        setting, rows = self.setting, self.setting.train
        points, labels = setting.features()[rows], setting.labels[rows]
        evidence = weigh(labels, self.classes, from_texts(points, labels, self.classes), points)
        chances = training_targets(evidence, setting.gold[rows])
        self.targets = nn.Buffer(torch.zeros(len(setting.labels), self.classes))
        self.targets[rows] = torch.tensor(chances).float()

    def loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self.network(batch.inputs), self.targets[batch.rows])
