"""Tuning, a sweep's own Cancel, the verdicts, and the files for a paper."""

import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import add, cancel_every_job, demo_frame, run_here, small, work_off_the_queue
from visiting import said, visit

from noisyag_core import load_dataset, load_run, run_sweep, train
from noisyag_core.runs import compare
from noisyag_core.runs.cells import finished_cells
from noisyag_core.runs.grid import find_sweep
from noisyag_core.runs.sweep import prepare
from noisyag_core.training.config import rates_to_try
from noisyag_core.views.comparison import table_of
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)


def with_test(frame):
    return add(frame[:300], test=frame[300:][["text", "gold"]]).name


def test_validation_chooses_and_the_test_set_does_not():
    frame = demo_frame(400)
    misleading = frame.assign(gold=frame["gold"].where(frame.index < 300, frame["gold"].shift()))
    grid = {"labels": "label", "steps": 10, "seed": [0, 1]}
    names, rates = [with_test(frame), with_test(misleading)], [1e-9, 0.03]
    one, other = run_sweep(grid | {"data": names, "tune": {"lr": rates}}).to_dict("records")
    assert one["tuned"] == other["tuned"] == {"lr": 0.03}
    assert one["tried"] == other["tried"]

    crossed = run_sweep(grid | {"data": names[0], "lr": rates})
    scores = [
        np.mean([load_run(run).summary()["accuracies"]["noisy_validation"] for run in runs])
        for runs in crossed["runs"]
    ]
    assert [each["validation"] for each in one["tried"]] == pytest.approx(scores)
    assert one["runs"] == crossed["runs"][1]
    assert one["macro_f1"] == np.mean([load_run(r).summary()["macro_f1"] for r in one["runs"]])

    (cell,) = finished_cells(load_dataset(names[1]))
    assert (cell.variant, cell.tuned) == (
        "No noise handling (wn, steps=10, lr tuned)",
        {"lr": 0.03},
    )
    assert "lr from 1e-09, 0.03" in said(visit("compare", data=names[1]), "note")


def test_an_option_is_tuned_where_it_exists_and_a_failed_value_loses():
    grid = {"data": small(), "labels": "gold", "model": "mlp", "method": ["wn", "btls"], "steps": 5}
    cells = run_sweep(grid | {"tune": {"lr": [1e30, 0.01], "t1": [0.2]}})
    assert cells["tuned"].tolist() == [{"lr": 0.01}, {"lr": 0.01, "t1": 0.2}]


def test_cancel_stops_only_the_sweep_s_own_runs(monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    name = with_test(demo_frame(400))
    by_hand = train(name, "label", wait=False)
    first, second = (
        prepare({"data": name, "labels": "label", "seed": seeds}) for seeds in ([0, 1, 2], [2, 3])
    )
    (shared, own, common), (_, last) = first.start(), second.start()
    try:
        assert shared == by_hand
        visit("compare", data=name).button(key=f"cancel {first.id}").click().run()
        assert [run.status for run in (by_hand, own, common)] == ["queued", "cancelled", "queued"]
        assert second.cancel() == 2
        assert [run.status for run in (by_hand, last)] == ["queued", "cancelled"]
        first.start()
        assert (own.status, find_sweep(first.id).cancelled) == ("queued", False)
    finally:
        cancel_every_job()


def score(run, value):
    """Give a run this score, and test predictions that are right on that share of the items."""
    rows = run.predictions()
    tested = rows.index[rows["split"] == "test"]
    rows.loc[tested, "predicted"] = rows["gold"][tested[: round(value * len(tested))]]
    rows.assign(confidence=1.0).to_parquet(run.job.folder / "predictions.parquet")
    scores = {"test": value, "calibration_error": value}
    storage.write_json(run.job.folder / "result.json", run.result() | scores)


def cells_scoring(**scores):
    """Cells on one label set, whose runs are given these test accuracies."""
    name = with_test(demo_frame(400))
    for method, values in scores.items():
        for seed, value in enumerate(values):
            run = run_here(data=name, method=method, seed=seed, steps=1)
            score(run, value)
    return name, finished_cells(load_dataset(name))


def test_a_winner_needs_an_interval_above_zero():
    name, cells = cells_scoring(
        wn=[0.70, 0.75, 0.80], cm=[0.80, 0.86, 0.90], btls=[0.90, 0.80, 0.89], cmgt=[0.99]
    )
    wn, cm, cmgt, btls = cells
    page = visit("compare", data=name, labels="label")
    level = compare.verdicts(cells, "label")[0]
    assert btls.variant in level.partition(" cannot be told from ")[0] and "cannot be told" in level
    assert level in said(page, "finding")
    assert [box.value for box in page.selectbox if box.label in ("First", "Second")] == [
        btls.title,
        cm.title,
    ]
    run_here(data=name, labels="gold", steps=1)
    page.selectbox(key="first").set_value(wn.title).run()
    next(box for box in page.sidebar.selectbox if box.label == "Label set").set_value("gold").run()
    assert page.selectbox(key="first").value.startswith("Gold")
    assert ("on gold" in said(page, "finding"), len(page.warning)) == (True, 0)
    assert compare.verdicts(cells, "gold")[0].startswith("No finished run on gold")
    entries = table_of(load_dataset(name), cells).entries
    assert entries["best"].tolist() == [False, False, False, True]
    assert entries["differs"].tolist() == [False, True, False, False]
    for metric, best in (("test", cm), ("calibration_error", wn)):
        verdict = compare.verdicts([wn, cm, cmgt], "label", metric)[0]
        assert best.variant in verdict[: verdict.index(" beats ")]
    page = visit("compare", data=name, labels="label", score="Calibration error")
    assert f"{wn.variant} on tfidf at 75.0%" in said(page, "finding")


def test_few_seeds_neither_win_nor_spoil_a_win():
    _, cells = cells_scoring(
        wn=[0.70, 0.75], cm=[0.85, 0.901], btls=[0.23], rocl=[0.99], selfmix=[0.3, 0.6]
    )
    (verdict,) = compare.verdicts(cells, "label")
    assert "3 other results cannot be ranked" in verdict
    assert cells[1].variant in verdict[: verdict.index(" beats ")]


def test_a_star_is_against_the_baseline_that_was_tuned_alike():
    assert min(rates_to_try(["tfidf"])) < 0.03 < max(rates_to_try(["tfidf"]))
    name, _ = cells_scoring(wn=[0.90, 0.95])
    grid = {"data": name, "labels": "label", "method": ["wn", "cm"], "steps": 1, "seed": [0, 1]}
    for runs in run_sweep(grid | {"tune": {"lr": [0.01]}})["runs"]:
        for run, value in zip(runs, (0.50, 0.55), strict=True):
            score(load_run(run), value)
    assert not compare.cells_table(finished_cells(load_dataset(name)))["differs"].any()


def test_self_training_is_ranked_apart():
    name, settings = with_test(demo_frame(400)), {"labels": "gold", "steps": 2}
    run_here(data=name, **settings)
    run_here(data=name, kind="self-train", method="supervised", labelled=20, **settings)
    cells = finished_cells(load_dataset(name))
    assert ["the only result" in note for note in compare.verdicts(cells, "gold")] == [True, True]
    columns = visit("compare", data=name).dataframe[0].value.columns.tolist()
    assert columns[2:] == ["gold", "self-training on 20 of gold"]


def test_a_dagger_is_only_on_the_runs_that_used_gold():
    name, settings = with_test(demo_frame(400)), {"method": "l2r", "steps": 2}
    run_here(data=name, trusted=50, **settings)
    run_here(data=name, kind="self-train", labelled=20, options={"rounds": 10}, **settings)
    table = table_of(load_dataset(name), finished_cells(load_dataset(name)))
    assert [method.partition("†")[2] for method in table.entries["method"]] == [" 50 rows", ""]
    assert table.latex().count(r"$\dagger$ 50 rows") == 1


def test_agreement_with_noisy_test_labels_ranks_nothing():
    frame = demo_frame(400)
    name = add(frame[:300], test=frame[300:][["text", "label"]]).name
    for method, value in (("wn", 0.5), ("btls", 0.9)):
        for seed in (0, 1):
            score(run := run_here(data=name, method=method, seed=seed, steps=1), value)
    assert said(visit("compare", data=name), "finding").count("cannot rank the runs") == 2
    entries = compare.cells_table(finished_cells(load_dataset(name)))
    assert not entries[["best", "differs"]].any(axis=None)
    assert "cannot rank models" in run.finding


def test_without_a_test_set_nothing_is_ranked():
    name = add(demo_frame(200)).name
    for method in ("wn", "btls"):
        run_here(data=name, method=method, steps=2)
    findings = said(visit("compare", data=name), "finding")
    assert findings.count("There is no test set") == 2
    assert "share no seed" not in findings


def test_a_table_and_a_figure_of_one_sweep(cli, tmp_path):
    one, other = (with_test(demo_frame(size)) for size in (400, 420))
    run_here(data=one, method="cm", steps=2)
    file, tex, pdf = (tmp_path / name for name in ("sweep.toml", "out.tex", "out.pdf"))
    file.write_text(
        f'data = ["{one}", "{other}"]\nlabels = "ntm:label"\nmethod = ["wn", "btls"]\nsteps = 4\n'
        f'seed = [0, 1]\nnames = {{ {one} = "R&D $x^$", btls = "[Ours]" }}'
    )
    assert "ending in .pdf or .svg" in cli("sweep", file, "--figure", "out.png", exits=2)
    csv, svg = tmp_path / "curves.csv", tmp_path / "curves.svg"
    cells = cli("sweep", file, "--table", tex, "--figure", pdf, "--curves", csv)["cells"]
    curves, run = pd.read_csv(csv), load_run(cells[0]["runs"][0])
    assert curves["run"].nunique() == 8
    assert curves["test"][curves["run"] == run.id].tolist() == [p["test"] for p in run.curves()]
    assert f"Wrote {svg}." in cli("sweep", file, "--curves", svg)["notes"]
    text = tex.read_text()
    for expected in (r"R\&D \$x\textasciicircum{}\$", other, "\n{[}Ours] & ", "NTM (label)"):
        assert expected in text
    best = max(cells[:2], key=lambda cell: cell["mean"])
    assert rf"\textbf{{{100 * best['mean']:.1f} $\pm$ {100 * best['std']:.1f}" in text
    assert "Learned noise matrix" not in text
    assert pdf.read_bytes().startswith(b"%PDF") and b"/Subtype /Image" not in pdf.read_bytes()


def test_a_method_imports_the_files_beside_it(tmp_path):
    def write(scale, comment=""):
        (folder := tmp_path / "code" / "losses").mkdir(parents=True, exist_ok=True)
        (folder / "__init__.py").write_text("from .scaled import Scaled")
        (folder / "constants.py").write_text(f"SCALE = {scale}{comment}")
        (folder / "scaled.py").write_text(
            "from noisyag_core import Method\nclass Scaled(Method):\n    shift = 0.0\n"
            "    def criterion(self, logits, labels):\n        from . import constants\n"
            "        return 0 * logits.sum(1) + constants.SCALE + self.shift"
        )
        (folder.parent / "mine.py").write_text("import losses\nclass Mine(losses.Scaled): pass")
        method = f"{folder.parent}/mine.py:Mine"
        grid = {"data": small(), "labels": "label", "steps": 2, "options": {"shift": 1}}
        return prepare(grid | {"method": method}, allow_code=True)

    for scale in (2, 3):
        (run,) = write(scale).create()
        shutil.rmtree(tmp_path / "code")
        assert run.resume().curves()[-1]["loss"] == scale + 1
    assert not write(3, "  # Why three.").missing
