"""The perceptron that learns from a label's signals whether it is right."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

HIDDEN, EPOCHS, PATIENCE, BATCH = 128, 200, 5, 16


def chance_of_right(
    signals: np.ndarray, right: np.ndarray, learn: np.ndarray, judge: np.ndarray
) -> np.ndarray:
    """Each row's chance. `right` is read at the rows `learn` and `judge` only."""
    targets = torch.tensor(right).long()

    def loss(logits: Tensor, rows: Tensor) -> Tensor:
        return F.cross_entropy(logits, targets[rows])

    return learned_shares(signals, 2, loss, learn, judge)[:, 1]


def learned_shares(
    signals: np.ndarray,
    outputs: int,
    loss: Callable[[Tensor, Tensor], Tensor],
    learn: np.ndarray,
    judge: np.ndarray,
) -> np.ndarray:
    """Train on the rows `learn`, stop by the loss on the rows `judge`, and score every row.

    One scaler serves all rows. `loss` takes some rows' logits, and those rows.
    """
    inputs = torch.tensor((signals - signals.mean(0)) / signals.std(0).clip(1e-6)).float()
    output = nn.Linear(HIDDEN, outputs)
    nn.init.zeros_(output.weight)  # With few rows it stops early, before random weights wash out.
    network = nn.Sequential(nn.Linear(signals.shape[1], HIDDEN), nn.ELU(), output)
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    lowest, best, stale = np.inf, network, 0
    for _ in range(EPOCHS):
        for rows in torch.tensor(learn)[torch.randperm(len(learn))].split(BATCH):
            optimizer.zero_grad()
            loss(network(inputs[rows]), rows).backward()
            optimizer.step()
        judged = loss(network(inputs[judge]), torch.tensor(judge)).item()
        stale += 1
        if judged < lowest:
            lowest, best, stale = judged, copy.deepcopy(network), 0
        if stale == PATIENCE:
            break
    with torch.no_grad():
        return best(inputs).double().softmax(1).numpy()
