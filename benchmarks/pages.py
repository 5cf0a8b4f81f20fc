"""The pages and the analysis on 50,000 items with three labels each, in a real browser."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import psutil
from common import NOISYAG, ensure_10k, hardware, large_file, scratch_workspace, serving, show
from playwright.sync_api import Page, sync_playwright

import noisyag_core as noisyag
from noisyag_core.analysis.playground import Playground
from noisyag_core.analysis.text_map import start_umap
from noisyag_core.workspace.jobs.queue import wait

CHARTS = {
    "": 1,
    "explore": 1,
    "annotators": 5,
    "noise": 2,
    "dependence": 2,
    "train": 2,
    "compare": 2,
    "review": 0,
}
CROWD_KIT = """
import sys, pandas as pd
from crowdkit.metrics.data import alpha_krippendorff
wide = pd.read_csv(sys.argv[1], usecols=["first", "second", "third"]).reset_index(names="task")
print(alpha_krippendorff(wide.melt("task", var_name="worker", value_name="label")))
"""


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def analysis(dataset: noisyag.Dataset, file: Path) -> None:
    moves = count(1)

    own = noisyag.analyse_noise(ensure_10k(), "med")

    def slider() -> object:
        playground = Playground(own, 0)
        result = playground.noise(0.2, next(moves) / 10)
        return playground.learned(result), playground.points(result)

    def process(*command: object) -> Callable[[], object]:
        return lambda: subprocess.run(command, check=True, capture_output=True)

    actions = {
        "the playground's slider, on med_10k": slider,
        "both dependence tests": lambda: noisyag.analyse_dependence(dataset, "med"),
        "noisyag annotators": process(*NOISYAG, "annotators", dataset.name),
        "crowd-kit's alpha": process(sys.executable, "-c", CROWD_KIT, file),
    }
    turns = [{name: seconds(action) for name, action in actions.items()} for _ in range(4)][1:]
    times = {name: median(turn[name] for turn in turns) for name in actions}
    show(hardware(), [{"action": name, "seconds": value} for name, value in times.items()])
    print(f"ours / crowd-kit: {times['noisyag annotators'] / times[[*actions][-1]]:.2f}")


def drawn(page: Page, name: str) -> None:
    page.wait_for_function(
        """([title, charts]) => document.querySelector('h1')?.textContent.toLowerCase() == title
        && document.querySelector('[data-test-script-state=notRunning]')
        && !document.querySelector('[data-stale=true]')
        && document.querySelectorAll('.js-plotly-plot .cartesianlayer').length >= charts""",
        arg=[name or "overview", CHARTS[name]],
        timeout=300_000,
    )


def tour(page: Page) -> dict[str, float]:
    """The time from a click on each page's link until its charts are drawn."""

    def visit(name: str) -> None:
        link = page.get_by_test_id("stSidebar").get_by_role("link", name=name or "overview")
        link.dispatch_event("click")
        drawn(page, name)

    return {name or "overview": seconds(lambda name=name: visit(name)) for name in reversed(CHARTS)}


def answers(page: Page, moves: list[Callable[[], object]]) -> float:
    """The median time from a move until the page's finding has changed and the page is at rest."""

    def answered(move: Callable[[], object]) -> None:
        before = page.locator(".said.finding").first.text_content()
        move()
        page.wait_for_function(
            """before => document.querySelector('.said.finding').textContent != before
            && document.querySelector('[data-test-script-state=notRunning]')""",
            arg=before,
        )

    return median(seconds(partial(answered, move)) for move in moves)


def search(page: Page, words: str) -> None:
    page.get_by_role("textbox", name="Search").fill(words)
    page.keyboard.press("Enter")


def add_filter(page: Page, title: str) -> None:
    page.get_by_role("combobox", name="Filters").fill(title)
    page.get_by_role("option", name=title, exact=True).click()
    page.keyboard.press("Escape")


def lasso(page: Page, size: int) -> None:
    box = page.locator(".js-plotly-plot").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x - size, y - size)
    page.mouse.down()
    for corner in ((x + size, y - size), (x + size, y + size), (x - size, y + size)):
        page.mouse.move(*corner)
    page.mouse.up()


def browse(data: str, port: int, server: psutil.Process) -> None:
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        context = browser.new_context(viewport={"width": 1280, "height": 800})

        def tab(name: str) -> Page:
            page = context.new_page()
            page.goto(f"http://127.0.0.1:{port}/{name}?data={data}")
            drawn(page, name)
            return page

        page = tab("")
        first, *warm = (tour(page) for _ in range(4))
        explore = tab("explore")
        moves = {
            "search": [partial(search, explore, each) for each in ("oil", "team", "iraq", "")],
            "lasso": [partial(lasso, explore, size) for size in (150, 100, 60)],
            "filter": [partial(add_filter, explore, f) for f in ("Disputed", "Suspect", "Wrong")],
        }
        for name, each in moves.items():
            print(f"Explore answers a {name} in {answers(explore, each):.2f} s", flush=True)
        run = noisyag.train(data, "med", model="minilm", wait=False)
        while run.job.state().stage != "Training":
            time.sleep(0.5)
        del CHARTS["train"]  # It would show the run, and never come to rest.
        busy = tour(page)
        run.cancel()
        rows = [
            {"page": name, "first visit": first[name], "warm": median(t[name] for t in warm)}
            | {"while fine-tuning": busy.get(name)}
            for name in reversed(first)
        ]
        show("Seconds until a page's charts are drawn", rows, 2)
        for name in ("annotators", "noise", "dependence"):
            tab(name)
        print(f"The server's memory with five tabs: {server.memory_info().rss / 1e6:.0f} MB")


def main() -> None:
    with scratch_workspace() as home:
        file = large_file(50_000, home / "large.csv")
        dataset = noisyag.add_dataset(file, "large")
        noisyag.run_sweep({"data": "large", "labels": ["med", "ntm:med"], "epochs": 1})
        analysis(dataset, file)
        wait(start_umap(dataset, "tfidf"))
        with serving() as (port, server):
            browse(dataset.name, port, server)


if __name__ == "__main__":
    main()
