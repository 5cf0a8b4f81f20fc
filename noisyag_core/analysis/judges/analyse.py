"""`analyse_judges`, and its result."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from noisyag_core import messages
from noisyag_core.analysis.judges.class_shares import ClassShares
from noisyag_core.analysis.judges.ranking import Against, AnswerKey, Ranking
from noisyag_core.analysis.judges.replacement import EPSILON, Replacement
from noisyag_core.analysis.judges.shared_errors import SharedErrors
from noisyag_core.data.dataset import Dataset
from noisyag_core.data.derived import per_version
from noisyag_core.data.hints import scale_notes
from noisyag_core.data.store import DEMO, is_built_in, list_datasets, load_dataset
from noisyag_core.errors import InputError
from noisyag_core.labels.voting import by_people, labels_of_models
from noisyag_core.results import Result, plain
from noisyag_core.stats.counts import NONE
from noisyag_core.stats.judges import Contests, hold_contests
from noisyag_core.stats.reliability import krippendorff_alpha
from noisyag_core.wording import quoted

JUDGES_DEMO = "demo-judges"


@dataclass(frozen=True, repr=False)
class JudgesResult(Result):
    """Whether models can be trusted as annotators. Each part has its own finding and table.

    Attributes:
        keys: What the models can be scored against. The parts use `key`.
        ranking, shared_errors: `None` where there are neither checks nor people.
    """

    dataset: Dataset
    keys: tuple[Against, ...]
    key: AnswerKey | None
    replacement: Replacement
    ranking: Ranking | None
    class_shares: ClassShares
    shared_errors: SharedErrors | None

    @property
    def finding(self) -> str:
        ranked = self.ranking.finding if self.ranking else messages.judges.no_key()
        return f"{self.replacement.finding} {ranked}" if self.replacement.tested else ranked

    def table(self) -> pd.DataFrame:
        """Return a row for each model: its verdict, and its score where there is a key."""
        verdicts = self.replacement.table()
        return verdicts.merge(self.ranking.table(), how="left") if self.ranking else verdicts

    @property
    def notes(self) -> tuple[str, ...]:
        scoring = self.key.notes if self.key else (messages.judges.no_key(),)
        shared = self.shared_errors.notes if self.shared_errors else ()
        return (*scale_notes(self.dataset), *self.replacement.notes, *scoring, *shared)

    def summary(self) -> dict[str, Any]:
        """The figures, as `noisyag judges --json` prints them."""
        classes, shares = self.dataset.classes, self.class_shares
        models = {
            name: {
                **self.replacement.figures(name),
                "verdict": self.replacement.verdict(name),
                **dict.fromkeys(["accuracy", "gap", "mean_error", "lean", "leans"]),
                **(self.ranking.figures(name) if self.ranking else {}),
                "class_shares": dict(zip(classes, shares.given[name], strict=True)),
            }
            for name in self.dataset.models
        }
        shared, basis = self.shared_errors, self.key.basis if self.key else "none"
        content = {
            "data": self.dataset.name,
            "epsilon": self.replacement.epsilon,
            "basis": basis,
            "known": (self.key.known != NONE).sum() if self.key else 0,
            "models": models,
            "best": next(iter(self.ranking.accuracy), None) if self.ranking else None,
            "winner": self.ranking.winner if self.ranking and basis == "checks" else None,
            "class_shares": dict(zip(classes, shares.corrected, strict=True)),
            "overlap": shared.groups if shared else dict.fromkeys(["models", "people"]),
            "notes": self.notes,
        }
        return plain(content)


def with_models(dataset: Dataset) -> Dataset:
    """Return the dataset, or for `demo` the built-in one that holds its models."""
    if dataset.name == DEMO and is_built_in(JUDGES_DEMO) and JUDGES_DEMO in list_datasets():
        return load_dataset(JUDGES_DEMO)
    return dataset


def analyse_judges(
    dataset: Dataset | str,
    *,
    epsilon: float = EPSILON,
    against: Against | None = None,
    seed: int = 0,
) -> JudgesResult:
    """Test whether the annotators that are marked as models can be trusted.

    Args:
        dataset: A dataset, or its name. `demo` has no models, and stands for `demo-judges`.
        epsilon: The lead, as a share of the items, that a person may have and still be replaced.
        against: Score the models against `checks` or against the `people`. Checks come first.
        seed: Breaks the people's ties, and draws the referees for the overlap of errors.

    Returns:
        A result with the parts `replacement`, `ranking`, `class_shares` and `shared_errors`.

    Example:
        >>> noisyag.analyse_judges("demo-judges").table()[["model", "passed"]].values.tolist()
        [['simulated_large', True], ['simulated_small', False]]
    """
    if not 0 <= epsilon < 1:
        raise InputError(f"ε is a share of the items, and {epsilon:g} is none. Try 0.1 or 0.2.")
    if against not in (None, *get_args(Against)):
        raise InputError(f"Score against 'checks' or 'people', not {quoted(against)}.")
    dataset = with_models(load_dataset(dataset))
    if not dataset.models:
        raise InputError(messages.judges.no_models(dataset.name))
    offered = (AnswerKey.of_checks(dataset), AnswerKey.of_people(dataset, seed))
    keys = {key.basis: key for key in offered if key}
    if against and against not in keys:
        raise InputError(f"{quoted(dataset.name)} has no {against} to score against.")
    key = keys[against] if against else next(iter(keys.values()), None)
    labels, contests, constant, alpha = _contested(dataset)
    return JudgesResult(
        dataset,
        tuple(keys),
        key,
        Replacement(dataset, contests, constant, epsilon, alpha),
        Ranking(dataset, labels, key) if key else None,
        ClassShares(dataset, labels, key),
        SharedErrors(dataset, key, seed) if key else None,
    )


@per_version
def _contested(
    dataset: Dataset,
) -> tuple[dict[str, np.ndarray], dict[str, Contests], Contests, float | None]:
    """Return each model's labels and contests, those of a constant label, and the people's α."""
    votes, labels = dataset.votes(), labels_of_models(dataset)
    people = votes.subset(by_people(dataset))
    jury = people.subset(np.full(len(people.rows), not dataset.anonymous))
    contests = {name: hold_contests(jury, each, dataset.ordered) for name, each in labels.items()}
    commonest = np.full(len(dataset), np.bincount(people.labels, minlength=1).argmax())
    constant = hold_contests(jury, commonest, dataset.ordered)
    return labels, contests, constant, krippendorff_alpha(people, dataset.ordered)
