"""The time of an update, and the disk of ten versions. Each update is a whole process.

A dataset of 50,000 items gains 5,000 in each of nine updates. Its annotators are simulated.
An argument gives another number of versions.
"""

import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from common import NOISYAG, hardware, large_file, scratch_workspace, show

from noisyag_core import load_dataset

FIRST, WEEKLY = 50_000, 5_000
VERSIONS = int(sys.argv[1]) if sys.argv[1:] else 10
CASES = ("whole file", "shuffled", "shuffled, no ids", "shuffled, no texts", "append")


def timed(*arguments: object) -> float:
    started = time.perf_counter()
    subprocess.run([*NOISYAG, "data", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def megabytes(folder: Path) -> float:
    """Whole blocks, as the disk counts them."""
    return sum(512 * path.stat().st_blocks for path in folder.rglob("*")) / 1e6


def export(table: pd.DataFrame, case: str, week: int, path: Path) -> Path:
    end = FIRST + WEEKLY * week
    rows = table[end - WEEKLY if week and case == "append" else 0 : end]
    if "shuffled" in case:
        rows = rows.sample(frac=1, random_state=week)
    dropped = ["id"] * ("no ids" in case) + ["text"] * ("no texts" in case)
    rows.drop(columns=dropped).to_csv(path, index=False)
    return path


def measure(table: pd.DataFrame, case: str, name: str, home: Path) -> dict[str, object]:
    file, folder, flags = home / "export.csv", home / "datasets" / name, ["--append"]
    added = timed("add", export(table, case, 0, file), "--name", name)
    one = megabytes(folder)
    seconds = [
        timed("update", name, export(table, case, week, file), *flags * (case == "append"))
        for week in range(1, VERSIONS)
    ]
    started = time.perf_counter()
    last = load_dataset(name)
    assert (last.version, len(last)) == (VERSIONS, len(table))
    return {
        "export": case,
        "add s": added,
        "first update s": seconds[0],
        "last update s": seconds[-1],
        "open s": time.perf_counter() - started,
        "one MB": one,
        "all MB": megabytes(folder),
        "ratio": megabytes(folder) / one,
    }


def main() -> None:
    with scratch_workspace() as home:
        table = pd.read_csv(large_file(FIRST + WEEKLY * (VERSIONS - 1), home / "all.csv"))
        table.insert(0, "id", [f"story-{number}" for number in table.index])
        rows = [measure(table, case, f"case-{n}", home) for n, case in enumerate(CASES)]
        show(hardware(), rows, 2)


if __name__ == "__main__":
    main()
