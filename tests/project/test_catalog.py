"""Downloads, from a local mirror of the authors' files."""

import pickle

import numpy as np
import pandas as pd
import pytest
from visiting import press, said, visit

from noisyag_core import InputError, analyse_noise, get_dataset, list_datasets
from noisyag_core.project import catalog
from noisyag_core.project.catalog import CATALOG


def test_10k(cli, mirror):
    got = cli("data", "get", "noisyag-10k", "--from", mirror[0])
    assert (got["items"], got["gold"], got["test"]) == (10_000, 10_000, 7600)
    assert got["classes"] == ["World", "Sports", "Business", "Sci/Tech"]
    assert cli("noise", "noisyag-10k", "--labels", "med")["noise_rate"] == pytest.approx(0.1975)


def test_the_pilot_is_joined_on_its_sample_index(mirror, data_folder, monkeypatch):
    first = pd.read_csv(data_folder / "upstream/ag_news_train_first_2000.csv", header=None)[0] - 1
    gold = np.pad(first, (0, 118_000), constant_values=-1)
    monkeypatch.setattr(catalog, "ag_news_gold", lambda: gold)
    shares = []
    pilot = get_dataset("noisyag-pilot", mirror=mirror[0], progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    expected = pd.read_csv(data_folder / "noisyag/pilot.csv", dtype=str).set_index("id")
    expected = expected.loc[pilot.items["item"]]
    labels = pilot.class_names(pilot.votes().labels).reshape(-1, 3)
    assert (labels == expected[["group_1", "group_2", "group_3"]].to_numpy()).all()
    both = (pilot.gold >= 0) & expected["gold"].notna().to_numpy()
    assert both.sum() > 20
    assert (pilot.class_names(pilot.gold)[both] == expected["gold"][both]).all()


def test_the_pilot_without_the_hub_says_so_and_gets_its_gold_later(mirror, monkeypatch):
    def unreachable():
        raise ConnectionError

    monkeypatch.setattr(catalog, "ag_news_gold", unreachable)
    summary = get_dataset("noisyag-pilot", mirror=mirror[0]).summary()
    assert (summary["labels"], summary["gold"]) == (12_000, 0)
    assert "no gold" in summary["notes"][0]

    monkeypatch.setenv("NOISYAG_MIRROR", mirror[0])
    app = visit("papers", data="noisyag-pilot", model="tfidf")
    assert "the pilot has no gold" in said(app, "problem")
    assert any(button.label.startswith("Get noisyag-10k") for button in app.button)
    assert "still cannot be reached" in said(press(app, "Try again"), "problem")

    monkeypatch.setattr(catalog, "ag_news_gold", lambda: np.arange(120_000) % 4)
    pilot = get_dataset("noisyag-pilot")
    assert (pilot.version, pilot.notes) == (2, ())
    assert (pilot.gold == (pilot.items["item"].astype(int) - 1) % 4).all()
    with pytest.raises(InputError, match="exists already"):
        get_dataset("noisyag-pilot")


def test_50k_labels_with_stand_in_texts(data_folder):
    entry = CATALOG["noisyag-50k"]
    paths = {role: data_folder / "upstream" / f.owner / f.path for role, f in entry.files.items()}
    files = {role: path.read_bytes() for role, path in paths.items() if role != "texts"}
    dataset = entry.read("50k", {**files, "texts": b"stand-in text\n" * 50_000})
    rates = [analyse_noise(dataset, name).rate for name in ("best", "med", "worst")]
    assert rates == pytest.approx([0.09806, 0.19818, 0.37754])
    assert (len(dataset.validation), len(dataset.test)) == (5000, 7600)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "pinned hash"),
        (lambda path: path.write_bytes(path.read_bytes() * 3), "pinned hash"),
        (lambda path: path.unlink(), "Could not download"),
    ],
)
def test_a_bad_download_leaves_nothing(cli, mirror, tmp_path, damage, cause):
    damage(mirror[1] / "hhf-hd/dataset/samplesTest.csv")
    assert cause in cli("data", "get", "noisyag-10k", "--from", mirror[0], exits=2)
    assert list_datasets() == ["demo", "demo-judges"]
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]


def test_a_pickle_can_load_no_class():
    assert catalog.read_integers(pickle.dumps([1, 2])).tolist() == [1, 2]
    with pytest.raises(InputError, match="integers only"):
        catalog.read_integers(pickle.dumps(pd.Series([1])))
