"""Print how often each verdict is said where it is false, and missed where it is true.

python -m benchmarks.verdicts [AREA...]
"""

import os
import sys
from tempfile import TemporaryDirectory

from benchmarks.verdicts import cases


def main(areas: list[str]) -> None:
    print("| Claim | Data | Said, though false | Missed, though true |\n|---|---|---|---|")
    for each in cases():
        if areas and each.area not in areas:
            continue
        with TemporaryDirectory() as home:
            os.environ["NOISYAG_HOME"] = home
            said = each.times_said(each.trials)
        wrong = f"{each.trials - said if each.holds else said} of {each.trials}"
        columns = ("", wrong) if each.holds else (wrong, "")
        print(f"| {each.claim} | {each.data} | {columns[0]} | {columns[1]} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
