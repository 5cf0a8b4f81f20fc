"""The probe, against a stand-in for torch, and what a worker inherits."""

import os

import pytest
import torch

from noisyag_core.text.hardware import use_device
from noisyag_core.workspace.jobs import devices

STAND_IN = """
import os, warnings
from unittest.mock import MagicMock

cuda, backends = MagicMock(), MagicMock()
cuda.device_count.return_value, cuda.is_available.return_value = 2, True
backends.mps.is_available.return_value = False
broken = ()

def ones(size, device):
    print("a line that is no answer")
    if device in broken:
        raise RuntimeError("CUDA error: no kernel image is available for execution\\nand more")
    return MagicMock()
"""
NO_KERNELS = "(cuda:0) is not used: CUDA error: no kernel image is available for execution. Install"
CASES = {
    "": (("cuda:0", "cuda:1", "cpu"), ""),
    "broken = ['cuda:0']": (("cuda:1", "cpu"), NO_KERNELS),
    "broken = ['cuda:0', 'cuda:1']": (("cpu",), NO_KERNELS),
    "cuda.is_available.return_value = False": (("cpu",), ""),
    "cuda.is_available = lambda: bool(warnings.warn('Old driver'))": (("cpu",), "Old driver"),
    "ones = lambda size, device: os._exit(11)": (("cpu",), "ended with the code 11"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_gpu_is_used_only_if_it_runs_a_kernel(case, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text(STAND_IN + case)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(devices, "version", lambda package: "2.13.0")
    monkeypatch.setattr(devices, "probe", devices.probe.__wrapped__)
    working, cause = CASES[case]
    notes = devices.probe().notes
    assert devices.devices() == working
    assert cause in notes[0] if cause else not notes


def test_a_job_makes_its_gpu_the_current_one(monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    assert [use_device(name).type for name in ("cpu", "cuda:1")] == ["cpu", "cuda"]
    assert chosen == [torch.device("cuda:1")]


def test_dask_s_settings_are_dropped_and_the_user_s_stay(monkeypatch):
    pytest.importorskip("distributed")
    given = {"OMP_NUM_THREADS": "1", "MALLOC_TRIM_THRESHOLD_": "65536", "MKL_NUM_THREADS": "4"}
    monkeypatch.setattr(os, "environ", given)
    devices.drop_dask_settings()
    assert given == {"MKL_NUM_THREADS": "4"}
