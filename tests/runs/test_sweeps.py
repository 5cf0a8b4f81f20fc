import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from helpers import (
    ROOT,
    add,
    demo_frame,
    manual_s_method,
    run_here,
    small,
    until,
    work_off_the_queue,
)
from scipy import stats
from serving import free_port

from noisyag_core import InputError, list_runs, load_dataset, load_run, run_sweep
from noisyag_core.runs import compare
from noisyag_core.runs.cells import finished_cells, paper_labels, paper_table
from noisyag_core.runs.grid import expand, read_grid
from noisyag_core.runs.sweep import prepare
from noisyag_core.views.comparison import table_of
from noisyag_core.workspace.jobs import queue


@pytest.mark.slow
def test_a_sweep_with_the_manual_s_own_method(cli, tmp_path):
    (tmp_path / "my_loss.py").write_text(manual_s_method())
    file = tmp_path / "sweep.toml"
    file.write_text(
        f'data = "{small()}"\nlabels = "label"\nsteps = 20\nseed = [0, 1]\n'
        'method = ["wn", "my_loss.py:GCE"]\noptions = { q = [0.3, 0.7] }\n'
    )
    assert cli("sweep", file, "--dry-run")["to_do"] == 6
    cells = cli("sweep", file)["cells"]
    assert [(c["method"], c["q"]) for c in cells] == [
        ("wn", None),
        ("my_loss.py:GCE", 0.3),
        ("my_loss.py:GCE", 0.7),
    ]
    runs = [load_run(run) for run in cells[1]["runs"]]
    scores = [run.summary()["test_accuracy"] for run in runs]
    assert (cells[1]["mean"], cells[1]["std"]) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    assert runs[0].curves() != load_run(cells[2]["runs"][0]).curves()
    assert len(runs[0].predictions()) == 500
    assert "kept no weights" in cli("runs", "export", runs[0].id, "--out", tmp_path / "m", exits=2)

    assert cli("sweep", file)["cells"] == cells
    reworded = manual_s_method().replace("Generalised", "General") + "\n\n# A comment.\n"
    (tmp_path / "my_loss.py").write_text(reworded)
    assert cli("sweep", file, "--dry-run")["to_do"] == 0
    (tmp_path / "my_loss.py").write_text(manual_s_method().replace("1 - given", "2 - given"))
    assert cli("sweep", file, "--dry-run")["to_do"] == 4


def test_a_table_of_options_goes_to_its_method_alone():
    options = {"nls": {"floor": [0.1, 0.2]}, "rate": 2}
    grid = {"data": "demo", "labels": "med", "method": ["nls", "exp-decay"], "options": options}
    assert [c.options for c, _, _ in expand(grid)] == [{"floor": 0.1}, {"floor": 0.2}, {"rate": 2}]


def test_a_page_cannot_name_a_method_s_file(tmp_path):
    (tmp_path / "my_loss.py").write_text(manual_s_method())
    with pytest.raises(InputError, match="Only the command line"):
        prepare({"data": "demo", "labels": "med", "method": f"{tmp_path}/my_loss.py:GCE"})


def test_one_failed_run_does_not_stop_the_rest(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    file = tmp_path / "sweep.toml"
    file.write_text(
        f'data = "{small()}"\nlabels = "gold"\nmodel = "mlp"\nsteps = 9\nlr = [1e30, 0.01]'
    )
    failed, done = cli("sweep", file, exits=1)["cells"]
    assert (failed["lr"], failed["mean"], done["lr"]) == (1e30, None, 0.01)
    assert done["mean"] > 0


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("data = ", "Cannot read"),
        ('data = "demo"', "'labels' is missing"),
        ('data = "demo"\nlabels = "med"\nmodels = "tfidf"', "no setting 'models'"),
        ('data = "demo"\nlabels = ["med", "nope"]', "no label set 'nope'"),
        ('data = "demo"\nlabels = []', "lists no labels"),
        ('data = "demo"\nlabels = "med"\noptions.q = 1', "has the option 'q'"),
        ('data = "demo"\nlabels = "med"\ntune = [1]', "tune must be a table"),
        ('data = "demo"\nlabels = "med"\ntune.lr = []', "lists no lr"),
        ('data = "demo"\nlabels = "med"\ntune.lr = [0.1, -1]', "lr cannot be"),
        ('data = "demo"\nlabels = "med"\ntune.seed = [0, 1]', "'seed' cannot be tuned"),
        ('data = "demo"\nlabels = "med"\ntune.rate = [1]', "has the option 'rate'"),
        ('data = "demo"\nlabels = "med"\nlr = 1\ntune.lr = [1]', "both sets and tunes 'lr'"),
        ('data = "demo"\nlabels = "med"\nnames = { wn = 1 }', "a table of texts"),
    ],
)
def test_a_bad_file_starts_nothing(cli, tmp_path, text, said):
    (tmp_path / "bad.toml").write_text(text)
    assert said in cli("sweep", tmp_path / "bad.toml", exits=2)
    assert not list_runs("demo")


def test_the_shipped_files_cover_the_paper():
    configs, table = expand(read_grid(ROOT / "sweeps/paper.toml")), paper_table()
    cells = {
        (m, k, s)
        for m, k in zip(table["model"], table["method"], strict=True)
        for s in paper_labels()
    }
    assert {(c.model, c.method, c.labels) for c, _, _ in configs} == cells
    assert len(expand(read_grid(ROOT / "sweeps/laptop.toml"))) == 7 * 7 * 3 * 3
    roberta = table.set_index(["model", "method"]).loc["roberta", "wn"]
    assert (roberta["table"], roberta["med"]) == (3, 86.9)


@pytest.mark.slow
def test_compare_pools_seeds_and_marks_gold():
    frame = demo_frame(500).rename(columns={"label": "a_b|c"})
    name = add(frame[:400], test=frame[400:][["text", "gold"]]).name
    for method, labels in (("wn", "gold"), ("wn", "a_b|c"), ("cmgt", "a_b|c")):
        for seed in range(3):
            run_here(data=name, labels=labels, method=method, seed=seed, steps=25)
    clean, noisy, oracle = cells = finished_cells(load_dataset(name))
    found, expected = compare.difference(clean, noisy), stats.ttest_rel(clean.scores, noisy.scores)
    of_seeds = expected.confidence_interval()
    assert np.mean(found.interval) == pytest.approx(np.mean(of_seeds))
    assert found.interval[0] < of_seeds.low
    assert "more than luck" in found.finding
    assert "not have the same gold" in compare.difference(oracle, noisy).finding
    fair, helped = compare.verdicts(cells, "a_b|c")
    assert "without gold, the" in fair and "with help from gold, the" in helped

    table = table_of(load_dataset(name), cells, gap=True, with_paper=True)
    assert table.frame["a_b|c"][0].startswith(f"{found.mean * 100:.1f} ± ")
    assert table.frame.columns[2] == "gold: accuracy, not a gap"
    plain, true = "No noise handling (wn", "True noise matrix (cmgt"
    methods = [f"{plain}, steps=25)", f"{true}, steps=25) † matrix", f"{plain})", f"{true}) †"]
    assert table.frame["Method"].tolist() == methods
    numbers = pd.read_csv(io.BytesIO(table.csv()))
    assert numbers.loc[0, ["a_b|c", "a_b|c seeds"]].tolist() == [
        pytest.approx(found.mean * 100, abs=1e-4),
        3,
    ]
    assert "NLS rows are not comparable" in table.caption
    assert r"a\_b\|c" in table.markdown()
    assert r"a\_b$|$c" in table.latex()
    assert all(
        "noisy validation" in text
        for text in (table.markdown(), table.latex(), table.csv().decode("utf-8-sig"))
    )


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers on loopback. Each worker has a workspace of its own."""
    port = str(free_port())
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]

    def start(home, *arguments):
        environment = {**os.environ, "NOISYAG_HOME": str(tmp_path / home)}
        return subprocess.Popen([sys.executable, "-m", "dask", *arguments, *local], env=environment)

    processes = {"scheduler": start("scheduler", "scheduler", "--port", port)}
    for home in ("one", "two"):
        processes[home] = start(home, "worker", address, "--nthreads", "1", "--no-nanny")
    from distributed import Client

    with Client(address, timeout=60) as client:
        client.wait_for_workers(2, timeout=60)
    yield address, processes
    for process in processes.values():
        process.kill()
        process.wait()


@pytest.mark.long
def test_a_cluster_survives_the_loss_of_a_worker(cluster, tmp_path):
    address, processes = cluster
    frame = demo_frame(500)
    name = add(frame[:400], test=frame[400:][["text", "gold"]]).name
    grid = {"data": name, "labels": ["gold", "label"], "seed": [0, 1], "steps": 200}
    with ThreadPoolExecutor() as pool:
        sweep = pool.submit(run_sweep, grid, scheduler=address)
        until(lambda: list((tmp_path / "one").glob("jobs/run-*")))
        processes["one"].send_signal(signal.SIGKILL)
        cells = sweep.result(240)
    assert cells["seeds"].tolist() == [2, 2]
    assert len(list((tmp_path / "two").glob("jobs/run-*/result.json"))) == 4
    remote = load_run(cells["runs"][1][1])
    local = run_here(data=name, seed=1, steps=200)
    assert remote.curves() == local.curves()
    assert remote.predictions().equals(local.predictions())
