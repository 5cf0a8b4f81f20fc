"""What an earlier release put into the bin, or into an export, is migrated as it comes in."""

import json
import shutil
from pathlib import Path

import pytest

import noisyag_core as noisyag
from noisyag_core.data import store
from noisyag_core.project.bin import in_bin
from noisyag_core.workspace import storage


@pytest.mark.parametrize("way", ["bin", "export"])
def test_an_earlier_project_is_migrated_by_the_process_that_takes_it_in(way, tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("format-3.zip"), tmp_path / "home")
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "home"))
    if way == "bin":
        noisyag.restore_dataset("binned", new_name="back")
    else:
        noisyag.add_dataset(
            shutil.make_archive(tmp_path / "old", "zip", in_bin()[0].folder), "back"
        )
    header = json.loads((store.dataset_folder("back") / store.HEADER).read_text())
    assert header["format"] == storage.FORMAT
    assert noisyag.review_history("back").summary()["checked"] == 2
