"""The error left after more labels, by who picks the items: we, ActiveLab or chance.

Each trial keeps three real labels an item and hides gold. Each picked item then gets one more of
its real labels. The weather tweets are the test. The headlines helped to choose the score.

    python benchmarks/relabel.py [TRIALS]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from cleanlab.multiannotator import get_active_learning_scores, get_label_quality_multiannotator
from common import data_file, out_of_fold, scratch_workspace, show
from scipy.stats import sem, t

from noisyag_core import Dataset, add_dataset, pick_for_relabelling
from noisyag_core.data.vectors import features
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats import dawid_skene
from noisyag_core.stats.votes import Votes

CASES = {"crowd/weather.csv": 300, "crowd/headlines_nl.csv": 90}
OURS = "relabel"


def as_table(votes: Votes) -> np.ndarray:
    table = np.full((votes.n_items, votes.n_annotators), np.nan)
    table[votes.rows, votes.annotators] = votes.labels
    return table[:, np.isfinite(table).any(0)]


def picks(dataset: Dataset, model: np.ndarray, count: int, seed: int) -> dict[str, np.ndarray]:
    luck = np.random.default_rng(seed).random(len(dataset))
    active = get_active_learning_scores(as_table(dataset.votes()), model)[0]
    return {
        "no more labels": np.array([], int),
        "random": np.argsort(luck)[:count],
        "least agreement": np.lexsort((luck, dataset.votes().largest_group))[:count],
        "ActiveLab": np.lexsort((luck, active))[:count],
        OURS: pick_for_relabelling(dataset, count, seed=seed).rows,
    }


def errors(votes: Votes, model: np.ndarray, gold: np.ndarray) -> dict[str, float]:
    """By three ways to combine the votes. A tie of k classes is right one time in k."""
    table, known = as_table(votes), gold >= 0
    counts = (table[:, :, None] == np.arange(votes.n_classes)).sum(1)
    leads = counts == counts.max(1, keepdims=True)
    crowdlab = get_label_quality_multiannotator(
        table, model, return_detailed_quality=False, return_annotator_stats=False, verbose=False
    )["label_quality"]["consensus_label"].to_numpy()
    right = {
        "majority": leads[np.arange(len(gold)), gold] / leads.sum(1),
        "Dawid-Skene": dawid_skene.fit(votes).labels() == gold,
        "CROWDLAB": crowdlab == gold,
    }
    return {name: 100 * (1 - each[known].mean()) for name, each in right.items()}


def trial(frame: pd.DataFrame, name: str, count: int, seed: int) -> pd.DataFrame:
    shuffled = frame.sample(frac=1, random_state=seed)
    turn = shuffled.groupby("item").cumcount()
    dataset = add_dataset(shuffled[turn < 3].drop(columns="gold"), name)
    classes, ids = pd.Index(dataset.classes), pd.Index(dataset.items["item"])
    gold = classes.get_indexer(frame.groupby("item")["gold"].first()[ids])
    model = out_of_fold(features(dataset), label_set(dataset, "med").labels)

    rows, (annotators, people) = (
        ids.get_indexer(shuffled["item"]),
        pd.factorize(shuffled["annotator"]),
    )
    order = np.argsort(rows, kind="stable")
    columns = (rows[order], annotators[order], classes.get_indexer(shuffled["label"])[order])
    everything, turns = Votes(*columns, len(ids), len(people), len(classes)), turn.to_numpy()[order]
    found = {}
    for picker, picked in picks(dataset, model, count, seed).items():
        bought = (turns == 3) & np.isin(everything.rows, picked)
        found[picker] = errors(everything.subset((turns < 3) | bought), model, gold)
    return pd.DataFrame(found).T


def main(trials: int) -> None:
    warnings.simplefilter("ignore")
    for number, (file, count) in enumerate(CASES.items()):
        frame = pd.read_csv(data_file(file), dtype=str)
        found = [trial(frame, f"case-{number}-{seed}", count, seed) for seed in range(trials)]
        means = sum(found) / trials
        gaps = np.stack([each - each.loc[OURS] for each in found])
        margins = t.ppf(0.975, trials - 1) * sem(gaps)
        for place, name in enumerate([*means]):
            ends = zip(gaps.mean(0)[:, place], margins[:, place], strict=True)
            means[f"{name}, less ours"] = [f"{gap:+.2f} ± {margin:.2f}" for gap, margin in ends]
        title = f"{file}: % wrong against gold after {count} more labels, over {trials} trials"
        show(title, means.reset_index(names="picks"), 2)


if __name__ == "__main__":
    with scratch_workspace():
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
