import numpy as np
import pytest
import torch
import transformers
from helpers import add, answer, demo_frame, run_here, small, work_off_the_queue, work_on
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import fbeta_score, roc_auc_score
from visiting import press, said, visit

from noisyag_core import InputError, list_runs, load_dataset
from noisyag_core.runs.launch import draft, start
from noisyag_core.runs.listing import plain_config
from noisyag_core.runs.sent import (
    against_plain,
    drafts_with_baseline,
    read_round,
    study,
    study_results,
)
from noisyag_core.teaching.replay import replay_of
from noisyag_core.training.config import TrainConfig
from noisyag_core.training.methods import sent
from noisyag_core.training.methods.registry import SELF_TRAINING
from noisyag_core.training.methods.sent import prob_right
from noisyag_core.training.models.transformer import TransformerBackbone
from noisyag_core.training.selection import best_threshold, signals
from noisyag_core.workspace.jobs import queue

SELF = {"kind": "self-train", "labels": "gold", "labelled": 12}


@pytest.mark.slow
def test_three_checks_do_not_stop_sent_where_there_is_gold():
    dataset = add(demo_frame(800))
    for row in range(3):
        answer(dataset, row, dataset.gold[row])
    run = run_here(data=dataset.name, method="sent", steps=20, options={"rounds": 1})
    assert 240 < int(run.summary()["gold_used"].split()[0]) <= 250


def test_each_signal_by_hand():
    history = np.array(
        [[[0.5, 0.3, 0.2]], [[0.2, 0.7, 0.1]], [[0.6, 0.1, 0.3]], [[0.25, 0.65, 0.1]]]
    )
    found = {name: value.item() for name, value in signals(history, np.array([0])).items()}
    # The losses are 0.6931, 1.6094, 0.5108 and 1.3863, and classes 0 and 1 each win twice.
    assert found == pytest.approx(
        {"IL": 1.3863, "EMAL": 0.8203, "IE": 0.3155, "HE": 0.6309}, abs=1e-4
    )
    early = signals(history[:3], np.array([1]))
    assert (early["IE"].item(), early["HE"].item()) == pytest.approx((0.2460, 0.5794), abs=1e-4)


def test_first_last_similarity_by_hand(small_bert):
    texts = demo_frame(3)["text"].tolist()
    backbone = TransformerBackbone(("a", "b"), torch.device("cpu"), small_bert, texts, 64, False)
    found = backbone.similarity(backbone.network(), np.arange(3))
    model = transformers.AutoModel.from_pretrained(small_bert)
    for text, value in zip(texts, found, strict=True):
        states = model(**backbone.tokenizer(text, return_tensors="pt"), output_hidden_states=True)
        first, last = (states.hidden_states[block][0].detach().numpy() for block in (1, 2))
        cosines = (
            (first * last).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(last, axis=1)
        )
        assert value == pytest.approx((1 + cosines.mean()) / 2, abs=1e-5)


@given(
    st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1),
    st.sampled_from([0.25, 1.0, 2.0]),
)
def test_the_threshold_maximises_scikit_learn_s_f_score(rows, x):
    scores, right = map(np.array, zip(*rows, strict=True))

    def merit(threshold):
        return fbeta_score(right, scores >= threshold, beta=x, zero_division=0)

    assert merit(best_threshold(scores, right, x)) == pytest.approx(max(map(merit, set(scores))))


def test_the_selector_learns_from_few_rows_on_any_scale():
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    right = rng.random(1000) < 0.7
    features = np.column_stack(
        [1e-3 * (rng.normal(size=1000) - 2 * right), rng.normal(0, 1e3, 1000)]
    )
    scores = prob_right(features, right & (np.arange(1000) < 64), np.arange(32), np.arange(32, 64))
    assert roc_auc_score(right[64:], scores[64:]) > 0.85


@pytest.mark.slow
@pytest.mark.parametrize("name", SELF_TRAINING)
@pytest.mark.parametrize("model", ["tfidf", "mlp", "frozen", "transformer"])
def test_self_training_contract(name, model, small_bert):
    model = {"frozen": f"frozen:{small_bert}", "transformer": small_bert}.get(model, model)
    fits = 1 if name == "supervised" else 3
    settings = {
        **SELF,
        "method": name,
        "model": model,
        "steps": 6,
        "options": {"rounds": 2} if fits > 1 else {},
    }
    whole, stopped = run_here(**settings), run_here(**settings, stop_at=6 * fits - 2)
    assert work_on(stopped).predictions().equals(whole.predictions())
    assert stopped.rounds() == whole.rounds()
    summary = whole.summary()
    assert (summary["step"], summary["gold_used"], len(whole.rounds())) == (
        6 * fits,
        "76 rows",
        fits - 1,
    )
    assert (summary["selected"] is None) == (name == "supervised")


def test_all_methods_get_the_same_rows_and_every_class():
    plans = [
        draft(TrainConfig(data=small(), **{**SELF, "labelled": 4}, method=m)).plan
        for m in SELF_TRAINING
    ]
    assert len({(*plan.train, *plan.dev_select, *plan.dev_eval) for plan in plans}) == 1
    plan = plans[0]
    assert sorted(plan.labels[plan.train]) == [0, 1, 2, 3]
    assert sorted([*plan.train, *plan.dev_select, *plan.dev_eval, *plan.pool]) == list(range(400))


@pytest.mark.slow
def test_hidden_gold_only_scores():
    frame = demo_frame(400)[["text", "gold", "label"]]
    settings = {**SELF, "labels": "label", "method": "sent", "steps": 30, "options": {"rounds": 2}}
    hidden, absent = (
        run_here(data=add(f).name, **settings) for f in (frame, frame.drop(columns="gold"))
    )
    assert hidden.predictions()["predicted"].equals(absent.predictions()["predicted"])
    assert hidden.summary()["selected"] == absent.summary()["selected"]
    assert hidden.summary()["pseudo_accuracy"] > 0
    assert absent.summary()["pseudo_accuracy"] is None


@pytest.mark.slow
def test_a_file_in_which_most_rows_have_no_label(cli):
    frame = demo_frame(400)
    name = add(frame[["text"]].assign(label=frame["gold"][:60])).name
    found = cli(
        "self-train", name, "--method", "self-train", "--dev-size", 20, "--rounds", 1, "--steps", 20
    )
    assert (found["selected"], found["gold_used"], found["test_accuracy"]) == (340, "60 rows", None)


@pytest.mark.slow
def test_selection_beats_the_pseudo_labels_on_trec(real):
    name = real("sent/trec_train.csv", dev="sent/trec_dev.csv", test="sent/trec_test.csv").name
    found = run_here(
        data=name, **{**SELF, "labelled": 68}, method="sent", options={"rounds": 2}
    ).summary()
    assert found["selection_precision"] > found["pseudo_accuracy"] + 0.05


@pytest.mark.slow
def test_the_page_s_view_is_the_run_s_selection():
    run = run_here(method="sent", options={"rounds": 1})
    (record,), found = run.rounds(), read_round(run, load_dataset(small()), 1)
    threshold = found.threshold(0.25)
    assert len(found.texts(threshold, kept=True)) == record["selected"] < record["candidates"]
    assert found.at(threshold, "training").items() <= record.items()
    assert record["selection_precision"] > record["pseudo_accuracy"]
    assert found.threshold(3.0) <= threshold
    assert not set(found.part("training")["row"]) & set(found.part("dev_eval")["row"])


@pytest.mark.slow
def test_sent_is_judged_over_all_seeds_against_plain_training_with_its_gold(monkeypatch):
    monkeypatch.setattr(queue, "wake", work_off_the_queue)
    frame = demo_frame(500)
    name = add(frame[:400], test=frame[400:][["text", "gold"]]).name
    run = run_here(data=name, method="sent", trusted=60, steps=20, options={"rounds": 1})
    run_here(data=name, steps=20)
    assert against_plain(run, list_runs(name)) is None
    _, plain = start(*drafts_with_baseline(run, [0]))
    assert plain.config.replace(keep_weights=True) == plain_config(run)
    assert (plain.record.gold_used, plain.record.selected_on) == (run.record.gold_used, "trusted")
    assert against_plain(run, list_runs(name)).startswith("One seed cannot tell")

    page = press(visit("sent", data=name), "Run three seeds, and plain training")
    mean = np.mean([r.headline_score for r in list_runs(name) if r.config.method == "sent"])
    for expected in ("with the same gold", f"accuracy of {mean:.1%} against", "3 paired seeds"):
        assert expected in said(page, "finding")


@pytest.mark.slow
def test_a_replay_of_self_training_counts_the_wrong_pseudo_labels():
    run = run_here(**SELF, method="self-train", options={"rounds": 1})
    replay, (kept,) = replay_of(run, load_dataset(small())), run.rounds()
    assert kept["selection_precision"] < 1
    assert f"{1 - kept['selection_precision']:.0%} wrong" in replay.finding(replay.steps[-1])


@pytest.mark.slow
def test_fallbacks_keep_every_row_and_say_so(monkeypatch):
    easy = run_here(
        data=add(demo_frame(1500)).name,
        labels="gold",
        method="sent",
        steps=150,
        options={"rounds": 1},
    )
    assert "no wrong label to learn from" in easy.rounds()[0]["note"]
    monkeypatch.setattr(sent, "best_threshold", lambda *_: 2.0)
    strict = run_here(method="sent", steps=40, options={"rounds": 1})
    assert "kept less than two classes" in strict.rounds()[0]["note"]
    assert any(note.startswith("Round 1: ") for note in strict.summary()["notes"])
    assert all(r["selected"] == r["candidates"] for run in (easy, strict) for r in run.rounds())


def test_a_class_without_development_rows_is_noted():
    frame = demo_frame(400)
    dataset = add(frame, dev=frame[frame["gold"] != "World"][["text", "gold"]][:30])
    plan = draft(TrainConfig(data=dataset.name, labels="label", method="sent")).plan
    assert (plan.selected_on, plan.gold_used) == ("dev", "30 rows")
    assert "is of the class 'World'," in plan.notes[-1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "sent", "trusted": 5}, "development rows with gold"),
        ({**SELF, "method": "sent", "dev_size": 4}, "development rows with gold"),
        ({**SELF, "method": "sent", "labelled": 3}, "Every class needs"),
        ({**SELF, "method": "sent", "labelled": 390}, "too few for 390"),
        ({**SELF, "method": "wn"}, "no method"),
        ({"method": "ls", "trusted": 0}, "may read none"),
    ],
)
def test_bad_input_is_explained_to_a_page_without_a_flag(settings, cause):
    with pytest.raises(InputError) as caught:
        run_here(**settings)
    assert cause in str(caught.value)
    assert "--" not in caught.value.said("page")


@pytest.mark.slow
def test_a_study_varies_one_thing():
    base = TrainConfig(data=small(), labels="label", method="sent", steps=5, options={"rounds": 1})
    dataset = load_dataset(small())
    for run in study("drop", dataset, base).create():
        work_on(run)
    results = study_results("drop", study("drop", dataset, base))
    assert results["value"].tolist() == [
        "All signals",
        *(f"Without {names}" for names in ("EMAL", "EMAL, IL", "EMAL, IL, HE")),
    ]
    assert results["seeds"].tolist() == [3] * 4
    assert len(study("x", dataset, base).missing) == 12
    assert {slot.config.labelled for slot in study("labelled", dataset, base).slots} == {
        20,
        60,
        160,
    }


@pytest.mark.slow
def test_only_the_noisy_student_trains_under_dropout():
    def losses(method, **options):
        settings = {"kind": "self-train", "labels": "gold", "labelled": 20, "steps": 8}
        points = run_here(method=method, options={"rounds": 1, **options}, **settings).curves()
        return [[point["loss"] for point in points if point["round"] == n] for n in (0, 1)]

    plain, (teacher, student) = losses("self-train"), losses("noisy-student", dropout=0.8)
    assert losses("noisy-student", dropout=0.0) == plain
    assert teacher == plain[0]
    assert student[-1] > plain[1][-1]
