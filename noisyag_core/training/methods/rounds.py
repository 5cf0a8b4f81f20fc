"""What the methods that train in rounds share."""

import numpy as np
import torch
from torch import nn

from noisyag_core.training import checkpoint
from noisyag_core.training.methods.base import Method, Selection


class Rounds(Method):
    """A first fit, and then up to `rounds` more, each from new weights on newly chosen labels."""

    rounds: int

    def select(self, number: int) -> Selection:
        """Return the labels for the next fit, and which of them to keep."""
        raise NotImplementedError

    def next_round(self, number: int) -> Selection | None:
        if number >= self.rounds:
            return None
        selection = self.select(number)
        self.labels[selection.rows] = torch.tensor(selection.labels).to(self.labels)
        self.train_on(selection)
        self.renew()
        return selection

    def train_on(self, selection: Selection) -> None:
        """Make the kept rows, and those that were not up for selection, the training rows."""
        sure = np.setdiff1d(self.setting.train, selection.rows)
        self.rows = torch.tensor(np.union1d(sure, selection.rows[selection.kept])).to(self.rows)

    def renew(self) -> None:
        """Give every network new, untrained weights."""
        for network in self.children():
            checkpoint.restore(network, checkpoint.tensors_of(self.fresh_network()))

    def predicted(self, rows: np.ndarray) -> np.ndarray:
        return self.probabilities(rows).argmax(1).cpu().numpy()


def empty_buffer(dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return nn.Buffer(torch.empty(0, dtype=dtype))
