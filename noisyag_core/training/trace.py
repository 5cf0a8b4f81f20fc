"""What a run notes of the rows that it follows: frames for a replay, and training dynamics."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from noisyag_core.training.checkpoint import Tensors
from noisyag_core.workspace import storage

_MOST_FRAMES = 128


class Trace:
    """Collects the predictions on the followed rows, point by point. A checkpoint holds `parts`.

    Attributes:
        frames: The predicted classes, by the number of their point. A long run keeps evenly spaced
            frames, and its last.
        sums: For this `fit` and for the `kept` one: the number of points, and the sums over them of
            each given label's probability, of its square and of its margin.
    """

    def __init__(self, rows: np.ndarray, labels: np.ndarray) -> None:
        self.rows, self.labels = rows, torch.tensor(labels[rows].clip(0))[:, None]
        self.frames: Tensors = {}
        self.sums: Tensors = {}

    @property
    def parts(self) -> dict[str, Tensors]:
        return {
            "frames": self.frames,
            "sums": self.sums,
            "followed": {"rows": torch.tensor(self.rows)},
        }

    def restore(self, parts: dict[str, Tensors]) -> None:
        """Take up a checkpoint's frames and sums, unless they are of other rows."""
        if np.array_equal(parts["followed"].get("rows", ()), self.rows):
            self.frames, self.sums = parts["frames"], parts["sums"]

    def add(self, point: int, pred_probs: Tensor) -> None:
        """Note the followed rows' probabilities at one point, shaped (rows, classes)."""
        stride = 1 << (point // _MOST_FRAMES).bit_length()
        self.frames = {name: f for name, f in self.frames.items() if int(name) % stride == 0}
        self.frames[str(point)] = pred_probs.argmax(1).to(torch.int16)
        if point:  # The first is measured before any step.
            logs = pred_probs.double().clamp(min=1e-30).log()
            own = logs.gather(1, self.labels)[:, 0]
            margin = own - logs.scatter(1, self.labels, -torch.inf).amax(1)
            terms = torch.stack([torch.ones_like(own), own.exp(), own.exp() ** 2, margin])
            self.sums["fit"] = terms + self.sums.get("fit", 0)

    def end_fit(self, keep: bool) -> None:
        """Close a fit's sums. With `keep`, they replace those of the earlier fits."""
        if (sums := self.sums.pop("fit", None)) is not None and keep:
            self.sums["kept"] = sums

    def write(self, path: Path) -> None:
        """Write the replay, with the dynamics of Swayamdipta et al. (2020) and Pleiss et al.
        (2020).
        """
        points = sorted(map(int, self.frames))
        if not points:
            return
        predicted = np.stack([self.frames[str(point)].numpy() for point in points])
        arrays = {
            "points": np.array(points),
            "rows": self.rows.astype(np.int32),
            "predicted": predicted.astype(np.int8 if predicted.max(initial=0) < 128 else np.int16),
        }
        if "kept" in self.sums:
            count, *sums = self.sums["kept"].numpy()
            confidence, square, margin = np.array(sums) / count
            variability = np.sqrt((square - confidence**2).clip(0))
            arrays["dynamics"] = np.column_stack([confidence, variability, margin]).astype("f4")
        storage.write_arrays(path, arrays)
