"""MiniLM's test accuracy on the fast path and on the plain one, over three seeds.

It uses the first 1,500 rows of `med_10k.csv` and 1,000 test rows, for one epoch: the plain path
takes an hour on two cores at full size.
"""

import pandas as pd
from common import data_file, scratch_workspace, show

import noisyag_core as noisyag


def main() -> None:
    with scratch_workspace():
        test = pd.read_csv(data_file("noisyag/test.csv")).sample(1000, random_state=0)
        noisyag.add_dataset(pd.read_csv(data_file("noisyag/med_10k.csv"))[:1500], "part", test=test)
        grid = {"data": "part", "labels": "med", "model": "minilm", "epochs": 1, "eval_every": 1000}
        cells = noisyag.run_sweep(
            {**grid, "max_length": 64, "fast": [True, False], "seed": [0, 1, 2]}
        )
        cells["seeds"] = [
            [noisyag.load_run(r).result()["test"] for r in runs] for runs in cells["runs"]
        ]
        show("Test accuracy", cells[["fast", "mean", "std", "seeds"]], 4)


if __name__ == "__main__":
    main()
