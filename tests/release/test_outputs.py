"""The demo gives what release 8ea9f4b gave. The tolerances allow for another CPU's rounding."""

import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import work_off_the_queue

from noisyag_core import load_run
from noisyag_core.workspace.jobs import queue

RECORDED = json.loads(Path(__file__).with_name("outputs.json").read_text())


def numbers(value):
    if isinstance(value, dict | list):
        return [n for part in pd.Series(value, dtype=object) for n in numbers(part)]
    return [value]


@pytest.mark.slow
@pytest.mark.parametrize("command", RECORDED["commands"])
def test_an_analysis(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found, recorded = cli(*command.split()), RECORDED["commands"][command]
    uses_features = command.startswith(("dependence", "suspects")) or "synth-idn" in command
    for key, value in recorded.items():
        assert numbers(found[key]) == pytest.approx(
            numbers(value), abs=0.005 if uses_features else 1e-12
        )


@pytest.mark.slow
@pytest.mark.parametrize("command", RECORDED["losses"])
def test_a_loss_curve(cli, command, monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    losses = [point["loss"] for point in load_run(cli(*command.split())["run"]).curves()]
    assert losses[1:] == pytest.approx(RECORDED["losses"][command][1:], rel=0.01)
