"""A damaged file costs only itself."""

import errno
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import answer, demo_frame, run_here, until, work_off_the_queue

import noisyag_core as noisyag
from noisyag_core import update_dataset
from noisyag_core.runs.launch import draft
from noisyag_core.training.config import TrainConfig
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import dispatcher, queue, worker
from noisyag_core.workspace.jobs.job import DISK_FULL

HARMS = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut off": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_text('{"format": 3}'),
    "lost": lambda path: path.unlink(),
}


@pytest.fixture(scope="module")
def sound(workspace):
    frame = demo_frame(150)
    for name, rows in {"hurt": frame[:100], "other": frame[50:]}.items():
        noisyag.add_dataset(rows, name)
    update_dataset("hurt", frame[:120])
    noisyag.save_label_set("hurt", "uniform:0.2", "mine")
    noisyag.analyse_dependence("hurt", "label", clusters=2)
    noisyag.find_suspects("hurt", "label")
    runs = {name: run_here(data=name, steps=4) for name in ("hurt", "other")}
    stopped = run_here(data="hurt", steps=6, stop_at=3)
    return SimpleNamespace(home=workspace, stopped=stopped.id, **{k: r.id for k, r in runs.items()})


@pytest.fixture
def home(sound, tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", str(shutil.copytree(sound.home, tmp_path / "home")))
    monkeypatch.setattr(queue, "wake", lambda: None)
    return tmp_path / "home"


def harms_of(files):
    """JSON files meet every harm. The others, whose parsers are not ours, meet one each."""
    harms = [*HARMS]
    return [
        (file, harm)
        for number, file in enumerate(files)
        for harm in (harms if file.endswith(".json") else [harms[number % 4]])
    ]


def check_the_rest(cli, sound):
    assert "other" in [each["name"] for each in cli("data", "list")["datasets"]]
    assert sound.other in [each["run"] for each in cli("runs", "list")["runs"]]
    cli("data", "remove", "other")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "harm"),
    harms_of(
        [
            *("dataset.json", "items.parquet", "annotations.parquet", "ready_made.parquet"),
            *("slices.parquet", "test.parquet", "versions/2/dataset.json"),
            *("versions/2/order.parquet", "versions/2/items.patch.parquet"),
        ]
    ),
)
def test_a_dataset(cli, sound, home, file, harm):
    HARMS[harm](path := home / "datasets/hurt" / file)
    (listed,) = cli("data", "list")["damaged"]
    name = "hurt@2" if file.startswith("versions") else "hurt"
    assert (listed["name"], listed["path"]) == (name, str(path))
    assert str(path) in cli("data", "show", "hurt@1" if name == "hurt" else name, exits=2)
    check_the_rest(cli, sound)
    cli("data", "remove", name)
    left = cli("data", "list")
    assert left["damaged"] == []
    assert [d["version"] for d in left["datasets"] if d["name"] == "hurt"] == [1] * (name != "hurt")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "harm"),
    [
        *harms_of(
            ["job.json", "plan.safetensors", "state.json", "predictions.parquet", "result.json"]
        ),
        *harms_of(["replay.safetensors", "model/weights.safetensors", "metrics.jsonl"]),
        ("model/tfidf.json", "cut off"),
    ],
)
def test_a_run(cli, sound, home, file, harm):
    HARMS[harm](path := home / "jobs" / sound.hurt / file)
    assert cli("runs", "list")["damaged"] == [{"name": sound.hurt, "path": str(path)}]
    assert cli("runs", "show", sound.hurt)["run"] == sound.hurt
    assert "Label noise in hurt" in noisyag.build_report("hurt")
    check_the_rest(cli, sound)
    cli("runs", "remove", sound.hurt)
    assert cli("runs", "list")["damaged"] == []


@pytest.mark.parametrize(("file", "harm"), harms_of(["labels.json", "labels.safetensors"]))
def test_a_saved_label_set(cli, sound, home, file, harm):
    HARMS[harm](path := home / "labels/hurt/mine" / file)
    assert str(path) in cli("noise", "hurt", "--labels", "mine", exits=2)
    assert cli("noise", "hurt", "--labels", "label")["noise_rate"] > 0
    assert [each["path"] for each in cli("data", "list")["damaged"]] == [str(path)]
    cli("data", "remove-labels", "hurt", "mine")
    noisyag.save_label_set("hurt", "label", "mine")


def test_a_bad_line_costs_one_check(cli, sound, home, tmp_path):
    dataset = noisyag.load_dataset("hurt")
    for row in range(3):
        answer(dataset, row, 0)
    first, _, last = (path := home / "reviews/hurt/decisions.jsonl").read_text().splitlines(True)
    path.write_text(f"{first}{first[:20]}\n{last}")
    assert [each["path"] for each in cli("data", "list")["damaged"]] == [str(path)]
    cli("suspects", "hurt", "--labels", "label", "--out", tmp_path / "out.csv")
    assert update_dataset("hurt", demo_frame(130)).checks_kept == 2


def test_every_cached_file_is_computed_again(sound, home):
    def results():
        ranked = noisyag.find_suspects("hurt", "label").table()["item"].tolist()
        return ranked, noisyag.analyse_dependence("hurt", "label", clusters=2).summary()

    before, files = results(), [*home.glob("cache/*/*.safetensors")]
    assert len(files) >= 3
    for path in files:
        HARMS["cut off"](path)
    shutil.move(home, moved := home.with_name("moved"))  # Past the caches in memory.
    os.environ["NOISYAG_HOME"] = str(moved)
    assert results() == before


def test_stray_files(cli, sound, home):
    for folder in ("datasets", "datasets/hurt/versions", "jobs", "labels/hurt", "queue/auto"):
        (home / folder).mkdir(parents=True, exist_ok=True)
        for name in ("notes (1).txt", "run-7", "7"):
            (home / folder / name).touch()
    assert queue.waiting() == []
    assert len(cli("data", "list")["damaged"]) == 3
    assert cli("noise", "hurt", "--labels", "mine")["noise_rate"] > 0
    assert update_dataset("hurt", demo_frame(130)).dataset.version == 3
    check_the_rest(cli, sound)
    cli("data", "remove", "notes (1).txt")
    assert not (home / "datasets/notes (1).txt").exists()


def test_a_bad_line_costs_one_point_and_a_bad_checkpoint_a_restart(cli, sound, home):
    run = noisyag.load_run(sound.hurt)
    points, path = run.curves(), run.job.folder / "metrics.jsonl"
    path.write_bytes(b"\0\0\n" + path.read_bytes())
    assert run.curves() == points
    run = noisyag.load_run(sound.stopped)
    HARMS["cut off"](run.job.folder / "checkpoint.safetensors")
    run.resume()
    work_off_the_queue()
    assert run.curves() == run_here(data="hurt", steps=6).curves()


def test_a_finished_run_that_lost_its_state_is_mended_by_resuming(cli, sound, home):
    HARMS["emptied"](home / "jobs" / sound.hurt / "state.json")
    assert cli("runs", "resume", sound.hurt)["status"] == "done"


def queued(count):
    runs = [draft(TrainConfig(data="hurt", labels="label", steps=2)).create() for _ in range(count)]
    return [run.resume() for run in runs]


@pytest.fixture
def work():
    """Does the queued jobs as the dispatcher's workers would."""

    def until_empty():
        for _ in queue.waiting():
            worker.main("cpu", "cpu", *(marker.parent.name for marker in queue.waiting()))
        assert queue.waiting() == []

    return until_empty


@pytest.mark.parametrize("file", ["state.json", "job.json", "plan.safetensors"])
def test_a_damaged_run_does_not_block_the_queue(home, work, file):
    first, second = queued(2)
    HARMS["emptied"](first.job.folder / file)
    work()
    assert (first.job.state().status, second.status) == ("failed", "done")
    assert str(first.job.folder / file) in first.job.state().error


def test_a_disk_that_fills_fails_the_queued_run_until_there_is_room(home, work, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (run,) = queued(1)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "staged", full)
        work()
    assert (run.status, run.job.state().error) == ("failed", DISK_FULL)
    run.resume()
    work()
    assert run.status == "done"


def test_a_worker_that_cannot_start_fails_its_job_and_is_not_started_again(home, monkeypatch):
    started = []

    def crash(*_):
        started.append(subprocess.Popen([sys.executable, "-S", "-c", "1 / 0"]))
        return started[-1]

    (run,) = queued(1)
    monkeypatch.setattr(queue, "spawn", crash)
    dispatcher.main()
    assert (len(started), run.status) == (1, "failed")
    assert "could not start" in run.job.state().error


def test_a_run_that_lost_its_marker_is_not_awaited_for_ever(home):
    (run,) = queued(1)
    queue.waiting()[0].unlink()
    assert run.wait().status == "failed"


SAVING = """
import os, sys, time
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs.job import CHECKPOINT, Job, State

job = Job(sys.argv[1])
with job.lock(), storage.staged(job.folder / CHECKPOINT) as temporary:
    temporary.write_bytes(bytes(1000))
    job.set_state(State("running", pid=os.getpid()))
    time.sleep(60)
"""


@pytest.mark.slow
def test_a_cancel_that_kills_a_save_leaves_no_temporary_file(sound, home, monkeypatch):
    run = noisyag.load_run(sound.stopped)
    monkeypatch.setattr(queue, "_PATIENCE", 0)
    with subprocess.Popen([sys.executable, "-c", SAVING, run.id]):
        until(lambda: run.status == "running")
        run.cancel()
    assert (run.status, [*run.job.folder.glob(".*")]) == ("cancelled", [])
