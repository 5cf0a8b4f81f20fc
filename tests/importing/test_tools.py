"""Each tool's export, in the layouts that its source writes."""

import json

import pandas as pd
import pytest
from helpers import content
from reading import CLASSES, asked, long, notes, read, read_all, saved, tickets

from noisyag_core import InputError

WIDE, TRUTH = tickets(30)
LONG, PEOPLE = long(WIDE), ["ana", "ben", "cy"]
CLEAN = content(read(WIDE))
ROWS = WIDE.to_dict("records")


def studio_task(number, data, *annotations):
    def entry(who, label, **more):
        result = {"from_name": "topic", "type": "choices", "value": {"choices": label.split()}}
        return {"completed_by": who, "result": [result], **more}

    return {
        "id": number,
        "data": data,
        "annotations": [entry(*a[:2], **dict(a[2:])) for a in annotations],
    }


def test_label_studio_stars_some_annotations(tmp_path):
    tasks = [
        studio_task(1, {"text": "a b"}, (1, "x", ("ground_truth", True)), (2, "y")),
        studio_task(2, {"text": "c d"}, (1, "y"), (2, "y")),
    ]
    file = saved(tmp_path / "a.json", json.dumps(tasks))
    items, labels = content(read(file))
    assert items == {("1", "a b", "x"), ("2", "c d", None)} and ("1", "1", "x") not in labels
    assert len(read(file, gold="").annotations) == 4


def test_label_studio_several_choices_in_each_format(tmp_path):
    chosen = ["x y", "x", "y"]
    tasks = [studio_task(n, {"text": f"text {n}"}, (1, label)) for n, label in enumerate(chosen)]
    short = [{"choices": ["x", "y"]}, "x", "y"]
    rows = [
        {"text": f"text {n}", "id": n, "topic": value, "annotator": 1, "annotation_id": n}
        for n, value in enumerate(short)
    ]
    table = pd.DataFrame(rows).assign(topic=[json.dumps(short[0]), "x", "y"]).to_csv(index=False)
    for name, text in {
        "a.json": json.dumps(tasks),
        "b.json": json.dumps(rows),
        "c.csv": table,
    }.items():
        questions = read_all(saved(tmp_path / name, text), multi_label=",")
        assert [each.votes().labels.tolist() for each in questions] == [[1, 1, 0], [1, 0, 1]]


def test_label_studio_spans_are_refused_by_name(tmp_path):
    result = {"from_name": "ner", "type": "labels", "value": {"start": 0, "labels": ["PER"]}}
    task = {"id": 1, "data": {"text": "a b"}, "annotations": [{"result": [result]}]}
    with pytest.raises(InputError, match=r"'ner' \(labels\)"):
        read(saved(tmp_path / "a.json", json.dumps([task])))


def test_label_studio_csv_asks_where_one_annotator_cannot_tell():
    frame = WIDE[["id", "text"]].assign(annotation_id=range(30), annotator=1)
    _, outcomes = asked(frame.assign(label=TRUTH, topic=WIDE["ana"]))
    assert [each.columns["topic"] for [each] in outcomes[:2]] == ["unused", "label"]


def test_tasks_that_were_sent_back_keep_their_items(tmp_path):
    back = {"text": "a b", "item": "1", "noisyag": "mine"}
    tasks = [studio_task(1, {"text": "a b"}, (1, "x")), studio_task(9, back, (2, "y"))]
    dataset = read(saved(tmp_path / "a.json", json.dumps(tasks)))
    assert content(dataset) == ({("1", "a b", None)}, {("1", "1", "x"), ("1", "2", "y")})
    assert dataset.slices.columns.empty
    prodigy = {"text": "a b", "_input_hash": 5, "answer": "accept", "accept": ["y"], "meta": back}
    doccano = {"id": 7, **back, "label": ["y"], "Comments": []}
    for record in (prodigy, doccano):
        assert read(saved(tmp_path / "b.jsonl", [record])).items["item"].tolist() == ["1"]


def test_prodigy_asks_several_labels_of_one_text(tmp_path):
    tasks = [
        {"text": row["text"], "_input_hash": n, "_task_hash": f"{n}{name}", "label": name}
        | {"_session_id": who, "answer": "accept" if row[who] == name else "reject"}
        for n, row in enumerate(ROWS)
        for name in CLASSES
        for who in PEOPLE
    ]
    file = saved(tmp_path / "a.jsonl", tasks)
    assert (len(read(file)), len(read(file).annotations)) == (90, 270)
    assert [len(each) for each in read_all(file, question="asked")] == [30, 30, 30]


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_doccano_in_each_format(tmp_path, suffix):
    for who in [*PEOPLE, "admin"]:
        labels = [[row[who]] if who in row else [] for row in ROWS]
        frame = WIDE[["id", "text"]].assign(suggested=TRUTH, label=labels, Comments=[[]] * 30)
        file = tmp_path / f"{who}.{suffix}"
        if suffix == "csv":
            frame.assign(label=frame["label"].map("#".join), Comments="").to_csv(file, index=False)
        else:
            frame.to_json(file, orient="records", lines=suffix == "jsonl")
    assert content(read(sorted(tmp_path.iterdir()))) == CLEAN


def test_argilla_in_each_format(tmp_path):
    flat = WIDE[["id", "text"]].assign(
        status="completed",
        **{
            "topic.responses": [[*(row[who] for who in PEOPLE), "login"] for row in ROWS],
            "topic.responses.users": [[*PEOPLE, "di"]] * 30,
            "topic.responses.status": [["submitted"] * 3 + ["draft"]] * 30,
            "topic.suggestion": TRUTH,
        },
    )
    flat.to_parquet(tmp_path / "a.parquet")
    flat.to_csv(tmp_path / "a.csv", index=False)
    flat.to_json(tmp_path / "a.json", orient="records")
    for file in tmp_path.iterdir():
        assert content(read(file)) == CLEAN
        assert "30 draft responses" in notes(read(file)) and "suggestion" in notes(read(file))
    nested = [
        {"id": row["id"], "fields": {"text": row["text"]}, "metadata": {}, "suggestions": {}}
        | {"responses": {"topic": [{"value": row[who], "user_id": who} for who in PEOPLE]}}
        for row in ROWS
    ]
    assert content(read(saved(tmp_path / "nested.json", json.dumps(nested)))) == CLEAN


def test_mturk_buttons_in_json_with_the_user_s_ids_and_times():
    answers = [
        json.dumps(
            [{"topic": {name: name == label for name in CLASSES.tolist()}, "note": f"so so {n}"}]
        )
        for n, label in enumerate(LONG["label"])
    ]
    frame = LONG.set_axis(["Input.id", "Input.text", "WorkerId", "x"], axis=1).assign(
        HITId="H" + LONG["id"],
        SubmitTime="Mon Jul 06 10:00:00 PDT 2026",
        WorkTimeInSeconds=12,
        **{"Answer.taskAnswers": answers},
    )
    dataset = read(frame)
    assert content(dataset) == CLEAN and "'Answer.note'" in notes(dataset)
    assert dataset.annotation_slices.iloc[0].tolist()[:2] == [pd.Timestamp("2026-07-06 17:00"), 12]


@pytest.mark.parametrize("answer", ["Answer.topic_{}", "Answer.q{}.label"])
def test_mturk_with_three_items_a_row(answer):
    rows = [
        {"HITId": f"H{start}", "WorkerId": who}
        | {
            f"Input.{field}{n}": ROWS[start + n][field]
            for n in range(3)
            for field in ("id", "text")
        }
        | {answer.format(n): ROWS[start + n][who] for n in range(3)}
        for start in range(0, 30, 3)
        for who in PEOPLE
    ]
    assert content(read(pd.DataFrame(rows))) == CLEAN


def test_toloka_without_task_ids_and_with_two_outputs():
    frame = LONG.set_axis(
        ["INPUT:id", "INPUT:review", "ASSIGNMENT:worker_id", "OUTPUT:topic"], axis=1
    )
    frame = frame.assign(
        **{"OUTPUT:sure": "yes", "GOLDEN:sure": "yes", "ASSIGNMENT:status": "APPROVED"}
    )
    frame.loc[90] = [*frame.loc[0][:2], "di", "login", "no", "yes", "REJECTED"]
    assert content(read(frame, label="topic")) == CLEAN
    topic, sure = read_all(frame, labels=["topic", "sure"])
    assert (topic.name, topic.summary()["gold"], sure.summary()["gold"]) == ("read.topic", 0, 30)


def test_appen_without_gold_and_with_a_tainted_judgment():
    frame = LONG.set_axis(["_unit_id", "tweet", "_worker_id", "topic"], axis=1).assign(
        _tainted="false", _started_at="1/2/2026 10:00:00", _created_at="1/2/2026 10:00:30", kind="a"
    )
    frame.loc[90] = [*frame.loc[0][:2], "di", "login", "true", *frame.loc[0][5:]]
    dataset = read(frame)
    assert content(dataset) == CLEAN and "1 tainted" in notes(dataset)
    assert dataset.annotation_slices.iloc[0].tolist() == [pd.Timestamp("2026-01-02 10:00:30"), 30]
