"""The questions that one file was split into, side by side."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.estimate import estimate
from noisyag_core.data import store
from noisyag_core.data.dataset import Dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.context import context_of
from noisyag_core.labels.label_sets import default_label_set
from noisyag_core.results import Result
from noisyag_core.stats.counts import NONE, widening
from noisyag_core.stats.inference import ends
from noisyag_core.stats.reliability import measure_agreement
from noisyag_core.wording import quoted


@dataclass(frozen=True, eq=False, repr=False)
class QuestionsResult(Result):
    """A row for each question, the least agreed on first. `alpha` is ordinal for a scale."""

    rows: pd.DataFrame

    def table(self) -> pd.DataFrame:
        return self.rows

    @property
    def finding(self) -> str:
        measured = self.rows.dropna(subset=["alpha", "95% from"])
        if (count := len(measured)) < 2:
            return (
                f"The file has {len(self.rows):,} questions. Comparing needs items with two labels."
            )
        least, most = measured.iloc[0], measured.iloc[-1]
        margin = np.hypot(least["to"] - least["alpha"], most["alpha"] - most["95% from"])
        # Any two questions could have come out as the least and the most agreed on.
        is_clear = most["alpha"] - least["alpha"] > margin * widening(count * (count - 1))
        return messages.annotators.questions(len(self.rows), least, most, is_clear)


def compare_questions(dataset: Dataset | str) -> QuestionsResult:
    """Compare the agreement on each question of a file.

    Args:
        dataset: One of the questions, or the name under which the file was added.

    Returns:
        A result whose `table()` has each question's counts, and Krippendorff's alpha with its
        95% interval. Where gold or checks measure the share of wrong labels, it has that too.

    Example:
        >>> asked = {"item": 1, "ask": ["a", "a", "b", "b"], "annotator": [*"xyxy"], "label": "no"}
        >>> first = noisyag.add_dataset(pd.DataFrame(asked), "survey", question="ask")
        >>> noisyag.compare_questions("survey").table()["question"].tolist()
        ['a', 'b']
    """
    names = store.questions_of(dataset) if isinstance(dataset, str) else []
    if not (names := names or store.questions_of(store.load_dataset(dataset).parent)):
        raise InputError(f"{quoted(store.name_of(dataset))} has only one question.")
    rows = pd.DataFrame([_row(each) | _error(each) for each in map(store.load_dataset, names)])
    rows = rows.astype(dict.fromkeys(("agreement", "alpha", "95% from", "to"), float))
    return QuestionsResult(rows.sort_values("alpha", kind="stable", ignore_index=True))


def _error(dataset: Dataset) -> dict[str, object]:
    """Return the share of wrong labels, where gold or checks measure it."""
    if not dataset.annotators or context_of(dataset).basis == "none":
        return {}
    rate = estimate(dataset, default_label_set(dataset)).noise_rate
    return dict(zip(("wrong labels", "at least", "at most"), ends(rate, vague=False), strict=True))


@lru_cache(maxsize=64)  # A file may have more questions than there are versions in memory.
def _row(dataset: Dataset) -> dict[str, object]:
    agreement = measure_agreement(dataset.votes(), 0, dataset.ordered)
    alpha = "ordinal_alpha" if dataset.ordered else "krippendorff_alpha"
    low, high = agreement.intervals[alpha] or (None, None)
    return {
        "question": dataset.name.removeprefix(f"{dataset.parent}."),
        "items": len(dataset),
        "labels": len(dataset.annotations),
        "annotators": len(dataset.annotators),
        "classes": len(dataset.classes),
        "gold": int((dataset.gold != NONE).sum()),
        "agreement": agreement.figures["observed_agreement"],
        "alpha": agreement.figures[alpha],
        "95% from": low,
        "to": high,
    }
