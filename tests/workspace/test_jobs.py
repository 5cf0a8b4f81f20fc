"""Runs as real background processes."""

import errno
import json
import subprocess
import sys

import pandas as pd
import psutil
import pytest
import torch
from helpers import add, cancel_every_job, demo_frame, run_here, small, until, work_off_the_queue
from safetensors import SafetensorError

from noisyag_core import InputError, list_runs, load_run, messages, remove_dataset, train
from noisyag_core.runs.launch import draft
from noisyag_core.runs.sweep import prepare
from noisyag_core.training import checkpoint
from noisyag_core.training.config import TrainConfig
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.devices import cpu_workers, queues_of
from noisyag_core.workspace.jobs.dispatcher import lanes_of
from noisyag_core.workspace.jobs.job import DISK_FULL
from noisyag_core.workspace.jobs.worker import explain

ENDLESS = {"steps": 10**7, "wait": False}


@pytest.mark.slow
def test_train_predict_export_and_remove(cli, tmp_path):
    done = cli("train", small(), "--labels", "gold", "--steps", 60)
    assert (done["status"], done["selected_on"], done["pid"]) == ("done", "noisy validation", None)
    shown = cli("runs", "show", done["run"])
    assert shown["curves"][-1]["step"] == shown["step"] == 60
    assert shown["curves"][-1]["set2"] is None
    assert done in cli("runs", "list")["runs"]

    frame = demo_frame(600)[500:]
    frame.to_csv(tmp_path / "new.csv", index=False)
    cli("runs", "export", done["run"], "--out", tmp_path / "model")
    assert "exists already" in cli("runs", "export", done["run"], "--out", tmp_path, exits=2)
    cli("runs", "remove", done["run"])
    assert "no run" in cli("runs", "show", done["run"], exits=2)
    cli("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert {*out} == {*frame, "file_label", "confidence"}
    assert out["text"].tolist() == frame["text"].tolist()
    assert (out["label"] == frame["gold"].to_numpy()).mean() > 0.9


@pytest.mark.long
def test_a_killed_run_is_interrupted_and_resumes_to_the_same_end(cli):
    settings = ["train", small(), "--labels", "label", "--steps", "3000", "--detach", "--json"]
    printed = subprocess.check_output([sys.executable, "-m", "noisyag_core.views.cli", *settings])
    run = load_run(json.loads(printed)["run"])
    until((run.job.folder / "checkpoint.safetensors").exists)
    psutil.Process(cli("runs", "show", run.id)["pid"]).kill()
    until(lambda: run.status == "interrupted")
    assert cli("runs", "resume", run.id)["status"] == "done"
    assert run.curves() == run_here(steps=3000).curves()


@pytest.mark.slow
def test_the_queue_serves_hand_runs_first_and_moves_on(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    name = add(demo_frame(300)).name
    first = train(name, "label", **ENDLESS)
    until(first.curves)
    (swept,) = prepare({"data": name, "labels": "label", "steps": 5}).start()
    failing = train(name, "label", model=str(tmp_path), wait=False)
    dropped, by_hand = (train(name, "gold", seed=seed, **ENDLESS) for seed in range(2))
    assert {run.status for run in (swept, failing, dropped, by_hand)} == {"queued"}
    with pytest.raises(InputError, match="in use by run-"):
        remove_dataset(name)
    assert "Cancel it first" in cli("runs", "remove", first.id, exits=2)

    assert cli("runs", "cancel", dropped.id)["status"] == "cancelled"
    assert cli("runs", "cancel", first.id)["status"] == "cancelled"
    assert (first.job.folder / "checkpoint.safetensors").exists()
    until(by_hand.curves)
    assert (failing.status, swept.status) == ("failed", "queued")
    assert "could not be loaded" in cli("runs", "show", failing.id)["error"]
    worker = psutil.Process(by_hand.job.state().pid)
    assert worker.environ()["OMP_WAIT_POLICY"] == "PASSIVE"
    assert worker.nice() != psutil.Process().nice()
    worker.kill()
    assert swept.wait().status == "done"
    remove_dataset(name)
    assert cli("runs", "show", swept.id)["status"] == "done"


@pytest.mark.slow
@pytest.mark.skipif(cpu_workers() < 2, reason="there is one core")
def test_small_runs_go_side_by_side_and_a_dashboard_keeps_a_worker_warm(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as dashboard:
        monkeypatch.setenv(queue.DASHBOARD, str(dashboard.pid))
        endless = train(small(), "label", **ENDLESS)
        try:
            until(endless.curves)
            workers = set()
            for seed in range(2):
                run = train(small(), "label", steps=300, seed=seed, wait=False)
                run.wait(lambda state: workers.add(state.pid))
                assert run.status == "done"
            (warm,) = workers - {None}
            assert (endless.status, warm != endless.job.state().pid) == ("running", True)
        finally:
            endless.cancel()
            dashboard.communicate(b"\n")
    until(lambda: not any(queue.is_held(queue.process_lock(n)) for n in lanes_of(("cpu",), 64)))


def test_only_one_worker_of_a_cpu_takes_runs_with_several_threads():
    def takers(present, **settings):
        wanted = draft(TrainConfig(data=small(), labels="label", **settings)).create().record.queue
        return [name for name, (_, queues) in lanes_of(present, 3).items() if wanted in queues]

    cores = ["cpu", "cpu-1", "cpu-2"]
    assert takers(("cpu",), model="minilm") == ["cpu"]
    assert takers(("cpu",), model="frozen:minilm") == takers(("cuda:0", "cpu")) == cores
    assert takers(("cuda:0", "cpu"), model="frozen:minilm") == ["cuda:0"]


def test_an_equal_run_is_the_one_that_exists(monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    settings = {"data": add(demo_frame(300)).name, "labels": "label", "steps": 2}
    first, last = prepare(settings | {"seed": [0, 1], "keep_weights": True}).start()
    assert train(**settings, seed=1, wait=False) == last
    assert [queue.job_of(marker).id for marker in queue.waiting()] == [last.id, first.id]
    last.cancel()
    assert train(**settings, seed=1, wait=False).status == "queued"
    work_off_the_queue()
    assert train(**settings) == first
    assert len(list_runs(settings["data"])) == 2

    (weightless,) = prepare(settings | {"seed": 2}).start()
    assert train(**settings, seed=2, wait=False) != weightless
    cancel_every_job()


@pytest.mark.slow
def test_a_run_that_hangs_is_still_cancelled(tmp_path):
    (tmp_path / "hang.py").write_text("import time\nclass Hang: pass\ntime.sleep(999)")
    run = train(small(), "label", method=f"{tmp_path}/hang.py:Hang", wait=False)
    until(lambda: run.job.state().stage == "Loading the model")
    run.cancel()
    assert run.status == "cancelled"


SLOW = """
import time
from noisyag_core import Method

class Slow(Method):
    def loss(self, batch):
        time.sleep(1)
        return super().loss(batch)
"""


@pytest.mark.slow
def test_a_cancel_waits_for_a_slow_step_and_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "_PATIENCE", 0)
    (tmp_path / "slow.py").write_text(SLOW)
    run = train(small(), "label", method=f"{tmp_path}/slow.py:Slow", **ENDLESS)
    until(lambda: run.job.state().step)
    run.cancel()
    assert run.status == "cancelled"
    assert (run.job.folder / "checkpoint.safetensors").exists()


@pytest.mark.slow
def test_a_failed_run_exits_one(cli, tmp_path):
    assert (
        cli("train", small(), "--labels", "label", "--model", tmp_path, exits=1)["status"]
        == "failed"
    )
    assert "no device" in cli("train", small(), "--labels", "label", "--device", "cuda:99", exits=2)


def test_a_full_disk_and_a_full_memory_are_named(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "Auf dem Gerät ist kein Speicherplatz mehr verfügbar")

    monkeypatch.setattr(checkpoint, "save_file", full)
    assert "The disk is full" in run_here(stop_at=5, expect="failed").job.state().error
    code = 112 if sys.platform == "win32" else errno.ENOSPC
    assert explain(SafetensorError(f"I/O error: Kein Platz (os error {code})")) == DISK_FULL
    assert explain(SafetensorError("I/O error: Kein Zugriff (os error 13)")) != DISK_FULL
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert explain(caught.value) == messages.machine.out_of_memory()


def test_a_torn_last_line_is_ignored():
    run = run_here(steps=3)
    whole = run.curves()
    with (run.job.folder / "metrics.jsonl").open("a") as file:
        file.write('{"step": 4, "se')
    assert run.curves() == whole


def test_auto_is_served_by_each_device_of_the_best_kind():
    present = ("cuda:0", "cuda:1", "cpu")
    assert queues_of("cuda:1", present) == ["cuda:1", "cuda", "auto"]
    assert queues_of("cpu", present) == ["cpu"]
    assert queues_of("mps", ("mps", "cpu")) == ["mps", "auto"]
