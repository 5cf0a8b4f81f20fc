"""How long `noisyag reproduce` takes from an empty workspace, and what becomes of the claims.

Each stage is one command, and finds the runs of the stages before it done.
"""

import argparse
import json
import subprocess
import time

from common import NOISYAG, ensure, ensure_10k, hardware, scratch_workspace

from noisyag_core.messages.papers import outcome
from noisyag_core.runs.papers import EXHIBITS

STAGES = {
    "NoisyAG-News, Table 5": "noisyag-table-5",
    "NoisyAG-News, its other exhibits": ",".join(e for e in EXHIBITS if e.startswith("noisyag")),
    "NoisyAG-News, more seeds for its claims": "noisyag",
    "SENT, its tables on texts": ",".join(e for e in EXHIBITS if e.startswith("sent-table")),
    "SENT, its figures": "noisyag,sent",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="pilot", choices=["pilot", "noisyag-10k"])
    parser.add_argument("--model", default="top:minilm")
    parser.add_argument("--stages", type=int, default=len(STAGES), help="Only the first so many.")
    parser.add_argument("--out", help="Keep the files in this folder.")
    arguments = parser.parse_args()
    with scratch_workspace() as home:
        ensure("pilot", "noisyag/pilot.csv", test="noisyag/test.csv")
        ensure_10k()
        out = arguments.out or home / "out"
        command = [*NOISYAG, "reproduce", arguments.data, "--model", arguments.model, "--json"]
        print(f"{arguments.model} on {arguments.data}: {hardware()}\n")
        print("| Stage | Seconds | In all |\n|---|---|---|")
        began = time.perf_counter()
        for stage, only in [*STAGES.items()][: arguments.stages]:
            started = time.perf_counter()
            printed = subprocess.check_output([*command, "--out", out, "--only", only])
            now = time.perf_counter()
            print(f"| {stage} | {now - started:.0f} | {now - began:.0f} |", flush=True)
    print("\n| The paper's claim | Here | Evidence |\n|---|---|---|")
    for each in json.loads(printed)["claims"]:
        print(f"| {each['claim']} | {outcome(each['holds'], each['ours'])} | {each['ours']} |")


if __name__ == "__main__":
    main()
