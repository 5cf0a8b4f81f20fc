"""A finished run's scores, its kept step and its model."""

import io
import zipfile

import pytest
from helpers import add, demo_frame, run_here, small
from sklearn.metrics import f1_score, recall_score
from visiting import said, visit

from noisyag_core import InputError, load_dataset, predict
from noisyag_core.runs import rounds
from noisyag_core.runs.history import history_of
from noisyag_core.runs.settings import legend_names, settings_table
from noisyag_core.training.sets import TEST_SCORES
from noisyag_core.views.charts.training import SET_TITLES, curves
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
    assert "stored no probabilities" in " ".join(run.summary()["notes"])
    with pytest.raises(InputError, match="stored no probabilities"):
        run.probabilities()


def test_the_kept_step_is_named_and_marked():
    history = history_of(run_here(eval_every=5))
    step, last = history.run.result()["kept_step"], history.run.summary()["step"]
    assert step < last
    assert f"from step {step} of {last}" in history.finding
    rings = [
        trace.x for trace in curves([history], SET_TITLES).figure().data if trace.mode == "markers"
    ]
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
    texts, (figures,) = rounds.chosen_texts(run, load_dataset(name), 1), run.rounds()
    kept = texts[texts["kept"]]
    assert (kept["label"] == kept["gold"]).mean() == pytest.approx(figures["selection_precision"])
    assert f"Kept texts: {figures['selected']} items" in said(visit("sent", data=name), "plain")


def test_a_note_names_its_rounds():
    entries = [{"round": n, "note": note} for n, note in enumerate(["a", "", "b", "a"], 1)]
    assert rounds.notes(entries) == ["Rounds 1, 4: a", "Round 3: b"]
