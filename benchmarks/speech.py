"""The SENT paper's Table 3, on strings of spoken digits. One run at a time."""

import time
from pathlib import Path

import pandas as pd
from common import data_file, hardware, scratch_workspace, show
from digit_strings import join_digits

import noisyag_core as noisyag
from noisyag_core.speech.config import LEVELS, METHODS


def measure(manifest: Path, method: str = "wn", **settings: object) -> dict[str, object]:
    """Every run gets the weak model's transcripts of seed 0."""
    started = time.perf_counter()
    run = noisyag.train_speech(manifest, method, label_seed=0, **settings)
    found = run.summary()
    keys = ("method", "corrupt", "seed", "units", "train_cer", "corrected_cer", "test_cer")
    row = {"manifest": manifest.name, **{key: found[key] for key in keys}}
    row["seconds"] = round(time.perf_counter() - started)
    print(row, found["error"] or "", flush=True)
    return row


def main() -> None:
    with scratch_workspace() as home:
        strings = join_digits(home / "strings")
        noisy = [measure(strings, m, corrupt=level) for level in LEVELS for m in METHODS]
        seeds = [
            measure(strings, m, corrupt="medium", seed=s) for s in (1, 2) for m in ("wn", "sent")
        ]
        clean = [
            measure(Path(data_file("speech/digits.csv"))),
            measure(strings),
            measure(strings, units="characters"),
        ]
    show(f"Clean transcripts. {hardware()}", clean)
    for value in ("test_cer", "seconds"):
        table = pd.DataFrame(noisy).pivot(index="method", columns="corrupt", values=value)
        show(value, table.loc[[*METHODS], [*LEVELS]].reset_index())
    medium = pd.DataFrame(noisy + seeds).query("corrupt == 'medium' and method in ('wn', 'sent')")
    show("Three seeds", medium.groupby("method")["test_cer"].agg(["mean", "std"]).reset_index())


if __name__ == "__main__":
    main()
