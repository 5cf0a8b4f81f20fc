"""The probe, against a stand-in for torch, and what a worker inherits."""

import os
import sys
from types import SimpleNamespace

import pytest
import torch
from helpers import small, work_on

from noisyag_core import InputError
from noisyag_core.runs.launch import draft
from noisyag_core.text import hardware
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.catalog import queue_of
from noisyag_core.workspace.jobs import devices
from noisyag_core.workspace.jobs.torch_builds import INDEX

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
CASES = {
    "": (("cuda:0", "cuda:1", "cpu"), None),
    "broken = ['cuda:0']": (("cuda:1", "cpu"), "no kernel image"),
    "broken = ['cuda:0', 'cuda:1']": (("cpu",), "no kernel image"),
    "cuda.is_available.return_value = False": (("cpu",), None),
    "cuda.is_available = lambda: bool(warnings.warn('Old driver'))": (("cpu",), "Old driver"),
    "ones = lambda size, device: os._exit(11)": (("cpu",), "ended with the code 11"),
}


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Its torch and its programs are those that a test writes into the folder."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(devices, "version", lambda package: "2.13.0")
    monkeypatch.setattr(devices, "probe", devices.probe.__wrapped__)
    return tmp_path


@pytest.mark.parametrize("case", CASES)
def test_a_gpu_is_used_only_if_it_runs_a_kernel(case, machine):
    (machine / "torch.py").write_text(STAND_IN + case)
    working, cause = CASES[case]
    notes = devices.probe().notes
    assert devices.devices() == working
    assert cause in notes[0] if cause else not notes


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
@pytest.mark.parametrize("build", ["2.13.0", "2.13.0+cpu"])
def test_a_card_that_torch_cannot_see_is_named(machine, build, monkeypatch):
    (machine / "torch.py").write_text(STAND_IN + "cuda.is_available.return_value = False")
    monkeypatch.setattr(devices, "version", lambda package: build)
    (program := machine / "nvidia-smi").write_text("#!/bin/sh\necho Tesla T4, 550.54.15, 7.5")
    program.chmod(0o755)
    (note,) = devices.probe().notes
    assert f"(Tesla T4) that its build of torch, {build}," in note
    assert note.endswith(f"-m pip install torch==2.13.0+cu126 --extra-index-url {INDEX}cu126")
    with pytest.raises(InputError, match="Tesla T4"):
        devices.check_device("cuda")
    program.write_text("#!/bin/sh\necho RTX 5090, 572.16, 12.0")
    assert "Update NVIDIA's driver" in devices.probe().notes[0]
    program.write_text("#!/bin/sh\necho It could not talk to the driver; exit 9")
    assert devices.probe().notes == ()


@pytest.mark.parametrize(
    ("capability", "bert", "t5"),
    [((6, 1), None, None), ((7, 5), torch.float16, None), ((8, 6), torch.bfloat16, torch.bfloat16)],
)
def test_a_gpu_computes_in_the_16_bits_that_it_has(capability, bert, t5, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
    monkeypatch.setattr(hardware, "half_precision", hardware.half_precision.__wrapped__)
    models = [SimpleNamespace(config=SimpleNamespace(model_type=kind)) for kind in ("bert", "t5")]
    assert [hardware.mixed_precision(model, torch.device("cuda")) for model in models] == [bert, t5]


def test_a_linear_model_stays_on_the_cpu_unless_a_device_is_named():
    models = ("tfidf", "mlp", "frozen:minilm", "minilm")
    assert [queue_of(model, "auto") for model in models] == ["cpu", "cpu", "auto", "auto"]
    assert queue_of("tfidf", "cuda") == "cuda"
    run = draft(TrainConfig(data=small(), labels="label", steps=2)).create()
    assert work_on(run, device="meta").status == "done"  # Nothing can be computed on that one.


def test_a_job_makes_its_gpu_the_current_one(monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    assert [hardware.use_device(name).type for name in ("cpu", "cuda:1")] == ["cpu", "cuda"]
    assert chosen == [torch.device("cuda:1")]


def test_dask_s_settings_are_dropped_and_the_user_s_stay(monkeypatch):
    pytest.importorskip("distributed")
    given = {"OMP_NUM_THREADS": "1", "MALLOC_TRIM_THRESHOLD_": "65536", "MKL_NUM_THREADS": "4"}
    monkeypatch.setattr(os, "environ", given)
    devices.drop_dask_settings()
    assert given == {"MKL_NUM_THREADS": "4"}
