"""The paper's Table 5 on the pilot: 7 methods by 16 label sets, from an empty workspace.

The time runs from checking the sweep to its finished table, and includes filling every cache.
"""

import argparse
import time

from common import ensure, hardware, scratch_workspace, show

from noisyag_core import load_dataset
from noisyag_core.runs import compare
from noisyag_core.runs.sweep import prepare
from noisyag_core.views.comparison import table_of
from noisyag_core.workspace.jobs.devices import cpu_workers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="top:minilm")
    parser.add_argument("--label-sets", type=int, default=16, help="Only the first so many.")
    arguments = parser.parse_args()
    with scratch_workspace():
        ensure("pilot", "noisyag/pilot.csv", test="noisyag/test.csv")
        grid = {
            "data": "pilot",
            "model": arguments.model,
            "method": [*compare.paper_table()["method"].unique()],
            "labels": compare.paper_labels()[: arguments.label_sets],
        }
        clicked, began = time.perf_counter(), time.time()
        sweep = prepare(grid)
        sweep.start()
        planning = time.perf_counter() - clicked
        cells = sweep.finish()
        table = table_of(load_dataset("pilot"), cells)
        seconds = time.perf_counter() - clicked

        runs = [run for cell in cells for run in cell.runs]
        ended = [(run.job.folder / "result.json").stat().st_mtime for run in runs]
        worked = sum(run.job.state().seconds for run in runs)
        training, watching = (
            sum(run.result()[key] for run in runs)
            for key in ("seconds_training", "seconds_watching")
        )
        workers = cpu_workers()
        figures = {
            "Click to the whole table": seconds,
            "Click to the first cell": min(ended) - began,
            "Planning and queueing": planning,
            "Training, for each worker": training / workers,
            "Curves and checkpoints": watching / workers,
            "Loading, caching and scoring": (worked - training - watching) / workers,
            "Starting processes, and idle": seconds - planning - worked / workers,
        }
        show(f"Test accuracy of {arguments.model}", table.frame.drop(columns="Model"))
        show(
            f"{len(runs)} of {len(sweep.slots)} runs on {workers} workers: {hardware()}",
            [{"part": name, "seconds": value} for name, value in figures.items()],
            digits=1,
        )


if __name__ == "__main__":
    main()
