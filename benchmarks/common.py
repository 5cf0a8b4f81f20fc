"""What the benchmarks share: their data, a scratch workspace and a way to print."""

import os
import platform
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

NOISYAG = [sys.executable, "-m", "noisyag_core.views.cli"]


def data_file(name: str) -> Path:
    if "NOISYAG_TEST_DATA" not in os.environ:
        sys.exit("Set NOISYAG_TEST_DATA to the folder of public data. See docs/architecture.md.")
    return Path(os.environ["NOISYAG_TEST_DATA"]) / name


@contextmanager
def scratch_workspace() -> Iterator[Path]:
    """An empty workspace. Set NOISYAG_BENCHMARK_HOME to keep one, so that a stopped job goes on."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        home = Path(os.environ.get("NOISYAG_BENCHMARK_HOME", folder))
        os.environ["NOISYAG_HOME"] = str(home)
        yield home


def ensure(name: str, file: str, **parts: str) -> None:
    """Add a public data file to the workspace, with any `dev` and `test` files."""
    from noisyag_core import add_dataset, list_datasets

    if name not in list_datasets():
        add_dataset(data_file(file), name, **{k: data_file(v) for k, v in parts.items()})


def ensure_10k() -> str:
    ensure("noisyag-10k", "noisyag/med_10k.csv", test="noisyag/test.csv")
    return "noisyag-10k"


def embedded(texts: pd.Series, encoder: str = "minilm") -> np.ndarray:
    """The texts' vectors, through the workspace's cache."""
    import torch

    from noisyag_core.text.cache import Cache, hashes_of
    from noisyag_core.text.embed import Embedder
    from noisyag_core.text.encoders import canonical, recipe_of

    name = canonical(encoder)
    store = Cache(name, recipe_of(name, download=True))
    embedder = cache(lambda: Embedder(name, store.recipe, torch.device("cpu")))
    store.fill(texts.tolist(), embedder, lambda *_: None)
    return store.read(hashes_of(texts), "vectors").astype(np.float32)


@contextmanager
def serving(*flags: str) -> Iterator[tuple[int, psutil.Process]]:
    """The dashboard on a free port of loopback."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*NOISYAG, "app", "--port", str(port), "--no-browser", *flags]
    server = psutil.Popen(command, stdout=subprocess.DEVNULL)
    try:
        while not any(each.status == psutil.CONN_LISTEN for each in server.net_connections()):
            time.sleep(0.2)
        yield port, server
    finally:
        server.kill()


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(": ")[1] for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.machine()}, {os.cpu_count()} cores"


def show(title: str, rows: list[dict[str, object]] | pd.DataFrame, digits: int = 3) -> None:
    print(f"\n{title}\n{pd.DataFrame(rows).round(digits).to_string(index=False)}", flush=True)


def large_file(items: int, path: Path) -> Path:
    """Real texts, spliced to make each one new, with gold and three simulated annotators."""
    rng = np.random.default_rng(0)
    real = pd.read_csv(data_file("noisyag/med_10k.csv"))
    rows, tails = (
        real.sample(items, replace=True, random_state=seed, ignore_index=True) for seed in (0, 1)
    )
    table = pd.DataFrame(
        {"text": rows["text"] + " " + tails["text"].str[-30:], "gold": rows["gold"]}
    )
    for name in ("first", "second", "third"):
        table[name] = rows["med"].where(
            rng.random(items) > 0.15, rng.permutation(rows["gold"].to_numpy())
        )
    table.to_csv(path, index=False)
    return path


def out_of_fold(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A logistic regression's probabilities in five folds, as the rivals take them."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    head = LogisticRegression(max_iter=500)
    return cross_val_predict(head, points, labels, method="predict_proba")
