"""The predictions for the followed rows at each point of a run, which a replay shows."""

from pathlib import Path

import numpy as np
import torch

from noisyag_core.training.checkpoint import Tensors
from noisyag_core.workspace import storage

_MOST = 128


def with_frame(frames: Tensors, point: int, predicted: torch.Tensor) -> Tensors:
    """Frames by the number of their point. A long run keeps evenly spaced ones, and its last."""
    stride = 1 << (point // _MOST).bit_length()
    kept = {name: frame for name, frame in frames.items() if int(name) % stride == 0}
    return {**kept, str(point): predicted.to("cpu", torch.int16)}


def write(path: Path, frames: Tensors, rows: np.ndarray) -> None:
    points = sorted(map(int, frames))
    predicted = np.stack([frames[str(point)].numpy() for point in points])
    arrays = {
        "points": np.array(points),
        "rows": rows.astype(np.int32),
        "predicted": predicted.astype(np.int8 if predicted.max(initial=0) < 128 else np.int16),
    }
    storage.write_arrays(path, arrays)
