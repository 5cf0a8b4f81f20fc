"""Join the clips of single digits into strings of three to six, within one speaker and split.

python benchmarks/digit_strings.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from common import data_file


def join_digits(folder: Path, passes: int = 4) -> Path:
    """Write the strings and their manifest. Each clip is in about `passes` strings."""
    source, rng, rows = Path(data_file("speech/digits.csv")), np.random.default_rng(0), []
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    for (split, _), clips in pd.read_csv(source).groupby(["split", "speaker"]):
        sounds = [soundfile.read(source.parent / name) for name in clips["audio"]]
        order = np.concatenate([rng.permutation(len(clips)) for _ in range(passes)])
        ends = rng.integers(3, 7, len(order)).cumsum()
        for chosen in np.split(order, ends[ends <= len(order)])[:-1]:
            name = f"clips/{len(rows):05}.flac"
            soundfile.write(folder / name, np.hstack([sounds[n][0] for n in chosen]), sounds[0][1])
            rows.append((name, " ".join(clips["text"].iloc[chosen]), split))
    manifest = folder / "digit-strings.csv"
    pd.DataFrame(rows, columns=["audio", "text", "split"]).to_csv(manifest, index=False)
    return manifest


if __name__ == "__main__":
    print(join_digits(Path(sys.argv[1])))
