"""What a run selected in each round, and what SENT's selector saw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import phrase
from noisyag_core.stats.counts import NONE
from noisyag_core.training.plan import KEPT, all_gold
from noisyag_core.training.sent.signals import SIGNALS
from noisyag_core.training.sent.threshold import best_threshold, selection_scores, trade_off
from noisyag_core.wording import percent
from noisyag_core.workspace import storage

if TYPE_CHECKING:
    from noisyag_core.runs.run import Run

COLUMNS = {
    "pseudo_accuracy": "Right before selection",
    "selection_precision": "Selection precision",
    "selection_recall": "Selection recall",
    "dev": "Accuracy on dev_eval",
    "test": "Test accuracy",
}


def rounds_table(run: Run) -> pd.DataFrame:
    """A row for each fit so far. Round 0 is the first fit, which selects nothing."""
    ends = {point["round"]: point for point in run.curves() if point["selection"] is not None}
    selected = {entry["round"]: entry for entry in run.rounds()}
    rows = [
        {
            **selected.get(n, {}),
            "round": n,
            "dev": ends.get(n, {}).get("selection"),
            "test": ends.get(n, {}).get("test"),
        }
        for n in sorted({*ends, *selected})
    ]
    return pd.DataFrame(rows, columns=["round", "selected", *COLUMNS]).astype(
        {"selected": "Int64", **dict.fromkeys(COLUMNS, float)}
    )


def notes(rounds: list[dict[str, Any]]) -> list[str]:
    """Each of the rounds' notes once, with the rounds that it is about."""
    said = []
    for note in dict.fromkeys(entry["note"] for entry in rounds if entry["note"]):
        numbers = [str(entry["round"]) for entry in rounds if entry["note"] == note]
        said.append(f"Round{'s' * (len(numbers) > 1)} {', '.join(numbers)}: {note}")
    return said


def chosen_texts(run: Run, dataset: Dataset, number: int) -> pd.DataFrame | None:
    """A round's candidates and whether each was `kept`, if the run stored that and no selector."""
    if not (path := run.job.folder / "rounds" / f"{number:03}{KEPT}").exists():
        return None
    arrays = storage.read_arrays(path)
    items = dataset.items.iloc[arrays["rows"]]
    names = {"label": arrays["labels"], "gold": items["gold"].to_numpy()}
    return items[["item", "text"]].assign(
        **{key: dataset.class_names(codes) for key, codes in names.items()}, kept=arrays["kept"]
    )


def finding(run: Run) -> str:
    summary, rounds = run.summary(), run.rounds()
    task = phrase(run.config.labels) if run.config.kind == "train" else "a teacher's guesses"
    name = f"{run.config.method} on {task}"
    test = summary["test_accuracy"]
    scores = f" The model scores {percent(test)} on the test set." * (test is not None)
    if not rounds:
        return (
            f"{name} selects no rows.{scores}"
            if run.status == "done"
            else f"{name} has selected nothing yet."
        )
    shown = rounds[(summary["kept_round"] or len(rounds)) - 1]
    kept = f"{shown['selected']:,} of {shown['candidates']:,} labels"
    said = f"In round {shown['round']}, {name} kept {kept}."
    if shown["selection_precision"] is not None:
        said += (
            f" Of those, {percent(shown['selection_precision'])} are right, against "
            f"{percent(shown['pseudo_accuracy'])} of all."
        )
    return said + scores


@dataclass(frozen=True)
class Round:
    """One round of SENT. `right` is NaN for a row without gold."""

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
        judged = self.part("dev_eval")
        return best_threshold(judged["score"].to_numpy(), judged["right"].to_numpy(), x)

    def at(self, threshold: float, name: str) -> dict[str, float | None]:
        scored = self.part(name).dropna(subset="right")
        return selection_scores(
            scored["score"].to_numpy() >= threshold, scored["right"].to_numpy(bool)
        )

    def texts(self, threshold: float, kept: bool) -> pd.DataFrame:
        """The training rows on one side of a threshold, the surest first."""
        rows = self.part("training")
        rows = rows[(rows["score"] >= threshold) == kept].sort_values("score", ascending=not kept)
        items = self.dataset.items.iloc[rows["row"]]
        names = {"label": rows["label"].to_numpy(), "gold": items["gold"].to_numpy()}
        return items[["item", "text"]].assign(
            **{key: self.dataset.class_names(codes) for key, codes in names.items()},
            **{key: rows[key].to_numpy() for key in ("score", *self.signals)},
        )


def read_round(run: Run, dataset: Dataset, number: int) -> Round | None:
    """Nothing, for a method that has no selector."""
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
