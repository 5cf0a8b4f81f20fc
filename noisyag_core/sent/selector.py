"""The perceptron that learns from a label's signals whether it is right."""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

HIDDEN, EPOCHS, PATIENCE, BATCH = 128, 200, 5, 16


def chance_of_right(
    signals: np.ndarray, right: np.ndarray, learn: np.ndarray, judge: np.ndarray
) -> np.ndarray:
    """Train on the rows `learn`, stop by the loss on the rows `judge`, and score every row.

    One scaler serves all rows. `right` is read at those two sets of rows only.
    """
    scaled = (signals - signals.mean(0)) / signals.std(0).clip(1e-6)
    inputs, targets = torch.tensor(scaled).float(), torch.tensor(right).long()
    output = nn.Linear(HIDDEN, 2)
    nn.init.zeros_(output.weight)  # With few rows it stops early, before random weights wash out.
    selector = nn.Sequential(nn.Linear(signals.shape[1], HIDDEN), nn.ELU(), output)
    optimizer = torch.optim.Adam(selector.parameters(), 1e-3)
    lowest, best, stale = np.inf, selector, 0
    for _ in range(EPOCHS):
        for rows in torch.tensor(learn)[torch.randperm(len(learn))].split(BATCH):
            optimizer.zero_grad()
            F.cross_entropy(selector(inputs[rows]), targets[rows]).backward()
            optimizer.step()
        loss = F.cross_entropy(selector(inputs[judge]), targets[judge]).item()
        stale += 1
        if loss < lowest:
            lowest, best, stale = loss, copy.deepcopy(selector), 0
        if stale == PATIENCE:
            break
    with torch.no_grad():
        return best(inputs).double().softmax(1)[:, 1].numpy()
