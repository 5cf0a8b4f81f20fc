import numpy as np
import pytest
import torch

from noisyag_core.training.sets import calibration_error
from noisyag_core.training.trace import Trace
from noisyag_core.workspace import storage


def test_calibration_error_by_hand():
    pred_probs, gold = np.array([[0.9, 0.1], [0.1, 0.9], [0.55, 0.45], [1, 0]]), np.zeros(4, int)
    assert calibration_error(pred_probs, gold) == pytest.approx((2 * 0.4 + 0.45 + 0) / 4)
    weighted = calibration_error(pred_probs, gold, np.array([9, 1, 2, 8]))
    assert weighted == pytest.approx((0 + 2 * 0.45 + 0) / 20)


def test_a_long_run_keeps_evenly_spaced_frames_and_its_last():
    trace = Trace(np.arange(1), np.zeros(1, int))
    for point in range(1000):
        trace.add(point, torch.tensor([[0.4, 0.6]]))
    assert [*map(int, trace.frames)] == [*range(0, 1000, 8), 999]


def test_training_dynamics_by_hand(tmp_path):
    trace = Trace(np.arange(1), np.ones(1, int))
    for point, row in enumerate([[1, 0, 0], [0.6, 0.3, 0.1], [0.1, 0.7, 0.2]]):
        trace.add(point, torch.tensor([row]))
    trace.end_fit(keep=True)
    trace.add(3, torch.tensor([[1.0, 0, 0]]))
    trace.end_fit(keep=False)
    trace.write(tmp_path / "trace")
    margin = (np.log(0.3 / 0.6) + np.log(0.7 / 0.2)) / 2
    found = storage.read_arrays(tmp_path / "trace")["dynamics"][0]
    assert found == pytest.approx([0.5, 0.2, margin], abs=1e-6)
