"""Training sets as people keep them, and the rows, columns and places that must not be lost."""

import zipfile

import numpy as np
import pytest
from helpers import INPUTS, content
from reading import CLASSES, answered, asked, long, notes, read, read_all, saved, tickets

from noisyag_core import InputError, add_dataset
from noisyag_core.data import limits
from noisyag_core.importing import add
from noisyag_core.importing.cells import as_list
from noisyag_core.stats.reliability import krippendorff_alpha

FILES = INPUTS / "training-sets"
WIDE, TRUTH = tickets()
TEXTS = WIDE["text"].tolist()
PAIRS = sorted(zip(TEXTS, TRUTH, strict=True))


def pairs(dataset):
    rows, _, labels = dataset.votes()
    texts = dataset.items["text"].to_numpy()[rows]
    return sorted(zip(texts, dataset.class_names(labels), strict=True))


@pytest.mark.parametrize(
    ("file", "items"),
    [
        ("fasttext-single.txt", 60),
        ("classlabel.parquet", 60),
        ("label-and-label-text.csv", 60),
        ("tsv-quotes-swallow-rows.tsv", 60),
        ("single-quoted.csv", 61),
        ("split-column.csv", 36),
        ("stata.dta", 60),
    ],
)
def test_the_likeliest_reading_has_every_item_and_the_classes_names(file, items):
    [dataset] = answered(FILES / file, {})
    assert (len(dataset), dataset.classes) == (items, ("billing", "delivery", "login"))


def test_fasttext_with_several_labels_anywhere_in_a_line(tmp_path):
    lines = ["__label__a __label__b first, text", 'a "second" text __label__b', "__label__a\tthird"]
    a, b = answered(saved(tmp_path / "data.train", "\n".join(lines)), {})
    assert a.items["text"].tolist() == ["first, text", 'a "second" text', "third"]
    assert [each.votes().labels.tolist() for each in (a, b)] == [[1, 0, 1], [1, 1, 0]]


def of_class(name):
    return [text for text, label in PAIRS if label == name]


def chat(text, label):
    turns = {"system": "Name the topic of this ticket.", "user": text, "assistant": label}
    return {"messages": [{"role": role, "content": said} for role, said in turns.items()]}


RAGGED = [(text + " again" * (n % 3), label) for n, (text, label) in enumerate(PAIRS)]


@pytest.mark.parametrize("ending", ["\n", "\n\n"])
@pytest.mark.parametrize("line", ["{1} {0}", "{0}@{1}"])
def test_a_label_before_a_space_or_after_an_at_sign(tmp_path, line, ending):
    content = "".join(line.format(*pair) + ending for pair in RAGGED)
    [dataset] = answered(saved(tmp_path / "set.txt", content), {})
    assert pairs(dataset) == sorted(RAGGED)


def test_first_words_are_taken_for_labels_only_on_the_user_s_word(tmp_path):
    content = "".join(f"{text}\n" for text, _ in RAGGED)
    assert "one of a few words" in asked(saved(tmp_path / "texts.txt", content))[0]


def test_a_file_for_each_class(tmp_path):
    for name in CLASSES:
        saved(tmp_path / "set" / f"{name}.txt", "\n".join(of_class(name)))
    assert pairs(read(tmp_path / "set")) == PAIRS


@pytest.mark.parametrize(
    "records",
    [
        [{name: of_class(name) for name in CLASSES.tolist()}],
        [{"train": PAIRS, "test": [["held out text", "login"]]}],
        [chat(*pair) for pair in PAIRS],
    ],
    ids=["a list for each class", "a list for each split", "chats"],
)
def test_json_as_it_is_kept_for_training(tmp_path, records):
    assert pairs(read(saved(tmp_path / "set.json", records))) == PAIRS


def test_a_class_of_single_words_among_lists_of_texts(tmp_path):
    lists = {name: of_class(name) for name in CLASSES.tolist()} | {"greeting": ["hi", "hello"]}
    dataset = read(saved(tmp_path / "set.json", [lists]))
    assert pairs(dataset) == sorted([*PAIRS, ("hi", "greeting"), ("hello", "greeting")])


def test_equally_long_lists_of_texts_are_classes_only_on_the_user_s_word(tmp_path):
    lists = {name: of_class(name)[:5] for name in CLASSES.tolist()}
    file = saved(tmp_path / "set.json", [lists])
    with pytest.raises(InputError, match="equally long lists"):
        read(file)
    [dataset] = answered(file, {})
    assert pairs(dataset) == sorted((text, name) for name in lists for text in lists[name])


def test_folders_of_classes_in_a_zip_with_a_test_split(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for number, (text, label) in enumerate(PAIRS):
            archive.writestr(f"set/train/{label}/{number}.txt", f"{text}\n")
        archive.writestr("set/test/login/0.txt", 'a "held out,\ntext')
        archive.writestr("set/train/urls.txt", "not a text")
    dataset = read(tmp_path / "set.zip")
    assert pairs(dataset) == PAIRS and "'urls.txt'" in notes(dataset)
    assert dataset.test["text"].tolist() == ['a "held out,\ntext']


def test_parallel_files_with_splits_and_class_names(tmp_path):
    numbers = np.searchsorted(CLASSES, TRUTH).astype(str)
    for part, count in {"train": 60, "val": 12, "test": 12}.items():
        saved(tmp_path / f"{part}_text.txt", "\n".join(TEXTS[:count]) + "\n")
        saved(tmp_path / f"{part}_labels.txt", "\n".join(numbers[:count]))
    saved(tmp_path / "mapping.txt", "0\tbilling\n1\tlogin\n2\tshipping")
    dataset = read(tmp_path)
    assert (pairs(dataset), len(dataset.dev), len(dataset.test)) == (PAIRS, 12, 12)
    saved(tmp_path / "train_text.txt", "\n".join(TEXTS[:59]))
    with pytest.raises(InputError, match="60 lines of labels"):
        read(tmp_path)


def test_files_that_are_named_as_splits_are_no_annotators(tmp_path):
    frame = WIDE[["id", "text"]].assign(label=TRUTH)
    files = [
        saved(tmp_path / f"{n}.csv", frame[:k].to_csv()) for n, k in [("test", 9), ("train", 60)]
    ]
    dataset = read(files)
    assert (pairs(dataset), len(dataset.test), dataset.annotators) == (PAIRS, 9, ("label",))


def test_a_split_is_offered_and_an_update_keeps_the_answer():
    _, ([split], [whole]) = asked(FILES / "split-column.csv")
    assert (len(split.dev), len(split.test), len(whole), len(whole.test)) == (12, 15, 63, 0)
    for earlier in (split, whole):
        assert content(read_all(FILES / "split-column.csv", earlier)[0]) == content(earlier)


def test_a_first_row_of_data_is_no_header():
    questions = answered(FILES / "no-header-label-ids.tsv", {})
    assert {len(each) for each in questions} == {60} and len(questions) == 12


def test_votes_keep_their_positions():
    [dataset] = answered(FILES / "rule-votes-by-position.json", {"missing": "-1"})
    rows, rules, labels = dataset.votes()
    assert np.bincount(rules).tolist() == [34, 31, 30, 25]
    right = np.bincount(rules, labels == dataset.gold[rows]) / np.bincount(rules)
    assert right.tolist() == pytest.approx([1, 1, 0.9, 0.48])


@pytest.mark.parametrize("mark", ["x", "✓", "1"])
def test_a_cross_or_a_blank_is_yes_or_no(mark):
    people = WIDE[["ana", "ben", "cy"]] == "login"
    crosses = read(WIDE.assign(**people.replace({True: mark, False: ""})))
    assert content(crosses) == content(
        read(WIDE.assign(**people.replace({True: "yes", False: "no"})))
    )


@pytest.mark.parametrize(
    ("cell", "entries"),
    [
        ("['a', \"it's\"]", ["a", "it's"]),
        ("('a', 'b')", ["a", "b"]),
        ("{'a'}", ["a"]),
        ("[np.str_('a'), np.int64(2)]", ["a", "2"]),
        ("[1. 0. nan]", ["1", "0", ""]),
        ("[['a'], [], ['a', 'b']]", ["a", "[]", '["a", "b"]']),
        ("[array(['a'], dtype=object) array([], dtype=object)]", ["a", "[]"]),
        ('["\\ud83d\\ude00", null]', ["😀", ""]),
        ("[deleted]", None),
        ("(1)", None),
        ("[1] [2]", None),
        ("{'a': 1}", None),
    ],
)
def test_lists_as_python_prints_them(cell, entries):
    assert as_list(cell) == entries


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_potato(suffix):
    dataset = read(INPUTS / f"exports/potato-2.{suffix}")
    assert (len(dataset.annotators), len(dataset.annotations)) == (3, 180)
    assert krippendorff_alpha(dataset.votes()) == pytest.approx(0.5577, abs=1e-4)


def test_a_sheet_that_ends_as_doccano_s_does_keeps_its_annotators():
    dataset = read(WIDE.assign(label=tickets(seed=0, wrong=0.2)[0]["cy"], comments="fine"))
    assert dataset.annotators == ("ana", "ben", "cy", "label")


def test_what_a_tool_s_reader_leaves_out_can_be_taken_back():
    dataset = read(INPUTS / "mturk.csv")
    assert dataset.columns["AssignmentId"] == "left out" and "--plain" in notes(dataset)
    assert len(read(INPUTS / "mturk.csv", annotator="AssignmentId").annotators) == 4
    roles = {"item": "HITId", "annotator": "WorkerId", "label": "Answer.sentiment.label"}
    assert len(read(INPUTS / "mturk.csv", plain=True, **roles).annotations) == 5


@pytest.mark.parametrize("name", ["index", ""])
def test_ids_in_an_index_column_stay(tmp_path, name):
    frame = WIDE.assign(id=np.arange(60)[::-1] * 7).rename(columns={"id": name})
    dataset = read(saved(tmp_path / "a.csv", frame.to_csv(index=False)))
    assert dataset.items["item"].tolist() == frame[name].astype(str).tolist()


def test_a_title_is_listed_and_a_wider_row_makes_none(tmp_path):
    dataset = read(saved(tmp_path / "a.csv", "Our labels\n" + WIDE.to_csv(index=False)))
    assert "Left out row 1: a title" in notes(dataset)
    with pytest.raises(InputError, match="Row 42 has 3 cells"):
        read(
            saved(tmp_path / "b.csv", "story,kind\n" + "a b,x\n" * 40 + "a, b,y\n" + "c d,y\n" * 9)
        )


def test_no_encoding_is_named_unless_the_file_tells_it(tmp_path):
    with pytest.raises(InputError) as raised:
        read(FILES / "gbk.csv")
    assert "cp1252" not in str(raised.value) and "utf-16" not in str(raised.value).lower()
    alpha = krippendorff_alpha(read(FILES / "gbk.csv", encoding="gbk").votes())
    assert alpha == pytest.approx(0.6524, abs=1e-4)
    WIDE.to_csv(tmp_path / "a.csv", encoding="utf-16")
    with pytest.raises(InputError, match="utf-16"):
        read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("suffix", "program"),
    [("sav", "SPSS"), ("RData", "an R "), ("dta", "dta"), ("arff", "Weka"), ("jsonl.gz", "Unpack")],
)
def test_other_programs_files_are_refused_by_name(tmp_path, suffix, program):
    with pytest.raises(InputError, match=program):
        read(saved(tmp_path / f"a.{suffix}", "$FL2 \0\0"))


def test_a_question_gives_flags_to_start_from(cli):
    command = ("data", "add", INPUTS / "tables/joined-labels.csv", "--name", "j", "--dry-run")
    question = cli(*command, exits=2)
    assert cli(*command, *question["start"])["labels"] == question["choices"][0]["labels"]
    assert len({choice["about"] for choice in question["choices"]}) == len(question["choices"])


def test_too_many_items_are_refused_before_the_file_is_read(tmp_path, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "items", 59)
    monkeypatch.setattr(add, "_LARGE_FILE", 0)
    monkeypatch.setattr(add, "FIRST_LOOK", 30)
    monkeypatch.setattr(add.Importer, "datasets", None)
    for frame in (WIDE, WIDE.drop(columns="id"), long(WIDE)):
        with pytest.raises(InputError, match="60 items, past the limit"):
            add_dataset(saved(tmp_path / "a.csv", frame.to_csv(index=False)), "large")
