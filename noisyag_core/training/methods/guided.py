"""`guided`: our own method, which trains on each row's class probabilities."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from noisyag_core.stats import safe_vote
from noisyag_core.stats.label_model import LabelModel
from noisyag_core.training.methods.base import Batch, Method


class Guided(Method):
    """The targets are the label model's, and gold on the trusted rows."""

    capturable = True

    def setup(self) -> None:
        setting, features, votes = self.setting, self.setting.features(), self.setting.votes
        labels = setting.labels[: len(features)]
        model = LabelModel.fit(
            labels,
            self.classes,
            votes=safe_vote.fit(votes) if votes and votes.enough_overlap else None,
            features=features,
            words=setting.words,
            class_shares=setting.class_shares,
        )
        targets = model.with_checks(setting.gold[: len(features)]).training_targets
        self.targets = nn.Buffer(torch.tensor(targets).float())

    def loss(self, batch: Batch) -> Tensor:
        return F.cross_entropy(self.network(batch.inputs), self.targets[batch.rows])
