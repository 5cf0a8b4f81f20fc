"""The package as a user installs it, away from the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT, manual_s_method
from playwright.sync_api import expect
from serving import Server, browser_page, open_page

from noisyag_core.views.ui.navigation import PAGES

SOURCES = [
    "noisyag_core",
    "pages",
    ".streamlit",
    "app.py",
    "pyproject.toml",
    "README.md",
    ".gitignore",
]


def package_files(site):
    files = (path for path in (site / "noisyag_core").rglob("*") if path.is_file())
    return {path.relative_to(site): path.read_bytes() for path in files}


@pytest.mark.browser
def test_an_installed_app_has_every_page_and_trains(tmp_path, monkeypatch):
    """A wheel and a git URL install the same files, so one of them is served."""

    def run(*command, cwd=tmp_path):
        return subprocess.check_output(command, cwd=cwd, text=True)

    copy, site, pip = tmp_path / "copy", tmp_path / "site", (sys.executable, "-m", "pip", "-q")
    copy.mkdir()
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, copy / name)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        run(*git, *arguments, cwd=copy)
    run(*pip, "wheel", "--no-deps", copy)
    install = (*pip, "install", "--no-deps", "--no-compile", "--target")
    run(*install, site, *tmp_path.glob("*.whl"))
    run(*install, tmp_path / "from git", f"git+{copy.as_uri()}")
    assert package_files(site) == package_files(tmp_path / "from git")
    assert {path.stem for path in site.glob("noisyag_core/dashboard/pages/*.py")} == {*PAGES}
    shutil.rmtree(copy)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    assert run(sys.executable, "-c", "import noisyag_core as n; print(n.__file__)").startswith(
        str(site)
    )

    command = [site / "bin" / "noisyag"]
    (tmp_path / "my_loss.py").write_text(manual_s_method())
    flags = ["--labels", "gold", "--method", "my_loss.py:GCE", "--option", "q=0.5", "--steps", "99"]
    assert json.loads(run(*command, "train", "demo", *flags, "--json"))["test_accuracy"] > 0.85
    (tmp_path / "few.csv").write_text("text,gold,label\na b,x,x\nc d,y,x\ne f,y,y\n")
    run(*command, "data", "add", "few.csv", "--name", "few")
    with Server(tmp_path, command) as server, browser_page() as page:
        open_page(page, f"{server.url}/noise?data=few")
        expect(page.locator(".js-plotly-plot .chart-menu").first).to_be_attached()


@pytest.mark.slow
def test_analysis_and_pages_load_no_torch():
    program = (
        "import sys, noisyag_core as n, noisyag_core.views.cli, noisyag_core.views.ui.sent_views\n"
        "n.build_report(n.load_dataset('demo')); print('torch' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ).strip() == b"False"
    )
