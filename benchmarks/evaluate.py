"""Naming the better model, and true shares by group, with gold hidden and a simulated reviewer.

python benchmarks/evaluate.py [winner] [groups] [--repeats 200]
"""

import argparse

import numpy as np
import pandas as pd
from common import data_file, embedded, scratch_workspace, show
from sklearn.linear_model import LogisticRegression

import noisyag_core as noisyag
from noisyag_core.data.store import review_log


def reviewed(dataset: noisyag.Dataset, truth: pd.Series, count: int, **how: object) -> None:
    """A new review, in place of the last repeat's."""
    review_log(dataset).unlink(missing_ok=True)
    asked = noisyag.next_checks(dataset, "label", count, **how)
    noisyag.add_checks(dataset, asked.assign(checked=asked["item"].map(truth)))


def winner(repeats: int) -> None:
    """Two heads are trained on 7,000 rows of `med_10k`, and tested on the other 3,000.

    The equal pair is made from those two, by swapping their predictions on half of each outcome.
    """
    frame = pd.read_csv(data_file("noisyag/med_10k.csv"))
    points, test = embedded(frame["text"]), frame[7000:].reset_index(drop=True)
    head = LogisticRegression(C=10, max_iter=1000)
    one, other = (
        head.fit(points[:7000], frame[n][:7000]).predict(points[7000:]) for n in ("gold", "med")
    )
    swap = test.groupby([one == test["gold"], other == test["gold"]]).cumcount() % 2 == 0
    pairs = {
        "apart": (one, other),
        "equal": (np.where(swap, other, one), np.where(swap, one, other)),
    }
    rows, truth = [], test["gold"].rename(str)
    for name, (first, second) in pairs.items():
        table = pd.DataFrame({"id": test.index, "text": test["text"], "label": test["med"]})
        table = table.assign(first=first, second=second)
        dataset = noisyag.add_dataset(table, name, labels=[*table][2:], models=[*table][3:])
        true = [(each == test["gold"]).mean() for each in (first, second)]
        for seed in range(repeats):
            reviewed(dataset, truth, 60, goal="compare", seed=seed)
            found = noisyag.evaluate(dataset, "label")
            gap, accuracy = found.gap("first", "second"), found.accuracy["first"]
            rows.append(
                {
                    "models": name,
                    "true gap": true[0] - true[1],
                    "first wins": found.winner == "first",
                    "second wins": found.winner == "second",
                    "gap covered": gap.low <= true[0] - true[1] <= gap.high,
                    "gap half-width": gap.half_width,
                    "accuracy covered": accuracy.low <= true[0] <= accuracy.high,
                }
            )
    show(
        f"60 checks to compare, {repeats} repeats",
        pd.DataFrame(rows).groupby("models").mean().reset_index(),
    )


def groups(repeats: int) -> None:
    """The share of full refusals by the model that replied, from GPT-4's labels and 200 checks.

    `ppi-python` gets 200 uniform checks, and GPT-4's labels as its predictions.
    """
    from ppi_py import ppi_mean_ci

    frame = pd.read_csv(data_file("judges/refusals.csv")).query("annotator == 'gpt-4'")
    frame, name = frame.reset_index(drop=True), "2_full_refusal"
    frame["replier"] = frame["item"].str.rpartition("-")[0]
    dataset = noisyag.add_dataset(frame[["item", "text", "label", "replier"]], "replies")
    is_true, is_given = ((frame[column] == name).astype(float) for column in ("gold", "label"))
    true, rows = is_true.groupby(frame["replier"]).mean(), []
    for seed in range(repeats):
        reviewed(dataset, frame["gold"].set_axis(frame["item"]), 200, goal="measure", seed=seed)
        slices = noisyag.estimate(dataset, "label", by="replier").slices
        drawn = frame.index.isin(np.random.default_rng(seed).choice(len(frame), 200, replace=False))
        for group, share in true.items():
            own, ours = frame["replier"] == group, slices[group]["class_shares"][name]
            arrays = (is_true[own & drawn], is_given[own & drawn], is_given[own & ~drawn])
            low, high = np.ravel(ppi_mean_ci(*map(np.array, arrays), alpha=0.05))
            gaps = {other: each[name] for other, each in slices[group]["against"].items()}
            rows.append(
                {
                    "group": group,
                    "true": share,
                    "covered": ours.low <= share <= ours.high,
                    "half-width": ours.half_width,
                    "ppi covered": low <= share <= high,
                    "ppi half-width": (high - low) / 2,
                    **{f"less {o}": g.low <= share - true[o] <= g.high for o, g in gaps.items()},
                }
            )
    means = pd.DataFrame(rows).set_index("group").astype(float).groupby("group").mean()
    table = means.iloc[:, :5].assign(**{"worst difference covered": means.iloc[:, 5:].min(axis=1)})
    show(f"Refusals by replier, {repeats} repeats", table.reset_index())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (winner, groups)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()
    with scratch_workspace():
        for part in arguments.parts:
            parts[part](arguments.repeats)
