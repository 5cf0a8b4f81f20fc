"""A run belongs to its version."""

import pytest
from helpers import add, demo_frame, run_here, work_off_the_queue, work_on

import noisyag_core as noisyag
from noisyag_core import InputError, list_runs, update_dataset
from noisyag_core.runs.cells import finished_cells
from noisyag_core.runs.launch import draft
from noisyag_core.runs.sweep import prepare
from noisyag_core.training.config import TrainConfig
from noisyag_core.workspace import access
from noisyag_core.workspace.jobs import queue


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)


def serve(monkeypatch, *served):
    monkeypatch.setenv(access.VARIABLE, access.environment(served)[access.VARIABLE])


@pytest.mark.slow
@pytest.mark.parametrize("rows", [slice(0, 100), slice(100, 200)], ids=["same file", "other file"])
def test_a_dataset_inherits_nothing_from_its_namesake(cli, monkeypatch, rows):
    old = add(demo_frame(100))
    done, stopped = run_here(data=old.name, steps=4), run_here(data=old.name, steps=4, stop_at=2)
    drafted = draft(TrainConfig(data=old.name, labels="label", steps=4))
    noisyag.save_label_set(old, "label", "mine")
    said = cli("data", "remove", old.name)
    assert "'mine'" in said["goes"][1]
    assert {*said["runs"]} == {done.id, stopped.id} == {run.id for run in list_runs(old.name)}

    new = noisyag.add_dataset(demo_frame(200)[rows], old.name)
    assert list_runs(new) == list_runs(new.name) == finished_cells(new) == []
    assert done.id not in noisyag.build_report(new)
    assert prepare({"data": new.name, "labels": "label", "steps": 4}).missing
    assert cli("runs", "show", done.id)["data_removed"]
    assert len(noisyag.predict(done, ["A goal"])) == 1
    for act in (
        stopped.resume,
        drafted.create,
        lambda: noisyag.train(old, "label"),
        lambda: noisyag.save_label_set(old, "label", "late"),
        lambda: noisyag.remove_dataset(old),
    ):
        with pytest.raises(InputError, match="removed"):
            act()
    serve(monkeypatch, new.name)
    assert list_runs() == []
    with pytest.raises(InputError, match="no run"):
        noisyag.load_run(done.id)


def test_a_run_stays_with_its_version_through_an_update(monkeypatch):
    first = add(demo_frame(100))
    stopped = run_here(data=first.name, steps=4, stop_at=2)
    second = update_dataset(first, demo_frame(130)[::-1]).dataset
    again = run_here(data=first.address, steps=4)
    assert work_on(stopped).predictions().equals(again.predictions())
    later = noisyag.train(first.name, "label", steps=4)
    assert len(later.predictions()) == 130
    assert list_runs(first.address) == list_runs(first) == [again, stopped]
    assert list_runs(second) == [later]
    assert list_runs(first.name) == [later, again, stopped]

    grid = {"data": [first.address, first.name], "labels": "label", "steps": 4}
    assert not prepare(grid).missing
    assert noisyag.run_sweep(grid)["data"].tolist() == [first.address, second.address]
    serve(monkeypatch, first.name)
    assert list_runs() == [later]
    serve(monkeypatch, first.address)
    assert (noisyag.load_dataset(first.name), list_runs()) == (first, [again, stopped])
