"""Pages whose data changes under them."""

import pytest
from helpers import add, answer, demo_frame, run_here
from visiting import said, visit

import noisyag_core as noisyag
from noisyag_core import update_dataset
from noisyag_core.data import store
from noisyag_core.project.bin import empty_bin, in_bin
from noisyag_core.workspace import access

pytestmark = pytest.mark.slow


def button(app, label):
    return next(each for each in app.button if each.label == label)


def upload(app, frame):
    file = ("week.csv", frame.to_csv(index=False).encode(), "text/csv")
    next(each for each in app.file_uploader if each.label == "The next export").set_value([file])
    return app.run()


def test_the_update_button_says_what_changed_and_asks_about_other_data():
    name = add(demo_frame(50)).name
    app = upload(visit("data", data=name), demo_frame(60))
    button(app, "Update").click().run()
    assert "version 2: 10 items added" in said(app, "success")
    assert button(app, "Update").disabled
    button(upload(app, demo_frame(200)[100:]), "Update").click().run()
    assert "would drop 60 of the 60 items" in said(app, "problem")
    assert noisyag.load_dataset(name).version == 2
    button(app, "Update all the same").click().run()
    assert "60 removed" in said(app, "success")


def test_a_page_shows_the_runs_of_its_version_alone():
    first = add(demo_frame(100))
    run = run_here(data=first.name, steps=4)
    update_dataset(first, demo_frame(120))
    for page in ("train", "replay"):
        assert not visit(page, data=first.name, runs=run.id).get("progress")
        assert run.title not in said(visit(page, data=first.name, runs=run.id), "plain")
    earlier = visit("train", data=first.address)
    assert "Trained on" in said(earlier, "finding")
    assert earlier.sidebar.selectbox(key="chosen_version").value == 1


@pytest.mark.parametrize(("page", "label"), [("train", "Start"), ("data", "Remove it")])
def test_a_click_in_an_open_tab_does_not_reach_a_namesake(page, label):
    name = add(demo_frame(100)).name
    app = visit(page, data=name)
    noisyag.remove_dataset(name)
    noisyag.add_dataset(demo_frame(200)[100:], name)
    button(app, label).click().run()
    assert "removed or replaced" in said(app, "problem")
    assert (len(noisyag.load_dataset(name)), noisyag.list_runs(name)) == (100, [])


def test_a_removed_dataset_waits_in_the_bin_until_it_is_restored_or_deleted():
    empty_bin()
    first = add(demo_frame(50))
    answer(first, 0, 0)
    app = visit("data", data=first.name)
    button(app, "Remove it").click().run()
    assert "1 check" in said(app, "success")
    noisyag.add_dataset(demo_frame(20), first.name)
    next(each for each in app.run().text_input if each.label == "Restore it as").input("back")
    button(app, "Restore").click().run()
    assert noisyag.load_dataset("back").lineage == first.lineage
    button(app, "Remove it").click().run()
    noisyag.remove_dataset(first.name)  # The page has not shown this one, so the click is dropped.
    button(app, "Delete it for good").click().run()
    assert len(in_bin()) == 2
    button(app, "Delete it for good").click().run()
    assert in_bin() == []


def test_a_damaged_dataset_is_named_and_removed_on_the_data_page():
    name = add(demo_frame(50)).name
    (path := store.dataset_folder(name) / "dataset.json").write_text("")
    app = visit("data", data=name)
    assert str(path) in said(app, "problem")
    button(app, "Remove it").click().run()
    assert name not in noisyag.list_datasets()


def test_a_classroom_serves_one_version(monkeypatch):
    first = add(demo_frame(100))
    update_dataset(first, demo_frame(95))
    monkeypatch.setenv(access.VARIABLE, access.environment([first.name])[access.VARIABLE])
    app = visit("noise", data=first.address)
    assert "cannot open another version" in said(app, "problem")
    assert app.session_state["version"][0] == f"{first.name}@2"
