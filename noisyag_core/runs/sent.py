"""What a run selected in each round, whether that beat plain training, and SENT's studies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.cells import Cell
from noisyag_core.runs.compare import difference
from noisyag_core.runs.launch import Draft, draft
from noisyag_core.runs.listing import plain_config, seeds_of
from noisyag_core.runs.run import Run
from noisyag_core.runs.sweep import Sweep, prepare
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.catalog import model_of
from noisyag_core.training.plan import FEWEST_TO_SCORE, KEPT, all_gold
from noisyag_core.training.selection import SIGNALS, best_threshold, selection_scores, trade_off
from noisyag_core.workspace import storage

SEEDS = (0, 1, 2)


def with_baseline(run: Run, runs: list[Run]) -> tuple[list[Run], list[Run]]:
    """Return every seed of a run among the `runs`, and every seed of its baseline."""
    review = run.record.review
    return seeds_of(run.config, review, runs), seeds_of(plain_config(run), review, runs)


def drafts_with_baseline(run: Run, seeds: Iterable[int]) -> list[Draft]:
    """Draft a run and its baseline with each of these seeds. They keep no weights."""
    return [
        draft(config.replace(data=run.record.address, seed=seed, keep_weights=False))
        for seed in seeds
        for config in (run.config, plain_config(run))
    ]


def against_plain(run: Run, runs: list[Run]) -> str | None:
    """Say whether a run's method beat its baseline, over all the seeds that both have finished."""
    ours, plain = with_baseline(run, runs)
    if not (ours and plain) or run in plain or len(run.plan.test) < FEWEST_TO_SCORE:
        return None
    if not run.record.test_is_gold:
        return messages.compare.not_gold()
    gain = difference(cell := Cell.of(ours), baseline := Cell.of(plain))
    if gain.mean is None:
        return None
    name = messages.runs.baseline(cell.is_self_training, baseline.used_gold)
    score = cell.scores[cell.scores.index.isin(baseline.scores.index)].mean()
    return messages.runs.against_plain(
        run.subject.method, name, score, gain.mean, gain.interval, gain.seeds
    )


def _labelled(dataset: Dataset, rows: np.ndarray, labels: np.ndarray) -> pd.DataFrame:
    names = {"label": labels, "gold": dataset.gold[rows]}
    return dataset.shown(rows).assign(**{k: dataset.class_names(v) for k, v in names.items()})


def chosen_texts(run: Run, dataset: Dataset, number: int) -> pd.DataFrame | None:
    """Return a round's candidates and whether each was `kept`, for a method with no selector."""
    if not (path := run.job.folder / "rounds" / f"{number:03}{KEPT}").exists():
        return None
    arrays = storage.read_arrays(path)
    return _labelled(dataset, arrays["rows"], arrays["labels"]).assign(kept=arrays["kept"])


@dataclass(frozen=True)
class Round:
    """One round of SENT.

    Attributes:
        table: For each `row` that the selector scored: its `part`, `label`, `score` and signals,
            and whether the label is `right`, which is NaN without gold.
    """

    dataset: Dataset
    table: pd.DataFrame

    @property
    def signals(self) -> list[str]:
        return [name for name in SIGNALS if name in self.table]

    def part(self, name: str) -> pd.DataFrame:
        return self.table[self.table["part"] == name]

    @cached_property
    def curves(self) -> dict[str, pd.DataFrame]:
        """Precision against recall, on the rows that set the threshold and on those it is for."""
        parts = {name: self.part(name).dropna(subset="right") for name in ("dev_eval", "training")}
        found = {
            k: trade_off(p["score"].to_numpy(), p["right"].to_numpy())
            for k, p in parts.items()
            if len(p)
        }
        return {name: curve.iloc[:: 1 + len(curve) // 500] for name, curve in found.items()}

    def threshold(self, x: float) -> float:
        """Return the score that maximises F_x on the rows of `dev_eval`."""
        judged = self.part("dev_eval")
        return best_threshold(judged["score"].to_numpy(), judged["right"].to_numpy(), x)

    def at(self, threshold: float, name: str) -> dict[str, float | None]:
        """Return the precision and recall of a threshold, in the part of this name."""
        scored = self.part(name).dropna(subset="right")
        return selection_scores(
            scored["score"].to_numpy() >= threshold, scored["right"].to_numpy(bool)
        )

    def texts(self, threshold: float, kept: bool) -> pd.DataFrame:
        """Return the training rows on one side of a threshold, the surest first."""
        rows = self.part("training")
        rows = rows[(rows["score"] >= threshold) == kept].sort_values("score", ascending=not kept)
        texts = _labelled(self.dataset, rows["row"].to_numpy(), rows["label"].to_numpy())
        return texts.assign(**{key: rows[key].to_numpy() for key in ("score", *self.signals)})


def read_round(run: Run, dataset: Dataset, number: int) -> Round | None:
    """Read what a round's selector saw and scored. A method without a selector gives `None`."""
    path = run.job.folder / "rounds" / f"{number:03}.safetensors"
    if not path.exists():
        return None
    arrays = storage.read_arrays(path)
    gold, own = all_gold(dataset)[arrays["rows"]], arrays["part"] == 0
    measured = np.where(gold == NONE, np.nan, gold == arrays["labels"])
    columns = {
        "row": arrays["rows"],
        "part": np.array(["training", "dev_select", "dev_eval"])[arrays["part"]],
        "label": arrays["labels"],
        "right": np.where(own, measured, arrays["right"]),
        "score": arrays["scores"],
    }
    return Round(dataset, pd.DataFrame(columns | {k: arrays[k] for k in SIGNALS if k in arrays}))


def _has_fls(config: TrainConfig) -> bool:
    """Tell whether a model has the first signal, which compares an encoder's layers."""
    return model_of(config.model).family.has_blocks


def study(name: str, dataset: Dataset, base: TrainConfig) -> Sweep:
    """Vary one thing of a SENT run over three seeds: `drop`, `x` or `labelled`."""
    grid: dict[str, Any] = {**base.stated(), "seed": SEEDS, "keep_weights": False}
    options: Mapping[str, Any] = base.options
    if name == "drop":
        grid["options"] = {**options, "drop": [0, 1, 2, 3, 4] if _has_fls(base) else [0, 2, 3, 4]}
    elif name == "x":
        grid["options"] = {**options, "x": [0.1, 0.25, 0.5, 1.0, 2.0]}
    else:
        known = int((dataset.gold != NONE).sum()) or int((dataset.votes().per_item > 0).sum())
        sizes = [len(dataset.classes) * each for each in (5, 15, 40, 100)]
        grid = {key: value for key, value in grid.items() if key not in ("trusted", "select_on")}
        grid |= {"kind": "self-train", "method": ["supervised", "self-train", "sent"]}
        grid["labelled"] = [size for size in sizes if size <= known // 2] or sizes[:1]
        grid["options"] = {key: value for key, value in options.items() if key != "dropout"}
        if (dataset.gold != NONE).any():
            grid["labels"] = "gold"
    return prepare(grid, name=f"Study of SENT: {name}")


def study_results(name: str, sweep: Sweep) -> pd.DataFrame:
    """Tabulate the `mean`, `std` and `seeds` of the test score by `method` and `value`."""

    def value(config: TrainConfig) -> str:
        if name == "drop":
            first = 0 if _has_fls(config) else 1
            dropped = [*SIGNALS][first : int(config.options["drop"])]
            return f"Without {', '.join(dropped)}" if dropped else "All signals"
        return str(config.labelled if name == "labelled" else config.options["x"])

    rows = [
        (slot.run.subject.method, value(slot.config), slot.run.headline_score)
        for slot in sweep.slots
        if slot.run and slot.run.result()
    ]
    scores = pd.DataFrame(rows, columns=["method", "value", "test"]).astype({"test": float})
    pooled = scores.groupby(["method", "value"], sort=False)["test"]
    return pooled.agg(mean="mean", std="std", seeds="count").reset_index()
