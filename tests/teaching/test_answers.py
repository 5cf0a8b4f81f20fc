"""A class's answers: that they last, that they were meant, and how the teacher sees them."""

import json
import shutil
from contextlib import contextmanager

import pytest
from helpers import add, demo_frame
from playwright.sync_api import expect
from serving import Server, browser_page, open_page, settle
from visiting import press, said, visit

import noisyag_core as noisyag
from noisyag_core.views.ui import visitor
from noisyag_core.workspace import access


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def rows(count):
    return demo_frame(count).assign(id=range(count))


@pytest.fixture
def name():
    return add(rows(200)).name


@contextmanager
def student(name, who="first"):
    """A visitor of a classroom that has just been started on a dataset's newest version."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(*access.environment([noisyag.load_dataset(name).address]).popitem())
        patch.setattr(visitor, "identify", lambda: who)
        yield


def guess(name, part="2", who="first", **view):
    with student(name, who):
        return press(visit("lesson", data=name, part=part, **view), "Make my guess")


def teacher(**view):
    return visit("lesson", teacher="true", **view)


def test_the_teacher_s_bare_address_finds_the_class_and_not_their_own_answers(name):
    press(visit("lesson", data=name, part="2"), "Make my guess")
    guess(name, labels="uniform:0.3")
    app = teacher(part="2")
    assert "1 student has begun" in said(app, "finding")
    assert [box.value for box in app.sidebar.selectbox] == [name, "uniform:0.3"]
    assert "0 students" in said(press(app, "Erase every student's answers"), "finding")


CHANGES = {
    "an update": lambda name, home: noisyag.update_dataset(name, rows(260)),
    "a deleted cache": lambda name, home: shutil.rmtree(home / "cache", ignore_errors=True),
    "the bin": lambda name, home: (noisyag.remove_dataset(name), noisyag.restore_dataset(name)),
    "other labels": lambda name, home: None,
}


@pytest.mark.parametrize("change", CHANGES)
def test_no_change_hides_an_answer_from_its_student_or_the_teacher(name, home, change):
    first = said(guess(name), "success")
    with student(name):
        press(visit("lesson", data=name, part="1"), "Sports")
    CHANGES[change](name, home)
    view = {"data": name, "labels": "uniform:0.4" if change == "other labels" else "label"}
    assert "1 student has begun" in said(teacher(**view), "finding")
    with student(name):
        again = said(visit("lesson", part="2", **view), "success")
        assert "Text 2 of 10" in said(visit("lesson", part="1", **view), "finding")
    assert again.split(".")[0] == first.split(".")[0]  # The guess, and how far off it was.
    assert "1 student has guessed" in said(teacher(part="2", **view), "heading")


def test_a_later_dataset_of_the_same_name_has_no_class(name):
    guess(name)
    noisyag.remove_dataset(name)
    noisyag.add_dataset(rows(90), name)
    assert "0 students" in said(teacher(data=name), "finding")


def test_a_step_taken_again_on_other_labels_keeps_both_guesses_apart(name):
    guess(name)
    with student(name):
        app = visit("lesson", data=name, part="2", labels="uniform:0.4")
        press(press(app, "Take this step again"), "Make my guess")
    (chart,) = teacher(part="2").get("plotly_chart")
    assert len(json.loads(chart.proto.spec)["layout"]["yaxis"]["ticktext"]) == 2


@pytest.mark.slow
def test_the_projector_reveals_one_question_at_a_time_and_ends_on_what_was_learned(name):
    learned = [said(guess(name, part), "success").split(". ")[-1] for part in "24"]
    app = teacher(part="2")
    assert "hardest class?" in said(app, "finding")
    assert "Answer" not in app.get("plotly_chart")[0].proto.spec
    assert not said(app, "success")
    next(each for each in app.toggle if each.label == "Reveal the answer").set_value(True).run()
    assert learned[0] in said(app, "success")
    assert "The median guess of 50%" in said(app, "heading")
    app.query_params["part"] = "4"
    assert not said(app.run(), "success")
    with student(name):
        own = said(visit("lesson", data=name, part="10"), "passage")
    for ending in (own, said(teacher(part="10"), "passage")):
        assert all(each in ending for each in learned)


@pytest.mark.browser
@pytest.mark.slow
def test_a_double_tap_answers_one_text(name, home):
    with Server(home, flags=("--classroom", name)) as server, browser_page() as page:
        open_page(page, f"{server.url}/lesson")
        for number in (2, 3):
            button = page.get_by_role("button", name="Sports")
            button.click(trial=True)
            # The second tap comes at the worst time: as soon as the next text's button is there.
            page.evaluate(WHAT_A_SECOND_TAP_HITS)
            button.click()
            assert page.evaluate("window.hit") is False
            settle(page)
            expect(page.get_by_text(f"Text {number} of")).to_be_visible()


WHAT_A_SECOND_TAP_HITS = """() => {
    const buttons = () => [...document.querySelectorAll("button")];
    const sports = () => buttons().find(each => each.innerText == "Sports");
    const old = sports();
    window.hit = new Promise(done => new MutationObserver(() => {
        const button = sports();
        if (!button || button == old) return;
        const box = button.getBoundingClientRect();
        done(button.contains(document.elementFromPoint(box.x + 9, box.y + 9)));
    }).observe(document.body, {subtree: true, childList: true}));
}"""
