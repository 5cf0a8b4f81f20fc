"""What a model's history says about each label."""

import numpy as np
from scipy.special import entr

SIGNALS = {
    "FLS": "Similarity of the first and last layers",
    "EMAL": "Moving average of the loss",
    "IL": "Loss now",
    "HE": "Entropy of all predictions",
    "IE": "Entropy of the present prediction",
}
"""In the order in which the paper's ablation drops them."""
DISCOUNT = 0.9


def signals(
    history: np.ndarray, labels: np.ndarray, similarity: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """Each row's signals after the last epoch.

    Args:
        history: Class probabilities, shaped (epochs, rows, classes).
        similarity: FLS, where the model has layers to compare.
    """
    rows, classes = np.arange(len(labels)), history.shape[2]
    losses = -np.log(history[:, rows, labels].clip(1e-12))
    average = losses[0]
    for loss in losses[1:]:
        average = DISCOUNT * average + (1 - DISCOUNT) * loss
    predictions = history.argmax(2)
    shares = np.zeros((len(labels), classes))
    for predicted in predictions:
        shares[rows, predicted] += 1
    entropies = entr(shares / len(history)) / np.log(classes)
    found = {
        "EMAL": average,
        "IL": losses[-1],
        "HE": entropies.sum(1),
        "IE": entropies[rows, predictions[-1]],
    }
    return found if similarity is None else {"FLS": similarity, **found}
