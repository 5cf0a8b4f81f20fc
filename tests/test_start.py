"""`start.py`, against a stand-in for pip and for NVIDIA's driver. Nothing is downloaded."""

import importlib.util
import subprocess
import sys
from types import SimpleNamespace

import pytest
from helpers import ROOT

from noisyag_core.workspace.jobs import torch_builds

PIN = "torch==2.13.0"


class Machine:
    """Answers for the environment's Python, and keeps the build of torch that pip would leave."""

    def __init__(self, start):
        self.start, self.calls, self.torch = start, [], None
        self.build, self.settings, self.mac = "cpu", "", "arm64 15"
        self.fails = lambda arguments: False

    def output(self, *arguments):
        if self.start.BUILDS in arguments:
            return f"{self.build} {torch_builds.INDEX}"
        return self.settings if "config" in arguments else self.mac

    def holds(self, code):
        if "version.cuda" in code:
            return f"'{self.torch}'" in code
        return self.torch is not None or "torch" not in code

    def pip(self, *arguments):
        self.calls.append(arguments)
        if self.fails(arguments):
            return False
        if (wanted := arguments[1]).startswith("torch"):
            self.torch = wanted.partition("+")[2] or self.torch or "cpu"
        return True

    def install(self):
        self.calls = []
        self.start.install(["speech"])
        return self.calls


@pytest.fixture
def start(tmp_path):
    spec = importlib.util.spec_from_file_location("start", ROOT / "start.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    module.VENV, module.STAMP, module.PYTHON = tmp_path / "venv", tmp_path / "stamp", sys.executable
    module.sys = SimpleNamespace(**vars(sys) | {"platform": "linux"})
    return module


@pytest.fixture
def machine(start):
    made = Machine(start)
    start.output, start.holds, start.pip = made.output, made.holds, made.pip
    return made


@pytest.mark.parametrize(
    ("system", "build", "asked"),
    [
        ("linux", "cpu", (PIN, "--index-url", f"{torch_builds.INDEX}cpu")),
        ("linux", "cu126", (f"{PIN}+cu126", "--index-url", f"{torch_builds.INDEX}cu126")),
        ("win32", "cu130", (f"{PIN}+cu130", "--index-url", f"{torch_builds.INDEX}cu130")),
        ("win32", "cpu", (PIN,)),
        ("darwin", "cpu", (PIN,)),
    ],
)
def test_the_build_fits_the_machine(machine, system, build, asked):
    machine.start.sys.platform, machine.build = system, build
    assert machine.install() == [("--no-deps", *asked), ("-e", ".[speech]")]
    assert machine.install() == []


def test_a_new_card_gets_its_build_and_a_silent_driver_takes_none_away(machine):
    machine.install()
    machine.build = "cu130"
    machine.install()
    assert machine.torch == "cu130"
    machine.build = "cpu"
    machine.install()
    assert machine.torch == "cu130"


@pytest.mark.parametrize(
    "settings",
    ["global.index-url='x'", "user.extra-index-url='x'", ":env:.find-links='x'", "a.no-index='1'"],
)
def test_a_configured_index_is_the_only_one(machine, settings):
    machine.settings, machine.build = settings, "cu130"
    machine.fails = lambda arguments: f"{PIN}+cu130" in arguments
    assert not [call for call in machine.install() if "--index-url" in call]
    assert machine.torch


def test_pip_lists_its_variables_among_its_settings(start, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "file:///mirror")
    assert start.has_own_index()


def test_one_failed_request_does_not_leave_training_out_for_good(machine, capsys):
    machine.fails = lambda arguments: PIN in arguments
    _, others, project = machine.install()
    assert "numpy>=2" in others and not [name for name in others if name.startswith("torch")]
    assert project == ("--no-deps", "-e", ".")
    assert "The next start tries again" in capsys.readouterr().out
    machine.fails = lambda arguments: False
    assert machine.install()[-1] == ("-e", ".[speech]")
    assert (machine.torch, machine.install()) == ("cpu", [])


@pytest.mark.parametrize("mac", ["x86_64 15", "arm64 13"])
def test_a_mac_without_a_wheel_is_told_once_and_gets_torch_after_an_upgrade(machine, mac, capsys):
    machine.start.sys.platform, machine.mac = "darwin", mac
    machine.install()
    assert "macOS 14" in capsys.readouterr().out
    assert (machine.torch, machine.install()) == (None, [])
    machine.mac = "arm64 14"
    machine.install()
    assert machine.torch


@pytest.mark.parametrize("python", [(3, 10), (3, 15)])
def test_an_unsupported_python_is_named_and_makes_no_environment(start, python):
    start.PYTHON, start.sys.version_info = str(start.VENV / "python"), (*python, 0)
    with pytest.raises(SystemExit, match=rf"3\.11 to 3\.14.* this is 3\.{python[1]}\."):
        start.install([])
    assert not start.VENV.exists()


@pytest.mark.parametrize(
    ("listed", "build"),
    [
        ("NVIDIA GeForce RTX 4060, 581.29, 8.9", "cu130"),
        ("Tesla T4, 550.54.15, 7.5", "cu126"),
        ("NVIDIA GeForce GTX 1080, 581.29, 6.1", "cu126"),
        ("NVIDIA GeForce RTX 5090, 572.16, 12.0", "cpu"),
        ("Tesla K80, 470.256.02, 3.7", "cpu"),
    ],
)
def test_a_card_and_its_driver_decide_the_build(listed, build, monkeypatch):
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: f"{listed}\n")
    assert torch_builds.nvidia_card() == (listed.partition(",")[0], build)


def test_the_choice_of_a_build_needs_no_installed_package(start, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert start.output("-S", "-P", start.BUILDS).split() == ["cpu", torch_builds.INDEX]
