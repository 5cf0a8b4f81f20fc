"""A finished run's scores, its kept step and its model."""

import io
import os
import zipfile

import pandas as pd
import pytest
from helpers import add, demo_frame, run_here, small
from sklearn.metrics import f1_score, recall_score
from visiting import press, said, visit

from noisyag_core import InputError, list_runs, load_dataset, messages, predict
from noisyag_core.runs.run import removed_runs
from noisyag_core.runs.sent import chosen_texts
from noisyag_core.runs.tables import legend_names, settings_table
from noisyag_core.training.sets import TEST_SCORES
from noisyag_core.views.charts.training import curves
from noisyag_core.workspace import storage


def test_the_scores_are_those_of_the_stored_probabilities():
    run = run_here(steps=5)
    summary, chances = run.summary(), run.probabilities()
    rows = run.predictions().query("split == 'test'")
    assert chances.idxmax(axis=1).to_dict() == rows.set_index("item")["predicted"].to_dict()
    pair = rows["gold"], rows["predicted"]
    assert summary["macro_f1"] == pytest.approx(f1_score(*pair, average="macro"))
    recalls = recall_score(*pair, labels=[*summary["recall"]], average=None)
    assert [*summary["recall"].values()] == pytest.approx(recalls)
    overall = abs(rows["confidence"].mean() - summary["test_accuracy"])
    assert overall - 1e-6 <= summary["calibration_error"] < 1


def test_a_run_without_stored_probabilities_says_so():
    run = run_here(steps=2)
    older = {key: value for key, value in run.result().items() if key not in TEST_SCORES}
    storage.write_json(run.job.folder / "result.json", older)
    assert run.summary()["macro_f1"] is None
    assert run.summary()["notes"][-1] == messages.runs.no_probabilities()
    with pytest.raises(InputError, match="stored no probabilities"):
        run.probabilities()


def test_the_kept_step_is_named_and_marked():
    run = run_here(eval_every=5)
    step, last = run.result()["kept_step"], run.summary()["step"]
    assert step < last and f"from step {step} of {last}," in " ".join(run.summary()["notes"])
    rings = [trace.x for trace in curves([run]).figure().data if trace.mode == "markers"]
    assert rings[:6] == [(step,)] * 6


def test_runs_are_named_by_what_differs():
    plain, same, slow = run_here(steps=2), run_here(steps=2), run_here(steps=2, lr=0.001)
    assert legend_names([plain, slow]) == ["lr=0.03", "lr=0.001"]
    assert legend_names([plain, same])[1] == f"label · tfidf · wn · steps=2 · {same.id}"
    table = settings_table([plain, slow]).set_index("Setting")
    assert table.loc["batch_size"].tolist() == ["32", "32"]


def test_commands_take_an_id_without_its_prefix(cli):
    run = run_here(steps=2)
    assert cli("runs", "show", run.id.removeprefix("run-"))["run"] == run.id
    assert "There is no run" in cli("runs", "show", "../x", exits=2)


@pytest.mark.slow
def test_the_page_hands_over_the_model(tmp_path):
    run, text = run_here(labels="gold", steps=40), "Rebel leaders agree to a ceasefire"
    zipfile.ZipFile(io.BytesIO(run.archive())).extractall(tmp_path)
    label = predict(tmp_path / run.id, text)["label"][0]
    page = visit("train", data=small(), runs=run.id, labels="gold")
    assert not [box for box in page.checkbox if "twin" in box.label]
    page.text_area[0].set_value(text)
    next(button for button in page.button if button.label == "Predict").click().run()
    assert f"{label}, with" in said(page, "success")


@pytest.mark.slow
def test_a_method_without_a_selector_shows_what_it_kept():
    name = add(demo_frame(300)).name
    settings = {"kind": "self-train", "method": "threshold", "labelled": 20, "steps": 10}
    run = run_here(data=name, options={"rounds": 1}, **settings)
    texts, (figures,) = chosen_texts(run, load_dataset(name), 1), run.rounds()
    kept = texts[texts["kept"]]
    assert (kept["label"] == kept["gold"]).mean() == pytest.approx(figures["selection_precision"])
    assert f"Kept texts: {figures['selected']} items" in said(visit("sent", data=name), "listed")


def test_remove_acts_on_the_run_that_it_names_and_can_be_undone(cli):
    name = add(demo_frame(100)).name
    first, second = (run_here(data=name, steps=2, seed=seed) for seed in (0, 1))
    page = press(visit("train", data=name), "Remove")
    assert list_runs(name) == [second] and first.id in said(page, "success")
    assert page.dataframe[0].value[["Id", "Status"]].to_numpy().tolist() == [[second.id, "Done"]]
    press(page, "Undo")
    assert list_runs(name) == [second, first]

    cli("runs", "remove", first.id)
    assert "runs restore" in cli("runs", "show", first.id, exits=2)
    assert cli("runs", "restore", first.id) == cli("runs", "restore", first.id) == first.summary()
    first.remove()
    os.utime(removed_runs() / first.id, (0, 0))
    cli("runs", "remove", second.id, "--for-good")
    assert not [*removed_runs().iterdir()]


def test_a_labelled_file_keeps_its_columns_and_its_blank_rows(cli, tmp_path):
    run, file, out = run_here(labels="gold", steps=40), tmp_path / "in.csv", tmp_path / "out.csv"
    file.write_text("id,text,label\n007,Rebel leaders agree to a ceasefire,x\n008, ,y\n")
    assert cli("predict", run.id, file, "--out", out)["items"] == 1
    table = pd.read_csv(out, dtype=str).fillna("")
    assert table.columns.tolist() == ["id", "text", "file_label", "label", "confidence"]
    assert table[["id", "file_label", "label"]].to_numpy().tolist() == [
        ["007", "x", "World"],
        ["008", "y", ""],
    ]
    assert "--text" in cli("predict", run.id, file, "--out", out, "--text", "nope", exits=2)
