"""The pilot's report in a real browser: its size, and how soon it opens and answers.

The phone is a screen of 390 pixels, with the processor slowed to a quarter of its speed. Each time
runs until the browser has painted. Beside it stands the time for which the page's thread worked,
which other work on the machine changes little.
"""

import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from common import ensure, hardware, scratch_workspace, show
from playwright.sync_api import Browser, sync_playwright

import noisyag_core as noisyag

SCREENS = {"laptop": (1280, 1), "phone": (390, 4)}
"""Each one's width in pixels, and how many times slower its processor is."""
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
ANSWER = f"""async ([selector, value]) => {{
  const control = document.querySelector(selector);
  if (control.options) control.selectedIndex = value; else control.value = value;
  control.dispatchEvent(new Event(control.options ? "change" : "input", {{ bubbles: true }}));
  await {PAINTED};
  while (control.closest(".answer > *").querySelector("[aria-busy]")) await {PAINTED};
}}"""
CONTROLS = {
    "cell": (".picker select", [1, 2, 4, 7, 12]),
    "search": ("input[type=search]", ["o", "oil", "olympic", "the", "google ipo"]),
    "playground": (".player:not(:has(.play)) input", [1, 3, 4, 5, 6]),
    "replay": (".player:has(.play) input", [2, 5, 9, 14, 20]),
}


def measure(browser: Browser, file: Path, screen: str) -> list[dict[str, object]]:
    width, slowdown = SCREENS[screen]
    page = browser.new_page(viewport={"width": width, "height": 850})
    page.set_default_timeout(180_000)
    tools = page.context.new_cdp_session(page)
    tools.send("Emulation.setCPUThrottlingRate", {"rate": slowdown})
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def worked() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    def timed(action: Callable[[], object]) -> tuple[float, float]:
        before, start = worked(), time.perf_counter()
        action()
        return time.perf_counter() - start, worked() - before

    def open_report() -> None:
        page.goto(file.as_uri(), wait_until="commit")
        page.locator(".main-svg").first.wait_for(state="attached")

    times = {"first chart": [timed(open_report)]}
    text = page.evaluate("performance.getEntriesByName('first-contentful-paint')[0].startTime")
    times["first text"] = [(text / 1000, float("nan"))]
    page.wait_for_function("() => !document.querySelector('.answer > :not(details) [aria-busy]')")
    for name, (selector, values) in CONTROLS.items():
        page.locator(selector).first.evaluate("(control) => control.scrollIntoView()")
        times[name] = [timed(partial(page.evaluate, ANSWER, [selector, each])) for each in values]
    page.close()
    return [
        {"screen": screen, "what": name, "seconds": median(wall), "thread's seconds": median(own)}
        for name, pairs in times.items()
        for wall, own in [zip(*pairs, strict=True)]
    ]


def main() -> None:
    with scratch_workspace() as home, sync_playwright() as playwright:
        ensure("pilot", "noisyag/pilot.csv")
        for labels in ("med", "ntm:med"):
            noisyag.train("pilot", labels)
        start, file = time.process_time(), home / "report.html"
        file.write_text(noisyag.build_report("pilot"), encoding="utf-8")
        print(
            f"{file.stat().st_size / 1e6:.1f} MB, in {time.process_time() - start:.0f} CPU seconds"
        )
        chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        rows = [row for screen in SCREENS for row in measure(browser, file, screen)]
        show(f"{hardware()}, under a load of {os.getloadavg()[0]:.1f}", rows)


if __name__ == "__main__":
    main()
