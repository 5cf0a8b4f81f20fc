"""How fast `top:minilm` is beside `minilm`, and how accurate beside `frozen:minilm`.

    python benchmarks/top_block.py [speed] [news] [others] [--whole]

`speed` takes about five minutes on two cores. It stops `minilm` after a while, and projects its end
from its steps so far. That leaves out its final scoring, so the true ratio is higher. `--whole`
lets it finish. The CPU without bfloat16 units is this one, with its libraries held to AVX2.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
import psutil
from common import data_file, ensure, ensure_10k, hardware, scratch_workspace, show

import noisyag_core as noisyag
from noisyag_core.workspace import storage
from noisyag_core.workspace.jobs import queue
from noisyag_core.workspace.jobs.job import ACTIVE

TOP, FROZEN, WHOLE = "top:minilm", "frozen:minilm", "minilm"
SEEDS = [0, 1, 2]
PATIENCE = 45
"""The seconds after which the whole encoder's run is stopped."""
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}
OTHERS = {
    "trec": "sent/trec",
    "imdb": "sent/imdb",
    "sms": "sent/sms",
    "intents": "intents/banking",
}
Row = dict[str, Any]


def timed(title: str, data: str, model: str, seed: int = 0, patience: float = float("inf")) -> Row:
    """Start a run as a click does, and follow it to its end or for `patience` seconds."""
    clicked, first, memory = time.perf_counter(), None, 0
    run = noisyag.train(data, "med", model=model, seed=seed, wait=False)
    while (state := run.job.state()).status in ACTIVE:
        seconds = time.perf_counter() - clicked
        first = first or (seconds if run.job.metrics() else None)
        with suppress(psutil.Error):
            memory = max(memory, psutil.Process(state.pid).memory_info().rss if state.pid else 0)
        if first and seconds > patience and state.seconds_left:
            run.cancel()
            title, seconds = f"{title}, projected", seconds + state.seconds_left
            break
        time.sleep(0.1)
    else:
        if state.status != "done":
            raise SystemExit(state.error)
        seconds = time.perf_counter() - clicked
    return {"run": title, "first point, s": first, "done, s": seconds, "worker, MB": memory / 1e6}


def on_an_empty_cache() -> list[Row]:
    return [timed(f"{TOP}, empty cache", ensure_10k(), TOP)]


def on_a_tenth() -> list[Row]:
    items, test = (
        pd.read_csv(data_file(f"noisyag/{name}.csv"))[::10] for name in ("med_10k", "test")
    )
    return [
        timed(
            f"{TOP}, a tenth of the rows", noisyag.add_dataset(items, "tenth", test=test).name, TOP
        )
    ]


def side_by_side(patience: float) -> list[Row]:
    """As under a dashboard, the first run's worker waits for the next."""
    os.environ[queue.DASHBOARD] = str(os.getpid())
    data = ensure_10k()
    rows = [
        timed(f"{TOP}, new worker", data, TOP),
        timed(f"{TOP}, waiting worker", data, TOP, seed=1),
        timed(WHOLE, data, WHOLE, patience=patience),
    ]
    return [row | {"times as fast": rows[-1]["done, s"] / row["done, s"]} for row in rows]


def apart(work: Callable[..., list[Row]], *arguments: float, **variables: str) -> list[Row]:
    """Do some work with workers of its own, in a new workspace that shares this one's cache."""
    cache = storage.workspace() / "cache" / "vectors"
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=storage.workspace(), ignore_cleanup_errors=True) as home:
        own_cache = Path(home, "cache", "vectors")
        shutil.copytree(cache, own_cache, copy_function=os.link)
        with (
            patch.dict(os.environ, variables, NOISYAG_HOME=home),
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            return process.submit(work, *arguments).result()


def speed(whole: bool) -> None:
    patience = float("inf") if whole else PATIENCE
    rows = [*on_an_empty_cache(), *apart(on_a_tenth), *apart(side_by_side, patience)]
    show(f"From the click, on noisyag-10k: {hardware()}", rows, 1)
    show("The same, held to AVX2", apart(side_by_side, patience, **AVX2), 1)


def news() -> None:
    grid = {"labels": ["gold", "med", "ntm:med"], "model": [TOP, FROZEN]}
    cells = noisyag.run_sweep({"data": ensure_10k(), "seed": SEEDS, **grid})
    for name in ("set5", "set6"):
        cells[name] = [
            pd.Series([noisyag.load_run(run).result()[name] for run in runs], dtype=float).mean()
            for runs in cells["runs"]
        ]
    show("Test accuracy on noisyag-10k", cells[[*grid, "mean", "std", "set5", "set6"]], 4)


def others() -> None:
    for name, files in OTHERS.items():
        ensure(name, f"{files}_train.csv", test=f"{files}_test.csv")
    grid = {"data": [*OTHERS], "model": [TOP, FROZEN]}
    cells = noisyag.run_sweep({"labels": "gold", "seed": SEEDS, **grid})
    show("Test accuracy, trained on gold", cells[[*grid, "mean", "std"]], 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "news", "others"])
    parser.add_argument("--whole", action="store_true", help="Let `minilm` finish.")
    options = parser.parse_args()
    parts = {"speed": lambda: speed(options.whole), "news": news, "others": others}
    with scratch_workspace():
        for part in options.parts:
            parts[part]()
