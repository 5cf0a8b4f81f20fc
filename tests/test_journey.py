"""A user's whole way, by commands alone. `make test-windows` sends them to a Windows Python."""

import json
import os
import shlex
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
from helpers import demo_frame, until
from playwright.sync_api import expect
from serving import Server, browser_page, open_page

PYTHON = shlex.split(os.environ.get("NOISYAG_TEST_PYTHON", "")) or [sys.executable]
COMMAND = [*PYTHON, "-m", "noisyag_core.views.cli"]


def noisyag(folder, line):
    return json.loads(subprocess.check_output([*COMMAND, *line.split(), "--json"], cwd=folder))


@pytest.mark.browser
@pytest.mark.long
def test_add_check_estimate_train_cancel_resume_and_serve(tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", "home")
    run, frame = partial(noisyag, tmp_path), demo_frame(600)
    frame.drop(columns="gold").to_csv(tmp_path / "étiquettes.csv", index=False)
    assert run("data add étiquettes.csv --name mine")["items"] == 600

    run("review next mine --labels label --count 100 --goal measure --out check.xlsx")
    sheet = pd.read_excel(tmp_path / "check.xlsx", dtype=str, engine="calamine")
    truth = frame.set_index(frame["item"].astype(str))["gold"]
    sheet.assign(checked=sheet["item"].map(truth)).to_excel(tmp_path / "check.xlsx", index=False)
    assert run("review import mine check.xlsx")["added"] == 100
    rate = run("estimate mine --labels label")["noise_rate"]
    assert rate["low"] < (frame["label"] != frame["gold"]).mean() < rate["high"]

    started = run("train mine --labels label --steps 40000 --detach")["run"]
    until(lambda: run(f"runs show {started}")["step"], 300)
    assert run(f"runs cancel {started}")["status"] == "cancelled"
    assert run(f"runs resume {started}")["status"] == "done"

    with Server(tmp_path, COMMAND) as server, browser_page() as page:
        open_page(page, f"{server.url}/?data=mine")
        expect(page.locator(".said.finding").first).to_contain_text("100 checks")
