"""Where to cut a score, judged on rows whose labels are known to be right or wrong."""

import numpy as np
import pandas as pd


def trade_off(scores: np.ndarray, right: np.ndarray) -> pd.DataFrame:
    """The `precision` and `recall` of keeping the rows at or above each `threshold`."""
    from sklearn.metrics import precision_recall_curve

    if not right.any():
        return pd.DataFrame({"threshold": np.unique(scores), "precision": 0.0, "recall": 0.0})
    precision, recall, cuts = precision_recall_curve(right, scores)
    return pd.DataFrame({"threshold": cuts, "precision": precision[:-1], "recall": recall[:-1]})


def best_threshold(scores: np.ndarray, right: np.ndarray, x: float) -> float:
    """The lowest threshold that maximises (1 + X²)PR / (X²P + R). Keeping all is minus infinity."""
    table = trade_off(scores, right)
    precision, recall = table["precision"], table["recall"]
    merit = ((1 + x**2) * precision * recall / (x**2 * precision + recall)).fillna(0)
    best = int(merit.round(12).argmax())
    return float(table["threshold"][best]) if best else -np.inf


def selection_scores(kept: np.ndarray, right: np.ndarray) -> dict[str, float | None]:
    """The share of right labels among all rows and among the kept, and the share of them kept."""
    return {
        "pseudo_accuracy": float(right.mean()) if len(right) else None,
        "selection_precision": float(right[kept].mean()) if kept.any() else None,
        "selection_recall": float(kept[right].mean()) if right.any() else None,
    }
