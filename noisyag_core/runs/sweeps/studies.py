"""The SENT paper's three studies, each a small sweep around one run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.runs.sweeps.sweep import Sweep, prepare
from noisyag_core.stats.counts import NONE
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.models.catalog import model_of
from noisyag_core.training.sent.signals import SIGNALS

SEEDS = (0, 1, 2)
TITLES = {"drop": "Signals dropped, one after another", "x": "X", "labelled": "Labelled rows"}


@dataclass(frozen=True)
class Study:
    name: str
    sweep: Sweep

    def results(self) -> pd.DataFrame:
        """`method`, `value`, and the `mean`, `std` and `seeds` of the test accuracy so far."""
        rows = [
            (slot.config.method, self._value(slot.config), slot.run.result().get("test"))
            for slot in self.sweep.slots
            if slot.run and slot.run.result()
        ]
        scores = pd.DataFrame(rows, columns=["method", "value", "test"]).astype({"test": float})
        pooled = scores.groupby(["method", "value"], sort=False)["test"]
        return pooled.agg(mean="mean", std="std", seeds="count").reset_index()

    def _value(self, config: TrainConfig) -> str:
        if self.name == "drop":
            dropped = int(config.options["drop"])
            return f"−{[*SIGNALS][dropped - 1]}" if dropped else "All signals"
        return str(config.labelled if self.name == "labelled" else config.options["x"])


def study(name: str, dataset: Dataset, base: TrainConfig) -> Study:
    """Vary one thing of a SENT run, over three seeds."""
    grid: dict[str, Any] = {**base.stated(), "seed": SEEDS, "keep_weights": False}
    options: Mapping[str, Any] = base.options
    if name == "drop":
        has_layers = model_of(base.model).family.fine_tuned
        grid["options"] = {**options, "drop": [0, *[1] * has_layers, 2, 3, 4]}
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
    return Study(name, prepare(grid, name=f"Study of SENT: {TITLES[name]}"))
