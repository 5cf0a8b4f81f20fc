"""The wait for the first card and for each next one, on 50,000 items without gold, in a browser."""

import shutil
import time
from statistics import median, quantiles

import pandas as pd
from common import hardware, large_file, scratch_workspace, serving, show
from playwright.sync_api import Page, sync_playwright

import noisyag_core as noisyag

PRESS = """() => new Promise(done => {
    const text = () => document.querySelector('.said.passage')?.textContent;
    const [before, started] = [text(), performance.now()];
    const changed = () => text() && text() != before && done((performance.now() - started) / 1000);
    const watched = {subtree: true, childList: true, characterData: true};
    new MutationObserver(changed).observe(document.body, watched);
    [...document.querySelectorAll('button')].find(b => b.textContent.startsWith('World')).click();
})"""


def answers(page: Page, count: int) -> list[float]:
    """A quick reviewer takes a second to read each card."""
    waits = []
    for _ in range(count):
        page.wait_for_timeout(1000)
        waits.append(page.evaluate(PRESS))
    return waits


def main() -> None:
    with scratch_workspace() as home, serving() as (port, _), sync_playwright() as playwright:
        frame = pd.read_csv(large_file(50_000, home / "large.csv")).drop(columns="gold")
        noisyag.add_dataset(frame, "large")
        browser = shutil.which("chromium") or shutil.which("chromium-headless-shell")
        page = playwright.chromium.launch(executable_path=browser).new_page()
        page.goto(f"http://127.0.0.1:{port}/data")
        page.locator(".said").first.wait_for(timeout=120_000)
        started = time.perf_counter()
        page.goto(f"http://127.0.0.1:{port}/review?data=large")
        page.locator(".said.passage").wait_for(timeout=120_000)
        first, waits = time.perf_counter() - started, {"while it first ranks": answers(page, 5)}
        page.get_by_text("95% interval").first.wait_for(timeout=300_000)
        ranked, waits["afterwards"] = time.perf_counter() - started, answers(page, 30)
    print(f"{hardware()}: the first card after {first:.1f} s, and the ranking after {ranked:.0f} s")
    show(
        "Seconds to the next card",
        [
            {
                "when": k,
                "median": median(v),
                "90th percentile": quantiles(v, n=10, method="inclusive")[-1],
            }
            for k, v in waits.items()
        ],
    )


if __name__ == "__main__":
    main()
