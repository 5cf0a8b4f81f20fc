import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest
from helpers import add, content
from hypothesis import given
from hypothesis import strategies as st

from noisyag_core import Columns, InputError, add_dataset, list_datasets, load_dataset
from noisyag_core.data import limits

WIDE = pd.DataFrame(
    {
        "id": ["a1", "a2", "a3", "a4"],
        "text": ["Prices rise, again", 'A "late" goal; a win', "Über 東京 news", "two\nlines here"],
        "gold": ["Money", "Sport", "", "Sport"],
        "ann": ["Money", "Sport", "Money", "Money"],
        "bob": ["Money", "", "Sport", "Sport"],
    }
)
LONG = WIDE.melt(["id", "text", "gold"], var_name="annotator", value_name="label")
CSV = WIDE.to_csv(index=False)


def written(tmp_path, text, name="labels.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding) if isinstance(text, str) else text)
    return tmp_path / name


@pytest.mark.slow
@pytest.mark.parametrize("frame", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize(
    ("suffix", "write"),
    [
        ("csv", lambda f, p: f.to_csv(p, index=False)),
        ("csv", lambda f, p: f.to_csv(p)),
        ("csv", lambda f, p: f.to_csv(p, index=False, sep=";", encoding="utf-8-sig")),
        ("csv", lambda f, p: f.to_csv(p, index=False, lineterminator="\r\n")),
        ("csv", lambda f, p: f.to_csv(p, index=False, lineterminator="\r", quoting=1)),
        (
            "csv",
            lambda f, p: p.write_text("Our labels, May\n\n" + f.to_csv(index=False) + "\n,,,,\n"),
        ),
        (
            "csv",
            lambda f, p: f.rename(columns={"text": " Text ", "id": "ID"}).to_csv(p, index=False),
        ),
        ("csv", lambda f, p: p.write_text(f"```csv\n{f.to_csv(index=False)}```")),
        ("tsv", lambda f, p: f.to_csv(p, index=False, sep="\t")),
        ("xlsx", lambda f, p: f.to_excel(p, index=False)),
        ("xlsx", lambda f, p: f.to_excel(p, startrow=2, startcol=1, index=False)),
        ("parquet", lambda f, p: f.to_parquet(p)),
        ("json", lambda f, p: f.to_json(p, orient="records", indent=1)),
        ("json", lambda f, p: f.to_json(p)),
        ("jsonl", lambda f, p: f.to_json(p, orient="records", lines=True)),
    ],
)
def test_every_saved_form_gives_the_clean_result(tmp_path, frame, suffix, write):
    write(frame, tmp_path / f"labels.{suffix}")
    dataset = add(tmp_path / f"labels.{suffix}")
    assert content(dataset) == content(add(WIDE))
    assert (len(dataset), len(dataset.annotations), dataset.classes) == (4, 7, ("Money", "Sport"))


def test_spellings_are_merged_and_listed():
    dataset = add(WIDE.assign(bob=[" money.", "", "SPORT", "Ｓｐｏｒｔ"]))
    assert content(dataset) == content(add(WIDE))
    assert "'SPORT'" in " ".join(dataset.notes)


def test_an_id_is_one_item_however_its_digits_are_typed():
    frame = pd.DataFrame({"item": ["12", "12.0", "１２"], "annotator": [*"abc"], "label": "x"})
    assert add(frame).items["item"].tolist() == ["12"]


def test_a_hugging_face_folder_keeps_class_names_and_splits(tmp_path):
    import datasets

    split = datasets.Dataset.from_dict({"text": ["good film", "bad film"], "label": [1, 0]})
    split = split.cast_column("label", datasets.ClassLabel(names=["neg", "pos"]))
    datasets.DatasetDict(train=split, test=split).save_to_disk(tmp_path)
    dataset = add(tmp_path)
    assert content(dataset)[1] == {("1", "label", "pos"), ("2", "label", "neg")}
    assert dataset.test["gold"].tolist() == [1, 0]


def test_label_studio_csv_with_the_project_s_own_names(tmp_path):
    text = (
        "annotation_id,annotator,created_at,id,lead_time,review,mood,updated_at\n"
        "1,7,2024-01-01,10,3.5,a very fine film,Good,2024-01-01\n"
        "2,8,2024-01-01,10,2.5,a very fine film,Bad,2024-01-01\n"
        "3,7,2024-01-01,11,1.5,a dull and long film,Bad,2024-01-01\n"
    )
    items, labels = content(add(written(tmp_path, text)))
    assert items == {("10", "a very fine film", None), ("11", "a dull and long film", None)}
    assert labels == {("10", "7", "Good"), ("10", "8", "Bad"), ("11", "7", "Bad")}


def test_another_encoding_is_named_and_then_read(cli, tmp_path):
    file = written(tmp_path, "text,label\ncafé au lait,thé\nx y,z\n", encoding="cp1252")
    assert "--encoding" in cli("data", "add", file, "--name", "latin", exits=2)
    assert cli("data", "add", file, "--name", "latin", "--encoding", "cp1252")["classes"] == [
        "thé",
        "z",
    ]


def test_an_ambiguous_text_column_is_asked_about():
    frame = pd.DataFrame(
        {"title": ["a b", "c d", "e f"], "body": ["g h", "i j", "k l"], "label": [*"xyx"]}
    )
    with pytest.raises(InputError, match=r"'title', 'body'.*Pass text="):
        add(frame)
    assert add(frame, columns=Columns(text="Body")).items["text"][0] == "g h"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", CSV[: CSV.index("lines")], "Row 5"),
        ("a.csv", "text,label\na b,x\nc, d,y\ne f,x\n", "Row 3"),
        ("a.csv", b"\x00\x01\x02" * 50, "binary"),
        ("a.xlsx", b"PK\x03\x04 cut", "damaged"),
        ("a.parquet", b"PAR1 cut", "damaged"),
        ("a.jsonl", '{"text": "a", "label": "x"}\n{"text": "b", "la', "Row 2"),
        ("a.csv", "id,text,label\n1,a b,x\n1,c d,y\n", "repeats the id"),
    ],
)
def test_a_broken_file_gets_one_message_and_changes_nothing(cli, tmp_path, name, text, said):
    before = list_datasets()
    assert said in str(cli("data", "add", written(tmp_path, text, name), "--name", "bad", exits=2))
    assert list_datasets() == before


def test_free_text_as_the_label_names_the_limit():
    frame = pd.DataFrame({"text": "a b", "label": [f"remark {n}" for n in range(1200)]})
    with pytest.raises(InputError, match=r"limit of 1,000.*free text"):
        add(frame)


@pytest.mark.parametrize("what", ["bytes", "items", "labels", "rows", "columns"])
def test_each_limit_refuses_by_name(monkeypatch, tmp_path, what):
    monkeypatch.setitem(limits.LIMITS, what, 3)
    with pytest.raises(InputError, match=f"{what}, past the limit of 3"):
        add(written(tmp_path, CSV))


def test_a_name_that_exists_replaces_nothing():
    first = add_dataset(WIDE, "Taken")
    for name in ("Taken", "taken", "demo"):
        with pytest.raises(InputError, match="exists already"):
            add_dataset(WIDE[:2], name)
    assert load_dataset("Taken") == first


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["../out", "/tmp/out", "a/b", "..", ".hidden", "", "a\\b", "x" * 99]
)
def test_names_stay_in_the_workspace(cli, tmp_path, name):
    assert "cannot be a name" in cli("data", "add", written(tmp_path, CSV), "--name", name, exits=2)
    assert "no dataset" in cli("data", "remove", name, exits=2)
    assert "no run" in cli("runs", "remove", f"run-{name}", exits=2)
    assert "no label set" in cli("noise", "demo", "--labels", name, exits=2)


@pytest.mark.slow
def test_a_killed_import_leaves_no_dataset(tmp_path, workspace):
    program = (
        "import os, sys, noisyag_core, noisyag_core.workspace.storage as storage\n"
        "storage.write_json = lambda *_: os.kill(os.getpid(), 9)\n"
        "noisyag_core.add_dataset(sys.argv[1], 'killed')"
    )
    ended = subprocess.run([sys.executable, "-c", program, written(tmp_path, CSV)])
    assert ended.returncode == -signal.SIGKILL
    assert "killed" not in list_datasets()
    assert len(add_dataset(WIDE, "killed")) == 4
    assert not (workspace / "scratch").exists()


def test_a_workspace_can_be_moved_and_refuses_a_newer_format(monkeypatch, tmp_path):
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "one"))
    dataset = add_dataset(WIDE, "moved")
    (tmp_path / "one").rename(tmp_path / "two")
    monkeypatch.setenv("NOISYAG_HOME", str(tmp_path / "two"))
    assert content(load_dataset("moved")) == content(dataset)
    header = tmp_path / "two/datasets/moved/dataset.json"
    header.write_text(json.dumps({**json.loads(header.read_text()), "format": 99}))
    with pytest.raises(InputError, match="newer NoisyAG"):
        load_dataset("moved")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "counts"),
    [
        ("noisyag/pilot.csv", [4000, 12000, 3, 3880]),
        ("noisyag/med_10k.csv", [10000, 0, 0, 10000]),
        ("crowd/weather.csv", [1000, 20000, 102, 632]),
        ("sent/trec_train.csv", [4965, 0, 0, 4965]),
    ],
)
def test_public_files(real, file, counts):
    summary = real(file).summary()
    assert [summary[key] for key in ("items", "labels", "annotators", "gold")] == counts


TEXTS = st.text(
    st.characters(categories=["L", "N", "P", "S"], include_characters=" \n"), min_size=1
)
CELLS = st.sampled_from(["yes", "no", "NA", "日本", ""])


@pytest.mark.slow
@given(st.lists(st.tuples(TEXTS.filter(str.strip), CELLS, CELLS), min_size=1, max_size=12))
def test_wide_and_long_files_agree(tmp_path_factory, rows):
    wide = pd.DataFrame([("first", "yes", "no"), *rows], columns=["text", "ann", "bob"])
    wide.insert(0, "item", [f"i{n}" for n in wide.index])
    folder = tmp_path_factory.mktemp("forms")
    wide.to_csv(folder / "wide.csv", index=False, quoting=1)
    long = wide.melt(["item", "text"], var_name="annotator", value_name="label")
    long.to_csv(folder / "long.csv", index=False, quoting=1)
    from_wide = add(folder / "wide.csv", columns=Columns(labels=["ann", "bob"]))
    assert content(from_wide) == content(add(folder / "long.csv"))
    assert from_wide.items["text"].tolist() == wide["text"].tolist()


@pytest.mark.slow
def test_a_terminal_that_knows_only_ascii_gets_escapes(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\none,宫\ntwo,商\n", "utf-8")
    command = [sys.executable, "-m", "noisyag_core.views.cli", "data", "add", tmp_path / "a.csv"]
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    assert rb"\u5bab" in subprocess.check_output([*command, "--name", "ascii"], env=environment)
