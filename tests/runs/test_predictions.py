"""A model's predictions land on the right items, under the right name."""

import numpy as np
import pandas as pd
import pytest
from helpers import add, demo_frame, review, run_here, small, without_gold

import noisyag_core as noisyag
from noisyag_core import InputError, add_predictions
from noisyag_core.labels.label_sets import label_set

FRAME = demo_frame(60)
GOLD, ROWS = FRAME["gold"], np.arange(60)


def labels_of(dataset, model):
    return dataset.class_names(label_set(dataset, model).labels).tolist()


def without_ids():
    return add(FRAME[["text", "label"]])


def test_predictions_are_added_by_id_and_keep_the_checks(tmp_path):
    dataset, truth = without_gold(60)
    with pytest.raises(InputError, match="marked as models"):
        noisyag.next_checks(dataset, "label", 5, goal="compare")
    review(dataset, truth, 20, goal="measure")
    FRAME[["item"]].assign(label=GOLD.str.upper())[::-1].to_csv(file := tmp_path / "bot.csv")
    for _ in range(2):
        added = add_predictions(dataset.name, file)
    assert (added.version, added.models, labels_of(added, "bot")) == (2, ("bot",), [*GOLD])
    assert noisyag.estimate(added, "label").checks == 20
    with pytest.raises(InputError, match="predicts 'Mars'"):
        add_predictions(dataset.name, FRAME[["item"]].assign(bot=GOLD.mask(ROWS < 3, "Mars")))


@pytest.mark.parametrize("column", ["id", "item"])
def test_rows_that_are_numbered_from_zero_are_matched_by_text_or_refused(column):
    dataset, file = without_ids(), pd.DataFrame({column: ROWS, "bot": GOLD})
    with pytest.raises(InputError, match="off by one"):
        add_predictions(dataset, file)
    assert labels_of(add_predictions(dataset, file.assign(text=FRAME["text"])), "bot") == [*GOLD]


def test_other_numbers_are_not_taken_for_ours():
    with pytest.raises(InputError, match="added without ids"):
        add_predictions(without_ids(), pd.DataFrame({"id": ROWS, "bot": GOLD})[10:20])


def test_a_prediction_for_another_text_is_left_out_and_many_are_refused():
    dataset, _ = without_gold(60)
    file = FRAME[["item"]].assign(text=FRAME["text"].str.upper() + " ", bot=GOLD)
    added = add_predictions(
        dataset, file.assign(text=file["text"].mask(ROWS < 2, ROWS.astype(str)))
    )
    assert labels_of(added, "bot") == [None, None, *GOLD[2:]]
    assert "answered 58 of the 60" in added.notes[0] and "Left out 2 rows" in added.notes[1]
    with pytest.raises(InputError, match="60 known ids a text that no item"):
        add_predictions(dataset.name, file.assign(text=file["text"] + "Not."))


@pytest.mark.parametrize("truth", ["y_true", "trueLabel", "target", "label", "Ground Truth", "y"])
def test_a_column_of_true_classes_is_no_model(truth):
    file = FRAME[["item"]].assign(**{truth: FRAME["label"]}, y_pred=GOLD, score=0.9)
    added = add_predictions(without_gold(60)[0], file)
    assert (added.models, labels_of(added, "model")) == (("model",), [*GOLD])


def test_a_second_file_with_the_same_column_is_a_second_model(cli, tmp_path):
    name, files = without_gold(60)[0].name, [tmp_path / f for f in ("a.csv", "b.csv", "new/b.csv")]
    for file, size in zip(files, (60, 50, 40), strict=True):
        file.parent.mkdir(exist_ok=True)
        FRAME[["item"]].assign(prediction=GOLD)[:size].to_csv(file, index=False)
        found = cli("evaluate", name, "--add", file)
        assert f"answered {size} of the 60 items" in found["notes"][0]
    assert [*found["models"]] == ["a", "b", "b-2"]
    found = cli("evaluate", name, "--add", files[2], "--name", "A", "--blind")
    assert "replace its earlier" in found["notes"][0] and noisyag.load_dataset(name).blind == ("a",)
    assert "person's name" in cli("evaluate", name, "--add", files[0], "--name", "label", exits=2)


def test_a_long_file_holds_several_models():
    file = pd.concat([FRAME[["item"]].assign(model=name, prediction=GOLD) for name in ("x", "y")])
    assert add_predictions(without_gold(60)[0], file).models == ("x", "y")
    with pytest.raises(InputError, match="one name does not fit"):
        add_predictions(without_gold(60)[0], file, "both")


def test_without_checks_the_headline_names_no_model():
    file = FRAME[["item"]].assign(parrot=FRAME["label"], sound=GOLD)
    finding = noisyag.evaluate(add_predictions(without_gold(60)[0], file)).finding
    assert "parrot" not in finding and "sound" not in finding and "cannot rank" in finding


@pytest.mark.slow
def test_a_run_predicts_only_what_it_was_not_trained_on():
    run = run_here(data=small(), steps=30)
    added = add_predictions(add(demo_frame(500)), run.id)
    assert 100 <= (label_set(added, run.id).labels >= 0).sum() <= 500 - len(run.plan.train)
