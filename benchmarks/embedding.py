"""Embedding AG News on a CPU: ours beside sentence-transformers, idle and with one core busy.

Each contender has a process of its own, which loads the model once. They then take turns, so that a
busy machine slows them alike. Ours fills an empty cache, at the priority and with the allocator of
a worker. The ONNX and OpenVINO back ends need an older `transformers`, so `--back-ends` names the
Python of an environment that has `sentence-transformers[onnx,openvino]`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from statistics import median

import numpy as np

Encode = Callable[[list[str]], np.ndarray]
BASELINE = "sentence-transformers"
BACK_ENDS = ("onnx", "onnx int8", "openvino")


def ours(model: str, folder: Path, int8: bool) -> Encode:
    from dataclasses import replace

    import torch

    from noisyag_core.text.cache import Cache, hashes_of
    from noisyag_core.text.embed import Embedder
    from noisyag_core.text.encoders import recipe_of

    os.nice(5)
    recipe = recipe_of(model, download=True)
    recipe = replace(recipe, int8=recipe.int8 and int8)
    embedder, cache = Embedder(model, recipe, torch.device("cpu")), Cache(model, recipe)

    def encode(texts: list[str]) -> np.ndarray:
        os.environ["NOISYAG_HOME"] = tempfile.mkdtemp(dir=folder)
        cache.fill(texts, lambda: embedder, lambda done, total: None)
        return cache.read(hashes_of(texts), "vectors")

    return encode


def peer(model: str, folder: Path, back_end: str) -> Encode:
    """At its defaults. It reads the same token limit from the model's files as we do."""
    import sentence_transformers as st

    loaded = st.SentenceTransformer(model, device="cpu", backend=back_end.split()[0])
    if back_end == "onnx int8":
        loaded.save(saved := str(folder / "int8"))
        st.export_dynamic_quantized_onnx_model(loaded, "avx2", saved, file_suffix="int8")
        options = {"file_name": "onnx/model_int8.onnx"}
        loaded = st.SentenceTransformer(saved, backend="onnx", model_kwargs=options)
    return lambda texts: loaded.encode(texts, normalize_embeddings=True)


def serve(name: str, model: str, path: str) -> None:
    """In a contender's process: embed the texts once for each line of input, and tell the time."""
    folder, answers = Path(path), os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # What the libraries print is no answer.
    texts = json.loads((folder / "texts.json").read_text())
    if name.startswith("ours"):
        encode = ours(model, folder, int8=name == "ours")
    else:
        encode = peer(model, folder, "torch" if name == BASELINE else name)
    encode(texts[:32])
    print(0, file=answers)
    for _ in sys.stdin:
        started = time.perf_counter()
        vectors = encode(texts)
        seconds = time.perf_counter() - started
        np.save(folder / f"{name}.npy", vectors)
        print(seconds, file=answers)


@contextmanager
def contender(python: str, name: str, model: str, folder: str) -> Iterator[Callable[[], float]]:
    from noisyag_core.workspace.jobs.queue import WORKER_ENVIRONMENT

    with subprocess.Popen(
        [python, __file__, "serve", name, model, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **(WORKER_ENVIRONMENT if name.startswith("ours") else {})},
    ) as process:

        def timed() -> float:
            print(file=process.stdin, flush=True)
            seconds = float(process.stdout.readline())
            print(f"{name}: {seconds:.1f} s", flush=True)
            return seconds

        if not process.stdout.readline():
            sys.exit(f"{name} could not be loaded.")
        yield timed


@contextmanager
def one_core_busy() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinner:
        try:
            yield
        finally:
            spinner.kill()


def main() -> None:
    import pandas as pd
    import torch
    from common import data_file, hardware, show

    from noisyag_core.text.encoders import pretrained
    from noisyag_core.text.hardware import half_precision

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="minilm")
    parser.add_argument("--texts", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--back-ends", metavar="PYTHON")
    parser.add_argument("--only", nargs="+", help="The contenders beside the baseline.")
    parser.add_argument("--busy", nargs="*", default=["ours", BASELINE], help="Also timed so.")
    arguments = parser.parse_args()
    texts = pd.read_csv(data_file("noisyag/med_10k.csv"))["text"].drop_duplicates()
    texts = texts.sample(min(arguments.texts, len(texts)), random_state=0).tolist()
    pythons = dict.fromkeys((BASELINE, "ours", "ours without int8"), sys.executable)
    pythons |= dict.fromkeys(BACK_ENDS if arguments.back_ends else (), arguments.back_ends)
    names = [BASELINE, *(arguments.only or [*pythons][1:])]
    model = pretrained(arguments.model).hub_id

    with tempfile.TemporaryDirectory() as folder, ExitStack() as running:
        Path(folder, "texts.json").write_text(json.dumps(texts))
        timers = {n: running.enter_context(contender(pythons[n], n, model, folder)) for n in names}
        speeds = []
        for load, timed in ((nullcontext, names), (one_core_busy, arguments.busy)):
            with load():
                turns = [{name: timers[name]() for name in timed} for _ in range(arguments.turns)]
            speeds.append({name: len(texts) / median(t[name] for t in turns) for name in timed})
        vectors = {name: np.load(Path(folder, f"{name}.npy")) for name in names}

    idle, busy = speeds
    rows = [
        {
            "contender": name,
            "texts/s": idle[name],
            "against the defaults": idle[name] / idle[BASELINE],
            "busy/idle": busy.get(name, np.nan) / idle[name],
            "mean cosine": (vectors[name] * vectors[BASELINE]).sum(1).mean(),
            "least cosine": (vectors[name] * vectors[BASELINE]).sum(1).min(),
        }
        for name in names
    ]
    units = f"16 bits: {half_precision(torch.device('cpu'))}; torch {torch.__version__}"
    show(f"{model}, {len(texts):,} texts; {hardware()}; {units}", rows, 4)


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["serve"] else main()
