"""Fine-tuning speed: ours, the benchmark's plain recipe and a tuned `transformers.Trainer`.

The three take turns, so that a busy machine slows them alike. With `--offline` it needs no
download and no data: the model is built from its config, and the texts are the demo's.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
import transformers
from common import data_file, hardware, show
from embedding import one_core_busy

from noisyag_core.data.demo import demo_dataset
from noisyag_core.text.hardware import half_precision
from noisyag_core.text.loading import load_classifier, load_tokenizer
from noisyag_core.training.methods.base import Setting
from noisyag_core.training.methods.cross_entropy import CrossEntropy
from noisyag_core.training.models.transformer import TransformerBackbone
from noisyag_core.training.stepper import Stepper
from noisyag_core.workspace.jobs.queue import WORKER_ENVIRONMENT

BATCH, LENGTH, LR = 32, 64, 2e-5
WARM_UP = 10 if torch.cuda.is_available() else 2
SHAPES = {
    "minilm": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
    "bert": {},
}


@dataclass
class Task:
    """`texts` holds exactly the rows of the warm-up and of the timed steps."""

    model: str
    texts: list[str]
    labels: np.ndarray
    device: torch.device

    @property
    def steps(self) -> int:
        return len(self.texts) // BATCH

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter()

    def classifier(self) -> Any:
        return load_classifier(self.model, tuple("abcd"))

    def timed(self, step: Callable[[torch.Tensor], object]) -> float:
        for number, rows in enumerate(
            torch.arange(len(self.texts), device=self.device).split(BATCH)
        ):
            if number == WARM_UP:
                started = self.now()
            step(rows)
        return self.now() - started


def ours(task: Task) -> float:
    backbone = TransformerBackbone(tuple("abcd"), task.device, task.model, task.texts, LENGTH, True)
    setting = Setting(backbone=backbone, labels=task.labels, train=task.labels, gold=task.labels)
    stepper = Stepper(CrossEntropy(setting, {}), LR, fast=True)
    return task.timed(lambda rows: stepper(rows, 0.0))


def recipe(task: Task) -> float:
    """A plain loop in float32, with every row padded to the limit."""
    tokens = load_tokenizer(task.model)(
        task.texts, truncation=True, max_length=LENGTH, padding="max_length", return_tensors="pt"
    ).to(task.device)
    tokens["labels"] = torch.tensor(task.labels, device=task.device)
    model = task.classifier().to(task.device).train()
    optimizer = torch.optim.AdamW(model.parameters(), LR, weight_decay=0)

    def step(rows: torch.Tensor) -> None:
        model(**{name: column[rows] for name, column in tokens.items()}).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return task.timed(step)


def trainer(task: Task) -> float:
    """Our precision, dynamic padding and fused AdamW, with no logging, saving or evaluation."""
    tokenizer, marks = load_tokenizer(task.model), {}
    ids = tokenizer(task.texts, truncation=True, max_length=LENGTH)["input_ids"]
    rows = [{"input_ids": i, "label": int(y)} for i, y in zip(ids, task.labels, strict=True)]

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.global_step in (WARM_UP, task.steps):
                marks[state.global_step] = task.now()

    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            per_device_train_batch_size=BATCH,
            learning_rate=LR,
            max_steps=task.steps,
            bf16=half_precision(task.device) == torch.bfloat16,
            fp16=half_precision(task.device) == torch.float16,
            use_cpu=task.device.type == "cpu",
            optim="adamw_torch_fused",
            save_strategy="no",
            logging_strategy="no",
            logging_nan_inf_filter=False,
            report_to="none",
            disable_tqdm=True,
        )
        collate = transformers.DataCollatorWithPadding(tokenizer)
        job = transformers.Trainer(task.classifier(), arguments, collate, rows, callbacks=[Clock()])
        job.remove_callback(transformers.PrinterCallback)
        job.train()
    return marks[task.steps] - marks[WARM_UP]


def offline_model(name: str, texts: list[str], folder: str) -> str:
    """A model of the same shape with random weights, and a vocabulary of the texts' words."""
    words = sorted({word.strip(".,") for text in texts for word in text.lower().split()})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ",", *words][:30_000]
    vocabulary = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    transformers.BertModel(transformers.BertConfig(**SHAPES[name])).save_pretrained(folder)
    return folder


def demo_rows() -> pd.DataFrame:
    """Pairs of demo stories, which are about as long as one of AG News."""
    items = demo_dataset().items
    return items.assign(text=items["text"] + " " + np.roll(items["text"].to_numpy(), 1))


def in_own_process(contender: Callable[[Task], float], task: Task) -> float:
    """Ours gets the environment that its worker has. No contender inherits another's memory."""
    with (
        patch.dict(os.environ, WORKER_ENVIRONMENT if contender is ours else {}),
        ProcessPoolExecutor(1, get_context("spawn")) as process,
    ):
        return process.submit(contender, task).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=list(SHAPES), choices=list(SHAPES))
    parser.add_argument("--steps", type=int, default=10)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--busy", action="store_true", help="Also time ours beside a busy core.")
    parser.add_argument("--offline", action="store_true")
    arguments = parser.parse_args()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    data = demo_rows() if arguments.offline else pd.read_csv(data_file("noisyag/med_10k.csv"))
    data = data.sample((WARM_UP + arguments.steps) * BATCH, replace=True, random_state=0)
    texts, labels = data["text"].tolist(), pd.factorize(data["gold"])[0]

    results = []
    for name in arguments.models:
        with tempfile.TemporaryDirectory() as folder:
            model = offline_model(name, texts, folder) if arguments.offline else name
            task = Task(model, texts, labels, device)
            turns = [
                {f: in_own_process(f, task) for f in (ours, recipe, trainer)}
                for _ in range(arguments.turns)
            ]
            if arguments.busy:
                with one_core_busy():
                    kept = median(t[ours] for t in turns) / in_own_process(ours, task)
                print(f"{name} keeps {kept:.0%} of its speed beside a busy core.")
        rate = {f: arguments.steps * BATCH / median(t[f] for t in turns) for f in turns[0]}
        results.append(
            {"model": name}
            | {f"{f.__name__} rows/s": value for f, value in rate.items()}
            | {f"ours/{f.__name__}": rate[ours] / rate[f] for f in (recipe, trainer)}
            | {"45,000 rows, s": 45_000 / rate[ours]}
        )
    machine = torch.cuda.get_device_name() if device.type == "cuda" else hardware()
    show(f"{machine}; 16 bits: {half_precision(device)}; torch {torch.__version__}", results, 2)


if __name__ == "__main__":
    main()
