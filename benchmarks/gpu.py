"""Proves a GPU, offline: the CUDA tests, and then the speed of training and of embedding.

The models are built from their configs, and the texts are the demo's. Without CUDA, `--cpu` runs
the same steps at a small size.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
import transformers
from common import scratch_workspace, show
from training_speed import demo_rows, offline_model

from noisyag_core.text.cache import Cache
from noisyag_core.text.embed import Embedder
from noisyag_core.text.encoders import recipe_of

ROOT = Path(__file__).parents[1]


def passes(command: str) -> bool:
    return not subprocess.run([sys.executable, *command.split()], cwd=ROOT, check=False).returncode


def embedding(shape: str, count: int, device: torch.device) -> None:
    """Ours fills an empty cache. The plain loop has the defaults of `sentence-transformers`."""
    texts = demo_rows()["text"].drop_duplicates().tolist()[:count]
    with tempfile.TemporaryDirectory() as folder, scratch_workspace():
        name = offline_model(shape, texts, folder)
        recipe = recipe_of(name)
        embedder = Embedder(name, recipe, device)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModel.from_pretrained(name).to(device).eval()

        @torch.inference_mode()
        def plain(texts: list[str]) -> None:
            texts = sorted(texts, key=len)
            for start in range(0, len(texts), 32):
                tokens = tokenizer(texts[start : start + 32], padding=True, return_tensors="pt")
                model(**tokens.to(device)).last_hidden_state.mean(1).cpu()

        def ours(texts: list[str]) -> None:
            Cache(name, recipe).fill(texts, lambda: embedder, lambda *_: None)

        row: dict[str, object] = {"model": shape}
        for contender in (ours, plain):
            contender(texts[:32])
            started = time.perf_counter()
            contender(texts[32:])
            row[f"{contender.__name__} texts/s"] = len(texts[32:]) / (time.perf_counter() - started)
    show(f"Embedding on {device}", [row], 1)


if __name__ == "__main__":
    has_gpu = torch.cuda.is_available()
    if not has_gpu and "--cpu" not in sys.argv:
        sys.exit("This build of torch finds no CUDA device.")
    commands = [
        "-m pytest -q -k cuda tests/training tests/workspace tests/speech",
        "benchmarks/training_speed.py --offline --turns 1 "
        + ("--steps 100" if has_gpu else "--steps 2 --models minilm"),
        *["benchmarks/whole_run.py --offline --model bert"] * has_gpu,
    ]
    failed = [command for command in commands if not passes(command)]
    embedding(
        *(("bert", 6000, torch.device("cuda")) if has_gpu else ("minilm", 200, torch.device("cpu")))
    )
    sys.exit("\n".join(f"Failed: python {command}" for command in failed) or None)
