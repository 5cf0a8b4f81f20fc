import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import INPUTS, add, demo_frame, long_except, review, run_here
from playwright.sync_api import expect
from serving import open_page

import noisyag_core as noisyag
from noisyag_core import build_report
from noisyag_core.analysis.noise import analyse_noise
from noisyag_core.analysis.playground import Playground
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.teaching.replay import replay_of
from noisyag_core.views.report import source
from noisyag_core.views.report.anonymity import Names

pytestmark = pytest.mark.slow

PEOPLE = ["Zorana O'Quill", "<b>Xyzzy</b> & sons " + "of a very long line, " * 4, "qwghlm"]
MODELS = ["vorpal-7b", "frumious-1b"]
HOSTILE = "</script><img src=pixel.png onerror=alert(1)><!-- {{ 7 * 7 }} $title"


def written(page):
    """A report without the libraries at its end."""
    return page.partition("<script>")[0]


def items_in(page):
    return json.loads(re.search(r'id="items">(.*?)</script>', page, re.S)[1])


def secret_frame(size=420):
    """Three people and two models, on texts of which every word and id is easy to spot."""
    frame, rng = demo_frame(size), np.random.default_rng(0)
    classes = sorted(frame["gold"].unique())
    frame["text"] = frame["text"].str.replace(r"(\w+)", r"zzq\1", regex=True)
    frame["item"] = [f"ticket{number}x" for number in range(size)]
    for name, slips in zip([*PEOPLE[1:], *MODELS], [0.1, 0.7, 0.05, 0.4], strict=True):
        frame[name] = frame["gold"].where(rng.random(size) > slips, rng.choice(classes, size))
    misled = (frame["gold"] == classes[0]) & (rng.random(size) < 0.4)
    frame.loc[misled, "text"] += " zzqbait"
    frame[PEOPLE[0]] = frame.pop("label").mask(misled, classes[1])
    frame["time"] = pd.date_range("2026-01-05", periods=size, freq="2h")
    return frame


@pytest.fixture(scope="module")
def secret():
    dataset = add(secret_frame(), labels=[*PEOPLE, *MODELS], models=MODELS, time="time")
    noisyag.save_label_set(dataset, PEOPLE[0], "Zorana-again")
    for labels in (PEOPLE[0], f"ntm:{PEOPLE[0]}", "Zorana-again", "QWGHLM"):
        run_here(data=dataset.name, labels=labels, steps=20)
    return dataset


@pytest.fixture(scope="module")
def full(secret):
    return build_report(secret, PEOPLE[0], seed=7, credit="By <us>, under CC BY 4.0.")


SECRETS = re.compile(
    r"zzq|ticket\d|zorana|quill|xyzzy|very long|qwghlm|vorpal|frumious|run-\w{8}", re.I
)


def test_the_report_has_every_part(secret, full):
    body = html.unescape(written(full))
    found = {each.lower()[:3] for each in SECRETS.findall(body)}
    assert found == {"zzq", "tic", "zor", "qui", "xyz", "ver", "qwg", "vor", "fru", "run"}
    assert len(re.findall(r"<h2>", body)) == len(re.findall(r'href="#part-', body)) == 11
    assert noisyag.estimate(secret, PEOPLE[0]).finding in body
    assert "zzqbait" in noisyag.analyse_dependence(secret, PEOPLE[0]).finding
    assert "<td>seed</td><td>7</td>" in body and secret.digest in body
    assert "By &lt;us&gt;, under CC BY 4.0." in full and "holds all 420 texts" in body
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=\"(?!data:)", written(full))


@pytest.mark.parametrize(
    "labels",
    long_except([PEOPLE[0], PEOPLE[1], "zorana-AGAIN", "reviewed:qwghlm", "ntm:qwghlm"], PEOPLE[0]),
)
def test_without_texts_no_word_id_or_name_is_left(secret, labels):
    page = written(build_report(secret, labels, texts=False, quiz=True))
    assert SECRETS.findall(page) == []
    assert page.count("<h2>") == 11 and "does not allow" not in page
    assert "annotator #" in page and "model #" in page and "It holds no text" in page
    assert f"{noisyag.estimate(secret, labels).noise_rate.value:.1%} of the labels" in page


def test_without_texts_a_review_gives_nothing_away():
    frame = secret_frame().set_index("item")
    dataset = add(frame[["text", *PEOPLE]].reset_index())
    review(dataset, frame["gold"], 200, PEOPLE[0], reviewer="Zorana")
    page = written(build_report(dataset, PEOPLE[0], texts=False))
    assert "Review has checked" in page and SECRETS.findall(page) == []


def test_a_name_that_is_a_word_or_a_number_spoils_no_sentence():
    names = Names({"label": "annotator #1", "1": "annotator #2"})
    sentence = "1 label in 'label' (ntm:label), 'ntm:1' and '1, labelled 2: oil'."
    assert names.hidden_in(sentence) == (
        "1 label in 'annotator #1' (ntm:annotator #1), 'ntm:annotator #2' and '1, labelled 2: oil'."
    )
    assert names.of_labels("borderline:1,strength=1") == "borderline:annotator #2,strength=1"


def test_larger_data_is_sampled_and_says_so(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_MOST_TEXTS", 50)
    dataset = add(demo_frame(300))
    said = cli("report", dataset.name, "--out", tmp_path / "report.html")["holds"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "a random sample of 50 of the 300 texts" in said and said in html.unescape(page)
    items, counts = items_in(page), analyse_noise(dataset, "label").counts
    assert 50 <= len(items["id"]) < 100 and "from gold on 300 items" in page
    assert {*zip(items["true"], items["label"], strict=True)} == {*map(tuple, np.argwhere(counts))}
    assert "No credit or licence is recorded" in page


@pytest.mark.parametrize("file", sorted(path.name for path in INPUTS.glob("*.*")))
def test_every_awkward_file_gets_a_report(file, monkeypatch):
    monkeypatch.setattr("noisyag_core.views.report.chapters._FINE_GRID_UP_TO", 0)
    dataset = add(INPUTS / file)
    body = written(build_report(dataset))
    assert noisyag.estimate(dataset, default_label_set(dataset)).finding in html.unescape(body)
    if len(dataset.annotators) > 1:
        assert noisyag.analyse_annotators(dataset).finding in html.unescape(body)
    assert "<img" not in body and "<b>bold" not in body


@pytest.fixture
def opened(page, tmp_path):
    """Opens a report from a file. It may ask for nothing else, and its script may not fail."""
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))
    page.on("request", lambda asked: asked.url.endswith("report.html") or faults.append(asked.url))

    def open_report(content):
        (tmp_path / "report.html").write_text(content, encoding="utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    assert [each for each in faults if not str(each).startswith("data:")] == []


@pytest.mark.browser
def test_a_reader_explores_the_report(secret, full, opened):
    page, own = opened(full), analyse_noise(secret, PEOPLE[0], seed=7)

    cells, texts = page.locator(".picker").first, own.flipped(0, 0)["text"]
    cells.locator(".point").first.click(force=True)
    expect(cells.locator(".finding")).to_contain_text(f": {len(texts)} items")
    expect(cells.locator("li").first).to_contain_text(texts.iloc[0])
    cells.locator("select").select_option(index=1)
    expect(cells.locator("mark").first).to_have_text("zzqbait")

    page.locator("input[type=search]").fill("ZZQBAIT")
    baited = secret.items["text"].str.contains("zzqbait").sum()
    expect(page.locator(".search")).to_contain_text(f"Found {baited} of 420 texts.")
    page.locator(".search .main-svg").first.click(force=True)
    expect(page.locator(".search")).to_contain_text("nearest to your click")

    playground, sliders = Playground(own, 7), page.locator(".player").first
    for slider, key in zip(
        sliders.locator("input[type=range]").all(), ("End", "Home"), strict=True
    ):
        slider.press(key)
    noise = playground.noise(0.6, 0)
    expect(sliders.locator(".finding")).to_have_text(
        playground.finding(noise, playground.learned(noise))
    )
    expect(sliders.locator(".chart").first).to_contain_text("60.0% asked")

    run = next(each for each in noisyag.list_runs(secret) if each.config.labels == PEOPLE[0])
    replay, player = replay_of(run, secret), page.locator(".player").last
    player.get_by_role("button", name="Play").click()
    expect(player.locator(".view")).to_contain_text(replay.finding(replay.steps[2]))
    expect(player.locator(".chart")).to_contain_text("Synthetic twin")

    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 390")


@pytest.mark.browser
def test_a_quiz_hides_each_finding_until_it_is_guessed(secret, opened):
    page = opened(build_report(secret, PEOPLE[0], quiz=True))
    assert page.locator(".finding:visible").count() == 0
    first, rate = page.locator("section").first, analyse_noise(secret, PEOPLE[0]).rate
    first.locator("input[type=range]").fill("7")
    first.get_by_role("button", name="Show the answer").click()
    expect(first).to_contain_text(f"You guessed 7%. It is {rate:.0%}.")
    expect(first.locator(".main-svg").first).to_be_visible()
    assert page.locator(".finding:visible").count() == first.locator(".finding:visible").count() > 0


@pytest.mark.browser
def test_markup_stays_text(opened):
    rows = pd.read_csv(INPUTS / "markup.csv")
    rows.loc[3] = [HOSTILE, HOSTILE, HOSTILE, "<b>bold</b>"]
    rows = pd.concat([rows] * 11).rename(columns={"first": "</script><img src=x>"})
    dataset = add(rows.assign(id=[f"<img src={number}>" for number in range(len(rows))]))
    page = opened(build_report(dataset))
    for text in rows["text"].unique():
        page.locator("input[type=search]").fill(text)
        expect(page.locator(".search li").first).to_contain_text(text)
    for name in dataset.classes:
        expect(page.locator(".chart").first).to_contain_text(name[:12])
    assert page.locator("body img, .view b, li b").count() == 0


@pytest.mark.browser
@pytest.mark.long
def test_the_download_says_what_the_file_holds(secret, server, page):
    open_page(page, f"{server.url}/?data={secret.name}&labels=qwghlm")
    page.get_by_role("button", name="Download the report").click()
    expect(page.get_by_text("The file holds all 420 texts")).to_be_visible()
    page.get_by_text("Leave out the texts").click()
    expect(page.get_by_text("It holds no text")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_test_id("stPopoverBody").get_by_role("button", name="Download").click()
    content = written(download.value.path().read_text(encoding="utf-8"))
    assert "annotator #" in content
    assert SECRETS.findall(download.value.suggested_filename + content) == []
