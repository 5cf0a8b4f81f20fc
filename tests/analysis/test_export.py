"""The labels that a review leaves, and what the export says about them."""

import pandas as pd
import pytest
from helpers import add, demo_frame, review, without_gold

import noisyag_core as noisyag
from noisyag_core.analysis.review.export import exports_of

FRAME = demo_frame(600)


def test_both_exports_keep_the_original_and_are_measured(cli, tmp_path):
    dataset, truth = without_gold(600)
    sheet = review(dataset, truth, 150, goal="measure")
    errors = (sheet["checked"] != sheet["item"].map(FRAME.set_index("item")["label"])).sum()
    offers = {}
    for labels in ("label", "consensus"):
        out = tmp_path / f"{labels}.parquet"
        found = cli("review", "export", dataset.name, "--labels", labels, "--out", out)
        table, rate = pd.read_parquet(out), found["noise_rate"]
        assert table["original"].tolist() == FRAME["label"].tolist()
        assert found["changed"] == (table["label"] != FRAME["label"]).sum()
        assert rate["low"] < (table["label"] != FRAME["gold"]).mean() < rate["high"]
        assert found["one_look"] == errors and f"{errors} corrections rest" in found["notes"][0]
        offers[labels] = found["offers"]
    assert offers["label"][1:] == offers["consensus"]
    assert offers["label"][0]["changed"] == errors < offers["consensus"][0]["changed"]


def test_the_rate_is_that_of_the_labels_after_gold_has_corrected_them():
    own, *_ = exports_of(add(FRAME[:100]), "label")
    assert own.noise_rate.high == pytest.approx(0)
    assert own.changed == (FRAME["label"] != FRAME["gold"])[:100].sum()


def test_labels_that_cannot_be_measured_are_exported_all_the_same(cli, tmp_path):
    name = add(FRAME[["item", "text"]][:9].assign(label="World")).name
    noisyag.add_checks(name, pd.DataFrame({"item": FRAME["item"][:1], "checked": "World"}))
    found = cli("review", "export", name, "--labels", "label", "--out", tmp_path / "a.csv")
    assert (found["items"], found["changed"], found["noise_rate"]) == (9, 0, None)
