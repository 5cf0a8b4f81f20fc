"""SENT's arithmetic (arXiv 2212.13767): each label's signals, and where to cut a score."""

from functools import reduce

import numpy as np
import pandas as pd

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
    """Return SENT's signals after the last epoch by their names, each with a value a row.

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
    """Return the signals HE and IE, from predicted classes shaped (epochs, rows)."""
    shares = np.stack([(predictions == predicted).mean(0) for predicted in predictions])
    information = np.log(1 / shares) / np.log(classes)
    return {"HE": information.mean(0), "IE": shares[-1] * information[-1]}


def trade_off(scores: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """Return the `precision` and `recall` of keeping the rows at or above each `threshold`."""
    from sklearn.metrics import precision_recall_curve

    if not right.any():
        return pd.DataFrame({"threshold": np.unique(scores), "precision": 0.0, "recall": 0.0})
    precision, recall, cuts = precision_recall_curve(right, scores)
    return pd.DataFrame({"threshold": cuts, "precision": precision[:-1], "recall": recall[:-1]})


def best_threshold(scores: np.ndarray, right: np.ndarray, x: float) -> float:
    """Return the lowest threshold that maximises (1 + X²)PR / (X²P + R).

    Where keeping every row is best, that is minus infinity.
    """
    table = trade_off(scores, right)
    precision, recall = table["precision"], table["recall"]
    f_score = ((1 + x**2) * precision * recall / (x**2 * precision + recall)).fillna(0)
    best = int(f_score.round(12).argmax())
    return float(table["threshold"][best]) if best else -np.inf


def selection_scores(kept: np.ndarray, right: np.ndarray) -> dict[str, float | None]:
    """Return the share of right labels before and after a selection, and its recall."""
    return {
        "pseudo_accuracy": float(right.mean()) if len(right) else None,
        "selection_precision": float(right[kept].mean()) if kept.any() else None,
        "selection_recall": float(kept[right].mean()) if right.any() else None,
    }
