"""`reproduce` and the Papers page."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame, work_off_the_queue
from visiting import press, said, visit

from noisyag_core import list_runs
from noisyag_core.runs import claims, papers
from noisyag_core.runs.papers import EXHIBITS, RUN_SETS, RunSet, Study
from noisyag_core.workspace.jobs import queue

ODD = {"World": "50% & $x_1 <b>", "Sports": r"\input{a} #1"}


@pytest.fixture(scope="module")
def groups():
    """Three groups who err at random on a fifth of their labels, among classes with odd names."""
    frame, rng = demo_frame(600)[["text", "gold"]].replace({"gold": ODD}), np.random.default_rng(0)
    for name in ("group_1", "group_2", "group_3"):
        frame[name] = frame["gold"].where(rng.random(600) > 0.25, rng.permutation(frame["gold"]))
    return add(frame)


@pytest.fixture(scope="module", autouse=True)
def short_runs():
    """Every run takes a few steps, and of the paper's 16 label sets three are trained on."""
    with pytest.MonkeyPatch.context() as patch:
        for name, each in RUN_SETS.items():
            grid = {key: value for key, value in each.grid.items() if key != "epochs"}
            grid |= {"seed": [0, 1]} if "seed" in grid else {}
            values = ["gold", "med", "ntm:med"] if len(each.values) == 16 else each.values
            patch.setitem(
                RUN_SETS, name, RunSet(grid | {"steps": 4}, each.varies, values, each.names)
            )
        patch.setattr(papers, "ROUNDS", 1)
        patch.setattr(papers, "SEEDS", (0, 1))
        yield
    papers._planned.cache_clear()


@pytest.mark.parametrize(
    ("spans", "of_most", "outcome"),
    [
        ([(0.1, 0.2), (0.01, 0.3)], False, True),
        ([(0.1, 0.2), (-0.01, 0.3)], False, None),
        ([(0.1, 0.2), None], False, None),
        ([(0.1, 0.2), (-0.2, -0.1)], False, False),
        ([(0.1, 0.2), (0.1, 0.2), (-0.2, -0.1)], True, True),
        ([(0.1, 0.2), (-0.1, 0.2), (-0.2, -0.1)], True, None),
        ([(0.1, 0.2), (-0.2, -0.1)], True, False),
    ],
)
def test_a_claim_needs_every_gap_or_most(spans, of_most, outcome):
    assert claims.decide(claims.Claim("", "", "", of_most=of_most), spans) is outcome


def test_the_paper_s_figures_are_as_it_prints_them():
    assert EXHIBITS["noisyag-table-3"].theirs().loc["RoBERTa", "worst"] == "77.1"
    assert EXHIBITS["noisyag-table-5"].theirs().loc["CMGT", "worst"] == "84.6"
    assert EXHIBITS["sent-table-2"].theirs().loc["SENT + noisy", "AGNEWS"] == "86.0"


def test_the_real_labels_give_what_they_can(real):
    def lacking(dataset):
        study = Study(dataset, "tfidf")
        return {name for name, each in EXHIBITS.items() if not each.runs and study.lacks(each)}

    speech = {name for name, each in EXHIBITS.items() if each.kind == "speech"}
    assert lacking(real("noisyag/pilot.csv")) - speech == {"noisyag-figure-6"}
    numbers = {"figure": (5, 6, 7, 8, 9, 10, 12), "table": (6, 7, 8, 10)}
    expected = {f"noisyag-{kind}-{n}" for kind, each in numbers.items() for n in each}
    assert lacking(real("noisyag/med_10k.csv")) - speech == expected


def test_an_unknown_id_is_refused(cli, tmp_path):
    assert "noisyag-table-5" in cli("reproduce", "demo", "--out", tmp_path, "--only", "t5", exits=2)


def test_an_exhibit_without_runs_starts_none(cli, groups, tmp_path):
    only = "noisyag-table-6,noisyag-figure-6"
    found = cli("reproduce", groups.name, "--out", tmp_path, "--only", only, "--model", "tfidf")
    assert [each["status"] for each in found["exhibits"].values()] == ["done", "no data"]
    assert list_runs(groups) == []
    assert {each["holds"] for each in found["claims"]} == {None}  # These mistakes are random.
    waiting = sum("not done" in each["ours"] for each in found["claims"])
    untold = len(found["claims"]) - waiting
    assert found["finding"].endswith(f" {untold} cannot be told. {waiting} more need runs.")
    table = pd.read_csv(tmp_path / "noisyag-table-6.csv")
    assert table["Source"].tolist() == ["Here", "The paper's", "The paper's"]
    right = groups.votes().labels.reshape(-1, 3)[:, 0] == groups.gold
    assert table["group 1"].tolist() == [round(100 * right.mean(), 1), 78.1, 77.2]


@pytest.mark.slow
def test_the_button_starts_each_missing_run_once(monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    name = add(demo_frame(600)).name
    app = visit("papers", data=name, model="tfidf")
    count = int(re.search(r"(\d+) of \1 runs to do, in roughly", said(app, "plain"))[1])
    app = press(app, "Start the missing runs")
    assert len(list_runs(name)) == count
    assert next(each for each in app.button if each.label.startswith("Start")).disabled
    press(app, "Cancel this sweep")
    assert {run.status for run in list_runs(name)} == {"cancelled"}


@pytest.mark.slow
def test_every_exhibit_is_written_and_its_latex_compiles(cli, groups, tmp_path, monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    found = cli("reproduce", groups.name, "--out", tmp_path, "--model", "tfidf")
    done = {name for name, each in found["exhibits"].items() if each["status"] == "done"}
    beyond = {"speech", "model", "people"}
    assert done == {name for name, each in EXHIBITS.items() if not beyond & {*each.needs}}
    files = [tmp_path / file for each in found["exhibits"].values() for file in each["files"]]
    index = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert all(file.stat().st_size and file.name in index for file in files)
    assert "_1 <b>" not in index
    assert not [each for each in found["claims"] if "not done" in each["ours"]]

    runs = list_runs(groups)
    (run,) = [r for r in runs if (r.config.method, r.config.labels) == ("btls", "med")]
    table = pd.read_csv(tmp_path / "noisyag-table-5.csv").set_index(["Source", "Row"])
    assert table.loc[("Here", "BTLS"), "Annotated Med"] == round(100 * run.headline_score, 1)
    for name in ("noisyag-figure-4", "sent-table-2"):
        app = visit("papers", data=groups.name, model="tfidf", exhibit=name)
        assert f"Here: {groups.name}" in said(app, "note")
    assert "Every run is done" in said(app, "plain")

    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    tables = "\\clearpage".join(f"\\input{{{f.name}}}" for f in files if f.suffix == ".tex")
    document = f"\\documentclass{{article}}\\begin{{document}}{tables}\\end{{document}}"
    (tmp_path / "all.tex").write_text(document)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout
    assert "Overfull" not in ended.stdout, ended.stdout
