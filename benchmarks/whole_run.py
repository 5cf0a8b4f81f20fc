"""A whole run at 64 tokens: the wait for its first point, and what watching costs.

With `--offline`, it is one epoch over 45,000 demo rows, with a model built from its config.
"""

import argparse
import time

from common import ensure_10k, scratch_workspace, show
from training_speed import SHAPES, demo_rows, offline_model

import noisyag_core as noisyag


def simulated_50k() -> str:
    demo = noisyag.load_dataset("demo")
    rows = demo_rows().assign(gold=demo.class_names(demo.gold))[["text", "gold"]]
    rows = rows.sample(57_600, replace=True, random_state=0, ignore_index=True)
    rows["text"] += " " + rows.index.astype(str)
    return noisyag.add_dataset(rows[:50_000], "simulated", test=rows[50_000:]).name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="minilm", choices=list(SHAPES))
    parser.add_argument("--offline", action="store_true")
    arguments = parser.parse_args()
    with scratch_workspace() as home:
        if arguments.offline:
            model = offline_model(
                arguments.model, demo_rows()["text"].tolist(), str(home / "model")
            )
            data, labels, settings = simulated_50k(), "uniform:0.2", {"model": model, "epochs": 1}
        else:
            data, labels, settings = ensure_10k(), "med", {"model": arguments.model}
        clicked = time.perf_counter()
        run = noisyag.train(data, labels, wait=False, max_length=64, **settings)
        while not run.curves() and run.status != "failed":
            time.sleep(0.05)
        first = time.perf_counter() - clicked
        summary, result = run.wait().summary(), run.result()
        if not result:
            raise SystemExit(summary["error"])
        training, watching = result["seconds_training"], result["seconds_watching"]
        figures = {
            "first point, s": first,
            "steps": summary["step"],
            "training, s": training,
            "curves and checkpoints, s": watching,
            "their share of both": watching / (training + watching),
            "click to done, s": time.perf_counter() - clicked,
            "test": summary["test_accuracy"],
        }
        show(f"{arguments.model} on {summary['device']}", [figures])


if __name__ == "__main__":
    main()
