"""What a classroom refuses: in the core, on its pages and at its server, on loopback."""

import importlib
import os
import re
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from helpers import INPUTS, add, answer, demo_frame, run_here, small
from playwright.sync_api import expect
from serving import Server, browser_page, click_a_mark, open_page, settle
from visiting import said, visit

import noisyag_core as noisyag
from noisyag_core import InputError
from noisyag_core.labels import ledger
from noisyag_core.runs import launch, listing, visitors
from noisyag_core.teaching.classroom import served
from noisyag_core.training.config import TrainConfig
from noisyag_core.views.ui.navigation import PAGES
from noisyag_core.workspace import access, storage
from noisyag_core.workspace.jobs import queue


@pytest.fixture(scope="module")
def room():
    """The lecturer's workspace, of which only `small` and its finished run are to be served."""
    secret = add(demo_frame(80))
    return SimpleNamespace(
        data=noisyag.load_dataset(small()),
        secret=secret.name,
        done=run_here(steps=20),
        stopped=run_here(steps=30, stop_at=3),
        hidden=run_here(data=secret.name, steps=2),
    )


@pytest.fixture
def visitor(room, monkeypatch):
    monkeypatch.setattr(queue, "wake", lambda: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(access.VARIABLE, access.environment(["small"])[access.VARIABLE])
        yield room
    for run in noisyag.list_runs():
        if run.status == "queued":
            run.cancel()
            run.remove()


def start(**settings):
    return noisyag.train("small", "label", wait=False, **settings)


def stored(workspace):
    kept = (
        p
        for p in workspace.rglob("*")
        if p.relative_to(workspace).parts[0] not in ("cache", "locks")
    )
    return {path: path.is_file() and path.read_bytes() for path in kept}


FORBIDDEN = {
    "upload": lambda r: noisyag.add_dataset(demo_frame(20), "new"),
    "name a file": lambda r: noisyag.add_dataset(INPUTS / "markup.csv", "new"),
    "download": lambda r: noisyag.get_dataset("noisyag-10k", mirror="file:///nowhere"),
    "write a file of a new kind": lambda r: storage.write_json(storage.workspace() / "new", {}),
    "start a job in the background": lambda r: queue.in_background("embed", "small", {}),
    "delete data": lambda r: noisyag.remove_dataset("small"),
    "delete a run": lambda r: r.done.remove(),
    "cancel": lambda r: r.stopped.cancel(),
    "resume": lambda r: r.stopped.resume(),
    "queue the lecturer's job": lambda r: queue.enqueue(r.stopped.job),
    "review": lambda r: answer(r.data, 0, 1),
    "hand out checks": lambda r: noisyag.next_checks(r.data, "label", 3),
    "undo a review": lambda r: ledger.undo(r.data, "a"),
    "save labels": lambda r: noisyag.save_label_set(r.data, "uniform:0.1", "mine"),
    "name a model": lambda r: start(model="minilm"),
    "name a model's folder": lambda r: start(model=f"frozen:{INPUTS}"),
    "name an encoder": lambda r: noisyag.analyse_dependence(r.data, "label", features="minilm"),
    "name a method's file": lambda r: start(method="mine.py:Mine"),
    "train for long": lambda r: start(steps=visitors.MOST_STEPS + 1),
    "train many rounds": lambda r: start(method="sent", options={"rounds": 100}),
    "train on huge batches": lambda r: start(batch_size=10_000),
    "sweep": lambda r: noisyag.run_sweep({"data": "small", "labels": "label"}),
    "name a sweep's file": lambda r: noisyag.run_sweep("sweeps/laptop.toml"),
    "predict": lambda r: noisyag.predict(r.done, ["text"]),
    "export": lambda r: r.done.export(r.done.job.folder / "copy"),
    "train on speech": lambda r: noisyag.train_speech("demo", wait=False),
    "transcribe": lambda r: noisyag.transcribe(r.done, "clip.wav"),
}


@pytest.mark.slow
@pytest.mark.parametrize("action", FORBIDDEN)
def test_the_core_refuses_and_nothing_changes(visitor, workspace, action):
    before = stored(workspace)
    with pytest.raises(InputError, match="classroom"):
        FORBIDDEN[action](visitor)
    assert stored(workspace) == before


def test_only_the_named_data_and_its_finished_runs_exist(visitor):
    assert noisyag.list_datasets() == ["small"]
    assert visitor.done in noisyag.list_runs()
    for name in (visitor.secret, "demo"):
        with pytest.raises(InputError, match=r"Use one of 'small'\.$"):
            noisyag.train(name, "label", wait=False)
    for run in (visitor.stopped, visitor.hidden):
        assert run not in noisyag.list_runs()
        with pytest.raises(InputError, match="no run"):
            noisyag.load_run(run.id)


def test_equal_runs_are_shared_and_the_rest_are_capped(visitor, monkeypatch):
    assert start(steps=20) == visitor.done
    runs = [start(seed=seed) for seed in range(visitors.MOST_WAITING)]
    assert start(seed=3) == runs[3]
    assert not runs[0].config.keep_weights
    with pytest.raises(InputError, match="runs waiting"):
        start(seed=99)
    monkeypatch.setattr(visitors, "MOST_WAITING", 100)
    monkeypatch.setattr(visitors, "MOST_A_DAY", len(runs) + 1)
    config = TrainConfig(data="small", labels="label", seed=99)
    with pytest.raises(InputError, match="a day"):
        launch.start(*map(launch.draft, (config, listing.twin_of(config))))
    assert sum(run.status == "queued" for run in noisyag.list_runs()) == len(runs)


def test_a_visitor_s_run_is_theirs_alone(visitor, monkeypatch):
    monkeypatch.setattr(visitors, "identify", lambda: "first")
    run = start(lr=1e-8)
    importlib.reload(visitors)  # A restarted server remembers nothing.
    monkeypatch.setattr(visitors, "identify", lambda: "first")
    assert run in listing.runs_to_draw(visitor.data)
    monkeypatch.setattr(visitors, "identify", lambda: "second")
    assert run not in noisyag.list_runs()
    with pytest.raises(InputError, match="no run"):
        noisyag.load_run(run.id)
    with pytest.MonkeyPatch.context() as teacher:
        teacher.delenv(access.VARIABLE)
        assert run in noisyag.list_runs()
        assert run not in listing.runs_to_draw(visitor.data)
        assert launch.draft(run.config).equal_run(listing.Known()) is None
    assert start(lr=1e-8) == run
    assert run in noisyag.list_runs()


@pytest.mark.slow
def test_the_teacher_s_label_sets_and_review_are_served_only_by_name(monkeypatch):
    dataset = add(demo_frame(90))
    noisyag.save_label_set(dataset, "uniform:0.3", "Exam")
    answer(dataset, 0, 1)
    own = ("exam", "ntm:exam", "reviewed:label")
    runs = {run_here(data=dataset.name, labels=labels, steps=2) for labels in own}
    with pytest.raises(InputError, match="no label set 'quiz'"):
        served([dataset.name], ["quiz"])
    closed, named = served([dataset.name], []), served([dataset.name], ["exam", own[2]])
    for name, value in closed.items():
        monkeypatch.setenv(name, value)
    assert (noisyag.list_runs(), ledger.read_ledger(dataset).log) == ([], ())
    for labels in own:
        with pytest.raises(InputError, match=r"no label set|cannot open the review") as refusal:
            noisyag.analyse_noise(dataset, labels)
        assert "Exam" not in str(refusal.value)
    for name, value in named.items():
        monkeypatch.setenv(name, value)
    assert {*noisyag.list_runs()} == runs
    assert [noisyag.analyse_noise(dataset, labels).rate > 0 for labels in own] == [True] * 3


@pytest.mark.parametrize("page", PAGES)
def test_no_page_offers_what_is_forbidden(visitor, page):
    app = visit(page, data="small", labels="label")
    assert ("classroom" in said(app, "problem")) == (not PAGES[page].served)
    assert not app.exception
    offered = " ".join(button.label for button in app.button)
    assert not re.search("Save|Cancel|Remove|Resume|sweep|Keep|Add|study", offered)


def test_the_host_needs_the_classroom(room, monkeypatch, capsys):
    from noisyag_core.views.cli import main

    served = []
    monkeypatch.setattr(os, "execve", lambda _, flags, env: served.append((flags, env)))
    for flags, cause in (("--host 127.0.0.1", "no login"), ("--classroom gone", "no dataset")):
        with pytest.raises(SystemExit, match="2"):
            main(["app", *flags.split()])
        assert cause in capsys.readouterr().err
    with pytest.raises(SystemExit, match="0"):
        main(["app", "--classroom", "small", "demo", "--host", "127.0.0.2"])
    ((flags, environment),) = served
    assert {"--server.address=127.0.0.2", "--server.allowedHosts=127.0.0.2"} <= {*flags}
    assert environment[access.VARIABLE] == '["small@1", "demo@1"]'


@pytest.mark.browser
@pytest.mark.long
def test_hand_edited_urls_own_sliders_and_a_shared_run(room, workspace):
    flags = ("--classroom", "small", "--host", "127.0.0.1")
    with Server(workspace, flags=flags) as server, browser_page() as page:
        refused = {
            "data": "cannot open this page",
            "review": "cannot open this page",
            "sent?view=Speech": "cannot open files",
            f"noise?data={room.secret}": "There is no dataset",
            "?data=demo": "There is no dataset",
        }
        for url, message in refused.items():
            open_page(page, f"{server.url}/{url}")
            expect(page.get_by_role("alert")).to_contain_text(message)
            assert page.locator("input[type=file]").count() == 0
        ignored = {
            "dependence?features=minilm": ("Features", "tfidf"),
            f"train?model=bert&runs={room.hidden.id}": ("Model", "tfidf"),
        }
        for url, (name, value) in ignored.items():
            open_page(page, f"{server.url}/{url}")
            expect(page.get_by_role("combobox", name=name, exact=True)).to_have_value(value)
        assert room.hidden.id.removeprefix("run-") not in page.inner_text("body")
        assert not list((workspace / "jobs").glob("[em]*"))

        connection = HTTPConnection("127.0.0.1", server.port)
        connection.request("PUT", "/_stcore/upload_file/session/file", b"text")
        assert connection.getresponse().read() == b"In the classroom, visitors cannot upload."

        open_page(page, server.url)
        expect(page.locator("h1")).to_have_text("Lesson")

        other, before = page.context.new_page(), len(noisyag.list_runs())
        for tab in (page, other):
            open_page(tab, f"{server.url}/train")
            tab.get_by_role("button", name="Start").click()
            expect(tab.get_by_text("Trained on the synthetic twin of 'label'")).to_be_visible()
        expect(page).to_have_url(re.compile("runs="))
        expect(other).to_have_url(page.url)
        assert [run.wait().status for run in noisyag.list_runs()[:-before]] == ["done"] * 2

        theirs = page.url
        page.context.clear_cookies()
        open_page(page, theirs)
        expect(page.get_by_text("Trained on the synthetic twin")).to_have_count(0)

        for tab in (page, other):
            open_page(tab, f"{server.url}/noise?rate=0.3&kind=chosen")
        page.get_by_role("slider", name="Noise rate").press("ArrowRight")
        expect(page.get_by_text("uniform:0.31")).to_be_visible()
        other.get_by_role("slider", name="Noise rate").press("ArrowLeft")
        expect(other.get_by_text("uniform:0.29")).to_be_visible()
        settle(page)

        open_page(page, f"{server.url}/dependence")
        page.get_by_role("slider", name="Clusters a class").press("ArrowLeft")
        expect(page).to_have_url(re.compile("clusters=4"))
        marks = page.locator(".st-key-chart-clusters .scatterlayer .point")
        expect(marks).to_have_count(4 * 2 * 4 * 4)
        listed = page.get_by_text(re.compile(r"labelled .* in the synthetic twin.*items?\.$"))
        click_a_mark(marks.nth(16 + 4), listed)
        open_page(page, page.url)
        expect(listed).to_be_visible()


def test_the_pages_that_change_data_are_closed():
    assert not any(PAGES[name].served for name in ("review", "quality", "data"))
