import gc
import json
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import cancel_every_job
from hypothesis import HealthCheck, settings
from small_models import make_model

from noisyag_core import add_dataset, list_datasets, load_dataset

os.environ["OMP_NUM_THREADS"] = "1"  # Read when torch loads. Test files run side by side.
gc.set_threshold(50_000)  # Collections walk all that torch and Streamlit have loaded.

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(scope="module", autouse=True)
def workspace(tmp_path_factory):
    """One workspace for each test file. No job outlives it."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("workspace")
        patch.setenv("NOISYAG_HOME", str(home))
        yield home
        cancel_every_job()


@pytest.fixture(scope="session")
def data_folder():
    if "NOISYAG_TEST_DATA" not in os.environ:
        pytest.skip("NOISYAG_TEST_DATA does not name the folder of public data")
    return Path(os.environ["NOISYAG_TEST_DATA"])


@pytest.fixture
def real(data_folder):
    """Loads a public data file, with any `dev` and `test` files."""

    def load(file, **parts):
        name = Path(file).stem
        if name not in list_datasets():
            add_dataset(data_folder / file, name, **{k: data_folder / v for k, v in parts.items()})
        return load_dataset(name)

    return load


@pytest.fixture
def cli(capsys):
    """Runs a command with --json. Returns its object, or its message where `exits` is 2."""
    from noisyag_core.views.cli import main

    def run(*arguments, exits=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        assert ended.value.code == exits, err
        assert "Traceback" not in err
        if exits == 2:
            assert out == "" or json.loads(out).keys() >= {"question", "choices"}
            return json.loads(out) if out else err
        return json.loads(out)

    return run


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    return make_model("bert", tmp_path_factory.mktemp("bert"))


@pytest.fixture
def mirror(data_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    folder = shutil.copytree(
        data_folder / "upstream", tmp_path / "mirror", copy_function=shutil.copyfile
    )
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", folder
        server.shutdown()
