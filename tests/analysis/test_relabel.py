"""Picking items for one more label, and the way to each tool and back."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import add, content

from noisyag_core import add_checks, load_dataset, pick_for_relabelling
from noisyag_core.data.tasks import labelling_interface

IDS = ["007", "-Xy0", "3.0", "=1+1", "née"]


def tweets():
    """Forty items with three agreeing labels, after five with awkward ids and two that differ."""
    rows = [
        {"Tweet": item, "Body": f'Is "{item}" odd?\u2028Yes,\nit is', "Who": who, "Mood": mood}
        for item in IDS
        for who, mood in (("ann", "glad"), ("bo", "sad"))
    ]
    rows += [
        {"Tweet": f"t{n}", "Body": f"{mood} day {n}", "Who": who, "Mood": mood}
        for n, mood in enumerate(["glad", "sad"] * 20)
        for who in ("ann", "bo", "cy")
    ]
    return pd.DataFrame(rows)


@pytest.fixture
def name(cli, tmp_path):
    tweets().to_csv(tmp_path / "tweets.csv", index=False)
    flags = ["--item", "Tweet", "--text", "Body", "--annotator", "Who", "--label", "Mood"]
    cli("data", "add", tmp_path / "tweets.csv", "--name", name := tmp_path.name[:40], *flags)
    return name


def by_label_studio(file):
    result = [{"from_name": "label", "type": "choices", "value": {"choices": ["sad"]}}]
    tasks = [
        {"id": 900 + n, **task, "annotations": [{"completed_by": 4, "result": result}]}
        for n, task in enumerate(json.loads(file.read_text()))
    ]
    return json.dumps(tasks)


def by_prodigy(file):
    answer = {"accept": ["sad"], "answer": "accept", "_annotator_id": "di", "_view_id": "choice"}
    return "\n".join(
        json.dumps({**json.loads(line), "_input_hash": n, "_task_hash": -n, **answer})
        for n, line in enumerate(file.read_text().splitlines())
    )


def by_doccano(file):
    return "\n".join(
        json.dumps({"id": 900 + n, **json.loads(line), "label": ["sad"], "Comments": []})
        for n, line in enumerate(file.read_text().splitlines())
    )


def by_spreadsheet(file):
    table = pd.read_csv(file, dtype=str)
    assert [*table] == ["item", "text"]
    return table.assign(annotator="di", label="sad").to_csv(index=False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("format", "suffix", "tool"),
    [
        ("csv", ".csv", by_spreadsheet),
        ("label-studio", ".json", by_label_studio),
        ("prodigy", ".jsonl", by_prodigy),
        ("doccano", ".jsonl", by_doccano),
    ],
)
def test_answers_return_to_the_items_that_were_sent(cli, tmp_path, name, format, suffix, tool):
    before, sent, back = load_dataset(name), tmp_path / f"out{suffix}", tmp_path / f"in{suffix}"
    picked = cli("relabel", name, "--count", 5, "--out", sent, "--format", format)
    assert sorted(picked["items"]) == sorted(IDS)
    back.write_text(tool(sent), encoding="utf-8")
    cli("data", "update", name, back, "--append")
    (items, labels), (items_before, labels_before) = content(load_dataset(name)), content(before)
    assert items == items_before
    assert labels > labels_before
    assert sorted((item, label) for item, _, label in labels - labels_before) == [
        (item, "sad") for item in sorted(IDS)
    ]


def test_label_studio_gets_the_text_under_the_project_s_own_name(name):
    task = json.loads(pick_for_relabelling(name, 1).content("label-studio"))[0]
    assert task["data"]["Body"] == task["data"]["text"]


def test_the_interface_keeps_class_names_as_text():
    classes = ['<a href="x">', "R&D"]
    dataset = add(pd.DataFrame({"text": ["p", "q"], "label": classes}))
    choices = ElementTree.fromstring(labelling_interface(dataset)).iter("Choice")
    assert [choice.get("value") for choice in choices] == classes


def test_unlabelled_items_come_first_and_checked_ones_never():
    frame = tweets().set_axis(["item", "text", "annotator", "label"], axis=1)
    frame.loc[len(frame)] = ["fresh", "A new day", "ann", None]
    dataset = add(frame)
    add_checks(dataset, pd.DataFrame({"item": IDS[:2], "checked": "sad"}))
    picks = pick_for_relabelling(dataset, 1000)
    items = picks.table()["item"].tolist()
    assert (items[0], set(items[1:4]), len(items)) == ("fresh", set(IDS[2:]), 44)
    assert "Only 44 items" in picks.notes[-1]


def test_a_wrong_format_or_name_writes_nothing(cli, tmp_path, name):
    start = ["relabel", name, "--count", 5, "--out", tmp_path / "tasks.json"]
    assert "label-studio" in cli(*start, "--format", "argilla", exits=2)
    assert ".csv" in cli(*start, exits=2)
    assert not (tmp_path / "tasks.json").exists()


@pytest.mark.slow
def test_picks_leave_fewer_errors_than_random_ones_on_the_weather_tweets(data_folder):
    frame = pd.read_csv(data_folder / "crowd/weather.csv", dtype=str).sample(frac=1, random_state=0)
    turn = frame.groupby("item").cumcount()
    picks = pick_for_relabelling(add(frame[turn < 3].drop(columns="gold")), 300).table()["item"]

    def error(items):
        kept = frame[(turn < 3) | ((turn == 3) & frame["item"].isin(items))].dropna(subset="gold")
        counts = kept.groupby(["item", "gold", "label"]).size().reset_index(name="votes")
        leaders = counts[counts["votes"] == counts.groupby("item")["votes"].transform("max")]
        return (leaders["label"] != leaders["gold"]).groupby(leaders["item"]).mean().mean()

    ids = frame["item"].drop_duplicates()
    assert error(picks) < min(error(ids.sample(300, random_state=seed)) for seed in range(5))
