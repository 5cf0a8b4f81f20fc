"""What a run's curves say, in plain words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from noisyag_core.data.dataset import Dataset
from noisyag_core.labels.label_sets import phrase
from noisyag_core.runs.settings import described, legend_names
from noisyag_core.training.plan import FEWEST_TO_SCORE, Plan
from noisyag_core.training.sets import ACCURACIES, SETS
from noisyag_core.wording import percent

if TYPE_CHECKING:
    from noisyag_core.runs.run import Run

GAP = 0.1
"""Memorisation has begun once Set3 stays this far above Set6."""
_PLENTY = 500
"""With fewer test items, a finding says how many."""
_COLUMNS = ["step", "round", *SETS, *ACCURACIES, "test", "loss"]


@dataclass(frozen=True)
class History:
    """A run's curves and last scores, against gold or else against its estimate."""

    run: Run
    points: pd.DataFrame
    scores: dict[str, float | None]
    kept_step: int | None

    @property
    def final(self) -> bool:
        return self.kept_step is not None

    @property
    def checkpoint(self) -> str:
        """Which step the scores are from, if that is not the last."""
        last = self.points["step"].max()
        if self.kept_step is None or not self.kept_step < last:
            return ""
        return (
            f"These scores are from step {self.kept_step:,} of {last:,.0f}, which was kept as the "
            f"best on the {self.run.record.selected_on} rows."
        )

    @property
    def estimated(self) -> bool:
        return bool(self.run.record.reference)

    @property
    def memorises_from(self) -> int | None:
        """The step from which the model repeats the mistakes it saw more than those it did not."""
        ahead = (self.points["set3"] - self.points["set6"] >= GAP)[::-1].cummin()[::-1]
        return int(self.points["step"][ahead].iloc[0]) if ahead.sum() > 1 else None

    def table(self) -> pd.DataFrame:
        rows = [(name.capitalize(), about, self.scores[name]) for name, about in SETS.items()]
        return pd.DataFrame(
            rows, columns=["set", "rows", "estimated" if self.estimated else "accuracy"]
        )

    @property
    def finding(self) -> str:
        name, scores = phrase(self.run.config.labels), self.scores
        if len(self.points) < 2:
            return f"The run on {name} has no result yet."
        when = "" if self.final else " so far"
        test, tested = scores["test"], len(Plan.load(self.run.job).test)
        against = "on the test set" if tested >= _PLENTY else f"on {tested:,} test items"
        if test is None or tested < FEWEST_TO_SCORE:
            test, against = scores["noisy_validation"], "against the noisy validation labels"
        model = described(self.run.config)
        said = [f"Trained on {name}, {model} scores {percent(test)} {against}{when}."]
        if 0 < tested < FEWEST_TO_SCORE:
            said.append(f"There are too few test items to score it on: {tested}.")
        gold, mistake = scores["set5"], scores["set6"]
        if gold is not None and mistake is not None:
            truth = "the estimated truth" if self.estimated else "gold"
            said.append(
                f"Where a validation label is wrong, it sides with "
                f"{truth if gold >= mistake else 'the mistakes'} "
                f"(Set5, corrected: {percent(gold, 0)}; Set6, repeated: {percent(mistake, 0)})."
            )
        if (step := self.memorises_from) is not None:
            said.append(f"Memorisation begins near step {step:,}.")
        return " ".join([*said, self.checkpoint]).strip()


def scores_table(histories: list[History]) -> pd.DataFrame:
    """The last scores of each run: on every row once it is done, and on samples before."""
    names = {"test": "Test", "macro_f1": "Macro-F1", "calibration_error": "Calibration error"}
    names |= {name: name.capitalize() for name in SETS}
    rows = [
        {"Run": name, "Kept step": each.kept_step} | {names[k]: each.scores[k] for k in names}
        for name, each in zip(legend_names([h.run for h in histories]), histories, strict=True)
    ]
    return pd.DataFrame(rows).astype({"Kept step": "Int64", **dict.fromkeys(names.values(), float)})


def recall_table(runs: list[Run]) -> pd.DataFrame:
    """A row for each class, and a column for each run that has a recall on test rows."""
    recalls = {
        n: run.result().get("recall") for n, run in zip(legend_names(runs), runs, strict=True)
    }
    found = pd.DataFrame({name: each for name, each in recalls.items() if each}, dtype=float)
    return found.rename_axis("Class").reset_index()


def texts_behind(run: Run, dataset: Dataset, name: str) -> pd.DataFrame:
    """The rows of one of the six sets on which a finished run predicts what that set counts."""
    position = list(SETS).index(name)
    split, case = ("train", "validation")[position // 3], position % 3
    rows = run.predictions().dropna(subset="gold").loc[lambda rows: rows["split"] == split]
    right = rows["gold"] == rows["label"]
    rows = rows[
        (right == (case == 0)) & (rows["predicted"] == rows["label" if case == 2 else "gold"])
    ]
    return dataset.items[["item", "text"]].merge(rows.drop(columns="split"))


def history_of(run: Run) -> History:
    points = [{**point, **_estimated(point)} for point in run.curves()]
    result = run.result()
    last = {**result, **_estimated(result)} if result else points[-1] if points else {}
    curves = pd.DataFrame(points, columns=_COLUMNS).astype(float)
    scores = {name: last.get(name) for name in (*_COLUMNS, "macro_f1", "calibration_error")}
    return History(run, curves, scores, result.get("kept_step"))


def _estimated(scores: dict) -> dict:
    return {k: v for k, v in (scores["estimated"] or {}).items() if not k.startswith("noisy")}
