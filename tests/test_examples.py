"""The example notebook and the README's example run as they are written."""

import json
import re

import numpy as np
import pytest
from helpers import ROOT, demo_frame
from sklearn.feature_extraction.text import TfidfVectorizer


@pytest.mark.slow
def test_the_notebook_runs_and_its_last_cell_runs_twice():
    cells = json.loads((ROOT / "examples/arrays.ipynb").read_text())["cells"]
    code, names = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"], {}
    for source in [*code, code[-1]]:
        exec(source, names)
    rate, truth = names["estimate"].noise_rate, (names["labels"] != names["train"]["gold"]).mean()
    assert rate.low < truth < rate.high
    low, high = names["regression"].conf_int()[1]
    assert low < np.polyfit(names["length"][:, 1], names["train"]["gold"] == "Sports", 1)[0] < high
    assert names["accuracy"]["100 checks"] > names["accuracy"]["no checks"]


@pytest.mark.slow
def test_the_readme_s_array_example(capsys):
    frame = demo_frame(300)
    names = {"X": TfidfVectorizer().fit_transform(frame["text"]), "labels": frame["label"]}
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    exec(example, names | {"checked": frame["gold"].where(frame.index % 5 == 0)})
    assert "from 60 checks" in capsys.readouterr().out
