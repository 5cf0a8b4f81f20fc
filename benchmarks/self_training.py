"""The SENT paper's Tables 2 and 4 as measured here, and SENT on human noise, over three seeds."""

import argparse

import pandas as pd
from common import ensure, ensure_10k, scratch_workspace, show

import noisyag_core as noisyag
from noisyag_core.training.methods.registry import SELF_TRAINING

SEEDS = [0, 1, 2]
LABELLED = {"trec": 68, "sms": 69, "noisyag-10k": 60, "imdb": 250, "youtube": 77}
FIGURES = [
    "test_accuracy",
    "pseudo_accuracy",
    "selection_precision",
    "selection_recall",
    "selected",
]


def measure(grid: dict[str, object]) -> pd.DataFrame:
    cells = noisyag.run_sweep({**grid, "seed": SEEDS})
    runs = pd.DataFrame(noisyag.load_run(run).summary() for run in cells["runs"].explode())
    pooled = runs.astype(dict.fromkeys(FIGURES, float)).groupby(["labels", "method"], sort=False)
    return pooled[FIGURES].mean().assign(test_std=pooled["test_accuracy"].std()).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="frozen:minilm")
    parser.add_argument("--data", nargs="+", default=list(LABELLED), choices=list(LABELLED))
    parser.add_argument("--methods", nargs="+", default=list(SELF_TRAINING))
    arguments = parser.parse_args()
    with scratch_workspace():
        for name in ("trec", "sms", "imdb"):
            parts = {part: f"sent/{name}_{part}.csv" for part in ("dev", "test")}
            ensure(name, f"sent/{name}_train.csv", **parts)
        ensure("youtube", "sent/youtube_train.csv", test="sent/youtube_test.csv")
        noisy = {"data": ensure_10k(), "labels": ["med", "ntm:med"], "model": arguments.model}
        rivals = ["wn", "ct-plus", "l2r", "self", "selfie", "rocl", "sent"]
        show("Noisy labels on noisyag-10k", measure({**noisy, "method": rivals}))
        for name in arguments.data:
            grid = {
                "kind": "self-train",
                "data": name,
                "labels": "gold",
                "labelled": LABELLED[name],
            }
            found = measure({**grid, "model": arguments.model, "method": arguments.methods})
            show(
                f"Self-training on {name}, {LABELLED[name]} labelled", found.drop(columns="labels")
            )


if __name__ == "__main__":
    main()
