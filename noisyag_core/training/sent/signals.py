"""What a model's history says about each label."""

from functools import reduce

import numpy as np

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
    losses = -np.log(history[:, np.arange(len(labels)), labels].clip(1e-12))
    found = {
        "EMAL": reduce(moving_average, losses),
        "IL": losses[-1],
        **entropies(history.argmax(2), history.shape[2]),
    }
    return found if similarity is None else {"FLS": similarity, **found}


def moving_average(average: np.ndarray, loss: np.ndarray) -> np.ndarray:
    return DISCOUNT * average + (1 - DISCOUNT) * loss


def entropies(predictions: np.ndarray, classes: int) -> dict[str, np.ndarray]:
    """HE and IE, from predicted classes shaped (epochs, rows)."""
    shares = np.stack([(predictions == predicted).mean(0) for predicted in predictions])
    surprise = np.log(1 / shares) / np.log(classes)
    return {"HE": surprise.mean(0), "IE": shares[-1] * surprise[-1]}
