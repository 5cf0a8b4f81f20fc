"""The public names: that none goes missing, and that their examples run."""

import doctest
import inspect
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from helpers import INPUTS, ROOT, add, work_off_the_queue

import noisyag_core as noisyag
from noisyag_core.workspace.jobs import queue

RELEASED = {
    "Columns": "text gold item labels annotator label",
    "Dataset": "",
    "InputError": "",
    "JobError": "",
    "Method": "",
    "Run": "id",
    "add_dataset": "source name columns dev test encoding sheet",
    "analyse_annotators": "dataset groups seed",
    "analyse_dependence": "dataset labels against beside features clusters seed label_seed",
    "analyse_noise": "dataset labels seed",
    "build_report": "dataset labels features seed",
    "find_suspects": "dataset labels features trusted seed label_seed",
    "get_dataset": "name mirror progress",
    "list_datasets": "",
    "list_runs": "data kind",
    "load_dataset": "name",
    "load_run": "run_id",
    "predict": "run texts",
    "remove_dataset": "name",
    "run_sweep": "grid scheduler",
    "save_label_set": "dataset labels name seed",
    "self_train": "data method wait settings",
    "train": "data labels wait settings",
    "train_speech": "manifest method wait settings",
    "transcribe": "run clips encoding sheet",
}
"""Each name that a release has had, with its arguments. Names are only ever added here."""


@pytest.mark.slow
@pytest.mark.parametrize("name", RELEASED)
def test_a_released_name_keeps_its_arguments(name):
    found = getattr(noisyag, name)
    assert name in noisyag.__all__
    if arguments := RELEASED[name].split():
        assert [
            each for each in inspect.signature(found).parameters if each in arguments
        ] == arguments


def test_the_manual_lists_exactly_the_public_names():
    rows = re.findall(r"^\| (.*?) \|", (ROOT / "docs/python.md").read_text(), re.M)
    assert {name for row in rows for name in re.findall(r"`(\w+)[`(]", row)} == {*noisyag.__all__}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [name for name in noisyag.__all__ if name.islower() and name != "stats"]
    + ["NoiseRobustClassifier"],
)
def test_the_example_runs(name, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    if name == "add_checks":  # Its made-up answers must not reach the other examples.
        monkeypatch.setenv("NOISYAG_HOME", str(tmp_path))
    if name == "get_dataset":
        monkeypatch.setenv("NOISYAG_MIRROR", request.getfixturevalue("mirror")[0])
    names = {"noisyag": noisyag, "np": np, "pd": pd, "soundfile": soundfile}
    example = doctest.DocTestParser().get_doctest(
        getattr(noisyag, name).__doc__, names, name, "", 0
    )
    failed, attempted = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert (failed, attempted > 0) == (0, True)


def test_importing_loads_nothing_heavy():
    program = "import sys, noisyag_core; print({'numpy', 'pandas', 'torch'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", program]).strip() == b"set()"


def test_a_result_shows_in_a_notebook_as_its_finding_and_a_few_rows():
    shown = noisyag.analyse_noise("demo", "med")._repr_html_()
    assert "labelled as" in shown
    assert shown.count("<tr>") == 8
    assert "<img" not in noisyag.analyse_noise(add(INPUTS / "markup.csv"), "med")._repr_html_()
