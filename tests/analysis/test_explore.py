"""Selections, the audit, and fixing a whole selection."""

import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame, review, run_here, without_gold
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path
from visiting import press, said, visit

import noisyag_core as noisyag
from noisyag_core import InputError, stats
from noisyag_core.analysis.explore import explorer_of, packed, unpacked
from noisyag_core.analysis.review.fixing import Fix
from noisyag_core.analysis.text_map import Map
from noisyag_core.labels import checks
from noisyag_core.labels.label_sets import label_set
from noisyag_core.stats.copies import near_copies

FRAME = demo_frame(600).assign(desk=np.where(np.arange(600) % 3, "day", "night"))


@pytest.fixture(scope="module")
def dataset():
    return add(FRAME, labels=["label"])


@given(st.sets(st.integers(0, 599)))
def test_picked_rows_survive_a_url(dataset, rows):
    assert unpacked(dataset, packed(dataset, np.array([*rows], int))).tolist() == sorted(rows)


def test_a_link_to_other_items_picks_nothing(dataset):
    for text in (packed(add(FRAME[::-1], labels=["label"]), np.arange(5)), "x.y", ""):
        with pytest.raises(InputError, match="other data"):
            unpacked(dataset, text)


def test_a_selection_is_what_pandas_selects(dataset):
    explorer = explorer_of(label_set(dataset, "label"), "tfidf")
    filters = ["Wrong", "Label: World", "Label: Business", "desk: day"]
    expected = FRAME.query("label != gold and label in ['World', 'Business'] and desk == 'day'")
    expected = expected[expected["text"].str.contains("the", case=False) & (expected.index < 400)]
    kept = explorer.select("THE", filters, np.arange(400))
    assert np.flatnonzero(kept).tolist() == expected.index.tolist() != []
    assert "100% of their labels are wrong" in explorer.finding(kept)
    assert explorer.select("(.*", [], None).sum() == 0


@given(st.integers(3, 12), st.integers(0, 99))
def test_a_lasso_holds_what_matplotlib_finds_inside_it(corners, seed):
    rng = np.random.default_rng(seed)
    found, polygon = Map("PCA", np.arange(300), rng.random((300, 2))), rng.random((corners, 2))
    inside = Path(polygon).contains_points(found.places)
    assert found.within(*polygon.T).tolist() == np.flatnonzero(inside).tolist()


def test_the_page_opens_an_item_and_a_link_s_selection(dataset):
    app = visit(
        "explore", data=dataset.name, item=FRAME["item"][7], picked=packed(dataset, np.arange(9))
    )
    assert FRAME["text"][7] in said(app, "passage") and "9 of 600 items" in said(app, "finding")
    assert "no item 'nope'" in said(visit("explore", data=dataset.name, item="nope"), "problem")


def test_fixing_a_selection_is_one_edit_and_keeps_the_estimate_true():
    dataset, truth = without_gold(1500)
    review(dataset, truth, 120, goal="measure")
    group = explorer_of(label_set(dataset, "label"), "tfidf").worth_fixing[0]

    def fix():
        return Fix.of(dataset, "label", group.rows, group.code)

    def wrong():
        return (noisyag.corrected_labels(dataset, "label")["label"].to_numpy() != truth).mean()

    assert fix().mended is None
    while len(fix().sample) < 8:
        checks.record(dataset, [row := fix().next_row], [truth.iloc[row]], "card")
    before, count, planned = wrong(), noisyag.estimate(dataset, "label").checks, fix()
    batch = planned.apply()
    assert planned.apply() is None and noisyag.estimate(dataset, "label").checks == count
    assert 1500 * (before - wrong()) > 0.5 * len(planned.changing) > 0
    left = noisyag.estimate(dataset, "reviewed:label").noise_rate
    assert left.low <= wrong() <= left.high
    noisyag.undo_checks(dataset, batch)
    assert wrong() == before


def test_the_page_asks_for_a_sample_before_it_applies_a_fix():
    dataset, _ = without_gold(300)
    rows = np.flatnonzero(label_set(dataset, "label").labels == 0)
    app = visit("explore", data=dataset.name, picked=packed(dataset, rows), fix="World")
    for _ in range(5):
        assert next(b for b in app.button if b.label.startswith("Change")).disabled
        press(app, "World")
    press(app, f"Change {len(rows) - 5} labels to World")
    assert len(noisyag.review_history(dataset).table()) == 6
    press(app, "Undo")
    assert len(noisyag.review_history(dataset).table()) == 5


def test_near_copies_by_hand():
    texts = [
        "Where is my new card now?",
        "WHERE is my new crad now",
        "",
        "Where is my 2nd card now?",
    ]
    assert near_copies([*texts, "Hi", "hi!", "Ho"]).tolist() == [0, 0, -1, 1, 2, 2, 3]


def test_the_audit_finds_what_was_planted_on_arrays():
    rng, labels = np.random.default_rng(0), np.arange(600) % 6
    points = 6 * np.eye(30)[labels] + rng.normal(size=(600, 30))
    clean = stats.audit(labels, features=points)
    assert (clean.duplicates, clean.outliers, clean.overlaps) == ([], [], [])
    points[1], points[12], points[20] = points[0], points[6] * 1.001, 9 * np.eye(30)[20]
    labels = np.where((labels == 5) & (rng.random(600) < 0.5), 6, labels)
    found = stats.audit(labels, features=points, test_features=points[[33]])
    assert (found.duplicates, found.conflicts, found.leaks) == ([0, 1, 6, 12], [0, 1], [33])
    assert (found.outliers, found.overlaps) == ([20], [[5, 6]])


@pytest.mark.slow
def test_copies_stay_on_one_side_of_a_split_and_a_run_counts_its_leaks(cli, data_folder, tmp_path):
    news = pd.read_csv(data_folder / "noisyag/med_10k.csv")[:300][["text", "gold"]]
    table = pd.concat([news, news.assign(text=news["text"].str.upper() + " !")], ignore_index=True)
    dataset = add(table.rename(columns={"gold": "label"}), test=news[:40])
    found = cli("audit", dataset.name, "--labels", "label", "--out", tmp_path / "audit.csv")
    assert (len(found["duplicates"]), len(found["leaks"]), found["conflicts"]) == (600, 80, [])
    assert len(pd.read_csv(tmp_path / "audit.csv")) >= 680
    run = run_here(data=dataset.name, steps=2)
    assert {*run.plan.validation % 300}.isdisjoint(run.plan.train % 300)
    seen = (np.unique(run.plan.train % 300) < 40).sum()
    assert f"trained on {seen} of its 40 test texts" in " ".join(run.record.notes)
